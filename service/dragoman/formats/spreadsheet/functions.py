"""What each spreadsheet function does with the text of its arguments. One that is not listed may do anything."""

from collections.abc import Callable
from itertools import chain

from dragoman.formats.spreadsheet.criteria import Matching
from dragoman.formats.spreadsheet.references import EVERYWHERE, Area
from dragoman.formats.spreadsheet.values import COMPUTED, Formula, Uses, Value, as_number, may_be_text

# These skip text, or only ask whether there is any.
IGNORE_TEXT = """
AGGREGATE AND AREAS AVEDEV AVERAGE AVERAGEA COLUMN COLUMNS CORREL COUNT COUNTA COUNTBLANK FREQUENCY GEOMEAN INTERCEPT
IRR ISBLANK ISERR ISERROR ISFORMULA ISLOGICAL ISNA ISNONTEXT ISNUMBER ISREF ISTEXT LARGE MAX MAXA MEDIAN MIN MINA MODE
MODE.SNGL N NPV OR PERCENTILE PERCENTILE.EXC PERCENTILE.INC PRODUCT QUARTILE QUARTILE.EXC QUARTILE.INC RANK RANK.AVG
RANK.EQ ROW ROWS RSQ SHEET SHEETS SLOPE SMALL STDEV STDEV.P STDEV.S STDEVP SUBTOTAL SUM SUMPRODUCT SUMSQ TYPE VAR VAR.P
VAR.S VARP XIRR XNPV XOR
"""
TAKE_NUMBERS = """
ABS ACOS ASIN ATAN ATAN2 CEILING CEILING.MATH COS CUMIPMT CUMPRINC DATE DAY DAYS DAYS360 DB DDB DEGREES EDATE EFFECT
EOMONTH EVEN EXP FACT FLOOR FLOOR.MATH FORECAST FV HOUR INT IPMT ISEVEN ISODD ISOWEEKNUM LN LOG LOG10 MINUTE MMULT MOD
MONTH MROUND NA NETWORKDAYS NOT NOW NPER ODD PI PMT POWER PPMT PV QUOTIENT RADIANS RAND RANDBETWEEN RATE ROUND ROUNDDOWN
ROUNDUP SECOND SEQUENCE SIGN SIN SLN SQRT TAN TIME TODAY TREND TRUNC WEEKDAY WEEKNUM WORKDAY YEAR YEARFRAC
"""
MEASURE_TEXT = """
CODE DATEDIF DATEVALUE DAVERAGE DCOUNT DCOUNTA DMAX DMIN DSUM EXACT FIND GETPIVOTDATA LEN NUMBERVALUE SEARCH TIMEVALUE
UNICODE VALUE
"""
# A letter for each argument: it is "g"iven back, read as a "n"umber, "i"nspected, or its text is ignored ("-").
# The second string repeats for the arguments after the first's.
SIGNATURES = {
    **dict.fromkeys(IGNORE_TEXT.split(), ("", "-")),
    **dict.fromkeys(TAKE_NUMBERS.split(), ("", "n")),
    **dict.fromkeys(MEASURE_TEXT.split(), ("", "i")),
    **dict.fromkeys(("", "ANCHORARRAY", "HSTACK", "IFERROR", "IFNA", "SINGLE", "T", "TRANSPOSE", "VSTACK"), ("", "g")),
    **dict.fromkeys(("CHOOSECOLS", "CHOOSEROWS", "DROP", "TAKE", "TOCOL", "TOROW"), ("g", "n")),
    **dict.fromkeys(("CHOOSE", "IF"), ("n", "g")),
    "FILTER": ("gn", "g"),
    "HYPERLINK": ("i", "g"),
    "IFS": ("", "ng"),
}
# Functions that take pairs of a range and a criterion, with the index of the first range.
FIRST_RANGES = {"COUNTIF": 0, "COUNTIFS": 0, "SUMIF": 0, "AVERAGEIF": 0}
FIRST_RANGES |= dict.fromkeys(("SUMIFS", "AVERAGEIFS", "MAXIFS", "MINIFS"), 1)
ZERO: Value = (0.0,)


