"""Where text is split and tokenised: short text on the spot, and longer text on threads, in a bounded queue."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from dragoman.errors import draining, queue_full

T = TypeVar("T")
SHORT = 2000  # characters; so few are tokenised faster than a thread is woken
LONG = 50_000


class Preparer:
    def __init__(self, max_waiting: int) -> None:
        # A thread for pages and one for books, so that a page never waits for a book. More would only share the GIL.
        self._pages, self._books = ThreadPoolExecutor(1, "pages"), ThreadPoolExecutor(1, "books")
        self._room = max_waiting
        self._closed = False

    async def run(self, work: Callable[[], T], texts: Sequence[str], more: int = 0, *, is_accepted: bool = False) -> T:
        """`more` is what else it costs, in characters. Work that is cancelled while it waits is never done."""
        size = more + sum(len(text) + 20 for text in texts)  # even an empty text costs something
        if size <= SHORT:
            return work()
        if self._closed:
            raise draining()
        if self._room <= 0 and not is_accepted:
            raise queue_full()
        self._room -= 1
        try:
            return await asyncio.wrap_future((self._pages if size <= LONG else self._books).submit(self._do, work))
        finally:
            self._room += 1

    def _do(self, work: Callable[[], T]) -> T:
        if self._closed:
            raise draining()
        return work()

    def close(self) -> None:
        self._closed = True
        for executor in (self._pages, self._books):
            executor.shutdown(wait=False)
