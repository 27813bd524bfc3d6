"""Letters that a model cannot write. It writes its unknown token for them, and the rest of the word tells which."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import NamedTuple

import wordfreq
from wordfreq.preprocess import preprocess_text

from dragoman.text.edits import Edit
from dragoman.text.scripts import IS_UNSPACED, UNSPACED

HOLE = "⁇"
LETTER = rf"[^\W\d_{UNSPACED}]"
HOLED_WORD = re.compile(rf"(?<!{LETTER}){LETTER}*+[{HOLE}\ufffd](?:{LETTER}|[{HOLE}\ufffd])*+")
WORD = re.compile(f"{LETTER}+")
LIST_NAMES = {"no": "nb", "tl": "fil", "hr": "sh", "bs": "sh", "sr-Latn": "sh"}
COMMON = 500  # a rank is a frequency in centibels below 1, so this is once in 100,000 words
FUNCTION_WORD = 300
MOST_LETTERS, MOST_SPELLINGS = 40, 400
LONGEST_WORD = 40
CLEAR_LEAD = 70  # five times as frequent


class Repair(NamedTuple):
    edit: Edit
    is_sure: bool


class UnknownTokenRepairer:
    """Holds only those words of the language that have a letter which the model lacks."""

    def __init__(self, language: str, can_write: Callable[[str], bool]) -> None:
        self._language, self._can_write = LIST_NAMES.get(language, language), can_write
        self._letters: list[str] = []  # the commonest first
        self._ranks: dict[str, int] = {}
        self._contexts: Counter[str] = Counter()  # three letters in a row, in common words
        if self._language not in wordfreq.available_languages():
            return
        common = wordfreq.read_cBpack(wordfreq.available_languages("small")[self._language])
        counts = Counter("".join(word for words in common for word in words))
        small = [each for each, _ in counts.most_common(100) if each.isalpha() and not IS_UNSPACED.match(each)]
        cased = dict.fromkeys(letter for each in small for letter in (each, each.upper()) if len(letter) == 1)
        self._letters = [letter for letter in cased if not can_write(letter)][:MOST_LETTERS]
        if self._letters:
            lacks = re.compile(f"[{''.join(self._letters).lower()}]").search
            ranked = wordfreq.read_cBpack(wordfreq.available_languages()[self._language])
            self._ranks = {word: rank for rank, words in enumerate(ranked) for word in filter(lacks, words)}
            self._contexts.update(each for words in common for word in filter(lacks, words) for each in _triples(word))

    def repairs(self, written: str, source: str) -> Iterator[Repair]:
        """For each word with a hole. With no list for the language, the hole is closed."""
        if HOLE in written or "\ufffd" in written:
            for each in HOLED_WORD.finditer(written):
                parts = each[0].replace("\ufffd", HOLE).split(HOLE)
                if len(each[0]) > LONGEST_WORD:
                    word, is_sure = "".join(parts), False
                elif copied := self._from_source(parts, source):
                    word, is_sure = copied, True
                else:
                    word, is_sure = self._from_list(parts, starts_sentence=not written[: each.start()].strip('"„«“( '))
                yield Repair(Edit(*each.span(), word), is_sure)

    def _from_source(self, parts: list[str], source: str) -> str | None:
        lacking = "".join(each for each in set(source) if each.isalpha() and not self._can_write(each))
        if not lacking or not any(parts):
            return None
        pattern = re.compile(f"[{lacking}]+".join(parts))
        return next(filter(pattern.fullmatch, WORD.findall(source)), None)

    def _from_list(self, parts: list[str], *, starts_sentence: bool) -> tuple[str, bool]:
        """The commonest word that fits; or for a compound that is in no list, the longest that fits its start."""
        rest = "".join(parts)
        is_shouted = len(rest) > 1 and rest.isupper()
        inner = [letter for letter in self._letters if letter.isupper() == is_shouted]
        first = inner if parts[0] else sorted(self._letters, key=lambda letter: letter.isupper() != starts_sentence)
        spellings = [
            parts[0] + "".join(letter + part for letter, part in zip(letters, parts[1:], strict=True))
            for letters in islice(product(first, *[inner] * (len(parts) - 2)), MOST_SPELLINGS)
        ]
        whole = len(rest) + len(parts) - 1
        shortest = min(whole, max(2, whole - len(parts[-1])))
        folded = {self._folded(word): word for word in reversed(spellings)}
        for dropped in range(whole - shortest + 1):
            fits = sorted(
                (rank, word) for key, word in folded.items() if (rank := self._ranks.get(key[: len(key) - dropped]))
            )
            if fits:
                (rank, word), rivals = fits[0], fits[1:]
                if not rest and rank > FUNCTION_WORD:  # a hole by itself is "À", or else a sign and no word
                    break
                is_word = not dropped or whole - dropped >= 5 or (rank < COMMON and dropped > 2)
                if is_word or whole - dropped == shortest:
                    return word, is_word and not (rivals and rivals[0][0] - rank < CLEAR_LEAD)
        likeliest = max(folded, key=lambda key: sum(self._contexts[each] for each in _triples(key)), default=None)
        return folded[likeliest] if likeliest and rest else rest, False

    def _folded(self, word: str) -> str:
        return str(preprocess_text(word, self._language))


def _triples(word: str) -> Iterator[str]:
    return (f" {word} "[at : at + 3] for at in range(len(word)))