class Functions:
    """Notes in `uses` how calls use their arguments."""

    def __init__(self, uses: Uses, matching: Matching) -> None:
        self.uses, self._matching = uses, matching
        self._special: dict[str, Callable[[list[Value]], Value]] = {
            "VLOOKUP": lambda arguments: self._look_up_in_table(arguments, is_vertical=True),
            "HLOOKUP": lambda arguments: self._look_up_in_table(arguments, is_vertical=False),
            "XLOOKUP": lambda arguments: self._look_up(arguments, 4) + _get(arguments, 2) + _get(arguments, 3),
            "XMATCH": lambda arguments: self._look_up(arguments, 2),
            "CELL": self._cell, "INDEX": self._index, "LOOKUP": self._lookup, "MATCH": self._match,
            "OFFSET": self._offset, "SWITCH": self._switch, "UNIQUE": self._unique,
        }  # fmt: skip

    def call(self, name: str, arguments: list[Value]) -> Value:
        """Return what a function may give. The name of a plain pair of brackets is empty."""
        if name in ("TRUE", "FALSE"):
            return (float(name == "TRUE"),)
        if name in self._special:
            return self._special[name](arguments)
        if name in FIRST_RANGES:
            pairs = arguments[FIRST_RANGES[name] :]
            for cells, criterion in zip(pairs[::2], pairs[1::2], strict=False):
                self.search(criterion, cells)
            return ()
        if name not in SIGNATURES:
            self.uses.inspected += arguments
            return (COMPUTED,)
        first, repeated = SIGNATURES[name]
        given: list[Area | str | float | Formula] = []
        for use, argument in zip(first + repeated * len(arguments), arguments, strict=False):
            if use == "g":
                given += argument
            elif use != "-":
                (self.uses.converted if use == "n" else self.uses.inspected).append(argument)
        # A choice between a constant and some other number must not pass for that constant.
        is_choice = len(arguments) > 1
        return tuple(source for source in given if not (is_choice and isinstance(source, float)))

    def search(self, criterion: Value, cells: Value) -> None:
        """Note that cells are searched for a criterion."""
        strings = (source for source in criterion if isinstance(source, str))
        if not self._matching.whole_cell or any(self._matching.parse(string).is_opaque for string in strings):
            self.uses.inspected.append(criterion + cells)
        elif may_be_text(criterion):
            self.uses.criteria.append(criterion)
            self.uses.compare(criterion, cells)

    def _find(self, key: Value, cells: Value, *, is_exact: bool) -> None:
        """Note a lookup. One that is not exact relies on the cells' being sorted."""
        if is_exact:
            self.search(key, cells)
        else:
            self.uses.order(key, cells)

    def _match(self, arguments: list[Value]) -> Value:
        self._find(_get(arguments, 0), _get(arguments, 1), is_exact=_get(arguments, 2) == ZERO)
        return ()

    def _look_up(self, arguments: list[Value], mode: int) -> Value:
        """Note the search of XLOOKUP or XMATCH, whose arguments from the index `mode` on say how they search."""
        how, direction = (as_number(_get(arguments, index, ZERO)) for index in (mode, mode + 1))
        self._find(_get(arguments, 0), _get(arguments, 1), is_exact=how in (0, 2) and direction in (0, 1, -1))
        return ()

    def _look_up_in_table(self, arguments: list[Value], *, is_vertical: bool) -> Value:
        table = _get(arguments, 1)
        keys = _take_line(table, 1, is_column=is_vertical)
        self._find(_get(arguments, 0), keys, is_exact=_get(arguments, 3) == ZERO)
        return _take_line(table, as_number(_get(arguments, 2)), is_column=is_vertical)

    def _lookup(self, arguments: list[Value]) -> Value:
        self._find(_get(arguments, 0), _get(arguments, 1), is_exact=False)
        return _get(arguments, 2) or _get(arguments, 1)

    def _index(self, arguments: list[Value]) -> Value:
        return _take_line(_get(arguments, 0), as_number(_get(arguments, 2)), is_column=True)

    def _offset(self, arguments: list[Value]) -> Value:
        """Return all that OFFSET may reach: its sheet, or its columns if it plainly stays in them."""
        stays = _get(arguments, 2) == ZERO and as_number(_get(arguments, 4, ZERO)) in (0, 1)
        return tuple(
            (Area(area.sheet, area.left, right=area.right) if stays else Area(area.sheet))
            if isinstance(area, Area)
            else EVERYWHERE
            for area in _get(arguments, 0)
        )

    def _switch(self, arguments: list[Value]) -> Value:
        self.uses.compare(_get(arguments, 0), tuple(chain(*arguments[1:-1:2])))
        return self.call("", [(), *arguments[2::2], *arguments[-1:]])

    def _unique(self, arguments: list[Value]) -> Value:
        self.uses.compared.append(_get(arguments, 0))
        return _get(arguments, 0)

    def _cell(self, arguments: list[Value]) -> Value:
        if all(isinstance(source, str) and source.lower() != "contents" for source in _get(arguments, 0)):
            return (COMPUTED,)
        return self.call("?", arguments)


def _get(arguments: list[Value], index: int, default: Value = ()) -> Value:
    return arguments[index] if index < len(arguments) else default


def _take_line(table: Value, number: float | None, *, is_column: bool) -> Value:
    """Return one column or row of a table, or all of it if the number is not known."""
    lines: list[Area | str | Formula] = []
    for source in table:
        if isinstance(source, Area) and source != EVERYWHERE and number and 1 <= number < 1e7:
            shift = int(number) - 1
            if is_column:
                source = source._replace(left=source.left + shift, right=source.left + shift)
            else:
                source = source._replace(top=source.top + shift, bottom=source.top + shift)
        if not isinstance(source, float):
            lines.append(source)
    return tuple(lines)
