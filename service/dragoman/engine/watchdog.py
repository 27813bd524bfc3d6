"""The thread that notices a worker which has stopped making rounds."""

import threading
from collections.abc import Callable

STUCK_SECONDS = 120.0
LOOKS = 24  # in that time


class Watchdog:
    """It counts its own looks and not the clock's seconds, so that a process which was frozen does not seem stuck."""

    def __init__(self, workers: int, on_stuck: Callable[[], None]) -> None:
        self._looks_at_round: list[int | None] = [None] * workers
        self._looks, self._on_stuck, self._closed = 0, on_stuck, threading.Event()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def note_round(self, worker: int) -> None:
        self._looks_at_round[worker] = self._looks

    def note_idle(self, worker: int) -> None:
        self._looks_at_round[worker] = None

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(STUCK_SECONDS / LOOKS):
            self._looks += 1
            if any(began is not None and self._looks - began > LOOKS for began in self._looks_at_round):
                self._on_stuck()
