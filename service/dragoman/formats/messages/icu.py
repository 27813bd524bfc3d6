"""Parsing ICU MessageFormat, in which a value chooses a branch: {n, plural, one {a file} other {# files}}."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.formats.messages.inline_codes import LAYOUT_CODE
from dragoman.formats.messages.pieces import ICU_QUOTATION, PieceReader
from dragoman.formats.passage import Piece

SPACE = rf"[\s{LAYOUT_CODE}]*+"
SELECTOR = re.compile(
    rf"\{{{SPACE}(?P<name>[\w.$-]{{1,99}}+){SPACE},{SPACE}(?P<kind>plural|selectordinal|select){SPACE},"
    rf"(?:{SPACE}offset:{SPACE}(?P<offset>\d{{1,9}}+))?"
)
ARGUMENT = r"\{(?:[^{}]|\{[^{}]{0,99}+\}){0,200}+\}"
SYNTAX = re.compile(rf"''|{ICU_QUOTATION}|(?P<selector>{SELECTOR.pattern})|{ARGUMENT}|(?P<brace>[{{}}])")
BRANCH_START = re.compile(rf"(?P<before>{SPACE})(?P<key>=-?[\d.]{{1,20}}+|[\w-]{{1,99}}+)(?P<after>{SPACE}\{{)")
SELECTOR_END = re.compile(rf"{SPACE}\}}")
MAX_DEPTH = 10  # of selectors inside one another, also once they are rewritten as whole sentences


class UnreadableError(ValueError):
    """A message breaks ICU's syntax, or cannot be rewritten as whole sentences."""


class Branch(NamedTuple):
    before: str  # the white space before the key
    key: str  # such as "one" or "=0"
    after: str  # up to the opening brace
    items: "list[Item]"


@dataclass(eq=False)
class Selector:
    """An argument that chooses among branches. `opening` and `closing` are its syntax around them, as written."""

    name: str
    kind: str  # plural, selectordinal or select
    offset: int  # what is taken from the number before it is shown
    opening: str
    closing: str = ""
    branches: list[Branch] = field(default_factory=list)


class Count(NamedTuple):
    """A #, which shows the number of the plural around it."""

    piece: Piece
    plural: Selector
    parent: Selector  # the nearest selector of any kind


Item = Piece | Count | Selector


def has_selector(text: str) -> bool:
    return "{" in text and SELECTOR.search(text) is not None


def find_selector_in_text(text: str) -> re.Match[str] | None:
    """Find the first selector of a plain text. Between backticks it is code, which stays as it is."""
    selector = SELECTOR.search(text) if "{" in text else None
    return selector if selector and text.count("`", 0, selector.start()) % 2 == 0 else None


def parse_icu(text: str, reader: PieceReader) -> list[Item]:
    """Return the items at the top of a message. Raises `UnreadableError`."""
    return _parse_items(text, 0, reader, [])[0]


def _parse_items(text: str, start: int, reader: PieceReader, parents: list[Selector]) -> tuple[list[Item], int]:
    """Parse a whole message, or a branch up to its closing brace. Returns its items, and the offset after it."""
    items: list[Item] = []
    plural = next((parent for parent in reversed(parents) if parent.kind != "select"), None)
    while True:
        stop = next((match for match in SYNTAX.finditer(text, start) if match.lastgroup), None)
        for piece in reader.read((start, stop.start() if stop else len(text)), is_in_plural=plural is not None):
            items.append(Count(piece, plural, parents[-1]) if plural and piece.text == "#" else piece)
        if stop and stop["selector"] and len(parents) < MAX_DEPTH:
            selector, start = _parse_selector(text, stop, reader, parents)
            items.append(selector)
        elif stop and stop[0] == "}" and parents:
            return items, stop.end()
        elif stop is None and not parents:
            return items, len(text)
        else:
            raise UnreadableError


def _parse_selector(
    text: str, opening: re.Match[str], reader: PieceReader, parents: list[Selector]
) -> tuple[Selector, int]:
    selector, start = Selector(opening["name"], opening["kind"], int(opening["offset"] or 0), opening[0]), opening.end()
    while branch := BRANCH_START.match(text, start):
        items, start = _parse_items(text, branch.end(), reader, [*parents, selector])
        selector.branches.append(Branch(branch["before"], branch["key"], branch["after"], items))
    if not (selector.branches and (closing := SELECTOR_END.match(text, start))):
        raise UnreadableError
    selector.closing = closing[0]
    return selector, closing.end()
