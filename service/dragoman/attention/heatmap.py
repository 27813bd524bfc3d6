"""One attention map as an SVG that needs no font, style or script from elsewhere."""

import math
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from dragoman_model.checkpoint.tokenizer import WORD_START

CELL, FONT, LINE, MARGIN, GAP = 20, 13, 19, 20, 6  # pixels
LEAST_WIDTH, SCALE_WIDTH = 520, 200
# One hue that only darkens, so that no kind of colour blindness changes the order.
SHADES = ((243, 247, 252), (158, 196, 228), (56, 128, 192), (8, 42, 98))
FAINTEST = 0.004  # a fainter cell would look like the background, and is not drawn
INK, GREY = "#1c2430", "#586374"
LONGEST_LABEL, LONGEST_NOTE = 24, 400  # characters


@dataclass(frozen=True)
class Axis:
    name: str
    tokens: Sequence[str]

    def labels(self) -> list[str]:
        """As people read them: a piece that goes on with a word starts with a hyphen."""
        labels = []
        for before, token in pairwise(["", *self.tokens]):
            goes_on = all(each.isupper() or each.islower() for each in (before[-1:], token[:1]))
            labels.append(_shown(f"‑{token}" if goes_on else token.removeprefix(WORD_START) or "␣", LONGEST_LABEL))
        return labels


@dataclass(frozen=True)
class HeatMap:
    title: str
    notes: Sequence[str]
    rows: Axis
    columns: Axis
    weights: NDArray[np.float32]  # (rows, columns)
    causal: bool

    def svg(self) -> str:
        rows, columns = self.rows.labels(), self.columns.labels()
        left = MARGIN + LINE + _width(rows) + 3 * GAP
        turn = -90 if any(map(_is_wide, columns)) else -60  # a slant would run into an upright neighbour
        slanted = _width(columns)
        width = max(LEAST_WIDTH, left + CELL * len(columns) + slanted // 2 + MARGIN)
        lines = [(line, f'font-weight="600" fill="{INK}"') for line in _wrapped(self.title, width * 0.9)]
        lines += [(line, f'fill="{GREY}"') for note in self.notes for line in _wrapped(note, width)]
        axis_top = MARGIN + LINE * (len(lines) + 1) + GAP
        top = axis_top + slanted + 3 * GAP
        bottom = top + max(CELL * len(rows), _width([self.rows.name]))
        height = bottom + 3 * LINE + MARGIN
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
            f'viewBox="0 0 {width} {height}" font-family="system-ui, sans-serif" font-size="{FONT}" fill="{INK}">',
            f"<title>{escape(_shown(self.title, LONGEST_NOTE))}</title>",
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            *(_text(line, MARGIN, MARGIN + FONT + LINE * at, style) for at, (line, style) in enumerate(lines)),
            _text(self.columns.name, left, axis_top, f'fill="{GREY}"'),
            _text(self.rows.name, MARGIN + FONT, top, f'fill="{GREY}" text-anchor="end"', turn=-90),
            *(_text(row, left - GAP, top + CELL * at + 15, 'text-anchor="end"') for at, row in enumerate(rows)),
            *(
                _column_label(column, left + CELL * at + CELL // 2, top - GAP, turn)
                for at, column in enumerate(columns)
            ),
            f'<g transform="translate({left} {top}) scale({CELL})" shape-rendering="crispEdges">',
            *self._cells(),
            "</g>",
            *_scale(left, bottom + LINE),
            "</svg>\n",
        ]
        return "\n".join(parts)

    def _cells(self) -> Iterator[str]:
        rows, columns = self.weights.shape
        outline = f"M0 0{'h1v1' * rows}H0z" if self.causal else f"M0 0H{columns}V{rows}H0z"
        yield f'<path d="{outline}" fill="{_shade(0)}" stroke="#c9d3df" stroke-width="0.05"/>'
        for row, column in np.argwhere(self.weights >= FAINTEST).tolist():
            weight = float(self.weights[row, column])
            yield (
                f'<rect x="{column}" y="{row}" width="1" height="1" fill="{_shade(weight)}">'
                f"<title>{weight:.3f}</title></rect>"
            )


def _column_label(label: str, middle: int, bottom: int, turn: int) -> str:
    """Chinese is written downwards, and other scripts are turned."""
    if not _is_wide(label):
        return _text(label, middle + 3, bottom, turn=turn)
    baselines = " ".join(str(bottom - (FONT + 1) * below) for below in reversed(range(len(label))))
    return f'<text x="{" ".join([str(middle - FONT // 2)] * len(label))}" y="{baselines}">{escape(label)}</text>'


def _is_wide(text: str) -> bool:
    return all(unicodedata.east_asian_width(character) in ("W", "F") for character in text)


def _scale(left: int, top: int) -> Iterator[str]:
    stops = "".join(f'<stop offset="{step / 20}" stop-color="{_shade(step / 20)}"/>' for step in range(21))
    yield f'<linearGradient id="scale">{stops}</linearGradient>'
    yield f'<rect x="{left}" y="{top}" width="{SCALE_WIDTH}" height="12" fill="url(#scale)"/>'
    yield _text("weight", left + SCALE_WIDTH + 2 * GAP, top + 11, f'fill="{GREY}"')
    for tick in (0, 0.25, 0.5, 0.75, 1):
        yield _text(f"{tick:g}", left + round(SCALE_WIDTH * tick), top + 28, f'fill="{GREY}" text-anchor="middle"')


def _shade(weight: float) -> str:
    """Most weights are small, so the shades follow the square root."""
    place = math.sqrt(min(weight, 1)) * (len(SHADES) - 1)
    index = min(int(place), len(SHADES) - 2)
    mixed = (low + (high - low) * (place - index) for low, high in zip(SHADES[index], SHADES[index + 1], strict=True))
    return "#" + "".join(f"{round(channel):02x}" for channel in mixed)


def _text(text: str, x: int, y: int, style: str = "", turn: int = 0) -> str:
    turned = f' transform="rotate({turn} {x} {y})"' if turn else ""
    return f'<text x="{x}" y="{y}" {style}{turned}>{escape(text)}</text>'


def _shown(text: str, longest: int) -> str:
    """XML forbids most control characters, and the rest of the unprintable would be unseen. All are spelled out."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def _width(texts: Sequence[str]) -> int:
    """Of the widest, generously: the reader's font is unknown."""

    def ems(character: str) -> float:
        wide = _is_wide(character) or character in "mwMW@<>"
        return 1.0 if wide else 0.75 if character.isupper() else 0.6

    return max(math.ceil(FONT * sum(map(ems, text))) for text in texts)


def _wrapped(text: str, width: float) -> list[str]:
    shown = _shown(" ".join(text.split()), LONGEST_NOTE)
    return textwrap.wrap(shown, int((width - 2 * MARGIN) * len(shown) / _width([shown]))) if shown else []
