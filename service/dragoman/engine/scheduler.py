"""Who runs next. Rules alone: no tensors, no threads and no clock, so the caller holds a lock around every call.

Each worker has a lane: a batch that sentences join and leave at any step. The rules for joining are these.

1. The caller with the fewest rows goes first, however many requests each has. Of its requests, one with nothing running
   goes first, in order of arrival. The others then take turns, a sentence each. But the eldest has half of all
   turns, at once or a few turns later, so that a flood of later requests cannot starve it.
2. Nothing overtakes a sentence that does not fit, so a large one cannot starve.
3. A request that is already running leaves an eighth of each lane free, so a newcomer need not wait for a document.
   A crowd would take that room at once, so then none is left.
4. A round admits a bounded number of source tokens, so the encoder never holds up the live sentences for long.
5. A lane takes no more than its share of the waiting sentences, so that the other workers get some too.
6. While one lane can hold all the work in a few rows, the others stay empty, and their workers help with its steps.
7. With a cache, a sentence that is in it, or is running for somebody, needs no seat. One that only waits elsewhere is
   not waited for, since that may be at the end of a document.
"""

import itertools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.engine.admission import Backlog, Pace, QueueLimits, is_refused, work_of
from dragoman.engine.fair_queue import Turns
from dragoman.engine.result_cache import TranslationCache, key_of
from dragoman.errors import DragomanError, queue_full
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence

ROUND_TOKENS = 512
RESERVE = 8  # one part in this many
REUSED_AT_ONCE = 256  # sentences, since the lock is held meanwhile


@dataclass
class Totals:
    """Since the start."""

    sentences: int = 0
    source_tokens: int = 0
    target_tokens: int = 0
    reused: int = 0


@dataclass(eq=False)
class Job:
    """One request's sentences. Its callbacks are called on any thread, and must not block."""

    sentences: list[Sentence]
    on_result: Callable[[int, list[Hypothesis]], None]
    on_failure: Callable[[DragomanError], None]
    caller: Hashable = None
    on_first_turn: Callable[[], None] | None = None
    admitted: int = 0
    running: dict[int, "Seat"] = field(default_factory=dict)  # by ticket
    waiting_tokens: int = field(init=False)
    waiting_rows: int = field(init=False)
    waiting_work: int = field(init=False)

    def __post_init__(self) -> None:
        self.waiting_tokens = sum(len(sentence.source) for sentence in self.sentences)
        self.waiting_rows = sum(sentence.beam_size for sentence in self.sentences)
        self.waiting_work = sum(work_of(len(sentence.source), sentence.beam_size) for sentence in self.sentences)


@dataclass(eq=False)
class Lane:
    free_rows: int
    free_blocks: int
    seats: dict[int, "Seat"] = field(default_factory=dict)  # by ticket
    leaving: list[int] = field(default_factory=list)  # cancelled tickets that the backend still holds
    paused: bool = False  # while its worker does something else


@dataclass(eq=False)
class Seat:
    """A running sentence. It keeps its place for as long as any job wants it."""

    ticket: int
    lane: Lane
    sentence: Sentence
    key: bytes  # in the cache; empty without one
    claims: dict[Job, list[int]] = field(default_factory=dict)  # which of each job's sentences it is


class Answer(NamedTuple):
    job: Job
    number: int  # of the sentence in its job
    hypotheses: list[Hypothesis]


@dataclass(frozen=True)
class Round:
    """What a worker tells its backend, in this order, before the next step; and what the cache has answered."""

    release: list[int]
    admit: dict[int, Sentence]
    answers: list[Answer]


@dataclass(frozen=True)
class Policy:
    round_tokens: int = ROUND_TOKENS
    few_rows: int = 0  # for rule 6
    cache_size: int = 0


