"""Laying a translated sentence out over its subtitles, and each of those in lines of about equal width."""

import math
import unicodedata
from itertools import accumulate, groupby, pairwise

from dragoman.formats.passage import Piece, Role, Written
from dragoman.formats.projection import PAUSE
from dragoman.text.scripts import IS_UNSPACED

WIDTH = 42  # columns, the usual limit of broadcasters' style guides
WIDEST = 50  # before a cue gets more lines than it should have
PAUSE_WORTH = 8  # columns by which a line may be uneven to end at a comma or a stop
LONGEST = 2000  # characters; more is no subtitle, and stays on one line


def spread(written: Written) -> list[Written]:
    """Each cue's share. Where there are fewer words than cues, a neighbour's words stay on the screen."""
    shares: list[Written] = [[]]
    for each in written:
        if isinstance(each, Piece) and each.role is Role.CUT:
            shares.append([])
        else:
            shares[-1].append(" " if isinstance(each, Piece) and each.role is Role.SPACE else each)
    texts = ["".join(each for each in share if isinstance(each, str)).strip() for share in shares]
    spoken = [text if any(map(str.isalnum, text)) else "" for text in texts]
    for number, share in enumerate(shares):
        if not spoken[number]:
            before = next(filter(None, spoken[:number][::-1]), "")
            share.insert(
                0 if before else len(share), before or next(filter(None, spoken), "" if texts[number] else "…")
            )
    return shares


def wrapped(written: Written, count: int | None, *, most: int) -> list[Written]:
    """In `count` lines; or if that is None, in as few as fit, up to `most`. There are fewer if the words run out."""
    units: Written = [unit for each in written for unit in (each if isinstance(each, str) else [each])]
    visible = [at for at, unit in enumerate(units) if isinstance(unit, str) and unit != " "]
    if not visible or len(units) > LONGEST:
        return [written]
    units = [unit for at, unit in enumerate(units) if unit != " " or visible[0] < at < visible[-1]]
    columns = [0, *accumulate(map(_width, units))]
    count = count or max(min(most, math.ceil(columns[-1] / WIDTH)), math.ceil(columns[-1] / WIDEST))
    places, cuts = [at for at in range(1, len(units)) if _may_break(units, at) and 0 < columns[at] < columns[-1]], [0]
    for line in range(1, count):
        goal = columns[-1] * line / count

        def cost(at: int, goal: float = goal) -> float:
            is_too_wide = max(columns[at] - columns[cuts[-1]], (columns[-1] - columns[at] - 1) * (count == 2)) > WIDTH
            return abs(columns[at] - goal) - PAUSE_WORTH * (str(units[at - 1]) in PAUSE and not is_too_wide)

        if left := [at for at in places if columns[at] > columns[cuts[-1]] + 1]:
            cuts.append(min(left, key=cost))
    return [_joined(units[start + (units[start] == " ") : end]) for start, end in pairwise([*cuts, len(units)])]


def _may_break(units: Written, at: int) -> bool:
    unit, before, after = units[at], units[at - 1], units[at + 1 : at + 2]
    if unit == " ":  # not before a dash, which would be a new speaker's
        return before != " " and after not in (["-"], ["–"], ["—"], [" "])
    is_opened = isinstance(before, Piece) and before.role is Role.OPEN
    return isinstance(unit, str) and IS_UNSPACED.match(unit) is not None and before != " " and not is_opened


def _width(unit: str | Piece) -> int:
    return 0 if isinstance(unit, Piece) else 2 if unicodedata.east_asian_width(unit) in "WF" else 1


def _joined(units: Written) -> Written:
    groups = groupby(units, key=lambda unit: isinstance(unit, str))
    return [each for is_text, group in groups for each in (["".join(map(str, group))] if is_text else group)]
