"""Splicing translated passages into a source, and finding afterwards where each part of them went."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from dragoman.formats.passage import MarkedText, Passage, Piece
from dragoman.text.edits import END, START, Edit, Edited, Span, shift_span

CHUNK_CHARACTERS = 1 << 20

Escaper = Callable[[str], Edited]  # writes text in a format's syntax, with an edit for each escape


class Spelling(NamedTuple):
    """A passage's translation in a format's syntax, part by part, so that its words can be found in the result."""

    parts: Sequence[Edited | str]  # for each part of the marked text: its text with the escapes, or its markup
    quote: str = ""  # to write before and after
    suffix: str = ""  # markup to add at the end

    def __str__(self) -> str:
        return self.quote + "".join(map(spelled, self.parts)) + self.quote + self.suffix


class WrittenPart(NamedTuple):
    """The place of one part of a marked text in the result."""

    span: Span
    escaped: Edited | None  # None for markup

    def locate(self, span: Span) -> Span:
        """Map a span of this part's text to the result. Markup has no inside."""
        return shift_span(self.escaped.to_edited(span), self.span[0]) if self.escaped else self.span


class WrittenPassage:
    """Maps spans of a passage's translation to the result."""

    def __init__(self, origins: Sequence[Span], parts: Sequence[WrittenPart]) -> None:
        """Take the place of each part of the marked text, in the translation and in the result."""
        pairs = zip(origins, parts, strict=True)
        self._parts = sorted(((start, end, part) for (start, end), part in pairs if start < end), key=START)
        self._start = parts[0].span[0] if parts else 0

    def locate(self, span: Span) -> Span:
        """Return the span from the first character to the last, with any tags between them and none around them."""
        start, end = span
        before, begun = bisect_right(self._parts, start, key=END), bisect_left(self._parts, end, key=START)
        places = [
            part.locate((max(start, first) - first, min(end, last) - first))
            for first, last, part in self._parts[before:begun]
        ]
        if places:
            return min(map(START, places)), max(map(END, places))
        # The span is empty, or is a space that a break replaced
        return (self._parts[before - 1][2].span[1] if before else self._start,) * 2


class _Replacement(NamedTuple):
    start: int
    end: int
    text: str
    passage: Passage | None = None


class Splicer:
    """A source with replacements, which may nest: a translated attribute is part of a tag in its paragraph."""

    def __init__(self, source: str, edits: Iterable[Edit] = (), passages: Iterable[Passage] = ()) -> None:
        """Take the edits outside the passages, and the passages that `replace` will be called for."""
        self._source = source
        self._replacements = {edit.start: [_Replacement(*edit)] for edit in edits}  # by start, the shortest first
        self._starts = sorted({*self._replacements, *(passage.span[0] for passage in passages)})
        self._spellings: dict[Passage, tuple[MarkedText, Spelling]] = {}

    def replace(self, passage: Passage, translation: MarkedText, written: Spelling | str) -> None:
        """Replace a passage, after any that lie inside it. Only words written as a `Spelling` can be found again."""
        self._replacements.setdefault(passage.span[0], []).append(_Replacement(*passage.span, str(written), passage))
        if isinstance(written, Spelling):
            self._spellings[passage] = translation, written

    def splice(self, span: Span) -> str:
        """Return part of the source, with the replacements made so far."""
        return "".join(self.splice_in_chunks(span))

    def splice_in_chunks(self, span: Span) -> Iterator[str]:
        """Yield the same as `splice` in chunks, so that a large source need not be copied all at once."""
        done = span[0]
        for replacement in chain(self._find_replacements(span), [_Replacement(span[1], span[1], "")]):
            for start in range(done, replacement.start, CHUNK_CHARACTERS):
                yield self._source[start : min(start + CHUNK_CHARACTERS, replacement.start)]
            yield replacement.text
            done = replacement.end

    def locate_parts(self, passage: Passage) -> list[WrittenPart]:
        """Return the place in the result of each part of a replaced passage's marked text."""
        return self._layout[0][passage]

    def locate_copied(self, span: Span) -> Span:
        """Map a span of the source, whose first and last characters were copied unchanged, to the result."""
        copied = self._layout[1]
        first, last = (copied[max(0, bisect_right(copied, at, key=START) - 1)] for at in (span[0], span[1] - 1))
        start = span[0] + first[1]
        return start, max(start, span[1] + last[1])

    @cached_property
    def _layout(self) -> tuple[dict[Passage, list[WrittenPart]], list[tuple[int, int]]]:
        """The parts of each replaced passage; and the start of each copied stretch, with how far it has moved."""
        parts: dict[Passage, list[WrittenPart]] = {}
        copied = [(0, 0)]
        stack = [
            ((0, len(self._source)), 0)
        ]  # spans of the source that were spliced, each with its place in the result
        while stack:
            (done, end), offset = stack.pop()
            for replacement in [*self._find_replacements((done, end)), _Replacement(end, end, "")]:
                if done < replacement.start:
                    copied.append((done, offset - done))
                offset += replacement.start - done
                if (passage := replacement.passage) and passage in self._spellings:
                    translation, spelling = self._spellings[passage]
                    parts[passage] = list(_locate_spelling(spelling, offset))
                    stack += [
                        ((part.start, part.end), written.span[0])
                        for part, written in zip(translation, parts[passage], strict=True)
                        if isinstance(part, Piece) and part.markup is None
                    ]
                done, offset = replacement.end, offset + len(replacement.text)
        return parts, sorted(copied)

    def _find_replacements(self, span: Span) -> Iterator[_Replacement]:
        """Yield the outermost replacements inside a span of the source, in order."""
        done, end = span
        for start in self._starts[bisect_left(self._starts, done) : bisect_right(self._starts, end)]:
            fitting = [replacement for replacement in self._replacements.get(start, ()) if replacement.end <= end]
            if start >= done and fitting:
                yield fitting[-1]
                done = fitting[-1].end


def respell(text: str, by_character: Mapping[str, str], by_offset: Mapping[int, str]) -> Edited:
    """Escape a text a character at a time. A spelling in `by_offset` overrules one in `by_character`."""
    spellings = {}
    for character, spelling in by_character.items():
        at = text.find(character) if spelling != character else -1
        while at >= 0:
            spellings[at] = spelling
            at = text.find(character, at + 1)
    spellings.update(by_offset)
    return Edited(text, [Edit(at, at + 1, spellings[at]) for at in sorted(spellings) if spellings[at] != text[at]])


def _locate_spelling(spelling: Spelling, offset: int) -> Iterator[WrittenPart]:
    offset += len(spelling.quote)
    for part in spelling.parts:
        start, offset = offset, offset + len(spelled(part))
        yield WrittenPart((start, offset), part if isinstance(part, Edited) else None)


def spelled(part: Edited | str) -> str:
    """Return what is written for one part of a `Spelling`."""
    return part if isinstance(part, str) else part.text
