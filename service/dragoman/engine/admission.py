"""Whether a queue takes one more request. Refusing at the door is what lets every accepted request end in time."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple, Self

from dragoman.errors import DragomanError

SHORT_TOKENS = 512  # a request of so few is never refused for the tokens of others
# Of --timeout, for the work ahead of a request. A flood of later ones can make that take twice as long.
PATIENCE = 1 / 3
MEMORY_SECONDS = 20.0  # of a pace
FEWEST_SECONDS, LONGEST_GAP = 3.0, 5.0

Leave = Callable[[], object]


@dataclass(frozen=True)
class QueueLimits:
    requests: int
    tokens: int
    seconds: float = math.inf


class Backlog(NamedTuple):
    requests: int = 0
    tokens: int = 0
    work: int = 0

    @classmethod
    def of(cls, tokens: int, beam_size: int) -> Self:
        return cls(1, tokens, work_of(tokens, beam_size))


def work_of(tokens: int, beam_size: int) -> int:
    """The encoder reads each token once, and each beam writes about as many."""
    return tokens * (1 + beam_size)


def is_refused(new: Backlog, own: Backlog, everybody: Backlog, callers: int, limits: QueueLimits, pace: float) -> bool:
    """`own` is what the same caller has waiting. Each may have its share of the queue, so none crowds out another."""
    ahead = Backlog(*(min(total, part * callers) for total, part in zip(everybody, own, strict=True)))
    too_long = min(everybody.tokens + new.tokens, (own.tokens + new.tokens) * callers) > limits.tokens
    # Requests take turns, so a short one waits for no more of any other than its own length.
    too_slow = min(ahead.work + new.work, (ahead.requests + 1) * new.work) / pace > limits.seconds
    return own.requests > 0 and (
        ahead.requests >= limits.requests or (too_long and new.tokens > SHORT_TOKENS) or too_slow
    )


class Pace:
    """Work done in a second, lately. Only the time in which more was waiting tells how much can be done."""

    def __init__(self) -> None:
        self._work = self._seconds = 0.0
        self._behind_at: float | None = None

    @property
    def per_second(self) -> float:
        """Infinite until it is known."""
        return self._work / self._seconds if self._work and self._seconds >= FEWEST_SECONDS else math.inf

    def note(self, work: float, now: float, *, is_behind: bool) -> None:
        if self._behind_at is not None:
            seconds = min(now - self._behind_at, LONGEST_GAP)
            kept = math.exp(-seconds / MEMORY_SECONDS)
            self._work, self._seconds = kept * self._work + work, kept * self._seconds + seconds
        self._behind_at = now if is_behind else None


class PassQueue:
    """The requests that need passes of the readable model, for maps or word links. Used on the event loop alone."""

    def __init__(self, requests: int, seconds: float) -> None:
        self._limits = QueueLimits(requests, 0, seconds)
        self._due: dict[object, tuple[Hashable, Callable[[], int]]] = {}

    def join(self, caller: Hashable, due: Callable[[], int], pace: float) -> Leave:
        """`due` tells how many passes the request still needs. Returns the way to leave."""
        passes = [(whose, left()) for whose, left in self._due.values()]
        own = [left for whose, left in passes if whose is caller]
        everybody = Backlog(len(passes), 0, sum(left for _, left in passes))
        callers = len({caller, *(whose for whose, _ in passes)})
        if is_refused(Backlog(1, 0, due()), Backlog(len(own), 0, sum(own)), everybody, callers, self._limits, pace):
            raise DragomanError("overloaded", "Too many requests wait for maps or word links. Try again shortly.")
        self._due[place := object()] = caller, due
        return lambda: self._due.pop(place)
