"""Who runs next. Rules alone: no tensors, no threads and no clock, so the caller holds a lock around every call.

Each worker has a lane: a batch that sentences join and leave at any step. The rules for joining are these.

1. A request with nothing running goes first, in order of arrival. The others then take turns, a sentence each.
2. Nothing overtakes a sentence that does not fit, so a large one cannot starve.
3. A request that is already running leaves an eighth of each lane free, so a newcomer need not wait for a document.
4. A round admits a bounded number of source tokens, so the encoder never holds up the live sentences for long.
5. A lane takes no more than its share of the waiting sentences, so that the other workers get some too.
"""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from dragoman.errors import DragomanError, queue_full
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence

ROUND_TOKENS = 512
RESERVE = 8  # one part in this many


@dataclass(frozen=True)
class QueueLimits:
    requests: int
    tokens: int


@dataclass(eq=False)
class Job:
    """One request's sentences. Its callbacks are called on a worker's thread, and must not block."""

    sentences: Sequence[Sentence]
    on_result: Callable[[int, list[Hypothesis]], None]
    on_failure: Callable[[DragomanError], None]
    admitted: int = 0
    running: dict[int, "Lane"] = field(default_factory=dict)  # by ticket
    waiting_tokens: int = field(init=False)

    def __post_init__(self) -> None:
        self.waiting_tokens = sum(len(sentence.source) for sentence in self.sentences)


@dataclass(eq=False)
class Lane:
    free_rows: int
    free_blocks: int
    seats: dict[int, tuple[Job, int]] = field(default_factory=dict)  # ticket -> the job, and which of its sentences
    leaving: list[int] = field(default_factory=list)  # cancelled tickets that the backend still holds


@dataclass(frozen=True)
class Round:
    """What a worker tells its backend, in this order, before the next step."""

    release: list[int]
    admit: dict[int, Sentence]


class Batcher:
    """The queue and the lanes of one model."""

    def __init__(self, capacity: Capacity, workers: int, limits: QueueLimits, round_tokens: int = ROUND_TOKENS) -> None:
        self.capacity = capacity
        self.limits = limits
        self.round_tokens = round_tokens
        self.lanes = [Lane(capacity.rows, capacity.blocks) for _ in range(workers)]
        self.waiting_sentences = 0
        self.waiting_tokens = 0
        # Jobs with sentences still to admit. Ordered sets, so that any job can leave in constant time.
        self._newcomers: OrderedDict[Job, None] = OrderedDict()
        self._regulars: OrderedDict[Job, None] = OrderedDict()
        self._tickets = itertools.count()

    def submit(self, job: Job) -> None:
        """Queue a job or refuse it. An empty queue takes any job, and long jobs cannot crowd out short ones."""
        too_many = len(self._newcomers) + len(self._regulars) >= self.limits.requests
        too_long = job.waiting_tokens > ROUND_TOKENS and self.waiting_tokens + job.waiting_tokens > self.limits.tokens
        if self.waiting_sentences and (too_many or too_long):
            raise queue_full()
        if job.sentences:
            self._newcomers[job] = None
            self.waiting_sentences += len(job.sentences)
            self.waiting_tokens += job.waiting_tokens

    def cancel(self, job: Job) -> None:
        """Drop whatever is left of a job. Its rows and blocks serve others from each lane's next round."""
        if job in self._newcomers or job in self._regulars:
            self._dequeue(job)
            self.waiting_sentences -= len(job.sentences) - job.admitted
            self.waiting_tokens -= job.waiting_tokens
        for ticket, lane in list(job.running.items()):
            self._vacate(lane, ticket)
            lane.leaving.append(ticket)

    def has_work(self, lane: Lane) -> bool:
        return bool(lane.seats or lane.leaving or self.waiting_sentences)

    def plan(self, lane: Lane) -> Round:
        release, lane.leaving = lane.leaving, []
        admit: dict[int, Sentence] = {}
        share, tokens = -(-self.waiting_sentences // len(self.lanes)), 0
        while len(admit) < share:
            job = next(iter(self._newcomers or self._regulars))
            sentence = job.sentences[job.admitted]
            tokens += len(sentence.source)
            if not self._fits(lane, job, sentence) or (admit and tokens > self.round_tokens):
                break
            admit[self._seat(lane, job, sentence)] = sentence
        return Round(release, admit)

    def finish(self, lane: Lane, tickets: Iterable[int]) -> dict[int, tuple[Job, int]]:
        """Note that these sentences ended. Returns whose they were, but for any cancelled during the step."""
        return {ticket: self._vacate(lane, ticket) for ticket in tickets if ticket in lane.seats}

    def jobs(self, lane: Lane | None = None) -> set[Job]:
        """The jobs that run in one lane, or without a lane, every job."""
        seated = {job for each in ([lane] if lane else self.lanes) for job, _ in each.seats.values()}
        return seated if lane else {*seated, *self._newcomers, *self._regulars}

    def _fits(self, lane: Lane, job: Job, sentence: Sentence) -> bool:
        spare_rows, spare_blocks = lane.free_rows - sentence.beam_size, lane.free_blocks - sentence.blocks
        if job.running and lane.seats:
            return spare_rows >= self.capacity.rows // RESERVE and spare_blocks >= self.capacity.blocks // RESERVE
        return spare_rows >= 0 and spare_blocks >= 0

    def _seat(self, lane: Lane, job: Job, sentence: Sentence) -> int:
        ticket = next(self._tickets)
        lane.seats[ticket] = job, job.admitted
        lane.free_rows -= sentence.beam_size
        lane.free_blocks -= sentence.blocks
        job.running[ticket] = lane
        job.admitted += 1
        job.waiting_tokens -= len(sentence.source)
        self.waiting_sentences -= 1
        self.waiting_tokens -= len(sentence.source)
        self._dequeue(job)
        if job.admitted < len(job.sentences):
            self._regulars[job] = None
        return ticket

    def _vacate(self, lane: Lane, ticket: int) -> tuple[Job, int]:
        job, index = lane.seats.pop(ticket)
        lane.free_rows += job.sentences[index].beam_size
        lane.free_blocks += job.sentences[index].blocks
        del job.running[ticket]
        if not job.running and job in self._regulars:
            self._dequeue(job)
            self._newcomers[job] = None
        return job, index

    def _dequeue(self, job: Job) -> None:
        self._newcomers.pop(job, None)
        self._regulars.pop(job, None)
