"""Find lines, columns, bullets and list numbers. No model reads them, so they come back as they are."""

import re
from collections.abc import Iterator

from dragoman.text.edits import Span
from dragoman.text.protected import BREAK_FILLER, BREAKS, SPACE_FILLER, Kind, ProtectedSpan

CELL_EDGE = re.compile(rf"[{BREAKS}\t{BREAK_FILLER}]++|[ \xa0\u3000]{{4,}}+|(?<!\S)\|(?!\S)")
BULLETS = "•◦▪▫■□●○◆◇►▸‣⁃∙·※"
NUMERAL = r"[\d一二三四五六七八九十]"
MARKERS = re.compile(
    rf"""(?:[\s{SPACE_FILLER}{BREAK_FILLER}]*+(?:
        (?: [-*+–—]{{1,3}} | \#{{1,6}} | \[[ xX]\] | \[\d{{1,3}}\]
          | \(? (?: \d{{1,3}}(?:\.\d{{1,3}}){{0,5}} | [a-z] | [ivx]{{2,5}} | [IVX]{{2,5}} ) [.)]
          | \(? [A-Z] \) | \d{{1,2}}(?:\.\d{{1,2}}){{1,5}} (?=\ [A-Z][a-z])
        ) (?=\s)
        | [{BULLETS}>①-⑳] | （{NUMERAL}{{1,3}}） | {NUMERAL}{{1,3}}[、．）](?!{NUMERAL})
    ))*+""",
    re.VERBOSE,
)
INNER_BREAK = re.compile(rf"(?<!\s)[^\S{BREAKS}\t]*+[{BREAKS}\t]\s*+")


def split_cells(text: str) -> Iterator[Span]:
    """Yield each line, or each column of a line, without its bullet or number."""
    start = 0
    may_have_edge = not text.isprintable() or "|" in text or "    " in text
    for edge in CELL_EDGE.finditer(text) if may_have_edge else ():
        if edge.start() > start:
            yield skip_markers(text, start, edge.start()), edge.start()
        start = edge.end()
    yield skip_markers(text, start, len(text)), len(text)


def skip_markers(text: str, start: int, end: int) -> int:
    """Return the offset after any bullets, list numbers and Markdown markers at `start`."""
    markers = MARKERS.match(text, start, end)
    return markers.end() if markers else start


def find_inner_breaks(text: str) -> Iterator[ProtectedSpan]:
    """Yield the line breaks and tabs, with their indents, of a text that is not to be split into sentences."""
    return (ProtectedSpan(*match.span(), match[0], Kind.BREAK) for match in INNER_BREAK.finditer(text))
