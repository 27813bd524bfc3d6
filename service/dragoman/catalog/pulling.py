"""Download, update and test models ahead of time, with no engine, and cache for them what holds on every CPU."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from dragoman.catalog import opus_mt
from dragoman.catalog.building import parse_pair
from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.directions import list_pairs
from dragoman.catalog.model import ServedModel
from dragoman.catalog.offer import Offer, Role
from dragoman.catalog.pairs import LanguagePair, name_pair
from dragoman.catalog.selection import STARTER_LANGUAGES, choose_languages, list_operators_models
from dragoman.catalog.self_test import decode_alone
from dragoman.catalog.stand_ins import STAND_INS, T5_SMALL, reference_of
from dragoman.errors import DragomanError
from dragoman.settings import Settings
from dragoman_model.backends.device import CPU, UnsupportedRuntimeError
from dragoman_model.checkpoint import CheckpointError, load_checkpoint, locate
from dragoman_model.checkpoint.hub import Location, find_downloaded

logger = logging.getLogger(__name__)

Pulled = tuple[Location, Iterable[LanguagePair]]
MAX_UNNAMED_PAIRS = 4  # of a named model, whose thresholds are measured without being asked for. NLLB has 40,000


def pull_models(settings: Settings, *, with_defaults: bool, force: bool) -> Iterator[Pulled]:
    """Yield each model that is fetched. A direction that gets no model is an error, but only after all the others."""
    catalogue = load_catalogue()
    languages = choose_languages(settings, STARTER_LANGUAGES if with_defaults else [])
    best = {pair: entry.model for pair, entry in catalogue.entries_for(languages.offered).items()}
    try:
        for reference in list_operators_models(settings) if with_defaults or settings.model else []:
            location = locate(reference, refresh=True, force=force)
            model = _open(location, settings)
            pairs = list_pairs(model.checkpoint, location.name)
            asked_for = [pair for pair in [*best, *map(parse_pair, settings.pair)] if pair in pairs]
            _cache_portable_results(model, [*asked_for, *islice(pairs, MAX_UNNAMED_PAIRS)])
            yield location, pairs
        for spelled in settings.pair:
            if entry := catalogue.find(pair := parse_pair(spelled)):
                best[pair] = entry.model
            else:
                location = opus_mt.find(spelled, refresh=True, force=force)
                _cache_portable_results(_open(location, settings), [pair])
                yield location, [pair]
    except CheckpointError as error:
        raise DragomanError("bad_checkpoint", str(error)) from error
    unserved = dict.fromkeys(best)

    def pull(models: dict[LanguagePair, str], role: Role) -> Iterator[Pulled]:
        for location, passed in _pull(models, role, settings, force):
            for pair in passed:
                unserved.pop(pair, None)
            yield location, passed

    yield from pull(best, Role.CATALOGUES)
    for spelled in settings.pair:  # if the catalogue's model is not to be had, the server tries likely names too
        if (pair := parse_pair(spelled)) in unserved and not find_downloaded(best[pair]):
            with suppress(CheckpointError):
                if (name := opus_mt.find(spelled, refresh=True).name) != best[pair]:
                    yield from pull({pair: name}, Role.CATALOGUES)
    stand_ins = {pair: STAND_INS[pair] for pair in unserved if pair in STAND_INS}
    if languages.is_default and languages.offered:  # a server with no options also answers to t5-small by name
        stand_ins |= {pair: name for pair, name in STAND_INS.items() if name == T5_SMALL}
    yield from pull(stand_ins, Role.STAND_IN)
    if unserved:
        raise DragomanError("model_unavailable", f"No model is available for {', '.join(map(name_pair, unserved))}.")


def _pull(models: dict[LanguagePair, str], role: Role, settings: Settings, force: bool) -> Iterator[Pulled]:
    """Fetch each model once, and yield it with the pairs that it is fit for. Tests run on the CPU, as in a build."""
    for name in dict.fromkeys(models.values()):
        offer = Offer(name, reference_of(name), role, settings, CPU)
        pairs = [pair for pair in models if models[pair] == name]
        try:
            model = offer.open(refresh=True, force=force)
            for pair in pairs if role is Role.CATALOGUES else []:
                offer.test(pair, partial(decode_alone, model))
            if passed := list(filter(offer.has_passed, pairs)):
                _cache_portable_results(model, passed)
        except (CheckpointError, UnsupportedRuntimeError) as error:
            offer.record_failure(error)
            logger.warning("%s", offer.failure)
            continue
        model.close()
        for failure in filter(None, map(offer.describe_verdict, pairs)):
            logger.warning("%s", failure)
        if passed:
            yield model.location, passed


def _open(location: Location, settings: Settings) -> ServedModel:
    """Open a model that takes no test. The server's precision may be one that only its GPU has."""
    on_cpu = settings.model_copy(update={"precision": "auto"})
    return ServedModel(location, load_checkpoint(location.folder), CPU, on_cpu)


def _cache_portable_results(model: ServedModel, pairs: Iterable[LanguagePair]) -> None:
    """Cache the model's screen and its aligning heads, and each pair's thresholds and word index."""
    model.runtime.calibrate()
    for pair in pairs:
        with suppress(CheckpointError):  # it has no tag for the pair, which the server will report
            model.pair_model(pair)  # making one finds them
