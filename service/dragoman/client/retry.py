"""When a client sends a request again. The server stores nothing, so sending one twice does no harm."""

import random
import time

import httpx

from dragoman.errors import DragomanError

FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0  # seconds, doubling in between
MOST_BROKEN = 4  # tries that end with no word from Dragoman, in case it is this request that breaks them


class Retries:
    """For one call."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._deadline = seconds, 0.0
        self._tries = self._broken = 0

    def wait_after(self, error: DragomanError) -> float:
        """The seconds until the next try. Raises the error if there is to be none."""
        self._deadline = self._deadline or time.monotonic() + self._seconds
        self._tries += 1
        self._broken += _is_broken(error)
        # Nobody at the address is a mistake at first, and a restart later.
        is_restart = self._tries > 1 and isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
        may_pass = error.status in (429, 503) or is_restart or (_is_broken(error) and self._broken < MOST_BROKEN)
        least = max(error.retry_after or 0, min(FIRST_WAIT * 2 ** min(self._tries - 1, 10), LONGEST_WAIT))
        wait = least + random.uniform(0, min(least, LONGEST_WAIT) / 2)  # so that the refused do not all return at once
        if not may_pass or time.monotonic() + least > self._deadline:
            raise error
        return wait


def _is_broken(error: DragomanError) -> bool:
    """The connection was cut, or a proxy says that its own was: a replica has died."""
    is_cut = isinstance(error.__cause__, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError)
    return is_cut or (error.code == "unexpected_reply" and error.status in (500, 502))
