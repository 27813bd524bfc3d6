"""Draw one attention map as an SVG that needs no font, style or script from elsewhere."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from dragoman.text.sentences import is_wide
from dragoman_model.checkpoint.tokenizer import WORD_START

CELL, FONT, LINE, MARGIN, GAP = 20, 13, 19, 20, 6  # in pixels, like all sizes here
MIN_WIDTH, LEGEND_WIDTH = 520, 200
# One hue that only darkens, so that no kind of colour blindness changes the order.
SHADES = ((243, 247, 252), (158, 196, 228), (56, 128, 192), (8, 42, 98))
MIN_WEIGHT = 0.004  # a fainter cell would look like the background, and is not drawn
INK, GREY_FILL = "#1c2430", 'fill="#586374"'
MAX_LABEL_CHARACTERS, MAX_NOTE_CHARACTERS = 24, 400


@dataclass(frozen=True)
class Axis:
    name: str
    tokens: Sequence[str]

    def labels(self) -> list[str]:
        """Return the tokens as people read them. One that continues a word starts with a hyphen."""
        labels = []
        for previous, token in pairwise(["", *self.tokens]):
            continues_word = all(letter.isupper() or letter.islower() for letter in (previous[-1:], token[:1]))
            labels.append(f"‑{token}" if continues_word else token.removeprefix(WORD_START) or "␣")
        return [_make_printable(label, MAX_LABEL_CHARACTERS) for label in labels]


@dataclass(frozen=True)
class HeatMap:
    """An attention map, with its title, notes and axes."""

    title: str
    notes: Sequence[str]
    rows: Axis
    columns: Axis
    weights: NDArray[np.float32]  # (rows, columns)
    causal: bool

    def svg(self) -> str:
        rows, columns = self.rows.labels(), self.columns.labels()
        left = MARGIN + LINE + _estimate_width(rows) + 3 * GAP
        has_chinese = any(all(map(is_wide, label)) for label in columns)
        angle = -90 if has_chinese else -60  # a slanted label would run into an upright one
        labels_height = _estimate_width(columns)
        width = max(MIN_WIDTH, left + CELL * len(columns) + labels_height // 2 + MARGIN)
        lines = [(line, f'font-weight="600" fill="{INK}"') for line in _wrap(self.title, width * 0.9)]
        lines += [(line, GREY_FILL) for note in self.notes for line in _wrap(note, width)]
        axis_top = MARGIN + LINE * (len(lines) + 1) + GAP
        top = axis_top + labels_height + 3 * GAP
        bottom = top + max(CELL * len(rows), _estimate_width([self.rows.name]))
        height = bottom + 3 * LINE + MARGIN
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
            f'viewBox="0 0 {width} {height}" font-family="system-ui, sans-serif" font-size="{FONT}" fill="{INK}">',
            f"<title>{escape(_make_printable(self.title, MAX_NOTE_CHARACTERS))}</title>",
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            *(_draw_text(line, MARGIN, MARGIN + FONT + LINE * at, style) for at, (line, style) in enumerate(lines)),
            _draw_text(self.columns.name, left, axis_top, GREY_FILL),
            _draw_text(self.rows.name, MARGIN + FONT, top, f'{GREY_FILL} text-anchor="end"', angle=-90),
            *(_draw_text(row, left - GAP, top + CELL * at + 15, 'text-anchor="end"') for at, row in enumerate(rows)),
            *(_draw_label(label, left + CELL * at, top - GAP, angle) for at, label in enumerate(columns)),
            f'<g transform="translate({left} {top}) scale({CELL})" shape-rendering="crispEdges">',
            *self._draw_cells(),
            "</g>",
            *_draw_legend(left, bottom + LINE),
            "</svg>\n",
        ]
        return "\n".join(parts)

    def _draw_cells(self) -> Iterator[str]:
        rows, columns = self.weights.shape
        outline = f"M0 0{'h1v1' * rows}H0z" if self.causal else f"M0 0H{columns}V{rows}H0z"
        yield f'<path d="{outline}" fill="{_shade(0)}" stroke="#c9d3df" stroke-width="0.05"/>'
        for row, column in np.argwhere(self.weights >= MIN_WEIGHT).tolist():
            weight = float(self.weights[row, column])
            yield (
                f'<rect x="{column}" y="{row}" width="1" height="1" fill="{_shade(weight)}">'
                f"<title>{weight:.3f}</title></rect>"
            )


def _draw_label(label: str, left: int, bottom: int, angle: int) -> str:
    """Draw Chinese upright, one character below another, and rotate any other script."""
    if not all(map(is_wide, label)):
        return _draw_text(label, left + CELL // 2 + 3, bottom, angle=angle)
    baselines = " ".join(str(bottom - (FONT + 1) * below) for below in reversed(range(len(label))))
    lefts = " ".join([str(left + CELL // 2 - FONT // 2)] * len(label))
    return f'<text x="{lefts}" y="{baselines}">{escape(label)}</text>'


def _draw_legend(left: int, top: int) -> Iterator[str]:
    stops = "".join(f'<stop offset="{step / 20}" stop-color="{_shade(step / 20)}"/>' for step in range(21))
    yield f'<linearGradient id="scale">{stops}</linearGradient>'
    yield f'<rect x="{left}" y="{top}" width="{LEGEND_WIDTH}" height="12" fill="url(#scale)"/>'
    yield _draw_text("weight", left + LEGEND_WIDTH + 2 * GAP, top + 11, GREY_FILL)
    for tick in (0, 0.25, 0.5, 0.75, 1):
        yield _draw_text(f"{tick:g}", left + round(LEGEND_WIDTH * tick), top + 28, f'{GREY_FILL} text-anchor="middle"')


def _shade(weight: float) -> str:
    """Return a weight's colour. Most weights are small, so the shade follows the square root."""
    place = math.sqrt(min(weight, 1)) * (len(SHADES) - 1)
    index = min(int(place), len(SHADES) - 2)
    mixed = (low + (high - low) * (place - index) for low, high in zip(SHADES[index], SHADES[index + 1], strict=True))
    return "#" + "".join(f"{round(channel):02x}" for channel in mixed)


def _draw_text(text: str, x: int, y: int, style: str = "", angle: int = 0) -> str:
    rotation = f' transform="rotate({angle} {x} {y})"' if angle else ""
    return f'<text x="{x}" y="{y}" {style}{rotation}>{escape(text)}</text>'


def _make_printable(text: str, max_characters: int) -> str:
    """Shorten a text, and spell out its unprintable characters, which are invisible or forbidden in XML."""
    text = text if len(text) <= max_characters else text[: max_characters - 1] + "…"
    return "".join(sign if sign.isprintable() else sign.encode("unicode_escape").decode() for sign in text)


def _estimate_width(texts: Sequence[str]) -> int:
    """Estimate the width of the widest text, generously, since the reader's font is unknown."""

    def ems(character: str) -> float:
        wide = is_wide(character) or character in "mwMW@<>"
        return 1.0 if wide else 0.75 if character.isupper() else 0.6

    return max(math.ceil(FONT * sum(map(ems, text))) for text in texts)


def _wrap(text: str, width: float) -> list[str]:
    shown = _make_printable(" ".join(text.split()), MAX_NOTE_CHARACTERS)
    return textwrap.wrap(shown, int((width - 2 * MARGIN) * len(shown) / _estimate_width([shown]))) if shown else []
