"""Passages, the unit of translation in every format: plain text for the model, and the markup that was in it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import cycle, groupby

from dragoman.text.edits import Span
from dragoman.text.protected import NOUN_STAND_INS
from dragoman.text.scripts import UNSPACED

MID_SENTENCE = re.compile(r"[^.!?:\s]")  # a character after which the sentence goes on
ASCII_LETTER = re.compile("[A-Za-z]")
PROSE = re.compile(rf"(?<!\S)(?:[^\W\d_]{{1,30}}+[,;:]? ){{2}}[^\W\d_]{{2}}|[{UNSPACED}]{{5}}")
WORD = re.compile(r"[^\W\d]{4}")  # raised or lowered text with fewer letters is an index or a footnote's number


class Role(Enum):
    """What a piece is to its sentence, which decides where it goes in the translation."""

    TEXT = auto()
    OPEN = auto()  # a start tag. With the CLOSE of the same name, it goes round the translation of its words
    CLOSE = auto()
    OBJECT = auto()  # stands in its sentence as a noun does: code, a field
    MARK = auto()  # is no part of the sentence, and stays beside its word: a comment, a footnote's number
    FIGURE = auto()  # an image: an OBJECT inside a sentence, and a MARK at its start or end
    BOUNDARY = auto()  # ends a sentence: a tab
    CUT = auto()  # goes between two words, about as far through the sentence: the change to the next subtitle
    BREAK = auto()  # a forced line break: a CUT if the sentence goes on after it, or else a BOUNDARY
    SPACE = auto()  # a space written another way, as where a line wraps. Kept if the translation has a space near it


@dataclass(eq=False, slots=True)
class Piece:
    """A stretch of the source with one role: text, a tag, a line break and so on."""

    role: Role
    start: int  # in the source
    end: int
    text: str = ""  # the unescaped text of a TEXT, or the name of markup
    markup: tuple[Span | str, ...] | None = None  # what to write, if not the source from `start` to `end`
    stand_ins: range = NOUN_STAND_INS  # the code points that may stand for an OBJECT in the passage's text
    is_plain_formatting: bool = False  # an OPEN that only changes how words look, and so may be written twice

    @property
    def is_literal(self) -> bool:
        """Whether this is text that the source writes with no escape."""
        return self.role is Role.TEXT and self.end - self.start == len(self.text)

    def output(self) -> tuple[Span | str, ...]:
        return ((self.start, self.end),) if self.markup is None else self.markup


class FlowingText(Piece):
    """Text in which a run of white space counts as one space. It is cut at those only if it is to be translated."""

    __slots__ = ()


MarkedText = list[str | Piece]  # a passage's translation, with the pieces of markup in their places


@dataclass(eq=False, slots=True)
class Inline:
    """A node in a passage's tree of markup, with the span of the passage's text that it holds or stands for."""

    role: Role
    piece: Piece
    start: int
    end: int
    closing: Piece | None = None
    children: list["Inline"] = field(default_factory=list)


class Passage:
    """A paragraph, a heading or the like. In `text`, each object is one stand-in character, which is later masked."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces, self.span = pieces, (pieces[0].start, pieces[-1].end)
        self.offset = 0  # in the source, of what the pieces' own offsets count from
        self.inlines: list[Inline] = []  # the whole tree, parents before their children
        self.roots: list[Inline] = []
        self.spaces: list[Inline] = []
        self._starts: list[int] = []  # of each piece, in `text`
        self.text = "".join(self._build())

    def source_span(self, span: Span) -> Span:
        """Convert a span of `text` to a span of the document's source."""
        first, last = (max(0, bisect_right(self._starts, offset) - 1) for offset in (span[0], span[1] - 1))
        start, end = self.pieces[first].start, self.pieces[last].end
        if self.pieces[first].is_literal:
            start += span[0] - self._starts[first]
        if self.pieces[last].is_literal:
            end = self.pieces[last].start + span[1] - self._starts[last]
        return self.offset + start, self.offset + max(start, end)

    def _build(self) -> Iterator[str]:
        """Yield each piece's share of `text`, and build the tree of inlines on the way."""
        stand_ins = _StandIns(self.pieces)
        stack: list[Inline] = []
        offset, last_character = 0, ""
        for piece, role in zip(self.pieces, _resolve_roles(self.pieces), strict=True):
            self._starts.append(offset)
            if role is Role.TEXT:
                offset, last_character = offset + len(piece.text), piece.text[-1:] or last_character
                yield piece.text
                continue
            text = ""
            if role is Role.OBJECT:
                text = stand_ins.take(piece.stand_ins)
            elif role is Role.BOUNDARY:
                text = "\n"
            elif role in (Role.SPACE, Role.CUT) and last_character != " ":
                text = " "
            if role is Role.CLOSE:
                inline = stack.pop()
                inline.end, inline.closing = offset, piece
            elif role is Role.SPACE and text:
                self.spaces.append(Inline(role, piece, offset, offset + 1))
            else:
                inline = Inline(Role.MARK if role is Role.SPACE else role, piece, offset, offset + len(text))
                self.inlines.append(inline)
                (stack[-1].children if stack else self.roots).append(inline)
                if role is Role.OPEN:
                    stack.append(inline)
            offset, last_character = offset + len(text), text[-1:] or last_character
            yield text


