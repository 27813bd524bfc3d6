"""How one memory budget is shared between the models' weights and every worker's cache.

If the models do not all fit, each gets a small cache, so that as many as possible are loaded at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dragoman.engine.scheduler import ROUND_TOKENS, Policy
from dragoman.errors import DragomanError
from dragoman_model.backends.runtime import Runtime
from dragoman_model.decoding.interface import ENCODER_TOKENS_PER_ROW, Backend, Capacity, Helpable, most_blocks

# More rows make a step longer, and so every answer later, while the matrix products gain little past these.
CPU_ROWS, GPU_ROWS = 72, 1024
FEWEST_GPU_ROWS = 16
FEW_ROWS = 8  # up to here a step waits for its weights, so two lanes would only read them twice
BLOCKS_PER_ROW = 8  # an ordinary sentence's source and cap
MOST_USUAL_BLOCKS = 1920  # for all of a model's workers: 380 MB at the paper's base size
# Of a card's free memory. The rest is for graphs, cuBLAS, and the fp32 models that attention requests bring in.
GPU_SHARE = 0.75
GPU_HEADROOM = 10**9  # what even --memory must leave


@dataclass(frozen=True)
class Footprint:
    weight_bytes: int
    block_bytes: int
    max_length: int
    row_bytes: int = 0

    @classmethod
    def of(cls, runtime: Runtime, max_length: int) -> Self:
        return cls(runtime.weight_bytes, runtime.block_bytes, max_length, runtime.row_bytes)

    @property
    def fewest_blocks(self) -> int:
        """Enough for the largest sentence, so that an empty lane can take any."""
        return most_blocks(self.max_length)

    def size(self, workers: int, capacity: Capacity) -> int:
        return self.weight_bytes + workers * (capacity.rows * self.row_bytes + capacity.blocks * self.block_bytes)


def divide_memory(models: Sequence[Footprint], workers: int, memory: int | None) -> list[Capacity]:
    """Each model's capacity for one CPU worker. With no budget, it is what ordinary sentences need to fill the rows."""
    if memory is None:
        usual = min(CPU_ROWS * BLOCKS_PER_ROW, MOST_USUAL_BLOCKS // workers)
        return [Capacity(CPU_ROWS, max(usual, model.fewest_blocks)) for model in models]
    if memory < (least := _least_memory(_largest(models, 1), workers, CPU_ROWS)):
        raise DragomanError(
            "invalid_setting",
            f"--memory is {_megabytes(memory)}, but the largest model's weights and the smallest caches for {workers} "
            f"worker(s) take {_megabytes(least)}. Raise it, or use a smaller model or fewer --threads.",
        )
    return _divide(models, workers, CPU_ROWS, memory)


def divide_gpu_memory(models: Sequence[Footprint], memory: int | None, free: int) -> list[Capacity]:
    """Each model's capacity on a card with `free` bytes. A small budget gets fewer rows, as it could not fill more."""
    if memory is not None and memory > free - min(GPU_HEADROOM, (1 - GPU_SHARE) * free):
        message = (
            f"--memory is {_megabytes(memory)}, but the GPU has only {_megabytes(free)} free, "
            f"and CUDA needs up to {_megabytes(GPU_HEADROOM)} of that. Lower it."
        )
        raise DragomanError("invalid_setting", message)
    budget = gpu_budget(memory, free)
    together = models if _least_memory(models, 1, FEWEST_GPU_ROWS) <= budget else _largest(models, 2)
    rows = GPU_ROWS
    while rows > FEWEST_GPU_ROWS and _least_memory(together, 1, rows, rows * BLOCKS_PER_ROW // 2) > budget:
        rows //= 2
    if budget < (least := _least_memory(_largest(models, 1), 1, rows)):
        given = f"{GPU_SHARE:.0%} of the GPU's free memory" if memory is None else "--memory"
        raise DragomanError(
            "invalid_setting",
            f"{given} is {_megabytes(budget)}, but the largest model's weights and the smallest caches take "
            f"{_megabytes(least)}. Set a larger --memory, free the GPU, or use a smaller model.",
        )
    if together is not models:
        return [Capacity(rows, max(model.fewest_blocks, rows * BLOCKS_PER_ROW // 2)) for model in models]
    return _divide(models, 1, rows, budget)


def gpu_budget(memory: int | None, free: int) -> int:
    return int(GPU_SHARE * free) if memory is None else memory


def fit_container(models: Sequence[Footprint], workers: int, spare: int) -> tuple[int, int | None]:
    """The workers and the budget that fit `spare` bytes. Caches shrink first, and then there are fewer workers."""
    usual = divide_memory(models, workers, None)
    caches = workers * sum(model.block_bytes * share.blocks for model, share in zip(models, usual, strict=True))
    if spare >= caches + sum(model.weight_bytes for model in models):
        return workers, None
    while workers > 1 and _least_memory(_largest(models, 2), workers, CPU_ROWS) > spare:
        workers -= 1
    return workers, max(spare, _least_memory(_largest(models, 1), workers, CPU_ROWS))


def batching_policy(capacity: Capacity, backend: Backend, cache_size: int) -> Policy:
    round_tokens = max(ROUND_TOKENS, ENCODER_TOKENS_PER_ROW * capacity.rows)
    return Policy(round_tokens, FEW_ROWS if isinstance(backend, Helpable) else 0, cache_size)


def _largest(models: Sequence[Footprint], count: int) -> list[Footprint]:
    """One must fit, and two should, for a pivot."""
    return sorted(models, key=lambda model: -_least_memory([model], 1, CPU_ROWS))[:count]


def _least_memory(models: Sequence[Footprint], workers: int, rows: int, blocks: int = 0) -> int:
    return sum(model.size(workers, Capacity(rows, max(blocks, model.fewest_blocks))) for model in models)


def _divide(models: Sequence[Footprint], workers: int, rows: int, memory: int) -> list[Capacity]:
    """All the smallest caches grow by one factor, up to the longest sentence in every row: more could not be used."""
    caches = workers * sum(model.fewest_blocks * model.block_bytes for model in models)
    for_caches = max(0, memory - _least_memory(models, workers, rows)) + caches
    return [
        Capacity(rows, min(model.fewest_blocks * for_caches // caches, rows * most_blocks(model.max_length, 1)))
        for model in models
    ]


def _megabytes(size: int) -> str:
    return f"{-(-size // 10**6):,} MB"
