"""The one interface of all formats, and what the text formats share: finding lines, and splicing into the source."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

from dragoman.errors import DragomanError
from dragoman.formats.passage import Passage, Piece, Role, Written, has_words, is_literal
from dragoman.text.edits import Edit, Span
from dragoman.text.warnings import WarningCode

LINE_END = re.compile(r"\r\n|\r|\n")
LINE = re.compile(r"([^\r\n]*+)(?:\r\n|\r|\n)|([^\r\n]++)")
COLLAPSIBLE = re.compile(r"[ \t\r\n\f]{2,}+|[\t\r\n\f]|^ | \Z")

Languages = tuple[str, str]
Translations = Mapping[Passage, Written]  # of the passages that changed
Writer = Callable[[Passage, Written], str]


class Hints(NamedTuple):
    """Where sentences end in markup, if the caller knows better."""

    lines_end_sentences: bool = False
    blocks: Collection[str] = ()  # of XML
    inlines: Collection[str] = ()
    finds_blocks: bool = True  # if not, every element is inline but `blocks`


NO_HINTS = Hints()


@dataclass(frozen=True)
class DocumentOptions:
    max_characters: int
    max_depth: int
    max_markup: int
    max_unpacked: int
    ignore_tags: Collection[str] = ()
    hints: Hints = NO_HINTS


class Document(Protocol):
    """Yields passages, and takes their translations back."""

    @property
    def passages(self) -> list[Passage]: ...

    @property
    def warnings(self) -> list[tuple[WarningCode, Passage | None]]:
        """The codes of the warnings that reading and writing gave."""

    def write(self, translations: Translations, languages: Languages) -> str | bytes: ...

    def location(self, passage: Passage, span: Span) -> str:
        """Where a reader finds this part of a passage's text."""


