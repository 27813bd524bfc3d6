"""Laying out subtitles: sharing a translated sentence among its cues, and wrapping each cue into even lines."""

import math
import unicodedata
from functools import partial
from itertools import accumulate, pairwise

import regex

from dragoman.formats.passage import MarkedText, Piece, Role, join_strings
from dragoman.formats.word_links import PAUSES
from dragoman.text.scripts import IS_UNSPACED

LINE_COLUMNS = 42  # the usual limit in broadcasters' style guides
MAX_LINE_COLUMNS = 50  # past this, a cue gets more lines than it should have
PAUSE_BONUS_COLUMNS = 8  # how uneven the lines may become so that one ends at a comma or a full stop
MAX_CUE_CHARACTERS = 2000  # more is no real subtitle, and stays on one line
LETTER = regex.compile(r"\X")  # with its accents


def split_into_cues(translation: MarkedText) -> list[MarkedText]:
    """Split a translation at its cuts. A cue left with no words repeats a neighbour's, so they stay on the screen."""
    cues: list[MarkedText] = [[]]
    for part in translation:
        if isinstance(part, Piece) and part.role is Role.CUT:
            cues.append([])
        else:
            cues[-1].append(" " if isinstance(part, Piece) and part.role is Role.SPACE else part)
    texts = ["".join(part for part in cue if isinstance(part, str)).strip() for cue in cues]
    spoken = [text for text in texts if any(map(str.isalnum, text))]
    last_spoken = ""
    for cue, text in zip(cues, texts, strict=True):
        if any(map(str.isalnum, text)):
            last_spoken = text
        elif last_spoken:
            cue.insert(0, last_spoken)
        else:
            cue.append(spoken[0] if spoken else "" if text else "…")
    return cues


def spread_gradient(cue: MarkedText, gradient: list[tuple[float, Piece]]) -> MarkedText:
    """Put each tag of a gradient as far through the translation as it was through the source."""
    if not gradient:
        return cue
    units: MarkedText = [unit for part in cue for unit in (LETTER.findall(part) if isinstance(part, str) else [part])]
    places = [0, *(round(share * len(units)) for share, _ in gradient), len(units)]
    tags: MarkedText = ["", *(tag for _, tag in gradient)]
    return [part for tag, span in zip(tags, pairwise(places), strict=True) for part in (tag, *units[slice(*span)])]


def wrap_cue(cue: MarkedText, line_count: int | None, *, max_lines: int) -> list[MarkedText]:
    """Wrap into `line_count` lines, or if None into as few as fit, up to `max_lines`. Few words give fewer lines."""
    units: MarkedText = [unit for part in cue for unit in (part if isinstance(part, str) else [part])]
    visible = [index for index, unit in enumerate(units) if isinstance(unit, str) and unit != " "]
    if not visible or len(units) > MAX_CUE_CHARACTERS:
        return [cue]
    units = [unit for index, unit in enumerate(units) if unit != " " or visible[0] < index < visible[-1]]
    columns = [0, *accumulate(map(_width, units))]  # at which each character or tag starts
    width, starts = columns[-1], [0]
    line_count = line_count or max(min(max_lines, math.ceil(width / LINE_COLUMNS)), math.ceil(width / MAX_LINE_COLUMNS))
    breaks = [index for index in range(1, len(units)) if _may_break(units, index) and 0 < columns[index] < width]

    def cost(index: int, goal: float) -> float:
        last_line = width - columns[index] - 1 if line_count == 2 else 0
        fits = max(columns[index] - columns[starts[-1]], last_line) <= LINE_COLUMNS
        return abs(columns[index] - goal) - (PAUSE_BONUS_COLUMNS if fits and str(units[index - 1]) in PAUSES else 0)

    for line in range(1, line_count):
        if candidates := [index for index in breaks if columns[index] > columns[starts[-1]] + (line > 1)]:
            starts.append(min(candidates, key=partial(cost, goal=width * line / line_count)))
    lines = [units[start:end] for start, end in pairwise([*starts, len(units)])]
    return [join_strings(line[1:] if line[0] == " " else line) for line in lines]


def _may_break(units: MarkedText, index: int) -> bool:
    unit, before, after = units[index], units[index - 1], units[index + 1 : index + 2]
    if unit == " ":  # but not before a dash, which would look like a new speaker's
        return before != " " and after not in (["-"], ["–"], ["—"], [" "])
    follows_start_tag = isinstance(before, Piece) and before.role is Role.OPEN
    return isinstance(unit, str) and IS_UNSPACED.match(unit) is not None and before != " " and not follows_start_tag


def _width(unit: str | Piece) -> int:
    return 0 if isinstance(unit, Piece) else 2 if unicodedata.east_asian_width(unit) in "WF" else 1
