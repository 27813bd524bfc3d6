"""One request in flight: the bridge from the workers' threads to the caller's event loop."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

from dragoman.catalog.routing import Route
from dragoman.engine.scheduler import Job
from dragoman.engine.workers import Engine
from dragoman.errors import DragomanError
from dragoman.pipeline.align import align
from dragoman.pipeline.metrics import Metrics
from dragoman.pipeline.rate_limit import Caller
from dragoman.schemas import Delta, TranslationReply
from dragoman.translation.strategy import DecodeRequest
from dragoman.translation.text_task import TextTask
from dragoman_model.decoding.interface import Hypothesis, Sentence

Asker = tuple[int, int]  # a text's index, and the number of its segment
Result = tuple[Asker, list[Hypothesis]]
Inbox = asyncio.Queue[Result | asyncio.Task[None] | DragomanError]
BUSY_SECONDS = 0.005  # of work on results, before other requests get the loop


class Run:
    """Made on any thread, then submitted and read on `loop`. Whoever submits it must close it."""

    def __init__(
        self, drafts: list[TextTask], engine: Engine, loop: asyncio.AbstractEventLoop, *, aligned: bool
    ) -> None:
        self.text_tasks, self._aligned, self._engine, self._loop = drafts, aligned, engine, loop
        self._inbox: Inbox = asyncio.Queue()
        self._answered = asyncio.Event()
        self._caller: Caller | None = None
        self._cleanups: list[Callable[[], object]] = []
        asked: dict[str, tuple[list[Asker], list[Sentence]]] = {}
        for index, draft in enumerate(drafts):
            for number, (model, sentence) in draft.first_requests():
                askers, sentences = asked.setdefault(model, ([], []))
                askers.append((index, number))
                sentences.append(sentence)
        self._open_questions = sum(len(askers) for askers, _ in asked.values())
        self.links_due = sum(len(draft.segments) for draft in drafts) * aligned  # sentences
        self._first_jobs = {model: self._job(*questions) for model, questions in asked.items()}
        # Later questions have a job of their own, so that a sentence's second try does not wait for a whole document.
        self._later_jobs: dict[str, tuple[list[Asker], Job]] = {}

    @property
    def routes(self) -> list[Route]:
        """One for each text."""
        return [draft.route for draft in self.text_tasks]

    def submit(
        self,
        caller: Caller,
        deadline: float,
        on_deadline: DragomanError,
        on_close: Callable[[], object],
        metrics: Metrics,
    ) -> None:
        """`on_close` is called even if the run is refused."""
        self._caller, self._metrics, self._cleanups = caller, metrics, [on_close]
        try:
            for model, job in self._first_jobs.items():
                job.caller, job.on_first_turn = caller, partial(_note_wait, metrics, model, time.monotonic())
                self._engine.submit(model, job)
        except DragomanError:
            self.close()
            raise
        # A timer, so that the rows are freed on time even if nobody is reading.
        self._cleanups.append(self._loop.call_at(deadline, self._expire, on_deadline).cancel)

    def close(self) -> None:
        """Free whatever the request still holds. Harmless after its end."""
        for model, job in [*self._first_jobs.items(), *((model, job) for model, (_, job) in self._later_jobs.items())]:
            self._engine.cancel(model, job)
        while self._cleanups:
            self._cleanups.pop()()

    async def deltas(self, patience: float = math.inf) -> AsyncIterator[Delta | None]:
        """Each sentence as it becomes final, in order within its text; and None every `patience` seconds."""
        for index, draft in enumerate(self.text_tasks):
            for part in draft.take_new_parts():
                yield Delta(index=index, text=part)
        if self._aligned:
            concluding = self._loop.create_task(self._conclude())
            concluding.add_done_callback(self._inbox.put_nowait)
            self._cleanups.append(concluding.cancel)
        next_sign, next_pause = self._loop.time() + patience, 0.0
        while self._open_questions or self._aligned:
            if not self._inbox.empty() and self._loop.time() > next_pause:  # the cache can answer thousands at once
                await asyncio.sleep(0)
                next_pause = self._loop.time() + BUSY_SECONDS
            try:
                async with asyncio.timeout_at(next_sign if patience < math.inf else None):
                    message = await self._inbox.get()
            except TimeoutError:
                next_sign = self._loop.time() + patience
                yield None
                continue
            if isinstance(message, DragomanError):
                raise message.reworded(message.message)  # a copy: many requests may get the same one
            if isinstance(message, asyncio.Task):
                message.result()
                break
            (index, number), hypotheses = message
            if question := self.text_tasks[index].receive(number, hypotheses):
                self._ask_again((index, number), question)
                continue
            self._open_questions -= 1
            self._answered.set()
            for part in self.text_tasks[index].take_new_parts():
                yield Delta(index=index, text=part)
        for code in self._warning_codes():
            self._metrics.warnings.labels(code).inc()

    def reply(self) -> TranslationReply:
        """The whole reply, once `deltas` is exhausted."""
        return TranslationReply(translations=[draft.translation() for draft in self.text_tasks])

    async def finish(self) -> TranslationReply:
        try:
            async for _ in self.deltas():
                pass
            return self.reply()
        finally:
            self.close()

    def _warning_codes(self) -> list[str]:
        return [warning.code for draft in self.text_tasks for warning in draft.warnings]

    def _job(self, askers: list[Asker], sentences: list[Sentence]) -> Job:
        post = partial(_post, self._loop, self._inbox)  # and not `self`, so a run is freed without the cycle collector
        return Job(sentences, lambda position, hypotheses: post((askers[position], hypotheses)), post, self._caller)

    def _ask_again(self, asker: Asker, question: DecodeRequest) -> None:
        if not self._cleanups:  # it has expired, and the error is further back in the inbox
            return
        if question.model not in self._later_jobs:
            askers: list[Asker] = []
            self._later_jobs[question.model] = askers, self._job(askers, [])
        askers, job = self._later_jobs[question.model]
        askers.append(asker)
        self._engine.extend(question.model, job, question.sentence)

    async def _conclude(self) -> None:
        """The work that follows a text's translation. It goes on beside that of the later texts."""
        for draft in self.text_tasks:
            await self._until_whole(draft)
            draft.alignment = await align(
                draft.alignment_units(), draft.pair_models if draft.segments else (), self._engine
            )
            self.links_due -= len(draft.segments)

    async def _until_whole(self, draft: TextTask) -> None:
        while not draft.is_complete:
            self._answered.clear()
            await self._answered.wait()

    def _expire(self, error: DragomanError) -> None:
        self._inbox.put_nowait(error)
        self.close()


def _note_wait(metrics: Metrics, model: str, since: float) -> None:
    metrics.queue_wait.labels(model).observe(time.monotonic() - since)


def _post(loop: asyncio.AbstractEventLoop, inbox: Inbox, message: Result | DragomanError) -> None:
    with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
        loop.call_soon_threadsafe(inbox.put_nowait, message)
