"""Share a few workers among all callers, so that a short job never waits for a long one.

A file's size says little of its cost, so time decides. There are places for short jobs, and places for long ones. A job
that is not plainly large starts as a short one. If it is still running after a moment, it moves to a place for long
jobs. If none is free, it is killed, and starts again when it has one.
"""

import asyncio
import gc
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from dragoman.errors import DragomanError, draining
from dragoman.sandbox.caps import Caps
from dragoman.sandbox.turns import Turns
from dragoman.sandbox.worker import Worker

logger = logging.getLogger(__name__)

T = TypeVar("T")
LARGE_BYTES, SHORT_SECONDS = 2_000_000, 0.5
IDLE_SECONDS = 20.0  # after which a worker leaves


class WorkerPool:
    """Use it on one event loop. `modules` are those that its jobs need, and it has so many `places` of each kind."""

    def __init__(self, modules: tuple[str, ...], caps: Caps, places: int, max_jobs: int, max_bytes: int) -> None:
        self._modules, self._caps, self._max_jobs, self._max_bytes = modules, caps, max_jobs, max_bytes
        self._short, self._long = Turns(places), Turns(places)
        self._idle: dict[Worker, asyncio.TimerHandle] = {}  # each with the timer that ends it
        self._busy: set[Worker] = set()
        self._jobs, self._large_bytes = 0, Counter[int]()  # that wait or run; the bytes are by caller
        self._is_closed = self._has_started_any = False

    async def run(self, job: Callable[[], T], caller: int, size: int, *, is_accepted: bool = False) -> T:
        """Run a job on `size` bytes. Raise 413 if it passes a cap, or 503 if too much waits. Cancelling kills it."""
        with self._admit(caller, size, is_accepted=is_accepted):
            if size < LARGE_BYTES and (finished := await self._try_as_short(job, caller, size)):
                return finished.result()
            await self._long.take(caller, size)
            with ExitStack() as cleanup:
                cleanup.callback(self._long.leave)
                worker = await self._get_worker(cleanup)
                return await worker.run(job, self._caps)

    async def _try_as_short(self, job: Callable[[], T], caller: int, size: int) -> asyncio.Task[T] | None:
        """Return the job when it has ended, or None if it was killed since it is long and there is no place for it."""
        await self._short.take(caller, size)
        with ExitStack() as cleanup:
            short_place = cleanup.enter_context(ExitStack())
            short_place.callback(self._short.leave)
            worker = await self._get_worker(cleanup)
            running = asyncio.create_task(worker.run(job, self._caps))
            cleanup.callback(running.cancel)
            await asyncio.wait([running], timeout=SHORT_SECONDS)
            if running.done():
                self._keep_for_later(worker)
            elif self._long.take_if_free():
                cleanup.callback(self._long.leave)
                short_place.close()
                await asyncio.wait([running])
            return running if running.done() else None

    @contextmanager
    def _admit(self, caller: int, size: int, *, is_accepted: bool) -> Iterator[None]:
        """Count a job during the block. A caller with no large job waiting is never refused for the others' bytes."""
        counted = size if size >= LARGE_BYTES else 0
        is_too_large = counted and self._large_bytes[caller] and self._large_bytes.total() + size > self._max_bytes
        if not is_accepted and (is_too_large or self._jobs >= self._max_jobs):
            raise DragomanError("overloaded", "Too many documents are waiting to be read. Try again shortly.")
        self._jobs += 1
        self._large_bytes[caller] += counted
        try:
            yield
        finally:
            self._jobs -= 1
            self._large_bytes[caller] -= counted

    async def _get_worker(self, cleanup: ExitStack) -> Worker:
        """Return a worker that has started. Unless it is kept, the cleanup kills it, which frees all its memory."""
        while True:
            if self._is_closed:
                raise draining()
            is_new = not self._idle
            try:
                worker = Worker(self._modules) if is_new else self._stop_idling(next(reversed(self._idle)))
                self._busy.add(worker)
                self._has_started_any = True
                cleanup.callback(self._kill_if_busy, worker)
                await worker.run(int, self._caps)  # a job that does nothing, so that the start is not timed as work
            except OSError as error:
                logger.error("No process can be started for a document: %s", error)
                raise DragomanError("overloaded", "No process can be started for the document. Try again.") from None
            except DragomanError:
                if is_new:  # an idle one that has died is simply replaced
                    raise
            else:
                return worker

    def _keep_for_later(self, worker: Worker) -> None:
        if worker.is_usable:
            self._busy.remove(worker)
            timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, lambda: self._stop_idling(worker).kill())
            self._idle[worker] = timer

    def _stop_idling(self, worker: Worker) -> Worker:
        self._idle.pop(worker).cancel()
        return worker

    def _kill_if_busy(self, worker: Worker) -> None:
        if worker in self._busy:
            self._busy.remove(worker)
            worker.kill()

    def close(self) -> None:
        """Kill every worker, and block until they are gone. Their jobs fail, and so do all later ones."""
        self._is_closed = True
        for worker in [*self._idle, *self._busy]:
            worker.kill(wait=True)
        if self._has_started_any:  # or the semaphores of a broken pool would be reported as leaked at exit
            gc.collect()
