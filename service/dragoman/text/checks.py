"""Signs that a translation is wrong, from the two texts alone."""

import re
from collections.abc import Iterator

from dragoman.text.numbers import changed_numbers
from dragoman.text.repetition import runs_away
from dragoman.text.scripts import UNSPACED, weight
from dragoman.text.warnings import SpanWarning

WORD = re.compile(rf"[^\W\d_{UNSPACED}]+|[{UNSPACED}]")
COPIED = 0.75  # of the source's words that are not names
SHORT = 0.66  # of the usual length
SHORTEST_JUDGED = 20  # letters: below this, lengths vary too much
# Letters for each one of English, on WMT's news. Other languages count as 1.
WORDINESS = {"de": 1.16, "fr": 1.17, "ro": 1.1}


def check_translation(source: str, translation: str, languages: tuple[str, str]) -> Iterator[SpanWarning]:
    whole = (0, len(source))
    if not any(map(str.isalnum, translation)):
        yield SpanWarning("empty_translation", whole)
        return
    if runs_away(source, translation):
        yield SpanWarning("repetition", whole)
    if _is_copy(source, translation):
        yield SpanWarning("untranslated", whole)
    elif _is_short(source, translation, languages):
        yield SpanWarning("likely_omission", whole)
    for span in changed_numbers(source, translation):
        yield SpanWarning("number_changed", span)


def _is_copy(source: str, translation: str) -> bool:
    words, written = WORD.findall(source), WORD.findall(translation)
    ordinary = [word for word in words if not word[0].isupper()]
    if words == written:  # a name or a title may stay as it is
        return len(words) > 4 or (len(words) > 1 and len("".join(ordinary)) > 2)
    found = set(written)
    return len(ordinary) > 2 and sum(word in found for word in ordinary) > COPIED * len(ordinary)


def _is_short(source: str, translation: str, languages: tuple[str, str]) -> bool:
    read, written = (
        weight(text) / WORDINESS.get(language, 1)
        for text, language in zip((source, translation), languages, strict=True)
    )
    return read >= SHORTEST_JUDGED and written < SHORT * read
