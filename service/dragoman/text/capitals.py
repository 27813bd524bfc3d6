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
LONGEST_ACRONYM = 5  # of those that are also ordinary words


def is_shouted(sentence: str, cost: Cost) -> bool:
    """Whether it has only capitals, and more than acronyms."""
    if not sentence.replace("ß", "").isupper():
        return False
    words = WORD.findall(sentence)
    if not all(word[0].isupper() for word in words):  # some are of a script with no case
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
        small = _lower(word[0], language)
        title = word[0][0] + small[1:]
        best = min((small, title), key=cost)
        if len(small) <= LONGEST_ACRONYM and cost(word[0]) < cost(best):
            continue
        is_first = first is not None and word.start() == first.start()
        is_pronoun = language == "en" and small.replace("’", "'").partition("'")[0] == "i"
        yield Edit(*word.span(), title if is_first or is_pronoun else best)


def shouted(text: str, language: str, like: str | None = None) -> Iterator[Edit]:
    """Every word in capitals; or only those that are words of `like`, give or take an ending."""
    wanted = [word.lower() for word in WORD.findall(like or "")]
    for word in WORD.finditer(text):
        same = next((each for each in wanted if _is_same_word(word[0].lower(), each)), None)
        if same:
            wanted.remove(same)
        if same or like is None:
            yield Edit(*word.span(), upper(word[0], language))


def acronyms(text: str) -> set[str]:
    return {word for word in WORD.findall(text) if len(word) > 1 and word.isupper()}


def upper(text: str, language: str) -> str:
    return (text.replace("i", "İ") if language in ("tr", "az") else text).upper()


def _lower(text: str, language: str) -> str:
    return (text.replace("I", "ı") if language in ("tr", "az") else text).replace("İ", "i").lower()


def _is_ordinary(word: str, cost: Cost) -> bool:
    """Whether the vocabulary knows it better in small letters."""
    stem = re.split("['’]", word)[0]
    small = cost(stem.lower())
    return len(word) > 1 and small < cost(stem) and (small[0] == 1 or len(word) > LONGEST_ACRONYM + 2)


def _is_same_word(one: str, other: str) -> bool:
    shared = sum(1 for _ in takewhile(bool, map(eq, one, other)))
    return one == other or (shared >= 4 and shared >= max(len(one), len(other)) - 3)
