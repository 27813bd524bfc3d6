import itertools
import pickle
import queue
import threading

import pytest

from dragoman.engine import workers as engine_module
from dragoman.engine.admission import QueueLimits
from dragoman.engine.messages import Job, JobFailed, JobStarted, SentenceDecoded
from dragoman.engine.scheduler import JobState, Policy
from dragoman.engine.workers import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman_model.decoding.interface import Capacity, Helpable, Hypothesis, Sentence
from tests.support import wait_until

JOB_IDS = itertools.count(1)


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
    """Returns a function that waits for the next outcome: a sentence's position and tokens, or an error."""

    def listen(event):
        if isinstance(event, SentenceDecoded):
            outcomes.put((event.position, event.hypotheses[0].tokens))
        elif isinstance(event, JobFailed):
            outcomes.put(DragomanError(event.code, event.message))

    outcomes = queue.SimpleQueue()
    engine.submit(Job(next(JOB_IDS), model, [Sentence(source, 1, cap) for source in sources]), listen)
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


@pytest.mark.parametrize("where", ["step", "task"])
def test_a_stuck_worker_fails_health_and_everyone_who_waits(start, monkeypatch, where):
    monkeypatch.setattr(engine_module, "STUCK_SECONDS", 0.5)
    backend, free = Echo(), threading.Event()
    engine = start(model=[backend])
    wait_until(lambda: engine._ticks > 2 * engine_module.WATCHDOG_TICKS)
    assert engine.healthy  # idle is not stuck
    backend.before_step = free.wait
    task = engine.run_in_background(free.wait) if where == "task" else None
    assert "stuck" in submit(engine, "model", [[1]])().message
    assert not engine.healthy
    assert task is None or "stuck" in task.exception(60).message
    engine.close()  # which does not wait for it
    free.set()


def test_background_tasks_run_beside_endless_decoding_unless_they_are_cancelled(start):
    engine, running, free, done = start(model=[Echo()]), threading.Event(), threading.Event(), []
    submit(engine, "model", [[1]], cap=10**9)
    first = engine.run_in_background(lambda: (running.set(), free.wait()))
    assert running.wait(60)
    futures = [engine.run_in_background(lambda number=number: done.append(number)) for number in range(3)]
    assert (first.cancel(), futures[0].cancel()) == (True, True)
    failing = engine.run_in_background(lambda: 1 / 0)
    free.set()
    assert (failing.exception(60).code, done) == ("engine_fault", [1, 2])


def test_idle_workers_help_a_few_at_a_time_and_leave_for_work_of_their_own(start):
    backends = [HelpedEcho() for _ in range(6)]
    engine = start(model=backends)

    def roles():
        return sorted((len(backend.held), len(backend.helpers)) for backend in backends if backend.held)

    engine.submit(Job(0, "model", [Sentence([1], 2, 10**9)]), lambda event: None)
    wait_until(lambda: roles() == [(1, engine_module.MAX_HELPERS)])
    assert engine.run_in_background(lambda: "a task").result(60) == "a task"
    outcome = submit(engine, "model", [[index] for index in range(40)])
    assert sorted(outcome() for _ in range(40)) == [(index, [index]) for index in range(40)]
    engine.cancel(0)
    wait_until(lambda: not any(backend.held or backend.helpers for backend in backends))  # so an idle server sleeps


def test_closing_ends_the_helpers_too(start):
    backends = [HelpedEcho(), HelpedEcho()]
    engine = start(model=backends)
    submit(engine, "model", [[1]], cap=10**9)
    wait_until(lambda: any(backend.helpers for backend in backends))
    engine.close()
    assert not any(thread.is_alive() for thread in engine._threads)


def test_a_new_sentence_does_not_wait_for_a_background_task_of_the_only_busy_worker(start):
    backends, running, free = [HelpedEcho(), HelpedEcho()], threading.Event(), threading.Event()
    engine = start(model=backends)
    scheduler = engine.schedulers["model"]
    with engine._lock:  # in the batch of the worker that does the tasks
        scheduler.submit(JobState([Sentence([1], 1, 10**9)]))
        backends[1].admit(scheduler.plan(scheduler.batches[1]).admit)
    engine.run_in_background(lambda: (running.set(), free.wait()))
    try:
        assert running.wait(60)
        wait_until(lambda: not backends[1].helpers)
        assert submit(engine, "model", [[2]])() == (0, [2])
    finally:
        free.set()


def test_all_that_crosses_to_and_from_the_engine_could_cross_to_another_process(start):
    def sent(message):
        return pickle.loads(pickle.dumps(message))

    engine, events = start(model=[Echo()]), queue.SimpleQueue()
    engine.submit(
        sent(Job(7, "model", [Sentence([1, 2], 1, 3, "en:de")], caller=5)), lambda event: events.put(sent(event))
    )
    assert [events.get(timeout=60) for _ in range(2)] == [
        JobStarted(7),
        SentenceDecoded(7, 0, [Hypothesis([1, 2], 0.0, False)]),
    ]
    engine.extend(7, [sent(Sentence([3], 1, 10**9))])
    engine.close()
    assert events.get(timeout=60)[:2] == (7, "draining")
