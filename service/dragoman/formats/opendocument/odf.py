"""OpenDocument files. Each is a ZIP with its text in `content.xml`, its headers in `styles.xml`, and a manifest."""

import posixpath
from functools import partial

from dragoman.errors import DragomanError
from dragoman.formats.office.part import OfficePart
from dragoman.formats.office.styled_runs import RunPart
from dragoman.formats.opendocument.content import OdfPart
from dragoman.formats.opendocument.styles import Styles
from dragoman.formats.passage import is_prose
from dragoman.formats.spreadsheet.document import SheetDocument
from dragoman.formats.spreadsheet.workbook import Workbook
from dragoman.formats.zip_package import ENCRYPTED_MESSAGE

CONTENT, STYLES, PROPERTIES, MANIFEST = "content.xml", "styles.xml", "meta.xml", "META-INF/manifest.xml"
TYPE_PREFIX = "application/vnd.oasis.opendocument."
OLE_TYPE = "application/vnd.sun.star.oleobject"


class OpenDocument(SheetDocument):
    """A text, a presentation or a spreadsheet. Its passages are those of the body, the headers, and then the charts."""

    NAME, PROGRAM = "OpenDocument", "LibreOffice"

    def _find_parts(self) -> None:
        self._names = set(self._package.names)
        manifest = self._read_part(MANIFEST, _Manifest) if MANIFEST in self._names else None
        if manifest and manifest.is_encrypted:
            raise DragomanError("encrypted_document", ENCRYPTED_MESSAGE)
        self._check_kind()
        common = Styles()
        for name in (STYLES, CONTENT, PROPERTIES):
            if name in self._names:
                self._read_sheets(name, partial(OdfPart, common=common))
        self._sheet_parts = {CONTENT: self._sheet_parts[CONTENT]} | self._sheet_parts
        self._add_sheets()
        for folder, media_type in manifest.types.items() if manifest else ():
            self._add_object(folder, media_type)
        limit = self.options.max_unpacked
        if sum(part.max_growth for _, part in self._parts.values() if isinstance(part, RunPart)) > 2 * limit:
            message = f"Its formatting would take the translation far past the limit of {limit:,} bytes."
            raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")

    def _check_kind(self) -> None:
        declared = self._package.read("mimetype")[:100].decode(errors="replace") if "mimetype" in self._names else ""
        if CONTENT not in self._names and declared.startswith(TYPE_PREFIX):
            raise DragomanError("damaged_document", f"The document lacks its text, '{CONTENT}'. Save it again.")
        if CONTENT not in self._names or declared.startswith("application/vnd.sun.xml."):
            message = "This is a ZIP file, but not an OpenDocument file. Save it as ODT, ODP or ODS."
            raise DragomanError("unsupported_format", message)

    def _add_object(self, folder: str, media_type: str) -> None:
        """Add an embedded chart. Any other document is shown as a picture that we cannot draw again, so it stays."""
        name, kind = posixpath.join(folder, CONTENT), media_type.removeprefix(TYPE_PREFIX)
        if media_type == OLE_TYPE:
            self._report_skipped("embedded object", folder)
        if name not in self._names or name in self._parts or kind == "formula":
            return
        parse = partial(OdfPart, workbook=Workbook(), common=Styles())
        if kind == "chart":
            self._labels += self._add_part(name, "chart", parse).labels
            return
        part = self._read_part(name, parse)
        texts = [*(passage.text for passage in part.passages), *(cell.text for cell in part.cell_texts.values())]
        if prose := next(filter(is_prose, texts), None):
            self._report_skipped("embedded object", prose)


class _Manifest(OfficePart):
    """The list of the file's parts. It has no passages. `types` has each part's media type."""

    def _find_passages(self) -> None:
        self.types: dict[str, str] = {}
        self.is_encrypted = False
        for entry in self._children(self._parse_root()):
            self.is_encrypted |= self._child(entry, "encryption-data") is not None
            attributes = {name.rpartition(":")[2]: value for name, value in self._attributes(entry).items()}
            self.types[attributes.get("full-path", "")] = attributes.get("media-type", "")
