"""A request in flight: what it holds, and the bridge from the engine's threads to the caller's event loop."""

import asyncio
import itertools
import sys
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from dragoman.engine.admission import BackgroundQueue, Backlog
from dragoman.engine.messages import Event, Job, JobFailed, JobStarted, SentenceDecoded
from dragoman.engine.workers import Engine
from dragoman.errors import DragomanError
from dragoman.pipeline.metrics import Metrics
from dragoman.pipeline.rate_limit import Caller
from dragoman.schemas import Delta, Progress
from dragoman.translation.text_task import TextTask
from dragoman_model.decoding.interface import Hypothesis, Sentence

T = TypeVar("T")
MAX_BUSY_SECONDS = 0.005  # after so long on one request's results, other requests get the event loop
job_ids = itertools.count()

Origin = tuple[int, int]  # where a sentence comes from: the index of its text, and its number in that text


class FirstSentence(NamedTuple):
    """A sentence for its first try."""

    origin: Origin
    model: str
    sentence: Sentence


@dataclass
class RequestContext:
    """Who sent a request and when, and its callbacks for streams and progress, which run on the event loop."""

    caller: Caller
    started: float = field(default_factory=time.monotonic)
    on_accepted: list[Callable[[], object]] = field(default_factory=list)  # after which it is never refused
    on_delta: Callable[[Delta], object] | None = None
    on_progress: Callable[[Progress], object] | None = None
    awaited_pairs: list[str] = field(default_factory=list)  # in words, while their models are being fetched


@asynccontextmanager
async def time_limit(seconds: float, started: float, awaited_pairs: Collection[str] = ()) -> AsyncIterator[None]:
    """Cancel the block, and raise 504, once `seconds` have passed since the request `started`."""
    try:
        async with asyncio.timeout(started + seconds - time.monotonic()):
            yield
    except TimeoutError:
        advice = "Send less at once, or raise --timeout."
        if awaited_pairs:
            advice = f"The model for {', '.join(awaited_pairs)} is still being fetched. Send the request again later."
        raise DragomanError("timeout", f"The request took more than {seconds:g} s. {advice}") from None


