"""The worker threads. Each gives every model a turn: release, admit, step. No lock is held during any of those.

A worker with nothing of its own helps one that has, and sleeps if none needs help.
"""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import torch

from dragoman.engine.admission import Backlog, Pace, QueueLimits
from dragoman.engine.scheduler import Answer, Batcher, Job, Policy
from dragoman.engine.watchdog import Watchdog
from dragoman.errors import DragomanError, draining
from dragoman_model.backends.device import is_lost, is_out_of_memory
from dragoman_model.decoding.interface import Backend, Capacity, Helpable, Sentence

logger = logging.getLogger(__name__)

T = TypeVar("T")
MAX_HELPERS = 3  # for one step: the parts of a small product would be too small for more
DRAINING_SECONDS = 0.01  # between two looks at a model that is to leave
CPU = torch.device("cpu")


@dataclass(frozen=True)
class ModelBackends:
    capacity: Capacity
    backends: Sequence[Backend]  # one for each worker, or none while the model is not loaded
    policy: Policy = field(default_factory=Policy)


class Engine:
    def __init__(
        self,
        models: Mapping[str, ModelBackends],
        limits: QueueLimits,
        threads_per_worker: int = 1,
        device: torch.device = CPU,
        workers: int | None = None,
    ) -> None:
        workers = workers or len(next(iter(models.values())).backends)
        self._device = device
        self._models = {name: model for name, model in models.items() if model.backends}  # least recently used first
        self.batchers = {name: Batcher(model.capacity, workers, limits, model.policy) for name, model in models.items()}
        for name, batcher in self.batchers.items():
            batcher.admitting = name in self._models
        self._wanted: dict[str, None] = {}  # not loaded, in the order in which sentences came for them
        self._chores: deque[tuple[Callable[[], None], Future[Any]]] = deque()
        self._running_chore: Future[Any] | None = None
        self.chore_pace = Pace()
        self._helpers: Counter[Helpable] = Counter()
        lock = threading.RLock()
        self._changed, self._demand = threading.Condition(lock), threading.Condition(lock)
        self._stopped: DragomanError | None = None
        self._watchdog = Watchdog(workers, self._give_up)
        self._threads = [
            threading.Thread(target=self._work, args=(worker, threads_per_worker), name=f"worker-{worker}", daemon=True)
            for worker in range(workers)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def healthy(self) -> bool:
        """False if the GPU is lost, or a worker has died or has been in one round for minutes."""
        return self._stopped is None or self._stopped.code == "draining"

    def is_full_for(self, model: str, caller: Hashable, request: Backlog) -> bool:
        with self._changed:
            return self.batchers[model].is_full_for(caller, request)

    def submit(self, model: str, job: Job) -> None:
        with self._changed:
            self._refuse_if_stopped()
            answers = self.batchers[model].submit(job)
            self._note_work(model, job)
        _deliver(answers)

    def extend(self, model: str, job: Job, sentence: Sentence) -> None:
        with self._changed:
            self._refuse_if_stopped()
            answers = self.batchers[model].extend(job, sentence)
            self._note_work(model, job)
        _deliver(answers)

    def cancel(self, model: str, job: Job) -> None:
        with self._changed:
            self.batchers[model].cancel(job)

    def run(self, chore: Callable[[], T]) -> Future[T]:
        """Queue other work for the model's cores, such as attention maps. It runs between two steps."""
        future: Future[T] = Future()
        with self._changed:
            self._refuse_if_stopped()
            self._chores = deque(entry for entry in self._chores if not entry[1].cancelled())
            # In the caller's context, so that a fault is logged as that request's.
            self._chores.append((partial(copy_context().run, self._run_chore, chore, future), future))
            self._rouse()
        return future

    def next_to_load(self) -> str | None:
        """Blocks until sentences wait for a model that is not loaded. None once the engine has stopped."""
        with self._changed:
            while not self._stopped:
                self._wanted = {name: None for name in self._wanted if self.batchers[name].waiting_sentences}
                if self._wanted:
                    return next(iter(self._wanted))
                self._demand.wait()
        return None

    def idle_models(self) -> list[str]:
        """Those that are loaded and have no work, the least recently used first."""
        with self._changed:
            return [name for name in self._models if not self.batchers[name].jobs()]

    def install(self, name: str, model: ModelBackends) -> None:
        with self._changed:
            self._models[name] = model
            self.batchers[name].policy, self.batchers[name].admitting = model.policy, True
            self._wanted.pop(name, None)
            self._rouse()

    def remove(self, name: str) -> None:
        """Blocks until the model's running sentences have ended. Those that wait go on waiting, for its return."""
        batcher = self.batchers[name]
        with self._changed:
            batcher.admitting = False
            while any(lane.seats or lane.leaving for lane in batcher.lanes) and not self._stopped:
                self._demand.wait(DRAINING_SECONDS)
            self._rouse()
            del self._models[name]
            self._wanted[name] = None

    def fail(self, name: str, error: DragomanError) -> None:
        with self._changed:
            _fail(self.batchers[name], self.batchers[name].jobs(), error)

    def close(self, patience: float = 120) -> None:
        """Fail whatever is unfinished, and give the workers so many seconds to end their rounds."""
        self._stop(draining())
        deadline = time.monotonic() + patience * self.healthy
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _give_up(self) -> None:
        logger.critical("A worker is stuck, so /health now fails.")
        self._stop(DragomanError("engine_fault", "A worker is stuck. Restart the server."))

    def _note_work(self, model: str, job: Job) -> None:
        if job.admitted == len(job.sentences):
            return
        if model in self._models:
            self._models[model] = self._models.pop(model)
            self._rouse()
        else:
            self._wanted[model] = None
            self._demand.notify()

    def _refuse_if_stopped(self) -> None:
        if self._stopped:
            raise self._stopped.reworded(self._stopped.message)

    def _stop(self, reason: DragomanError) -> None:
        with self._changed:
            self._stopped = self._stopped or reason
            self._watchdog.close()
            for batcher in self.batchers.values():
                _fail(batcher, batcher.jobs(), reason)
            for future in filter(None, [self._running_chore, *(future for _, future in self._chores)]):
                with suppress(InvalidStateError):  # it was cancelled, or has just ended
                    future.set_exception(reason)
            self._chores.clear()
            self._demand.notify()
            self._rouse()

    def _rouse(self) -> None:
        """Make every worker that sleeps or helps look for work again."""
        for backend in self._helpers:
            backend.dismiss()
        self._changed.notify_all()

    def _work(self, worker: int, threads: int) -> None:
        try:
            torch.set_num_threads(threads)
            self._take_turns(worker)
        except BaseException:
            logger.exception("A worker died.")
            self._stop(DragomanError("engine_fault", "A worker died. Restart the server; its log has the cause."))

    def _take_turns(self, worker: int) -> None:
        does_chores = worker == len(self._threads) - 1  # only one does, so the others never pause
        chores_resume = 0.0
        while True:
            with self._changed:
                self._watchdog.note_idle(worker)
                self._dismiss_idle_helpers(worker)
                while not (self._stopped or self._models_with_work(worker) or (does_chores and self._chores)):
                    self._help_or_sleep()
                if self._stopped:
                    return
                self._watchdog.note_round(worker)
                now = time.monotonic()
                models = self._models_with_work(worker)
                chore_is_due = does_chores and self._chores and (not models or now >= chores_resume)
                chore = None
                if chore_is_due:
                    chore, self._running_chore = self._chores.popleft()
            if chore:
                self._set_paused(worker, paused=True)
                chore()
                self._running_chore = None
                self.chore_pace.note(1, time.monotonic(), is_behind=bool(self._chores))
                self._set_paused(worker, paused=False)
                chores_resume = 2 * time.monotonic() - now  # decoding gets as much time as the chore took
            for model in models:
                self._run_round(model, worker)

    def _set_paused(self, worker: int, *, paused: bool) -> None:
        """So that the others neither leave new sentences to this worker's lanes, nor wait to help with them."""
        with self._changed:
            for batcher in self.batchers.values():
                batcher.lanes[worker].paused = paused
            self._rouse()

    def _help_or_sleep(self) -> None:
        """Either lets go of the lock meanwhile."""
        busy = [
            backend
            for name, model in self._models.items()
            for backend, lane in zip(model.backends, self.batchers[name].lanes, strict=True)
            if lane.seats and not lane.paused and isinstance(backend, Helpable) and self._helpers[backend] < MAX_HELPERS
        ]
        if not busy:
            self._changed.wait()
            return
        backend = min(busy, key=self._helpers.__getitem__)
        shift = backend.recruit()  # under the lock, so that no dismissal is missed
        self._helpers[backend] += 1
        self._changed.release()
        try:
            shift()
        finally:
            self._changed.acquire()
            self._helpers -= Counter([backend])

    def _dismiss_idle_helpers(self, worker: int) -> None:
        for name, model in self._models.items():
            backend = model.backends[worker]
            if isinstance(backend, Helpable) and not self.batchers[name].lanes[worker].seats:
                backend.dismiss()

    def _models_with_work(self, worker: int) -> list[str]:
        return [name for name in self._models if (batcher := self.batchers[name]).has_work(batcher.lanes[worker])]

    def _run_round(self, model: str, worker: int) -> None:
        batcher = self.batchers[model]
        lane = batcher.lanes[worker]
        with self._changed:
            if model not in self._models:  # it has left since the turns were given out
                return
            backend, plan = self._models[model].backends[worker], batcher.plan(lane)
        _deliver(plan.answers)
        for ticket in plan.release:
            backend.release(ticket)
        try:
            backend.admit(plan.admit)
            results = backend.step()
        except Exception as error:
            failure = self._explain(error)
            with self._changed:
                _fail(batcher, batcher.jobs(lane), failure)
            return
        with self._changed:
            batcher.note_round(lane, plan, results, time.monotonic())
            answers = batcher.finish(lane, results)
        _deliver(answers)

    def _run_chore(self, chore: Callable[[], T], future: Future[T]) -> None:
        if future.done():
            return
        with suppress(InvalidStateError):  # meanwhile it was cancelled, or the engine stopped
            try:
                result = chore()
            except Exception as error:
                future.set_exception(self._explain(error))
            else:
                future.set_result(result)

    def _explain(self, error: Exception) -> DragomanError:
        """What to tell the callers. If only a restart can cure the error, the engine stops too."""
        logger.error("The model failed.", exc_info=error)
        if is_lost(self._device):
            logger.critical("%s is lost to this process, so /health now fails.", self._device)
            lost = DragomanError("engine_fault", "The GPU is lost. Restart the server; its log has the cause.")
            self._stop(lost)
            return lost
        if is_out_of_memory(error):
            message = "The server ran out of memory. Try again shortly, or send less at once."
            return DragomanError("out_of_memory", message)
        return DragomanError("engine_fault", "The model failed on this request. The server's log has the cause.")


def _deliver(answers: Iterable[Answer]) -> None:
    for job, number, hypotheses in answers:
        job.on_result(number, hypotheses)


def _fail(batcher: Batcher, jobs: Iterable[Job], error: DragomanError) -> None:
    for job in jobs:
        batcher.cancel(job)
        job.on_failure(error)
