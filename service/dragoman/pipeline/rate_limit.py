"""Rate limits: how many requests and characters the holder of one key may send in a minute."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dragoman.errors import DragomanError

WINDOW_SECONDS = 60.0
_caller_ids = itertools.count()


@dataclass(eq=False, slots=True)
class _Charge:
    at: float
    characters: int


class Caller:
    """The holder of one key. Its limits hold over a sliding window, so a refusal can say exactly when to try again."""

    def __init__(
        self, requests: int | None = None, characters: int | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.id = next(_caller_ids)
        self.characters_sent = 0  # since the server started
        self._max_requests, self._max_characters, self._clock = requests, characters, clock
        self._charges: deque[_Charge] = deque()
        self._characters = 0  # in those charges

    def check(self, characters: int = 0) -> None:
        """Raise 429 if one more request of this size would pass a limit."""
        now, charges = self._clock(), self._charges
        while charges and charges[0].at <= now - WINDOW_SECONDS:
            self._characters -= charges.popleft().characters
        refusals = []
        if self._max_requests and len(charges) >= self._max_requests:
            refusals.append((charges[-self._max_requests].at, f"{self._max_requests:,} requests"))
        if (limit := self._max_characters) and (excess := self._characters + characters - limit) > 0:
            if characters > limit:  # waiting would not help
                message = f"The text has {characters:,} characters, and the limit is {limit:,} a minute. Send less."
                raise DragomanError("text_too_long", message, "text")
            at = next(charge.at for charge in charges if (excess := excess - charge.characters) <= 0)
            refusals.append((at, f"{limit:,} characters"))
        if refusals:
            at, passed = max(refusals)
            wait = math.ceil(at + WINDOW_SECONDS - now)
            message = f"The limit is {passed} a minute. Try again in {wait} s."
            raise DragomanError("rate_limited", message, retry_after=wait)

    @contextmanager
    def charged(self, characters: int) -> Iterator[None]:
        """Count a request against the limits, or raise 429. If the block refuses the request, it does not count."""
        self.check(characters)
        charge = _Charge(self._clock(), characters)
        if self._max_requests or self._max_characters:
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
