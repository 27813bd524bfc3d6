"""Whose sentence is next: rule 1 of the batcher."""

from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

J = TypeVar("J", bound=Hashable)


class Turns(Generic[J]):
    """The jobs that have sentences to admit, by caller. Ordered sets, so that any job can leave in constant time."""

    def __init__(self) -> None:
        self.rows: Counter[Hashable] = Counter()  # that each caller has running
        self.tokens: Counter[Hashable] = Counter()  # that each has waiting
        self._lines: OrderedDict[Hashable, tuple[OrderedDict[J, None], OrderedDict[J, None]]] = OrderedDict()

    def __iter__(self) -> Iterator[J]:
        return (job for line in self._lines.values() for part in line for job in part)

    def __len__(self) -> int:
        return sum(map(self.length, self._lines))

    def length(self, caller: Hashable) -> int:
        return sum(map(len, self._lines.get(caller, ())))

    def callers_with(self, caller: Hashable) -> int:
        return len(self._lines) + (caller not in self._lines)

    def holds(self, caller: Hashable, job: J) -> bool:
        return any(job in part for part in self._lines.get(caller, ()))

    def next(self) -> J:
        newcomers, regulars = self._lines[min(self._lines, key=self.rows.__getitem__)]
        return next(iter(newcomers or regulars))

    def add(self, caller: Hashable, job: J, *, is_running: bool) -> None:
        """At the end of its caller's line, even if it was in it."""
        line = self._lines.setdefault(caller, (OrderedDict(), OrderedDict()))
        for part in line:
            part.pop(job, None)
        line[is_running][job] = None

    def remove(self, caller: Hashable, job: J) -> None:
        for part in self._lines.get(caller, ()):
            part.pop(job, None)
        if not self.length(caller):
            self._lines.pop(caller, None)

    def note_turn(self, caller: Hashable) -> None:
        """Of callers with equal rows, the one who has waited longest is next."""
        self._lines.move_to_end(caller)
