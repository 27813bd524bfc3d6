r"""ASS's override tags, such as `{\i1}`, and its escapes. Converted SRT and WebVTT files have them too."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dragoman.formats.passage import Piece, Role

OVERRIDE, HARD_SPACE = "override", "hard space"  # the names of pieces
HARD_SPACES = r"(?P<space>\\h(?: |\\h)*+)"
TAG = re.compile(r"\\(fn|r|[1-4]?[a-z]++)([^\\}]*+)")
LOOK = re.compile(r"[biusr]|[1-4]?c|[1-4]a|alpha|f(?:[ne]|s(?:c[xy]|p)?|r[xyz]?|a[xy])|[xy]?(?:bord|shad)|blur|be")
SWITCHES = frozenset("bius")  # bold, italics, underline and strikeout
LAST_SWITCHES = re.compile(r"(?:\\[bius]1){1,4}+\}$")
POSITION = re.compile(r"\\(?:pos|move)\s*+\(")
ALIGNMENT = re.compile(r"\\an?(\d{1,2}+)")
DRAWING_SCALE = re.compile(r"\\p(?![a-z])\s*+0*+([1-9]?)")  # \p1 begins a drawing, and \p0 ends it
SYLLABLE = re.compile(r"\\(?:k[fo]?|K)\d")
MAX_BLOCK_CHARACTERS = 2000  # a longer block holds an outline or an animation, and is paired with no other


class _Opening(NamedTuple):
    """A block that changes how the text looks, and that a later one may undo."""

    piece: Piece
    start: int  # of its tags, if they are only the last of their block. Otherwise, of the block
    tags: dict[str, str]
    before: dict[str, str]  # the tags that were in force
    follows_text: bool


def is_override(piece: Piece) -> bool:
    """Say whether a piece is a block of tags that is not one of a pair."""
    return piece.role is Role.MARK and piece.text == OVERRIDE


def is_karaoke(source: str, start: int, end: int) -> bool:
    """Say whether a line times its syllables one by one."""
    first = SYLLABLE.search(source, start, end)
    return first is not None and SYLLABLE.search(source, first.end(), end) is not None


def merge_drawings(source: str, markup: Iterable[Piece], line_end: int) -> Iterator[Piece]:
    """Yield the markup of a line, with each drawing as one mark that includes the blocks which begin and end it."""
    start = None
    for piece in markup:
        scales = DRAWING_SCALE.findall(source, piece.start, piece.end) if is_override(piece) else []
        if start is None and scales and scales[-1]:
            start = piece.start
        elif start is None:
            yield piece
        elif scales and not scales[-1]:
            yield Piece(Role.MARK, start, piece.end)
            start = None
    if start is not None:
        yield Piece(Role.MARK, start, line_end)


def pair_overrides(source: str, pieces: list[Piece]) -> None:
    r"""Make a start tag and an end tag of each two blocks of which the second undoes the first: `{\i1}` and `{\i0}`.

    All other blocks stay marks, which keep their order.
    """
    blocks = [piece for piece in pieces if is_override(piece)]
    if len(blocks) < 2:
        return
    text_start = next((piece.start for piece in pieces if piece.role is Role.TEXT), 0)
    tags_of = {piece: _read_tags(source, piece.start, piece.end) for piece in blocks}
    counts = Counter(map(frozenset, tags_of.values()))
    in_force: dict[str, str] = {}
    openings: dict[frozenset[str], _Opening] = {}  # by the names of their tags, in order
    for piece, tags in tags_of.items():
        follows_text = piece.start > text_start
        names = next(reversed(openings)) if tags == {"r": ""} and openings else frozenset(tags)
        if (opening := openings.get(names)) and _undoes(tags, opening, in_force):
            while openings.popitem()[1] is not opening:
                pass
            _make_pair(opening, piece)
            in_force = {name: value for name, value in in_force.items() if name not in names} | opening.before
            continue
        before, looks = in_force, {name: value for name, value in tags.items() if LOOK.fullmatch(name)}
        if "r" in tags:
            openings.clear()
        in_force = {name: value for name, value in (looks if "r" in tags else before | looks).items() if value}
        openings.pop(frozenset(tags), None)
        count = counts[frozenset(tags)]
        is_for_line = not follows_text and count > 1 and count % 2  # as the first in {\i1}I said {\i0}no{\i1} to him
        if tags and tags == looks and not is_for_line:
            openings[frozenset(tags)] = _Opening(piece, piece.start, tags, before, follows_text)
        last = LAST_SWITCHES.search(source, piece.start, piece.end) if piece is pieces[0] and tags else None
        if (
            last and (switches := _read_tags(source, *last.span())) != tags and counts[frozenset(switches)] % 2
        ):  # as in {\an8\i1}You{\i0} did
            rest = {name: value for name, value in in_force.items() if name not in switches}
            openings[frozenset(switches)] = _Opening(piece, last.start(), switches, rest, follows_text=False)


def _read_tags(source: str, start: int, end: int) -> dict[str, str]:
    found = TAG.findall(source, start, end) if end - start <= MAX_BLOCK_CHARACTERS else []
    return {name.replace("1c", "c"): value.strip("& ") for name, value in found}


def _undoes(tags: dict[str, str], opening: _Opening, in_force: dict[str, str]) -> bool:
    if opening.piece.role is not Role.MARK or any(in_force.get(name) != value for name, value in opening.tags.items()):
        return False
    if tags == {"r": ""}:
        return not opening.before and in_force == opening.tags

    def restores(name: str, value: str) -> bool:
        if name in opening.before:
            return value == opening.before[name]
        # The style's own value was in force. A block before all text may set the look of the whole line.
        may_be_style = opening.follows_text or (name in SWITCHES and value == "0")
        return not value or (may_be_style and value != opening.tags[name])

    return all(restores(*tag) for tag in tags.items())


def _make_pair(opening: _Opening, closing: Piece) -> None:
    piece = opening.piece
    piece.role, closing.role = Role.OPEN, Role.CLOSE
    piece.text = closing.text = " ".join(sorted(opening.tags))
    if opening.start > piece.start:  # the rest of its block stays at the start of the line
        piece.start, piece.markup = opening.start, ("{", (opening.start, piece.end))
