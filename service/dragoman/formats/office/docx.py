"""Word documents. A DOCX file is a ZIP of XML parts: those with text are translated, and the others are copied."""

import copy
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dragoman.errors import DragomanError, quoted
from dragoman.formats import base
from dragoman.formats.markup.xml_tree import DECLARED_ENCODING, XmlSource
from dragoman.formats.office.wordml import WordPart
from dragoman.formats.passage import Passage
from dragoman.text.edits import Span
from dragoman.text.encoding import OLE_SIGNATURE, Decoded

CONTENT_TYPES = "[Content_Types].xml"
BODY_TYPE = re.compile(r"(?:wordprocessingml|ms-word)\.(?:document|template)(?:\.macroEnabled\w*)?\.main\+xml$")
OTHER_TEXT_TYPE = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes)\+xml$")
MAX_PARTS = 10_000
ENCRYPTED_MESSAGE = "The document is encrypted. Save a copy with no password, and send that."
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class Docx:
    """A Word document. Its passages are those of the body, then of the headers, footers and notes."""

    def __init__(self, content: bytes, options: base.DocumentOptions) -> None:
        if content.startswith(OLE_SIGNATURE):
            if "EncryptedPackage".encode("utf-16-le") in content:
                raise DragomanError("encrypted_document", ENCRYPTED_MESSAGE)
            raise DragomanError("unsupported_format", "This is an old Word file (.doc). Save it as DOCX.")
        self.warnings: base.Warnings = []
        self.guessed_encoding: str | None = None
        self._content, self._files = content, _unzip(content, options)
        self._parts: dict[str, tuple[Decoded, WordPart]] = {}  # by name in the ZIP
        self._locations: dict[Passage, str] = {}
        kinds = dict(self._find_text_parts(options))
        base.check_markup(sum(self._files[name].count(b"<") for name in kinds), options)
        for name, kind in kinds.items():
            with _name_part_in_errors(name):
                decoded = base.decode_document(self._files[name], DECLARED_ENCODING)
                part = WordPart(decoded.text, options)
            part.charset, self._parts[name] = decoded.charset, (decoded, part)
            self.guessed_encoding = self.guessed_encoding or decoded.guessed_encoding
            self._locations |= {passage: f"{kind}, paragraph {part.paragraphs[passage]}" for passage in part.passages}
        if sum(part.max_growth for _, part in self._parts.values()) > 2 * options.max_unpacked:
            message = f"Its formatting would take the translation far past the limit of {options.max_unpacked:,} bytes."
            raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")
        self.passages = list(self._locations)
        base.check_characters(sum(len(passage.text) for passage in self.passages), options)

    def write(self, translations: base.Translations, languages: base.Languages) -> bytes:
        files, result = dict(self._files), io.BytesIO()
        for name, (decoded, part) in self._parts.items():
            files[name] = decoded.encode(part.write(translations, languages))
        with zipfile.ZipFile(io.BytesIO(self._content)) as source, zipfile.ZipFile(result, "w") as target:
            for entry in source.infolist():
                target.writestr(copy.copy(entry), files[entry.filename])
        return result.getvalue()

    def location(self, passage: Passage, span: Span) -> str:
        return self._locations[passage]

    def _find_text_parts(self, options: base.DocumentOptions) -> Iterator[tuple[str, str]]:
        """Yield the name and kind ("body", "header" and so on) of each part with text, the body first."""
        names = {name.lower(): name for name in self._files}
        if CONTENT_TYPES.lower() not in names:
            raise DragomanError("unsupported_format", "This is a ZIP file, but not a Word document. Save it as DOCX.")
        with _name_part_in_errors(CONTENT_TYPES):
            xml = base.decode_document(self._files[names[CONTENT_TYPES.lower()]], DECLARED_ENCODING).text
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
        entries = [entry.attributes for root in self._parse_tree().children for entry in root.children]
        # Some programs do not name the body, but give its type as the default for every .xml part.
        self.by_part = {
            entry.get("PartName", "word/document.xml").lstrip("/"): entry.get("ContentType", "")
            for entry in entries
            if "PartName" in entry or BODY_TYPE.search(entry.get("ContentType", ""))
        }


def _unzip(content: bytes, options: base.DocumentOptions) -> dict[str, bytes]:
    """Unpack every part. A ZIP bomb is stopped by checking the declared sizes first, and reading no more than them."""
    try:
        if content.count(b"PK\x01\x02") > MAX_PARTS:
            raise DragomanError("document_too_large", f"The document has more than {MAX_PARTS:,} parts. Split it up.")
        with zipfile.ZipFile(io.BytesIO(content)) as package:
            entries = package.infolist()
            if (size := sum(entry.file_size for entry in entries)) > options.max_unpacked:
                message = f"Unpacked, the document has {size:,} bytes, and the limit is {options.max_unpacked:,}."
                raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")
            if any(entry.flag_bits & 1 for entry in entries):
                raise DragomanError("encrypted_document", ENCRYPTED_MESSAGE)
            if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
                raise zipfile.BadZipFile("it is compressed in a way that Word does not read")
            if len({entry.filename for entry in entries if entry.filename}) < len(entries):
                raise zipfile.BadZipFile("two parts have the same name")
            files = {}
            for entry in entries:
                with package.open(entry) as part:
                    files[entry.filename] = part.read(entry.file_size + 1)  # a bare read() inflates all at once
            return files
    except ZIP_ERRORS as error:
        cause = str(error)[:200].rstrip(".") or "it ends too soon"
        raise DragomanError("damaged_document", f"This DOCX file is damaged ({cause}). Resave it in Word.") from None


@contextmanager
def _name_part_in_errors(name: str) -> Iterator[None]:
    try:
        yield
    except DragomanError as error:
        raise error.reworded(f"In {quoted(name)}: {error.message}") from None
