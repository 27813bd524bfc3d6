"""What Word, PowerPoint and Excel files share: a ZIP of XML parts, each with a content type and relationships."""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import ClassVar, NamedTuple
from urllib.parse import unquote

from dragoman.errors import DragomanError, quoted
from dragoman.formats.base import DocumentOptions
from dragoman.formats.office.drawingml import ChartPart, DrawingPart, StringFilter
from dragoman.formats.office.part import OfficePart
from dragoman.formats.office.styled_runs import RunPart
from dragoman.formats.zip_package import ENCRYPTED_MESSAGE
from dragoman.formats.zipped_document import ZippedDocument
from dragoman.text.encoding import OLE_SIGNATURE


class Kind(NamedTuple):
    """One kind of Office file."""

    description: str
    old_extension: str
    usual_main_part: str
    main_type: re.Pattern[str]


class Relationship(NamedTuple):
    kind: str  # the last word of its type, such as "slide" or "chart"
    target: str  # the name of a part that the package has


KINDS = {
    name: Kind(description, old_extension, main_part, re.compile(rf"\.(?:{family})\..*\.main\+xml$"))
    for name, description, old_extension, main_part, family in (
        ("DOCX", "a Word document", ".doc", "word/document.xml", "wordprocessingml|ms-word"),
        ("PPTX", "a PowerPoint presentation", ".ppt", "ppt/presentation.xml", "presentationml|ms-powerpoint"),
        ("XLSX", "an Excel workbook", ".xls", "xl/workbook.xml", "spreadsheetml|ms-excel"),
    )
}
CONTENT_TYPES = "[Content_Types].xml"
MAX_TYPE_CHARACTERS = 255  # RFC 6838, section 4.2
GRAPHIC_TYPE = re.compile(
    r"\.(?:(?P<chart>chart|chartex)|(?P<SmartArt>diagramData|diagramDrawing)|(?P<drawing>drawing|chartshapes))\+xml$"
)
PROPERTIES_TYPE = re.compile(r"\.core-properties\+xml$")


