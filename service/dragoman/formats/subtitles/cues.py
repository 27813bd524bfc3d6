"""SRT and WebVTT. A sentence is joined across its cues, translated whole, and spread back over them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from html import unescape
from typing import ClassVar

from dragoman.errors import quoted
from dragoman.formats.base import Languages, TextDocument, Translations
from dragoman.formats.markup.entities import escaper, is_language, with_references
from dragoman.formats.passage import Passage, Piece, Role, Written, has_words
from dragoman.formats.subtitles.wrapping import spread, wrapped
from dragoman.text.edits import Edit

TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?"
TIMING = re.compile(rf"\s*{TIME}\s*-->\s*{TIME}(?:\s.*)?")
LIKE_A_TIMING = re.compile(
    r"\s*\d+:\d\d\S*\s*(?:-->|- ?>\s*(?:\d|$))|.*-->\s*\d+:\d|\s*\d+:\d\d:\d\d[,.]\d+\s*(?:-+\s*)?(?:\d+:\d|$)"
)
DASH = re.compile(r"(?:[-–—‐](?![-\d])|>>|&gt;&gt;)\s*")
NEW_SPEAKER = re.compile(r"[\[(♪♫]|[A-Z][A-Z .'\d]{1,30}:")
ENDS = re.compile(r"""[.!?…。！？\])♪♫]["'”’»]*$""")
LONGEST_PAUSE, LONGEST_BEFORE_A_CAPITAL = 4.0, 1.0  # seconds inside a sentence
LONGEST_JOINED = 300  # characters, for captions with no stops
REPEATED = 12  # characters
WORD_JOINER = "\u2060"


@dataclass
class Turn:
    """What one speaker says in one cue. The tags and the dash round it are outside its pieces, and stay."""

    pieces: list[Piece]
    lines: int
    is_new: bool  # it cannot go on from the turn before
    times: tuple[float, float]
    is_alone: bool = True
    between_lines: tuple[str, str] = ("", "")  # tags that close and open again on each line

    @property
    def text(self) -> str:
        return "".join(" " if each.role is Role.SPACE else each.text * (each.role is Role.TEXT) for each in self.pieces)


