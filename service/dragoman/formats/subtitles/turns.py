"""Splitting a cue into turns, at each new speaker, sound or language, and at written line breaks that end something."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dragoman.formats.passage import Piece, Role
from dragoman.formats.subtitles.cues import Cue, Turn, ends_sentence, plain_text
from dragoman.formats.subtitles.language_change import changes_language
from dragoman.formats.subtitles.overrides import HARD_SPACE, is_override

SPEAKER_DASH = re.compile(r"\s*+(?:[-–—‐](?![-\d])|>>|&gt;&gt;)\s*")
SOUND_OR_SPEAKER_NAME = re.compile(r"[\[(♪♫]|[A-Z][A-Z .'\d]{1,30}:")
MAX_LINES = 20  # of a turn, since wrapping takes longer with each
MIN_GRADIENT_TAGS = 4


class Row(NamedTuple):
    """A line of a cue, as the screen shows it."""

    pieces: list[Piece]
    text: str
    speaker: str
    follows_written_break: bool  # such as \N, and not a line end of the file

    @property
    def starts_sentence(self) -> bool:
        return bool(SPEAKER_DASH.match(self.text) or SOUND_OR_SPEAKER_NAME.match(self.text))


class Framed(NamedTuple):
    """Words, and the source of the tags and dash before them and of the tags after them."""

    opening: str
    pieces: list[Piece]
    closing: str


def split_rows(pieces: list[Piece], speaker: str) -> Iterator[Row]:
    """Split a line of the file at its written line breaks."""
    breaks = [index for index, piece in enumerate(pieces) if piece.role is Role.BREAK]
    for before, after in pairwise([-1, *breaks, len(pieces)]):
        row = _trim(pieces[before + 1 : after])
        yield Row(row, plain_text(row), speaker, before >= 0)


def find_turns(source: str, cue: Cue, rows: Sequence[Row]) -> list[Turn]:
    """Return the turns of a cue. A row with no text belongs to none."""
    is_list = cue.is_sign and (len(rows) > 2 or " " in rows[0].text)  # unlike NO\NPARKING, which is one phrase
    starts = [index for index in range(1, len(rows)) if _begins_turn(rows[index - 1], rows[index], is_list)]
    turns: list[Turn] = []
    for start, end in pairwise([0, *starts, len(rows)]):
        for first in range(start, end if rows[start].text else start, MAX_LINES):
            turn = _make_turn(source, cue, rows[first : min(first + MAX_LINES, end)])
            turn.starts_sentence = turn.starts_sentence or bool(turns)
            turns.append(turn)
    for turn in turns:
        turn.fills_cue = len(turns) == 1
    return turns


def _begins_turn(before: Row, row: Row, is_list: bool) -> bool:
    if not (before.text and row.text) or row.starts_sentence or row.speaker != before.speaker:
        return True
    if before.text[-1] in "])♪♫" or changes_language(before.text, row.text):
        return True
    if not row.follows_written_break or row.text[0].islower() or before.text[-1] == ",":
        return False
    is_restyled = is_override(before.pieces[-1]) or is_override(row.pieces[0])
    return ends_sentence(before.text) or is_restyled or (is_list and row.text[0].isupper())


def _make_turn(source: str, cue: Cue, rows: Sequence[Row]) -> Turn:
    frames = [_split_frame(source, row.pieces) for row in rows]
    opening, _, closing = frames[-1]
    are_alike = all(frame.opening.endswith(opening.lstrip("{")) and frame.closing == closing for frame in frames)
    lines = [frame.pieces for frame in frames] if opening and closing and are_alike else [row.pieces for row in rows]
    pieces, line_breaks = list(lines[0]), []
    for line in lines[1:]:
        line_breaks.append(source[pieces[-1].end : line[0].start])
        pieces += [Piece(Role.SPACE, pieces[-1].end, line[0].start), *line]
    pieces = _split_frame(source, pieces).pieces if line_breaks else frames[0].pieces
    text = plain_text(pieces)
    pieces, gradient = _take_gradient(pieces, text)
    turn = Turn(cue, rows[0].speaker, pieces, text, line_breaks, rows[0].starts_sentence, gradient)
    turn.end, turn.stands_alone = cue.end, bool(gradient)
    return turn


def _split_frame(source: str, pieces: list[Piece]) -> Framed:
    """Split off the tags and dash around the words. A tag whose partner is among the words stays with them."""
    partners, stack = {}, []
    for index, piece in enumerate(pieces):
        if piece.role is Role.OPEN:
            stack.append(index)
        elif piece.role is Role.CLOSE and stack:
            partners[index] = stack.pop()
            partners[partners[index]] = index
    texts = [index for index, piece in enumerate(pieces) if piece.role is Role.TEXT and not piece.text.isspace()]
    has_dash = len(texts) > 1 and SPEAKER_DASH.fullmatch(pieces[texts[0]].text)
    if has_dash and any(piece.role is Role.SPACE and piece.start < piece.end for piece in pieces[: texts[1]]):
        has_dash = False  # it has a line to itself, and the line break must stay among the words
    first, last = texts[1] if has_dash else texts[0], texts[-1]
    inside = [first, last, *(partners[index] for index in range(first, last) if index in partners)]
    words = _trim(pieces[min(inside) : max(inside) + 1])
    return Framed(source[pieces[0].start : words[0].start], words, source[words[-1].end : pieces[-1].end])


def _trim(pieces: list[Piece]) -> list[Piece]:
    """Leave out the spaces at both ends, in whatever way they are written."""
    kept = [index for index, piece in enumerate(pieces) if not _is_space(piece)]
    if not kept:
        return []
    pieces = pieces[kept[0] : kept[-1] + 1]
    if (first := pieces[0]).is_literal and first.text[0].isspace():
        pieces[0] = Piece(Role.TEXT, first.end - len(first.text.lstrip()), first.end, first.text.lstrip())
    if (last := pieces[-1]).is_literal and last.text[-1].isspace():
        pieces[-1] = Piece(Role.TEXT, last.start, last.start + len(last.text.rstrip()), last.text.rstrip())
    return pieces


def _is_space(piece: Piece) -> bool:
    return piece.text.isspace() if piece.role is Role.TEXT else piece.role is Role.SPACE or piece.text == HARD_SPACE


def _take_gradient(pieces: list[Piece], text: str) -> tuple[list[Piece], list[tuple[float, Piece]]]:
    """Take the tags out of a text that has one for nearly every letter. They belong to its length, not to its words."""
    tags = sum(one.role is Role.TEXT is not other.role and not _is_space(other) for one, other in pairwise(pieces))
    is_framed = text and pieces[0].role is pieces[-1].role is Role.TEXT
    if tags < MIN_GRADIENT_TAGS or 2 * tags < len(text) - text.count(" ") or not is_framed:
        return pieces, []
    kept, gradient, offset = [], [], 0
    for piece in pieces:
        if piece.role is Role.TEXT or _is_space(piece):
            kept.append(piece)
            offset += len(piece.text) if piece.role is Role.TEXT else piece.role is Role.SPACE
        else:
            gradient.append((offset / len(text), piece))
    return kept, gradient
