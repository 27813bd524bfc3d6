"""Which models are served, and which of them takes a request."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import torch

from dragoman import schemas
from dragoman.errors import DragomanError, quoted
from dragoman.selection import DEFAULT_MODEL, opus_mt_name, wanted_models
from dragoman.settings import Settings
from dragoman.text.languages import canonical_language, language_name, specificity
from dragoman_model.alignment.heads import HeadSearch
from dragoman_model.backends.runtime import Blueprint, Runtime, prepare
from dragoman_model.checkpoint import Checkpoint, CheckpointError, Direction, load_checkpoint, locate
from dragoman_model.checkpoint.hub import Location
from dragoman_model.transformer import Transformer

logger = logging.getLogger(__name__)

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

    @cached_property
    def head_search(self) -> HeadSearch:
        return HeadSearch(lambda: self.readable, self.checkpoint.tokenizer)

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
            licence=self.checkpoint.card.licence,
            note=self.checkpoint.card.note,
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

    def named(self, name: str | None) -> ServedModel:
        """The first, for no name."""
        if name is None:
            return next(iter(self.models.values()))
        if name not in self.models:
            message = f"The model {quoted(name)} is not served. Served: {', '.join(self.models)}."
            raise DragomanError("unknown_model", message, "model")
        return self.models[name]

    def route(self, request: schemas.Request) -> Route:
        target = _language(request.target, "target")
        source = None if request.source.lower() == "auto" else _language(request.source, "source")
        offered = self._by_pair
        if request.model is not None:
            model = self.named(request.model)
            offered = dict.fromkeys(model.directions, model)
        pairs = [pair for pair in offered if pair[1] == target and source in (None, pair[0])]
        if not pairs:
            served = ", ".join(f"{first} to {second}" for first, second in list(offered)[:20])
            raise DragomanError(
                "unsupported_pair",
                f"{request.model or 'This server'} does not translate {f'{source} ' if source else ''}to {target}. "
                f"It has: {served}{', and more in /languages' if len(offered) > 20 else ''}.",
                "source" if any(pair[1] == target for pair in offered) else "target",
            )
        # One model that reads a language in two scripts need not be told which it is given.
        readings = {(offered[pair].name, pair[0].partition("-")[0]) for pair in pairs}
        return Route(offered[pairs[0]], *pairs[0], source_is_guess=len(readings) > 1)


def load_catalog(settings: Settings, device: torch.device) -> Catalog:
    locations: dict[str, Location] = {}
    for location in _locations(settings):
        other = locations.setdefault(location.name, location)
        if not other.folder.samefile(location.folder):
            raise CheckpointError(f"{other.folder} and {location.folder} are both named {other.name}. Serve only one.")
    models = {name: _load_model(location, device, settings) for name, location in locations.items()}
    preferred = {}
    for pair in settings.pair:
        source, target = (_language(code, "pair") for code in pair.split(":"))
        added = models[locate(opus_mt_name(pair)).name]
        # OPUS-MT's files name no script for the source: a model reads its language in any.
        direction = added.directions.get((source.partition("-")[0], target))
        for script in _scripts_read_with(source, target, models.values()):
            if direction:
                added.directions.setdefault((script, target), direction)
            preferred[script, target] = added.name
    return Catalog(list(models.values()), preferred)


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


def _scripts_read_with(source: str, target: str, models: Iterable[ServedModel]) -> list[str]:
    """`source`, and its other scripts that the models for this pair read, so that such a model is replaced whole."""
    pairs = [pair for model in models if (source, target) in model.directions for pair in model.directions]
    return [source, *(read for read, written in pairs if written == target and read.startswith(f"{source}-"))]


def _load_model(location: Location, device: torch.device, settings: Settings) -> ServedModel:
    checkpoint = load_checkpoint(location.folder)
    directions = language_pairs(checkpoint)
    runtime = prepare(Blueprint.of(checkpoint, location.name), device, settings.precision, settings.gpu_backend)
    return ServedModel(location.name, location.revision, checkpoint, runtime, directions)


def _locations(settings: Settings) -> Iterator[Location]:
    for name in wanted_models(settings):
        try:
            yield locate(name)
        except CheckpointError as error:
            if name != DEFAULT_MODEL or settings.model:
                raise
            # Nobody asked for it by name, and the bundled models need no network.
            logger.warning("Going on without English to German, French and Romanian. %s", error)


def _language(code: str, field: str) -> str:
    language = canonical_language(code)
    if language is None:
        message = f"{quoted(code)} is not a language code. Use one such as 'de'; /languages lists those served."
        raise DragomanError("invalid_field", message, field)
    return language
