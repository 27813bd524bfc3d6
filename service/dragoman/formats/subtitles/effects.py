"""Finding text that a visual effect has cut into letters or syllables, which cannot be translated one by one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from dragoman.formats.passage import has_letter
from dragoman.formats.subtitles.cues import Turn
from dragoman.text.scripts import IS_SPACED, SPACED

SPELLED_OUT = re.compile(rf"\W*+{SPACED}(?:\s\W*+{SPACED}){{2,}}+\W*+")  # as in E X I T
MAX_SYLLABLE_LETTERS = 4
MIN_SYLLABLES, MIN_SYLLABLE_SHARE = 20, 0.7  # of the different texts of a style that shows a song by syllables


def find_fragments(turns: Sequence[Turn]) -> Iterator[list[Turn]]:
    """Yield, for each style, the signs that are only a letter or a syllable of some text."""
    signs: dict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        if turn.cue.is_sign and has_letter(turn.text):
            signs[turn.cue.style].append(turn)
    for members in signs.values():
        texts = {turn.text for turn in members}
        syllables = sum(len(text) <= MAX_SYLLABLE_LETTERS for text in texts)
        is_song = syllables >= max(MIN_SYLLABLES, MIN_SYLLABLE_SHARE * len(texts))
        if fragments := [turn for turn in members if _is_fragment(turn, is_song=is_song)]:
            yield fragments


def _is_fragment(turn: Turn, *, is_song: bool) -> bool:
    if len(turn.text) == 1 and IS_SPACED.match(turn.text):
        return True
    return " " not in turn.text and (is_song or turn.cue.is_generated)
