"""Start the engine: share out threads and memory, and load and warm up the first models."""

import logging
import sys
from functools import partial
from typing import NamedTuple

import torch

from dragoman.catalog.model import ServedModel
from dragoman.catalog.registry import MAX_MODELS_AT_START, Catalog, load_catalog
from dragoman.engine import memory_budget
from dragoman.engine.admission import MAX_WAIT_SHARE, QueueLimits
from dragoman.engine.loader import Loadable, Loader
from dragoman.engine.memory_budget import Footprint
from dragoman.engine.scheduler import Policy
from dragoman.engine.workers import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman.host import memory_limit, physical_memory, usable_cores
from dragoman.settings import Settings
from dragoman.text.detection import language_probabilities
from dragoman_model.backends.device import UnsupportedRuntimeError, choose_device, free_memory
from dragoman_model.checkpoint import CheckpointError
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Backend, Capacity, Helpable, Sentence, length_cap

logger = logging.getLogger(__name__)

MAX_DEFAULT_THREADS = 16  # each worker has a cache of its own, and all share one GIL between steps
OVERHEAD_BYTES = 500 * 10**6  # besides the weights and caches: Python, PyTorch, and the requests in flight
HOST_SHARE = 0.5  # with no other limit, the models may take this share of the machine's memory
PAIRS_READY_AT_START = 3  # pairs of each model. The first request for any other waits for its word list


class Started(NamedTuple):
    catalog: Catalog
    engine: Engine
    loader: Loader


def start_engine(settings: Settings) -> Started:
    """Download and check the models, and return an engine that has the first of them loaded."""
    threads = settings.threads or min(usable_cores(), MAX_DEFAULT_THREADS)
    torch.set_num_threads(threads)  # for loading, where PyTorch would otherwise use every core of the host
    try:
        device = choose_device(settings.device, settings.precision)
        return _start(load_catalog(settings, device), device, threads, settings)
    except CheckpointError as error:
        raise DragomanError("bad_checkpoint", str(error)) from error
    except UnsupportedRuntimeError as error:
        raise DragomanError("invalid_setting", str(error)) from error


def _start(catalog: Catalog, device: torch.device, threads: int, settings: Settings) -> Started:
    models = list(catalog.models.values())
    footprints = [Footprint.of(model.runtime, model.config.max_length) for model in models]
    # An int8 worker steps its own sentences on one core. PyTorch or a GPU spreads a single worker's step itself.
    has_int8 = any(model.runtime.precision == "int8" for model in models)
    workers, capacities, budget = _share_memory(footprints, device, threads if has_int8 else 1, settings.memory)
    unloaded, loadables = {}, {}
    for model, footprint, capacity in zip(models, footprints, capacities, strict=True):
        unloaded[model.name] = ModelBackends(capacity, [], Policy(cache_size=settings.cache_size))
        load = partial(_load, model, capacity, workers, settings.cache_size)
        loadables[model.name] = Loadable(footprint.size(workers, capacity), load, model.close)
    limits = QueueLimits(settings.max_queued_requests, settings.max_queued_tokens, MAX_WAIT_SHARE * settings.timeout)
    engine = Engine(unloaded, limits, threads // workers, device, workers)
    loader = Loader(engine, loadables, budget)
    try:
        for model in models[:MAX_MODELS_AT_START]:
            if not loader.has_room(model.name):
                model.close()
                continue
            loader.load(model.name)
            for pair in list(model.directions)[:PAIRS_READY_AT_START]:
                model.pair_model(pair)
        language_probabilities("Hello")  # loads the language identifier
    except BaseException:
        engine.close()
        raise
    loader.start()
    return Started(catalog, engine, loader)


def _share_memory(
    footprints: list[Footprint], device: torch.device, workers: int, memory: int | None
) -> tuple[int, list[Capacity], int]:
    """Return how many workers fit, each model's capacity for one worker, and the budget for all loaded models."""
    if device.type == "cuda":
        free = free_memory(device)
        capacities = memory_budget.divide_gpu_memory(footprints, memory, free)
        return workers, capacities, memory_budget.gpu_budget(memory, free)
    if limit := memory_limit():
        spare = limit - OVERHEAD_BYTES
        if memory is None:
            workers, memory = memory_budget.fit_container(footprints, workers, spare)
            if memory:
                logger.info("The memory limit of %d MB leaves room for %d worker(s).", limit // 10**6, workers)
        if memory and memory > spare:
            needed = (memory + OVERHEAD_BYTES) // 10**6
            logger.warning("Up to %d MB is needed, past the memory limit of %d MB. Raise it.", needed, limit // 10**6)
    budget = memory or (limit and limit - OVERHEAD_BYTES) or int(HOST_SHARE * (physical_memory() or sys.maxsize))
    return workers, memory_budget.divide_memory(footprints, workers, memory), budget


def _load(model: ServedModel, capacity: Capacity, workers: int, cache_size: int) -> ModelBackends:
    runtime = model.runtime
    backends = [runtime.ladder.new_backend(capacity) for _ in range(workers)]
    _warm_up(model, backends[0])
    how = f"{runtime.precision} on {runtime.device} ({runtime.ladder.rung.name})"
    rows, megabytes = workers * capacity.rows, workers * capacity.blocks * runtime.block_bytes // 10**6
    logger.info("Loaded %s: %s, with %d rows and %d MB of cache.", model.name, how, rows, megabytes)
    return ModelBackends(capacity, backends, memory_budget.batching_policy(capacity, backends[0], cache_size))


def _warm_up(model: ServedModel, backend: Backend) -> None:
    """Compile or load the kernels by translating a sentence that any working model finishes."""
    if isinstance(backend, Helpable):
        help_until_dismissed = backend.recruit()
        backend.dismiss()
        help_until_dismissed()
    checkpoint, limit = model.open().checkpoint, model.config.max_length
    source = checkpoint.tokenizer.encode_source("Hello.", next(iter(model.directions.values())))[:limit]
    if decode_all(backend, [Sentence(source, beam_size=2, cap=length_cap(len(source), limit))])[0][0].capped:
        logger.warning("%s does not finish translating 'Hello.'. Its weights may be untrained or wrong.", model.name)
