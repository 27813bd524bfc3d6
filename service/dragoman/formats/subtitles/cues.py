"""SRT and WebVTT. A sentence is joined across its cues, translated whole, and shared among the same cues again."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from html import unescape
from itertools import chain, groupby, islice, pairwise
from operator import attrgetter
from typing import ClassVar, NamedTuple

from dragoman.errors import quoted
from dragoman.formats.base import Languages, TextDocument, is_language
from dragoman.formats.markup.entities import make_escaper, parse_references
from dragoman.formats.passage import MarkedText, Passage, Piece, Role, has_words
from dragoman.formats.subtitles.wrapping import split_into_cues, wrap_cue
from dragoman.formats.writing import Escaper, respell
from dragoman.text.edits import Edit

TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?"
TIMING = re.compile(rf"\s*+{TIME}\s*+-->\s*+{TIME}(?:\s.*)?")
LIKE_A_TIMING = re.compile(  # a line that is meant as a timing, and may be mistyped
    r"\s*+\d++:\d\d\S*\s*+(?:-->|- ?>\s*+(?:\d|$))|.*-->\s*+\d++:\d"
    r"|\s*+\d++:\d\d:\d\d[,.](?:\d{2,}+:\d|\d++\s*+(?:-++\s*+)?+(?:\d++:\d|$))"
)
SPEAKER_DASH = re.compile(r"(?:[-–—‐](?![-\d])|>>|&gt;&gt;)\s*")
SOUND_OR_SPEAKER_NAME = re.compile(r"[\[(♪♫]|[A-Z][A-Z .'\d]{1,30}:")
SENTENCE_END = re.compile(r"""[.!?…。！？\])♪♫]["'”’»]*$""")
MAX_PAUSE_SECONDS, MAX_PAUSE_BEFORE_CAPITAL_SECONDS = 4.0, 1.0  # between two cues of one sentence
MAX_JOINED_CHARACTERS = 300  # for captions with no full stops
ROLL_UP_CHARACTERS = 12  # captions that roll up show each line twice. This many equal characters are taken for that
WORD_JOINER = "\u2060"


class CueLine(NamedTuple):
    """A line of a cue's text."""

    timing: tuple[int, str]  # the offset and text of the cue's timing line
    start: int
    text: str


@dataclass
class Turn:
    """What one speaker says in one cue. The tags and dash around it are not among its pieces, so they stay in place."""

    pieces: list[Piece]
    line_count: int
    starts_sentence: bool  # it cannot continue the turn before
    times: tuple[float, float]
    line_tags: tuple[str, str] = ("", "")  # the opening and closing tags that each of its lines repeats
    fills_cue: bool = True

    @property
    def text(self) -> str:
        spoken = (piece for piece in self.pieces if piece.role in (Role.TEXT, Role.SPACE))
        return "".join(piece.text if piece.role is Role.TEXT else " " for piece in spoken)


class Framed(NamedTuple):
    """Words, and the source of the tags and dash before them and of the tags after them."""

    opening: str
    pieces: list[Piece]
    closing: str