class ActiveRequest:
    """What one request holds while it runs. All of it is put on `cleanup`, which frees it however the request ends."""

    def __init__(self, context: RequestContext, engine: Engine, metrics: Metrics, cleanup: ExitStack) -> None:
        self.context, self.engine, self.cleanup, self._metrics = context, engine, cleanup, metrics
        self.sentences_left = 0
        self._until_accepted = cleanup.enter_context(ExitStack())
        self._origins: dict[int, list[Origin]] = {}  # of each job's sentences, by the job's id
        self._first_jobs: dict[str, int] = {}  # by model
        self._follow_up_jobs: dict[str, int] = {}  # by model
        self._inbox: asyncio.Queue[SentenceDecoded | JobFailed] = asyncio.Queue()
        self._text_completed = asyncio.Event()
        self._error: Exception | None = None

    def charge(self, texts: Sequence[str]) -> None:
        """Count the request against its caller's rate limits, or raise 429. A later refusal takes the charge back."""
        self._until_accepted.enter_context(self.context.caller.charged(sum(map(len, texts))))

    def join(self, queue: BackgroundQueue) -> None:
        """Take a place in a queue for background tasks until the request ends, or raise 503."""
        throughput = self.engine.background_throughput.per_second
        self.cleanup.enter_context(queue.join(self.context.caller.id, throughput))

    def accept(self) -> None:
        """Make the charge final, and let a stream begin. Otherwise the charge is final when the request ends."""
        self._until_accepted.close()
        for callback in self.context.on_accepted:
            callback()

    def is_sure_of_room(self, sentences: Iterable[FirstSentence]) -> bool:
        """Return whether these sentences' models would take the request whatever its size, or have taken it."""
        models = {sentence.model for sentence in sentences} - self._first_jobs.keys()
        endless = Backlog(1, sys.maxsize, sys.maxsize)
        return not any(self.engine.is_full_for(model, self.context.caller.id, endless) for model in models)

    def submit(self, sentences: Sequence[FirstSentence]) -> None:
        """Queue some of the request's first sentences in the engine. The first for each model may raise 503."""
        for model in dict.fromkeys(first.model for first in sentences):
            origins, _, own = zip(*(first for first in sentences if first.model == model), strict=True)
            if model in self._first_jobs:
                for sentence in own:
                    self.engine.extend(self._first_jobs[model], sentence)
            else:
                self._first_jobs[model] = self._open_job(model, list(own))
            self._origins.setdefault(self._first_jobs[model], []).extend(origins)
        self.sentences_left += len(sentences)

    async def decode(self, model: str, sentence: Sentence) -> list[Hypothesis]:
        """Decode a request's only sentence, with no checks and no retries."""
        self._open_job(model, [sentence])
        return (await self._next_result()).hypotheses

    async def run_on_worker(self, task: Callable[[], T]) -> T:
        """Run work that needs the readable model between two steps of one of the engine's workers."""
        return await asyncio.wrap_future(self.engine.run_in_background(task))

    def receive_results(self, tasks: Sequence[TextTask], on_delta: Callable[[Delta], object] | None = None) -> None:
        """Give each result to its task as it comes, in the background. `on_delta` gets every part that is final."""
        _send_deltas(enumerate(tasks), on_delta)
        self.cleanup.callback(asyncio.create_task(self._receive(tasks, on_delta)).cancel)

    async def wait_for(self, task: TextTask) -> None:
        """Wait until every sentence of a text is translated, or raise what made the request fail."""
        while not task.is_complete:
            if self._error:
                raise self._error
            self._text_completed.clear()
            await self._text_completed.wait()

    async def _receive(self, tasks: Sequence[TextTask], on_delta: Callable[[Delta], object] | None) -> None:
        next_pause = 0.0
        try:
            while self.sentences_left:
                if not self._inbox.empty() and time.monotonic() > next_pause:  # the cache can answer thousands at once
                    await asyncio.sleep(0)
                    next_pause = time.monotonic() + MAX_BUSY_SECONDS
                event = await self._next_result()
                index, number = origin = self._origins[event.job_id][event.position]
                if follow_up := tasks[index].receive(number, event.hypotheses):  # a retry, or a pivot's second model
                    self._follow_up(origin, *follow_up)
                    continue
                self.sentences_left -= 1
                _send_deltas([(index, tasks[index])], on_delta)
                if tasks[index].is_complete:
                    self._text_completed.set()
        except Exception as error:
            self._error = error
            self._text_completed.set()

    async def _next_result(self) -> SentenceDecoded:
        event = await self._inbox.get()
        if isinstance(event, JobFailed):
            raise DragomanError(event.code, event.message)
        return event

    def _follow_up(self, origin: Origin, model: str, sentence: Sentence) -> None:
        """Queue one more sentence. These have a job of their own, so that a retry never waits behind a document."""
        if model not in self._follow_up_jobs:
            self._follow_up_jobs[model] = self._open_job(model, [])
        self._origins.setdefault(self._follow_up_jobs[model], []).append(origin)
        self.engine.extend(self._follow_up_jobs[model], sentence)

    def _open_job(self, model: str, sentences: list[Sentence]) -> int:
        job, queued_at = Job(next(job_ids), model, sentences, self.context.caller.id), time.monotonic()
        loop, inbox, queue_wait = asyncio.get_running_loop(), self._inbox, self._metrics.queue_wait

        def listen(event: Event) -> None:  # on the engine's threads
            if not isinstance(event, JobStarted):
                with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
                    loop.call_soon_threadsafe(inbox.put_nowait, event)
            elif sentences:  # the wait is measured once for a request, and not again for its follow-ups
                queue_wait.labels(model).observe(time.monotonic() - queued_at)

        self.engine.submit(job, listen)
        self.cleanup.callback(self.engine.cancel, job.id)
        return job.id


def _send_deltas(tasks: Iterable[tuple[int, TextTask]], on_delta: Callable[[Delta], object] | None) -> None:
    if on_delta:
        for index, task in tasks:
            for part in task.take_new_parts():
                on_delta(Delta(index=index, text=part))
