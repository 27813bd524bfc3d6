"""Draw one attention map as two columns of tokens, joined by lines that are thicker for more weight."""

from collections.abc import Iterator

import numpy as np

from dragoman.attention.drawing import (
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

ROW, SPAN, MAX_THICKNESS, SHARE_WIDTH = 24, 240, 10, 44  # in pixels
MIN_WEIGHT, MAX_LINES = 0.01, 3000  # fainter lines are not drawn, nor more than so many
LINE_COLOUR, HIGHLIGHT = "#2a6fb0", "#dcebf8"


def draw_lines(picture: Picture, focus: int | None) -> str:
    """Draw every query's lines, or only those of the query `focus`, with the share that each key gets."""
    queries, keys = picture.rows.labels(), picture.columns.labels()
    left = MARGIN + estimate_width([*queries, picture.rows.name]) + GAP
    right = left + SPAN
    keys_width = estimate_width([*keys, picture.columns.name]) + 2 * GAP + SHARE_WIDTH
    width, count = max(MIN_WIDTH, right + keys_width + MARGIN), max(len(queries), len(keys))
    heading = wrap_heading(picture, width)
    names_top = MARGIN + LINE * (len(heading) + 1) + GAP

    def list_heights(tokens: list[str]) -> list[int]:
        """The shorter column is centred, so that the lines are level when the word order is the same."""
        return [names_top + ROW * (index + 1) + ROW * (count - len(tokens)) // 2 for index in range(len(tokens))]

    query_heights, key_heights = list_heights(queries), list_heights(keys)

    def draw_parts() -> Iterator[str]:
        yield draw_text(picture.rows.name, left - GAP, names_top, f'{GREY_FILL} text-anchor="end"')
        yield draw_text(picture.columns.name, right + GAP, names_top, GREY_FILL)
        if focus is not None:
            yield _draw_highlight(MARGIN - GAP, query_heights[focus], left - MARGIN + GAP, 1)
        for query, key, weight in _choose_lines(picture, focus):
            start, end, bend = query_heights[query], key_heights[key], (left + right) // 2
            thickness = 0.4 + weight * (MAX_THICKNESS / 2 if focus is None else MAX_THICKNESS)
            opacity = min(0.85, 0.15 + weight)
            yield (
                f'<path d="M{left} {start}C{bend} {start} {bend} {end} {right} {end}" fill="none" '
                f'stroke="{LINE_COLOUR}" stroke-width="{thickness:.2f}" stroke-opacity="{opacity:.2f}">'
                f"<title>{weight:.3f}</title></path>"
            )
            if focus is not None:
                yield _draw_highlight(right, end, keys_width, weight**0.5)
                yield draw_text(f"{weight:.0%}", right + keys_width - GAP, end + 4, f'{GREY_FILL} text-anchor="end"')
        for label, height in zip(queries, query_heights, strict=True):
            yield draw_text(label, left - GAP, height + 4, 'text-anchor="end"')
        for label, height in zip(keys, key_heights, strict=True):
            yield draw_text(label, right + GAP, height + 4)

    return wrap_in_svg(picture, heading, (width, names_top + ROW * (count + 1) + MARGIN), draw_parts())


def _choose_lines(picture: Picture, focus: int | None) -> list[tuple[int, int, float]]:
    """Return the query, the key and the weight of each line to draw, the faintest first."""
    is_drawn = picture.weights >= MIN_WEIGHT
    if focus is not None:
        is_drawn &= (np.arange(len(is_drawn)) == focus)[:, None]
    lines = [(query, key, float(picture.weights[query, key])) for query, key in np.argwhere(is_drawn).tolist()]
    return sorted(lines, key=lambda line: line[2])[-MAX_LINES:]


def _draw_highlight(left: int, middle: int, width: int, opacity: float) -> str:
    place = f'x="{left}" y="{middle - ROW // 2 + 1}" width="{width}" height="{ROW - 2}" rx="5"'
    return f'<rect {place} fill="{HIGHLIGHT}" fill-opacity="{opacity:.2f}"/>'
