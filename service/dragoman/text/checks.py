"""Check a translation for signs of failure, by comparing it with its source. No model is needed."""

import re
from collections.abc import Callable, Iterator

from dragoman.text.numbers import DIGITS, find_changed_numbers
from dragoman.text.quantities import find_changed_units
from dragoman.text.repetition import has_runaway_repetition
from dragoman.text.scripts import UNSPACED, latin_length
from dragoman.text.warnings import SpanWarning
from dragoman.text.word_frequency import has_word_list, zipf_frequency

WORD = re.compile(rf"[^\W\d_{UNSPACED}]+|[{UNSPACED}]")
MAX_COPIED_SHARE = 0.75  # a translation may copy this share of the words that are not names
MAX_SHORT_CHARACTERS = 60
MIN_FREQUENCY_LEAD = (
    1.0  # on the Zipf scale: a word that is ten times as common in the source language is not a loanword
)
MIN_LENGTH_RATIO = 0.66  # a translation's length over its expected length
MIN_LETTERS_TO_COMPARE = 20  # below this, lengths vary too much
# Measured on WMT's news. Other languages count as 1.
LETTERS_PER_ENGLISH_LETTER = {"de": 1.16, "fr": 1.17, "ro": 1.1}


def check_translation(
    source: str, translation: str, languages: tuple[str, str], is_name: Callable[[str], bool] = str.istitle
) -> Iterator[SpanWarning]:
    """Warn if the translation is empty, loops, copies its source, is too short, or changes a number or a unit."""
    whole = (0, len(source))
    if not any(map(str.isalnum, translation)):
        yield SpanWarning("empty_translation", whole)
        return
    if has_runaway_repetition(source, translation):
        yield SpanWarning("repetition", whole)
    if _is_copy(source, translation) or _is_short_copy(source, translation, languages, is_name):
        yield SpanWarning("untranslated", whole)
    elif _is_too_short(source, translation, *languages):
        yield SpanWarning("likely_omission", whole)
    if not DIGITS.search(source):
        return
    for span in find_changed_numbers(source, translation):
        yield SpanWarning("number_changed", span)
    for quantity, _ in find_changed_units(source, translation, languages):
        yield SpanWarning("unit_changed", quantity.span)


def _is_copy(source: str, translation: str) -> bool:
    source_words, target_words = WORD.findall(source), WORD.findall(translation)
    ordinary = [word for word in source_words if not word[0].isupper()]
    if source_words == target_words:  # a name or a title may stay as it is
        return len(source_words) > 4 or (len(source_words) > 1 and len("".join(ordinary)) > 2)
    copied = sum(map(set(target_words).__contains__, ordinary))
    return len(ordinary) > 2 and copied > MAX_COPIED_SHARE * len(ordinary)


def _is_short_copy(source: str, translation: str, languages: tuple[str, str], is_name: Callable[[str], bool]) -> bool:
    """Return whether a few words came back as they were, though one of them is clearly not of the target language."""
    if len(source) > MAX_SHORT_CHARACTERS or WORD.findall(source.lower()) != WORD.findall(translation.lower()):
        return False
    leads = (
        zipf_frequency(word, languages[0]) - zipf_frequency(word, languages[1])
        for word in WORD.findall(source)
        if not is_name(word) and not word.isupper()
    )
    return has_word_list(languages[1]) and any(lead >= MIN_FREQUENCY_LEAD for lead in leads)


def _is_too_short(source: str, translation: str, source_language: str, target_language: str) -> bool:
    source_length = latin_length(source) / LETTERS_PER_ENGLISH_LETTER.get(source_language, 1)
    target_length = latin_length(translation) / LETTERS_PER_ENGLISH_LETTER.get(target_language, 1)
    return source_length >= MIN_LETTERS_TO_COMPARE and target_length < MIN_LENGTH_RATIO * source_length
