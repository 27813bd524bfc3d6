"""Find phrases that repeat. In a translation they show that the model is stuck, and in a source they get it stuck."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dragoman.text.protected import BREAK_FILLER, SPACE_FILLER
from dragoman.text.scripts import SPACED

WORD = re.compile(rf"{SPACED}+|[^\s\-,，、{SPACE_FILLER}{BREAK_FILLER}]")  # or one sign, or one Chinese character
LOOP_INSIDE_WORD = re.compile(r"([^\W\d]{1,12}?)\1{4,}|([^\W\d]{5,20}?)\2{2,}")
LONG_WORD_CHARACTERS = 20
MAX_PERIODS = 8  # so many phrase lengths are tracked, so a word may occur this often within a phrase
LONG_LOOP_WORDS, MIN_PIECE_WORDS = 10, 2


class Loop(NamedTuple):
    """A phrase of `period` words that comes `times` times in a row, from word number `start`."""

    start: int
    period: int
    times: int

    def is_suspicious(self) -> bool:
        return self.times >= (4 if self.period == 1 else 3 if self.period < 6 else 2)


def has_runaway_repetition(source: str, translation: str) -> bool:
    """Return whether the translation repeats a phrase far more often than the source repeats any."""
    words = WORD.findall(translation.lower())
    long_words = [word for word in words if len(word) > LONG_WORD_CHARACTERS]
    if any(map(LOOP_INSIDE_WORD.search, long_words)) and not LOOP_INSIDE_WORD.search(source):
        return True
    if not _repeats_a_trigram(words):
        return False
    counts = [loop.times for loop in _find_loops(words) if loop.is_suspicious()]
    if not counts:
        return False
    source_count = max((loop.times for loop in _find_loops(WORD.findall(source.lower()))), default=1)
    return max(counts) > 1.5 * source_count


def find_repeat_starts(text: str) -> Iterator[int]:
    """Yield the offset of each repeat in a long loop. A model given them all loses count, and drops what follows."""
    words = WORD.findall(text)
    if len(words) - len(set(words)) < LONG_LOOP_WORDS // 2:
        return
    if not _repeats_a_trigram(words := list(map(str.lower, words))):
        return
    offsets, loop_end = None, 0
    for start, period, times in sorted(_find_loops(words)):
        if start >= loop_end and times > 2 and period * times >= LONG_LOOP_WORDS:
            offsets, loop_end = offsets or [word.start() for word in WORD.finditer(text)], start + period * times
            step = period * math.ceil(MIN_PIECE_WORDS / period)
            yield from offsets[start + step : loop_end : step]


def _repeats_a_trigram(words: Sequence[str]) -> bool:
    """Return whether some three words in a row come twice. They do in any loop that matters, and this test is quick."""
    if len(words) - len(set(words)) < 3:
        return False
    return len(set(zip(words, words[1:], words[2:], strict=False))) < len(words) - 2


def _find_loops(words: Sequence[str]) -> list[Loop]:
    """Return each phrase that comes at least twice in a row."""
    times: dict[tuple[int, int], int] = {}  # by start and period
    occurrences: dict[str, list[int]] = {}
    streaks: dict[int, int] = {}  # by period: how many words in a row have equalled the word that far back
    for index, word in enumerate(words):
        earlier = occurrences.setdefault(word, [])
        streaks = {index - at: streaks.get(index - at, 0) + 1 for at in earlier[-MAX_PERIODS:]} if earlier else {}
        earlier.append(index)
        for period, streak in streaks.items():
            if streak >= period:
                times[index + 1 - streak - period, period] = streak // period + 1
    return [Loop(start, period, count) for (start, period), count in times.items()]
