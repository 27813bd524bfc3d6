"""Where text is split and tokenised: short text on the spot, and longer text on threads, in a bounded queue."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from dragoman.errors import draining, queue_full

T = TypeVar("T")
SHORT = 2000  # characters; so few are tokenised faster than a thread is woken
LONG = 50_000
BURST_SECONDS, SPOT_SHARE = 0.01, 0.2  # of the loop's time, for work on the spot: at once, and in the long run


class Preparer:
    def __init__(self, max_waiting: int) -> None:
        # A thread for each size, so that a page never waits for a book. More would only share the GIL.
        self._lines, self._pages, self._books = (ThreadPoolExecutor(1, name) for name in ("lines", "pages", "books"))
        self._spot_spent_until = 0.0
        self._room = max_waiting
        self._closed = False

    async def run(self, work: Callable[[], T], texts: Sequence[str], more: int = 0, *, is_accepted: bool = False) -> T:
        """`more` is what else it costs, in characters. Work that is cancelled while it waits is never done."""
        size = more + sum(len(text) + 20 for text in texts)  # even an empty text costs something
        # A burst of short texts goes to a thread too, or the probes would wait behind it.
        if size <= SHORT and self._spot_spent_until - (started := time.monotonic()) < BURST_SECONDS / SPOT_SHARE:
            try:
                return work()
            finally:
                self._spot_spent_until = (
                    max(self._spot_spent_until, started) + (time.monotonic() - started) / SPOT_SHARE
                )
        if self._closed:
            raise draining()
        if self._room <= 0 and not is_accepted:
            raise queue_full()
        self._room -= 1
        try:
            thread = self._lines if size <= SHORT else self._pages if size <= LONG else self._books
            return await asyncio.wrap_future(thread.submit(self._do, work))
        finally:
            self._room += 1

    def _do(self, work: Callable[[], T]) -> T:
        if self._closed:
            raise draining()
        return work()

    def close(self) -> None:
        self._closed = True
        for executor in (self._lines, self._pages, self._books):
            executor.shutdown(wait=False)
