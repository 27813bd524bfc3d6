"""More traffic than can be served: what is refused is refused at once, and what is accepted ends in time."""

import json
import random
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from dragoman import DragomanError
from dragoman.engine.admission import MAX_WAIT_SHARE, BackgroundQueue, QueueLimits, ThroughputMeter
from dragoman.engine.scheduler import RESERVE_DIVISOR, JobState, Scheduler
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence
from tests.support import wait_until

TIMEOUT, STEPS = 120, 10  # a step takes a tenth of a second here, and a sentence ten steps
ROWS = 16  # and so as many sentences a second


def simulate(sizes, times, first):
    """Ten minutes of requests after one of `first` sentences. Gives the time that each accepted one took."""
    scheduler = Scheduler(Capacity(ROWS, 10**6), 1, QueueLimits(200, 10**6, MAX_WAIT_SHARE * TIMEOUT))
    batch, chance, ends, accepted, taken = scheduler.batches[0], random.Random(0), {}, {}, []
    for step in range(6000):
        is_due = step > 50 and chance.random() < times * ROWS / 10 / (sum(sizes) / len(sizes)) % 1
        arrivals = int(times * ROWS / 10 / (sum(sizes) / len(sizes))) * (step > 50) + is_due
        for size in chance.choices(sizes, k=arrivals) if step else [first]:
            job = JobState([Sentence([0] * 20, 1, STEPS)] * size)
            try:
                scheduler.submit(job)
                accepted[job] = [step, size]
            except DragomanError:
                pass
        ends |= dict.fromkeys((plan := scheduler.plan(batch)).admit, step + STEPS - 1)
        results = {
            ticket: [Hypothesis([0] * STEPS, 0, False)]
            for ticket in list(ends)
            if ends[ticket] == step and ends.pop(ticket)
        }
        scheduler.record_step(batch, plan, results, step / 10)
        for job, _, _ in scheduler.finish(batch, results):
            accepted[job][1] -= 1
            if not accepted[job][1]:
                taken.append((step - accepted.pop(job)[0]) / 10)
    return [*taken, *((6000 - began) / 10 for began, _ in accepted.values())], scheduler.totals.sentences / 600


@pytest.mark.parametrize("sizes", [[1], [10], [100], [1, 1, 1, 1, 5, 50], [1] * 50 + [300]])
def test_every_accepted_request_ends_in_time_under_ten_times_the_traffic(sizes):
    seconds, rate = simulate(sizes, times=10, first=600)
    assert max(seconds) < TIMEOUT
    assert rate > 0.97 * ROWS * (1 - 1 / RESERVE_DIVISOR)


def test_light_load_does_not_lower_the_throughput():
    """Requests one at a time, each a little more than a step admits. A unit of work takes a millisecond."""
    scheduler, now = Scheduler(Capacity(72, 10**6), 1, QueueLimits(200, 10**6)), 0.0
    batch = scheduler.batches[0]
    for _ in range(300):
        scheduler.submit(JobState([Sentence([0] * 30, 1, 30)] * 40))
        for step in range(30):
            plan = scheduler.plan(batch)
            now += (30 * len(plan.admit) + len(batch.running)) / 1000
            results = {ticket: [Hypothesis([0] * 30, 0, False)] for ticket in batch.running if step == 29}
            scheduler.record_step(batch, plan, results, now)
            scheduler.finish(batch, results)
    assert scheduler.throughput.per_second == pytest.approx(1000, rel=0.01)


def test_idle_time_does_not_count_against_the_throughput():
    meter = ThroughputMeter()
    for now in (*range(10), *range(1000, 1010)):
        meter.record(7, now, has_backlog=now != 9)
    assert meter.per_second == pytest.approx(7)


def test_background_tasks_are_refused_by_their_number_and_their_time_for_each_caller():
    queue = BackgroundQueue(max_requests=64, max_seconds=100)

    def join(caller, throughput):
        return places.enter_context(queue.join(caller, throughput))

    with ExitStack() as places:
        join(1, throughput=0.001)  # an idle queue takes anything
        with pytest.raises(DragomanError, match="attention maps"):
            join(1, throughput=0.001)
    with ExitStack() as places:
        for _ in range(64):
            join(1, throughput=10)
        with pytest.raises(DragomanError, match="attention maps"):
            join(1, throughput=10)
        join(2, throughput=10)
    assert not queue._waiting


@pytest.mark.parametrize("fields", [{}, {"format": "html"}, {"alignment": True}], ids=str)
def test_a_flood_gets_503_at_once_and_the_rest_whole_replies(start, fields):
    """No step is allowed until every refusal has come."""
    rig, asked = start(max_queued_requests=70), {"text": ["the <b>house</b>", "the"], "beam_size": 1, **fields}
    rig.send("/translate", text="the")
    wait_until(lambda: rig.scheduler.batches[0].running)
    replies = [HTTPResponse(rig.send("/translate", **asked)) for _ in range(100)]
    wait_until(lambda: rig.metric("errors_total", code="overloaded") + rig.metric("queue_requests") == 100)
    accepted = rig.metric("queue_requests")
    assert accepted == 70
    assert [rig.http.get(probe).status_code for probe in ("/health", "/ready")] == [200, 200]
    rig.run_freely()
    whole = 0
    for reply in replies:
        with reply:
            reply.begin()
            content = json.loads(reply.read())
            whole += len(content.get("translations", ())) == 2
            assert reply.status == 200 or (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert whole == accepted
    assert rig.backend.free == rig.capacity
