"""Advanced SubStation Alpha (ASS) files, and the older SSA. Only the text of their Dialogue lines is translated."""

import re
from collections.abc import Iterator

from dragoman.errors import quoted
from dragoman.formats.base import Languages, is_language
from dragoman.formats.passage import Passage, is_prose
from dragoman.formats.subtitles.cues import Cue, CueLine
from dragoman.formats.subtitles.document import WORD_JOINER, Subtitles
from dragoman.formats.subtitles.overrides import HARD_SPACES
from dragoman.formats.writing import Escaper, respell
from dragoman.text.edits import Edit, Edited, Span

SECTION = re.compile(r"[\s\ufeff]*+\[([^\]]{1,99}+)\]\s*+")
KEY = re.compile(r"[\s\ufeff]*+([A-Za-z]{1,20}+):[ \t]*+")
USUAL_FIELDS = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]
MAX_FIELDS = 100
OTHER_EVENTS = ("comment", "picture", "sound", "movie", "command")
TIME = re.compile(r"(-?\d{1,9}+):(-?\d{1,9}+):(-?\d{1,9}+)(?:[.:](-?\d{1,9}+))?")  # a shift may leave one below zero
ESCAPES = re.compile(rf"(?P<break>\\[Nn])|{HARD_SPACES}|\\(?P<brace>[{{}}])")
SIGN_NAME = re.compile(r"(?i:(?<![a-z])(?:signs?|ts)(?![a-z])|(?<!sub)(?<!sub )title|typeset|credit|on.?screen)|Sign")
MOVING_EFFECT = re.compile("banner|scroll", re.IGNORECASE)
GENERATED_EFFECT = re.compile(r"\bfx\b")  # as karaoke templates mark their events
BRACES = {"{": "｛", "}": "｝"}  # no escape for them works in every player
BACKSLASH = re.compile(r"\\(?=[Nnh{}]|\Z)")


class Ass(Subtitles):
    """An ASS or SSA file."""

    NAME, MARKUP_CHARACTERS, WRAPS_LINES = "ASS", "\n\r{", False
    MARKUP = re.compile(rf"(?P<block>\{{[^}}]*+\}})|{ESCAPES.pattern}")

    def _find_cue_lines(self) -> Iterator[CueLine]:
        self._language: Span | None = None
        section, fields, is_script = "", USUAL_FIELDS, False
        for start, line in self._lines():
            key = KEY.match(line)
            kind, value_start = (key[1].lower(), key.end()) if key else ("", 0)
            if header := SECTION.fullmatch(line):
                section = header[1].strip().lower()
                is_script = is_script or section in ("script info", "events")
            elif kind == "dialogue":
                is_script = True
                yield self._read_event(start + value_start, line[value_start:], fields)
            elif kind == "format" and section == "events":
                fields = self._read_format(start, line[value_start:])
            elif kind == "language" and section == "script info":
                self._language = start + value_start, start + len(line.rstrip())
            elif section == "events" and kind not in OTHER_EVENTS and line.lstrip()[:1] not in ";!" and is_prose(line):
                self._report_skipped(start, start + len(line))  # players do not show it either
        if not is_script:
            raise self._syntax_error(0, "it has neither a [Script Info] nor an [Events] section")

    def _read_format(self, start: int, names: str) -> list[str]:
        fields = [name.strip().lower().replace("actor", "name") for name in names.split(",", MAX_FIELDS)]
        if fields[-1] != "text" or not {"start", "end"} <= set(fields):
            raise self._syntax_error(start, "the Format of events must have Start and End, and must end with Text")
        return fields

    def _read_event(self, start: int, line: str, fields: list[str]) -> CueLine:
        values = line.split(",", len(fields) - 1)
        if len(values) < len(fields):
            raise self._syntax_error(start, f"the Format has {len(fields)} fields, and this Dialogue has {len(values)}")
        event = {name: value.strip() for name, value in zip(fields[:-1], values, strict=False)}
        style, speaker, effect = event.get("style", "").lstrip("*"), event.get("name", ""), event.get("effect", "")
        cue = Cue(self._read_time(start, event["start"]), self._read_time(start, event["end"]), style)
        cue.layer, cue.is_generated = event.get("layer", ""), GENERATED_EFFECT.search(effect) is not None
        cue.is_sign = cue.is_generated or bool(
            SIGN_NAME.search(style) or SIGN_NAME.fullmatch(speaker) or MOVING_EFFECT.match(effect)
        )
        return CueLine(cue, start + len(line) - len(values[-1]), start + len(line), speaker)

    def _read_time(self, start: int, value: str) -> float:
        if not (time := TIME.fullmatch(value)):
            raise self._syntax_error(start, f"{quoted(value)} is not a time like '0:00:01.50'")
        hours, minutes, seconds, fraction = time.groups("0")
        return int(hours) * 3600 + int(minutes) * 60 + int(seconds) + int(fraction) * 0.1 ** max(2, len(fraction))

    def _find_markup(self, start: int, end: int) -> Iterator[re.Match[str]]:
        blocks_end = max(start, self.source.rfind("}", start, end) + 1)  # after which a brace is text
        yield from self.MARKUP.finditer(self.source, start, blocks_end)
        yield from ESCAPES.finditer(self.source, blocks_end, end)

    def _make_escaper(self, passage: Passage) -> Escaper:
        """Return a function that writes braces as the source escaped them, or else at full width."""
        spellings = BRACES | {key: value for key, value in self._spellings(passage).items() if value[1:] in BRACES}

        def escape(text: str) -> Edited:
            return respell(text, spellings, {match.start(): "\\" + WORD_JOINER for match in BACKSLASH.finditer(text)})

        return escape

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        if self._language and is_language(self.source[slice(*self._language)], languages.source):
            yield Edit(*self._language, languages.target)
