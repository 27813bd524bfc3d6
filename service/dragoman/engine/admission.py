"""Decide whether a queue takes one more request. Refusing early is what lets every accepted request end in time."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.errors import DragomanError

SHORT_REQUEST_TOKENS = 512  # a request this short is never refused because others have filled the queue with tokens
# The work ahead of a request may take this share of --timeout. A flood of later requests can double that wait.
MAX_WAIT_SHARE = 1 / 3
AVERAGING_SECONDS = 20.0  # the time constant of the moving average of throughput
MIN_MEASURED_SECONDS = 3.0
MAX_SAMPLE_SECONDS = 5.0  # so that one long stall does not ruin the average


@dataclass(frozen=True)
class QueueLimits:
    requests: int
    tokens: int
    seconds: float = math.inf


class Backlog(NamedTuple):
    """An amount of waiting work: of one request, of one caller, or of a whole queue."""

    requests: int = 0
    tokens: int = 0
    work: int = 0


def estimate_work(tokens: int, beam_size: int) -> int:
    """Count the tokens to process: the encoder reads each source token once, and each beam writes about as many."""
    return tokens * (1 + beam_size)


def is_refused(
    new: Backlog, own: Backlog, total: Backlog, callers: int, limits: QueueLimits, throughput: float
) -> bool:
    """Tell whether to refuse the `new` request of a caller who has `own` waiting, out of the queue's `total`.

    Each of the `callers` may fill an equal share of the queue, so that none crowds out another.
    """
    if not own.requests:
        return False
    ahead = Backlog(*(min(everyone, mine * callers) for everyone, mine in zip(total, own, strict=True)))
    tokens = min(total.tokens + new.tokens, (own.tokens + new.tokens) * callers)
    # Requests take turns, so each other request delays this one by at most this one's own work.
    seconds = min(ahead.work + new.work, (ahead.requests + 1) * new.work) / throughput
    is_too_long = tokens > limits.tokens and new.tokens > SHORT_REQUEST_TOKENS
    return ahead.requests >= limits.requests or is_too_long or seconds > limits.seconds


class ThroughputMeter:
    """A moving average of the work done in a second. Only time with a backlog counts, since it shows the limit."""

    def __init__(self) -> None:
        self._work = self._seconds = 0.0
        self._backlog_seen_at: float | None = None

    @property
    def per_second(self) -> float:
        """The average, or infinity until enough has been measured."""
        return self._work / self._seconds if self._work and self._seconds >= MIN_MEASURED_SECONDS else math.inf

    def record(self, work: float, now: float, *, has_backlog: bool) -> None:
        if self._backlog_seen_at is not None:
            seconds = min(now - self._backlog_seen_at, MAX_SAMPLE_SECONDS)
            decay = math.exp(-seconds / AVERAGING_SECONDS)
            self._work, self._seconds = decay * self._work + work, decay * self._seconds + seconds
        self._backlog_seen_at = now if has_backlog else None


class BackgroundQueue:
    """Limit the requests that wait for a background task, such as attention maps. Use it on the event loop."""

    def __init__(self, max_requests: int, max_seconds: float) -> None:
        self._limits = QueueLimits(max_requests, 0, max_seconds)
        self._waiting: Counter[int] = Counter()  # by caller

    @contextmanager
    def join(self, caller: int, throughput: float) -> Iterator[None]:
        """Hold a place in the queue during the block, or raise 503 if there is none."""
        new, own, total = (Backlog(count, work=count) for count in (1, self._waiting[caller], self._waiting.total()))
        if is_refused(new, own, total, len({caller, *self._waiting}), self._limits, throughput):
            raise DragomanError("overloaded", "Too many requests are waiting for attention maps. Try again shortly.")
        self._waiting[caller] += 1
        try:
            yield
        finally:
            self._waiting -= Counter([caller])
