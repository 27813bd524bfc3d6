"""Limit the memory of large bodies: a text's until it is accepted, a document's until it is answered."""

import time
from collections.abc import Callable
from typing import NamedTuple

from dragoman.errors import DragomanError

MAX_LARGE_BODIES = 4  # together they may hold this many times --max-body
# A body under this share of --max-body may use one --max-body more, so that a few huge files do not keep it out.
MODEST_SHARE = 0.05
GRACE_SECONDS = 5.0  # a body that has been arriving this long may be cut off for a newer one


class _Arrival(NamedTuple):
    started: float
    cut_off: Callable[[], object]


class BodyBudget:
    """The sizes of the large bodies, each of which is known by a number."""

    def __init__(self, max_body_bytes: int) -> None:
        self._max_body_bytes = max_body_bytes
        self._sizes: dict[int, int] = {}
        self._arriving: dict[int, _Arrival] = {}  # those that are not whole yet, the oldest first

    def hold(self, body: int, size: int, cut_off: Callable[[], object]) -> None:
        """Count a new body, or raise 503. `cut_off` is called if it later loses its room."""
        self._arriving[body] = _Arrival(time.monotonic(), cut_off)
        self.resize(body, size, is_whole=False)

    def resize(self, body: int, size: int, *, is_whole: bool) -> None:
        """Count a body's new size, or raise 503. To make room, cut off whichever has been arriving longest.

        So slow senders cannot keep the others out.
        """
        if body not in self._arriving:  # it has been cut off
            return
        self._sizes[body] = size
        bodies = MAX_LARGE_BODIES + (1 if size < MODEST_SHARE * self._max_body_bytes else 0)
        while sum(self._sizes.values()) > bodies * self._max_body_bytes:
            slowest, arrival = next(iter(self._arriving.items()))
            if slowest == body or time.monotonic() - arrival.started < GRACE_SECONDS:
                self.release(body)
                raise DragomanError("overloaded", "Too many large requests are arriving. Try again shortly.")
            self.release(slowest)
            arrival.cut_off()
        if is_whole:
            del self._arriving[body]

    def release(self, body: int) -> None:
        self._sizes.pop(body, None)
        self._arriving.pop(body, None)
