"""How common a word is in a language, by wordfreq's lists. Of a few words, that tells more than their letters do."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

import wordfreq
from wordfreq.preprocess import preprocess_text

WORDFREQ_CODES = {"no": "nb", "tl": "fil", "hr": "sh", "bs": "sh", "sr-Latn": "sh"}
# Frequencies are on the Zipf scale: 3 is once in a million words, and 6 is once in a thousand.
MIN_LISTED, UNLISTED = 3.2, 2.2  # rarer words are not kept, so that a language's list takes under 2 MB
CLEARLY_ENGLISH = 4.3  # such as "die", whatever it means elsewhere. "der" and "si" are quoted often, but stay below
MAX_FOREIGN_LEAD = 1.5  # a rarer word counts as English if it is not so much commoner in another language
MIN_WORDS_WITH_LETTER = 5
EVERYDAY = 4.0  # about 7,000 words of a language are at least this common


def zipf_frequency(word: str, language: str) -> float:
    return _load_frequencies(language).get(word.casefold(), UNLISTED)


def list_common_words(language: str) -> list[str]:
    """Return a language's words, the commonest first, or none if it has no list."""
    return list(filter(str.isalpha, _load_frequencies(language)))


def has_word_list(language: str) -> bool:
    return bool(_load_frequencies(language))


@cache
def list_everyday_words(language: str) -> frozenset[str]:
    """Return a language's everyday words, in lower case. Every list has English words too, which are left out."""
    return frozenset(
        word
        for word, zipf in _load_frequencies(language).items()
        if zipf >= EVERYDAY and zipf_frequency(word, "en") - zipf < 1
    )


def is_own_letter(letter: str, language: str) -> bool:
    """Tell whether a letter is in several of a language's common words, as ñ is in Spanish and not in English."""
    return _count_words_by_letter(language)[preprocess_text(letter, language)] >= MIN_WORDS_WITH_LETTER


def is_common_english(words: Sequence[str], others: Iterable[str]) -> bool:
    """Tell whether every word is common in English, and is not just a borrowing from one of the other languages."""
    others = list(others)
    for word in words:
        english = zipf_frequency(word, "en")
        if english < CLEARLY_ENGLISH:
            foreign = max((zipf_frequency(word, other) for other in others), default=0)
            if english < MIN_LISTED or foreign - english > MAX_FOREIGN_LEAD:
                return False
    return bool(words)


@cache
def _count_words_by_letter(language: str) -> Counter[str]:
    return Counter(letter for word in _load_frequencies(language) for letter in set(word))


@cache
def _load_frequencies(language: str) -> dict[str, float]:
    if not (path := wordfreq.available_languages("small").get(WORDFREQ_CODES.get(language, language))):
        return {}
    frequencies: dict[str, float] = {}
    for centibels, words in enumerate(wordfreq.read_cBpack(path)):  # each bucket is that much below a frequency of 1
        if (zipf := 9 - centibels / 100) >= MIN_LISTED:
            frequencies.update(dict.fromkeys(words, zipf))
    return frequencies