class Srt(TextDocument):
    """A SubRip file. Each passage is a group of turns that make up a sentence."""

    NAME, MARKUP_CHARACTERS = "SRT", "\n\r<{&"
    TAG: ClassVar = re.compile(r"<(/?)(b|i|u|s|font)(?:\s[^<>]{0,200}+)?>|\{(?:\\|[Yy]:)[^{}]{0,200}+\}", re.IGNORECASE)

    def _find_passages(self) -> None:
        group: list[Turn] = []
        length, self._voice = 0, ""
        for (_, timing), lines in groupby(self._find_cue_lines(), key=attrgetter("timing")):
            turns = list(self._find_turns(_parse_timing(timing), lines))
            for turn in turns:
                turn.fills_cue = len(turns) == 1
                if group and not (_continues_sentence(group[-1], turn) and length < MAX_JOINED_CHARACTERS):
                    self._add_group(group)
                    group, length = [], 0
                group.append(turn)
                length += len(turn.text)
        self._add_group(group)

    def _find_cue_lines(self) -> Iterator[CueLine]:
        """Yield the text of the cues. Each runs up to the next number or timing, so blank lines may be missing."""
        has_cues = any(TIMING.fullmatch(line) for _, line in self._lines())
        timing, is_numbered = None, False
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
                timing = (start, line)
            elif LIKE_A_TIMING.match(line):
                raise self._syntax_error(start, f"{quoted(line)} is not a timing like '00:00:01,000 --> 00:00:02,500'")
            elif timing is None:
                if not (has_cues and _is_cue_number(line)):
                    raise self._syntax_error(start, f"{quoted(line)} is not in a cue, which must begin with a timing")
                is_numbered = True
            elif _is_cue_number(line):
                number = CueLine(timing, start, line)
            else:
                yield CueLine(timing, start, line)
        if number:
            yield number

    def _find_turns(self, times: tuple[float, float], lines: Iterable[CueLine]) -> Iterator[Turn]:
        """Split a cue at each new speaker, sound, or line with no words."""
        rows: list[list[Piece]] = []
        starts_sentence = False
        for _, start, line in lines:
            pieces = []
            for piece in self._read_line(start + len(line) - len(line.lstrip()), start + len(line.rstrip())):
                self._count_early(piece)
                pieces.append(piece)
            words = "".join(piece.text for piece in pieces if piece.role is Role.TEXT).lstrip()
            voice = line.partition(">")[0] if line.startswith("<v") else self._voice
            is_new = bool(SPEAKER_DASH.match(words) or SOUND_OR_SPEAKER_NAME.match(words)) or voice != self._voice
            self._voice = voice
            if not rows:
                starts_sentence = is_new
            elif is_new or not words or self.source[rows[-1][-1].end - 1] in "])♪♫":
                yield from self._make_turn(rows, starts_sentence, times)
                rows, starts_sentence = [], True
            if words:
                rows.append(pieces)
        yield from self._make_turn(rows, starts_sentence, times)

    def _make_turn(self, rows: list[list[Piece]], starts_sentence: bool, times: tuple[float, float]) -> Iterator[Turn]:
        """Yield the turn that these lines make, unless they have no text."""
        frames = [self._split_frame(row) for row in rows]
        opening, _, closing = frames[-1] if frames else ("", [], "")
        are_alike = all(frame.opening.endswith(opening) and frame.closing == closing for frame in frames)
        repeats_tags = opening and closing and are_alike
        pieces: list[Piece] = []
        for row in [frame.pieces for frame in frames] if repeats_tags else rows:
            pieces += [Piece(Role.SPACE, pieces[-1].end, row[0].start), *row] if pieces and row else row
        if pieces := self._split_frame(pieces).pieces:
            self._check_depth(sum(piece.role is Role.OPEN for piece in pieces), pieces[0].start)
            line_tags = (opening, closing) if repeats_tags and len(rows) > 1 else ("", "")
            yield Turn(pieces, len(rows), starts_sentence, times, line_tags)

    def _split_frame(self, pieces: list[Piece]) -> Framed:
        """Split off the tags and dash around the words. A tag whose partner is among the words stays with them."""
        partners, stack = {}, []
        for index, piece in enumerate(pieces):
            if piece.role is Role.OPEN:
                stack.append(index)
            elif piece.role is Role.CLOSE and stack:
                partners[index] = stack.pop()
                partners[partners[index]] = index
        texts = [index for index, piece in enumerate(pieces) if piece.role is Role.TEXT]
        if not texts:
            return Framed("", [], "")
        has_dash = len(texts) > 1 and SPEAKER_DASH.fullmatch(pieces[texts[0]].text)
        first, last = texts[1] if has_dash else texts[0], texts[-1]
        inside = [first, last, *(partners[index] for index in range(first, last) if index in partners)]
        words = pieces[min(inside) : max(inside) + 1]
        return Framed(self.source[pieces[0].start : words[0].start], words, self.source[words[-1].end : pieces[-1].end])

    def _read_line(self, start: int, end: int) -> Iterator[Piece]:
        is_before_text = True
        for tag in chain(self.TAG.finditer(self.source, start, end), [None]):
            text_end = tag.start() if tag else end
            if is_before_text and (dash := SPEAKER_DASH.match(self.source, start, text_end)):
                yield Piece(Role.TEXT, start, dash.end(), unescape(dash[0]))
                start = dash.end()
            is_before_text = is_before_text and start == text_end
            yield from self._read_text(start, text_end)
            if tag:
                role = Role.MARK if not tag[2] else Role.CLOSE if tag[1] else Role.OPEN
                yield Piece(role, *tag.span(), (tag[2] or "").lower())
                start = tag.end()

    def _read_text(self, start: int, end: int) -> Iterator[Piece]:
        yield from self._literal_text(start, end)

    def _add_group(self, turns: list[Turn]) -> None:
        pieces: list[Piece] = []
        for index, turn in enumerate(turns):
            if pieces:
                pieces.append(Piece(Role.CUT, pieces[-1].end, turn.pieces[0].start))
            for piece in turn.pieces:
                if piece.role is Role.SPACE:
                    piece.markup = (" ",)
                elif piece.role is not Role.TEXT:
                    piece.text += f" {index}"  # so that no tag pairs up with one in another cue
            pieces += turn.pieces
        self._add_passage(pieces, partial(self._write, turns))

    def _write(self, turns: list[Turn], passage: Passage, translation: MarkedText) -> str:
        cuts = [part for part in translation if isinstance(part, Piece) and part.role is Role.CUT]
        escape, parts = self._make_escaper(passage), []
        for turn, cue, cut in zip(turns, split_into_cues(translation), [*cuts, None], strict=True):
            opening, closing = turn.line_tags
            may_rewrap = turn.fills_cue and not closing and "\\N" not in turn.text  # which already breaks the line
            line_count = None if may_rewrap else turn.line_count
            lines = [
                str(self._spell_parts(line, escape))
                for line in wrap_cue(cue, line_count, max_lines=max(2, turn.line_count))
            ]
            parts.append(f"{closing}{self._line_end}{opening}".join(map(self._escape_line, lines)))
            parts.append(self._markup_of(cut) if cut else "")
        return "".join(parts)

    def _make_escaper(self, passage: Passage) -> Escaper:
        """Return a function that breaks up what would be read as a tag. SRT has no escapes, so it adds U+2060."""
        return lambda text: respell(text, {}, {tag.start(): tag[0][0] + WORD_JOINER for tag in self.TAG.finditer(text)})

    def _escape_line(self, line: str) -> str:
        return line.replace(":", f"{WORD_JOINER}:") if TIMING.fullmatch(line) or LIKE_A_TIMING.match(line) else line


