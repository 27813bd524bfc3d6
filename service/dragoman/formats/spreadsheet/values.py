"""What a formula may give, and what formulas do with text. Nothing is calculated: a value only lists its sources."""

from dataclasses import dataclass, field

from dragoman.formats.spreadsheet.references import IN_PLACE, Area, Spread


@dataclass(eq=False, slots=True)
class Formula:
    """The formula of a cell, a defined name or a rule."""

    text: str
    cell: Area  # its sheet is that of the references that name none
    spread: Spread = IN_PLACE
    is_open_formula: bool = False  # whether it has OpenDocument's syntax, and not Excel's
    value: "Value" = ()  # once it is read
    makes_text: bool = True  # whether it may give a text that is neither a cell's nor a string of its own


# The cells, strings, constants and defined names that an expression may give unchanged. Any other number is left out.
Value = tuple[Area | str | float | Formula, ...]
COMPUTED = Formula("", Area(0))  # stands for text that a function makes, or that comes from another file
UNREADABLE = Formula("", Area(0))  # the value of a defined name whose formula we cannot parse


@dataclass
class Uses:
    """The values whose text decides a result, by how it does so."""

    inspected: list[Value] = field(default_factory=list)  # cut, joined, measured or sorted, so it must stay
    converted: list[Value] = field(default_factory=list)  # read as a number, as "1 May 2020" can be
    compared: list[Value] = field(default_factory=list)  # each has both sides of a test for equality
    criteria: list[Value] = field(default_factory=list)  # looked for, so it may hold an operator or wildcards

    def compare(self, one: Value, other: Value) -> None:
        """Note a test for equality. No translation changes whether a text equals a number or an empty string."""
        if may_be_text(one) and may_be_text(other):
            self.compared.append(one + other)

    def order(self, one: Value, other: Value) -> None:
        """Note a test of which comes first. Any text comes after any number."""
        if may_be_text(one) and may_be_text(other):
            self.inspected.append(one + other)


def may_be_text(value: Value) -> bool:
    return any(not isinstance(source, float) and source != "" for source in value)


def as_number(value: Value) -> float | None:
    """Return a value's number, if it is a constant."""
    return value[0] if len(value) == 1 and isinstance(value[0], float) else None
