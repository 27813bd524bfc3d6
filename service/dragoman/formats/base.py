"""The interface of all formats, and the base class of those that are text files."""

import re
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import ClassVar, NamedTuple, Protocol

from dragoman.errors import DragomanError
from dragoman.formats.passage import FlowingText, MarkedText, Passage, Piece, Role, has_letter, has_words
from dragoman.formats.writing import Escaper, Spelling, Splicer
from dragoman.text.edits import Edit, Span
from dragoman.text.encoding import LINE_END, Decoded, DecodeError, decode
from dragoman.text.languages import canonical_language
from dragoman.text.warnings import WarningCode

LINE = re.compile(r"([^\r\n]*+)(?:\r\n|\r|\n)|([^\r\n]++)")
SPACES = " \t\r\n\f"
# Any white space but a single space between words. It begins with a set of characters, which is quick to search for.
COLLAPSIBLE_SPACE = re.compile(rf"[{SPACES}](?:[{SPACES}]++|(?<! )|(?<=\A )|\Z)")
MAX_SKIPPED = 100  # warnings about prose that stays as it is, in one document
MAX_SKIPPED_CHARACTERS = 200  # kept of each, for an excerpt

Translations = Mapping[Passage, MarkedText]  # only of the passages that changed
Writer = Callable[[Passage, MarkedText], Spelling | str]  # writes a passage's translation in the format's syntax
Warnings = list[tuple[WarningCode, Passage | None]]  # with no passage, a warning is about the whole document


class Languages(NamedTuple):
    source: str
    target: str


class Hints(NamedTuple):
    """A caller's own rules for where sentences end in markup."""

    lines_end_sentences: bool = False
    blocks: Collection[str] = ()  # XML elements that end a sentence
    inlines: Collection[str] = ()  # XML elements that do not
    finds_blocks: bool = True  # if False, every element is inline except `blocks`


NO_HINTS = Hints()


@dataclass(frozen=True)
class DocumentOptions:
    """The limits on a document, and the caller's choices of how to read it."""

    max_characters: int
    max_depth: int
    max_markup: int
    max_unpacked: int
    ignore_tags: Collection[str] = ()
    hints: Hints = NO_HINTS
    target: str = "en"  # the language to translate into, which decides the plural forms that a message needs


class Document(Protocol):
    """A parsed document. It offers passages to translate, and writes itself again with their translations."""

    warnings: Warnings  # from `write`
    skipped: list[Passage]  # prose that the format's reader found, but cannot translate
    guessed_encoding: str | None

    @property
    def passages(self) -> list[Passage]: ...

    def write(self, translations: Translations, languages: Languages) -> str | bytes: ...

    def location(self, passage: Passage, span: Span) -> str:
        """Say where a person finds this part of a passage's text, such as "line 3"."""


