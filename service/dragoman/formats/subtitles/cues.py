"""Cues, which ASS calls events, and the turns that they are split into: what one speaker says in one cue."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.formats.passage import Piece, Role

SENTENCE_END = re.compile(r"""(?:(?<!\bM[rs])(?<!\bMrs)(?<!\bDr)\.|[!?…。！？؟۔।\])♪♫—–]|--)["'”’»」]*$""")
MIRRORED_END = re.compile(r"[.!][\u0590-\u06ff]")  # Arabic and Hebrew subtitles often have their final mark in front


@dataclass(eq=False, slots=True)
class Cue:
    """When and where a text is shown."""

    start: float  # in seconds
    end: float
    style: str = ""
    layer: str = ""
    place: str = ""  # on the screen. It is empty for the usual one
    is_sign: bool = False  # it shows what is written in the picture, or a title
    is_generated: bool = False  # a script made it, as one of the many cues of a visual effect


class CueLine(NamedTuple):
    """A line of the file that holds some of a cue's text."""

    cue: Cue
    start: int
    end: int
    speaker: str = ""


@dataclass(eq=False, slots=True)
class Turn:
    """What one speaker says in one cue. The tags and dash around it are not among its pieces, so they stay in place."""

    cue: Cue
    speaker: str
    pieces: list[Piece]
    text: str
    line_breaks: list[str]  # the source between its lines, with any tags that each line repeats
    starts_sentence: bool  # it cannot continue an earlier turn
    gradient: list[tuple[float, Piece]]  # tags on single letters, each with how far through the text it is
    fills_cue: bool = True
    stands_alone: bool = False  # it shares its sentence with no other turn
    copies: list["Turn"] = field(default_factory=list)  # the same words on other layers, or in the frames that follow
    end: float = 0  # when the last of them leaves the screen


def plain_text(pieces: list[Piece]) -> str:
    shown = (piece for piece in pieces if piece.role in (Role.TEXT, Role.SPACE, Role.BREAK))
    return "".join(piece.text if piece.role is Role.TEXT else " " for piece in shown).strip()


def ends_sentence(text: str) -> bool:
    return bool(SENTENCE_END.search(text, max(0, len(text) - 8)) or MIRRORED_END.match(text))
