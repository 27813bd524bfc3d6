import queue
import threading

import pytest

from dragoman.engine import watchdog
from dragoman.engine import workers as engine_module
from dragoman.engine.admission import QueueLimits
from dragoman.engine.scheduler import Job, Policy
from dragoman.engine.workers import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman_model.decoding.interface import Capacity, Helpable, Hypothesis, Sentence
from tests.support import wait_until


class Echo:
    """A backend that gives back each source after `cap` steps."""

    def __init__(self):
        self.held, self.steps, self.before_step = {}, 0, lambda: None

    def admit(self, sentences):
        self.held |= {ticket: (sentence, self.steps + sentence.cap) for ticket, sentence in sentences.items()}

    def step(self):
        self.before_step()
        self.steps += 1
        ended = [ticket for ticket, (_, end) in self.held.items() if end == self.steps]
        return {ticket: [Hypothesis(list(self.held.pop(ticket)[0].source), 0.0, False)] for ticket in ended}

    def release(self, ticket):
        self.held.pop(ticket, None)


class HelpedEcho(Echo, Helpable):
    def __init__(self):
        super().__init__()
        self.shift, self.helpers = threading.Event(), []

    def recruit(self):
        def help_out(shift=self.shift):
            self.helpers.append(None)
            shift.wait()
            self.helpers.pop()

        return help_out

    def dismiss(self):
        over, self.shift = self.shift, threading.Event()
        over.set()


@pytest.fixture
def start():
    engines = []

    def start(**models):
        backends = {name: ModelBackends(Capacity(16, 10**9), each, Policy(few_rows=2)) for name, each in models.items()}
        engines.append(Engine(backends, QueueLimits(1000, 10**6), threads_per_worker=2))
        return engines[-1]

    yield start
    for engine in engines:
        engine.close()


def submit(engine, model, sources, cap=3):
    outcomes = queue.SimpleQueue()
    job = Job(
        [Sentence(source, 1, cap) for source in sources],
        lambda index, found: outcomes.put((index, found[0].tokens)),
        outcomes.put,
    )
    engine.submit(model, job)
    return lambda: outcomes.get(timeout=60)


def test_every_caller_gets_its_own_results_from_all_workers(start):
    backends = [Echo(), Echo(), Echo()]
    everyone = threading.Barrier(3, timeout=60)
    for backend in backends:
        backend.before_step = lambda backend=backend: (
            backend.steps or everyone.wait()
        )  # all three are in a step at once
    engine = start(model=backends)
    callers = [submit(engine, "model", [[caller, index] for index in range(50)], cap=1 + caller) for caller in range(8)]
    for caller, outcome in enumerate(callers):
        assert sorted(outcome() for _ in range(50)) == [(index, [caller, index]) for index in range(50)]


def test_models_take_turns_and_an_idle_one_is_not_stepped(start):
    busy, other, idle = Echo(), Echo(), Echo()
    engine = start(busy=[busy], other=[other], idle=[idle])
    submit(engine, "busy", [[1]], cap=10**9)
    assert submit(engine, "other", [[2]])() == (0, [2])
    assert (other.steps, idle.steps, len(busy.held)) == (3, 0, 1)


@pytest.mark.parametrize(("fault", "status"), [(RuntimeError("boom"), 500), (MemoryError(), 503)])
def test_a_fault_in_a_step_fails_only_that_step(start, fault, status):
    def fail():
        raise fault

    faulty, sound = Echo(), Echo()
    faulty.before_step = fail
    engine = start(faulty=[faulty], sound=[sound])
    bystander = submit(engine, "sound", [[1]], cap=500)
    assert submit(engine, "faulty", [[2]] * 100)().status == status
    faulty.before_step = lambda: None
    assert (submit(engine, "faulty", [[3]])(), bystander()) == ((0, [3]), (0, [1]))
    assert (faulty.held, engine.healthy) == ({}, True)


def test_a_dead_worker_fails_health_and_everyone_who_waits(start):
    def die():
        raise SystemExit

    backend = Echo()
    backend.before_step = die
    engine = start(model=[backend])
    assert submit(engine, "model", [[1]])().code == "engine_fault"
    assert not engine.healthy
    with pytest.raises(DragomanError, match="worker died"):
        submit(engine, "model", [[1]])


@pytest.mark.parametrize("where", ["step", "chore"])
def test_a_stuck_worker_fails_health_and_everyone_who_waits(start, monkeypatch, where):
    monkeypatch.setattr(watchdog, "STUCK_SECONDS", 0.5)
    backend, free = Echo(), threading.Event()
    engine = start(model=[backend])
    wait_until(lambda: engine._watchdog._looks > 2 * watchdog.LOOKS)
    assert engine.healthy  # idle is not stuck
    backend.before_step = free.wait
    chore = engine.run(free.wait) if where == "chore" else None
    assert "stuck" in submit(engine, "model", [[1]])().message
    assert not engine.healthy
    assert chore is None or "stuck" in chore.exception(60).message
    engine.close()  # which does not wait for it
    free.set()


def test_chores_run_beside_endless_decoding_unless_they_are_cancelled(start):
    engine, running, free, done = start(model=[Echo()]), threading.Event(), threading.Event(), []
    submit(engine, "model", [[1]], cap=10**9)
    first = engine.run(lambda: (running.set(), free.wait()))
    assert running.wait(60)
    futures = [engine.run(lambda number=number: done.append(number)) for number in range(3)]
    assert (first.cancel(), futures[0].cancel()) == (True, True)
    failing = engine.run(lambda: 1 / 0)
    free.set()
    assert (failing.exception(60).code, done) == ("engine_fault", [1, 2])


def test_idle_workers_help_a_few_at_a_time_and_leave_for_work_of_their_own(start):
    backends = [HelpedEcho() for _ in range(6)]
    engine = start(model=backends)

    def roles():
        return sorted((len(backend.held), len(backend.helpers)) for backend in backends if backend.held)

    endless = Job([Sentence([1], 2, 10**9)], None, None)
    engine.submit("model", endless)
    wait_until(lambda: roles() == [(1, engine_module.MAX_HELPERS)])
    assert engine.run(lambda: "a chore").result(60) == "a chore"
    outcome = submit(engine, "model", [[index] for index in range(40)])
    assert sorted(outcome() for _ in range(40)) == [(index, [index]) for index in range(40)]
    engine.cancel("model", endless)
    wait_until(lambda: not any(backend.held or backend.helpers for backend in backends))  # so an idle server sleeps


def test_closing_ends_the_helpers_too(start):
    backends = [HelpedEcho(), HelpedEcho()]
    engine = start(model=backends)
    submit(engine, "model", [[1]], cap=10**9)
    wait_until(lambda: any(backend.helpers for backend in backends))
    engine.close()
    assert not any(thread.is_alive() for thread in engine._threads)


def test_a_new_sentence_does_not_wait_for_a_chore_of_the_only_busy_worker(start):
    backends, running, free = [HelpedEcho(), HelpedEcho()], threading.Event(), threading.Event()
    engine = start(model=backends)
    batcher = engine.batchers["model"]
    with engine._changed:  # in the lane of the worker that does the chores
        batcher.submit(Job([Sentence([1], 1, 10**9)], None, lambda error: None))
        backends[1].admit(batcher.plan(batcher.lanes[1]).admit)
    engine.run(lambda: (running.set(), free.wait()))
    try:
        assert running.wait(60)
        wait_until(lambda: not backends[1].helpers)
        assert submit(engine, "model", [[2]])() == (0, [2])
    finally:
        free.set()
