"""Which models are served, and which pairs of languages they reach."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import torch

from dragoman import schemas
from dragoman.catalog import opus_mt
from dragoman.catalog.model import LanguagePair, ServedModel
from dragoman.catalog.selection import DEFAULT_MODEL, wanted_models
from dragoman.errors import DragomanError, quoted
from dragoman.settings import Settings
from dragoman.text.languages import canonical_language, language_name, specificity
from dragoman_model.checkpoint import Checkpoint, CheckpointError, Direction, load_checkpoint, locate
from dragoman_model.checkpoint.hub import Location

logger = logging.getLogger(__name__)

PIVOT = "en"
LOADED_AT_START = 4  # models; the rest wait for their first request


class Catalog:
    def __init__(self, models: Sequence[ServedModel], preferred: dict[LanguagePair, str]) -> None:
        self.models = {model.name: model for model in models}
        direct: dict[LanguagePair, ServedModel] = {}
        for model in models:
            for pair in model.directions:
                if pair[0] != pair[1] and (pair not in direct or preferred.get(pair) == model.name):
                    direct[pair] = model
        self.models_by_pair: dict[LanguagePair, tuple[ServedModel, ...]] = {
            pair: (model,) for pair, model in direct.items()
        }
        for source in [source for source, target in direct if target == PIVOT]:
            for target in [target for read, target in direct if read == PIVOT]:
                if source.partition("-")[0] != target.partition("-")[0]:  # a change of script is no job for two models
                    self.models_by_pair.setdefault((source, target), (direct[source, PIVOT], direct[PIVOT, target]))
        self.models_by_target: dict[str, dict[str, tuple[ServedModel, ...]]] = {}
        targets: dict[str, list[str]] = {code: [] for pair in self.models_by_pair for code in pair}
        for (source, target), way in self.models_by_pair.items():
            self.models_by_target.setdefault(target, {})[source] = way
            targets[source].append(target)
        self.languages = [
            schemas.Language(
                code=code,
                name=language_name(code),
                targets=sorted(targets[code]),
                pivoted=sorted(target for target in targets[code] if (code, target) not in direct),
            )
            for code in sorted(targets)
        ]

    def find_model(self, name: str | None) -> ServedModel:
        """The first, for no name."""
        if name is None:
            return next(iter(self.models.values()))
        if name not in self.models:
            message = f"The model {quoted(name)} is not served. Served: {', '.join(self.models)}."
            raise DragomanError("unknown_model", message, "model")
        return self.models[name]


def load_catalog(settings: Settings, device: torch.device) -> Catalog:
    """Downloads and checks every model, and loads none."""
    models: dict[str, ServedModel] = {}
    places: dict[str, Location] = {}

    def add(location: Location, checkpoint: Checkpoint, directions: dict[LanguagePair, Direction]) -> ServedModel:
        name = location.name
        if not (other := places.setdefault(name, location)).folder.samefile(location.folder):
            raise CheckpointError(f"{other.folder} and {location.folder} are both named {name}. Serve only one.")
        if name not in models:
            models[name] = ServedModel(name, location.revision, checkpoint, directions, device, settings)
            if len(models) > LOADED_AT_START:
                models[name].close()
        return models[name]

    for location in _locations(settings):
        checkpoint = load_checkpoint(location.folder)
        add(location, checkpoint, language_pairs(checkpoint))
    preferred = {}
    for pair in settings.pair:
        source, target = (parse_language(code, "pair") for code in pair.split(":"))
        found = opus_mt.find(pair)
        location = places.get(found.location.name, found.location)  # --model may have named a revision of it
        checkpoint = load_checkpoint(location.folder)
        added = add(location, checkpoint, {} if found.is_group else language_pairs(checkpoint, source))
        # OPUS-MT's files name no script for the source: a model reads its language in any.
        if direction := opus_mt.direction_to(checkpoint.tokenizer, target):
            for script in _scripts_read_with(source, target, models.values()):
                added.directions.setdefault((script, target), direction)
                preferred[script, target] = added.name
    return Catalog(list(models.values()), preferred)


def language_pairs(checkpoint: Checkpoint, known_source: str | None = None) -> dict[LanguagePair, Direction]:
    """The checkpoint's directions under canonical codes. A group of sources is those that its card lists."""
    found: dict[LanguagePair, Direction] = {}
    directions = checkpoint.tokenizer.directions
    listed = [] if any(canonical_language(each.source) for each in directions) else checkpoint.card.languages
    for direction in directions:
        target = canonical_language(direction.target)
        for source in map(
            canonical_language, [known_source] if known_source and not listed else [direction.source, *listed]
        ):
            if source and target and source != target:
                rival = found.setdefault((source, target), direction)
                if specificity(direction.target) < specificity(rival.target):
                    found[source, target] = direction
    if not found:
        raise CheckpointError(f"{checkpoint.folder} names no pair of languages. {checkpoint.family.languages_hint}")
    return found


def parse_language(code: str, field: str) -> str:
    language = canonical_language(code)
    if language is None:
        message = f"{quoted(code)} is not a language code. Use one such as 'de'; /languages lists those served."
        raise DragomanError("invalid_field", message, field)
    return language


def _scripts_read_with(source: str, target: str, models: Iterable[ServedModel]) -> list[str]:
    """`source`, and its other scripts that the models for this pair read, so that such a model is replaced whole."""
    pairs = [pair for model in models if (source, target) in model.directions for pair in model.directions]
    return [source, *(read for read, written in pairs if written == target and read.startswith(f"{source}-"))]


def _locations(settings: Settings) -> Iterator[Location]:
    for name in wanted_models(settings):
        try:
            yield locate(name)
        except CheckpointError as error:
            if name != DEFAULT_MODEL or settings.model:
                raise
            # Nobody asked for it by name, and the bundled models need no network.
            logger.warning("Going on without English to German, French and Romanian. %s", error)
