"""The base class of a file that may hold sheets."""

from collections.abc import Callable
from typing import TypeVar

from dragoman.formats.base import DocumentOptions, Languages, Translations, check_markup
from dragoman.formats.passage import Passage
from dragoman.formats.spreadsheet.part import SheetPart, is_code
from dragoman.formats.spreadsheet.workbook import Workbook
from dragoman.formats.zipped_document import ZippedDocument
from dragoman.text.edits import Span
from dragoman.text.encoding import Decoded

Part = TypeVar("Part", bound=SheetPart)


class SheetDocument(ZippedDocument):
    """A zipped document that may hold sheets. A subclass reads all parts with cells, and then calls `_add_sheets`."""

    def __init__(self, content: bytes, options: DocumentOptions) -> None:
        self._workbook = Workbook()
        self._sheet_parts: dict[str, tuple[Decoded, SheetPart]] = {}
        self._labels: list[Passage] = []  # of charts, which repeat the texts of cells
        self._reading = ""  # the name of the last part with cells
        super().__init__(content, options)

    def write(self, translations: Translations, languages: Languages) -> bytes:
        """Write the file, without the translations that would change what a formula finds."""
        parts = [part for _, part in self._sheet_parts.values()]
        refused = self._workbook.accept([proposal for part in parts for proposal in part.propose(translations)])
        accepted = dict(translations)
        for cell in (cell for part in parts for cell in part.cell_texts.values() if cell.text in refused):
            if changed := [passage for passage in cell.passages if accepted.pop(passage, None)]:
                self.warnings.append(("text_skipped", changed[0]))
        for label in self._labels:
            if label.text in self._workbook.translations:
                accepted[label] = [self._workbook.translations[label.text]]
            elif label.text in refused or self._workbook.is_kept(label.text) or is_code(label.text):
                accepted.pop(label, None)
        return super().write(accepted, languages)

    def location(self, passage: Passage, span: Span) -> str:
        return super().location(passage, span).strip(", ")

    def _read_sheets(self, name: str, parse: Callable[[str, DocumentOptions, Workbook], Part]) -> Part:
        """Parse a part with cells or their texts."""
        self._reading = name
        decoded, part = self._parse_part(name, lambda source, options: parse(source, options, self._workbook))
        self._markup_count += part.markup_count
        check_markup(self._markup_count, self.options)
        self._sheet_parts[name] = decoded, part
        return part

    def _count_markup(self, name: str, content: bytes) -> int:
        """Leave it to a part with cells to count its markup, since its numbers cost next to nothing."""
        return 0 if name == self._reading and name not in self._sheet_parts else super()._count_markup(name, content)

    def _add_sheets(self) -> None:
        """Decide which texts stay, and add the parts that were read so far. They name their own places in full."""
        self._workbook.analyse()
        for name, (decoded, part) in self._sheet_parts.items():
            part.add_cell_passages()
            self._add_parsed_part(name, "", decoded, part)
        for text, cell in self._workbook.formula_prose.items():
            self._report_skipped(self._workbook.sheets.describe(cell), text)
