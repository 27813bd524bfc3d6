"""Decide whose job gets a worker next."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field


@dataclass(eq=False)
class _Waiter:
    size: int
    turn: asyncio.Future[None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())


class Turns:
    """Lets a fixed number of jobs run at once. Use it on one event loop.

    Callers take turns. Of one caller's jobs, the smallest and the oldest go in turns: a server with no keys has only
    one caller, and its small files should not wait for its large ones, nor starve them.
    """

    def __init__(self, places: int) -> None:
        self._free = places
        self._waiting: dict[int, list[_Waiter]] = {}  # by caller, the one whose turn is next first
        self._turns_had: Counter[int] = Counter()

    def take_if_free(self) -> bool:
        """Take a place without waiting, and return whether there was one."""
        if not self._free:
            return False
        self._free -= 1
        return True

    async def take(self, caller: int, size: int) -> None:
        """Wait for a place. Whoever has one must `leave` it."""
        if self.take_if_free():
            return
        self._waiting.setdefault(caller, []).append(waiter := _Waiter(size))
        try:
            await asyncio.shield(waiter.turn)
        except asyncio.CancelledError:
            if waiter.turn.done():  # it was given a place in the same moment
                self.leave()
            else:
                self._remove(caller, waiter)
            raise

    def leave(self) -> None:
        """Give a place to the job whose turn it is."""
        if not self._waiting:
            self._free += 1
            return
        caller = next(iter(self._waiting))
        self._waiting[caller] = waiters = self._waiting.pop(caller)  # the caller goes to the end of the line
        self._turns_had[caller] += 1
        chosen = min(waiters, key=lambda waiter: waiter.size) if self._turns_had[caller] % 2 else waiters[0]
        self._remove(caller, chosen)
        chosen.turn.set_result(None)

    def _remove(self, caller: int, waiter: _Waiter) -> None:
        self._waiting[caller].remove(waiter)
        if not self._waiting[caller]:
            del self._waiting[caller], self._turns_had[caller]
