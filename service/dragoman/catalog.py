"""Which models are served, and which of them takes a request."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import torch

from dragoman import schemas
from dragoman.errors import DragomanError, quoted
from dragoman.settings import Settings
from dragoman.text.languages import canonical_language, language_name, short_code, specificity
from dragoman_model.backends.runtime import Blueprint, Runtime, prepare
from dragoman_model.checkpoint import Checkpoint, CheckpointError, Direction, load_checkpoint, locate
from dragoman_model.checkpoint.hub import Location
from dragoman_model.transformer import Transformer

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "google-t5/t5-small@df1b051c49625cf57a3d0d8d3863ed4d13564fe4"
DEFAULT_CHECKPOINTS = Path("checkpoints")

LanguagePair = tuple[str, str]


@dataclass(frozen=True)
class ServedModel:
    name: str
    revision: str | None
    checkpoint: Checkpoint
    runtime: Runtime
    directions: dict[LanguagePair, Direction]

    @cached_property
    def readable(self) -> Transformer:
        """The model that yields attention maps. It costs no memory until they are asked for."""
        return self.checkpoint.build_model(self.runtime.device)

    def describe(self) -> schemas.Model:
        shape = {name: getattr(self.checkpoint.config, name, None) for name in schemas.Architecture.model_fields}
        return schemas.Model(
            name=self.name,
            pairs=[schemas.Pair(source=source, target=target) for source, target in self.directions],
            architecture=schemas.Architecture.model_validate(shape | {"family": self.checkpoint.family.name}),
            revision=self.revision,
            device=str(self.runtime.device),
            precision=self.runtime.precision,
            backend=self.runtime.ladder.rung.name,
            fallbacks=[schemas.Fallback(**asdict(fallback)) for fallback in self.runtime.ladder.fallbacks],
            licence=self.checkpoint.licence,
        )


@dataclass(frozen=True)
class Route:
    model: ServedModel
    source: str
    target: str
    source_is_guess: bool = False

    @property
    def direction(self) -> Direction:
        return self.model.directions[self.source, self.target]


class Catalog:
    def __init__(self, models: Sequence[ServedModel], preferred: dict[LanguagePair, str]) -> None:
        self.models = {model.name: model for model in models}
        self._by_pair: dict[LanguagePair, ServedModel] = {}
        for model in models:
            for pair in model.directions:
                if pair not in self._by_pair or preferred.get(pair) == model.name:
                    self._by_pair[pair] = model
        targets: dict[str, list[str]] = {code: [] for pair in self._by_pair for code in pair}
        for source, target in sorted(self._by_pair):
            targets[source].append(target)
        self.languages = [
            schemas.Language(code=code, name=language_name(code), targets=targets[code]) for code in sorted(targets)
        ]

    def route(self, request: schemas.Request) -> Route:
        target = _language(request.target, "target")
        source = None if request.source.lower() == "auto" else _language(request.source, "source")
        offered = self._by_pair
        if request.model is not None:
            if request.model not in self.models:
                message = f"The model {quoted(request.model)} is not served. Served: {', '.join(self.models)}."
                raise DragomanError("unknown_model", message, "model")
            offered = dict.fromkeys(self.models[request.model].directions, self.models[request.model])
        pairs = [pair for pair in offered if pair[1] == target and source in (None, pair[0])]
        if not pairs:
            served = ", ".join(f"{first} to {second}" for first, second in list(offered)[:20])
            raise DragomanError(
                "unsupported_pair",
                f"{request.model or 'This server'} does not translate {f'{source} ' if source else ''}to {target}. "
                f"It has: {served}{', and more in /languages' if len(offered) > 20 else ''}.",
                "source" if any(pair[1] == target for pair in offered) else "target",
            )
        return Route(offered[pairs[0]], *pairs[0], source_is_guess=len(pairs) > 1)


def opus_mt_name(pair: str) -> str:
    """OPUS-MT's names have no script or region, and keep some codes that are not canonical, such as tl."""
    return "Helsinki-NLP/opus-mt-" + "-".join(map(short_code, pair.split(":")))


def wanted_models(settings: Settings) -> list[str]:
    """The hub names and folders to serve, in order of precedence."""
    folder = settings.checkpoints or DEFAULT_CHECKPOINTS
    if settings.checkpoints and not folder.is_dir():
        raise DragomanError("invalid_setting", f"--checkpoints: {folder} is not a folder. Check its spelling.")
    named = [
        str(folder / name) if name and not Path(name).exists() and (folder / name).is_dir() else name
        for name in settings.model
    ]
    listed = named or [DEFAULT_MODEL, *_models_in(folder)]
    return list(dict.fromkeys([*listed, *map(opus_mt_name, settings.pair)]))


def load_catalog(settings: Settings, device: torch.device) -> Catalog:
    locations: dict[str, Location] = {}
    for location in map(locate, wanted_models(settings)):
        other = locations.setdefault(location.name, location)
        if not other.folder.samefile(location.folder):
            raise CheckpointError(f"{other.folder} and {location.folder} are both named {other.name}. Serve only one.")
    models = [_load_model(location, device, settings) for location in locations.values()]
    preferred = {}
    for pair in settings.pair:
        source, target = pair.split(":")
        preferred[_language(source, "pair"), _language(target, "pair")] = opus_mt_name(pair)
    return Catalog(models, preferred)


def language_pairs(checkpoint: Checkpoint) -> dict[LanguagePair, Direction]:
    """The checkpoint's directions under canonical codes."""
    found: dict[LanguagePair, Direction] = {}
    for direction in checkpoint.tokenizer.directions:
        source, target = canonical_language(direction.source), canonical_language(direction.target)
        if source and target:
            rival = found.setdefault((source, target), direction)
            if specificity(direction.target) < specificity(rival.target):
                found[source, target] = direction
    if not found:
        raise CheckpointError(f"{checkpoint.folder} names no pair of languages. {checkpoint.family.languages_hint}")
    return found


def _load_model(location: Location, device: torch.device, settings: Settings) -> ServedModel:
    checkpoint = load_checkpoint(location.folder)
    directions = language_pairs(checkpoint)
    runtime = prepare(Blueprint.of(checkpoint, location.name), device, settings.precision, settings.gpu_backend)
    return ServedModel(location.name, location.revision, checkpoint, runtime, directions)


def _models_in(folder: Path) -> Iterator[str]:
    if (folder / "config.json").is_file():
        yield str(folder)
        return
    for child in sorted(folder.glob("[!.]*/")):
        if (child / "config.json").is_file():
            yield str(child)
        else:
            logger.warning("%s is not served: it has no config.json.", child)


def _language(code: str, field: str) -> str:
    language = canonical_language(code)
    if language is None:
        message = f"{quoted(code)} is not a language code. Use one such as 'de'; /languages lists those served."
        raise DragomanError("invalid_field", message, field)
    return language
