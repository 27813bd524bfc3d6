"""The sheets of an OpenDocument spreadsheet: their cells, and the names, rules and filters that read them."""

import re
from collections.abc import Iterator
from functools import partial
from html import unescape

from dragoman.formats.markup.entities import find_attributes, replace_illegal_xml
from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.part import ATTRIBUTE_ESCAPERS
from dragoman.formats.opendocument.paragraphs import ParagraphSource
from dragoman.formats.opendocument.source import read_paragraphs
from dragoman.formats.spreadsheet.criteria import Matching
from dragoman.formats.spreadsheet.part import NUMBERS, parse_count
from dragoman.formats.spreadsheet.references import ANYWHERE, IN_PLACE, MAX_COLUMN, MAX_ROW, Area, Spread, enclose
from dragoman.formats.spreadsheet.values import Formula
from dragoman.formats.spreadsheet.workbook import find_strings

Placed = tuple[Node, str]  # a node that may hold more text, and its place

ROW_GROUPS = ("table:table-header-rows", "table:table-rows", "table:table-row-group")
REPEATS, VALIDATION = "table:number-columns-repeated", "table:content-validation-name"
ARRAY_SIZE = ("table:number-matrix-columns-spanned", "table:number-matrix-rows-spanned")
CELL_ATTRIBUTES = (REPEATS, VALIDATION, *ARRAY_SIZE, "table:formula", "office:value-type", "office:string-value")
SYNTAX = re.compile(r"\A(?:([a-z]++):)?")
CONDITION = re.compile(r"(?:cell-content\(\)\s*+)?+(?:([a-z-]++)\((.*)\)\Z|(!=|[<>]?=?)(.*))", re.DOTALL)
TEXT_RULES = {"contains-text": "*{}*", "not-contains-text": "*{}*", "begins-with": "{}*", "ends-with": "*{}"}
FILTERS = {"=": "={}", "!=": "={}", "contains": "*{}*", "begins-with": "{}*", "ends-with": "*{}"}
FILTERS |= {"does-not-contain": "*{}*", "does-not-begin-with": "{}*", "does-not-end-with": "*{}"}
# The elements whose cells stay as they are, each with the attribute that names those: pivot tables and their sources.
FIXED_RANGES = {
    "table:data-pilot-table": "table:target-range-address",
    "table:source-cell-range": "table:cell-range-address",
    "table:filter": "table:condition-source-range-address",
}


