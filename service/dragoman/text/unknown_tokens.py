"""Restore the letters that a model cannot write. It writes its unknown token, and the rest of the word tells which."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby, islice, product
from typing import NamedTuple

import orjson
import wordfreq
from wordfreq.preprocess import preprocess_text

from dragoman.text.edits import Edit
from dragoman.text.scripts import IS_UNSPACED, UNSPACED
from dragoman.text.word_frequency import WORDFREQ_CODES

UNKNOWN = "⁇"  # the unknown token, decoded
LETTER = rf"[^\W\d_{UNSPACED}]"
DAMAGED_WORD = re.compile(rf"(?<!{LETTER}){LETTER}*+[{UNKNOWN}\ufffd](?:{LETTER}|[{UNKNOWN}\ufffd])*+")
WORD = re.compile(f"{LETTER}+")
MAX_MISSING_LETTERS, MAX_SPELLINGS, MAX_WORD_CHARACTERS = 40, 400, 40
# A word's rarity is its frequency in centibels below 1, so 100 more is ten times as rare.
COMMON_WORD_RARITY = 500  # once in 100,000 words
FUNCTION_WORD_RARITY = 300
CLEAR_LEAD_RARITY = 70  # five times as frequent

Cached = Callable[[str, Callable[[], bytes]], bytes]
"""Returns the bytes that are kept under a key, and calls the function to make them if there are none."""


class Repair(NamedTuple):
    edit: Edit
    is_sure: bool


@dataclass(frozen=True)
class WordIndex:
    """The words of a language that have a letter which a model lacks."""

    # By their first two letters: lines of a word, a tab and its rarity. A dictionary of words is far larger.
    lines: dict[str, str] = field(default_factory=dict)
    gram_counts: dict[str, int] = field(default_factory=dict)  # of three letters in a row, in the common ones

    def find_rarity(self, word: str) -> int | None:
        _, is_listed, rest = self.lines.get(word[:2], "").partition(f"\n{word}\t")
        return int(rest.partition("\n")[0]) if is_listed else None


class UnknownTokenRepairer:
    """Repairs one model's output in one language. It stores only the words that have a letter which the model lacks.

    Reading the word lists is slow, so `cached` may keep the results between starts.
    """

    def __init__(
        self, language: str, can_write: Callable[[str], bool], cached: Cached = lambda _, make: make()
    ) -> None:
        self._language, self._can_write = WORDFREQ_CODES.get(language, language), can_write
        self._missing_letters: list[str] = []  # the commonest first
        self._packed_index = b"{}"
        if self._language not in wordfreq.available_languages():
            return
        letters = cached(f"letters of {self._language}", partial(_list_letters, self._language)).decode()
        self._missing_letters = [letter for letter in letters if not can_write(letter)][:MAX_MISSING_LETTERS]
        if missing := "".join(self._missing_letters).lower():
            index = partial(_index_words, self._language, missing)
            self._packed_index = cached(f"words of {self._language} with {missing}", index)

    @cached_property
    def _index(self) -> WordIndex:
        """The index is unpacked at the first damaged word, since many servers never see one."""
        return WordIndex(**orjson.loads(self._packed_index))

    def find_repairs(self, output: str, source: str) -> Iterator[Repair]:
        """Yield a repair for each word that has an unknown token. If no letter can be found, the token is dropped."""
        if UNKNOWN in output or "\ufffd" in output:
            for match in DAMAGED_WORD.finditer(output):
                parts = match[0].replace("\ufffd", UNKNOWN).split(UNKNOWN)
                if len(match[0]) > MAX_WORD_CHARACTERS:
                    word, is_sure = "".join(parts), False
                elif source_word := self._find_in_source(parts, source):
                    word, is_sure = source_word, True
                else:
                    word, is_sure = self._look_up(parts, starts_sentence=not output[: match.start()].strip('"„«“( '))
                start, end = match.span()
                if not word and output[end : end + 1] == " " and output[start - 1 : start] in ("", " "):
                    end += 1  # a word that is dropped takes its space with it
                yield Repair(Edit(start, end, word), is_sure)

    def _find_in_source(self, parts: list[str], source: str) -> str | None:
        unwritable = "".join(letter for letter in set(source) if letter.isalpha() and not self._can_write(letter))
        if not unwritable or not any(parts):
            return None
        pattern = re.compile(f"[{unwritable}]+".join(parts))
        return next(filter(pattern.fullmatch, WORD.findall(source)), None)

    def _look_up(self, parts: list[str], *, starts_sentence: bool) -> tuple[str, bool]:
        """Return the commonest word that has these parts around its unknown tokens, and whether the choice is sure.

        A compound may be in no list, so ever shorter starts of it are tried. Letter trigrams are the last resort.
        """
        known = "".join(parts)
        by_key = {
            str(preprocess_text(word, self._language)): word for word in self._spell(parts, starts_sentence)[::-1]
        }
        length = len(known) + len(parts) - 1
        min_length = min(length, max(2, length - len(parts[-1])))  # the start must reach the last unknown token
        for dropped in range(length - min_length + 1):
            rarities = ((self._index.find_rarity(key[: len(key) - dropped]), word) for key, word in by_key.items())
            if listed := sorted((rarity, word) for rarity, word in rarities if rarity):
                (rarity, word), *rivals = listed
                if not known and rarity > FUNCTION_WORD_RARITY:  # a lone unknown token is a word like "À", or a sign
                    break
                is_credible = not dropped or length - dropped >= 5 or (rarity < COMMON_WORD_RARITY and dropped > 2)
                if is_credible or length - dropped == min_length:
                    return word, is_credible and all(rival - rarity >= CLEAR_LEAD_RARITY for rival, _ in rivals)
        counts = self._index.gram_counts
        likeliest = max(by_key, key=lambda key: sum(counts.get(gram, 0) for gram in _trigrams(key)), default=None)
        return by_key[likeliest] if likeliest and known else known, False

    def _spell(self, parts: list[str], starts_sentence: bool) -> list[str]:
        """Return the ways to join the parts with the letters that the model lacks, the likeliest case first."""
        known = "".join(parts)
        is_all_caps = len(known) > 1 and known.isupper()
        inner = [letter for letter in self._missing_letters if letter.isupper() == is_all_caps]
        initial = sorted(self._missing_letters, key=lambda letter: letter.isupper() != starts_sentence)
        choices = product(inner if parts[0] else initial, *[inner] * (len(parts) - 2))
        return [
            parts[0] + "".join(letter + part for letter, part in zip(letters, parts[1:], strict=True))
            for letters in islice(choices, MAX_SPELLINGS)
        ]


def _list_letters(language: str) -> bytes:
    """Return a language's letters in both cases, the commonest first, in UTF-8."""
    commonest = Counter("".join(_list_common_words(language))).most_common(100)
    letters = [letter for letter, _ in commonest if letter.isalpha() and not IS_UNSPACED.match(letter)]
    both_cases = dict.fromkeys(form for letter in letters for form in (letter, letter.upper()) if len(form) == 1)
    return "".join(both_cases).encode()


def _index_words(language: str, letters: str) -> bytes:
    """Return the `WordIndex` of the words that have any of these letters, as JSON."""
    is_affected = re.compile(f"[{letters}]").search
    by_rarity = enumerate(wordfreq.read_cBpack(wordfreq.available_languages()[language]))
    rarities = {word: rarity for rarity, words in by_rarity for word in filter(is_affected, words)}
    by_start = groupby(sorted(rarities), key=lambda word: word[:2])
    lines = {start: "".join(f"\n{word}\t{rarities[word]}" for word in words) for start, words in by_start}
    grams = Counter(gram for word in filter(is_affected, _list_common_words(language)) for gram in _trigrams(word))
    return orjson.dumps(WordIndex(lines, grams))


def _list_common_words(language: str) -> list[str]:
    return [word for words in wordfreq.read_cBpack(wordfreq.available_languages("small")[language]) for word in words]


def _trigrams(word: str) -> Iterator[str]:
    return (f" {word} "[index : index + 3] for index in range(len(word)))
