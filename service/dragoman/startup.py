"""From settings to a warm engine: load the models, share out threads and memory, and try each model once."""

import logging
import os

from dragoman.batcher import QueueLimits
from dragoman.budget import Footprint, divide_memory
from dragoman.catalog import Catalog, ServedModel, load_catalog
from dragoman.draft import length_cap
from dragoman.engine import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman.settings import Settings
from dragoman_model.backends.runtime import UnsupportedRuntimeError, choose_device
from dragoman_model.checkpoint import CheckpointError
from dragoman_model.decoding.interface import Backend, Sentence

logger = logging.getLogger(__name__)

MOST_THREADS = 16  # by default: each worker has a cache of its own, and all share one interpreter between steps


def start_engine(settings: Settings) -> tuple[Catalog, Engine]:
    try:
        catalog = load_catalog(settings, choose_device(settings.device, settings.precision))
    except CheckpointError as error:
        raise DragomanError("bad_checkpoint", str(error)) from error
    except UnsupportedRuntimeError as error:
        raise DragomanError("invalid_setting", str(error)) from error
    models = list(catalog.models.values())
    threads = settings.threads or min(usable_cores(), MOST_THREADS)
    # An int8 worker steps its own sentences on one core. PyTorch spreads a single worker's step over them all.
    workers = threads if any(model.runtime.precision == "int8" for model in models) else 1
    footprints = [
        Footprint(model.runtime.weight_bytes, model.runtime.block_bytes, model.checkpoint.config.max_length)
        for model in models
    ]
    backends = {}
    for model, capacity in zip(models, divide_memory(footprints, workers, settings.memory), strict=True):
        backends[model.name] = ModelBackends(capacity, [model.runtime.new_backend(capacity) for _ in range(workers)])
        _warm_up(model, backends[model.name].backends[0])
        logger.info(
            "Loaded %s: %s on %s (%s).",
            model.name,
            model.runtime.precision,
            model.runtime.device,
            model.runtime.backend,
        )
    limits = QueueLimits(settings.max_queued_requests, settings.max_queued_tokens)
    return catalog, Engine(backends, limits, threads // workers)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _warm_up(model: ServedModel, backend: Backend) -> None:
    """Compile or load the kernels, on a sentence that any sound model finishes."""
    checkpoint, limit = model.checkpoint, model.checkpoint.config.max_length
    source = checkpoint.tokenizer.encode_source("Hello.", next(iter(model.directions.values())))[:limit]
    backend.admit({0: Sentence(source, beam_size=2, cap=length_cap(len(source), limit))})
    while not (results := backend.step()):
        pass
    if results[0][0].capped:
        logger.warning("%s does not finish translating 'Hello.'. Its weights may be untrained or wrong.", model.name)
