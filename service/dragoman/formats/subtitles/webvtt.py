"""WebVTT files. Unlike SRT, they have a header, notes, styles, regions, voices and HTML's escapes."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from dragoman.errors import quoted
from dragoman.formats.base import Languages, is_language
from dragoman.formats.markup.entities import make_escaper, parse_references
from dragoman.formats.passage import Passage, Piece, is_prose
from dragoman.formats.subtitles.cues import CueLine
from dragoman.formats.subtitles.document import Subtitles
from dragoman.formats.subtitles.srt import ASS_MARKUP, LIKE_A_TIMING, TIMING, break_up_markup, parse_timing
from dragoman.formats.writing import Escaper, respell
from dragoman.text.edits import Edit, Edited

ASS_LEFTOVERS = re.compile(ASS_MARKUP)
VOICE = re.compile(r"\s*+<v(?:\.[^\s>]*+)?\s++([^>]*+)")
# Settings that move a cue from the bottom of the picture: a line counted from the top, or one in the upper half.
PLACE = re.compile(r"(?<!\S)(?:(line):(?:\d(?![\d.%])|[0-4]?\d(?:\.\d++)?%)|(region:\S++|vertical))")


class WebVtt(Subtitles):
    """A WebVTT file."""

    NAME, MARKUP_CHARACTERS = "WebVTT", "\n\r<{&"
    MARKUP = re.compile(rf"</?(?P<tag>[A-Za-z]++)(?:[.\s][^<>]{{0,200}}+)?>|<[\d:.]{{5,20}}+>|{ASS_MARKUP}")

    def _find_cue_lines(self) -> Iterator[CueLine]:
        """Yield the text of the cues, skipping their ids, the header, and NOTE, STYLE and REGION blocks."""
        if not self.source.lstrip().startswith("WEBVTT"):
            raise self._syntax_error(0, "it must begin with WEBVTT")
        cue, is_metadata, previous, voice = None, False, "", ""
        for (start, line), (_, following) in pairwise(chain(self._lines(), [(0, "")])):
            starts_block, previous = not previous.strip(), line
            if not line.strip():
                is_metadata = False
            elif TIMING.fullmatch(line):
                cue, is_metadata = parse_timing(line), False
                cue.place = place[1] or place[2] if (place := PLACE.search(line)) else ""
            elif is_metadata or (starts_block and re.match(r"\s*(NOTE|STYLE|REGION|WEBVTT)\b", line)):
                is_metadata = True
            elif "-->" in line or LIKE_A_TIMING.match(line):
                raise self._syntax_error(start, f"{quoted(line)} is not a timing like '00:01.000 --> 00:02.500'")
            elif starts_block and TIMING.fullmatch(following):
                continue  # the cue's id
            elif cue:
                voice = named[1] if (named := VOICE.match(line)) else voice
                yield CueLine(cue, start, start + len(line), voice)
            elif is_prose(line):
                self._report_skipped(start, start + len(line))

    def _read_text(self, start: int, end: int) -> Iterator[Piece]:
        return parse_references(self.source, (start, end), self._literal_text)

    def _make_escaper(self, passage: Passage) -> Escaper:
        escape_html = make_escaper({key: value for key, value in self._spellings(passage).items() if value != "<"})

        def escape(text: str) -> Edited:
            escaped = escape_html(text).text
            return respell(escaped, {}, break_up_markup(escaped, ASS_LEFTOVERS))

        return escape

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        declared = re.match(r"\s*WEBVTT.*(?:\r?\n.*\S.*){0,9}?\r?\nLanguage: *([\w-]+)", self.source[:2000])
        if declared and is_language(declared[1], languages.source):
            yield Edit(*declared.span(1), languages.target)
