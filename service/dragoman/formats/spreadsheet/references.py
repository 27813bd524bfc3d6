"""References to cells, such as `Sales!$A$2:$B$9` in Excel and `$Sales.$A$2:.$B$9` in OpenDocument."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_COLUMN, MAX_ROW = 1 << 14, 1 << 20
ALL_SHEETS = -1
QUOTED = r"'(?:[^']++|'')*+'"
CORNER = re.compile(r"(?:(\$?)([A-Za-z]{1,3}+))?(?:(\$?)([0-9]{1,8}+))?")
# One end of a range in OpenDocument. The second end may leave out the sheet.
ODF_CORNER = rf"\$?({QUOTED}|[^'.\s]*+)\.([$A-Za-z0-9]++)"
ODF_RANGE = re.compile(rf"{ODF_CORNER}(?::{ODF_CORNER})?")
ODF_LIST_ITEM = re.compile(rf"(?:{QUOTED}?|[^'\s]++)++")


class Area(NamedTuple):
    """A rectangle of cells. Columns and rows count from 1, and the last ones are included."""

    sheet: int
    left: int = 1
    top: int = 1
    right: int = MAX_COLUMN
    bottom: int = MAX_ROW

    @classmethod
    def of_cell(cls, sheet: int, column: int, row: int) -> "Area":
        column, row = min(column, MAX_COLUMN), min(row, MAX_ROW)
        return cls(sheet, column, row, column, row)


EVERYWHERE = Area(ALL_SHEETS)


class Sheets:
    """Numbers a workbook's sheets. Their names have no case."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}

    def add(self, name: str) -> int:
        self._numbers.setdefault(name.casefold(), len(self.names))
        self.names.append(name[:100])
        return len(self.names) - 1

    def find(self, spelling: str) -> int | None:
        """Return the number of a sheet whose name is spelled as in a formula, with or without quotes."""
        name = spelling[1:-1].replace("''", "'") if spelling.startswith("'") else spelling
        return self._numbers.get(name.casefold())

    def describe(self, cell: Area) -> str:
        """Name the first cell of an area for a person, as in "Sales, B7"."""
        letters, column = "", cell.left
        while column:
            column, letter = divmod(column - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{self.names[cell.sheet]}, {letters}{cell.top}"

    def parse_odf_areas(self, addresses: str, sheet: int) -> Iterator[Area]:
        """Yield the areas of an OpenDocument list of ranges. Those that name no sheet are on `sheet`."""
        for address in ODF_LIST_ITEM.finditer(addresses):
            if match := ODF_RANGE.fullmatch(address[0]):
                number = self.find(match[1]) if match[1] else sheet
                if number is not None and (area := parse_area(number, match[2], match[4])):
                    yield area


class Spread(NamedTuple):
    """How far a formula is filled from the cell for which it is written. Its relative references move that far."""

    left: int = 0
    up: int = 0
    right: int = 0
    down: int = 0

    @classmethod
    def over(cls, area: Area, origin: Area) -> "Spread":
        return cls(origin.left - area.left, origin.top - area.top, area.right - origin.left, area.bottom - origin.top)


IN_PLACE, ANYWHERE = Spread(), Spread(MAX_COLUMN, MAX_ROW, MAX_COLUMN, MAX_ROW)


def parse_area(sheet: int, first: str, last: str | None = None, spread: Spread = IN_PLACE) -> Area | None:
    """Return the area between two corners such as `$A2`, with all the cells that it covers as its formula spreads."""
    one, other = CORNER.fullmatch(first), CORNER.fullmatch(last or first)
    if not (first and one and other):
        return None
    columns = [(column_number(corner[2]), corner[1]) for corner in (one, other) if corner[2]]
    rows = [(int(corner[4]), corner[3]) for corner in (one, other) if corner[4]]
    left, right = _find_bounds(columns, spread.left, spread.right, MAX_COLUMN)
    top, bottom = _find_bounds(rows, spread.up, spread.down, MAX_ROW)
    return Area(sheet, left, top, right, bottom)


def parse_areas(sheet: int, ranges: str) -> list[Area]:
    """Return the areas of an Excel list of ranges, such as `A1:B2 D4`."""
    return [area for text in ranges.split() if (area := parse_area(sheet, *text.partition(":")[::2]))]


def enclose(areas: Iterable[Area]) -> Area:
    """Return the smallest area that holds all of these, of which there must be at least one."""
    sheets, lefts, tops, rights, bottoms = zip(*areas, strict=True)
    return Area(sheets[0], min(lefts), min(tops), max(rights), max(bottoms)) if len(set(sheets)) == 1 else EVERYWHERE


@lru_cache(maxsize=MAX_COLUMN)
def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _find_bounds(ends: list[tuple[int, str]], back: int, forth: int, limit: int) -> tuple[int, int]:
    """Return the first and last column or row, given each end and its `$`. A reference that runs off wraps round."""
    places: list[int] = []
    for place, dollar in ends:
        places += (place,) if dollar else (place - back, place + forth)
    low, high = min(places, default=0), max(places, default=0)
    return (low, high) if low >= 1 and high <= limit else (1, limit)
