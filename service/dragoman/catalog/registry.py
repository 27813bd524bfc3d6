"""Build the catalog: the models that are served, and the pairs of languages that they translate."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import torch

from dragoman import schemas
from dragoman.catalog import opus_mt
from dragoman.catalog.model import LanguagePair, ServedModel
from dragoman.catalog.selection import DEFAULT_MODEL, wanted_models
from dragoman.errors import DragomanError, quoted
from dragoman.settings import Settings
from dragoman.text.languages import base_language, canonical_language, language_name, spelling_rank
from dragoman_model.checkpoint import Checkpoint, CheckpointError, Direction, load_checkpoint, locate
from dragoman_model.checkpoint.hub import Location

logger = logging.getLogger(__name__)

PIVOT = "en"
MAX_MODELS_AT_START = 4  # models; the rest wait for their first request


class Catalog:
    """The served models and their pairs. The first model that has a pair gets it, unless `preferred` names another."""

    def __init__(self, models: Sequence[ServedModel], preferred: dict[LanguagePair, str]) -> None:
        self.models = {model.name: model for model in models}
        direct: dict[LanguagePair, ServedModel] = {}
        for model in models:
            for pair in model.directions:
                if pair[0] != pair[1] and (pair not in direct or preferred.get(pair) == model.name):
                    direct[pair] = model
        self.models_by_pair: dict[LanguagePair, tuple[ServedModel, ...]] = {pair: (direct[pair],) for pair in direct}
        to_pivot = [source for source, target in direct if target == PIVOT]
        from_pivot = [target for source, target in direct if source == PIVOT]
        for source, target in product(to_pivot, from_pivot):
            if base_language(source) != base_language(target):  # a change of script should not go through English
                self.models_by_pair.setdefault((source, target), (direct[source, PIVOT], direct[PIVOT, target]))
        self.models_by_target: dict[str, dict[str, tuple[ServedModel, ...]]] = {}
        targets: dict[str, list[str]] = {code: [] for pair in self.models_by_pair for code in pair}
        for (source, target), chain in self.models_by_pair.items():
            self.models_by_target.setdefault(target, {})[source] = chain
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
        """Return the model with this name, or the first model if `name` is None."""
        if name is None:
            return next(iter(self.models.values()))
        if name not in self.models:
            message = f"The model {quoted(name)} is not available. Choose from: {', '.join(self.models)}."
            raise DragomanError("unknown_model", message, "model")
        return self.models[name]


def load_catalog(settings: Settings, device: torch.device) -> Catalog:
    """Download and check every model that the settings ask for. The engine loads their weights later."""
    models: dict[str, ServedModel] = {}
    locations: dict[str, Location] = {}

    def add(location: Location, checkpoint: Checkpoint, directions: dict[LanguagePair, Direction]) -> ServedModel:
        name = location.name
        if not (other := locations.setdefault(name, location)).folder.samefile(location.folder):
            raise CheckpointError(f"{other.folder} and {location.folder} are both named {name}. Rename or drop one.")
        if name not in models:
            models[name] = ServedModel(location, checkpoint, directions, device, settings)
            if len(models) > MAX_MODELS_AT_START:
                models[name].close()
        return models[name]

    for location in _locate_models(settings):
        checkpoint = load_checkpoint(location.folder)
        add(location, checkpoint, language_pairs(checkpoint))
    preferred = {}
    for pair in settings.pair:
        source, target = (parse_language(code, "pair") for code in pair.split(":"))
        location, is_group = opus_mt.find(pair)
        location = locations.get(location.name, location)  # --model may have named a revision of it
        checkpoint = load_checkpoint(location.folder)
        model = add(location, checkpoint, {} if is_group else language_pairs(checkpoint, source))
        # OPUS-MT's files name no script for the source: a model reads its language in any.
        if direction := opus_mt.find_direction(checkpoint.tokenizer, target):
            for script in _list_source_scripts(source, target, models.values()):
                model.directions.setdefault((script, target), direction)
                preferred[script, target] = model.name
    return Catalog(list(models.values()), preferred)


def language_pairs(checkpoint: Checkpoint, known_source: str | None = None) -> dict[LanguagePair, Direction]:
    """Return the checkpoint's directions by canonical pair. If its source is a group, its card lists the sources."""
    pairs: dict[LanguagePair, Direction] = {}
    directions = checkpoint.tokenizer.directions
    is_group = not any(canonical_language(direction.source) for direction in directions)
    listed = checkpoint.card.languages if is_group else ()
    for direction in directions:
        target = canonical_language(direction.target)
        sources = [known_source] if known_source and not listed else [direction.source, *listed]
        for source in map(canonical_language, sources):
            if source and target and source != target:
                current = pairs.setdefault((source, target), direction)
                if spelling_rank(direction.target) < spelling_rank(current.target):
                    pairs[source, target] = direction
    if not pairs:
        raise CheckpointError(f"{checkpoint.folder} names no pair of languages. {checkpoint.family.languages_hint}")
    return pairs


def parse_language(code: str, field: str) -> str:
    """Return a caller's language code in canonical form, or refuse it as an invalid `field`."""
    language = canonical_language(code)
    if language is None:
        message = f"{quoted(code)} is not a language code. Use one such as de, fr or zh-Hant."
        raise DragomanError("invalid_field", message, field)
    return language


def _list_source_scripts(source: str, target: str, models: Iterable[ServedModel]) -> list[str]:
    """Return `source`, and its other scripts that this pair's models read, so that --pair replaces those too."""
    pairs = [pair for model in models if (source, target) in model.directions for pair in model.directions]
    return [source, *(code for code, into in pairs if into == target and code.startswith(f"{source}-"))]


def _locate_models(settings: Settings) -> Iterator[Location]:
    for name in wanted_models(settings):
        try:
            yield locate(name)
        except CheckpointError as error:
            if name != DEFAULT_MODEL or settings.model:
                raise
            # Nobody asked for it by name, and the bundled models need no network.
            logger.warning("Going on without English to German, French and Romanian. %s", error)
