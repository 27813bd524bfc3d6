"""Respell the letters of a language that a model cannot read: flan-t5-base has no ñ, œ or Ä.

A word with any other unreadable letter is taken for a foreign name, and is protected. Protecting these too would leave
words as common as "año" and "día" untranslated.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

import regex
from wordfreq.preprocess import preprocess_text

from dragoman.text.edits import Edit, Edited
from dragoman.text.word_frequency import list_common_words

WORD = regex.compile(r"[\p{L}\p{M}]+")
LIGATURES = {"œ": "oe", "Œ": "Oe", "æ": "ae", "Æ": "Ae", "ß": "ss"}
MIN_WORDS_WITH_LETTER = 5  # a letter belongs to a language if so many of its common words have it
MIN_NAME_LETTERS = 3


class Respeller:
    """Respells words for one model and one source language."""

    def __init__(self, language: str, can_read: Callable[[str], bool]) -> None:
        self._language, self._can_read = language, can_read

    def find_edits(self, word: str) -> list[Edit] | None:
        """Return the edits that make a word readable, or None if it has a letter that cannot be respelled."""
        edits = []
        for index, letter in enumerate(word):
            if not self._can_read(letter):
                if not (spelling := self._respell_letter(letter)):
                    return None
                edits.append(Edit(index, index + 1, spelling))
        return edits

    def respell(self, text: str) -> Iterator[Edit]:
        for word in self._find_unreadable_words(text):
            for start, end, spelling in self.find_edits(word[0]) or ():
                yield Edit(word.start() + start, word.start() + end, spelling)

    def restore_names(self, output: str, source: str) -> Iterator[Edit]:
        """Give back their own spelling to the names that the model copied as they were respelled."""
        names = {
            Edited(word, edits).text: word
            for word in (match[0] for match in self._find_unreadable_words(source))
            if word.istitle() and len(word) >= MIN_NAME_LETTERS and (edits := self.find_edits(word))
        }
        for word in WORD.finditer(output) if names else ():
            if name := names.get(word[0]):
                yield Edit(*word.span(), name)

    def _find_unreadable_words(self, text: str) -> Iterator["regex.Match[str]"]:
        if not text.isascii() and (unreadable := {letter for letter in set(text) if not self._can_read(letter)}):
            yield from (word for word in WORD.finditer(text) if not unreadable.isdisjoint(word[0]))

    def _respell_letter(self, letter: str) -> str | None:
        """Return one of the language's own letters without its accent, if the model can read that."""
        if letter.isascii() or preprocess_text(letter, self._language) not in _list_own_letters(self._language):
            return None
        plain = LIGATURES.get(letter) or unicodedata.normalize("NFD", letter)[0]
        return plain if all(map(self._can_read, plain)) else None


@cache
def _list_own_letters(language: str) -> set[str]:
    counts = Counter(letter for word in list_common_words(language) for letter in set(word))
    return {letter for letter, count in counts.items() if count >= MIN_WORDS_WITH_LETTER}
