"""A Word document: a ZIP of parts. Those with no text to translate are copied."""

import copy
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dragoman.errors import DragomanError, quoted
from dragoman.formats.base import DocumentOptions, Languages, Translations, check_characters, check_markup
from dragoman.formats.encoding import OLE, Decoded, decode
from dragoman.formats.markup.xml_tree import DECLARED_ENCODING, XmlSource
from dragoman.formats.office.wordml import WordPart
from dragoman.formats.passage import Passage
from dragoman.text.edits import Span
from dragoman.text.warnings import WarningCode

CONTENT_TYPES = "[Content_Types].xml"
MAIN = re.compile(r"(?:wordprocessingml|ms-word)\.(?:document|template)(?:\.macroEnabled\w*)?\.main\+xml$")
OTHERS = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes)\+xml$")
MOST_PARTS = 10_000
ENCRYPTED = "The document is encrypted. Save a copy with no password, and send that."
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class Docx:
    def __init__(self, data: bytes, options: DocumentOptions) -> None:
        if data.startswith(OLE):
            if "EncryptedPackage".encode("utf-16-le") in data:
                raise DragomanError("encrypted_document", ENCRYPTED)
            raise DragomanError("unsupported_format", "This is an old Word file (.doc). Save it as DOCX.")
        self._data = data
        self.warnings: list[tuple[WarningCode, Passage | None]] = []
        self._parts: dict[str, tuple[str, Decoded, WordPart]] = {}  # by the name in the ZIP
        self._contents = _unpacked(data, options)
        names = {name.lower(): name for name in self._contents}
        kinds = dict(self._text_parts(names, options))
        check_markup(sum(self._contents[name].count(b"<") for name in kinds), options)
        for name, kind in kinds.items():
            with _naming(name):
                decoded = decode(self._contents[name], DECLARED_ENCODING)
                self._parts[name] = kind, decoded, WordPart(decoded.text, options)
            self._parts[name][2].charset = decoded.charset
        if sum(part.growth for _, _, part in self._parts.values()) > 2 * options.max_unpacked:
            message = f"Its formatting would take the translation far past the limit of {options.max_unpacked:,} bytes."
            raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")
        self._homes = {passage: (kind, part) for kind, _, part in self._parts.values() for passage in part.passages}
        self.passages = list(self._homes)
        check_characters(sum(len(passage.text) for passage in self.passages), options)

    def write(self, translations: Translations, languages: Languages) -> bytes:
        changed = {
            name: decoded.encode(part.write(translations, languages))
            for name, (_, decoded, part) in self._parts.items()
        }
        result = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(self._data)) as source, zipfile.ZipFile(result, "w") as target:
            for entry in source.infolist():
                target.writestr(copy.copy(entry), changed.get(entry.filename, self._contents[entry.filename]))
        return result.getvalue()

    def location(self, passage: Passage, span: Span) -> str:
        kind, part = self._homes[passage]
        return f"{kind}, paragraph {part.paragraphs[passage]}"

    def _text_parts(self, names: dict[str, str], options: DocumentOptions) -> Iterator[tuple[str, str]]:
        """The body first."""
        if CONTENT_TYPES.lower() not in names:
            raise DragomanError("unsupported_format", "This is a ZIP file, but not a Word document. Save it as DOCX.")
        with _naming(CONTENT_TYPES):
            listed = decode(self._contents[names[CONTENT_TYPES.lower()]], DECLARED_ENCODING).text
            types = _ContentTypes(listed, replace(options, max_depth=8)).by_part
        bodies = [(part, "body") for part, kind in types.items() if MAIN.search(kind)]
        if not bodies:
            raise DragomanError("unsupported_format", "This is an Office file, but not a Word document.")
        others = [(part, other[1]) for part, kind in types.items() if (other := OTHERS.search(kind))]
        for part, kind in bodies + others:
            if part.lower() in names:
                yield names[part.lower()], kind
            elif kind == "body":
                raise DragomanError("damaged_document", f"The document lacks its text, {quoted(part)}.")


class _ContentTypes(XmlSource):
    NAME = "XML"

    def _read(self) -> None:
        entries = [entry.attributes for root in self._parse().children for entry in root.children]
        # Some programs give the body's type as that of every .xml part, and name the others.
        self.by_part = {
            each.get("PartName", "word/document.xml").lstrip("/"): each.get("ContentType", "")
            for each in entries
            if "PartName" in each or MAIN.search(each.get("ContentType", ""))
        }


def _unpacked(data: bytes, options: DocumentOptions) -> dict[str, bytes]:
    """The sizes are checked first. zipfile reads no more than an entry declares."""
    try:
        if data.count(b"PK\x01\x02") > MOST_PARTS:
            raise DragomanError("document_too_large", f"The document has more than {MOST_PARTS:,} parts.")
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            entries = package.infolist()
            if (size := sum(entry.file_size for entry in entries)) > options.max_unpacked:
                message = f"Unpacked, the document has {size:,} bytes, and the limit is {options.max_unpacked:,}."
                raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")
            if any(entry.flag_bits & 1 for entry in entries):
                raise DragomanError("encrypted_document", ENCRYPTED)
            if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
                raise zipfile.BadZipFile("it is packed in a way that Word does not read")
            if len({entry.filename for entry in entries if entry.filename}) < len(entries):
                raise zipfile.BadZipFile("two parts have the same name")
            contents = {}
            for entry in entries:
                with package.open(entry) as part:
                    contents[entry.filename] = part.read(entry.file_size + 1)  # a bare read() inflates all at once
            return contents
    except ZIP_FAULTS as error:
        cause = str(error)[:200].rstrip(".") or "it ends too soon"
        raise DragomanError("damaged_document", f"This is not a whole DOCX file ({cause}). Save it again.") from None


@contextmanager
def _naming(part: str) -> Iterator[None]:
    try:
        yield
    except DragomanError as error:
        raise error.reworded(f"In {quoted(part)}: {error.message}") from None
