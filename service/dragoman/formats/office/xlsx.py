"""Excel workbooks."""

import re
from collections.abc import Callable
from functools import partial
from html import unescape

from dragoman.formats.office.drawingml import ChartPart, ChartString
from dragoman.formats.office.excel_parts import (
    Notes,
    PivotPart,
    SheetAttachment,
    TablePart,
    ThreadedComments,
    WorkbookPart,
)
from dragoman.formats.office.excel_sheet import Worksheet
from dragoman.formats.office.excel_strings import SharedStrings
from dragoman.formats.office.package import OfficeDocument
from dragoman.formats.passage import is_prose
from dragoman.formats.spreadsheet.document import SheetDocument
from dragoman.formats.spreadsheet.part import CellText

SHARED_STRINGS_TYPE = re.compile(r"\.sharedStrings\+xml$")
ATTACHMENTS: dict[str, Callable[..., SheetAttachment]] = {
    "table": TablePart,
    "pivotTable": PivotPart,
    "comments": Notes,
    "threadedComment": ThreadedComments,
}
# The text of an old control, such as a button. That part is often not well-formed, so it is only searched.
CONTROL_TEXT = re.compile(rb"<(?:font|div)\b[^<>]*+>([^<]{5,}+)")
OTHER_FILE = re.compile(r"\(?'?\[(?!0\])")  # how a reference to another workbook begins


class Xlsx(SheetDocument, OfficeDocument):
    """An Excel workbook. Its passages are those of the cells and comments, then of the shapes and charts."""

    NAME, PROGRAM = "XLSX", "Excel"

    def _find_text_parts(self) -> None:
        workbook = self._workbook
        ids = self._read_part(self._main_part, partial(WorkbookPart, workbook=workbook)).sheet_ids
        related = self._relationships(self._main_part)
        sheets = {related[key].target: number for number, key in enumerate(ids) if key in related}
        strings = self._read_shared_strings()
        for name, number in sheets.items():
            if name not in self._sheet_parts:
                self._read_sheets(name, partial(Worksheet, sheet=number, strings=strings))
            for kind, target in self._relationships(name).values():
                if kind in ATTACHMENTS and target not in self._sheet_parts:
                    self._read_sheets(target, partial(ATTACHMENTS[kind], sheet=number))
        for name in self._related(self._main_part, "pivotCacheDefinition") if sheets else ():
            self._read_part(name, partial(PivotPart, workbook=workbook, sheet=0))
        self._add_sheets()
        controls: dict[str, str] = {}
        for name, number in sheets.items():
            label = workbook.sheets.names[number]
            for graphic in self._add_graphics(name, label, partial(self._keeps_label, label)):
                if isinstance(chart := self._parts[graphic][1], ChartPart):
                    self._labels += (text for text in chart.passages if chart.location(text, (0, 0)) == "labels")
            controls |= dict.fromkeys(self._related(name, "vmlDrawing"), label)
        for name, label in controls.items():
            for match in CONTROL_TEXT.finditer(self._package.read(name)):
                if is_prose(text := unescape(" ".join(match[1][:1000].decode(errors="replace").split()))):
                    self._report_skipped(f"{label}, control", text)
        self._add_properties()

    def _read_shared_strings(self) -> list[CellText]:
        listed = (name for name, _ in self._find_by_type(SHARED_STRINGS_TYPE))
        names = [*self._related(self._main_part, "sharedStrings"), *listed]
        return self._read_sheets(names[0], SharedStrings).strings if names else []

    def _keeps_label(self, sheet: str, label: ChartString) -> bool:
        """Say whether a chart's label stays, because the cell that it shows does."""
        if OTHER_FILE.match(label.formula):
            if is_prose(label.text):
                self._report_skipped(f"{sheet}, chart", label.text)
            return True
        return bool(label.formula) and self._workbook.is_kept(label.text)
