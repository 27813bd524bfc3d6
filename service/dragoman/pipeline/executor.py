"""Run the work on text, such as parsing and tokenising, without holding up the event loop."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from dragoman.errors import draining, queue_full

T = TypeVar("T")
SHORT_CHARACTERS = 2000  # so few are tokenised in less time than it takes to wake a thread
LONG_CHARACTERS = 50_000
CHARACTERS_PER_TEXT = 20  # what even an empty text costs
# The limits on work that is done on the event loop itself: its longest burst, and its average share of the time.
INLINE_BURST_SECONDS, INLINE_SHARE = 0.01, 0.2


class TextExecutor:
    """Runs short work on the event loop, and longer work on threads, with a limit on how much may wait for them."""

    def __init__(self, max_waiting: int) -> None:
        # There is a thread for each size, so that a page never waits for a book. More would only share the GIL.
        self._threads = [ThreadPoolExecutor(1, name) for name in ("lines", "pages", "books")]
        self._inline_repaid_at = 0.0  # when the inline work so far will be back within its share
        self._free_places = max_waiting
        self._closed = False

    async def run(
        self, work: Callable[[], T], texts: Sequence[str], extra_cost: int = 0, *, is_accepted: bool = False
    ) -> T:
        """Run `work`, which costs as much as `texts` and `extra_cost` characters. If cancelled, it never starts."""
        cost, started = extra_cost + sum(len(text) + CHARACTERS_PER_TEXT for text in texts), time.monotonic()
        # A burst of short texts goes to a thread too, or the health probes would wait behind it.
        if cost <= SHORT_CHARACTERS and self._inline_repaid_at - started < INLINE_BURST_SECONDS / INLINE_SHARE:
            try:
                return work()
            finally:
                seconds = time.monotonic() - started
                self._inline_repaid_at = max(self._inline_repaid_at, started) + seconds / INLINE_SHARE
        if self._closed:
            raise draining()
        if self._free_places <= 0 and not is_accepted:
            raise queue_full()
        self._free_places -= 1
        try:
            thread = self._threads[bisect_left((SHORT_CHARACTERS, LONG_CHARACTERS), cost)]
            return await asyncio.wrap_future(thread.submit(self._run_unless_closed, work))
        finally:
            self._free_places += 1

    def _run_unless_closed(self, work: Callable[[], T]) -> T:
        if self._closed:
            raise draining()
        return work()

    def close(self) -> None:
        self._closed = True
        for executor in self._threads:
            executor.shutdown(wait=False)
