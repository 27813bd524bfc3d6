"""The smaller parts of an Excel workbook: its list of sheets and names, tables, pivot tables and comments."""

import re
from collections.abc import Iterator

from dragoman.formats.base import DocumentOptions, Languages, Translations
from dragoman.formats.markup.entities import find_attributes
from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.excel_strings import StringPart, count_units, join_text, unescape_excel
from dragoman.formats.office.part import escape_text
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.spreadsheet.formulas import Table
from dragoman.formats.spreadsheet.part import parse_count
from dragoman.formats.spreadsheet.references import ANYWHERE, Area, enclose, parse_areas
from dragoman.formats.spreadsheet.values import Formula
from dragoman.formats.spreadsheet.workbook import Workbook
from dragoman.text.edits import Edit, Span

MAX_NAME_CHARACTERS = 255
LINE_END = re.compile(r"(\r?\n)")


class WorkbookPart(StringPart):
    """The main part, which has the sheets' order and the defined names."""

    def _find_passages(self) -> None:
        self._parse_root()
        self.sheet_ids: list[str | None] = []  # of their relationships
        for kind, node in self._find_local("sheet", "definedName"):
            attributes = self._attributes(node, "name", "localSheetId")
            name = unescape_excel(attributes.get("name", ""))
            if kind == "sheet":
                self.workbook.sheets.add(name)
                self.sheet_ids.append(self._relationship_id(node))
            elif self.sheet_ids and "localSheetId" in attributes:
                sheet = min(parse_count(attributes["localSheetId"]), len(self.sheet_ids) - 1)
                self.workbook.define(name, sheet, Formula(self._plain_text(node), Area(sheet), ANYWHERE))
            elif self.sheet_ids and name:
                self.workbook.define(name, None, Formula(self._plain_text(node), Area(0), ANYWHERE))


class SheetAttachment(StringPart):
    """A sheet, or a part that belongs to one."""

    def __init__(self, source: str, options: DocumentOptions, workbook: Workbook, sheet: int) -> None:
        self._sheet = sheet
        super().__init__(source, options, workbook)

    def _read_filter(self, node: Node) -> None:
        """Note what a filter looks for in each of its columns."""
        area = enclose(parse_areas(self._sheet, self._attributes(node, "ref").get("ref", "")) or [Area(self._sheet)])
        for column in self._children(node):
            left = area.left + parse_count(self._attributes(column, "colId").get("colId"), 0)
            for test in (test for tests in self._children(column) for test in self._children(tests)):
                if "val" in (attributes := self._attributes(test, "val", "operator")):
                    is_equality = attributes.get("operator", "equal") in ("equal", "notEqual")
                    criterion = ("=" if is_equality else ">") + unescape_excel(attributes["val"])
                    self.workbook.searches.append((criterion, area._replace(left=left, right=left)))

    def _describe_comment(self, node: Node) -> str:
        areas = parse_areas(self._sheet, self._attributes(node, "ref").get("ref", ""))
        return f"{self.workbook.sheets.describe(areas[0] if areas else Area(self._sheet))}, comment"


class TablePart(SheetAttachment):
    """A table. Excel takes it for damage if its headings differ from the cells that show them."""

    def _find_passages(self) -> None:
        table = self._attributes(self._parse_root(), "displayName", "ref")
        titles = []
        for kind, node in self._find_local("tableColumn", "autoFilter", "table"):
            if kind == "autoFilter":
                self._read_filter(node)
            elif kind == "table":
                self._add_attributes(node, "alt text of a table", "altText", "altTextSummary")
            else:
                column = self._attributes(node, "name", "totalsRowLabel")
                self.workbook.keep(map(unescape_excel, column.values()))
                titles.append(unescape_excel(column.get("name", "")).casefold())
        for area in parse_areas(self._sheet, table.get("ref", "")):
            columns = {title: column for column, title in enumerate(titles, area.left)}
            self.workbook.names.tables[table.get("displayName", "").casefold()] = Table(area, columns)


class PivotPart(SheetAttachment):
    """A pivot table or its cache. Both name fields and items by their texts, so the source and the table stay."""

    def _find_passages(self) -> None:
        self._parse_root()
        workbook = self.workbook
        for kind, node in self._find_local("location", "worksheetSource", "rangeSet", "cacheField", "s"):
            attributes = self._attributes(node, "ref", "sheet", "name", "v")
            sheet = workbook.sheets.find(attributes["sheet"]) if "sheet" in attributes else self._sheet
            if kind in ("cacheField", "s"):
                workbook.keep(map(unescape_excel, attributes.values()))
            elif "name" in attributes:
                workbook.uses.inspected.append((workbook.add_formula(Formula(attributes["name"], Area(sheet or 0))),))
            elif sheet is not None:
                workbook.uses.inspected.append(tuple(parse_areas(sheet, attributes.get("ref", ""))))


class Notes(SheetAttachment):
    """The comments of the old kind, which Excel now calls notes. One often begins with its author's name."""

    def _find_passages(self) -> None:
        self._parse_root()
        authors = []
        for kind, node in self._find_local("author", "comment"):
            if kind == "author":
                authors.append(self._plain_text(node)[:MAX_NAME_CHARACTERS])
            elif text := self._child(node, "text"):
                index = parse_count(self._attributes(node, "authorId").get("authorId"), len(authors))
                self._add_string(
                    text, self._describe_comment(node), f"{authors[index]}:" if index < len(authors) else ""
                )


class ThreadedComments(SheetAttachment):
    """Comments with replies. A mention of a person is an object, whose offset in the text is stored beside it."""

    def _find_passages(self) -> None:
        self._parse_root()
        self._offsets: dict[Piece, Span] = {}  # where in the source each mention's offset is
        for _, comment in self._find_local("threadedComment"):
            if node := self._child(comment, "text"):
                pieces = list(self._read_comment(node, self._child(comment, "mentions")))
                if passage := self._add_passage(pieces, self._write_comment):
                    self._places[passage] = self._describe_comment(comment)

    def write_in_chunks(self, translations: Translations, languages: Languages) -> Iterator[str]:
        self._translations = translations
        return super().write_in_chunks(translations, languages)

    def _read_comment(self, node: Node, mentions: Node | None) -> Iterator[Piece]:
        span, done = (node.inner_start, node.inner_end), 0
        units = self._plain_text(node).replace("\r\n", "\n").encode("utf-16-le")
        places = []
        for mention in self._children(mentions) if mentions else ():
            length = parse_count(self._attributes(mention, "length").get("length"), 0)
            for attribute in find_attributes(self.source, (mention.start, mention.inner_start), ("startIndex",)):
                places.append((2 * parse_count(attribute.value, 0), 2 * length, attribute.span))
        for start, length, offset in [*sorted(places), (len(units), 0, None)]:
            if done <= start <= len(units) - length:
                for index, text in enumerate(LINE_END.split(units[done:start].decode("utf-16-le", "replace"))):
                    yield Piece(Role.BREAK if index % 2 else Role.TEXT, *span, text)
                done = start + length
                if offset:
                    name = Piece(Role.OBJECT, *span, units[start:done].decode("utf-16-le", "replace"))
                    self._offsets[name] = offset
                    yield name

    def _write_comment(self, passage: Passage, translation: MarkedText) -> str:
        return escape_text(join_text(translation))

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        yield from super()._metadata_edits(languages)
        for passage in self._writers:
            offset = 0
            for part in self._translations.get(passage, ()):
                if isinstance(part, Piece) and part in self._offsets:
                    yield Edit(*self._offsets[part], str(offset))
                offset += count_units(join_text([part]))
