"""Share one memory budget between the models' weights and every worker's key-value cache.

If the models do not all fit, each gets a small cache, so that as many as possible are loaded at once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dragoman.engine.scheduler import MAX_STEP_TOKENS, Policy
from dragoman.errors import DragomanError
from dragoman_model.backends.runtime import Runtime
from dragoman_model.decoding.interface import ENCODER_TOKENS_PER_ROW, Backend, Capacity, Helpable, most_blocks

# The rows of a batch. More would make every step, and so every reply, slower, and gain little in the matrix products.
CPU_ROWS, GPU_ROWS = 72, 1024
MIN_GPU_ROWS = 16
FEW_ROWS = 8  # up to here a step is bound by reading the weights, so two workers would only read them twice
BLOCKS_PER_ROW = 8  # enough for an ordinary sentence and its longest translation
MAX_DEFAULT_BLOCKS = 1920  # for all of a model's workers: 393 MB at the paper's base size
# The default budget, as a share of the GPU's free memory. The rest is for graphs, cuBLAS, and attention maps.
GPU_SHARE = 0.75
GPU_HEADROOM_BYTES = 10**9  # what must stay free, even with --memory


@dataclass(frozen=True)
class Footprint:
    """The memory that a model takes: for its weights, and for each row and each block of a batch."""

    weight_bytes: int
    block_bytes: int
    max_length: int
    row_bytes: int = 0

    @classmethod
    def of(cls, runtime: Runtime, max_length: int) -> Self:
        return cls(runtime.weight_bytes, runtime.block_bytes, max_length, runtime.row_bytes)

    @property
    def min_blocks(self) -> int:
        """Enough blocks for the largest sentence, so that an empty batch can take any."""
        return most_blocks(self.max_length)

    def size(self, workers: int, capacity: Capacity) -> int:
        return self.weight_bytes + workers * (capacity.rows * self.row_bytes + capacity.blocks * self.block_bytes)


def divide_memory(models: Sequence[Footprint], workers: int, memory: int | None) -> list[Capacity]:
    """Return each model's capacity for one CPU worker. With no budget, ordinary sentences can just fill the rows."""
    if memory is None:
        default = min(CPU_ROWS * BLOCKS_PER_ROW, MAX_DEFAULT_BLOCKS // workers)
        return [Capacity(CPU_ROWS, max(default, model.min_blocks)) for model in models]
    if memory < (needed := _min_memory(_largest(models, 1), workers, CPU_ROWS)):
        raise _too_little("--memory", memory, needed, "Raise it, or use a smaller model or fewer --threads.")
    return _divide(models, workers, CPU_ROWS, memory)


def divide_gpu_memory(models: Sequence[Footprint], memory: int | None, free: int) -> list[Capacity]:
    """Return each model's capacity on a GPU with `free` bytes. A small budget gets only the rows that it can fill."""
    if memory is not None and memory > free - min(GPU_HEADROOM_BYTES, (1 - GPU_SHARE) * free):
        cause = f"only {_megabytes(free)} free, and CUDA needs up to {_megabytes(GPU_HEADROOM_BYTES)} of that"
        raise DragomanError("invalid_setting", f"--memory is {_megabytes(memory)}, but the GPU has {cause}. Lower it.")
    budget = gpu_budget(memory, free)
    together = models if _min_memory(models, 1, MIN_GPU_ROWS) <= budget else _largest(models, 2)
    rows = GPU_ROWS
    while rows > MIN_GPU_ROWS and _min_memory(together, 1, rows, rows * BLOCKS_PER_ROW // 2) > budget:
        rows //= 2
    if budget < (needed := _min_memory(_largest(models, 1), 1, rows)):
        given = f"{GPU_SHARE:.0%} of the GPU's free memory" if memory is None else "--memory"
        raise _too_little(given, budget, needed, "Set a larger --memory, free the GPU, or use a smaller model.")
    if together is not models:
        return [Capacity(rows, max(model.min_blocks, rows * BLOCKS_PER_ROW // 2)) for model in models]
    return _divide(models, 1, rows, budget)


def gpu_budget(memory: int | None, free: int) -> int:
    return int(GPU_SHARE * free) if memory is None else memory


def fit_container(models: Sequence[Footprint], workers: int, spare: int) -> tuple[int, int | None]:
    """Return the workers and the budget that fit in `spare` bytes. Caches shrink first, and then workers go."""
    default = divide_memory(models, workers, None)
    caches = workers * sum(model.block_bytes * share.blocks for model, share in zip(models, default, strict=True))
    if spare >= caches + sum(model.weight_bytes for model in models):
        return workers, None
    while workers > 1 and _min_memory(_largest(models, 2), workers, CPU_ROWS) > spare:
        workers -= 1
    return workers, max(spare, _min_memory(_largest(models, 1), workers, CPU_ROWS))


def batching_policy(capacity: Capacity, backend: Backend, cache_size: int) -> Policy:
    max_step_tokens = max(MAX_STEP_TOKENS, ENCODER_TOKENS_PER_ROW * capacity.rows)
    return Policy(max_step_tokens, FEW_ROWS if isinstance(backend, Helpable) else 0, cache_size)


def _largest(models: Sequence[Footprint], count: int) -> list[Footprint]:
    """Return the largest models. One must fit in the budget, and two should, to translate through English."""
    return sorted(models, key=lambda model: -_min_memory([model], 1, CPU_ROWS))[:count]


def _min_memory(models: Sequence[Footprint], workers: int, rows: int, blocks: int = 0) -> int:
    return sum(model.size(workers, Capacity(rows, max(blocks, model.min_blocks))) for model in models)


def _divide(models: Sequence[Footprint], workers: int, rows: int, memory: int) -> list[Capacity]:
    """Grow every smallest cache by the same factor, but never past what the longest sentence in every row can use."""
    caches = workers * sum(model.min_blocks * model.block_bytes for model in models)
    for_caches = max(0, memory - _min_memory(models, workers, rows)) + caches
    return [
        Capacity(rows, min(model.min_blocks * for_caches // caches, rows * most_blocks(model.max_length, 1)))
        for model in models
    ]


def _too_little(what: str, budget: int, needed: int, advice: str) -> DragomanError:
    cause = f"the largest model's weights and the smallest caches take {_megabytes(needed)}"
    return DragomanError("invalid_setting", f"{what} is {_megabytes(budget)}, but {cause}. {advice}")


def _megabytes(size: int) -> str:
    return f"{math.ceil(size / 10**6):,} MB"