class TextDocument(ABC):
    """Its parser only finds the passages. All that lies between them is copied from the source."""

    NAME: ClassVar[str]
    SIGNS: ClassVar[str] = "\n\r"  # each can make work for the parser

    def __init__(self, source: str, options: DocumentOptions) -> None:
        self.source, self.options = source, options
        self.charset: str | None = None  # for the declarations to name, if it is saved in another encoding
        self.warnings: list[tuple[WarningCode, Passage | None]] = []
        self._writers: dict[Passage, Writer] = {}
        self._edits: dict[int, Edit] = {}
        self._edit_starts: list[int] = []
        self.characters = 0  # to translate
        check_markup(self.count_markup(source), options)
        self._read()

    @classmethod
    def count_markup(cls, source: str) -> int:
        return sum(map(source.count, cls.SIGNS)) - source.count("\r\n") * ("\r" in cls.SIGNS)

    @property
    def passages(self) -> list[Passage]:
        return sorted(self._writers, key=lambda passage: passage.span[0])

    def write(self, translations: Translations, languages: Languages) -> str:
        self._edits = {edit.start: edit for edit in self._other_edits(translations, languages)}
        changed = [passage for passage in self._writers if passage in translations]
        self._edit_starts = sorted({*self._edits, *(passage.span[0] for passage in changed)})
        # The shortest first: an attribute's translation is part of a tag in its paragraph's.
        for passage in sorted(changed, key=lambda passage: passage.span[1] - passage.span[0]):
            self._edits[passage.span[0]] = Edit(*passage.span, self._writers[passage](passage, translations[passage]))
        return self.spliced((0, len(self.source)))

    def location(self, passage: Passage, span: Span) -> str:
        return f"line {self.line(passage.in_source(span)[0])}"

    def line(self, at: int) -> int:
        return bisect_right(self._line_starts, at)

    @cached_property
    def line_end(self) -> str:
        first = LINE_END.search(self.source)
        return first[0] if first else "\n"

    def spliced(self, span: Span) -> str:
        """Part of the source, with what has been rewritten in it so far."""
        parts, (done, end), starts = [], span, self._edit_starts
        for start in starts[bisect_left(starts, done) : bisect_right(starts, end)]:
            if start >= done and (edit := self._edits.get(start)) and edit.end <= end:
                parts += [self.source[done:start], edit.text]
                done = edit.end
        return "".join([*parts, self.source[done:end]])

    def markup(self, piece: Piece) -> str:
        parts = ((piece.start, piece.end),) if piece.markup is None else piece.markup
        return "".join(part if isinstance(part, str) else self.spliced(part) for part in parts)

    def joined(self, written: Written, escape: Callable[[str], str]) -> str:
        return "".join(escape(each) if isinstance(each, str) else self.markup(each) for each in written)

    def spellings(self, passage: Passage) -> dict[str, str]:
        """How the source wrote each sign of the passage: as it is, or by an escape such as `&nbsp;`."""
        texts = [piece for piece in passage.pieces if piece.role is Role.TEXT]
        literal = {sign: sign for piece in texts if is_literal(piece) for sign in set(piece.text)}
        escaped = {piece.text: self.source[piece.start : piece.end] for piece in texts if not is_literal(piece)}
        return literal | {
            sign: escaped[sign] for sign in escaped if len(sign) == 1 and sign.strip(" ") and not sign.isalnum()
        }

    @abstractmethod
    def _read(self) -> None: ...

    def _other_edits(self, translations: Translations, languages: Languages) -> Iterable[Edit]:
        """Those outside the passages, as of the declared language."""
        return ()

    def _add_passage(self, pieces: list[Piece], writer: Writer) -> Passage | None:
        if not has_words(pieces):
            return None
        self.characters += sum(len(piece.text) for piece in pieces if piece.role is Role.TEXT)
        check_characters(self.characters, self.options)
        passage = Passage(pieces)
        self._writers[passage] = writer
        return passage

    def _text(self, start: int, end: int) -> list[Piece]:
        return [Piece(Role.TEXT, start, end, self.source[start:end])] if start < end else []

    def _flowing_text(self, start: int, end: int, text: str | None = None) -> Iterator[Piece]:
        """Text in which any run of white space is one space. `text` stands for the source, and is as long."""
        text, done = self.source[start:end] if text is None else text, 0
        for space in COLLAPSIBLE.finditer(text):
            if done < space.start():
                yield Piece(Role.TEXT, start + done, start + space.start(), text[done : space.start()])
            is_edge = self.options.hints.lines_end_sentences and LINE_END.search(space[0])
            yield Piece(Role.EDGE if is_edge else Role.SPACE, start + space.start(), start + space.end())
            done = space.end()
        if done < len(text):
            yield Piece(Role.TEXT, start + done, end, text[done:])

    def _lines(self) -> Iterator[tuple[int, str]]:
        """Each line's start, and its text without its end."""
        return ((line.start(), line[1] or line[2] or "") for line in LINE.finditer(self.source))

    def _damaged(self, at: int, cause: str) -> DragomanError:
        return DragomanError("damaged_document", f"This is not valid {self.NAME}. Line {self.line(at)}: {cause}.")

    def _check_depth(self, depth: int, at: int) -> None:
        if depth > self.options.max_depth:
            message = f"Line {self.line(at)} is nested past the limit of {self.options.max_depth} levels."
            raise DragomanError("document_too_deep", f"{message} Close its tags, or raise --max-depth.")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in LINE_END.finditer(self.source))]


def check_characters(count: int, options: DocumentOptions) -> None:
    if count > options.max_characters:
        message = f"The text to translate is past the limit of {options.max_characters:,} characters. Send it in parts."
        raise DragomanError("text_too_long", message)


def check_markup(count: int, options: DocumentOptions) -> None:
    if count > options.max_markup:
        message = f"There are {count:,} tags, lines or other signs of markup, and the limit is {options.max_markup:,}."
        raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-markup.")