class Srt(TextDocument):
    NAME, SIGNS = "SRT", "\n\r<{&"
    TAG: ClassVar = re.compile(r"<(/?)(b|i|u|s|font)(?:\s[^<>]{0,200}+)?>|\{(?:\\|[Yy]:)[^{}]{0,200}+\}", re.IGNORECASE)

    def _read(self) -> None:
        group: list[Turn] = []
        length, self._voice = 0, ""
        for times, lines in self._cues(list(self._lines())):
            turns = list(self._turns(times, lines))
            for turn in turns:
                turn.is_alone = len(turns) == 1
                if group and not (_goes_on(group[-1], turn) and length < LONGEST_JOINED):
                    self._add_group(group)
                    group, length = [], 0
                group.append(turn)
                length += len(turn.text)
        self._add_group(group)

    def _cues(self, lines: list[tuple[int, str]]) -> Iterator[tuple[tuple[float, float], list[tuple[int, str]]]]:
        """A cue's text is all up to the next one's index or times, so blank lines may be missing or stray."""
        timings = [number for number, (_, line) in enumerate(lines) if TIMING.fullmatch(line)]
        for number, (start, line) in enumerate(lines):
            if not TIMING.fullmatch(line) and LIKE_A_TIMING.match(line):
                raise self._damaged(start, f"{quoted(line)} is not two times, as in '00:00:01,000 --> 00:00:02,500'")
            if number < (timings[0] if timings else len(lines)) and line.strip() and not (timings and _is_index(line)):
                raise self._damaged(start, f"{quoted(line)} is not in a cue, which begins with its times")
        has_indexes = bool(timings) and any(_is_index(line) for _, line in lines[: timings[0]])
        for first, following in zip(timings, [*timings[1:], None], strict=False):
            text = [number for number in range(first + 1, following or len(lines)) if lines[number][1].strip()]
            if text and following and _is_index(lines[text[-1]][1]):
                is_apart = not lines[text[-1] - 1][1].strip()
                text = text[:-1] if has_indexes or (is_apart and text[-1] == following - 1) else text
            yield _times(lines[first][1]), [lines[number] for number in text]

    def _turns(self, times: tuple[float, float], lines: list[tuple[int, str]]) -> Iterator[Turn]:
        rows: list[list[Piece]] = []
        is_new = False
        for start, line in lines:
            pieces = list(self._line(start + len(line) - len(line.lstrip()), start + len(line.rstrip())))
            words = "".join(each.text for each in pieces if each.role is Role.TEXT).lstrip()
            voice = line.partition(">")[0] if line.startswith("<v") else self._voice
            begins = bool(DASH.match(words) or NEW_SPEAKER.match(words)) or voice != self._voice
            self._voice = voice
            if rows and (begins or not words or self.source[rows[-1][-1].end - 1] in "])♪♫"):
                yield from self._turn(rows, is_new, times)
                rows, begins = [], True
            is_new = is_new if rows else begins
            rows += [pieces] * bool(words)
        yield from self._turn(rows, is_new, times)

    def _turn(self, rows: list[list[Piece]], is_new: bool, times: tuple[float, float]) -> Iterator[Turn]:
        frames = [self._frame(row) for row in rows]
        opening, _, closing = frames[-1] if frames else ("", [], "")
        is_framed_by_line = opening and closing and all(a.endswith(opening) and b == closing for a, _, b in frames)
        pieces: list[Piece] = []
        for row in [inner for _, inner, _ in frames] if is_framed_by_line else rows:
            pieces += [Piece(Role.SPACE, pieces[-1].end, row[0].start), *row] if pieces and row else row
        if pieces := self._frame(pieces)[1]:
            between = (closing, opening) if is_framed_by_line and len(rows) > 1 else ("", "")
            self._check_depth(sum(each.role is Role.OPEN for each in pieces), pieces[0].start)
            yield Turn(pieces, len(rows), is_new, times, between_lines=between)

    def _frame(self, pieces: list[Piece]) -> tuple[str, list[Piece], str]:
        """The tags and the dash before the words, the words, and the tags after. A pair is not parted."""
        partners, opened = {}, []
        for number, piece in enumerate(pieces):
            if piece.role is Role.OPEN:
                opened.append(number)
            elif piece.role is Role.CLOSE and opened:
                partners[number] = opened.pop()
                partners[partners[number]] = number
        texts = [number for number, piece in enumerate(pieces) if piece.role is Role.TEXT]
        if not texts:
            return "", [], ""
        dash = DASH.fullmatch(pieces[texts[0]].text) and len(texts) > 1
        first, last = texts[bool(dash)], texts[-1]
        inside = [partners[number] for number in range(first, last) if number in partners]
        first, last = min(first, *inside, first), max(last, *inside, last)
        start, end = pieces[first].start, pieces[last].end
        return self.source[pieces[0].start : start], pieces[first : last + 1], self.source[end : pieces[-1].end]

    def _line(self, start: int, end: int) -> Iterator[Piece]:
        is_first = True
        for tag in [*self.TAG.finditer(self.source, start, end), None]:
            stop = tag.start() if tag else end
            if is_first and (dash := DASH.match(self.source, start, stop)):
                yield Piece(Role.TEXT, start, dash.end(), unescape(dash[0]))
                start = dash.end()
            is_first = is_first and start == stop
            yield from self._words(start, stop)
            if tag:
                role = Role.MARK if not tag[2] else Role.CLOSE if tag[1] else Role.OPEN
                yield Piece(role, *tag.span(), (tag[2] or "").lower())
                start = tag.end()

    def _words(self, start: int, end: int) -> Iterator[Piece]:
        yield from self._text(start, end)

    def _add_group(self, turns: list[Turn]) -> None:
        pieces: list[Piece] = []
        for number, turn in enumerate(turns):
            if pieces:
                pieces.append(Piece(Role.CUT, pieces[-1].end, turn.pieces[0].start))
            for piece in turn.pieces:
                if piece.role is Role.SPACE:
                    piece.markup = (" ",)
                elif piece.role is not Role.TEXT:
                    piece.text += f" {number}"  # so that no pair reaches across cues
            pieces += turn.pieces
        self._add_passage(pieces, partial(self._write, turns))

    def _write(self, turns: list[Turn], passage: Passage, written: Written) -> str:
        cuts = [each for each in written if isinstance(each, Piece) and each.role is Role.CUT]
        escape, parts = self._escaper(passage), []
        for number, (turn, share) in enumerate(zip(turns, spread(written), strict=True)):
            closing, opening = turn.between_lines
            count = turn.lines if closing else None if turn.is_alone else turn.lines
            lines = [self.joined(line, escape) for line in wrapped(share, count, most=max(2, turn.lines))]
            parts += [f"{closing}{self.line_end}{opening}".join(map(self._as_line, lines))]
            parts += map(self.markup, cuts[number : number + 1])
        return "".join(parts)

    def _escaper(self, passage: Passage) -> Callable[[str], str]:
        """SRT has no escapes, so what would be read as a tag or as times is parted by a character of no width."""
        return lambda text: self.TAG.sub(lambda tag: tag[0][0] + WORD_JOINER + tag[0][1:], text)

    def _as_line(self, line: str) -> str:
        is_times = TIMING.fullmatch(line) or LIKE_A_TIMING.match(line)
        return line.replace(":", f"{WORD_JOINER}:") if is_times else line


