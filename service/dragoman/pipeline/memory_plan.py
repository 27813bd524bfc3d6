"""Decide how many workers run, and how large each model's batch and cache are, within the memory that there is."""

import logging
import sys
from collections.abc import Sequence

from dragoman.engine import memory_budget
from dragoman.engine.memory_budget import Footprint
from dragoman.errors import DragomanError
from dragoman.host import memory_limit, physical_memory
from dragoman_model.backends.device import Device, free_memory
from dragoman_model.decoding.interface import Capacity

logger = logging.getLogger(__name__)

OVERHEAD_BYTES = 500 * 10**6  # besides the weights and caches: Python, PyTorch, and the requests in flight
FRONT_END_BYTES = 300 * 10**6  # for each front end, where there are several
HOST_SHARE = 0.5  # with no other limit, the models may take this share of the machine's memory
# Where models are still to be downloaded, each leaves room for others of its size, so that this many fit together.
MODELS_TOGETHER = 4
TYPICAL_MODEL = Footprint(weight_bytes=145 * 10**6, block_bytes=204_864, max_length=512)  # OPUS-MT's base size, in int8


class MemoryPlan:
    """The number of `workers`, the `budget` in bytes for all loaded models, and each model's `capacity`."""

    def __init__(
        self,
        known: Sequence[Footprint],
        device: Device,
        workers: int,
        memory: int | None,
        *,
        expects_more: bool,
        front_ends: int = 1,
    ) -> None:
        self._known, self._expects_more, self._memory, self.workers = known, expects_more, memory, workers
        self._free_on_gpu = free_memory(device) if device.type == "cuda" else None
        self._is_hard_limit = True
        self._overhead = OVERHEAD_BYTES + (front_ends * FRONT_END_BYTES if front_ends > 1 else 0)
        if self._free_on_gpu is not None:
            self.budget = memory_budget.gpu_budget(memory, self._free_on_gpu)
        elif limit := memory_limit():
            self._fit_container(limit)
            self.budget = self._memory or limit - self._overhead
        else:
            self.budget = memory or int(HOST_SHARE * (physical_memory() or sys.maxsize))
            self._is_hard_limit = memory is not None

    def capacity(self, model: Footprint) -> Capacity:
        """Return a model's capacity for one worker. Raise if it does not fit."""
        needed = model.size(self.workers, Capacity(0, model.min_blocks))
        if self._is_hard_limit and needed > self.budget and model not in self._known:
            sizes = f"It needs {needed // 10**6:,} MB, and all models together may take {self.budget // 10**6:,} MB"
            raise DragomanError("invalid_setting", f"{sizes}. Give Dragoman more memory, or fewer --threads.")
        together = [model] * MODELS_TOGETHER if self._expects_more else self._known
        if self._free_on_gpu is None:
            capacities = memory_budget.divide_memory(together, self.workers, self._memory)
        else:
            capacities = memory_budget.divide_gpu_memory(together, self._memory, self._free_on_gpu)
        return capacities[together.index(model)]

    def _fit_container(self, limit: int) -> None:
        spare = limit - self._overhead
        if self._memory is None:
            expected = [*self._known, *([TYPICAL_MODEL] * MODELS_TOGETHER if self._expects_more else [])]
            self.workers, self._memory = memory_budget.fit_container(expected, self.workers, spare)
            if self._memory:
                logger.info("The memory limit of %d MB leaves room for %d worker(s).", limit // 10**6, self.workers)
        if self._memory and self._memory > spare:
            needed = (self._memory + self._overhead) // 10**6
            logger.warning("Up to %d MB is needed, past the memory limit of %d MB. Raise it.", needed, limit // 10**6)
