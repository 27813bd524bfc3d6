"""Lines, columns, bullets and list numbers. No model reads them, so they come back as they are."""

import re
from collections.abc import Iterator

from dragoman.text.edits import Span
from dragoman.text.protected import BREAKS, EDGE, GAP, Kind, ProtectedSpan

CELL_EDGE = re.compile(rf"[{BREAKS}\t{EDGE}]++|[ \xa0\u3000]{{4,}}+|(?<!\S)\|(?!\S)")
BULLETS = "•◦▪▫■□●○◆◇►▸‣⁃∙·※"
NUMERAL = r"[\d一二三四五六七八九十]"
MARKERS = re.compile(
    rf"""(?:[\s{GAP}{EDGE}]*+(?:
        (?: [-*+–—]{{1,3}} | \#{{1,6}} | \[[ xX]\] | \[\d{{1,3}}\]
          | \(? (?: \d{{1,3}}(?:\.\d{{1,3}}){{0,5}} | [a-z] | [ivx]{{2,5}} | [IVX]{{2,5}} ) [.)]
          | \(? [A-Z] \) | \d{{1,2}}(?:\.\d{{1,2}}){{1,5}} (?=\ [A-Z][a-z])
        ) (?=\s)
        | [{BULLETS}>①-⑳] | （{NUMERAL}{{1,3}}） | {NUMERAL}{{1,3}}[、．）](?!{NUMERAL})
    ))*+""",
    re.VERBOSE,
)
INNER_BREAK = re.compile(rf"(?<!\s)[^\S{BREAKS}\t]*+[{BREAKS}\t]\s*+")


def cells(text: str) -> Iterator[Span]:
    """Each line, or each column of it, after its bullet or number."""
    start = 0
    for edge in CELL_EDGE.finditer(text):
        if edge.start() > start:
            yield after_markers(text, start, edge.start()), edge.start()
        start = edge.end()
    yield after_markers(text, start, len(text)), len(text)


def after_markers(text: str, start: int, end: int) -> int:
    markers = MARKERS.match(text, start, end)
    return markers.end() if markers else start


def inner_breaks(text: str) -> Iterator[ProtectedSpan]:
    """For a text that is not to be split: its line breaks and tabs, with their indents."""
    return (ProtectedSpan(*each.span(), each[0], Kind.BREAK) for each in INNER_BREAK.finditer(text))