class SheetSource(ParagraphSource):
    """A part that may be a spreadsheet. It tells the workbook of its texts and formulas."""

    def _read_spreadsheet(self, spreadsheet: Node) -> Iterator[Placed]:
        """Read all sheets, and yield whatever else in them may hold text."""
        children = [(self._name(child), child) for child in self._children(spreadsheet)]
        tables = [child for name, child in children if name == "table:table"]
        for table in tables:
            self.workbook.sheets.add(self._get(table, "table:name"))
        self._validations: dict[str, Formula] = {}  # the formula or the list of choices of each, by name
        self._has_rules = False
        self.workbook.matching = Matching(uses_regex=True)
        for name, child in children if tables else ():
            if name != "table:table":
                yield from self._read_settings(child, None, Area(0))
        for sheet, table in enumerate(tables):
            self._row = 1
            yield from self._read_rows(table, sheet)
        # LibreOffice writes each conditional format twice. The standard's form does not say which cells it is for.
        for condition in self._conditions if tables and not self._has_rules else ():
            base = self._read_areas(condition, "style:base-cell-address", 0)
            cells = Area(base[0].sheet if base else 0)
            self._read_condition(self._get(condition, "style:condition"), cells, ANYWHERE)

    def _read_rows(self, rows: Node, sheet: int) -> Iterator[Placed]:
        for node in self._children(rows):
            if (name := self._name(node)) == "table:table-row":
                count = max(1, parse_count(self._get(node, "table:number-rows-repeated")))
                yield from self._read_row(node, sheet, min(MAX_ROW, self._row), min(MAX_ROW, self._row + count - 1))
                self._row += count
            elif name in ROW_GROUPS:
                yield from self._read_rows(node, sheet)
            elif name in ("table:named-expressions", "calcext:conditional-formats"):
                yield from self._read_settings(node, sheet, Area(sheet))
            else:
                yield node, self.workbook.sheets.names[sheet]

    def _read_row(self, row: Node, sheet: int, top: int, bottom: int) -> Iterator[Placed]:
        column = 1
        for node in self._children(row):
            if node.name == NUMBERS:
                column += self.source.count("<table:table-cell ", node.start, node.end)
            elif not node.name.startswith("#"):
                attributes = self._get_all(node, *CELL_ATTRIBUTES)
                left, column = column, column + max(1, parse_count(attributes.get(REPEATS)))
                if node.inner_start < node.inner_end or attributes.keys() - {REPEATS}:
                    area = Area(sheet, min(MAX_COLUMN, left), top, min(MAX_COLUMN, column - 1), bottom)
                    yield from self._read_cell(node, area, attributes)

    def _read_cell(self, node: Node, area: Area, attributes: dict[str, str]) -> Iterator[Placed]:
        workbook, paragraphs = self.workbook, []
        for child in self._children(node):
            if self._name(child) in ("text:p", "text:h") and not self._has_shapes(child):
                paragraphs.append(child)
            else:
                yield child, workbook.sheets.describe(area)
        if rule := self._validations.get(attributes.get(VALIDATION, "")):
            rule.spread = Spread(*map(max, rule.spread, Spread.over(area, rule.cell)))
            workbook.add_choices(area, rule)
        formula = self._read_cell_formula(area, attributes)
        if attributes.get("office:value-type", "string") != "string":
            if formula:
                workbook.add_cells(area, formula)
            return
        span = (paragraphs[0].start, paragraphs[-1].end) if paragraphs else None
        # The value is in the attribute if there is one. The paragraphs then only show it, perhaps in a number format.
        names = (self._spell("office:string-value"),)
        value = next(find_attributes(self.source, (node.start, node.inner_start), names), None)
        shown = read_paragraphs(self.source[slice(*span)]) if span and (formula or value) else ""
        text = attributes.get("office:string-value") or shown
        if formula:
            workbook.add_cells(area, formula, text)
        elif span and (not value or text == shown):
            add = partial(self._add_cell_paragraphs, paragraphs)
            self._add_text_cell(area, self._add_cell_text(span, add, read_paragraphs))
            span = None
        elif value:
            add = partial(self._add_attributes, node, "", *names)
            self._add_text_cell(area, self._add_cell_text((value.span[0] - 1, value.span[1] + 1), add, _read_value))
            value = None
        if value and value.value:
            self._echo(value.span, text, lambda new: replace_illegal_xml(ATTRIBUTE_ESCAPERS[value.quote](new).text))
        if span and text in shown:
            self._echo(span, text, lambda new: self._spell_lines(shown.replace(text, new, 1)))

    def _has_shapes(self, paragraph: Node) -> bool:
        """Say whether a cell's paragraph holds a shape or a comment, which other programs than Calc may put there."""
        return self.source.count(f"</{paragraph.name}>", paragraph.start, paragraph.end) > 1

    def _add_cell_paragraphs(self, paragraphs: list[Node]) -> None:
        for paragraph in paragraphs:
            self._add_paragraph(paragraph, "a cell")

    def _spell_lines(self, text: str) -> str:
        name = self._spell("text:p")
        return "".join(f"<{name}>{self._spell_text(line)}</{name}>" for line in text.split("\n"))

    def _read_cell_formula(self, area: Area, attributes: dict[str, str]) -> Formula | None:
        if "table:formula" not in attributes:
            return self.workbook.find_array(area)
        formula = self.workbook.add_formula(_make_formula(attributes["table:formula"], area, Spread.over(area, area)))
        columns, rows = (parse_count(attributes.get(name)) for name in ARRAY_SIZE)
        if columns * rows > 1:
            self.workbook.add_array(area._replace(right=area.left + columns - 1, bottom=area.top + rows - 1), formula)
        return formula

    def _read_areas(self, node: Node, attribute: str, sheet: int) -> list[Area]:
        return list(self.workbook.sheets.parse_odf_areas(self._get(node, attribute), sheet))

    def _read_settings(self, node: Node, scope: int | None, cells: Area) -> Iterator[Placed]:
        """Read names, rules, filters and the like. `cells` are those that the node's parent applies to."""
        name, workbook = self._name(node), self.workbook
        if name in FIXED_RANGES:
            workbook.uses.inspected.append(tuple(self._read_areas(node, FIXED_RANGES[name], cells.sheet)))
        if name == "table:calculation-settings":
            settings = self._get_all(node)
            uses_regex = settings.get("table:use-regular-expressions") != "false"
            whole_cell = settings.get("table:search-criteria-must-apply-to-whole-cell") != "false"
            workbook.matching = Matching(uses_regex and settings.get("table:use-wildcards") != "true", whole_cell)
        elif name in ("table:named-range", "table:named-expression"):
            base = self._read_areas(node, "table:base-cell-address", cells.sheet) or [cells]
            text = self._get(node, "table:expression") or f"[{self._get(node, 'table:cell-range-address')}]"
            workbook.define(self._get(node, "table:name"), scope, _make_formula(text, base[0], ANYWHERE))
        elif name == "table:content-validation":
            base = self._read_areas(node, "table:base-cell-address", cells.sheet) or [cells]
            if formula := self._read_condition(self._get(node, "table:condition"), base[0], IN_PLACE, is_format=False):
                self._validations[self._get(node, "table:name")] = formula
            yield node, f"{workbook.sheets.describe(base[0])}, validation"
        elif name in ("table:database-range", "calcext:conditional-format"):
            attribute = f"{name.partition(':')[0]}:target-range-address"
            cells = enclose(self._read_areas(node, attribute, cells.sheet) or [cells])
            if name == "table:database-range":
                address = f"[{self._get(node, attribute)}]"
                workbook.define(self._get(node, "table:name"), None, _make_formula(address, cells, IN_PLACE))
        elif name == "calcext:condition":
            self._has_rules = True
            base = self._read_areas(node, "calcext:base-cell-address", cells.sheet) or [cells]
            self._read_condition(self._get(node, "calcext:value"), cells, Spread.over(cells, base[0]))
        elif (
            name in ("table:filter-condition", "table:filter-set-item")
            and self._get(node, "table:data-type") != "number"
        ):
            value, operator = self._get(node, "table:value"), self._get(node, "table:operator") or "="
            if "empty" not in operator:
                workbook.searches.append((FILTERS.get(operator, ">{}").format(value), cells))
        elif name == "table:tracked-changes":
            return
        for child in self._children(node):
            yield from self._read_settings(child, scope, cells)

    def _read_condition(self, condition: str, cells: Area, spread: Spread, *, is_format: bool = True) -> Formula | None:
        """Read the condition of a format or a validation. Returns its formula or its list of choices, if any."""
        workbook, match = self.workbook, CONDITION.match(SYNTAX.sub("", condition.strip()))
        rule, text = (match[1] or match[3], match[2] or match[4] or "") if match else ("", "")
        strings = list(find_strings(text))
        if rule in ("formula-is", "is-true-formula", "cell-content-is-in-list"):
            return workbook.add_formula(_make_formula(text, cells, spread))
        if not is_format:
            workbook.keep(strings)
        elif rule in TEXT_RULES and len(strings) == 1 and text.startswith('"') and text.endswith('"'):
            workbook.searches.append((TEXT_RULES[rule].format(strings[0]), cells))
        elif text in ("duplicate", "unique"):
            workbook.uses.compared.append((cells,))
        elif rule and (not rule[0].isalpha() or "between" in rule or rule in TEXT_RULES):
            formula = workbook.add_formula(_make_formula(text, cells, spread))
            workbook.comparisons.append((cells, formula, rule in ("=", "!=")))
        return None


def _make_formula(text: str, cell: Area, spread: Spread) -> Formula:
    """Make a formula from a text that may begin with the name of its syntax, as in `of:=1+2`."""
    syntax = SYNTAX.match(text)
    is_excels = syntax is not None and syntax[1] == "msoxl"
    return Formula(SYNTAX.sub("", text), cell, spread, is_open_formula=not is_excels)


def _read_value(markup: str) -> str:
    return unescape(markup[1:-1])
