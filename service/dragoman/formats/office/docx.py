"""Word documents. A DOCX file is a ZIP of XML parts: those with text are translated, and the others are copied."""

import re
from collections.abc import Iterator

from dragoman.errors import DragomanError, quoted
from dragoman.formats.base import DocumentOptions
from dragoman.formats.markup.xml_tree import XmlSource
from dragoman.formats.office.wordml import WordPart
from dragoman.formats.zip_package import ENCRYPTED_MESSAGE
from dragoman.formats.zipped_document import ZippedDocument
from dragoman.text.encoding import OLE_SIGNATURE

CONTENT_TYPES = "[Content_Types].xml"
BODY_TYPE = re.compile(r"(?:wordprocessingml|ms-word)\.(?:document|template)(?:\.macroEnabled\w*)?\.main\+xml$")
OTHER_TEXT_TYPE = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes)\+xml$")


class Docx(ZippedDocument):
    """A Word document. Its passages are those of the body, then of the headers, footers and notes."""

    NAME, PROGRAM = "DOCX", "Word"

    def __init__(self, content: bytes, options: DocumentOptions) -> None:
        if content.startswith(OLE_SIGNATURE):
            if "EncryptedPackage".encode("utf-16-le") in content:
                raise DragomanError("encrypted_document", ENCRYPTED_MESSAGE)
            raise DragomanError("unsupported_format", "This is an old Word file (.doc). Save it as DOCX.")
        super().__init__(content, options)

    def _find_parts(self) -> None:
        parts = [self._add_part(name, kind, WordPart) for name, kind in dict(self._find_text_parts()).items()]
        limit = self.options.max_unpacked
        if sum(part.max_growth for part in parts) > 2 * limit:
            message = f"Its formatting would take the translation far past the limit of {limit:,} bytes."
            raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")

    def _find_text_parts(self) -> Iterator[tuple[str, str]]:
        """Yield the name and kind ("body", "header" and so on) of each part with text, the body first."""
        names = {name.lower(): name for name in self._package.names}
        if CONTENT_TYPES.lower() not in names:
            raise DragomanError("unsupported_format", "This is a ZIP file, but not a Word document. Save it as DOCX.")
        types = self._read_part(names[CONTENT_TYPES.lower()], _ContentTypes).by_part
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
