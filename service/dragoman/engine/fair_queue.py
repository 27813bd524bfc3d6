"""Whose sentence is next: rule 1 of the batcher."""

from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

J = TypeVar("J", bound=Hashable)
CREDIT = 8  # turns that newcomers may take ahead of the eldest job, before it gets every other one


class _Line(Generic[J]):
    """One caller's jobs. Ordered sets, so that any job can leave in constant time."""

    def __init__(self) -> None:
        self.by_age: OrderedDict[J, None] = OrderedDict()
        self.newcomers: OrderedDict[J, None] = OrderedDict()  # with nothing running
        self.regulars: OrderedDict[J, None] = OrderedDict()
        self.owed_to_eldest = 0  # turns


class Turns(Generic[J]):
    """The jobs that have sentences to admit, by caller."""

    def __init__(self) -> None:
        self.rows: Counter[Hashable] = Counter()  # that each caller has running
        self.tokens: Counter[Hashable] = Counter()  # that each has waiting
        self.work: Counter[Hashable] = Counter()
        self._lines: OrderedDict[Hashable, _Line[J]] = OrderedDict()

    def __iter__(self) -> Iterator[J]:
        return (job for line in self._lines.values() for job in line.by_age)

    def __len__(self) -> int:
        return sum(len(line.by_age) for line in list(self._lines.values()))

    def length(self, caller: Hashable) -> int:
        return len(self._lines[caller].by_age) if caller in self._lines else 0

    def callers_with(self, caller: Hashable) -> int:
        return len(self._lines) + (caller not in self._lines)

    def holds(self, caller: Hashable, job: J) -> bool:
        return caller in self._lines and job in self._lines[caller].by_age

    def is_crowded(self, caller: Hashable) -> bool:
        line = self._lines[caller]
        return bool(line.newcomers) and line.owed_to_eldest > CREDIT

    def next(self) -> J:
        line = self._lines[caller := min(self._lines, key=self.rows.__getitem__)]
        is_eldests = self.is_crowded(caller) or (line.owed_to_eldest and not line.newcomers)
        return next(iter(line.by_age if is_eldests else line.newcomers or line.regulars))

    def add(self, caller: Hashable, job: J, *, is_running: bool, is_eldest: bool = False) -> None:
        """At the end of its caller's line, even if it was in it."""
        line = self._lines.get(caller) or self._lines.setdefault(caller, _Line())
        line.by_age[job] = None
        if is_eldest:
            line.by_age.move_to_end(job, last=False)
        for part in (line.newcomers, line.regulars):
            part.pop(job, None)
        (line.regulars if is_running else line.newcomers)[job] = None

    def remove(self, caller: Hashable, job: J) -> None:
        line = self._lines[caller]
        if job is next(iter(line.by_age)):
            line.owed_to_eldest = 0
        for part in (line.by_age, line.newcomers, line.regulars):
            part.pop(job, None)
        if not line.by_age:
            del self._lines[caller]

    def note_turn(self, caller: Hashable, job: J) -> None:
        """Of callers with equal rows, the one who has waited longest is next."""
        self._lines.move_to_end(caller)
        line = self._lines[caller]
        line.owed_to_eldest = max(0, line.owed_to_eldest + (-1 if job is next(iter(line.by_age)) else 1))
