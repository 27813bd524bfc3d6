"""Continuous batching: choose the sentences that each worker decodes in its next step.

Each worker has a batch, which sentences join and leave at any step. A sentence takes one row of it for each beam, and
blocks of the key-value cache. These are the rules for joining.

1. The caller with the fewest running rows goes first, however many jobs each caller has. Among a caller's jobs, those
   with nothing running go first, in order of arrival. The others then take turns, one sentence each. But the oldest
   job gets half of all turns, at once or a few turns later, so that a flood of later jobs cannot starve it.
2. Nothing overtakes a sentence that does not fit, so a large one cannot starve.
3. A job that is already running leaves an eighth of each batch free, so that a new job need not wait for a document.
   A flood of new jobs would take that room at once, so during one none is left free.
4. A step admits a limited number of source tokens, so the encoder never holds up the running sentences for long.
5. A batch takes no more than its share of the waiting sentences, so that the other workers get some too.
6. While one batch can hold all the work in a few rows, the others stay empty, and their workers help with its steps.
7. A sentence needs no row if it is in the result cache, or if the same one is running. It does not wait for a twin
   that is still queued, since that may be at the end of a long document.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.engine.admission import Backlog, QueueLimits, ThroughputMeter, estimate_work, is_refused
from dragoman.engine.fair_queue import FairQueue
from dragoman.engine.messages import JobStarted, Listener
from dragoman.engine.result_cache import ResultCache, cache_key
from dragoman.errors import queue_full
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence

Ended = Mapping[int, list[Hypothesis]]  # the sentences that ended in a step, by ticket
RESERVE_DIVISOR = 8  # for rule 3
MAX_STEP_TOKENS = 512  # for rule 4
MAX_REUSED_AT_ONCE = 256  # sentences, since the engine's lock is held meanwhile


@dataclass(frozen=True)
class Policy:
    max_step_tokens: int = MAX_STEP_TOKENS
    few_rows: int = 0  # for rule 6
    cache_size: int = 0


@dataclass
class Totals:
    """What a model has done since the server started."""

    sentences: int = 0
    source_tokens: int = 0
    target_tokens: int = 0
    reused: int = 0


class Waiting:
    """The totals of some waiting sentences. They are kept up to date, so that a long queue is never counted again."""

    def __init__(self, sentences: Sequence[Sentence] = ()) -> None:
        self.sentences, self.rows = len(sentences), sum(sentence.beam_size for sentence in sentences)
        self.tokens = sum(len(sentence.source) for sentence in sentences)
        self.work = sum(estimate_work(len(sentence.source), sentence.beam_size) for sentence in sentences)

    def add(self, other: "Waiting", sign: int) -> None:
        self.sentences, self.rows = self.sentences + sign * other.sentences, self.rows + sign * other.rows
        self.tokens, self.work = self.tokens + sign * other.tokens, self.work + sign * other.work


@dataclass(eq=False)
class JobState:
    """The scheduler's record of a job. Its sentences leave the queue in order, and `admitted` counts those gone."""

    sentences: list[Sentence]
    caller: int = 0
    id: int = 0
    listener: Listener = lambda event: None
    admitted: int = 0
    running: dict[int, "RunningSentence"] = field(default_factory=dict)  # by ticket

    def __post_init__(self) -> None:
        self.waiting = Waiting(self.sentences)


@dataclass(eq=False)
class WorkerBatch:
    """The sentences that one worker is decoding. Its backend knows each of them by a number, the ticket."""

    free_rows: int
    free_blocks: int
    running: dict[int, "RunningSentence"] = field(default_factory=dict)  # by ticket
    cancelled: list[int] = field(default_factory=list)  # the tickets that the backend has still to release
    paused: bool = False  # while the worker runs a background task


@dataclass(eq=False)
class RunningSentence:
    """A sentence in a batch. It keeps its rows for as long as any job waits for it."""

    ticket: int
    batch: WorkerBatch
    sentence: Sentence
    cache_key: bytes  # empty if there is no cache
    waiters: dict[JobState, list[int]] = field(default_factory=dict)  # its positions in each job


class Result(NamedTuple):
    job: JobState
    position: int
    hypotheses: list[Hypothesis]


class StepPlan(NamedTuple):
    """What a worker must release and then admit before its next step, and the results that the cache already had."""

    release: list[int]
    admit: dict[int, Sentence]
    results: list[Result]