class Batcher:
    """The queue and the lanes of one model."""

    def __init__(self, capacity: Capacity, workers: int, limits: QueueLimits, policy: Policy | None = None) -> None:
        self.capacity = capacity
        self.limits = limits
        self.policy = policy or Policy()
        self.lanes = [Lane(capacity.rows, capacity.blocks) for _ in range(workers)]
        self.admitting = True  # not while the model is unloaded, or about to be
        self.waiting_sentences = self.waiting_tokens = self.waiting_rows = self.waiting_work = 0
        self.totals, self.pace = Totals(), Pace()
        self._turns: Turns[Job] = Turns()
        self._tickets = itertools.count()
        self._cache = TranslationCache(self.policy.cache_size) if self.policy.cache_size else None
        self._in_flight: dict[bytes, Seat] = {}  # by key; empty without a cache

    @property
    def backlog(self) -> Backlog:
        return Backlog(len(self._turns), self.waiting_tokens, self.waiting_work)

    def is_full_for(self, caller: Hashable, request: Backlog) -> bool:
        turns = self._turns
        own = Backlog(turns.length(caller), turns.tokens[caller], turns.work[caller])
        return is_refused(request, own, self.backlog, turns.callers_with(caller), self.limits, self.pace.per_second)

    def submit(self, job: Job) -> list[Answer]:
        """Queue a job or refuse it."""
        if self.is_full_for(job.caller, Backlog(1, job.waiting_tokens, job.waiting_work)):
            raise queue_full()
        answers: list[Answer] = []
        if job.sentences:
            self._turns.add(job.caller, job, is_running=False)
            self._count_job(job, 1)
            self._reuse(job, REUSED_AT_ONCE, answers)
        return answers

    def extend(self, job: Job, sentence: Sentence) -> list[Answer]:
        """Add a sentence to a job. That is more work for a request that was accepted, so it is never refused."""
        job.sentences.append(sentence)
        self._count_waiting(job, sentence, 1)
        if not self._turns.holds(job.caller, job):
            self._turns.add(job.caller, job, is_running=bool(job.running), is_eldest=True)
        answers: list[Answer] = []
        self._reuse(job, 1, answers)
        return answers

    def cancel(self, job: Job) -> None:
        """Drop whatever is left of a job. Its rows and blocks serve others from each lane's next round."""
        if self._turns.holds(job.caller, job):
            self._turns.remove(job.caller, job)
            self._count_job(job, -1)
            job.admitted, job.waiting_tokens, job.waiting_rows, job.waiting_work = len(job.sentences), 0, 0, 0
        while job.running:
            _, seat = job.running.popitem()
            self._turns.rows[job.caller] -= seat.sentence.beam_size
            del seat.claims[job]
            if not seat.claims:
                self._vacate(seat)
                seat.lane.leaving.append(seat.ticket)

    def has_work(self, lane: Lane) -> bool:
        return bool(lane.seats or lane.leaving or self._share(lane))

    def plan(self, lane: Lane) -> Round:
        plan, lane.leaving = Round(lane.leaving, {}, []), []
        share, tokens, reusable = self._share(lane), 0, REUSED_AT_ONCE
        while len(plan.admit) < share and self.waiting_sentences and reusable:
            job = self._turns.next()
            if reused := self._reuse(job, reusable, plan.answers):
                reusable -= reused
                continue
            sentence = job.sentences[job.admitted]
            tokens += len(sentence.source)
            if not self._fits(lane, job, sentence) or (plan.admit and tokens > self.policy.round_tokens):
                break
            seat = self._seat(lane, sentence)
            self._take_turn(job, seat)
            plan.admit[seat.ticket] = sentence
        return plan

    def finish(self, lane: Lane, results: Mapping[int, list[Hypothesis]]) -> list[Answer]:
        """Note that these tickets ended. Any that was cancelled during the step is nobody's answer."""
        answers = []
        for seat in [lane.seats[ticket] for ticket in results if ticket in lane.seats]:
            self._vacate(seat)
            if self._cache:
                self._cache.put(seat.key, results[seat.ticket])
            for job, numbers in seat.claims.items():
                answers += [Answer(job, number, results[seat.ticket]) for number in numbers]
                del job.running[seat.ticket]
                self._turns.rows[job.caller] -= seat.sentence.beam_size
                if not job.running and self._turns.holds(job.caller, job):
                    self._turns.add(job.caller, job, is_running=False)
        return answers

    def note_round(self, lane: Lane, plan: Round, results: Mapping[int, list[Hypothesis]], now: float) -> None:
        """Before `finish`. Work counts as it is done, not as sentences end, so that any few rounds tell the pace."""
        totals = self.totals
        for ticket in results.keys() & lane.seats.keys():
            totals.sentences += 1
            totals.source_tokens += len(lane.seats[ticket].sentence.source)
            totals.target_tokens += len(results[ticket][0].tokens)
        read = sum(len(sentence.source) for sentence in plan.admit.values())
        written = (self.capacity.rows - lane.free_rows) * (totals.source_tokens + 1) / (totals.target_tokens + 1)
        self.pace.note(read + written, now, is_behind=self.admitting and self.waiting_sentences > 0)

    def jobs(self, lane: Lane | None = None) -> set[Job]:
        """The jobs that run in one lane, or without a lane, every job."""
        seats = [seat for each in ([lane] if lane else self.lanes) for seat in each.seats.values()]
        seated = {job for seat in seats for job in seat.claims}
        return seated if lane else {*seated, *self._turns}

    def _share(self, lane: Lane) -> int:
        """How many of the waiting sentences a lane may take."""
        if not self.admitting:
            return 0
        if self.waiting_sentences and not lane.seats:
            job, spare = self._turns.next(), self.policy.few_rows - self.waiting_rows
            for other in self.lanes:
                is_light = 0 < self.capacity.rows - other.free_rows <= spare and not other.paused
                if is_light and self._fits(other, job, job.sentences[job.admitted]):
                    return 0
        return -(-self.waiting_sentences // len(self.lanes))

    def _fits(self, lane: Lane, job: Job, sentence: Sentence) -> bool:
        spare_rows, spare_blocks = lane.free_rows - sentence.beam_size, lane.free_blocks - sentence.blocks
        if job.running and lane.seats and not self._turns.is_crowded(job.caller):
            return spare_rows >= self.capacity.rows // RESERVE and spare_blocks >= self.capacity.blocks // RESERVE
        return spare_rows >= 0 and spare_blocks >= 0

    def _reuse(self, job: Job, most: int, answers: list[Answer]) -> int:
        """Pass over the job's next sentences for as long as they need no seat. Returns how many."""
        first = job.admitted
        while self._cache and job.admitted < min(first + most, len(job.sentences)):
            key = key_of(job.sentences[job.admitted])
            if known := self._cache.get(key):
                answers.append(Answer(job, job.admitted, known))
            elif key not in self._in_flight:
                break
            self._take_turn(job, self._in_flight.get(key))
        self.totals.reused += job.admitted - first
        return job.admitted - first

    def _take_turn(self, job: Job, seat: Seat | None) -> None:
        """The job's next sentence leaves the queue, to wait for `seat` if it is not answered yet."""
        if seat:
            self._turns.rows[job.caller] += seat.sentence.beam_size * (job not in seat.claims)
            seat.claims.setdefault(job, []).append(job.admitted)
            job.running[seat.ticket] = seat
        self._count_waiting(job, job.sentences[job.admitted], -1)
        if job.on_first_turn and not job.admitted:
            job.on_first_turn()
        job.admitted += 1
        self._turns.note_turn(job.caller, job)
        if job.admitted < len(job.sentences):
            self._turns.add(job.caller, job, is_running=bool(job.running))
        else:
            self._turns.remove(job.caller, job)

    def _count_job(self, job: Job, sign: int) -> None:
        self._turns.tokens[job.caller] += sign * job.waiting_tokens
        self._turns.work[job.caller] += sign * job.waiting_work
        self.waiting_sentences += sign * (len(job.sentences) - job.admitted)
        self.waiting_tokens += sign * job.waiting_tokens
        self.waiting_rows += sign * job.waiting_rows
        self.waiting_work += sign * job.waiting_work

    def _count_waiting(self, job: Job, sentence: Sentence, sign: int) -> None:
        work = work_of(len(sentence.source), sentence.beam_size)
        self.waiting_sentences += sign
        self._turns.tokens[job.caller] += sign * len(sentence.source)
        self._turns.work[job.caller] += sign * work
        for books in (job, self):
            books.waiting_tokens += sign * len(sentence.source)
            books.waiting_rows += sign * sentence.beam_size
            books.waiting_work += sign * work

    def _seat(self, lane: Lane, sentence: Sentence) -> Seat:
        seat = Seat(next(self._tickets), lane, sentence, key_of(sentence) if self._cache else b"")
        lane.seats[seat.ticket] = seat
        lane.free_rows -= sentence.beam_size
        lane.free_blocks -= sentence.blocks
        if self._cache:
            self._in_flight[seat.key] = seat
        return seat

    def _vacate(self, seat: Seat) -> None:
        del seat.lane.seats[seat.ticket]
        seat.lane.free_rows += seat.sentence.beam_size
        seat.lane.free_blocks += seat.sentence.blocks
        if self._cache:
            del self._in_flight[seat.key]
