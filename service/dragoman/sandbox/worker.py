"""One worker process, from loky. Unlike Python's own pools, loky does not run the program's main script again."""

import asyncio
import logging
import os
import re
from collections.abc import Callable
from typing import TypeVar

from dragoman.errors import DragomanError, draining
from dragoman.sandbox.caps import (
    OUT_OF_MEMORY_SIGNAL,
    OUT_OF_TIME_SIGNAL,
    Caps,
    JobCrashedError,
    prepare_worker,
    run_capped,
)

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Worker:
    """It has a pool to itself, since the death of any process breaks its whole pool."""

    def __init__(self, modules: tuple[str, ...]) -> None:
        import loky  # only a server that gets documents needs it

        self._pool = loky.ProcessPoolExecutor(1, initializer=prepare_worker, initargs=(os.getpid(), modules))
        self.is_usable = True

    async def run(self, job: Callable[[], T], caps: Caps) -> T:
        """Return a job's result, or raise 413 if it passes a cap. If this is cancelled, the worker must be killed."""
        try:
            future = self._pool.submit(run_capped, job, caps)
            # loky fails a job when it kills its worker, and that goes wrong if the job's future has been cancelled.
            result: T = await asyncio.shield(_quietly(asyncio.wrap_future(future)))
        except JobCrashedError as error:
            logger.error("A document's worker failed:\n%s", error)
            raise DragomanError("internal_error", "The server failed. Its log has the cause.") from None
        except RuntimeError as error:  # the pool is broken, or has been shut down
            was_killed, self.is_usable = not self.is_usable, False
            raise draining() if was_killed else _explain_death(str(error), caps) from None
        return result

    def kill(self, *, wait: bool = False) -> None:
        self.is_usable = False
        self._pool.shutdown(wait=wait, kill_workers=True)


def _explain_death(report: str, caps: Caps) -> DragomanError:
    """Tell why a worker died. loky names the signal only in its error's message."""
    if OUT_OF_TIME_SIGNAL in report:
        return caps.refuse_time()
    if OUT_OF_MEMORY_SIGNAL in report:
        return caps.refuse_memory()
    signals = ", ".join(re.findall(r"\w+\(-?\d+\)", report)) or "for an unknown cause"
    logger.error("A document's worker died: %s. Another takes its place.", signals)
    return DragomanError("internal_error", "The process that was working on the document died. Send it again.")


def _quietly(future: asyncio.Future[T]) -> asyncio.Future[T]:
    """Keep asyncio from logging a future's error if nobody is waiting for it any more."""
    future.add_done_callback(lambda _: future.cancelled() or future.exception())
    return future