class WebVtt(Srt):
    NAME = "WebVTT"
    TAG = re.compile(r"<(/?)([A-Za-z]++)(?:[.\s][^<>]{0,200}+)?>|<[\d:.]{5,20}+>")

    def _cues(self, lines: list[tuple[int, str]]) -> Iterator[tuple[tuple[float, float], list[tuple[int, str]]]]:
        """A cue's text ends at a blank line. Notes, styles and regions are kept."""
        if not self.source.lstrip().startswith("WEBVTT"):
            raise self._damaged(0, "it must begin with WEBVTT")
        times, text = None, list[tuple[int, str]]()
        is_note = False
        for number, (start, line) in enumerate(lines):
            if not line.strip():
                is_note = False
            elif TIMING.fullmatch(line):
                if times:
                    yield times, text
                times, text, is_note = _times(line), [], False
            elif is_note or (
                not (number and lines[number - 1][1].strip()) and re.match(r"\s*(NOTE|STYLE|REGION|WEBVTT)\b", line)
            ):
                is_note = True
            elif "-->" in line or LIKE_A_TIMING.match(line):
                raise self._damaged(start, f"{quoted(line)} is not two times, as in '00:01.000 --> 00:02.500'")
            elif times and (
                lines[number - 1][1].strip()
                or not any(TIMING.fullmatch(each) for _, each in lines[number + 1 : number + 2])
            ):
                text.append((start, line))
        if times:
            yield times, text

    def _words(self, start: int, end: int) -> Iterator[Piece]:
        return with_references(self.source, (start, end), self._text)

    def _escaper(self, passage: Passage) -> Callable[[str], str]:
        return escaper({sign: spelled for sign, spelled in self.spellings(passage).items() if spelled != "<"})

    def _as_line(self, line: str) -> str:
        return line

    def _other_edits(self, translations: Translations, languages: Languages) -> Iterator[Edit]:
        declared = re.match(r"\s*WEBVTT.*(?:\r?\n.*\S.*){0,9}?\r?\nLanguage: *([\w-]+)", self.source[:2000])
        if declared and is_language(declared[1], languages[0]):
            yield Edit(*declared.span(1), languages[1])


def _is_index(line: str) -> bool:
    return line.strip().lstrip("\ufeff").isdecimal()


def _times(line: str) -> tuple[float, float]:
    def seconds(hours: str, minutes: str, whole: str, fraction: str) -> float:
        return int(hours or 0) * 3600 + int(minutes) * 60 + int(whole) + int((fraction or "0").ljust(3, "0")) / 1000

    first, second = re.findall(TIME, line)[:2]
    return seconds(*first), seconds(*second)


def _goes_on(before: Turn, after: Turn) -> bool:
    last, first = before.text.rstrip(), after.text.lstrip()
    if after.is_new or not (has_words(before.pieces) and has_words(after.pieces)):
        return False
    if len(first) > REPEATED and first[:REPEATED] in last:  # captions that roll up say each line twice
        return False
    if ENDS.search(last[-8:]) and not (last.endswith(("...", "…")) and first[:1].islower()):
        return False
    is_doubtful = first[:1].isupper() and not last.endswith(",")
    return -1 < after.times[0] - before.times[1] <= (LONGEST_BEFORE_A_CAPITAL if is_doubtful else LONGEST_PAUSE)
