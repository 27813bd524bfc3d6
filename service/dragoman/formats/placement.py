"""Putting a passage's markup into its translation. `projection` proposes places, and this resolves their conflicts."""

from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

from dragoman.formats.ordinals import place_ordinal_endings
from dragoman.formats.passage import Inline, MarkedText, Passage, Piece, Role
from dragoman.formats.projection import AlignedText, Projection, strip_span
from dragoman.formats.splitting import Splits
from dragoman.text.edits import END, START, Span

ROLES_WITH_A_CHARACTER = (Role.OBJECT, Role.BOUNDARY)  # each has one character in the text: a stand-in or a newline

Claims = list[tuple[int, int, Inline]]  # the spans of the translation that siblings have taken, in order


class Placement:
    """Gives each inline a place in the translation, inside its parent, however wrong the links are.

    Plain formatting may get two places, or none if it only raises the ending of an ordinal. Other markup gets one.
    """

    def __init__(self, passage: Passage, translation: AlignedText) -> None:
        self._passage, self._text = passage, translation.text
        self._objects = _locate_objects(passage, translation.text)
        self._projection = Projection(passage.text, translation, self._objects)
        self._places: dict[Inline, Span] = {}
        # The characters of the translation to drop, by offset, each with any piece that replaces it.
        self._replacements: dict[int, Piece | None] = dict.fromkeys(self._objects.values())
        self.guessed: list[Span] = []  # the spans of the passage's text whose markup may be misplaced
        self._splits = Splits(passage, self._projection)
        self._endings = place_ordinal_endings(passage, self._text)
        self._children: dict[Inline | None, list[Inline]] = {}  # as they are written. The roots are those of None
        stack: list[tuple[Inline | None, list[Inline], Span]] = [(None, passage.roots, (0, len(self._text)))]
        while stack:
            parent, children, bounds = stack.pop()
            children = [child for child in children if self._is_written(child, bounds)]
            children = self._children[parent] = list(self._splits.expand(children, bounds))
            self._place_siblings(children, bounds)
            stack += [(child, child.children, self._places[child]) for child in children if child.children]
        for space in passage.spaces:
            if (offset := self._projection.project_gap(space.start, needs_space=True)) is not None:
                self._replacements.setdefault(offset, space.piece)

    def marked_text(self) -> MarkedText:
        """Return the translation with the markup in place."""
        return [part for _, part in self._walk_parts() if part]

    def origins(self) -> list[Span]:
        """Return the span of the translation that each part of `marked_text` stands for. That of a tag is empty."""
        inlines = (inline for inline in self._passage.inlines if inline.role in ROLES_WITH_A_CHARACTER)
        offsets = {inline.piece: self._objects[inline.start] for inline in inlines if inline.start in self._objects}
        return [
            (offsets[part], offsets[part] + 1) if isinstance(part, Piece) and part in offsets else span
            for span, part in self._walk_parts()
            if part
        ]

    def _walk_parts(self) -> Iterator[tuple[Span, Piece | str]]:
        """Yield the text and the markup in the order of writing, each with its span in the translation."""
        replaced, done = sorted(self._replacements), 0
        for offset, markup in [*self._walk_markup(), (len(self._text), "")]:
            for place in replaced[bisect_left(replaced, done) : bisect_left(replaced, offset)]:
                yield (done, place), self._text[done:place]
                yield (place, place + 1), self._replacements[place] or ""
                done = place + 1
            yield (done, offset), self._text[done:offset]
            yield (offset, offset), markup
            done = offset

    def _walk_markup(self) -> Iterator[tuple[int, Piece | str]]:
        """Yield each piece of markup with its offset in the translation, in the order of writing."""
        stack: list[Inline | tuple[int, Piece]] = [*self._children_last_first(None)]
        while stack:
            if not isinstance(inline := stack.pop(), Inline):
                yield inline
                continue
            start, end = self._places[inline]
            needs_spaces = inline.role is Role.OBJECT and start == end  # it was moved away from its stand-in
            yield start, " " if needs_spaces and self._text[start - 1 : start].isalnum() else ""
            yield start, inline.piece
            yield start, " " if needs_spaces and self._text[start : start + 1].isalnum() else ""
            if inline.closing:
                stack += [(end, inline.closing), *self._children_last_first(inline)]

    def _children_last_first(self, parent: Inline | None) -> list[Inline]:
        return sorted(self._children.get(parent, ()), key=self._places.__getitem__)[::-1]

    def _is_written(self, inline: Inline, bounds: Span) -> bool:
        """Say whether an inline is kept. All are, but the raised ending of an ordinal that was translated."""
        span = self._endings.get(inline, bounds)
        return span is not None and bounds[0] <= span[0] and span[1] <= bounds[1]

    def _place_siblings(self, siblings: Sequence[Inline], bounds: Span) -> None:
        """Place siblings apart. Objects choose first, then the narrowest spans, since a wide one may cover another."""
        wanted = {inline: self._wanted_span(inline, bounds) for inline in siblings}
        widths = {inline: end - start for inline, (start, end) in wanted.items() if start < end}
        claims: Claims = []
        for inline in sorted(widths, key=lambda inline: (inline.role is Role.OPEN, widths[inline])):
            if place := self._claim(inline, wanted[inline], claims):
                insort(claims, (*place, inline), key=START)
        self._places.update((inline, (start, end)) for start, end, inline in claims)
        offset = bounds[0]
        for inline in siblings:
            if inline not in self._places:
                offset = _move_outside_claims(inline, max(offset, wanted[inline][0]), offset, claims)
                self._places[inline] = (offset, offset)
                if inline.role is Role.CUT:
                    self._drop_space_at(offset)

    def _wanted_span(self, inline: Inline, bounds: Span) -> Span:
        """Return where an inline would go if it had no siblings, clipped to its parent's `bounds`."""
        is_guess = False
        if inline in self._splits.spans:
            start, end = self._splits.spans[inline]
        elif ending := self._endings.get(inline):
            start, end = ending
        elif inline.role is Role.OPEN:
            (start, end), is_guess = self._projection.project_span((inline.start, inline.end))
        elif inline.role in ROLES_WITH_A_CHARACTER and inline.start in self._objects:
            start, end = self._objects[inline.start], self._objects[inline.start] + 1
        elif inline.role is Role.CUT:
            start = end = self._projection.project_gap(inline.start, needs_space=False) or 0
        else:
            start = end = self._projection.project_point(inline.start)
        wanted = min(max(start, bounds[0]), bounds[1]), max(min(end, bounds[1]), bounds[0])
        if start < end and wanted[0] == wanted[1]:  # its words are outside those of its parent
            is_guess, wanted = True, bounds if inline.role is Role.OPEN else wanted
        if is_guess:
            self.guessed.append((inline.start, inline.end))
        return wanted

    def _claim(self, inline: Inline, wanted: Span, claims: Claims) -> Span | None:
        """Take the longest free part of `wanted`, or else half of a sibling's span: two words may have become one."""
        first, last = bisect_right(claims, wanted[0], key=END), bisect_left(claims, wanted[1], key=START)
        if first == last:
            return wanted
        taken = [(wanted[0], wanted[0]), *((start, end) for start, end, _ in claims[first:last]), (wanted[1],) * 2]
        free = [strip_span(self._text, (start, end)) for (_, start), (end, _) in pairwise(taken) if start < end]
        start, end = max(free, key=lambda span: span[1] - span[0], default=(0, 0))
        if start < end:
            return start, end
        self.guessed.append((inline.start, inline.end))
        start, end, sibling = claims[first]
        if end - start < 2:
            return None
        space, middle = self._text.rfind(" ", start + 1, end - 1), (start + end) // 2
        left, right = ((start, space), (space + 1, end)) if space >= 0 else ((start, middle), (middle, end))
        own_half, other_half = (left, right) if inline.start < sibling.start else (right, left)
        claims[first] = (*other_half, sibling)
        return own_half

    def _drop_space_at(self, offset: int) -> None:
        place = offset if self._text[offset : offset + 1] == " " else offset - 1
        if place >= 0 and self._text[place] == " ":
            self._replacements[place] = None


def _move_outside_claims(inline: Inline, offset: int, min_offset: int, claims: Claims) -> int:
    """Move an inline with no width out of any sibling's span, to the side that it was on in the source."""
    if (index := bisect_left(claims, offset, key=START)) and offset < claims[index - 1][1]:
        start, end, sibling = claims[index - 1]
        return start if inline.start <= sibling.start and start >= min_offset else end
    return offset


def _locate_objects(passage: Passage, translation: str) -> dict[int, int]:
    """Map the offset of each object or boundary to its offset in the translation. Equal characters keep their order."""
    starts = [inline.start for inline in passage.inlines if inline.role in ROLES_WITH_A_CHARACTER]
    if not starts:
        return {}
    places: dict[str, deque[int]] = {passage.text[start]: deque() for start in starts}
    for offset, character in enumerate(translation):
        if character in places:
            places[character].append(offset)
    matched = {offset: queue.popleft() for offset, queue in enumerate(map(places.get, passage.text)) if queue}
    return {start: matched[start] for start in starts if start in matched}
