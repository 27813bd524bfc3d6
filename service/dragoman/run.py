"""One request in flight: the bridge from the workers' threads to the caller's event loop."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from dragoman.aligner import align
from dragoman.batcher import Job
from dragoman.draft import Draft
from dragoman.engine import Engine
from dragoman.errors import DragomanError
from dragoman.schemas import Delta, TranslationReply
from dragoman_model.decoding.interface import Hypothesis

Result = tuple[int, list[Hypothesis]]  # a sentence's place in the request, and its translations


class Run:
    """Made on any thread, then submitted and read on `loop`. Whoever submits it must close it."""

    def __init__(
        self, drafts: list[Draft], model: str, engine: Engine, loop: asyncio.AbstractEventLoop, *, aligned: bool
    ) -> None:
        self.drafts, self._aligned = drafts, aligned
        self._model, self._engine, self._loop = model, engine, loop
        self._owners = [(index, number) for index, draft in enumerate(drafts) for number in range(len(draft.segments))]
        self._inbox: asyncio.Queue[Result | asyncio.Task[None] | DragomanError] = asyncio.Queue()
        self._cleanups: list[Callable[[], object]] = []
        inbox = self._inbox  # the callbacks hold this and not `self`, so a run is freed without the cycle collector

        def post(message: Result | DragomanError) -> None:
            with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
                loop.call_soon_threadsafe(inbox.put_nowait, message)

        sentences = [sentence for draft in drafts for sentence in draft.sentences()]
        self._job = Job(sentences, lambda position, hypotheses: post((position, hypotheses)), post)

    def submit(self, deadline: float, on_deadline: DragomanError, on_close: Callable[[], object]) -> None:
        self._engine.submit(self._model, self._job)
        # A timer, so that the rows are freed on time even if nobody is reading.
        self._cleanups = [self._loop.call_at(deadline, self._expire, on_deadline).cancel, on_close]

    def close(self) -> None:
        """Free whatever the request still holds. Harmless after its end."""
        self._engine.cancel(self._model, self._job)
        while self._cleanups:
            self._cleanups.pop()()

    async def deltas(self, patience: float = math.inf) -> AsyncIterator[Delta | None]:
        """Each sentence as it becomes final, in order within its text; and None every `patience` seconds."""
        for index, draft in enumerate(self.drafts):
            if draft.text and not draft.segments:
                yield Delta(index=index, text=draft.text)
        remaining, next_sign = len(self._owners), self._loop.time() + patience
        aligning = None
        while remaining or self._aligned:
            if not remaining and not aligning:
                aligning = self._loop.create_task(self._align())
                aligning.add_done_callback(self._inbox.put_nowait)
                self._cleanups.append(aligning.cancel)
            try:
                async with asyncio.timeout_at(next_sign if patience < math.inf else None):
                    message = await self._inbox.get()
            except TimeoutError:
                next_sign = self._loop.time() + patience
                yield None
                continue
            if isinstance(message, DragomanError):
                raise DragomanError(message.code, message.message)  # a copy: many requests may get the same one
            if isinstance(message, asyncio.Task):
                message.result()
                return
            remaining -= 1
            position, hypotheses = message
            index, number = self._owners[position]
            for part in self.drafts[index].take(number, hypotheses):
                yield Delta(index=index, text=part)

    def reply(self) -> TranslationReply:
        """The whole reply, once `deltas` is exhausted."""
        return TranslationReply(translations=[draft.translation() for draft in self.drafts])

    async def finish(self) -> TranslationReply:
        try:
            async for _ in self.deltas():
                pass
            return self.reply()
        finally:
            self.close()

    async def _align(self) -> None:
        for draft in self.drafts:
            draft.alignment = await align(draft.passages(), draft.route, self._engine)

    def _expire(self, error: DragomanError) -> None:
        self._inbox.put_nowait(error)
        self.close()
