"""Word documents. A DOCX file is a ZIP of XML parts: those with text are translated, and the others are copied."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dragoman.errors import DragomanError, quoted
from dragoman.formats import base
from dragoman.formats.markup.xml_tree import DECLARED_ENCODING, XmlSource
from dragoman.formats.office.wordml import WordPart
from dragoman.formats.passage import Passage
from dragoman.formats.zip_package import ENCRYPTED_MESSAGE, ZipPackage
from dragoman.text.edits import Span
from dragoman.text.encoding import OLE_SIGNATURE, Decoded

CONTENT_TYPES = "[Content_Types].xml"
BODY_TYPE = re.compile(r"(?:wordprocessingml|ms-word)\.(?:document|template)(?:\.macroEnabled\w*)?\.main\+xml$")
OTHER_TEXT_TYPE = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes)\+xml$")


class Docx:
    """A Word document. Its passages are those of the body, then of the headers, footers and notes."""

    def __init__(self, content: bytes, options: base.DocumentOptions) -> None:
        if content.startswith(OLE_SIGNATURE):
            if "EncryptedPackage".encode("utf-16-le") in content:
                raise DragomanError("encrypted_document", ENCRYPTED_MESSAGE)
            raise DragomanError("unsupported_format", "This is an old Word file (.doc). Save it as DOCX.")
        self.warnings: base.Warnings = []
        self.guessed_encoding: str | None = None
        self._package = ZipPackage(content, options.max_unpacked, kind="DOCX", program="Word")
        self._parts: dict[str, tuple[Decoded, WordPart]] = {}  # by name in the ZIP
        self._locations: dict[Passage, str] = {}
        kinds = dict(self._find_text_parts(options))
        unpacked = {name: self._package.read(name) for name in kinds}
        base.check_markup(sum(xml.count(b"<") for xml in unpacked.values()), options)
        character_count = 0
        for name, kind in kinds.items():
            with _name_part_in_errors(name):
                decoded = base.decode_document(unpacked.pop(name), DECLARED_ENCODING)
                part = WordPart(decoded.text, options)
            part.charset, self._parts[name] = decoded.charset, (decoded, part)
            self.guessed_encoding = self.guessed_encoding or decoded.guessed_encoding
            self._locations |= {passage: f"{kind}, paragraph {part.paragraphs[passage]}" for passage in part.passages}
            character_count += sum(len(passage.text) for passage in part.paragraphs)
            base.check_characters(character_count, options)
        if sum(part.max_growth for _, part in self._parts.values()) > 2 * options.max_unpacked:
            message = f"Its formatting would take the translation far past the limit of {options.max_unpacked:,} bytes."
            raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")
        self.passages = list(self._locations)

    def write(self, translations: base.Translations, languages: base.Languages) -> bytes:
        return self._package.rewrite(
            {
                name: decoded.encode_chunks(part.write_in_chunks(translations, languages))
                for name, (decoded, part) in self._parts.items()
            }
        )

    def location(self, passage: Passage, span: Span) -> str:
        return self._locations[passage]

    def _find_text_parts(self, options: base.DocumentOptions) -> Iterator[tuple[str, str]]:
        """Yield the name and kind ("body", "header" and so on) of each part with text, the body first."""
        names = {name.lower(): name for name in self._package.names}
        if CONTENT_TYPES.lower() not in names:
            raise DragomanError("unsupported_format", "This is a ZIP file, but not a Word document. Save it as DOCX.")
        content = self._package.read(names[CONTENT_TYPES.lower()])
        with _name_part_in_errors(CONTENT_TYPES):
            xml = base.decode_document(content, DECLARED_ENCODING).text
            types = _ContentTypes(xml, replace(options, max_depth=8)).by_part
        bodies = [(part, "body") for part in types if BODY_TYPE.search(types[part])]
        if not bodies:
            raise DragomanError("unsupported_format", "This Office file is not a Word document. Save it as DOCX.")
        others = [(part, match[1]) for part in types if (match := OTHER_TEXT_TYPE.search(types[part]))]
        for part, kind in bodies + others:
            if part.lower() in names:
                yield names[part.lower()], kind
            elif kind == "body":
                raise DragomanError("damaged_document", f"The document lacks its text, {quoted(part)}. Save it again.")


class _ContentTypes(XmlSource):
    """The package's list of its parts. It has no passages, and only sets `by_part` to each part's content type."""

    def _find_passages(self) -> None:
        entries = (self._attributes(node, "PartName", "ContentType") for node in self._children(self._parse_root()))
        # Some programs do not name the body, but give its type as the default for every .xml part.
        self.by_part = {
            entry.get("PartName", "word/document.xml").lstrip("/"): entry.get("ContentType", "")
            for entry in entries
            if "PartName" in entry or BODY_TYPE.search(entry.get("ContentType", ""))
        }


@contextmanager
def _name_part_in_errors(name: str) -> Iterator[None]:
    try:
        yield
    except DragomanError as error:
        raise error.reworded(f"In {quoted(name)}: {error.message}") from None
