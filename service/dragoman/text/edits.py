"""Apply edits to a text, and map spans between the original and the result. Every offset in a reply rests on this."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

Span = tuple[int, int]
START, END = itemgetter(0), itemgetter(1)  # sort keys for spans and edits


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Edited:
    """A text after edits, which remembers where each part came from. The edits must be sorted, and not overlap."""

    __slots__ = ("_earlier", "_old_spans", "new_spans", "original", "text")

    def __init__(self, text: str, edits: Iterable[Edit] = (), earlier: "Edited | None" = None) -> None:
        self.original: str = earlier.original if earlier else text
        self.new_spans: list[Span] = []  # where each edit's text is in the result
        self._old_spans: list[Span] = []
        self._earlier = earlier
        parts, position, shift = [], 0, 0
        for start, end, replacement in edits:
            parts += [text[position:start], replacement]
            self._old_spans.append((start, end))
            self.new_spans.append((start + shift, start + shift + len(replacement)))
            position, shift = end, shift + len(replacement) - (end - start)
        self.text: str = "".join([*parts, text[position:]]) if parts else text

    def edit_again(self, edits: Iterable[Edit]) -> "Edited":
        return Edited(self.text, edits, self)

    def to_edited(self, span: Span) -> Span:
        """Map a span of the original to the result. If it starts or ends inside an edit, it covers that whole edit."""
        return _map_span(self._earlier.to_edited(span) if self._earlier else span, self._old_spans, self.new_spans)

    def to_original(self, span: Span) -> Span:
        span = _map_span(span, self.new_spans, self._old_spans)
        return self._earlier.to_original(span) if self._earlier else span


def shift_span(span: Span, offset: int) -> Span:
    return span[0] + offset, span[1] + offset


def spans_overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _map_span(span: Span, old: list[Span], new: list[Span]) -> Span:
    if not old:
        return span
    start, end = span
    ended = bisect_right(old, start, key=END)  # how many edits end before the span starts
    if ended < len(old) and old[ended][0] <= start:
        start = new[ended][0]
    elif ended:
        start += new[ended - 1][1] - old[ended - 1][1]
    if begun := bisect_left(old, end, key=START):  # how many begin before it ends
        end = new[begun - 1][1] + max(0, end - old[begun - 1][1])
    return start, max(start, end)
