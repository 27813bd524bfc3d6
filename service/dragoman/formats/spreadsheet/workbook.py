"""Deciding which of a workbook's texts may be translated, so that its formulas still give the same results."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator

from dragoman.formats.passage import has_letter, is_prose
from dragoman.formats.spreadsheet.criteria import Matching
from dragoman.formats.spreadsheet.flow import Grid, Position, Sources
from dragoman.formats.spreadsheet.formulas import STRING, FormulaReader, Names, UnreadableFormulaError
from dragoman.formats.spreadsheet.functions import Functions
from dragoman.formats.spreadsheet.references import EVERYWHERE, Area, Sheets
from dragoman.formats.spreadsheet.values import UNREADABLE, Formula, Uses, Value, may_be_text

MAX_PATTERNS = 50  # of criteria with wildcards. With more, every text that is compared stays
MAX_REPEATS = 100_000  # of cells that OpenDocument writes once for many. Further ones stay
MAX_CELL_CHARACTERS = 32_767
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|ust|t?ember|ober|[ety])?"
NUMBER_LIKE = re.compile(rf"true|false|(?=\D*+\d)(?:[\W\d]|{MONTH}|[ap]m|[et])++", re.IGNORECASE)
CELL_REFERENCE = re.compile(r"(?<!\w)[A-Z]{1,3}+\$?[0-9]++(?![\w(\[])")
STRINGS = re.compile(f"{STRING}?")


class Workbook:
    """Collects the cells, formulas and rules of all sheets. `analyse` then decides, and `accept` checks translations.

    Decisions are made for a text, wherever it stands and in any letter case, so equal cells always stay equal.
    """

    def __init__(self) -> None:
        self.sheets = Sheets()
        self.names = Names(self.sheets, {}, {})
        self.matching = Matching()
        self.uses = Uses()
        self.searches: list[tuple[str, Area]] = []  # the criteria of filters and rules, each with its cells
        self.comparisons: list[tuple[Area, Formula, bool]] = []  # of rules, each with whether it tests for equality
        self.formula_prose: dict[str, Area] = {}  # the strings in formulas that are prose, each with its first cell
        self.translations: dict[str, str] = {}  # of the cell texts that changed
        self._cells: dict[Position, str | Formula] = {}
        self._formulas: list[Formula] = []
        self._results: list[tuple[Formula, str]] = []  # the texts that formulas gave when the file was saved
        self._inputs: list[tuple[Area, Formula]] = []
        self._arrays: list[tuple[Area, Formula]] = []  # those that may reach the current row, from left to right
        self._repeats = 0
        self._kept: set[str] = set()  # in lower case, as the next two are
        self._compared: set[str] = set()
        self._criteria: set[str] = set()
        self._patterns: list[re.Pattern[str]] = []

    def define(self, name: str, sheet: int | None, formula: Formula) -> None:
        """Add a defined name, which may be local to one sheet."""
        self.names.defined[sheet, name.casefold()] = formula

    def add_formula(self, formula: Formula) -> Formula:
        """Add a formula that is calculated: a cell's, or a rule's."""
        self._formulas.append(formula)
        return formula

    def add_array(self, area: Area, formula: Formula) -> None:
        """Note that a formula fills an area, although only the first cell says so."""
        index = bisect_left(self._arrays, area[:2], key=_first_column)
        end = bisect_right(self._arrays, area[:2], key=_first_column)
        self._arrays[index:end] = [(area, formula)]  # an earlier one in this column has ended

    def find_array(self, cell: Area) -> Formula | None:
        """Return the formula that fills a cell. Cells must be asked for row by row."""
        while index := bisect_right(self._arrays, cell[:2], key=_first_column):
            area, formula = self._arrays[index - 1]
            if area.sheet != cell.sheet:
                break
            if area.bottom >= cell.top:
                return formula if cell.left <= area.right else None
            del self._arrays[index - 1]
        return None

    def add_cells(self, area: Area, content: str | Formula, result: str = "") -> None:
        """Fill an area, which is mostly one cell, with a text or a formula. `result` is the formula's last text."""
        if result and isinstance(content, Formula):
            self._results.append((content, result))
        sheet, left, top, right, bottom = area
        self._cells[sheet, left, top] = content
        if left < right or top < bottom:
            self._repeats += (right - left + 1) * (bottom - top + 1)
            if self._repeats > MAX_REPEATS:
                self.uses.inspected.append((content, EVERYWHERE) if isinstance(content, Formula) else (content,))
                return
            for column in range(left, right + 1):
                self._cells |= {(sheet, column, row): content for row in range(top, bottom + 1)}

    def add_choices(self, cell: Area, choices: Formula) -> None:
        """Note that a person may pick any of a list's texts for a cell, so formulas use them as they do its own."""
        self._inputs.append((cell, choices))

    def keep(self, texts: Iterable[str]) -> None:
        self._kept.update(map(str.casefold, texts))

    def is_kept(self, text: str) -> bool:
        return text.casefold() in self._kept

    def analyse(self) -> None:
        """Find the texts that must stay."""
        texts = {content for content in self._cells.values() if isinstance(content, str) and has_letter(content)}
        number_like = set(filter(NUMBER_LIKE.fullmatch, texts))
        self._read_formulas(notes_numbers=bool(number_like))
        self.keep({result for formula, result in self._results if formula.makes_text})
        cells = {at: content for at, content in self._cells.items() if isinstance(content, str) or content.value}
        for cell, choices in self._inputs:
            own = cells.get(cell[:3])
            cells[cell[:3]] = Formula("", cell, value=(choices,) if own is None else (choices, own))
        grid = Grid(cells)
        self.keep(Sources(grid, self.uses.inspected).texts)
        if number_like:
            self.keep(number_like & Sources(grid, self.uses.converted + self.uses.compared).texts)
        compared = Sources(grid, self.uses.compared)
        self.keep(compared.find_texts_beside_computed())
        self._keep_sought(compared.texts, Sources(grid, self.uses.criteria).texts)

    def accept(self, proposals: list[tuple[str, str]]) -> set[str]:
        """Set `translations` from pairs of a text and its translation. Returns the texts that must stay after all.

        Among the texts that formulas compare, those that were equal must stay equal, and no others may become so.
        """
        self.translations, refused = {}, set()
        for text, new in proposals:
            is_consistent = self.translations.setdefault(text, new) == new
            is_safe = self._is_free(text) or (is_consistent and self._is_safe(text, new))
            if len(new) > MAX_CELL_CHARACTERS or not is_safe:
                refused.add(text)
        keys = {text: new.casefold() for text, new in self.translations.items() if not self._is_free(text)}
        counts = Counter(keys.values())
        refused |= {text for text, key in keys.items() if counts[key] > 1}
        self.translations = {text: new for text, new in self.translations.items() if text not in refused}
        return refused

    def _is_free(self, text: str) -> bool:
        return text.casefold() not in self._compared

    def _is_safe(self, text: str, new: str) -> bool:
        key, new_key = text.casefold(), new.casefold()
        if key == new_key:
            return True
        if new_key in self._compared or not has_letter(new) or NUMBER_LIKE.fullmatch(new):
            return False
        return not (self._has_pattern(new_key) or (key in self._criteria and self.matching.is_special(new)))

    def _has_pattern(self, key: str) -> bool:
        return any(pattern.match(key) for pattern in self._patterns)

    def _read_formulas(self, *, notes_numbers: bool) -> None:
        functions, uses = Functions(self.uses, self.matching), self.uses
        harmless: set[str] = set()  # formulas that only do sums, with their references blanked out
        for formula in self.names.defined.values():
            self._read_formula(formula, functions)
        for formula in self._formulas:
            shape = CELL_REFERENCE.sub("A1", formula.text) + str(formula.cell.sheet)
            if shape in harmless:
                formula.makes_text = False
                continue
            count = len(uses.inspected) + len(uses.compared)
            self._read_formula(formula, functions)
            if formula.value == (UNREADABLE,):
                uses.inspected.append((EVERYWHERE,))
            if not notes_numbers:
                uses.converted.clear()
                if not formula.value and count == len(uses.inspected) + len(uses.compared):
                    harmless.add(shape)
        for criterion, area in self.searches:
            functions.search((criterion,), (area,))
        for area, formula, is_equality in self.comparisons:
            (uses.compare if is_equality else uses.order)((area,), formula.value)

    def _read_formula(self, formula: Formula, functions: Functions) -> None:
        value: Value
        try:
            value = FormulaReader(formula, self.names, functions).read()
        except UnreadableFormulaError:
            value = (UNREADABLE,)
        formula.makes_text = any(isinstance(source, Formula) and source.makes_text for source in value)
        formula.value = value if may_be_text(value) else ()
        self.keep(source for source in value if isinstance(source, str))
        for string in filter(is_prose, find_strings(formula.text)):
            self.formula_prose.setdefault(string, formula.cell)

    def _keep_sought(self, compared: set[str], criteria: set[str]) -> None:
        """Keep the texts that strings and wildcards find, and compared texts that differ only in case."""
        spellings = Counter(map(str.casefold, compared))
        self.keep(key for key, count in spellings.items() if count > 1)
        self.keep(source for value in self.uses.compared for source in value if isinstance(source, str))
        special = {text: self.matching.parse(text) for text in criteria if self.matching.is_special(text)}
        named = [criterion.text for criterion in special.values()]
        self.keep([*special, *named])
        self._compared, self._criteria = {*spellings, *map(str.casefold, named)}, set(map(str.casefold, criteria))
        patterns = {criterion.pattern for criterion in special.values() if criterion.pattern}
        if len(patterns) > MAX_PATTERNS or any(criterion.is_opaque for criterion in special.values()):
            self.keep(compared)
        else:
            self._patterns = list(map(re.compile, patterns))
            self.keep(filter(self._has_pattern, spellings))


def _first_column(array: tuple[Area, Formula]) -> tuple[int, int]:
    return array[0].sheet, array[0].left


def find_strings(formula: str) -> Iterator[str]:
    return (string.replace('""', '"') for string in STRINGS.findall(formula))
