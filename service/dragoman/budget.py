"""How one memory budget is shared between the models' weights and every worker's cache."""

from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.errors import DragomanError
from dragoman_model.decoding.interface import MAX_BEAM, Capacity, Sentence

# More rows make a step longer, and so every answer later, while the matrix products gain little past this.
ROWS = 72
BLOCKS_PER_ROW = 8  # an ordinary sentence's source and cap


@dataclass(frozen=True)
class Footprint:
    weight_bytes: int
    block_bytes: int
    max_length: int

    @property
    def fewest_blocks(self) -> int:
        """Enough for the largest sentence, so that an empty lane can take any."""
        return Sentence(range(self.max_length), MAX_BEAM, self.max_length).blocks

    @property
    def most_blocks(self) -> int:
        """Enough for the largest sentence in every row: more could never be used."""
        return ROWS * Sentence(range(self.max_length), 1, self.max_length).blocks


def divide_memory(models: Sequence[Footprint], workers: int, memory: int | None) -> list[Capacity]:
    """Each model's capacity for one worker. Without a budget, it is what ordinary sentences need to fill the rows."""
    if memory is None:
        return [Capacity(ROWS, max(ROWS * BLOCKS_PER_ROW, 2 * model.fewest_blocks)) for model in models]
    weights = sum(model.weight_bytes for model in models)
    caches = workers * sum(model.fewest_blocks * model.block_bytes for model in models)
    if memory < weights + caches:
        raise DragomanError(
            "invalid_setting",
            f"--memory is {memory / 1e6:.0f} MB, but the weights and the smallest caches for {workers} worker(s) take "
            f"{-(-(weights + caches) // 10**6)} MB. Raise it, or use fewer models or --threads.",
        )
    return [
        Capacity(ROWS, min(model.fewest_blocks * (memory - weights) // caches, model.most_blocks)) for model in models
    ]
