"""A phrase that comes again and again: the mark of a model that has run away, and what makes one do so."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dragoman.text.protected import EDGE, GAP
from dragoman.text.scripts import SPACED

UNIT = re.compile(rf"{SPACED}+|[^\s\-,，、{GAP}{EDGE}]")
STUTTER = re.compile(r"([^\W\d]{1,12}?)\1{4,}|([^\W\d]{5,20}?)\2{2,}")
LONG_WORD = 20
PERIODS = 8  # to follow at once: a unit may come this often within the phrase
LONG_LOOP, SHORTEST_PIECE = 10, 2  # units


class Loop(NamedTuple):
    start: int  # in units
    period: int
    times: int

    @property
    def length(self) -> int:
        return self.period * self.times


def runs_away(source: str, translation: str) -> bool:
    """Whether something is said again and again, and far more often than in the source."""
    units = UNIT.findall(translation.lower())
    if any(len(unit) > LONG_WORD and STUTTER.search(unit) for unit in units) and not STUTTER.search(source):
        return True
    loops = [loop for loop in _loops(units) if loop.times >= (4 if loop.period == 1 else 3 if loop.period < 6 else 2)]
    if not loops:
        return False
    allowed = max((loop.times for loop in _loops(UNIT.findall(source.lower()))), default=1)
    return max(loop.times for loop in loops) > allowed + allowed // 2


def repeat_starts(text: str) -> Iterator[int]:
    """Where each repeat of a long loop starts. A model that reads them together loses count, and what follows too."""
    words = UNIT.findall(text)
    if len(words) - len(set(words)) < LONG_LOOP // 2:
        return
    starts, done = None, 0
    for loop in sorted(_loops([word.lower() for word in words])):
        if loop.start >= done and loop.times > 2 and loop.length >= LONG_LOOP:
            starts, done = starts or [unit.start() for unit in UNIT.finditer(text)], loop.start + loop.length
            step = loop.period * -(-SHORTEST_PIECE // loop.period)
            yield from starts[loop.start + step : done : step]


def _loops(units: Sequence[str]) -> list[Loop]:
    """Each phrase that comes at least twice in a row."""
    found: dict[tuple[int, int], int] = {}
    earlier: dict[str, list[int]] = {}
    runs: dict[int, int] = {}  # by period: for how long each unit has been the one that far back
    for at, unit in enumerate(units):
        places = earlier.setdefault(unit, [])
        runs = {at - place: runs.get(at - place, 0) + 1 for place in places[-PERIODS:]} if places else {}
        places.append(at)
        for period, run in runs.items():
            if run >= period:
                found[at + 1 - run - period, period] = run // period + 1
    return [Loop(*where, times) for where, times in found.items()]
