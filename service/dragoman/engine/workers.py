"""The worker threads, which step each model's backend as its scheduler plans, and the watchdog that guards them."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from dragoman.engine.admission import Backlog, QueueLimits, ThroughputMeter
from dragoman.engine.messages import Job, JobFailed, Listener, SentenceDecoded
from dragoman.engine.scheduler import JobState, Policy, Result, Scheduler
from dragoman.errors import DragomanError, ErrorCode, draining
from dragoman_model.backends.device import CPU, Device, is_lost, is_out_of_memory
from dragoman_model.decoding.interface import Backend, Capacity, Helpable, Sentence, Shrinkable
from dragoman_model.lazy_torch import apply_thread_limit, limit_threads

logger = logging.getLogger(__name__)

T = TypeVar("T")
Failure = tuple[ErrorCode, str]
MAX_HELPERS = 3  # workers that help with one step. With more, each part of a product would be too small
UNLOAD_POLL_SECONDS = 0.01
SHRINK_SECONDS = 15.0  # a worker that has slept this long gives back the memory of its key-value caches
STUCK_SECONDS, WATCHDOG_TICKS = 120.0, 24  # a step this long is stuck, and the watchdog checks 24 times meanwhile


@dataclass(frozen=True)
class ModelBackends:
    capacity: Capacity
    backends: Sequence[Backend]  # one for each worker, or none while the model is not loaded
    policy: Policy = field(default_factory=Policy)


class Engine:
    """Decode the jobs of all callers on worker threads. One lock guards the schedulers, and no step holds it."""

    def __init__(
        self,
        models: Mapping[str, ModelBackends],
        limits: QueueLimits,
        threads_per_worker: int = 1,
        device: Device = CPU,
        workers: int | None = None,
    ) -> None:
        workers = workers or len(next(iter(models.values())).backends)
        self._device, self._limits = device, limits
        self._models: dict[str, ModelBackends] = {}  # the loaded ones, least recently used first
        self.schedulers: dict[str, Scheduler] = {}
        self._jobs: dict[int, tuple[str, JobState]] = {}  # each open job and its model, by id
        self._wanted: dict[str, None] = {}  # the unloaded models, in the order in which sentences came for them
        self._background_tasks: deque[tuple[Callable[[], None], Future[Any]]] = deque()
        self._running_task: Future[Any] | None = None
        self.background_throughput = ThroughputMeter()
        self._helpers: Counter[Helpable] = Counter()
        self._lock = threading.RLock()
        self._work_changed, self._model_wanted = threading.Condition(self._lock), threading.Condition(self._lock)
        self._stop_reason: Failure | None = None
        self._stopped, self._ticks = threading.Event(), 0
        self._step_started_at: list[int | None] = [None] * workers  # in the watchdog's ticks
        self._threads = [
            threading.Thread(target=self._work, args=(worker, threads_per_worker), name=f"worker-{worker}", daemon=True)
            for worker in range(workers)
        ]
        for name, model in models.items():
            self.register(name, model.capacity, model.policy)
            if model.backends:
                self.add_model(name, model)
        for thread in [*self._threads, threading.Thread(target=self._watch, name="watchdog", daemon=True)]:
            thread.start()

    @property
    def healthy(self) -> bool:
        """False if the GPU is lost, or a worker has died or has been in one step for minutes."""
        return self._stop_reason is None or self._stop_reason[0] == "draining"

    def register(self, name: str, capacity: Capacity, policy: Policy) -> None:
        """Give a model a queue. Its sentences wait there until `add_model` brings its backends."""
        scheduler = Scheduler(capacity, len(self._threads), self._limits, policy)
        scheduler.admitting = False
        with self._lock:
            self.schedulers[name] = scheduler

    def find_full_models(self, caller: int, request: Backlog) -> list[str]:
        """Return the models whose queues would refuse a request of this size."""
        with self._lock:
            busy = (name for name, scheduler in self.schedulers.items() if scheduler.waiting.sentences)
            return [name for name in busy if self.schedulers[name].is_full_for(caller, request)]

    def submit(self, job: Job, listener: Listener) -> None:
        """Queue a job, or raise 503. Its events go to `listener`, and it stays open until `cancel` is called."""
        state = JobState(list(job.sentences), job.caller, job.id, listener)
        with self._lock:
            self._raise_if_stopped()
            cached = self.schedulers[job.model].submit(state)
            self._jobs[job.id] = job.model, state
            self._announce_work(job.model, state)
        _deliver(cached)

    def extend(self, job_id: int, sentences: Sequence[Sentence]) -> None:
        """Add sentences to an open job. A full queue does not refuse them."""
        with self._lock:
            self._raise_if_stopped()
            model, state = self._jobs[job_id]
            cached = self.schedulers[model].extend(state, sentences)
            self._announce_work(model, state)
        _deliver(cached)

    def cancel(self, job_id: int) -> None:
        """Drop whatever is left of an open job, and forget it."""
        with self._lock:
            model, state = self._jobs.pop(job_id)
            self.schedulers[model].cancel(state)

    def count_reuse(self, model: str, sentences: int) -> None:
        """Count sentences that a cache outside the engine has answered."""
        with self._lock:
            self.schedulers[model].totals.reused += sentences

    def run_in_background(self, task: Callable[[], T]) -> Future[T]:
        """Queue other work for the model's cores, such as attention maps. It runs between two steps."""
        future: Future[T] = Future()
        with self._lock:
            self._raise_if_stopped()
            self._background_tasks = deque(entry for entry in self._background_tasks if not entry[1].cancelled())
            # It runs in the caller's context, so that a failure is logged under that request's id.
            self._background_tasks.append((partial(copy_context().run, self._run_task, task, future), future))
            self._wake_workers()
        return future

    def next_to_load(self, loading: Container[str] = ()) -> str | None:
        """Block until sentences wait for a model that is not loaded or `loading`, and name it. None means stopped."""
        with self._lock:
            while not self._stop_reason:
                self._wanted = {name: None for name in self._wanted if self.schedulers[name].waiting.sentences}
                if wanted := [name for name in self._wanted if name not in loading]:
                    return wanted[0]
                self._model_wanted.wait()
        return None

    def idle_models(self) -> list[str]:
        """Return the loaded models that have no work, the least recently used first."""
        with self._lock:
            return [name for name in self._models if not self.schedulers[name].jobs()]

    def add_model(self, name: str, model: ModelBackends) -> None:
        with self._lock:
            self._models[name] = model
            self.schedulers[name].policy, self.schedulers[name].admitting = model.policy, True
            self._wanted.pop(name, None)
            self._wake_workers()

    def remove_model(self, name: str) -> None:
        """Unload a model once its running sentences have ended. Its queued sentences wait for its return."""
        scheduler = self.schedulers[name]
        with self._lock:
            scheduler.admitting = False
            while any(batch.running or batch.cancelled for batch in scheduler.batches) and not self._stop_reason:
                self._model_wanted.wait(UNLOAD_POLL_SECONDS)
            self._wake_workers()
            del self._models[name]
            self._wanted[name] = None

    def fail_jobs(self, model: str, failure: Failure, worker: int | None = None) -> None:
        """Fail a model's jobs: those that run on one worker, or all of them."""
        scheduler = self.schedulers[model]
        with self._lock:
            for job in scheduler.jobs(None if worker is None else scheduler.batches[worker]):
                scheduler.cancel(job)
                job.listener(JobFailed(job.id, *failure))

    def stop_if_device_lost(self) -> Failure | None:
        """After an error, stop the engine if the GPU cannot be used again, and return what to tell its callers."""
        if not is_lost(self._device):
            return None
        logger.critical("%s is lost to this process, so /health now fails.", self._device)
        lost: Failure = "engine_fault", "The GPU is lost. Restart the server; its log has the cause."
        self._stop(lost)
        return lost

    def close(self, timeout: float = 120) -> None:
        """Fail whatever is unfinished, and wait up to `timeout` seconds for the workers to end their steps."""
        self._stop(("draining", draining().message))
        deadline = time.monotonic() + (timeout if self.healthy else 0)
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _announce_work(self, model: str, job: JobState) -> None:
        if job.admitted == len(job.sentences):
            return
        if model in self._models:
            self._models[model] = self._models.pop(model)  # it is now the most recently used
            self._wake_workers()
        else:
            self._wanted[model] = None
            self._model_wanted.notify()

    def _raise_if_stopped(self) -> None:
        if self._stop_reason:
            raise DragomanError(*self._stop_reason)

    def _stop(self, reason: Failure) -> None:
        with self._lock:
            self._stop_reason = self._stop_reason or reason
            self._stopped.set()
            for model in self.schedulers:
                self.fail_jobs(model, reason)
            for future in filter(None, [self._running_task, *(future for _, future in self._background_tasks)]):
                with suppress(InvalidStateError):  # it was cancelled, or has just ended
                    future.set_exception(DragomanError(*reason))
            self._background_tasks.clear()
            self._model_wanted.notify()
            self._wake_workers()

    def _wake_workers(self) -> None:
        """Make every worker that sleeps or helps look for work again."""
        for backend in self._helpers:
            backend.dismiss()
        self._work_changed.notify_all()

    def _watch(self) -> None:
        """Stop the engine if a worker is stuck. Ticks are counted, not seconds, so a suspended process is not stuck."""
        while not self._stopped.wait(STUCK_SECONDS / WATCHDOG_TICKS):
            self._ticks += 1
            if any(tick is not None and self._ticks - tick > WATCHDOG_TICKS for tick in self._step_started_at):
                logger.critical("A worker is stuck, so /health now fails.")
                self._stop(("engine_fault", "A worker is stuck. Restart the server."))

    def _work(self, worker: int, threads: int) -> None:
        try:
            limit_threads(threads)
            self._run_until_stopped(worker)
        except BaseException:
            logger.exception("A worker died.")
            self._stop(("engine_fault", "A worker died. Restart the server; its log has the cause."))

    def _run_until_stopped(self, worker: int) -> None:
        runs_tasks = worker == len(self._threads) - 1  # only one worker does, so that the others never pause
        next_task_at = 0.0
        while True:
            with self._lock:
                self._step_started_at[worker] = None
                self._dismiss_idle_helpers(worker)
                while not (
                    self._stop_reason or self._models_with_work(worker) or (runs_tasks and self._background_tasks)
                ):
                    self._help_or_sleep(worker)
                if self._stop_reason:
                    return
                self._step_started_at[worker] = self._ticks
                models, started, task = self._models_with_work(worker), time.monotonic(), None
                if runs_tasks and self._background_tasks and (not models or started >= next_task_at):
                    task, self._running_task = self._background_tasks.popleft()
            apply_thread_limit()
            if task:
                self._set_paused(worker, paused=True)
                task()
                self._running_task, ended = None, time.monotonic()
                self.background_throughput.record(1, ended, has_backlog=bool(self._background_tasks))
                self._set_paused(worker, paused=False)
                next_task_at = ended + (ended - started)  # decoding gets as much time as the task took
            for model in models:
                self._step(model, worker)

    def _step(self, model: str, worker: int) -> None:
        """Schedule, run and deliver one step of one model: a token for every sentence in this worker's batch."""
        scheduler = self.schedulers[model]
        batch = scheduler.batches[worker]
        with self._lock:
            if model not in self._models:  # it has just been unloaded
                return
            backend, plan = self._models[model].backends[worker], scheduler.plan(batch)
        _deliver(plan.results)
        for ticket in plan.release:
            backend.release(ticket)
        try:
            backend.admit(plan.admit)
            ended = backend.step()
        except Exception as error:
            self.fail_jobs(model, self._diagnose(error), worker)
            return
        with self._lock:
            scheduler.record_step(batch, plan, ended, time.monotonic())
            results = scheduler.finish(batch, ended)
        _deliver(results)

    def _set_paused(self, worker: int, *, paused: bool) -> None:
        """Tell the other workers, so that they neither leave new sentences to this one nor wait to help it."""
        with self._lock:
            for scheduler in self.schedulers.values():
                scheduler.batches[worker].paused = paused
            self._wake_workers()

    def _help_or_sleep(self, worker: int) -> None:
        """Help a busy worker with its matrix products, or sleep until there is work. Releases the lock meanwhile."""
        busy = [
            backend
            for name, model in self._models.items()
            for backend, batch in zip(model.backends, self.schedulers[name].batches, strict=True)
            if batch.running and not batch.paused and isinstance(backend, Helpable)
            if self._helpers[backend] < MAX_HELPERS
        ]
        if not busy:
            if not self._work_changed.wait(SHRINK_SECONDS):
                self._shrink_caches(worker)
            return
        backend = min(busy, key=self._helpers.__getitem__)
        help_until_dismissed = backend.recruit()  # under the lock, so that no dismissal is missed
        self._helpers[backend] += 1
        self._lock.release()
        try:
            help_until_dismissed()
        finally:
            self._lock.acquire()
            self._helpers -= Counter([backend])

    def _shrink_caches(self, worker: int) -> None:
        """Shrink the caches of a sleeping worker, all of whose batches are empty."""
        for model in self._models.values():
            if isinstance(backend := model.backends[worker], Shrinkable):
                backend.shrink()

    def _dismiss_idle_helpers(self, worker: int) -> None:
        for name, model in self._models.items():
            backend = model.backends[worker]
            if isinstance(backend, Helpable) and not self.schedulers[name].batches[worker].running:
                backend.dismiss()

    def _models_with_work(self, worker: int) -> list[str]:
        return [name for name in self._models if self.schedulers[name].has_work(self.schedulers[name].batches[worker])]

    def _run_task(self, task: Callable[[], T], future: Future[T]) -> None:
        if future.done():
            return
        with suppress(InvalidStateError):  # meanwhile it was cancelled, or the engine stopped
            try:
                result = task()
            except Exception as error:
                future.set_exception(DragomanError(*self._diagnose(error)))
            else:
                future.set_result(result)

    def _diagnose(self, error: Exception) -> Failure:
        """Log a model's exception, and return what to tell its callers. Stop the engine if only a restart can help."""
        logger.error("The model failed.", exc_info=error)
        if lost := self.stop_if_device_lost():
            return lost
        if is_out_of_memory(error):
            return "out_of_memory", "The server ran out of memory. Try again shortly, or send less at once."
        return "engine_fault", "The model failed on this request. The server's log has the cause."


def _deliver(results: Iterable[Result]) -> None:
    for job, position, hypotheses in results:
        job.listener(SentenceDecoded(job.id, position, hypotheses))
