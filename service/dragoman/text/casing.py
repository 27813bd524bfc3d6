"""Shouted text. Models have seen little of it, so they read it in normal case, and their result is shouted again."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, takewhile
from operator import eq

from dragoman.text.edits import Edit, Span

Cost = Callable[[str], tuple[int, float]]
"""Into how many pieces a vocabulary cuts a word, and how rare those are."""

WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
TWO_CAPITALS = re.compile(r"[A-Z]{2}")
# English acronyms that spell a word which could not stand there.
ACRONYM = re.compile(r"(?:(?<=\bTHE )|(?<=\bA )|(?<=\bAN )|(?<=OUR ))(?:US|IT|WHO|UN|LA|AM)\b")
LONGEST_ACRONYM = 5  # of those that are also ordinary words


def is_shouted(sentence: str, cost: Cost) -> bool:
    """Whether it is in capitals, but for the odd "kg" or "iPHONE", and has more than acronyms."""
    if sentence.isascii() and not TWO_CAPITALS.search(sentence):
        return False
    every = WORD.findall(sentence)
    words = [word for word in every if word.replace("ß", "").isupper()]
    others = [word for word in every if not word.replace("ß", "").isupper()]
    if others and (len(words) < 3 * len(others) or not all(map(_is_spelled_so, others))):
        return False
    return len(words) > 3 or any(len(word) > LONGEST_ACRONYM or _is_ordinary(word, cost) for word in words)


def shouted_runs(sentence: str, cost: Cost) -> Iterator[Span]:
    """In a sentence that has small letters too: the stretches of ordinary words in capitals."""
    if sentence.isascii() and not TWO_CAPITALS.search(sentence):
        return
    for is_upper, group in groupby(WORD.finditer(sentence), key=lambda word: word[0].isupper()):
        words = [word for word in group if is_upper and _is_ordinary(word[0], cost)]
        if words and words[-1].end() - words[0].start() > 2:
            yield words[0].start(), words[-1].end()


def may_be_acronym(run: str) -> bool:
    return len(run) <= LONGEST_ACRONYM and " " not in run


def calmed(sentence: str, run: Span, cost: Cost, language: str) -> Iterator[Edit]:
    """Each word in the case that the vocabulary knows best, which spares names and acronyms."""
    first = WORD.search(sentence)
    for word in WORD.finditer(sentence, *run):
        if not word[0].replace("ß", "").isupper() or (language == "en" and ACRONYM.match(sentence, word.start())):
            continue
        small = _lower(word[0], language)
        title = word[0][0] + small[1:]
        best = min((small, title), key=cost)
        if len(small) <= LONGEST_ACRONYM and cost(word[0]) < cost(best):
            continue
        is_first = first is not None and word.start() == first.start()
        is_pronoun = language == "en" and small.replace("’", "'").partition("'")[0] == "i"
        yield Edit(*word.span(), title if is_first or is_pronoun else best)


def shouted(text: str, language: str, source: str) -> Iterator[Edit]:
    """Every word in capitals, but those that the source did not have so."""
    spared = {word for word in WORD.findall(source) if not word.replace("ß", "").isupper()}
    return (Edit(*word.span(), upper(word[0], language)) for word in WORD.finditer(text) if word[0] not in spared)


def shouted_in_part(text: str, language: str, words: str) -> Iterator[Edit]:
    """Each of `words` in capitals once, give or take an ending."""
    wanted = WORD.findall(words.lower())
    for word in WORD.finditer(text):
        if same := next((each for each in wanted if _is_same_word(word[0].lower(), each)), None):
            wanted.remove(same)
            yield Edit(*word.span(), upper(word[0], language))


def acronyms(text: str) -> set[str]:
    return {word for word in WORD.findall(text) if len(word) > 1 and word.isupper()}


def upper(text: str, language: str) -> str:
    return (text.replace("i", "İ") if language in ("tr", "az") else text).upper()


def _lower(text: str, language: str) -> str:
    return (text.replace("I", "ı") if language in ("tr", "az") else text).replace("İ", "i").lower()


def _is_spelled_so(word: str) -> bool:
    return word.lower() != word.upper() and (len(word) <= 2 or 2 * sum(map(str.isupper, word)) > len(word))


def _is_ordinary(word: str, cost: Cost) -> bool:
    """Whether the vocabulary knows it better in small letters."""
    stem = re.split("['’]", word)[0]
    small = cost(stem.lower())
    return len(word) > 1 and small < cost(stem) and (small[0] == 1 or len(word) > LONGEST_ACRONYM + 2)


def _is_same_word(one: str, other: str) -> bool:
    shared = sum(1 for _ in takewhile(bool, map(eq, one, other)))
    return one == other or (shared >= 4 and shared >= max(len(one), len(other)) - 3)
