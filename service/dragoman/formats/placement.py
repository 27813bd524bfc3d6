"""A passage's markup, put into its translation. Each tag is written once and inside its parent, whatever the links."""

from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

from dragoman.formats.passage import Inline, Passage, Piece, Role, Written
from dragoman.formats.projection import Projection, Translated, stripped
from dragoman.text.edits import END, START, Span

HAS_A_CHARACTER = (Role.OBJECT, Role.EDGE)


class Placement:
    def __init__(self, passage: Passage, translated: Translated) -> None:
        self._passage, self._text = passage, translated.text
        self._slots = _slots(passage, translated.text)
        self._projection = Projection(passage.text, translated, self._slots)
        self._places: dict[Inline, Span] = {}
        self._instead: dict[int, Piece | None] = dict.fromkeys(self._slots.values())  # of a character of the text
        self.guessed: list[Span] = []  # in the passage's text
        self._arrange(passage.outermost, (0, len(self._text)))
        for inline in passage.inlines:
            if inline.children:
                self._arrange(inline.children, self._places[inline])
        for space in passage.spaces:
            if (at := self._projection.gap(space.start, is_space=True)) is not None:
                self._instead.setdefault(at, space.piece)

    def written(self) -> Written:
        replaced, written, done = sorted(self._instead), Written(), 0
        for at, markup in [*self._markup(), (len(self._text), "")]:
            for place in replaced[bisect_left(replaced, done) : bisect_left(replaced, at)]:
                written += [self._text[done:place], self._instead[place] or ""]
                done = place + 1
            written += [self._text[done:at], markup]
            done = at
        return [each for each in written if each]

    def _markup(self) -> Iterator[tuple[int, Piece | str]]:
        """In the order of writing."""
        waiting: list[Inline | tuple[int, Piece]] = [*self._backwards(self._passage.outermost)]
        while waiting:
            if not isinstance(inline := waiting.pop(), Inline):
                yield inline
                continue
            start, end = self._places[inline]
            is_moved = inline.role is Role.OBJECT and start == end
            yield start, " " * (is_moved and self._text[start - 1 : start].isalnum())
            yield start, inline.piece
            yield start, " " * (is_moved and self._text[start : start + 1].isalnum())
            if inline.closing:
                waiting += [(end, inline.closing), *self._backwards(inline.children)]

    def _backwards(self, siblings: Sequence[Inline]) -> list[Inline]:
        return sorted(siblings, key=self._places.__getitem__)[::-1]

    def _arrange(self, siblings: Sequence[Inline], bounds: Span) -> None:
        """Objects choose first, and then spans from the narrowest, since a wide one may reach round another."""
        wishes = {inline: self._wish(inline, bounds) for inline in siblings}
        taken: list[tuple[int, int, Inline]] = []
        wide = [inline for inline in siblings if wishes[inline][0] < wishes[inline][1]]
        for inline in sorted(wide, key=lambda each: (each.role is Role.OPEN, wishes[each][1] - wishes[each][0])):
            if place := self._claim(inline, wishes[inline], taken):
                insort(taken, (*place, inline), key=START)
        self._places.update((inline, (start, end)) for start, end, inline in taken)
        at = bounds[0]
        for inline in siblings:
            if inline not in self._places:
                at = self._outside(inline, max(at, wishes[inline][0]), at, taken)
                self._places[inline] = (at, at)
                if inline.role is Role.CUT:
                    self._drop_space(at)

    def _wish(self, inline: Inline, bounds: Span) -> Span:
        is_guess = False
        if inline.role is Role.OPEN:
            (start, end), is_guess = self._projection.span((inline.start, inline.end))
        elif inline.role in HAS_A_CHARACTER and inline.start in self._slots:
            start, end = self._slots[inline.start], self._slots[inline.start] + 1
        elif inline.role is Role.CUT:
            start = end = self._projection.gap(inline.start, is_space=False) or 0
        else:
            start = end = self._projection.mark(inline.start)
        wish = min(max(start, bounds[0]), bounds[1]), max(min(end, bounds[1]), bounds[0])
        if start < end and wish[0] == wish[1]:  # its words are outside those of its parent
            is_guess, wish = True, bounds if inline.role is Role.OPEN else wish
        if is_guess:
            self.guessed.append((inline.start, inline.end))
        return wish

    def _claim(self, inline: Inline, wish: Span, taken: list[tuple[int, int, Inline]]) -> Span | None:
        """The longest part of the wish that is free, or else half of a rival's: two words may have become one."""
        first, last = bisect_right(taken, wish[0], key=END), bisect_left(taken, wish[1], key=START)
        if first == last:
            return wish
        edges = [(wish[0], wish[0]), *(rival[:2] for rival in taken[first:last]), (wish[1], wish[1])]
        free = [stripped(self._text, (a[1], b[0])) for a, b in pairwise(edges) if a[1] < b[0]]
        start, end = max(free, key=lambda span: span[1] - span[0], default=(0, 0))
        if start < end:
            return start, end
        self.guessed.append((inline.start, inline.end))
        start, end, rival = taken[first]
        if end - start < 2:
            return None
        space = self._text.rfind(" ", start + 1, end - 1)
        left, right = (space, space + 1) if space >= 0 else ((start + end) // 2,) * 2
        mine, theirs = ((start, left), (right, end))[:: 1 if inline.start < rival.start else -1]
        taken[first] = (*theirs, rival)
        return mine

    @staticmethod
    def _outside(inline: Inline, at: int, earliest: int, taken: list[tuple[int, int, Inline]]) -> int:
        """What has no width stays out of its siblings, on the side that it was on."""
        if (number := bisect_left(taken, at, key=START)) and at < taken[number - 1][1]:
            start, end, sibling = taken[number - 1]
            return start if inline.start <= sibling.start and start >= earliest else end
        return at

    def _drop_space(self, at: int) -> None:
        place = at if self._text[at : at + 1] == " " else at - 1
        if place >= 0 and self._text[place] == " ":
            self._instead[place] = None


def _slots(passage: Passage, translation: str) -> dict[int, int]:
    """Where the character of each object or edge is, by its place in the source. Equal ones keep their order."""
    wanted = {passage.text[inline.start] for inline in passage.inlines if inline.role in HAS_A_CHARACTER}
    if not wanted:
        return {}
    places: dict[str, deque[int]] = {character: deque() for character in wanted}
    for at, character in enumerate(translation):
        if character in wanted:
            places[character].append(at)
    slots = {at: places[each].popleft() for at, each in enumerate(passage.text) if places.get(each)}
    return {
        each.start: slots[each.start]
        for each in passage.inlines
        if each.role in HAS_A_CHARACTER and each.start in slots
    }