class Scheduler:
    """One model's queue and batches. It has no tensors, threads or clock, so the engine holds a lock for each call."""

    def __init__(self, capacity: Capacity, workers: int, limits: QueueLimits, policy: Policy | None = None) -> None:
        self.capacity, self.limits, self.policy = capacity, limits, policy or Policy()
        self.batches = [WorkerBatch(capacity.rows, capacity.blocks) for _ in range(workers)]
        self.admitting = True  # false while the model is unloaded, or about to be
        self.waiting, self._waiting_by_caller = Waiting(), defaultdict[int, Waiting](Waiting)
        self.totals, self.throughput = Totals(), ThroughputMeter()
        self._queue: FairQueue[JobState] = FairQueue()
        self._tickets = itertools.count()
        self._cache = ResultCache(self.policy.cache_size) if self.policy.cache_size else None
        self._running_by_key: dict[bytes, RunningSentence] = {}  # empty if there is no cache

    @property
    def backlog(self) -> Backlog:
        return Backlog(len(self._queue), self.waiting.tokens, self.waiting.work)

    @property
    def used(self) -> Capacity:
        rows = sum(self.capacity.rows - batch.free_rows for batch in self.batches)
        return Capacity(rows, sum(self.capacity.blocks - batch.free_blocks for batch in self.batches))

    def is_full_for(self, caller: int, request: Backlog) -> bool:
        waiting = self._waiting_by_caller[caller]
        own = Backlog(self._queue.count_jobs(caller), waiting.tokens, waiting.work)
        callers = self._queue.count_callers(including=caller)
        return is_refused(request, own, self.backlog, callers, self.limits, self.throughput.per_second)

    def submit(self, job: JobState) -> list[Result]:
        """Queue a job, or raise 503. Return the results that the cache has for its first sentences."""
        if not job.sentences:
            return []
        if self.is_full_for(job.caller, Backlog(1, job.waiting.tokens, job.waiting.work)):
            raise queue_full()
        self._queue.add(job.caller, job, is_running=False)
        self.waiting.add(job.waiting, 1)
        self._waiting_by_caller[job.caller].add(job.waiting, 1)
        return self._reuse(job, MAX_REUSED_AT_ONCE)[1]

    def extend(self, job: JobState, sentences: Sequence[Sentence]) -> list[Result]:
        """Add sentences to a job. They are more work for a request that was accepted, so they are never refused."""
        job.sentences += sentences
        self._count_waiting(job, Waiting(sentences), 1)
        if not self._queue.holds(job.caller, job):
            self._queue.add(job.caller, job, is_running=bool(job.running), is_oldest=True)
        return self._reuse(job, MAX_REUSED_AT_ONCE)[1]

    def cancel(self, job: JobState) -> None:
        """Drop whatever is left of a job. Its rows and blocks serve others from each worker's next step."""
        if self._queue.holds(job.caller, job):
            self._queue.remove(job.caller, job)
            self._count_waiting(job, job.waiting, -1)
            job.admitted = len(job.sentences)
        while job.running:
            _, running = job.running.popitem()
            self._queue.running_rows[job.caller] -= running.sentence.beam_size
            del running.waiters[job]
            if not running.waiters:
                self._free_rows(running)
                running.batch.cancelled.append(running.ticket)

    def has_work(self, batch: WorkerBatch) -> bool:
        return bool(batch.running or batch.cancelled or self._fair_share(batch))

    def plan(self, batch: WorkerBatch) -> StepPlan:
        """Move waiting sentences into a batch by the rules above, and say what its backend must be told."""
        plan, batch.cancelled = StepPlan(batch.cancelled, {}, []), []
        share, tokens, may_reuse = self._fair_share(batch), 0, MAX_REUSED_AT_ONCE
        while len(plan.admit) < share and self.waiting.sentences and may_reuse:
            job = self._queue.peek()
            reused, results = self._reuse(job, may_reuse)
            if reused:
                plan.results.extend(results)
                may_reuse -= reused
                continue
            sentence = job.sentences[job.admitted]
            tokens += len(sentence.source)
            if not self._fits(batch, job, sentence) or (plan.admit and tokens > self.policy.max_step_tokens):
                break
            running = self._take_rows(batch, sentence)
            self._dequeue(job, running)
            plan.admit[running.ticket] = sentence
        return plan

    def record_step(self, batch: WorkerBatch, plan: StepPlan, ended: Ended, now: float) -> None:
        """Count a step's work; call it before `finish`. So the throughput is known after only a few steps."""
        totals = self.totals
        for ticket in ended.keys() & batch.running.keys():
            totals.sentences += 1
            totals.source_tokens += len(batch.running[ticket].sentence.source)
            totals.target_tokens += len(ended[ticket][0].tokens)
        encoded = sum(len(sentence.source) for sentence in plan.admit.values())
        # Work is estimated in source tokens, so the token that each row wrote is converted to those.
        decoded = (self.capacity.rows - batch.free_rows) * (totals.source_tokens + 1) / (totals.target_tokens + 1)
        self.throughput.record(encoded + decoded, now, has_backlog=self.admitting and self.waiting.sentences > 0)

    def finish(self, batch: WorkerBatch, ended: Ended) -> list[Result]:
        """Free the rows of the sentences that ended, and return a result for each job that still waits for one."""
        results = []
        for running in [batch.running[ticket] for ticket in ended if ticket in batch.running]:
            self._free_rows(running)
            if self._cache:
                self._cache.put(running.cache_key, ended[running.ticket])
            for job, positions in running.waiters.items():
                results += [Result(job, position, ended[running.ticket]) for position in positions]
                del job.running[running.ticket]
                self._queue.running_rows[job.caller] -= running.sentence.beam_size
                if not job.running and self._queue.holds(job.caller, job):
                    self._queue.add(job.caller, job, is_running=False)
        return results

    def jobs(self, batch: WorkerBatch | None = None) -> set[JobState]:
        """Return the jobs that run in one batch, or without a batch, every job that runs or waits."""
        if batch:
            return {job for running in batch.running.values() for job in running.waiters}
        return set(self._queue).union(*map(self.jobs, self.batches))

    def _fair_share(self, batch: WorkerBatch) -> int:
        """Return how many of the waiting sentences a batch may take, by rules 5 and 6."""
        if not self.admitting:
            return 0
        if self.waiting.sentences and not batch.running:
            job, spare_rows = self._queue.peek(), self.policy.few_rows - self.waiting.rows
            for other in self.batches:
                stays_small = 0 < self.capacity.rows - other.free_rows <= spare_rows and not other.paused
                if stays_small and self._fits(other, job, job.sentences[job.admitted]):
                    return 0
        return math.ceil(self.waiting.sentences / len(self.batches))

    def _fits(self, batch: WorkerBatch, job: JobState, sentence: Sentence) -> bool:
        rows, blocks = batch.free_rows - sentence.beam_size, batch.free_blocks - sentence.blocks
        if job.running and batch.running and not self._queue.is_crowded(job.caller):
            return rows >= self.capacity.rows // RESERVE_DIVISOR and blocks >= self.capacity.blocks // RESERVE_DIVISOR
        return rows >= 0 and blocks >= 0

    def _reuse(self, job: JobState, limit: int) -> tuple[int, list[Result]]:
        """Dequeue the job's next sentences while they need no rows (rule 7). Return how many, and the cached ones."""
        first, results = job.admitted, []
        while self._cache and job.admitted < min(first + limit, len(job.sentences)):
            key = cache_key(job.sentences[job.admitted])
            if hypotheses := self._cache.get(key):
                results.append(Result(job, job.admitted, hypotheses))
            elif key not in self._running_by_key:
                break
            self._dequeue(job, self._running_by_key.get(key))
        self.totals.reused += job.admitted - first
        return job.admitted - first, results

    def _dequeue(self, job: JobState, running: RunningSentence | None) -> None:
        """Take the job's next sentence off the queue. Unless the cache had its result, it now waits for `running`."""
        if running:
            if job not in running.waiters:
                self._queue.running_rows[job.caller] += running.sentence.beam_size
            running.waiters.setdefault(job, []).append(job.admitted)
            job.running[running.ticket] = running
        self._count_waiting(job, Waiting([job.sentences[job.admitted]]), -1)
        if not job.admitted:
            job.listener(JobStarted(job.id))
        job.admitted += 1
        self._queue.record_turn(job.caller, job)
        if job.admitted < len(job.sentences):
            self._queue.add(job.caller, job, is_running=bool(job.running))
        else:
            self._queue.remove(job.caller, job)

    def _count_waiting(self, job: JobState, amount: Waiting, sign: int) -> None:
        for totals in (self.waiting, self._waiting_by_caller[job.caller], job.waiting):
            totals.add(amount, sign)

    def _take_rows(self, batch: WorkerBatch, sentence: Sentence) -> RunningSentence:
        running = RunningSentence(next(self._tickets), batch, sentence, cache_key(sentence) if self._cache else b"")
        batch.running[running.ticket] = running
        batch.free_rows -= sentence.beam_size
        batch.free_blocks -= sentence.blocks
        if self._cache:
            self._running_by_key[running.cache_key] = running
        return running

    def _free_rows(self, running: RunningSentence) -> None:
        del running.batch.running[running.ticket]
        running.batch.free_rows += running.sentence.beam_size
        running.batch.free_blocks += running.sentence.blocks
        if self._cache:
            del self._running_by_key[running.cache_key]
