"""From settings to a warm engine: load the models, share out threads and memory, and try each model once."""

import logging

import torch

from dragoman.allowance import memory_limit, usable_cores
from dragoman.batcher import QueueLimits
from dragoman.budget import Footprint, batching_policy, divide_gpu_memory, divide_memory, fit_container
from dragoman.catalog import Catalog, ServedModel, load_catalog
from dragoman.engine import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman.settings import Settings
from dragoman_model.backends.device import UnsupportedRuntimeError, choose_device, free_memory
from dragoman_model.checkpoint import CheckpointError
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Backend, Capacity, Helpable, Sentence, length_cap

logger = logging.getLogger(__name__)

MOST_THREADS = 16  # by default: each worker has a cache of its own, and all share one interpreter between steps
OVERHEAD = 500 * 10**6  # bytes beside the weights and caches: Python, PyTorch, and the requests in flight


def start_engine(settings: Settings) -> tuple[Catalog, Engine]:
    threads = settings.threads or min(usable_cores(), MOST_THREADS)
    torch.set_num_threads(threads)  # for loading; PyTorch would take the host's cores
    try:
        device = choose_device(settings.device, settings.precision)
        catalog = load_catalog(settings, device)
        models = list(catalog.models.values())
        # An int8 worker steps its own sentences on one core. PyTorch or a GPU spreads a single worker's step itself.
        has_int8 = any(model.runtime.precision == "int8" for model in models)
        workers, capacities = _share_memory(models, device, threads if has_int8 else 1, settings.memory)
        backends = {
            model.name: _start_model(model, capacity, workers, settings.cache_size)
            for model, capacity in zip(models, capacities, strict=True)
        }
    except CheckpointError as error:
        raise DragomanError("bad_checkpoint", str(error)) from error
    except UnsupportedRuntimeError as error:
        raise DragomanError("invalid_setting", str(error)) from error
    limits = QueueLimits(settings.max_queued_requests, settings.max_queued_tokens)
    return catalog, Engine(backends, limits, threads // workers, device)


def _share_memory(
    models: list[ServedModel], device: torch.device, workers: int, memory: int | None
) -> tuple[int, list[Capacity]]:
    """How many workers there is room for, and each model's capacity in one."""
    footprints = [Footprint.of(model.runtime, model.checkpoint.config.max_length) for model in models]
    if device.type == "cuda":
        return workers, divide_gpu_memory(footprints, memory, free_memory(device))
    if limit := memory_limit():
        spare = limit - OVERHEAD
        if memory is None:
            workers, memory = fit_container(footprints, workers, spare)
            if memory:
                logger.info("The memory limit of %d MB leaves room for %d worker(s).", limit // 10**6, workers)
        if memory and memory > spare:
            logger.warning(
                "Weights and caches may take %d MB, and the rest %d MB. That is past the memory limit of %d MB.",
                *(size // 10**6 for size in (memory, OVERHEAD, limit)),
            )
    return workers, divide_memory(footprints, workers, memory)


def _start_model(model: ServedModel, capacity: Capacity, workers: int, cache_size: int) -> ModelBackends:
    runtime = model.runtime
    backends = [runtime.ladder.new_backend(capacity) for _ in range(workers)]
    _warm_up(model, backends[0])
    logger.info(
        "Loaded %s: %s on %s (%s), with %d rows and %d MB of cache.",
        *(model.name, runtime.precision, runtime.device, runtime.ladder.rung.name),
        *(workers * capacity.rows, workers * capacity.blocks * runtime.block_bytes // 10**6),
    )
    return ModelBackends(capacity, backends, batching_policy(capacity, backends[0], cache_size))


def _warm_up(model: ServedModel, backend: Backend) -> None:
    """Compile or load the kernels, on a sentence that any sound model finishes."""
    if isinstance(backend, Helpable):
        shift = backend.recruit()
        backend.dismiss()
        shift()
    checkpoint, limit = model.checkpoint, model.checkpoint.config.max_length
    source = checkpoint.tokenizer.encode_source("Hello.", next(iter(model.directions.values())))[:limit]
    if decode_all(backend, [Sentence(source, beam_size=2, cap=length_cap(len(source), limit))])[0][0].capped:
        logger.warning("%s does not finish translating 'Hello.'. Its weights may be untrained or wrong.", model.name)
