"""The raised ending of an English ordinal, as in `3<sup>rd</sup>`, which is part of its word and not a footnote.

A format's reader only has to pass on raised text for which `is_ordinal_ending` holds as TEXT, between an OPEN with
`is_plain_formatting` and its CLOSE. The model then reads "3rd". `Placement` leaves that formatting out, unless the
translation has the very same word, as an unchanged one does.
"""

import re
from collections import defaultdict, deque

from dragoman.formats.passage import Inline, Passage, Role
from dragoman.text.edits import Span
from dragoman.text.protected import STAND_IN

ENDING = "(?i:st|nd|rd|th)"
ONLY_AN_ENDING = re.compile(rf"{ENDING}\s*+")
# A number, a variable as in "nth", a placeholder or an object, and then the ending.
ORDINAL = re.compile(rf"(?:(?<!\d)\d++|\b[a-zN](?=th)|\}}|{STAND_IN})(?P<ending>{ENDING})(?![A-Za-z])")


def is_ordinal_ending(text: str) -> bool:
    """Say whether raised text is st, nd, rd or th."""
    return ONLY_AN_ENDING.fullmatch(text) is not None


def place_ordinal_endings(passage: Passage, translation: str) -> dict[Inline, Span | None]:
    """Map the formatting of each ordinal's ending to its span in the translation, or to None if the word changed."""
    endings: dict[Inline, None] = {}
    for inline in reversed(passage.inlines):  # children before their parents
        is_plain = inline.role is Role.OPEN and inline.piece.is_plain_formatting
        is_ending = is_plain and ONLY_AN_ENDING.fullmatch(passage.text, inline.start, inline.end)
        if is_ending and all(child in endings for child in inline.children):
            endings[inline] = None
    if not endings:
        return {}
    copies: dict[str, deque[int]] = defaultdict(deque)
    for ordinal in ORDINAL.finditer(translation):
        copies[ordinal[0]].append(ordinal.start("ending"))
    # Equal ordinals keep their order, so that one with no raised ending does not get another's.
    starts = {
        ordinal.start("ending"): copies[ordinal[0]].popleft() if copies[ordinal[0]] else None
        for ordinal in ORDINAL.finditer(passage.text)
    }
    places: dict[Inline, Span | None] = {}
    for inline in endings:
        if (start := starts.get(inline.start)) is not None:
            text = passage.text[inline.start : inline.end]  # which may end in a space
            places[inline] = start, start + len(text if translation.startswith(text, start) else text.rstrip())
        elif inline.start in starts:
            places[inline] = None
    return places
