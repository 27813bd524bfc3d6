"""The scheduler's rules, under seeded random traffic. A sentence here takes `cap` steps."""

import sys
from contextlib import nullcontext

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from dragoman.engine.admission import QueueLimits
from dragoman.engine.fair_queue import MAX_TURNS_OWED
from dragoman.engine.scheduler import MAX_STEP_TOKENS, RESERVE_DIVISOR, JobState, Policy, Scheduler
from dragoman.errors import DragomanError
from dragoman_model.decoding.interface import Capacity, Sentence

CAPACITY, LIMITS = Capacity(rows=16, blocks=60), QueueLimits(requests=6, tokens=3000)


def job_of(sentences):
    return JobState(sentences)


def copies(count, *, length=5, beam=1, cap=3):
    return job_of([Sentence([0] * length, beam, cap) for _ in range(count)])


sentences = st.builds(Sentence, st.sampled_from([1, 5, 40, 300, 600]).map(range), st.integers(1, 8), st.integers(1, 6))


class Traffic(RuleBasedStateMachine):
    """Keeps its own books of what each backend holds, and checks every plan against them."""

    @initialize(workers=st.integers(1, 3), few_rows=st.sampled_from([0, 8]))
    def start(self, workers, few_rows):
        self.scheduler = Scheduler(CAPACITY, workers, LIMITS, Policy(few_rows=few_rows))
        self.held = [{} for _ in range(workers)]  # ticket -> [job, index, steps left]
        self.mid_step = [False] * workers
        self.admitted, self.delivered, self.cancelled = {}, {}, set()
        self.line = []  # jobs that wait with nothing running, by how long
        self.owed = 0  # turns, to the oldest job

    def waiting(self):
        return {
            job: job.sentences[count:]
            for job, count in self.admitted.items()
            if job not in self.cancelled and count < len(job.sentences)
        }

    def is_running(self, job):
        return self.admitted[job] > len(self.delivered[job])

    def free(self, worker):
        held = [job.sentences[index] for job, index, _ in self.held[worker].values()]
        return CAPACITY.rows - sum(s.beam_size for s in held), CAPACITY.blocks - sum(s.blocks for s in held)

    @rule(request=st.lists(sentences, min_size=1, max_size=12))
    def submit(self, request):
        """Which requests are refused is tested by example below. Here, a refused one must leave no trace."""
        job, was_idle = job_of(request), not self.waiting()
        try:
            self.scheduler.submit(job)
        except DragomanError:
            assert not was_idle, "an empty queue refused a request"
            assert job not in self.scheduler.jobs()
        else:
            self.admitted[job], self.delivered[job] = 0, []
            self.line.append(job)
            assert len(self.waiting()) <= LIMITS.requests

    @precondition(lambda self: self.admitted)
    @rule(choice=st.integers(0, 100))
    def cancel(self, choice):
        job = list(self.admitted)[choice % len(self.admitted)]
        self.owed *= job is not next(iter(self.waiting()), None)
        self.scheduler.cancel(job)
        self.cancelled.add(job)
        self.line = [other for other in self.line if other is not job]

    @rule(choice=st.integers(0, 5))
    def half_a_step(self, choice):
        """Planning and finishing are apart, so that anything can happen during a step."""
        worker = choice % len(self.held)
        (self.finish if self.mid_step[worker] else self.plan)(worker)
        self.mid_step[worker] ^= True

    def plan(self, worker):
        held, batch = self.held[worker], self.scheduler.batches[worker]
        waiting = sum(map(len, self.waiting().values()))
        few_rows = self.scheduler.policy.few_rows
        may_help = waiting < few_rows and any(
            0 < CAPACITY.rows - each.free_rows < few_rows for each in self.scheduler.batches
        )
        assert self.scheduler.has_work(batch) or not (held or (waiting and not may_help))
        plan = self.scheduler.plan(batch)
        for ticket in plan.release:
            assert ticket not in held or held.pop(ticket)[0] in self.cancelled
        assert not any(job in self.cancelled for job, _, _ in held.values()), "a cancelled job kept its rows"
        assert plan.admit or held or not waiting or may_help, "an empty batch left work waiting"
        assert len(plan.admit) <= 1 or sum(len(s.source) for s in plan.admit.values()) <= MAX_STEP_TOKENS
        assert len(plan.admit) <= -(-waiting // len(self.held))
        for ticket, sentence in plan.admit.items():
            [(job, [index])] = batch.running[ticket].waiters.items()
            assert (index, sentence) == (self.admitted[job], self.waiting()[job][0])
            is_regular, was_empty = self.is_running(job), not held
            is_oldest, is_crowded = job is next(iter(self.waiting())), bool(self.line) and self.owed > MAX_TURNS_OWED
            if is_crowded or (self.owed and not self.line):
                assert is_oldest, "the oldest was starved"
            else:
                assert job is self.line[0] if self.line else is_regular, "somebody was overtaken"
            self.line = [other for other in self.line if other is not job]
            self.admitted[job] += 1
            self.owed = max(0, self.owed - 1) * (job in self.waiting()) if is_oldest else self.owed + 1
            held[ticket] = [job, index, sentence.cap]
            rows, blocks = self.free(worker)
            assert min(rows, blocks) >= 0
            if is_regular and not (was_empty or is_crowded):
                assert rows >= CAPACITY.rows // RESERVE_DIVISOR
                assert blocks >= CAPACITY.blocks // RESERVE_DIVISOR

    def finish(self, worker):
        held = self.held[worker]
        for running in held.values():
            running[2] -= 1
        ended = {ticket: tuple(held.pop(ticket)[:2]) for ticket in list(held) if not held[ticket][2]}
        answers = self.scheduler.finish(self.scheduler.batches[worker], {ticket: [ticket] for ticket in ended})
        assert answers == [(*owner, [ticket]) for ticket, owner in ended.items() if owner[0] not in self.cancelled]
        for job, index, _ in answers:
            self.delivered[job].append(index)
            if job in self.waiting() and not self.is_running(job):
                self.line.append(job)

    @invariant()
    def the_queue_is_counted_truly(self):
        waiting = [sentence for rest in self.waiting().values() for sentence in rest]
        assert self.scheduler.waiting.sentences == len(waiting)
        assert self.scheduler.waiting.rows == sum(sentence.beam_size for sentence in waiting)
        assert self.scheduler.waiting.tokens == sum(len(sentence.source) for sentence in waiting)

    def teardown(self):
        """Everything accepted is answered exactly once, and then nothing is held."""
        if not hasattr(self, "scheduler"):
            return
        for _ in range(2 * sum(sentence.cap for job in self.admitted for sentence in job.sentences) + 4):
            for worker in range(len(self.held)):
                self.half_a_step(worker)
        for job in self.admitted.keys() - self.cancelled:
            assert sorted(self.delivered[job]) == list(range(len(job.sentences)))
        assert not self.scheduler.jobs()
        for batch in self.scheduler.batches:
            assert (batch.free_rows, batch.free_blocks, self.scheduler.has_work(batch)) == (
                CAPACITY.rows,
                CAPACITY.blocks,
                False,
            )


TestTraffic = Traffic.TestCase
TestTraffic.settings = settings(max_examples=80, stateful_step_count=40)


def test_a_short_request_joins_a_saturated_batch_in_the_next_step():
    scheduler = Scheduler(Capacity(72, 576), 1, QueueLimits(10, 10**6))
    document, short = copies(1000, beam=4, cap=100), copies(1, beam=8, cap=30)
    scheduler.submit(document)
    while scheduler.plan(scheduler.batches[0]).admit:
        pass
    scheduler.submit(short)
    assert list(scheduler.plan(scheduler.batches[0]).admit.values()) == short.sentences


def test_requests_take_turns_and_the_oldest_has_half():
    scheduler = Scheduler(CAPACITY, 1, LIMITS)
    jobs = [copies(100), copies(2), copies(100)]
    for job in jobs:
        scheduler.submit(job)
    batch = scheduler.batches[0]
    order = [jobs.index(*batch.running[ticket].waiters) for ticket in scheduler.plan(batch).admit]
    assert order[:10] == [0, 1, 2, 0, 0, 1, 0, 2, 0, 2]


def test_an_idle_queue_takes_any_request_and_a_full_one_still_takes_short_ones():
    scheduler = Scheduler(CAPACITY, 1, LIMITS)
    scheduler.submit(copies(10_000))
    with pytest.raises(DragomanError) as refusal:
        scheduler.submit(copies(200))
    assert (refusal.value.status, refusal.value.retry_after) == (503, 1)
    scheduler.submit(copies(2))
    assert scheduler.waiting.sentences == 10_002


@pytest.mark.parametrize(
    ("waiting", "tokens", "is_refused"),
    [
        ([], 5000, False),  # an empty queue takes any size
        ([1] * 5, 1, False),  # the sixth request
        ([1] * 6, 1, True),
        ([2000], 1000, False),  # 3,000 tokens in all
        ([2000], 1001, True),
        ([1000, 1001], 1000, True),
        ([5000], 512, False),  # a short request is exempt from the limit on tokens
        ([5000], 513, True),
    ],
)
def test_a_queue_of_6_requests_and_3000_tokens_refuses_just_past_its_limits(waiting, tokens, is_refused):
    scheduler = Scheduler(CAPACITY, 1, QueueLimits(requests=6, tokens=3000))
    for size in waiting:
        scheduler.submit(copies(size, length=1))
    with pytest.raises(DragomanError, match="queue is full") if is_refused else nullcontext():
        scheduler.submit(copies(tokens, length=1))
    assert scheduler.waiting.tokens == sum(waiting) + (0 if is_refused else tokens)


def test_a_few_rows_share_one_batch_and_more_spread_out():
    scheduler = Scheduler(CAPACITY, 2, LIMITS, Policy(few_rows=8))
    first, second = scheduler.batches
    scheduler.submit(copies(1, beam=4))
    assert scheduler.plan(first).admit
    scheduler.submit(copies(1, beam=4))
    assert (scheduler.has_work(second), scheduler.plan(second).admit) == (False, {})
    assert scheduler.plan(first).admit
    scheduler.submit(copies(1))
    assert scheduler.plan(second).admit


@pytest.mark.parametrize(("paused", "length", "beams"), [(True, 5, [1]), (False, 600, [1]), (False, 5, [1, 8])])
def test_nothing_is_left_to_a_batch_that_is_paused_or_full_or_would_not_stay_small(paused, length, beams):
    scheduler = Scheduler(CAPACITY, 2, LIMITS, Policy(few_rows=8))
    scheduler.submit(copies(1, length=length))
    scheduler.plan(scheduler.batches[0])
    scheduler.batches[0].paused = paused
    for beam in beams:
        scheduler.submit(copies(1, length=length, beam=beam))
    assert scheduler.plan(scheduler.batches[1]).admit


MANY, ONE, FEW = range(3)  # callers, by how many requests they open


def job_from(caller, count):
    return JobState([Sentence([0] * 5, 4, 3)] * count, caller=caller)


@pytest.mark.parametrize("rows", [4, 32, 144])
def test_callers_get_equal_turns_however_many_requests_they_open(rows):
    scheduler = Scheduler(Capacity(rows, blocks=1000), 1, QueueLimits(requests=5000, tokens=10**6))
    for job in [
        *(job_from(MANY, 1) for _ in range(2000)),
        job_from(ONE, 2000),
        *(job_from(FEW, 500) for _ in range(4)),
    ]:
        scheduler.submit(job)
    [batch], served = scheduler.batches, []
    while len(served) < 1500:
        scheduler.plan(batch)
        served += [answer.job.caller for answer in scheduler.finish(batch, dict.fromkeys(list(batch.running)[:2]))]
    assert [served.count(caller) for caller in (MANY, ONE, FEW)] == pytest.approx([500] * 3, rel=0.05)


def test_a_caller_who_fills_the_queue_leaves_others_their_share():
    scheduler = Scheduler(Capacity(4, 100), 1, QueueLimits(requests=6, tokens=10**6))
    for caller, room in ((1, 6), (2, 3)):
        for _ in range(room):
            scheduler.submit(job_from(caller, 1))
        with pytest.raises(DragomanError, match="queue is full"):
            scheduler.submit(job_from(caller, 1))


def test_a_step_in_which_nothing_joins_or_ends_costs_the_same_for_any_number_of_rows():
    def count_lines(rows):
        scheduler, lines = Scheduler(Capacity(rows, 10**6), 1, QueueLimits(10**6, 10**6)), []
        for _ in range(2 * rows):
            scheduler.submit(copies(1))
        [batch] = scheduler.batches
        while scheduler.plan(batch).admit:
            pass

        def trace(*_):
            lines.append(None)
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            scheduler.record_step(batch, scheduler.plan(batch), {}, now=0)
            scheduler.finish(batch, {})
        finally:
            sys.settrace(before)
        return len(lines)

    assert count_lines(512) == count_lines(8) > 0
