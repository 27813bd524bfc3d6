"""Whoever holds one key, and how much they may send in a minute. Used on the event loop alone."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dragoman.errors import DragomanError

MINUTE = 60.0


@dataclass(eq=False, slots=True)
class _Charge:
    at: float
    characters: int


class Caller:
    """The limits hold over any sixty seconds, so a request can be told exactly when it will fit."""

    def __init__(
        self, requests: int | None = None, characters: int | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.characters_sent = 0  # since the start
        self._most_requests, self._most_characters, self._clock = requests, characters, clock
        self._charges: deque[_Charge] = deque()
        self._characters = 0  # of those

    def check(self, characters: int = 0) -> None:
        """Raises if a request of this size would be one too many."""
        now, charges = self._clock(), self._charges
        while charges and charges[0].at <= now - MINUTE:
            self._characters -= charges.popleft().characters
        refusals = []
        if self._most_requests and len(charges) >= self._most_requests:
            refusals.append((charges[-self._most_requests].at, f"{self._most_requests:,} requests"))
        if (most := self._most_characters) and (excess := self._characters + characters - most) > 0:
            if characters > most:  # waiting would not help
                message = f"The text has {characters:,} characters, and the limit is {most:,} a minute. Send less."
                raise DragomanError("text_too_long", message, "text")
            at = next(each.at for each in charges if (excess := excess - each.characters) <= 0)
            refusals.append((at, f"{most:,} characters"))
        if refusals:
            at, limit = max(refusals)
            wait = math.ceil(at + MINUTE - now)
            raise DragomanError(
                "rate_limited", f"The limit is {limit} a minute. Try again in {wait} s.", retry_after=wait
            )

    @contextmanager
    def charged(self, characters: int) -> Iterator[None]:
        """Counts a request, unless the block refuses it."""
        self.check(characters)
        charge = _Charge(self._clock(), characters)
        if self._most_requests or self._most_characters:
            self._charges.append(charge)
            self._characters += characters
        try:
            yield
        except DragomanError:
            if charge in self._charges:
                self._charges.remove(charge)
                self._characters -= characters
            raise
        self.characters_sent += characters
