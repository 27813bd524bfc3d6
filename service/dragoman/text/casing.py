"""Text in capitals. Models have seen little of it, so they read it in normal case, and the capitals are put back."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from os.path import commonprefix

from dragoman.text.edits import Edit, Span

TokenCost = Callable[[str], tuple[int, float]]
"""Returns how many tokens a vocabulary needs for a word, and how rare they are. A familiar spelling costs less."""

WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
TWO_CAPITALS = re.compile(r"[A-Z][A-Z]")  # `re` searches faster for this than for [A-Z]{2}
# English acronyms that spell a word, in a place where that word could not stand: "THE US", "AN IT JOB".
ENGLISH_ACRONYM = re.compile(r"(?:(?<=\bTHE )|(?<=\bA )|(?<=\bAN )|(?<=OUR ))(?:US|IT|WHO|UN|LA|AM)\b")
MAX_ACRONYM_LETTERS = 5  # of an acronym that could be mistaken for an ordinary word


def is_all_caps(sentence: str, cost: TokenCost) -> bool:
    """Return whether the sentence is in capitals, apart from the odd "kg" or "iPHONE", and is not just acronyms."""
    if sentence.isascii() and not TWO_CAPITALS.search(sentence):
        return False
    words = WORD.findall(sentence)
    if not all(_is_upper(word) or _has_fixed_case(word) for word in words):
        return False
    in_caps = [word for word in words if _is_upper(word)]
    if len(in_caps) < 3 * (len(words) - len(in_caps)):
        return False
    return len(in_caps) > 3 or any(len(word) > MAX_ACRONYM_LETTERS or _is_ordinary(word, cost) for word in in_caps)


def find_caps_runs(sentence: str, cost: TokenCost) -> Iterator[Span]:
    """Yield each run of ordinary words in capitals, such as NOT in "Do NOT open it"."""
    if sentence.isascii() and not TWO_CAPITALS.search(sentence):
        return
    if not (ordinary := {word for word in find_acronyms(sentence) if _is_ordinary(word, cost)}):
        return
    for _, group in groupby(WORD.finditer(sentence), key=lambda word: word[0].isupper()):
        words = [word for word in group if word[0] in ordinary]
        if words and words[-1].end() - words[0].start() > 2:
            yield words[0].start(), words[-1].end()


def is_name(word: str, cost: TokenCost) -> bool:
    """Return whether a word has a capital, and the vocabulary knows it better so than in lower case."""
    return not word.islower() and cost(word) < cost(word.lower())


def may_be_acronym(run: str) -> bool:
    return len(run) <= MAX_ACRONYM_LETTERS and " " not in run


def truecase(sentence: str, run: Span, cost: TokenCost, language: str) -> Iterator[Edit]:
    """Put each word of the run in the case that the vocabulary knows best, so names and acronyms keep theirs."""
    first_word = WORD.search(sentence)
    for word in WORD.finditer(sentence, *run):
        if not _is_upper(word[0]) or (language == "en" and ENGLISH_ACRONYM.match(sentence, word.start())):
            continue
        lower = _to_lower(word[0], language)
        title = word[0][0] + lower[1:]
        best = min((lower, title), key=cost)
        if len(lower) <= MAX_ACRONYM_LETTERS and cost(word[0]) < cost(best):
            continue
        is_first = first_word is not None and word.start() == first_word.start()
        is_pronoun = language == "en" and lower.replace("’", "'").partition("'")[0] == "i"
        yield Edit(*word.span(), title if is_first or is_pronoun else best)


def lowercase_first_word(text: str, cost: TokenCost, language: str) -> Iterator[Edit]:
    """Take the capital from the first word, unless the vocabulary knows the word best with it, as a name or a noun."""
    if (word := WORD.match(text)) and word[0].istitle() and cost(lower := _to_lower(word[0], language)) < cost(word[0]):
        yield Edit(*word.span(), lower)


def uppercase_all(text: str, language: str, source: str) -> Iterator[Edit]:
    """Put every word in capitals, except those that kept their case in the source, such as "kg"."""
    exempt = {word for word in WORD.findall(source) if not _is_upper(word)}
    return (Edit(*word.span(), _to_upper(word[0], language)) for word in WORD.finditer(text) if word[0] not in exempt)


def uppercase_words(text: str, language: str, words: str) -> Iterator[Edit]:
    """Put the first occurrence of each of `words` in capitals. It may have another ending in the text."""
    remaining = WORD.findall(words.lower())
    for word in WORD.finditer(text):
        if same := next((wanted for wanted in remaining if _have_same_stem(word[0].lower(), wanted)), None):
            remaining.remove(same)
            yield Edit(*word.span(), _to_upper(word[0], language))


def find_acronyms(text: str) -> set[str]:
    return {word for word in WORD.findall(text) if len(word) > 1 and word.isupper()}


def _is_upper(word: str) -> bool:
    return word.replace("ß", "").isupper()  # ß often stays as it is among capitals


def _to_upper(text: str, language: str) -> str:
    return (text.replace("i", "İ") if language in ("tr", "az") else text).upper()


def _to_lower(text: str, language: str) -> str:
    return (text.replace("I", "ı") if language in ("tr", "az") else text).replace("İ", "i").lower()


def _has_fixed_case(word: str) -> bool:
    """Return whether a word may keep small letters among capitals: a short one, or one that is mostly capitals."""
    return word.lower() != word.upper() and (len(word) <= 2 or 2 * sum(map(str.isupper, word)) > len(word))


def _is_ordinary(word: str, cost: TokenCost) -> bool:
    """Return whether a word in capitals is not an acronym: the vocabulary knows it better in lower case."""
    stem = re.split("['’]", word)[0]
    tokens, _ = lower_cost = cost(stem.lower())
    return len(word) > 1 and lower_cost < cost(stem) and (tokens == 1 or len(word) > MAX_ACRONYM_LETTERS + 2)


def _have_same_stem(one: str, other: str) -> bool:
    shared = len(commonprefix((one, other)))  # noqa: RUF071 - these are words, not paths
    return one == other or (shared >= 4 and shared >= max(len(one), len(other)) - 3)
