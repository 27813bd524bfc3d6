"""Following values back through formulas to the cells and strings that they may come from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping

from dragoman.formats.spreadsheet.references import ALL_SHEETS, Area
from dragoman.formats.spreadsheet.values import COMPUTED, Formula, Value

MAX_STEPS = 1_000_000  # from one column of an area to its next. After these, areas take in the whole of such columns

Position = tuple[int, int, int]  # sheet, column and row


class Grid:
    """The cells that hold a text or a formula that may give one, numbered column by column."""

    def __init__(self, cells: Mapping[Position, str | Formula]) -> None:
        self._positions = sorted(cells)
        self.contents = [cells[position] for position in self._positions]
        self._steps = 0

    def find_runs(self, area: Area) -> Iterator[range]:
        """Yield the numbers of an area's cells. It may yield more cells, but never fewer."""
        positions, (sheet, left, top, right, bottom) = self._positions, area
        if sheet == ALL_SHEETS:
            yield range(len(positions))
            return
        start, end = bisect_left(positions, (sheet, left, top)), bisect_right(positions, (sheet, right, bottom))
        while start < end and positions[start][1] < right and self._steps < MAX_STEPS:
            self._steps += 1
            column = positions[start][1]
            start = bisect_left(positions, (sheet, column, top), start, end)
            yield range(start, bisect_right(positions, (sheet, column, bottom), start, end))
            start = bisect_left(positions, (sheet, column + 1, top), start, end)
        yield range(start, end)


class Sources:
    """The texts that some values may give. Values that share a cell or a formula fall into one group.

    Each cell and each formula is followed only once, however many areas hold it, so the time is about linear.
    """

    def __init__(self, grid: Grid, values: Iterable[Value]) -> None:
        self._grid = grid
        self._groups: list[int] = []  # a union-find forest of the values' numbers
        self._owners: dict[int | Formula | Area, int] = {}  # the first value to reach each cell, formula and area
        self._next_cells: dict[int, int] = {}  # for a cell, a later one up to which all are in its group
        self._texts: list[tuple[str, int]] = []
        for number, value in enumerate(values):
            self._groups.append(number)
            self._follow(value, number)

    @property
    def texts(self) -> set[str]:
        return {text for text, _ in self._texts}

    def find_texts_beside_computed(self) -> set[str]:
        """Return the texts that are in one group with text that a function makes."""
        if COMPUTED not in self._owners:
            return set()
        group = self._find_group(self._owners[COMPUTED])
        return {text for text, owner in self._texts if self._find_group(owner) == group}

    def _follow(self, value: Value, number: int) -> None:
        stack = list(value)
        while stack:
            source = stack.pop()
            if isinstance(source, str):
                self._texts.append((source, number))
            elif isinstance(source, Formula) and self._claim(source, number):
                stack += source.value
            elif isinstance(source, Area):
                stack += self._claim_area(source, number)

    def _claim_area(self, area: Area, number: int) -> Iterator[str | Formula]:
        """Put an area's cells into a value's group, and yield the contents of those that no value reached before."""
        if area in self._owners:
            self._claim(area, number)
            return
        for run in self._grid.find_runs(area):
            cell = run.start
            while cell < run.stop:
                self._owners[area] = number  # only now, since an empty area joins no groups
                if self._claim(cell, number):
                    yield self._grid.contents[cell]
                cell = self._find_last_in_group(cell) + 1
                if cell < run.stop:
                    self._next_cells[cell - 1] = cell

    def _claim(self, source: int | Formula | Area, number: int) -> bool:
        """Put a source into a value's group. Returns whether it is new."""
        if (owner := self._owners.get(source)) is None:
            self._owners[source] = number
            return True
        self._groups[self._find_group(number)] = self._find_group(owner)
        return False

    def _find_group(self, number: int) -> int:
        groups = self._groups
        while groups[number] != number:
            groups[number] = groups[groups[number]]
            number = groups[number]
        return number

    def _find_last_in_group(self, cell: int) -> int:
        later = self._next_cells
        while cell in later:
            later[cell] = later.get(later[cell], later[cell])
            cell = later[cell]
        return cell