class WebVtt(Srt):
    """A WebVTT file. Unlike SRT, it has a header, notes, styles, regions and HTML's escapes."""

    NAME = "WebVTT"
    TAG = re.compile(r"<(/?)([A-Za-z]++)(?:[.\s][^<>]{0,200}+)?>|<[\d:.]{5,20}+>")

    def _find_cue_lines(self) -> Iterator[CueLine]:
        """Yield the text of the cues, skipping their ids, the header, and NOTE, STYLE and REGION blocks."""
        if not self.source.lstrip().startswith("WEBVTT"):
            raise self._syntax_error(0, "it must begin with WEBVTT")
        timing, is_metadata, previous = None, False, ""
        for (start, line), (_, following) in pairwise(chain(self._lines(), [(0, "")])):
            starts_block, previous = not previous.strip(), line
            if not line.strip():
                is_metadata = False
            elif TIMING.fullmatch(line):
                timing, is_metadata = (start, line), False
            elif is_metadata or (starts_block and re.match(r"\s*(NOTE|STYLE|REGION|WEBVTT)\b", line)):
                is_metadata = True
            elif "-->" in line or LIKE_A_TIMING.match(line):
                raise self._syntax_error(start, f"{quoted(line)} is not a timing like '00:01.000 --> 00:02.500'")
            elif timing and not (starts_block and TIMING.fullmatch(following)):
                yield CueLine(timing, start, line)

    def _read_text(self, start: int, end: int) -> Iterator[Piece]:
        return parse_references(self.source, (start, end), self._literal_text)

    def _make_escaper(self, passage: Passage) -> Escaper:
        return make_escaper({key: spelling for key, spelling in self._spellings(passage).items() if spelling != "<"})

    def _escape_line(self, line: str) -> str:
        return line

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        declared = re.match(r"\s*WEBVTT.*(?:\r?\n.*\S.*){0,9}?\r?\nLanguage: *([\w-]+)", self.source[:2000])
        if declared and is_language(declared[1], languages.source):
            yield Edit(*declared.span(1), languages.target)


def _is_cue_number(line: str) -> bool:
    return line.strip().lstrip("\ufeff").isdecimal()


def _parse_timing(line: str) -> tuple[float, float]:
    def to_seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
        return int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds) + int((fraction or "0").ljust(3, "0")) / 1000

    start, end = islice(re.finditer(TIME, line), 2)
    return to_seconds(*start.groups("")), to_seconds(*end.groups(""))


def _continues_sentence(before: Turn, after: Turn) -> bool:
    earlier, later = before.text.rstrip(), after.text.lstrip()
    if after.starts_sentence or not (has_words(before.pieces) and has_words(after.pieces)):
        return False
    if len(later) > ROLL_UP_CHARACTERS and later[:ROLL_UP_CHARACTERS] in earlier:
        return False
    if SENTENCE_END.search(earlier[-8:]) and not (earlier.endswith(("...", "…")) and later[:1].islower()):
        return False
    may_be_new = later[:1].isupper() and not earlier.endswith(",")
    pause = after.times[0] - before.times[1]
    return -1 < pause <= (MAX_PAUSE_BEFORE_CAPITAL_SECONDS if may_be_new else MAX_PAUSE_SECONDS)
