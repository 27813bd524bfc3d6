"""One sheet of an Excel workbook: its cells, the rules that read them, and its headers and prompts."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from dragoman.formats.base import DocumentOptions
from dragoman.formats.markup.xml_tree import LEAF_OR_DECLARATION, REST_OF_TAG, Node, local_name
from dragoman.formats.office.excel_parts import SheetAttachment
from dragoman.formats.office.excel_strings import spell_string, unescape_excel
from dragoman.formats.office.part import escape_text
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.spreadsheet.part import NUMBERS, CellText, parse_count, scan
from dragoman.formats.spreadsheet.references import Area, Spread, column_number, enclose, parse_areas
from dragoman.formats.spreadsheet.values import Formula
from dragoman.formats.spreadsheet.workbook import Workbook

NUMBER_CELL = r'<c r="[A-Z]++[0-9]++"(?: s="[0-9]++"| t="[nb]")*+ ?(?:/>|><v>[^<]*+</v></c>)'
NEXT_ROW = r'</row><row(?: [\w:]++="[^"<]*+")*+>'
SHARED_STRING_CELL = re.compile(r'<c r="([A-Z]{1,3})([0-9]{1,7})"(?: s="[0-9]++")? t="s"><v>([0-9]{1,9})</v></c>')
REFERENCE = re.compile(r"([A-Za-z]{1,3})([0-9]{1,7})")
MAX_RULE_CHILDREN = 8  # Excel writes up to three formulas first
MAX_HEADER_CHARACTERS = 255
PROMPT_LIMITS = {"promptTitle": 32, "prompt": 255, "errorTitle": 32, "error": 255}
HEADERS = {f"{page}{edge}": edge.lower() for page in ("odd", "even", "first") for edge in ("Header", "Footer")}
FORMATTING = r'&(?:"[^"]*+"?|[0-9]++|K[0-9A-Fa-f+-]{0,6}+|[BIUESXYOH])'
HEADER_CODE = re.compile(
    rf"(?P<BOUNDARY>(?:\A|&[LCR]|\r?\n|_x000[aA]_)(?:&[LCR]|{FORMATTING})*+)|(?P<MARK>(?:{FORMATTING})++)"
    r"|(?P<TEXT>&&)|(?P<OBJECT>&P[+-][0-9]++|&.?)",
    re.DOTALL,
)
TEXT_RULES = {"containsText": "*{}*", "notContainsText": "*{}*", "beginsWith": "{}*", "endsWith": "*{}"}


class Worksheet(SheetAttachment):
    """A sheet. It tells the workbook of its texts and formulas."""

    NUMBER_RUN = f"{NUMBER_CELL}(?:(?:{NEXT_ROW})?{NUMBER_CELL})*+"

    def __init__(
        self, source: str, options: DocumentOptions, workbook: Workbook, sheet: int, strings: Sequence[CellText]
    ) -> None:
        self._strings = strings
        self._shared_formulas: dict[str, Formula] = {}
        super().__init__(source, options, workbook, sheet)

    def _find_passages(self) -> None:
        stack, name = [self._children(self._parse_root())], self.workbook.sheets.names[self._sheet]
        while stack:
            if (node := next(stack[-1], None)) is None:
                stack.pop()
            elif (kind := local_name(node)) == "sheetData":
                self._read_cells(node)
            elif kind == "conditionalFormatting":
                self._read_conditional_format(node)
            elif kind == "dataValidation":
                self._read_validation(node)
            elif kind == "autoFilter":
                self._read_filter(node)
            elif kind in HEADERS:
                self._add_header(node, f"{name}, {HEADERS[kind]}")
            elif kind == "hyperlink":
                self._add_limited_attributes(node, f"{name}, tooltip", {"tooltip": 255})
            elif kind == "oleObject":
                self._skip_embedded(node)
            else:
                stack.append(self._children(node))
        self._places |= dict.fromkeys(self.skipped, f"{name}, embedded object")

    def _read_cells(self, data: Node) -> None:
        """Read the cells. One that does not say where it is comes after the one before."""
        names = f"{re.escape(self._prefix)}(?:c|row)"
        tags = re.compile(rf"<(?:(?P<name>{names})(?=[\s/>]){REST_OF_TAG}|{LEAF_OR_DECLARATION})")
        column, row, start = 0, 0, data.inner_start
        while tag := tags.search(self.source, start, data.inner_end):
            if simple := SHARED_STRING_CELL.match(self.source, tag.start()):  # only quicker
                column, row, start = column_number(simple[1]), int(simple[2]), simple.end()
                self._add_shared_string(Area.of_cell(self._sheet, column, row), int(simple[3]))
            elif not tag["name"]:
                start = self._make_leaf(tag).end if tag["leaf"] else tag.end()
            elif tag["name"].endswith("row"):
                number = self._attributes(Node("row", tag.start(), *[tag.end()] * 3), "r").get("r")
                column, row, start = 0, parse_count(number, row + 1), tag.end()
            else:
                node = self._make_element(tag)
                attributes, start = self._attributes(node, "r", "t") if node.name != NUMBERS else {}, node.end
                if node.name == NUMBERS:
                    place = REFERENCE.match(self.source, self.source.rindex('<c r="', node.start, node.end) + 6)
                else:
                    place = REFERENCE.fullmatch(attributes.get("r", ""))
                column, row = (column_number(place[1]), int(place[2])) if place else (column + 1, row)
                if node.inner_start < node.inner_end:
                    self._read_cell(node, Area.of_cell(self._sheet, column, row), attributes.get("t", "n"))

    def _read_cell(self, node: Node, cell: Area, kind: str) -> None:
        children = {local_name(child): child for child in self._children(node)}
        value, text = children.get("v"), None
        formula = self._read_formula(children["f"], cell) if "f" in children else self.workbook.find_array(cell)
        result = unescape_excel(self._plain_text(value)) if value and kind in ("s", "str") else ""
        index = parse_count(result.strip(), len(self._strings)) if kind == "s" else len(self._strings)
        if formula:
            self.workbook.add_cells(cell, formula, self._strings[index].text if index < len(self._strings) else result)
            if value and kind == "str":
                self._echo((value.inner_start, value.inner_end), result, spell_string)
        elif kind == "s":
            self._add_shared_string(cell, index)
        elif "is" in children:
            text = self._add_cell_string(children["is"])
        elif value and kind == "str":  # some programs write every text as they would a formula's result
            span, pieces = (value.inner_start, value.inner_end), self._read_escaped(value)
            text = self._add_cell_text(span, lambda: self._add_plain(list(pieces), span, ""), _read_value)
        if text:
            self._add_text_cell(cell, text)

    def _add_shared_string(self, cell: Area, index: int) -> None:
        if index < len(self._strings):
            self._add_text_cell(cell, self._strings[index])

    def _read_formula(self, node: Node, cell: Area) -> Formula | None:
        attributes, text = self._attributes(node, "t", "ref", "si"), unescape_excel(self._plain_text(node))
        kind, key = attributes.get("t"), attributes.get("si", "")
        if not text:
            return self._shared_formulas.get(key) if kind == "shared" else None
        formula = self.workbook.add_formula(Formula(text, cell))
        if kind == "shared":
            self._shared_formulas[key] = formula
        for area in parse_areas(self._sheet, attributes.get("ref", ""))[:1]:
            if kind == "shared":
                formula.spread = Spread.over(area, cell)
            elif area != cell:
                self.workbook.add_array(area, formula)
        return formula

    def _read_rule_areas(self, node: Node) -> list[Area]:
        """Return the cells that a rule applies to. The rules that Excel added in 2010 name them in a child."""
        listed = self._child(node, "sqref")
        ranges = self._plain_text(listed) if listed else self._attributes(node, "sqref").get("sqref", "")
        return parse_areas(self._sheet, ranges) or [Area(self._sheet)]

    def _read_rule_formulas(self, rule: Node, first: Area, whole: Area) -> Iterator[Formula]:
        """Yield a rule's formulas. Programs differ on whether they are written for `first` or for `whole`."""
        spread = Spread.over(whole, first)._replace(right=whole.right - whole.left, down=whole.bottom - whole.top)
        for child in islice(self._children(rule), MAX_RULE_CHILDREN):
            if local_name(child) in ("f", "formula", "formula1", "formula2"):
                text = unescape_excel(self._plain_text(self._child(child, "f") or child))
                yield self.workbook.add_formula(Formula(text, first, spread))

    def _read_conditional_format(self, node: Node) -> None:
        areas, uses = self._read_rule_areas(node), self.workbook.uses
        whole = enclose(areas)
        for rule in self._children(node):
            attributes = self._attributes(rule, "type", "operator", "text")
            kind = attributes.get("type", "")
            if kind in TEXT_RULES and "text" in attributes:
                self.workbook.searches.append((TEXT_RULES[kind].format(attributes["text"]), whole))
            elif kind in ("duplicateValues", "uniqueValues"):
                uses.compared.append((whole,))
            elif kind not in ("containsBlanks", "notContainsBlanks", "timePeriod"):
                for formula in self._read_rule_formulas(rule, areas[0], whole):
                    if kind == "cellIs":
                        is_equality = attributes.get("operator") in ("equal", "notEqual")
                        self.workbook.comparisons.append((whole, formula, is_equality))

    def _read_validation(self, node: Node) -> None:
        areas = self._read_rule_areas(node)
        self._add_limited_attributes(node, f"{self.workbook.sheets.describe(areas[0])}, validation", PROMPT_LIMITS)
        for formula in self._read_rule_formulas(node, areas[0], enclose(areas)):
            if self._attributes(node, "type").get("type") == "list":
                for area in areas:
                    self.workbook.add_choices(area, formula)
                if formula.text.startswith('"'):
                    choices = formula.text.replace('"&"', "")[1:-1].replace('""', '"').split(",")
                    self.workbook.keep([*choices, *map(str.strip, choices)])

    def _add_header(self, node: Node, place: str) -> None:
        """Add a header or footer, such as `&L&BPage &P`. Its sections and lines are sentences of their own."""
        text, pieces, done = self._plain_text(node), [], 0
        span = node.inner_start, node.inner_end
        for code in HEADER_CODE.finditer(text):
            if code[0]:
                pieces.append(Piece(Role.TEXT, *span, text[done : code.start()]))
                role, done = Role[code.lastgroup or ""], code.end()
                pieces.append(Piece(role, *span, "&" if role is Role.TEXT else code[0]))
        if passage := self._add_passage([*pieces, Piece(Role.TEXT, *span, text[done:])], self._write_header):
            self._places[passage] = place

    def _write_header(self, passage: Passage, translation: MarkedText) -> str:
        text, ends_in_size = "", False
        for part in translation:
            written = part.replace("&", "&&") if isinstance(part, str) else part.text
            text += f" {written}" if ends_in_size and written[:1].isdigit() else written  # or it would join the size
            ends_in_size = not isinstance(part, str) and re.search(r"&[0-9]{1,3}\Z", written[-4:]) is not None
        return self._keep_if_too_long(passage, text, MAX_HEADER_CHARACTERS) or escape_text(text)


def _read_value(markup: str) -> str:
    return unescape_excel("".join(text for name, text in scan(markup) if not name))
