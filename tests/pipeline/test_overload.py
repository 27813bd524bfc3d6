"""More traffic than can be served: what is refused is refused at once, and what is accepted ends in time."""

import json
import random
from http.client import HTTPResponse

import pytest

from dragoman import DragomanError
from dragoman.engine.admission import PATIENCE, Pace, PassQueue, QueueLimits
from dragoman.engine.scheduler import RESERVE, Batcher, Job
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence
from tests.support import wait_until

TIMEOUT, STEPS = 120, 10  # a step takes a tenth of a second here, and a sentence ten steps
ROWS = 16  # and so as many sentences a second


def simulate(sizes, times, first):
    """Ten minutes of requests after one of `first` sentences. Gives the time that each accepted one took."""
    batcher = Batcher(Capacity(ROWS, 10**6), 1, QueueLimits(200, 10**6, PATIENCE * TIMEOUT))
    lane, chance, ends, accepted, taken = batcher.lanes[0], random.Random(0), {}, {}, []
    for step in range(6000):
        is_due = step > 50 and chance.random() < times * ROWS / 10 / (sum(sizes) / len(sizes)) % 1
        arrivals = int(times * ROWS / 10 / (sum(sizes) / len(sizes))) * (step > 50) + is_due
        for size in chance.choices(sizes, k=arrivals) if step else [first]:
            job = Job([Sentence([0] * 20, 1, STEPS)] * size, None, None)
            try:
                batcher.submit(job)
                accepted[job] = [step, size]
            except DragomanError:
                pass
        ends |= dict.fromkeys((plan := batcher.plan(lane)).admit, step + STEPS - 1)
        results = {
            ticket: [Hypothesis([0] * STEPS, 0, False)]
            for ticket in list(ends)
            if ends[ticket] == step and ends.pop(ticket)
        }
        batcher.note_round(lane, plan, results, step / 10)
        for job, _, _ in batcher.finish(lane, results):
            accepted[job][1] -= 1
            if not accepted[job][1]:
                taken.append((step - accepted.pop(job)[0]) / 10)
    return [*taken, *((6000 - began) / 10 for began, _ in accepted.values())], batcher.totals.sentences / 600


@pytest.mark.parametrize("sizes", [[1], [10], [100], [1, 1, 1, 1, 5, 50], [1] * 50 + [300]])
def test_every_accepted_request_ends_in_time_under_ten_times_the_traffic(sizes):
    seconds, rate = simulate(sizes, times=10, first=600)
    assert max(seconds) < TIMEOUT
    assert rate > 0.97 * ROWS * (1 - 1 / RESERVE)


def test_light_load_does_not_lower_the_pace():
    """Requests one at a time, each a little more than a round admits. A unit of work takes a millisecond."""
    batcher, now = Batcher(Capacity(72, 10**6), 1, QueueLimits(200, 10**6)), 0.0
    lane = batcher.lanes[0]
    for _ in range(300):
        batcher.submit(Job([Sentence([0] * 30, 1, 30)] * 40, None, None))
        for step in range(30):
            plan = batcher.plan(lane)
            now += (30 * len(plan.admit) + len(lane.seats)) / 1000
            results = {ticket: [Hypothesis([0] * 30, 0, False)] for ticket in lane.seats if step == 29}
            batcher.note_round(lane, plan, results, now)
            batcher.finish(lane, results)
    assert batcher.pace.per_second == pytest.approx(1000, rel=0.01)


def test_idle_time_does_not_count_against_the_pace():
    pace = Pace()
    for now in (*range(10), *range(1000, 1010)):
        pace.note(7, now, is_behind=now != 9)
    assert pace.per_second == pytest.approx(7)


def test_the_passes_are_refused_by_their_number_and_their_time_for_each_caller():
    queue = PassQueue(requests=64, seconds=100)
    leave = queue.join("a", lambda: 5000, pace=10)  # an idle queue takes anything
    with pytest.raises(DragomanError, match="maps or word links"):
        queue.join("a", lambda: 600, pace=10)
    leave()
    for _ in range(64):
        queue.join("a", lambda: 1, pace=10)
    with pytest.raises(DragomanError, match="maps or word links"):
        queue.join("a", lambda: 1, pace=10)
    queue.join("b", lambda: 1, pace=10)


@pytest.mark.parametrize("fields", [{}, {"format": "html"}, {"alignment": True}], ids=str)
def test_a_flood_gets_503_at_once_and_the_rest_whole_replies(start, fields):
    """No step is allowed until every refusal has come."""
    rig, asked = start(max_queued_requests=70), {"text": ["the <b>house</b>", "the"], "beam_size": 1, **fields}
    rig.send("/translate", text="the")
    wait_until(lambda: rig.batcher.lanes[0].seats)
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
    assert (rig.backend.free, rig.pipeline._links._due) == (rig.capacity, {})
