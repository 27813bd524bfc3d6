"""What every format yields: passages of plain text, each with the markup that stands in it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import cycle
from operator import attrgetter

from dragoman.text.edits import Span
from dragoman.text.protected import NOUNS

LINE_GOES_ON = re.compile(r"[^.!?:\s]")


class Role(Enum):
    TEXT = auto()
    OPEN = auto()  # with the CLOSE of the same name, it goes round the translation of its words
    CLOSE = auto()
    OBJECT = auto()  # stands in its sentence as a noun does: code, a field
    MARK = auto()  # has no part in the sentence, and stays beside its word: a comment, a footnote's number
    FIGURE = auto()  # an OBJECT in the midst of words, and a MARK at their edge: an image
    EDGE = auto()  # ends a sentence: a tab
    CUT = auto()  # stands between two words, about as far along: the change from one subtitle to the next
    BREAK = auto()  # a forced line break: a CUT if the sentence goes on after it, or else an EDGE
    SPACE = auto()  # a space that is spelled otherwise, as where a line wraps. It is kept if there is a space for it


@dataclass(eq=False, slots=True)
class Piece:
    role: Role
    start: int  # in the source
    end: int
    text: str = ""  # what TEXT says, or the name of an OPEN or CLOSE
    markup: tuple[Span | str, ...] | None = None  # what to write, if not the source from `start` to `end`
    stand_ins: range = NOUNS  # for an OBJECT


Written = list[str | Piece]  # a passage's translation, with its markup in place


@dataclass(eq=False, slots=True)
class Inline:
    """Markup, and the part of a passage's text that it holds or stands for."""

    role: Role
    piece: Piece
    start: int
    end: int
    closing: Piece | None = None
    children: list["Inline"] = field(default_factory=list)


class Passage:
    """A paragraph, a heading or the like. In `text`, each object is one character that the model never sees."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces, self.span = pieces, (pieces[0].start, pieces[-1].end)
        self.inlines: list[Inline] = []  # every one, each after its parent
        self.outermost: list[Inline] = []
        self.spaces: list[Inline] = []
        self._starts: list[int] = []  # of each piece, in the text
        self.text = "".join(self._read())

    def in_source(self, span: Span) -> Span:
        first, last = (max(0, bisect_right(self._starts, at) - 1) for at in (span[0], span[1] - 1))
        start, end = self.pieces[first].start, self.pieces[last].end
        if is_literal(self.pieces[first]):
            start += span[0] - self._starts[first]
        if is_literal(self.pieces[last]):
            end = self.pieces[last].start + span[1] - self._starts[last]
        return start, max(start, end)

    def _read(self) -> Iterator[str]:
        used = {each for piece in self.pieces if not piece.text.isascii() for each in piece.text}
        stand_ins = {
            codes: cycle(each for each in map(chr, codes) if each not in used)
            for codes in {piece.stand_ins for piece in self.pieces}
        }
        opened: list[Inline] = []
        at, last = 0, ""
        for piece, role in zip(self.pieces, _roles(self.pieces), strict=True):
            self._starts.append(at)
            text = ""
            if role is Role.TEXT:
                text = piece.text
            elif role is Role.OBJECT:
                text = next(stand_ins[piece.stand_ins], "\ufffc")
            elif role is Role.EDGE:
                text = "\n"
            elif role in (Role.SPACE, Role.CUT) and last != " ":
                text = " "
            if role is Role.CLOSE:
                inline = opened.pop()
                inline.end, inline.closing = at, piece
            elif role is Role.SPACE and text:
                self.spaces.append(Inline(role, piece, at, at + 1))
            elif role is not Role.TEXT:
                self.inlines.append(Inline(Role.MARK if role is Role.SPACE else role, piece, at, at + len(text)))
                (opened[-1].children if opened else self.outermost).append(self.inlines[-1])
                if role is Role.OPEN:
                    opened.append(self.inlines[-1])
            at, last = at + len(text), text[-1:] or last
            yield text


def is_literal(piece: Piece) -> bool:
    """Whether it is text that the source spells as it is, with no escape."""
    return piece.role is Role.TEXT and piece.end - piece.start == len(piece.text)


def has_words(pieces: Sequence[Piece]) -> bool:
    return any(any(map(str.isalpha, piece.text)) for piece in pieces if piece.role is Role.TEXT)


def _roles(pieces: Sequence[Piece]) -> list[Role]:
    """With each role settled that depends on its neighbours. A tag whose partner is missing or crossed is a MARK."""
    roles = list(map(attrgetter("role"), pieces))
    opened: list[int] = []
    resolve_model_name: dict[str, list[int]] = {}
    for number, piece in enumerate(pieces):
        if piece.role is Role.OPEN:
            opened.append(number)
            resolve_model_name.setdefault(piece.text, []).append(number)
        if piece.role in (Role.OPEN, Role.CLOSE):
            roles[number] = Role.MARK
        if piece.role is Role.CLOSE and resolve_model_name.get(piece.text):
            partner = resolve_model_name[piece.text][-1]
            while opened and opened[-1] >= partner:
                resolve_model_name[pieces[opened.pop()].text].pop()
            roles[partner], roles[number] = Role.OPEN, Role.CLOSE
    if Role.FIGURE in roles or Role.BREAK in roles:
        before, after = list(_neighbours(pieces, -1)), list(_neighbours(pieces[::-1], 0))[::-1]
        for number, role in enumerate(roles):
            is_within = LINE_GOES_ON.match(before[number]) and after[number]
            if role is Role.FIGURE:
                roles[number] = Role.OBJECT if is_within else Role.MARK
            elif role is Role.BREAK:
                roles[number] = Role.CUT if is_within and after[number].islower() else Role.EDGE
    return roles


def _neighbours(pieces: Sequence[Piece], side: int) -> Iterator[str]:
    """For each piece, the nearest character of the text that came before it on its line, but for white space."""
    nearest = ""
    for piece in pieces:
        yield nearest
        if piece.role is Role.TEXT and (text := piece.text.strip()):
            nearest = text[side]
        elif piece.role in (Role.OBJECT, Role.EDGE, Role.BREAK):
            nearest = "X" if piece.role is Role.OBJECT else ""
