"""Start the engine, and make ready the models that must be there before the first request."""

import logging
from itertools import islice
from typing import NamedTuple

from dragoman.catalog.building import MAX_MODELS_AT_START, build_registry, parse_pair
from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.offer import Offer, Role
from dragoman.catalog.pairs import PIVOT, LanguagePair
from dragoman.catalog.registry import Registry
from dragoman.catalog.selection import STARTER_LANGUAGES, LanguageChoice, choose_languages, list_all_languages
from dragoman.engine.admission import MAX_WAIT_SHARE, QueueLimits
from dragoman.engine.loader import Loader
from dragoman.engine.memory_budget import Footprint
from dragoman.engine.workers import Engine
from dragoman.errors import DragomanError
from dragoman.host import memory_limit, usable_cores
from dragoman.pipeline.installer import Installer
from dragoman.pipeline.memory_plan import MemoryPlan
from dragoman.pipeline.provider import ModelProvider
from dragoman.settings import ServerSettings, Settings
from dragoman.text.detection import load_detector
from dragoman_model.backends.device import Device, UnsupportedRuntimeError, choose_device
from dragoman_model.checkpoint import CheckpointError
from dragoman_model.child_process import end_idle_children, fit_children_to_memory
from dragoman_model.lazy_torch import limit_threads

logger = logging.getLogger(__name__)

MAX_DEFAULT_THREADS = 16  # each worker has a cache of its own, and all share one GIL between steps
PAIRS_READY_AT_START = 3  # pairs of each model. The first request for any other waits for its word list
FIRST_PAIR = (PIVOT, STARTER_LANGUAGES[0])  # a server with no options is ready once this is


class Started(NamedTuple):
    registry: Registry
    engine: Engine
    loader: Loader
    provider: ModelProvider

    def close(self, timeout: float) -> None:
        """Fail every request in flight. Block until the threads have ended, up to `timeout` for each kind."""
        self.provider.stop()
        self.engine.close(timeout)
        self.loader.join(timeout)
        self.provider.join(timeout)


def start_engine(settings: Settings, *, is_server: bool) -> Started:
    """Return a running engine. Outside a server every language is offered, and none is fetched before it is needed."""
    languages = choose_languages(settings, STARTER_LANGUAGES if is_server else list_all_languages())
    threads = settings.threads or min(usable_cores(), MAX_DEFAULT_THREADS)
    limit_threads(threads)  # for loading, where PyTorch would otherwise use every core of the host
    fit_children_to_memory(memory_limit())
    try:
        device = choose_device(settings.device, settings.precision)
        started = _start(build_registry(settings, languages, device), device, threads, settings)
        try:
            _load_first_models(started, _provide_first_pairs(started, settings, languages, is_server=is_server))
            load_detector()
        except BaseException:
            started.close(timeout=1)
            raise
    except CheckpointError as error:
        raise DragomanError("bad_checkpoint", str(error)) from error
    except UnsupportedRuntimeError as error:
        raise DragomanError("invalid_setting", str(error)) from error
    finally:
        end_idle_children()
    return started


def _start(registry: Registry, device: Device, threads: int, settings: Settings) -> Started:
    opened = {offer: offer.served for offer in registry.offers.values() if offer.served}
    expects_more = len(opened) < len(registry.offers)
    # An int8 worker steps its own sentences on one core. PyTorch or a GPU spreads a single worker's step itself.
    has_int8 = any(model.runtime.precision == "int8" for model in opened.values())
    expects_int8 = expects_more and device.type == "cpu" and settings.precision in ("auto", "int8")
    footprints = [Footprint.of(model.runtime, model.config.max_length) for model in opened.values()]
    workers = threads if has_int8 or expects_int8 else 1
    front_ends = (settings.frontends or 1) if isinstance(settings, ServerSettings) else 1
    plan = MemoryPlan(footprints, device, workers, settings.memory, expects_more=expects_more, front_ends=front_ends)
    for footprint in footprints:
        plan.capacity(footprint)  # raises if the model does not fit, before any thread is started
    limits = QueueLimits(settings.max_queued_requests, settings.max_queued_tokens, MAX_WAIT_SHARE * settings.timeout)
    engine = Engine({}, limits, threads // plan.workers, device, plan.workers)
    loader = Loader(engine, plan.budget)
    installer = Installer(engine, loader, plan, settings.cache_size)
    for offer in opened:
        installer.install(offer)
    loader.start()
    return Started(registry, engine, loader, ModelProvider(installer, settings.max_queued_requests))


def _provide_first_pairs(
    started: Started, settings: Settings, languages: LanguageChoice, *, is_server: bool
) -> dict[Offer, list[LanguagePair]]:
    """Fetch the models for --pair and --languages, or for the first pair. Return the pairs that each model got."""
    registry, provider = started.registry, started.provider
    required = list(map(parse_pair, settings.pair))
    wanted = list(load_catalogue().entries_for(languages.named))
    if is_server and languages.offered and not languages.named:
        wanted.append(FIRST_PAIR)
    pairs = [pair for pair in dict.fromkeys([*wanted, *required]) if pair in registry.pairs]
    if missing := [pair for pair in required if pair not in pairs]:
        raise CheckpointError(f"No model for --pair {':'.join(missing[0])} is on disk. {registry.advise(missing[:1])}")
    provider.start({pair: registry.choices_for(pair) for pair in pairs})
    provided: dict[Offer, list[LanguagePair]] = {}
    for pair in pairs:
        try:
            model = provider.block_for(registry.choices_for(pair), pair)
        except DragomanError as error:
            if any(offer.cannot_run for offer in registry.choices_for(pair)):
                raise DragomanError("invalid_setting", error.message) from None
            if pair in required:
                raise CheckpointError(error.message) from None
            logger.warning("%s", error)
        else:
            provided.setdefault(registry.offers[model.name], []).append(pair)
    return provided


def _load_first_models(started: Started, provided: dict[Offer, list[LanguagePair]]) -> None:
    """Load the first few models of the operator's and of `provided`, as far as they fit."""
    offers = [offer for offer in started.registry.offers.values() if offer.role is Role.OPERATORS or offer in provided]
    for offer in offers[:MAX_MODELS_AT_START]:
        model = offer.open()
        if not started.loader.load_if_room(offer.name):
            model.close()
            continue
        for pair in provided.get(offer) or islice(offer.pairs, PAIRS_READY_AT_START):
            model.pair_model(pair)
