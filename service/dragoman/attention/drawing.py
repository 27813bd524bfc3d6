"""What the pictures of attention share. Each is an SVG that needs no font, style or script from elsewhere."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from dragoman.text.sentences import is_wide
from dragoman_model.checkpoint.tokenizer import WORD_START

FONT, LINE, MARGIN, GAP, MIN_WIDTH = 13, 19, 20, 6, 520  # in pixels, like all sizes here
INK, GREY_FILL = "#1c2430", 'fill="#586374"'
MAX_LABEL_CHARACTERS, MAX_NOTE_CHARACTERS = 24, 400

Heading = list[tuple[str, str]]  # each line's text and style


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
        return [make_printable(label, MAX_LABEL_CHARACTERS) for label in labels]


@dataclass(frozen=True)
class Picture:
    """An attention map, with its title, notes and axes."""

    title: str
    notes: Sequence[str]
    rows: Axis
    columns: Axis
    weights: NDArray[np.float32]  # (rows, columns)
    causal: bool


def wrap_heading(picture: Picture, width: int) -> Heading:
    """Break the title and the notes into lines that fit the picture's width."""
    lines = [(line, f'font-weight="600" fill="{INK}"') for line in _wrap(picture.title, width * 0.9)]
    return lines + [(line, GREY_FILL) for note in picture.notes for line in _wrap(note, width)]


def wrap_in_svg(picture: Picture, heading: Heading, size: tuple[int, int], parts: Iterable[str]) -> str:
    """Return a whole SVG document: a white sheet with the heading and the parts."""
    width, height = size
    start = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'viewBox="0 0 {width} {height}" font-family="system-ui, sans-serif" font-size="{FONT}" fill="{INK}">',
        f"<title>{escape(make_printable(picture.title, MAX_NOTE_CHARACTERS))}</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        *(draw_text(line, MARGIN, MARGIN + FONT + LINE * at, style) for at, (line, style) in enumerate(heading)),
    ]
    return "\n".join([*start, *parts, "</svg>\n"])


def draw_text(text: str, x: int, y: int, style: str = "", angle: int = 0) -> str:
    rotation = f' transform="rotate({angle} {x} {y})"' if angle else ""
    return f'<text x="{x}" y="{y}" {style}{rotation}>{escape(text)}</text>'


def make_printable(text: str, max_characters: int) -> str:
    """Shorten a text, and spell out its unprintable characters, which are invisible or forbidden in XML."""
    text = text if len(text) <= max_characters else text[: max_characters - 1] + "…"
    return "".join(sign if sign.isprintable() else sign.encode("unicode_escape").decode() for sign in text)


def estimate_width(texts: Sequence[str]) -> int:
    """Estimate the width of the widest text, generously, since the reader's font is unknown."""

    def ems(character: str) -> float:
        wide = is_wide(character) or character in "mwMW@<>"
        return 1.0 if wide else 0.75 if character.isupper() else 0.6

    return max(math.ceil(FONT * sum(map(ems, text))) for text in texts)


def _wrap(text: str, width: float) -> list[str]:
    shown = make_printable(" ".join(text.split()), MAX_NOTE_CHARACTERS)
    return textwrap.wrap(shown, int((width - 2 * MARGIN) * len(shown) / estimate_width([shown]))) if shown else []
