"""The base class of documents that are a ZIP of parts: those with text are translated, and the others are copied."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar, TypeVar

from dragoman.errors import DragomanError, quoted
from dragoman.formats import base
from dragoman.formats.base import DocumentOptions, TextDocument
from dragoman.formats.markup.xml_tree import DECLARED_ENCODING
from dragoman.formats.passage import Passage, Piece, Role
from dragoman.formats.zip_package import ZipPackage
from dragoman.text.edits import Span
from dragoman.text.encoding import Decoded

Part = TypeVar("Part", bound=TextDocument)


class ZippedDocument(ABC):
    """A zipped document. A subclass finds the parts with text, and the limits apply to all of them together."""

    NAME: ClassVar[str]  # for messages
    PROGRAM: ClassVar[str]  # one that can save such a file again, for messages

    def __init__(self, content: bytes, options: DocumentOptions) -> None:
        self.options = options
        self.warnings: base.Warnings = []
        self.passages: list[Passage] = []
        self.skipped: list[Passage] = []
        self.guessed_encoding: str | None = None
        self._package = ZipPackage(content, options.max_unpacked, kind=self.NAME, program=self.PROGRAM)
        self._parts: dict[str, tuple[Decoded, TextDocument]] = {}  # those to write again, by name in the ZIP
        self._owners: dict[Passage, tuple[str, TextDocument | None]] = {}  # each one's label and part
        self._character_count = self._markup_count = 0
        self._find_parts()

    def write(self, translations: base.Translations, languages: base.Languages) -> bytes:
        parts = self._parts.items()
        content = self._package.rewrite(
            {
                name: decoded.encode_chunks(part.write_in_chunks(translations, languages))
                for name, (decoded, part) in parts
            }
        )
        self.warnings += [warning for _, part in self._parts.values() for warning in part.warnings]
        return content

    def location(self, passage: Passage, span: Span) -> str:
        label, part = self._owners[passage]
        return f"{label}, {part.location(passage, span)}" if part else label

    @abstractmethod
    def _find_parts(self) -> None:
        """Call `_add_part` for each part with text, in the order of reading."""

    def _add_part(self, name: str, label: str, parse: Callable[[str, DocumentOptions], Part]) -> Part:
        """Parse a part that is to be translated. Warnings call it by its `label`, such as "slide 3"."""
        return self._add_parsed_part(name, label, *self._parse_part(name, parse))

    def _add_parsed_part(self, name: str, label: str, decoded: Decoded, part: Part) -> Part:
        part.charset, self._parts[name] = decoded.charset, (decoded, part)
        self.guessed_encoding = self.guessed_encoding or decoded.guessed_encoding
        passages, skipped = part.passages, part.skipped[: base.MAX_SKIPPED - len(self.skipped)]
        self.passages += passages
        self.skipped += skipped
        self._owners |= dict.fromkeys([*passages, *skipped], (label, part))
        self._character_count += part.character_count
        base.check_characters(self._character_count, self.options)
        return part

    def _read_part(self, name: str, parse: Callable[[str, DocumentOptions], Part]) -> Part:
        """Parse a part that is only consulted, such as the list of styles."""
        return self._parse_part(name, parse)[1]

    def _report_skipped(self, label: str, text: str) -> None:
        """Warn of prose that stays as it is, outside the parts that are translated."""
        if len(self.skipped) < base.MAX_SKIPPED:
            self.skipped.append(Passage([Piece(Role.TEXT, 0, 0, text[: base.MAX_SKIPPED_CHARACTERS])]))
            self._owners[self.skipped[-1]] = label, None

    def _count_markup(self, name: str, content: bytes) -> int:
        return content.count(b"<")

    def _parse_part(self, name: str, parse: Callable[[str, DocumentOptions], Part]) -> tuple[Decoded, Part]:
        content = self._package.read(name)
        self._markup_count += self._count_markup(name, content)
        base.check_markup(self._markup_count, self.options)
        with _name_part_in_errors(name):
            decoded = base.decode_document(content, DECLARED_ENCODING)
            del content  # a large part is then held once, and not twice, while it is parsed
            return decoded, parse(decoded.text, self.options)


@contextmanager
def _name_part_in_errors(name: str) -> Iterator[None]:
    try:
        yield
    except DragomanError as error:
        raise error.reworded(f"In {quoted(name)}: {error.message}") from None
