"""SubRip (SRT) files, and the timing lines that WebVTT shares with them."""

import re
from collections.abc import Iterator
from itertools import islice

from dragoman.errors import quoted
from dragoman.formats.passage import Passage
from dragoman.formats.subtitles.cues import Cue, CueLine
from dragoman.formats.subtitles.document import WORD_JOINER, Subtitles
from dragoman.formats.subtitles.overrides import HARD_SPACES
from dragoman.formats.writing import Escaper, respell
from dragoman.text.protected import SUBTITLE_BREAK

TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?"
TIMING = re.compile(rf"\s*+{TIME}\s*+-->\s*+{TIME}(?:\s.*)?")
LIKE_A_TIMING = re.compile(  # a line that is meant as a timing, and may be mistyped
    r"\s*+\d++:\d\d\S*\s*+(?:-->|- ?>\s*+(?:\d|$))|.*-->\s*+\d++:\d"
    r"|\s*+\d++:\d\d:\d\d[,.](?:\d{2,}+:\d|\d++\s*+(?:-++\s*+)?+(?:\d++:\d|$))"
)
# What a conversion from ASS leaves behind, and many players obey. The backslashes of a Windows path are text.
ASS_MARKUP = (
    r"(?P<block>\{(?:\\|[Yy]:)[^{}]{0,2000}+\})|(?P<path>\b[A-Z]:\\[\w\\.-]*+)"
    rf"|(?P<break>\\{SUBTITLE_BREAK})|{HARD_SPACES}"
)


class Srt(Subtitles):
    """A SubRip file."""

    NAME, MARKUP_CHARACTERS = "SRT", "\n\r<{&"
    MARKUP = re.compile(rf"</?(?P<tag>(?i:b|i|u|s|font))(?:\s[^<>]{{0,200}}+)?>|{ASS_MARKUP}")

    def _find_cue_lines(self) -> Iterator[CueLine]:
        """Yield the text of the cues. Each runs up to the next number or timing, so blank lines may be missing."""
        has_cues = any(TIMING.fullmatch(line) for _, line in self._lines())
        cue, is_numbered = None, False
        number = None  # a line that is the next cue's number, if a timing follows
        is_blank = starts_block = False  # whether the last line is blank, and whether it is text after a blank line
        for start, line in self._lines():
            if not line.strip():
                is_blank, starts_block = True, False
                continue
            is_timing = TIMING.fullmatch(line) is not None
            if number and not (is_timing and (is_numbered or starts_block)):
                yield number
            number, is_blank, starts_block = None, False, is_blank
            if is_timing:
                cue = parse_timing(line)
            elif LIKE_A_TIMING.match(line):
                raise self._syntax_error(start, f"{quoted(line)} is not a timing like '00:00:01,000 --> 00:00:02,500'")
            elif cue is None:
                if not (has_cues and _is_cue_number(line)):
                    raise self._syntax_error(start, f"{quoted(line)} is not in a cue, which must begin with a timing")
                is_numbered = True
            elif _is_cue_number(line):
                number = CueLine(cue, start, start + len(line))
            else:
                yield CueLine(cue, start, start + len(line))
        if number:
            yield number

    def _make_escaper(self, passage: Passage) -> Escaper:
        """Return a function that breaks up what would be read as markup. SRT has no escapes, so it adds U+2060."""
        return lambda text: respell(text, {}, break_up_markup(text, self.MARKUP))

    def _escape_line(self, line: str) -> str:
        return line.replace(":", f"{WORD_JOINER}:") if TIMING.fullmatch(line) or LIKE_A_TIMING.match(line) else line


def parse_timing(line: str) -> Cue:
    def to_seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
        return int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds) + int((fraction or "0").ljust(3, "0")) / 1000

    start, end = islice(re.finditer(TIME, line), 2)
    return Cue(to_seconds(*start.groups("")), to_seconds(*end.groups("")))


def break_up_markup(text: str, markup: re.Pattern[str]) -> dict[int, str]:
    """Return a spelling with a word joiner for each character of a text that would begin a tag or an escape."""
    spans = (match.span() for match in markup.finditer(text) if match.lastgroup != "path")
    return {at: text[at] + WORD_JOINER for span in spans for at in range(*span) if text[at] in "<{\\"}


def _is_cue_number(line: str) -> bool:
    return line.strip().lstrip("\ufeff").isdecimal()
