"""Draw one attention map as a heat map."""

import math
from collections.abc import Iterator
from xml.sax.saxutils import escape

import numpy as np

from dragoman.attention.drawing import (
    FONT,
    GAP,
    GREY_FILL,
    LINE,
    MARGIN,
    MIN_WIDTH,
    Picture,
    draw_text,
    estimate_width,
    wrap_heading,
    wrap_in_svg,
)
from dragoman.text.sentences import is_wide

CELL, LEGEND_WIDTH = 20, 200  # in pixels
# One hue that only darkens, so that no kind of colour blindness changes the order.
SHADES = ((243, 247, 252), (158, 196, 228), (56, 128, 192), (8, 42, 98))
MIN_WEIGHT = 0.004  # a fainter cell would look like the background, and is not drawn


def draw_heat_map(picture: Picture) -> str:
    rows, columns = picture.rows.labels(), picture.columns.labels()
    left = MARGIN + LINE + estimate_width(rows) + 3 * GAP
    has_chinese = any(all(map(is_wide, label)) for label in columns)
    angle = -90 if has_chinese else -60  # a slanted label would run into an upright one
    labels_height = estimate_width(columns)
    width = max(MIN_WIDTH, left + CELL * len(columns) + labels_height // 2 + MARGIN)
    heading = wrap_heading(picture, width)
    axis_top = MARGIN + LINE * (len(heading) + 1) + GAP
    top = axis_top + labels_height + 3 * GAP
    bottom = top + max(CELL * len(rows), estimate_width([picture.rows.name]))
    height = bottom + 3 * LINE + MARGIN
    parts = [
        draw_text(picture.columns.name, left, axis_top, GREY_FILL),
        draw_text(picture.rows.name, MARGIN + FONT, top, f'{GREY_FILL} text-anchor="end"', angle=-90),
        *(draw_text(row, left - GAP, top + CELL * at + 15, 'text-anchor="end"') for at, row in enumerate(rows)),
        *(_draw_label(label, left + CELL * at, top - GAP, angle) for at, label in enumerate(columns)),
        f'<g transform="translate({left} {top}) scale({CELL})" shape-rendering="crispEdges">',
        *_draw_cells(picture),
        "</g>",
        *_draw_legend(left, bottom + LINE),
    ]
    return wrap_in_svg(picture, heading, (width, height), parts)


def _draw_cells(picture: Picture) -> Iterator[str]:
    rows, columns = picture.weights.shape
    outline = f"M0 0{'h1v1' * rows}H0z" if picture.causal else f"M0 0H{columns}V{rows}H0z"
    yield f'<path d="{outline}" fill="{_shade(0)}" stroke="#c9d3df" stroke-width="0.05"/>'
    for row, column in np.argwhere(picture.weights >= MIN_WEIGHT).tolist():
        weight = float(picture.weights[row, column])
        yield (
            f'<rect x="{column}" y="{row}" width="1" height="1" fill="{_shade(weight)}">'
            f"<title>{weight:.3f}</title></rect>"
        )


def _draw_label(label: str, left: int, bottom: int, angle: int) -> str:
    """Draw Chinese upright, one character below another, and rotate any other script."""
    if not all(map(is_wide, label)):
        return draw_text(label, left + CELL // 2 + 3, bottom, angle=angle)
    baselines = " ".join(str(bottom - (FONT + 1) * below) for below in reversed(range(len(label))))
    lefts = " ".join([str(left + CELL // 2 - FONT // 2)] * len(label))
    return f'<text x="{lefts}" y="{baselines}">{escape(label)}</text>'


def _draw_legend(left: int, top: int) -> Iterator[str]:
    stops = "".join(f'<stop offset="{step / 20}" stop-color="{_shade(step / 20)}"/>' for step in range(21))
    yield f'<linearGradient id="scale">{stops}</linearGradient>'
    yield f'<rect x="{left}" y="{top}" width="{LEGEND_WIDTH}" height="12" fill="url(#scale)"/>'
    yield draw_text("weight", left + LEGEND_WIDTH + 2 * GAP, top + 11, GREY_FILL)
    for tick in (0, 0.25, 0.5, 0.75, 1):
        yield draw_text(f"{tick:g}", left + round(LEGEND_WIDTH * tick), top + 28, f'{GREY_FILL} text-anchor="middle"')


def _shade(weight: float) -> str:
    """Return a weight's colour. Most weights are small, so the shade follows the square root."""
    place = math.sqrt(min(weight, 1)) * (len(SHADES) - 1)
    index = min(int(place), len(SHADES) - 2)
    mixed = (low + (high - low) * (place - index) for low, high in zip(SHADES[index], SHADES[index + 1], strict=True))
    return "#" + "".join(f"{round(channel):02x}" for channel in mixed)