class TextDocument(ABC):
    """A document that is text. A subclass only finds the passages; all else is copied from the source unchanged."""

    NAME: ClassVar[str]  # for messages
    MARKUP_CHARACTERS: ClassVar[str] = "\n\r"  # each makes work for the parser, so `max_markup` limits their number
    ENCODING_DECLARATION: ClassVar[re.Pattern[str] | None] = None  # captures the encoding that a file declares

    def __init__(self, source: str, options: DocumentOptions) -> None:
        self.source, self.options = source, options
        self.charset: str | None = None  # what `write` puts in the encoding declarations, if they must change
        self.encoding = "utf-8"  # that of the file which the translation is saved in
        self.guessed_encoding: str | None = None
        self.warnings: Warnings = []
        self.skipped: list[Passage] = []
        self.character_count = 0  # of the text to translate
        self.markup_count = self.count_markup(source)
        self._early_count = 0  # see `_count_early`
        self._writers: dict[Passage, Writer] = {}
        self.splicer = Splicer(source)  # knows where everything went in the last `write`
        check_markup(self.markup_count, options)
        self._find_passages()

    @classmethod
    def count_markup(cls, source: str) -> int:
        count = sum(map(source.count, cls.MARKUP_CHARACTERS))
        return count - source.count("\r\n") if "\r" in cls.MARKUP_CHARACTERS else count

    @property
    def passages(self) -> list[Passage]:
        return sorted(self._writers, key=lambda passage: passage.span[0])

    def write(self, translations: Translations, languages: Languages) -> str:
        """Return the source with each translated passage replaced."""
        return "".join(self.write_in_chunks(translations, languages))

    def write_in_chunks(self, translations: Translations, languages: Languages) -> Iterator[str]:
        changed = [passage for passage in self._writers if passage in translations]
        self.splicer = Splicer(self.source, self._metadata_edits(languages), changed)
        # Shortest first, because passages nest: a translated attribute is part of a tag in its paragraph.
        for passage in sorted(changed, key=lambda passage: passage.span[1] - passage.span[0]):
            self.splicer.replace(passage, translations[passage], self._writers[passage](passage, translations[passage]))
        return self.splicer.splice_in_chunks((0, len(self.source)))

    def location(self, passage: Passage, span: Span) -> str:
        return f"line {self._line_number(passage.source_span(span)[0])}"

    @abstractmethod
    def _find_passages(self) -> None:
        """Parse the source, and call `_add_passage` for each passage."""

    def _add_passage(self, pieces: list[Piece], writer: Writer) -> Passage | None:
        if not has_words(pieces):
            return None
        self.character_count += sum(len(piece.text) for piece in pieces if piece.role is Role.TEXT)
        check_characters(self.character_count, self.options)
        passage = Passage(pieces)
        self._writers[passage] = writer
        return passage

    def _report_skipped(self, start: int, end: int, text: str | None = None) -> None:
        """Warn that the prose in this span stays as it is. `text` is its plain text, if the source has markup."""
        if len(self.skipped) < MAX_SKIPPED:
            text = self.source[start : min(end, start + MAX_SKIPPED_CHARACTERS)] if text is None else text
            self.skipped.append(Passage([Piece(Role.TEXT, start, end, text[:MAX_SKIPPED_CHARACTERS])]))

    def _count_early(self, piece: Piece) -> None:
        """Check the limit on characters before a passage is complete. A text with a letter is sure to count."""
        if piece.role is Role.TEXT and has_letter(piece.text):
            self._early_count += _count_least_characters(piece)
            check_characters(self._early_count, self.options)

    def _literal_text(self, start: int, end: int) -> list[Piece]:
        return [Piece(Role.TEXT, start, end, self.source[start:end])] if start < end else []

    def _flowing_text(self, start: int, end: int, text: str | None = None) -> list[Piece]:
        """Return text for `_cut_at_spaces` to cut later. `text` replaces the source, at equal length."""
        return [FlowingText(Role.TEXT, start, end, text or self.source[start:end])] if start < end else []

    def _cut_at_spaces(self, pieces: list[Piece]) -> list[Piece]:
        """Make a piece of each collapsible space in flowing text. Returns nothing if there is nothing to translate."""
        if not has_words(pieces):
            return []
        count = sum(_count_least_characters(piece) for piece in pieces if piece.role is Role.TEXT)
        check_characters(self.character_count + count, self.options)
        result: list[Piece] = []
        for piece in pieces:
            result += self._cut_text(piece.start, piece.text) if isinstance(piece, FlowingText) else (piece,)
        return result

    def _cut_text(self, start: int, text: str) -> Iterator[Piece]:
        done = 0
        for space in COLLAPSIBLE_SPACE.finditer(text):
            if done < space.start():
                yield Piece(Role.TEXT, start + done, start + space.start(), text[done : space.start()])
            ends_sentence = self.options.hints.lines_end_sentences and LINE_END.search(space[0])
            yield Piece(Role.BOUNDARY if ends_sentence else Role.SPACE, start + space.start(), start + space.end())
            done = space.end()
        if done < len(text):
            yield Piece(Role.TEXT, start + done, start + len(text), text[done:])

    def _lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's offset, and its text without the line end."""
        return ((line.start(), line[1] or line[2] or "") for line in LINE.finditer(self.source))

    def _syntax_error(self, offset: int, cause: str) -> DragomanError:
        message = f"This is not valid {self.NAME}. Line {self._line_number(offset)}: {cause}."
        return DragomanError("damaged_document", message)

    def _check_depth(self, depth: int, offset: int) -> None:
        if depth > self.options.max_depth:
            message = f"Line {self._line_number(offset)} is nested past the limit of {self.options.max_depth} levels."
            raise DragomanError("document_too_deep", f"{message} Close its tags, or raise --max-depth.")

    def _line_number(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def _line_starts(self) -> Sequence[int]:
        return array("q", chain([0], map(re.Match.end, LINE_END.finditer(self.source))))

    @cached_property
    def _line_end(self) -> str:
        first = LINE_END.search(self.source)
        return first[0] if first else "\n"

    def _metadata_edits(self, languages: Languages) -> Iterable[Edit]:
        """Return the edits outside the passages: those of the declared language and encoding."""
        return ()

    def _markup_of(self, piece: Piece) -> str:
        return "".join(part if isinstance(part, str) else self.splicer.splice(part) for part in piece.output())

    def _spell_parts(self, translation: MarkedText, escape: Escaper, quote: str = "") -> Spelling:
        return Spelling(
            [escape(part) if isinstance(part, str) else self._markup_of(part) for part in translation], quote
        )

    def _spellings(self, passage: Passage) -> dict[str, str]:
        """Map each character of a passage to how the source wrote it: as itself, or as an escape such as `&nbsp;`."""
        texts = [piece for piece in passage.pieces if piece.role is Role.TEXT]
        literal = "".join(piece.text for piece in texts if piece.is_literal)
        spellings = {character: character for character in set(literal)}
        for piece in texts:
            if not piece.is_literal and len(piece.text) == 1 and piece.text != " " and not piece.text.isalnum():
                spellings[piece.text] = self.source[piece.start : piece.end]
        return spellings


def _count_least_characters(text: Piece) -> int:
    """Count the characters that a piece of text is sure to have once its white space is collapsed."""
    return len(text.text) - (sum(map(text.text.count, SPACES)) if isinstance(text, FlowingText) else 0)


def decode_document(content: bytes, declaration: re.Pattern[str] | None) -> Decoded:
    try:
        return decode(content, declaration)
    except DecodeError as error:
        raise DragomanError(error.code, str(error)) from None


def is_language(code: str, language: str) -> bool:
    return canonical_language(code.strip()) == language


def check_characters(count: int, options: DocumentOptions) -> None:
    if count > options.max_characters:
        message = f"The text to translate is past the limit of {options.max_characters:,} characters. Send it in parts."
        raise DragomanError("text_too_long", message)


def check_markup(count: int, options: DocumentOptions) -> None:
    if count > options.max_markup:
        message = f"The document has {count:,} tags, lines and other markup, and the limit is {options.max_markup:,}."
        raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-markup.")
