"""A text that has been rewritten, and knows which of its parts came from where. All offsets rest on this."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

Span = tuple[int, int]
START, END = itemgetter(0), itemgetter(1)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Edited:
    """`edits` are in order, and do not overlap."""

    def __init__(self, text: str, edits: Iterable[Edit] = (), earlier: "Edited | None" = None) -> None:
        self.original: str = earlier.original if earlier else text
        self.written: list[Span] = []  # where each edit's text stands now
        self._replaced: list[Span] = []
        self._earlier = earlier
        parts, done, shift = [], 0, 0
        for start, end, new in edits:
            parts += [text[done:start], new]
            self._replaced.append((start, end))
            self.written.append((start + shift, start + shift + len(new)))
            done, shift = end, shift + len(new) - (end - start)
        self.text = "".join([*parts, text[done:]])

    def then(self, edits: Iterable[Edit]) -> "Edited":
        return Edited(self.text, edits, self)

    def forward(self, span: Span) -> Span:
        """What a span of the original became. One that ends inside an edit takes in all of it."""
        return _carried(self._earlier.forward(span) if self._earlier else span, self._replaced, self.written)

    def back(self, span: Span) -> Span:
        before = _carried(span, self.written, self._replaced)
        return self._earlier.back(before) if self._earlier else before


def shifted(span: Span, by: int) -> Span:
    return span[0] + by, span[1] + by


def _carried(span: Span, old: list[Span], new: list[Span]) -> Span:
    start, end = span
    passed = bisect_right(old, start, key=END)
    if passed < len(old) and old[passed][0] <= start:
        start = new[passed][0]
    elif passed:
        start += new[passed - 1][1] - old[passed - 1][1]
    if begun := bisect_left(old, end, key=START):
        end = new[begun - 1][1] + max(0, end - old[begun - 1][1])
    return start, max(start, end)
