"""Reading a formula, in Excel's syntax or OpenDocument's, to learn where its text comes from and how it is used."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dragoman.formats.spreadsheet.functions import ZERO, Functions
from dragoman.formats.spreadsheet.references import EVERYWHERE, ODF_RANGE, QUOTED, Area, Sheets, enclose, parse_area
from dragoman.formats.spreadsheet.values import COMPUTED, UNREADABLE, Formula, Value

MAX_NESTING = 80  # Excel allows 64 levels of functions
MAX_FORMULA_CHARACTERS = 32_768  # Excel allows 8,192
STRING = r'"(?P<string>(?:[^"]++|"")*+)"'
WORD = r"[\w.\\?]++"
CELL, COLUMN, ROW = r"\$?[A-Za-z]{1,3}+\$?[0-9]{1,8}+", r"\$?[A-Za-z]{1,3}+", r"\$?[0-9]{1,8}+"
NUMBER = r"(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)"
OTHER_TOKENS = (
    rf"""{STRING}|(?P<call>{WORD})\(|(?P<error>\#[A-Za-z][\w/]*+[!?]?)|(?P<sign><>|[<>]=|[-+*/^%&=<>:~!,;|(){{}}@\#])"""
)
EXCEL_TOKEN = re.compile(
    rf"""\s*+(?:(?P<sheet>{QUOTED}|(?:\[[^\]]*+\])?(?:{WORD}(?::{WORD})?)?)!)?(?:
        (?P<range>{CELL}(?::{CELL})?|{COLUMN}:{COLUMN}|{ROW}:{ROW})(?![\w.(\[!])
      | {NUMBER} | {OTHER_TOKENS}
      | (?P<table>(?:{WORD})?\[(?:'.|[^\[\]']++|\[(?:'.|[^\[\]']++)*+\])*+\]) | (?P<name>{WORD}))""",
    re.VERBOSE | re.DOTALL,
)
ODF_TOKEN = re.compile(
    rf"""\s*+(?:\[(?P<address>(?:{QUOTED}|[^\]']++)*+)\] | {NUMBER} | {OTHER_TOKENS}
      | (?:\$?(?P<sheet>{QUOTED})\.)?(?:\$\$)?(?P<name>{WORD}))""",
    re.VERBOSE,
)
TABLE_COLUMN = re.compile(r"\[@?((?:'.|[^\[\]'\#@])(?:'.|[^\[\]']++)*+)\]", re.DOTALL)
MAKERS_PREFIX = re.compile(r"\A(?:_XL[A-Z]++\.|COM\.MICROSOFT\.)++")
COMPARISONS = ("=", "<>", "<", ">", "<=", ">=")
PRECEDENCE = dict.fromkeys(COMPARISONS, 1) | {"&": 2} | dict.fromkeys("+-*/^", 3) | dict.fromkeys(":~!", 4)
SEPARATORS, CLOSERS = (",", ";", "|"), (")", "}")
# A length that is only compared with 0, as in LEN(TRIM(A1))>0, does not depend on what the text says.
TEST_FOR_BLANK = re.compile(
    r'(?<![^(,;])LEN\((?:TRIM\(([^()"]++)\)|([^()"]++))\) ?(?:=|>|<>) ?0(?![^),;])', re.IGNORECASE
)
TESTS_FOR_ERRORS = ("ISNUMBER", "ISERROR", "ISERR")


class Table(NamedTuple):
    area: Area
    columns: Mapping[str, int]  # each one's column on the sheet, by its name in lower case


class Names(NamedTuple):
    """All that a formula can call by name. The keys are in lower case."""

    sheets: Sheets
    defined: dict[tuple[int | None, str], Formula]  # by the sheet that it is local to, if any
    tables: dict[str, Table]


class UnreadableFormulaError(Exception):
    pass


class _Token(NamedTuple):
    kind: str  # an operator or other sign, or else "value", "call" or "end"
    value: Value = ()
    function: str = ""


class FormulaReader:
    """Parses one formula by precedence climbing, and tells `functions` of each operator and call in it."""

    def __init__(self, formula: Formula, names: Names, functions: Functions) -> None:
        self._formula, self._names, self._functions, self._uses = formula, names, functions, functions.uses
        self._calls: list[str] = []  # those that are open
        self._tokens = self._read_tokens()
        self._next = _Token("end")

    def read(self) -> Value:
        """Return what the formula may give, or raise `UnreadableFormulaError`."""
        self._advance()
        return self._read_call("", ("end",))

    def _advance(self) -> _Token:
        token, self._next = self._next, next(self._tokens, _Token("end"))
        return token

    def _read_call(self, name: str, closers: tuple[str, ...] = CLOSERS) -> Value:
        if len(self._calls) > MAX_NESTING:
            raise UnreadableFormulaError
        self._calls.append(name)
        arguments = []
        while True:
            is_left_out = self._next.kind in SEPARATORS or self._next.kind in closers
            arguments.append(ZERO if is_left_out else self._read_expression(1))
            if (kind := self._advance().kind) in closers:
                break
            if kind not in SEPARATORS:
                raise UnreadableFormulaError
        self._calls.pop()
        first = arguments[0][0] if len(arguments[0]) == 1 else None
        if name == "SEARCH" and self._calls[-1] in TESTS_FOR_ERRORS and len(arguments) == 2 and isinstance(first, str):
            self._functions.search((f"*{first}*",), arguments[1])  # the usual way to ask whether a cell has a word
            return ()
        if name == "INDIRECT":
            self._uses.inspected += arguments
            cell = isinstance(first, str) and len(arguments) == 1 and EXCEL_TOKEN.fullmatch(first)
            return self._read_operand(cell) if cell and cell["range"] else (EVERYWHERE,)
        return self._functions.call(name, arguments)

    def _read_expression(self, min_precedence: int) -> Value:
        left = self._read_term()
        while (precedence := PRECEDENCE.get(self._next.kind, 0)) >= min_precedence:
            operator, right = self._advance().kind, self._read_expression(precedence + 1)
            if operator in COMPARISONS:
                (self._uses.compare if operator in ("=", "<>") else self._uses.order)(left, right)
                left = ()
            elif operator in ":~!":
                areas = [source if isinstance(source, Area) else EVERYWHERE for source in left + right]
                left = (enclose(areas),) if areas else ()
            else:
                left = self._functions.call("CONCAT" if operator == "&" else "POWER", [left, right])
        return left

    def _read_term(self) -> Value:
        """Read an operand with the signs around it."""
        signs = []
        while self._next.kind in ("+", "-", "@"):
            signs.append(self._advance().kind)
        value = self._read_primary()
        while self._next.kind in ("value", "call", "("):  # ranges that intersect, or a call of what LAMBDA gave
            value = self._functions.call("?", [value, self._read_primary()])
        while self._next.kind in ("%", "#"):
            signs.append(self._advance().kind)
        if "-" not in signs and "%" not in signs:
            return value
        self._uses.converted.append(value)
        return (-1.0,) if value == (1.0,) and signs == ["-"] else ()

    def _read_primary(self) -> Value:
        token = self._advance()
        if token.kind in ("call", "(", "{"):
            return self._read_call(token.function)
        if token.kind != "value":
            raise UnreadableFormulaError
        return token.value

    def _read_tokens(self) -> Iterator[_Token]:
        text, done = self._formula.text.strip().removeprefix("="), 0
        if len(text) > MAX_FORMULA_CHARACTERS:
            raise UnreadableFormulaError
        text = TEST_FOR_BLANK.sub(r"ISBLANK(\1\2)", text)
        pattern = ODF_TOKEN if self._formula.is_open_formula else EXCEL_TOKEN
        while done < len(text):
            if not (match := pattern.match(text, done)):
                raise UnreadableFormulaError
            done = match.end()
            if match.lastgroup == "sign":
                yield _Token(match["sign"])
            elif match.lastgroup == "call":
                yield _Token("call", (), MAKERS_PREFIX.sub("", match["call"].upper()))
            else:
                yield _Token("value", self._read_operand(match))

    def _read_operand(self, token: re.Match[str]) -> Value:
        kind = token.lastgroup or ""
        text, sheet = token[kind], self._formula.cell.sheet
        if kind in ("string", "number", "error"):
            return () if kind == "error" else (float(text),) if kind == "number" else (text.replace('""', '"'),)
        if kind == "address":
            return self._read_address(text)
        if token["sheet"] and not token["sheet"].startswith("[0]"):  # which is this workbook
            if (number := self._names.sheets.find(token["sheet"])) is None:  # another file's, or a range of sheets
                return (COMPUTED,) if "[" in token["sheet"] else (EVERYWHERE,)
            sheet = number
        if kind == "range":
            first, _, last = text.partition(":")
            return (parse_area(sheet, first, last, self._formula.spread) or EVERYWHERE,)
        return self._read_table(text.casefold()) if kind == "table" else self._read_name(text.casefold(), sheet)

    def _read_address(self, address: str) -> Value:
        if "#REF!" in address:
            return ()
        if not (match := ODF_RANGE.fullmatch(address)):
            return (COMPUTED,) if "'#" in address else (EVERYWHERE,)
        sheet = self._names.sheets.find(match[1]) if match[1] else self._formula.cell.sheet
        if sheet is None or (match[3] and self._names.sheets.find(match[3]) != sheet):
            return (EVERYWHERE,)
        return (parse_area(sheet, match[2], match[4], self._formula.spread) or EVERYWHERE,)

    def _read_name(self, name: str, sheet: int) -> Value:
        if name in ("true", "false"):
            return (float(name == "true"),)
        if name in self._names.tables:
            return (self._names.tables[name].area,)
        if not (formula := self._names.defined.get((sheet, name)) or self._names.defined.get((None, name))):
            owner, _, local = name.partition(".")  # as in OpenDocument's Sales.Total
            number = self._names.sheets.find(owner)
            formula = self._names.defined.get((number, local), COMPUTED) if number is not None else COMPUTED
        if formula.value == (UNREADABLE,):
            raise UnreadableFormulaError
        is_a_number = not (formula.value or formula.makes_text)
        return formula.value if len(formula.value) == 1 or is_a_number else (formula,)

    def _read_table(self, reference: str) -> Value:
        """Return the columns of a structured reference, such as `Sales[[#This Row],[Price]]`, in all their rows."""
        name = reference.partition("[")[0]
        if not (table := self._names.tables.get(name)):
            return (EVERYWHERE if name else Area(self._formula.cell.sheet),)
        titles = (re.sub("'(.)", r"\1", title) for title in TABLE_COLUMN.findall(reference))
        columns = [table.columns.get(title, 0) for title in titles]
        return (table.area._replace(left=min(columns), right=max(columns)) if all(columns or [0]) else table.area,)
