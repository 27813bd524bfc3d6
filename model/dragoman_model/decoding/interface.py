"""The interface between the scheduler and the backends. Plain Python, so that the scheduler needs no tensors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

MAX_BEAM = 8
MAX_NEXT_TOKENS = 1024
BLOCK_SIZE = 16  # cells in a block; a cell holds one token's keys and values, for all layers
# Source tokens to admit in one step, for each row: a full batch frees room for about one, but an empty one must fill.
ENCODER_TOKENS_PER_ROW = 4


@dataclass(frozen=True)
class SpecialTokens:
    start: int
    end: int
    banned: tuple[int, ...] = ()  # never generated; masked before the softmax


@dataclass(frozen=True, slots=True)
class Sentence:
    """One sentence to decode: its token ids and the options of its search."""

    source: Sequence[int]  # the encoder's whole input, with any prefix and the end token
    beam_size: int
    cap: int  # the most tokens to generate, the target prefix and the end token included
    direction: str = ""  # such as "en:de". Some families have no language in `source`, so a cache needs this too
    # Every hypothesis begins with these tokens, even banned ones. They score 0, and count in the length that ranks
    # beams. They must leave room under the cap for one more token, and none may be the end token.
    target_prefix: Sequence[int] = ()
    # If there are any, the first token after the prefix is one of these. It keeps the probability that it has among
    # all tokens, and a beam wider than their number returns fewer hypotheses. At most `MAX_NEXT_TOKENS`, none banned.
    next_tokens: Sequence[int] = ()
    # Lets a backend drop beams that are far behind, which is faster. Then only the best hypothesis is of use: the
    # others may be fewer and worse, or there may be none.
    may_drop_beams: bool = False

    @property
    def blocks(self) -> int:
        """Cache blocks reserved on admission: enough for the source and every beam at its cap, so none is evicted."""
        return -(-(len(self.source) + self.beam_size * self.cap) // BLOCK_SIZE)


def length_cap(source_length: int, max_length: int, target_prefix_length: int = 0) -> int:
    """Return the most tokens to generate: enough for a real translation, but an early end for a repeating one."""
    return min(target_prefix_length + 2 * source_length + 24, max_length)


def most_blocks(max_length: int, beam_size: int = MAX_BEAM) -> int:
    """Return how many cache blocks the largest possible sentence reserves."""
    return Sentence(range(max_length), beam_size, max_length).blocks


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """One finished translation from the beam search."""

    tokens: list[int]  # without the start token; the last is the end token unless `capped`
    log_probability: float  # of all its tokens together
    capped: bool  # stopped at the length cap, before the end token
    forced: int = 0  # how many of the first tokens are the target prefix, which adds nothing to `log_probability`
    token_log_probabilities: Sequence[float] = ()  # one for each token; 0 for a forced one
    # (tokens, source), row by row: how much the model's aligning heads attend to each source token, for each token.
    # A weight is one byte, `round(255 * sqrt(weight))`. `alignment.links.unpack_attention` reads it.
    attention: bytes = b""


@dataclass(frozen=True)
class Capacity:
    """What a backend holds at once. A sentence takes `beam_size` rows and `blocks` blocks."""

    rows: int
    blocks: int


class Backend(Protocol):
    """Decodes a changing batch of sentences, each identified by a ticket that the caller picks. Not thread-safe."""

    @property
    def free(self) -> Capacity:
        """What is left of the capacity."""

    def admit(self, sentences: Mapping[int, Sentence]) -> None:
        """Run the encoder, and keep the keys and values for cross-attention. The sentences must fit the capacity."""

    def step(self) -> dict[int, list[Hypothesis]]:
        """Write one more token for every live sentence. Those that ended are released, and returned best first.

        A backend may return a sentence up to two calls after the step in which it ended.
        """

    def release(self, ticket: int) -> None:
        """Free a sentence's rows and blocks before it has ended. A ticket that is not held is ignored."""


class Shrinkable(ABC):
    """A backend whose cache takes memory only as it is used."""

    @abstractmethod
    def shrink(self) -> None:
        """Give the cache's memory back to the system. Call it only while the backend holds no sentence."""


class Helpable(ABC):
    """A backend whose matrix products other threads can help with. These two methods may be called on any thread."""

    @abstractmethod
    def recruit(self) -> Callable[[], None]:
        """Return a function that helps this backend, without the GIL, until the next `dismiss`."""

    @abstractmethod
    def dismiss(self) -> None:
        """Make every recruited helper return."""