class _StandIns:
    """Hands out the characters that stand for a passage's objects, avoiding any that its text has."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._unused: dict[range, Iterator[str]] = {}

    def take(self, codes: range) -> str:
        if codes not in self._unused:
            used = {character for piece in self._pieces if not piece.text.isascii() for character in piece.text}
            self._unused[codes] = cycle(character for character in map(chr, codes) if character not in used)
        return next(self._unused[codes], "\ufffc")


def has_letter(text: str) -> bool:
    return ASCII_LETTER.search(text) is not None or (not text.isascii() and any(map(str.isalpha, text)))


def is_prose(text: str) -> bool:
    """Say whether a text has three words in a row, and so is more than a name or a label."""
    return PROSE.search(text) is not None


def has_words(pieces: Sequence[Piece]) -> bool:
    return any(has_letter(piece.text) for piece in pieces if piece.role is Role.TEXT)


def join_strings(parts: MarkedText) -> MarkedText:
    """Join each run of neighbouring strings into one."""
    groups = groupby(parts, key=lambda part: isinstance(part, str))
    return [part for is_text, group in groups for part in (["".join(map(str, group))] if is_text else group)]


def depth_change(piece: Piece) -> int:
    return 1 if piece.role is Role.OPEN else -1 if piece.role is Role.CLOSE else 0


def _resolve_roles(pieces: Sequence[Piece]) -> list[Role]:
    """Decide the roles that depend on context: FIGURE, BREAK, and tags, which are MARKs unless paired and nested."""
    roles = [piece.role for piece in pieces]
    stack: list[int] = []
    open_by_name: dict[str, list[int]] = {}
    tags = (Role.OPEN, Role.CLOSE)
    for index, piece in enumerate(pieces):
        if piece.role not in tags:
            continue
        roles[index] = Role.MARK
        if piece.role is Role.OPEN:
            stack.append(index)
            open_by_name.setdefault(piece.text, []).append(index)
        elif open_by_name.get(piece.text):
            partner = open_by_name[piece.text][-1]
            while stack and stack[-1] >= partner:
                open_by_name[pieces[stack.pop()].text].pop()
            roles[partner], roles[index] = Role.OPEN, Role.CLOSE
    if Role.FIGURE in roles or Role.BREAK in roles:
        before, after = list(_nearest_characters(pieces, -1)), list(_nearest_characters(pieces[::-1], 0))[::-1]
        for index, role in enumerate(roles):
            is_mid_sentence = MID_SENTENCE.match(before[index]) and after[index]
            if role is Role.FIGURE:
                roles[index] = Role.OBJECT if is_mid_sentence else Role.MARK
            elif role is Role.BREAK:
                roles[index] = Role.CUT if is_mid_sentence and after[index].islower() else Role.BOUNDARY
    return roles


def _nearest_characters(pieces: Sequence[Piece], side: int) -> Iterator[str]:
    """Yield, for each piece, the character at index `side` of the last text before it on its line, ignoring spaces."""
    nearest = ""
    for piece in pieces:
        yield nearest
        if piece.role is Role.TEXT and (text := piece.text.strip()):
            nearest = text[side]
        elif piece.role in (Role.OBJECT, Role.BOUNDARY, Role.BREAK):
            nearest = "X" if piece.role is Role.OBJECT else ""  # an object counts as a name
