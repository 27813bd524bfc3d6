"""Choose the job whose sentence runs next. This is rule 1 of the scheduler."""

from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

J = TypeVar("J", bound=Hashable)
MAX_TURNS_OWED = 8  # new jobs may take so many turns ahead of the oldest job, which then gets every second turn


class _CallerQueue(Generic[J]):
    """One caller's jobs. They are kept in ordered sets, so that any job can leave in constant time."""

    def __init__(self) -> None:
        self.by_age: OrderedDict[J, None] = OrderedDict()
        self.idle: OrderedDict[J, None] = OrderedDict()  # the jobs with no sentence running
        self.running: OrderedDict[J, None] = OrderedDict()
        self.turns_owed = 0  # to the oldest job


class FairQueue(Generic[J]):
    """The jobs that have waiting sentences, ordered so that callers, and then their jobs, take turns."""

    def __init__(self) -> None:
        self.running_rows: Counter[int] = Counter()  # by caller; the scheduler keeps it up to date
        self._queues: OrderedDict[int, _CallerQueue[J]] = OrderedDict()

    def __iter__(self) -> Iterator[J]:
        return (job for queue in self._queues.values() for job in queue.by_age)

    def __len__(self) -> int:
        return sum(len(queue.by_age) for queue in list(self._queues.values()))

    def count_jobs(self, caller: int) -> int:
        return len(self._queues[caller].by_age) if caller in self._queues else 0

    def count_callers(self, including: int) -> int:
        return len(self._queues) if including in self._queues else len(self._queues) + 1

    def holds(self, caller: int, job: J) -> bool:
        return caller in self._queues and job in self._queues[caller].by_age

    def is_crowded(self, caller: int) -> bool:
        """Tell whether this caller's new jobs keep coming so fast that they would starve its oldest job."""
        queue = self._queues[caller]
        return bool(queue.idle) and queue.turns_owed > MAX_TURNS_OWED

    def peek(self) -> J:
        """Return the job whose turn it is."""
        queue = self._queues[caller := min(self._queues, key=self.running_rows.__getitem__)]
        if self.is_crowded(caller) or (queue.turns_owed and not queue.idle):
            return next(iter(queue.by_age))
        return next(iter(queue.idle or queue.running))

    def add(self, caller: int, job: J, *, is_running: bool, is_oldest: bool = False) -> None:
        """Put a job at the end of its caller's queue, or move it there."""
        queue = self._queues.get(caller) or self._queues.setdefault(caller, _CallerQueue())
        queue.by_age[job] = None
        if is_oldest:
            queue.by_age.move_to_end(job, last=False)
        for jobs in (queue.idle, queue.running):
            jobs.pop(job, None)
        (queue.running if is_running else queue.idle)[job] = None

    def remove(self, caller: int, job: J) -> None:
        queue = self._queues[caller]
        if job is next(iter(queue.by_age)):
            queue.turns_owed = 0
        for jobs in (queue.by_age, queue.idle, queue.running):
            jobs.pop(job, None)
        if not queue.by_age:
            del self._queues[caller]

    def record_turn(self, caller: int, job: J) -> None:
        """Note that a job had its turn. Among callers with equal rows, the one who has waited longest goes next."""
        self._queues.move_to_end(caller)
        queue = self._queues[caller]
        is_oldest = job is next(iter(queue.by_age))
        queue.turns_owed = max(0, queue.turns_owed - 1) if is_oldest else queue.turns_owed + 1