class OfficeDocument(ZippedDocument):
    """An Office Open XML file. A subclass's `_find_text_parts` starts from `_main_part` and adds those with text."""

    NAME: ClassVar[str]  # a key of `KINDS`

    def __init__(self, content: bytes, options: DocumentOptions) -> None:
        if content.startswith(OLE_SIGNATURE):
            if "EncryptedPackage".encode("utf-16-le") in content:
                raise DragomanError("encrypted_document", ENCRYPTED_MESSAGE)
            message = f"This is an old {self.PROGRAM} file ({KINDS[self.NAME].old_extension}). Save it as {self.NAME}."
            raise DragomanError("unsupported_format", message)
        super().__init__(content, options)

    def _find_parts(self) -> None:
        # A part's name has no case, and some programs write it with backslashes.
        self._names = {unquote(name).replace("\\", "/").lower(): name for name in self._package.names}
        self._relationships_by_part: dict[str, dict[str, Relationship]] = {}
        if not (types_part := self._find_part(CONTENT_TYPES)):
            raise self._wrong_kind("This is a ZIP file, but")
        self._types = self._read_part(types_part, _ContentTypes)
        self._main_part = self._find_main_part()
        self._find_text_parts()
        limit = self.options.max_unpacked
        if sum(part.max_growth for _, part in self._parts.values() if isinstance(part, RunPart)) > 2 * limit:
            message = f"Its formatting would take the translation far past the limit of {limit:,} bytes."
            raise DragomanError("document_too_large", f"{message} Send it in parts, or raise --max-unpacked.")

    @abstractmethod
    def _find_text_parts(self) -> None:
        """Call `_add_part` for each part with text, in the order of reading."""

    def _find_part(self, name: str) -> str | None:
        """Return a part's name as the ZIP spells it, or None if there is no such part."""
        return self._names.get(unquote(name).lstrip("/").lower())

    def _content_type(self, name: str) -> str:
        key = unquote(name).replace("\\", "/").lower()
        return self._types.by_part.get(key) or self._types.by_extension.get(key.rpartition(".")[2], "")

    def _find_by_type(self, content_type: re.Pattern[str]) -> Iterator[tuple[str, re.Match[str]]]:
        """Yield each part whose content type has this pattern, with the match, in the order of the list of types."""
        for key, listed_type in self._types.by_part.items():
            if key in self._names and (match := content_type.search(listed_type)):
                yield self._names[key], match

    def _relationships(self, name: str) -> dict[str, Relationship]:
        """Return a part's relationships by their ids, without those to the web or to missing parts."""
        if name not in self._relationships_by_part:
            folder, file = posixpath.split(name.replace("\\", "/"))
            found = self._relationships_by_part[name] = {}
            if list_part := self._find_part(f"{folder}/_rels/{file}.rels"):
                for key, (kind, path) in self._read_part(list_part, _Relationships).by_id.items():
                    if target := self._find_part(posixpath.normpath(posixpath.join("/", folder, path))):
                        found[key] = Relationship(kind, target)
        return self._relationships_by_part[name]

    def _related(self, name: str, *kinds: str) -> list[str]:
        """Return the parts to which a part has a relationship of one of these kinds. The package's own name is ""."""
        targets = (target for kind, target in self._relationships(name).values() if kind in kinds)
        return list(dict.fromkeys(targets))

    def _add_graphics(self, owner: str, label: str, keeps: StringFilter | None = None) -> list[str]:
        """Add the charts, SmartArt and drawings that a part shows, and return their names. `keeps` is for charts."""
        names = [owner]
        for name in names:  # which grows, since a drawing may hold a chart, and a chart may hold shapes
            for _, target in self._relationships(name).values():
                if target not in self._parts and (match := GRAPHIC_TYPE.search(self._content_type(target))):
                    parse = partial(ChartPart, keeps=keeps) if match["chart"] else DrawingPart
                    self._add_part(target, f"{label}, {match.lastgroup}", parse)
                    names.append(target)
        return names[1:]

    def _add_charts_with_data(self, owner: str, label: str) -> None:
        """Do as `_add_graphics` does, and warn of each chart's own workbook, from which its old labels can return."""
        for name in self._add_graphics(owner, label):
            if isinstance(chart := self._parts[name][1], ChartPart) and chart.has_labels_from_cells:
                for workbook in self._related(name, "package", "oleObject"):
                    self._report_skipped(f"{label}, workbook of a chart", posixpath.basename(workbook))

    def _add_properties(self) -> None:
        """Add the file's title, subject and description."""
        for name, _ in self._find_by_type(PROPERTIES_TYPE):
            if name not in self._parts:
                self._add_part(name, "properties", _Properties)

    def _find_main_part(self) -> str:
        kind = KINDS[self.NAME]
        listed = [name for name, content_type in self._types.by_part.items() if kind.main_type.search(content_type)]
        # Some programs do not list the main part, but give its type as the default for every .xml part.
        if not listed and kind.main_type.search(self._types.by_extension.get("xml", "")):
            listed = [*self._related("", "officeDocument"), kind.usual_main_part]
        if not listed:
            raise self._wrong_kind("This Office file is")
        if not (name := next(filter(None, map(self._find_part, listed)), None)):
            raise DragomanError("damaged_document", f"The document lacks its text, {quoted(listed[0])}. Save it again.")
        return name

    def _wrong_kind(self, subject: str) -> DragomanError:
        """Return the error for a file that is not what its name says. It names the real kind, if that is known."""
        wanted = KINDS[self.NAME].description
        message = f"{subject} not {wanted}. Save it as {self.NAME}."
        if self._find_part(CONTENT_TYPES):
            types = [*self._types.by_part.values(), *self._types.by_extension.values()]
            for name, kind in KINDS.items():
                if any(map(kind.main_type.search, types)):
                    message = f"This is {kind.description}, not {wanted}. Give it a name that ends in .{name.lower()}."
        return DragomanError("unsupported_format", message)


class _ContentTypes(OfficePart):
    """The package's list of content types. Its keys are in lower case."""

    def _find_passages(self) -> None:
        self.by_part: dict[str, str] = {}
        self.by_extension: dict[str, str] = {}
        for node in self._children(self._parse_root()):
            entry = self._attributes(node, "PartName", "Extension", "ContentType")
            content_type = entry.get("ContentType", "")[:MAX_TYPE_CHARACTERS]
            if "PartName" in entry:
                self.by_part[unquote(entry["PartName"]).lstrip("/").lower()] = content_type
            elif "Extension" in entry:
                self.by_extension[entry["Extension"].lower()] = content_type


class _Relationships(OfficePart):
    """The list of one part's relationships, each with its target as it is written."""

    def _find_passages(self) -> None:
        entries = (
            self._attributes(n, "Id", "Type", "Target", "TargetMode") for n in self._children(self._parse_root())
        )
        self.by_id = {
            entry.get("Id", ""): (entry.get("Type", "").rpartition("/")[2], entry["Target"].replace("\\", "/"))
            for entry in entries
            if "Target" in entry and entry.get("TargetMode") != "External"
        }


class _Properties(OfficePart):
    """The file's core properties. A cover page may show them, and Word then fills it in from here on opening."""

    def _find_passages(self) -> None:
        self._parse_root()
        for name, node in self._find_local("title", "subject", "description"):
            self._add_text(node, name)
