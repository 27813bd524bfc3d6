"""The seam between scheduling and arithmetic. Plain Python, so that the scheduler can read it without tensors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

MAX_BEAM = 8
BLOCK_SIZE = 16  # cells to a block; a cell holds one token's keys and values, for all layers
ENCODER_TOKENS_PER_ROW = 4  # to admit at once: a full batch makes room for about one a step, and an empty one must fill


@dataclass(frozen=True)
class SpecialTokens:
    start: int
    end: int
    banned: tuple[int, ...] = ()  # never written; masked before the softmax


@dataclass(frozen=True, slots=True)
class Sentence:
    source: Sequence[int]  # all that the encoder reads
    beam_size: int
    cap: int  # the most tokens to write, the end token included
    direction: str = ""  # such as "en:de". Some families have no language in `source`, so a cache needs this too

    @property
    def blocks(self) -> int:
        """What it reserves when admitted: its source, and every beam at its cap. So nothing is ever evicted."""
        return -(-(len(self.source) + self.beam_size * self.cap) // BLOCK_SIZE)


def length_cap(source_length: int, max_length: int) -> int:
    """Room for any real translation, and an early end for one that repeats itself."""
    return min(2 * source_length + 24, max_length)


def most_blocks(max_length: int, beam_size: int = MAX_BEAM) -> int:
    """What the largest sentence of a model reserves."""
    return Sentence(range(max_length), beam_size, max_length).blocks


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: list[int]  # without the start token; the last is the end token unless `capped`
    log_probability: float  # of all its tokens together
    capped: bool


@dataclass(frozen=True)
class Capacity:
    """What a backend holds at once. A sentence takes `beam_size` rows and `blocks` blocks."""

    rows: int
    blocks: int


class Backend(Protocol):
    """Decodes a changing batch of sentences, each known by a ticket of the caller's choice. For one thread."""

    @property
    def free(self) -> Capacity:
        """What is left of the capacity."""

    def admit(self, sentences: Mapping[int, Sentence]) -> None:
        """Run the encoder, and keep the keys and values for cross-attention. The sentences must fit the capacity."""

    def step(self) -> dict[int, list[Hypothesis]]:
        """Write one more token for every live sentence. Those that ended are released, and returned best first.

        A backend may return a sentence one call after the step in which it ended.
        """

    def release(self, ticket: int) -> None:
        """Free a sentence's rows and blocks before it has ended. A ticket that is not held is ignored."""


class Helpable(ABC):
    """A backend whose arithmetic other threads can share. Unlike the rest, these are called on any thread."""

    @abstractmethod
    def recruit(self) -> Callable[[], None]:
        """A function that works for this backend, without the GIL, until the next `dismiss`."""

    @abstractmethod
    def dismiss(self) -> None: ...
