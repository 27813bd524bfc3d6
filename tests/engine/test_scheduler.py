"""The batcher's rules, under seeded random traffic. A sentence here takes `cap` steps."""

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from dragoman.engine.admission import QueueLimits
from dragoman.engine.fair_queue import CREDIT
from dragoman.engine.scheduler import RESERVE, ROUND_TOKENS, Batcher, Job, Policy
from dragoman.errors import DragomanError
from dragoman_model.decoding.interface import Capacity, Sentence

CAPACITY, LIMITS = Capacity(rows=16, blocks=60), QueueLimits(requests=6, tokens=3000)


def job_of(sentences):
    return Job(sentences, on_result=None, on_failure=None)


def copies(count, *, length=5, beam=1, cap=3):
    return job_of([Sentence([0] * length, beam, cap) for _ in range(count)])


sentences = st.builds(Sentence, st.sampled_from([1, 5, 40, 300, 600]).map(range), st.integers(1, 8), st.integers(1, 6))


class Traffic(RuleBasedStateMachine):
    """Keeps its own books of what each backend holds, and checks every plan against them."""

    @initialize(workers=st.integers(1, 3), few_rows=st.sampled_from([0, 8]))
    def start(self, workers, few_rows):
        self.batcher = Batcher(CAPACITY, workers, LIMITS, Policy(few_rows=few_rows))
        self.held = [{} for _ in range(workers)]  # ticket -> [job, index, steps left]
        self.mid_step = [False] * workers
        self.admitted, self.delivered, self.cancelled = {}, {}, set()
        self.line = []  # jobs that wait with nothing running, by how long
        self.owed = 0  # turns, to the eldest job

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

    @rule(batch=st.lists(sentences, min_size=1, max_size=12))
    def submit(self, batch):
        job, waiting = job_of(batch), self.waiting()
        own, queued = (sum(len(s.source) for s in group) for group in (batch, sum(waiting.values(), [])))  # noqa: RUF017
        if waiting and (len(waiting) >= LIMITS.requests or (own > ROUND_TOKENS and own + queued > LIMITS.tokens)):
            with pytest.raises(DragomanError, match="queue is full"):
                self.batcher.submit(job)
        else:
            self.batcher.submit(job)
            self.admitted[job], self.delivered[job] = 0, []
            self.line.append(job)

    @precondition(lambda self: self.admitted)
    @rule(choice=st.integers(0, 100))
    def cancel(self, choice):
        job = list(self.admitted)[choice % len(self.admitted)]
        self.owed *= job is not next(iter(self.waiting()), None)
        self.batcher.cancel(job)
        self.cancelled.add(job)
        self.line = [other for other in self.line if other is not job]

    @rule(choice=st.integers(0, 5))
    def half_a_round(self, choice):
        """Planning and finishing are apart, so that anything can happen during a step."""
        worker = choice % len(self.held)
        (self.finish if self.mid_step[worker] else self.plan)(worker)
        self.mid_step[worker] ^= True

    def plan(self, worker):
        held, lane = self.held[worker], self.batcher.lanes[worker]
        waiting = sum(map(len, self.waiting().values()))
        few_rows = self.batcher.policy.few_rows
        may_help = waiting < few_rows and any(
            0 < CAPACITY.rows - each.free_rows < few_rows for each in self.batcher.lanes
        )
        assert self.batcher.has_work(lane) or not (held or (waiting and not may_help))
        plan = self.batcher.plan(lane)
        for ticket in plan.release:
            assert ticket not in held or held.pop(ticket)[0] in self.cancelled
        assert not any(job in self.cancelled for job, _, _ in held.values()), "a cancelled job kept its rows"
        assert plan.admit or held or not waiting or may_help, "an empty lane left work waiting"
        assert len(plan.admit) <= 1 or sum(len(s.source) for s in plan.admit.values()) <= ROUND_TOKENS
        assert len(plan.admit) <= -(-waiting // len(self.held))
        for ticket, sentence in plan.admit.items():
            [(job, [index])] = lane.seats[ticket].claims.items()
            assert (index, sentence) == (self.admitted[job], self.waiting()[job][0])
            is_regular, was_empty = self.is_running(job), not held
            is_eldest, is_crowded = job is next(iter(self.waiting())), bool(self.line) and self.owed > CREDIT
            if is_crowded or (self.owed and not self.line):
                assert is_eldest, "the eldest was starved"
            else:
                assert job is self.line[0] if self.line else is_regular, "somebody was overtaken"
            self.line = [other for other in self.line if other is not job]
            self.admitted[job] += 1
            self.owed = max(0, self.owed - 1) * (job in self.waiting()) if is_eldest else self.owed + 1
            held[ticket] = [job, index, sentence.cap]
            rows, blocks = self.free(worker)
            assert min(rows, blocks) >= 0
            if is_regular and not (was_empty or is_crowded):
                assert rows >= CAPACITY.rows // RESERVE
                assert blocks >= CAPACITY.blocks // RESERVE

    def finish(self, worker):
        held = self.held[worker]
        for seat in held.values():
            seat[2] -= 1
        ended = {ticket: tuple(held.pop(ticket)[:2]) for ticket in list(held) if not held[ticket][2]}
        answers = self.batcher.finish(self.batcher.lanes[worker], {ticket: [ticket] for ticket in ended})
        assert answers == [(*owner, [ticket]) for ticket, owner in ended.items() if owner[0] not in self.cancelled]
        for job, index, _ in answers:
            self.delivered[job].append(index)
            if job in self.waiting() and not self.is_running(job):
                self.line.append(job)

    @invariant()
    def the_queue_is_counted_truly(self):
        waiting = [sentence for rest in self.waiting().values() for sentence in rest]
        assert self.batcher.waiting_sentences == len(waiting)
        assert self.batcher.waiting_rows == sum(sentence.beam_size for sentence in waiting)
        assert self.batcher.waiting_tokens == sum(len(sentence.source) for sentence in waiting)

    def teardown(self):
        """Everything accepted is answered exactly once, and then nothing is held."""
        if not hasattr(self, "batcher"):
            return
        for _ in range(2 * sum(sentence.cap for job in self.admitted for sentence in job.sentences) + 4):
            for worker in range(len(self.held)):
                self.half_a_round(worker)
        for job in self.admitted.keys() - self.cancelled:
            assert sorted(self.delivered[job]) == list(range(len(job.sentences)))
        assert not self.batcher.jobs()
        for lane in self.batcher.lanes:
            assert (lane.free_rows, lane.free_blocks, self.batcher.has_work(lane)) == (
                CAPACITY.rows,
                CAPACITY.blocks,
                False,
            )


TestTraffic = Traffic.TestCase
TestTraffic.settings = settings(max_examples=150, stateful_step_count=40)


def test_a_short_request_joins_a_saturated_lane_in_the_next_round():
    batcher = Batcher(Capacity(72, 576), 1, QueueLimits(10, 10**6))
    document, short = copies(1000, beam=4, cap=100), copies(1, beam=8, cap=30)
    batcher.submit(document)
    while batcher.plan(batcher.lanes[0]).admit:
        pass
    batcher.submit(short)
    assert list(batcher.plan(batcher.lanes[0]).admit.values()) == short.sentences


def test_requests_take_turns_and_the_eldest_has_half():
    batcher = Batcher(CAPACITY, 1, LIMITS)
    jobs = [copies(100), copies(2), copies(100)]
    for job in jobs:
        batcher.submit(job)
    lane = batcher.lanes[0]
    order = [jobs.index(*lane.seats[ticket].claims) for ticket in batcher.plan(lane).admit]
    assert order[:10] == [0, 1, 2, 0, 0, 1, 0, 2, 0, 2]


def test_an_idle_queue_takes_any_request_and_a_full_one_still_takes_short_ones():
    batcher = Batcher(CAPACITY, 1, LIMITS)
    batcher.submit(copies(10_000))
    with pytest.raises(DragomanError) as refusal:
        batcher.submit(copies(200))
    assert (refusal.value.status, refusal.value.retry_after) == (503, 1)
    batcher.submit(copies(2))
    assert batcher.waiting_sentences == 10_002


def test_a_few_rows_share_one_lane_and_more_spread_out():
    batcher = Batcher(CAPACITY, 2, LIMITS, Policy(few_rows=8))
    first, second = batcher.lanes
    batcher.submit(copies(1, beam=4))
    assert batcher.plan(first).admit
    batcher.submit(copies(1, beam=4))
    assert (batcher.has_work(second), batcher.plan(second).admit) == (False, {})
    assert batcher.plan(first).admit
    batcher.submit(copies(1))
    assert batcher.plan(second).admit


@pytest.mark.parametrize(("paused", "length", "beams"), [(True, 5, [1]), (False, 600, [1]), (False, 5, [1, 8])])
def test_nothing_is_left_to_a_lane_that_is_paused_or_full_or_would_not_stay_small(paused, length, beams):
    batcher = Batcher(CAPACITY, 2, LIMITS, Policy(few_rows=8))
    batcher.submit(copies(1, length=length))
    batcher.plan(batcher.lanes[0])
    batcher.lanes[0].paused = paused
    for beam in beams:
        batcher.submit(copies(1, length=length, beam=beam))
    assert batcher.plan(batcher.lanes[1]).admit
