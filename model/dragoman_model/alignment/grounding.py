"""Measure how well a translation and its source account for each other, by the attention of the aligning heads.

A model that translates looks at the words that it is translating. One that invents looks at none of them, and one that
leaves words out never looks at those.
"""

import operator
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from dragoman_model.alignment.links import Weights, unpack_text_attention
from dragoman_model.checkpoint.tokenizer import WORD_START, Direction, Tokenizer
from dragoman_model.decoding.interface import Hypothesis

FIRST_DENSE_CHARACTER = "\u2e80"  # from here on, scripts have no spaces, or say as much in a character as in 3 letters
LETTERS_PER_DENSE_CHARACTER = 3


class Gaps(NamedTuple):
    """The longest stretches that attention does not account for, in letters."""

    in_target: float  # text that is not traced to the source
    in_source: float  # text that no part of the translation looks at
    at_source_end: float  # the same, for the stretch that reaches the end of the source


class Grounding:
    """The strongest attention between each target token and a source word. Punctuation counts on neither side.

    Every sentence is measured, and has only some dozens of tokens. So lists are quicker here than arrays would be.
    """

    def __init__(
        self,
        attention: Weights,  # (target, source), without language tags, a task prefix or end tokens
        target_pieces: Sequence[str],
        source_pieces: Sequence[str],
    ) -> None:
        word_starts, word_letters = [], []
        for index, (letters, starts_word) in enumerate(map(_read_source_piece, source_pieces)):
            if starts_word or index == 0:
                word_starts.append(index)
                word_letters.append(letters)
            else:
                word_letters[-1] += letters
        self._source_letters, self._target_letters = word_letters, list(map(count_letters, target_pieces))
        self.letter_counts = sum(self._source_letters), sum(self._target_letters)  # of the source and the target
        by_word = np.add.reduceat(attention, word_starts, axis=1)
        by_word *= np.array(word_letters, bool)
        self._of_target_token: list[float] = by_word.max(1, initial=0).tolist()
        self._of_source_word: list[float] = by_word.max(0, initial=0).tolist()

    @classmethod
    def of(cls, hypothesis: Hypothesis, source: Sequence[int], tokenizer: Tokenizer, direction: Direction) -> Self:
        """Return a hypothesis's grounding in `source`, which is the encoder's whole input."""
        target_pieces = tokenizer.target.spell(hypothesis.tokens[len(direction.target_prefix) : -1])
        source_pieces = tokenizer.source.spell(source[len(direction.prefix) : -1])
        attention = unpack_text_attention(hypothesis.attention, len(source), len(target_pieces), direction)
        return cls(attention, target_pieces, source_pieces)

    def mean(self) -> float:
        """Return the grounding from 0 to 1: the mean over the target's letters."""
        total: float = sum(map(operator.mul, self._of_target_token, self._target_letters))
        return min(1.0, total / max(1, self.letter_counts[1]))

    def find_gaps(self, threshold: float, first_token: int = 0) -> Gaps:
        """Return the longest stretches whose attention is under `threshold`. Target tokens count from `first_token`."""
        in_target, _ = _measure_gaps(self._of_target_token[first_token:], self._target_letters[first_token:], threshold)
        return Gaps(in_target, *_measure_gaps(self._of_source_word, self._source_letters, threshold))


@lru_cache(maxsize=2**16)
def count_letters(piece: str) -> int:
    """Return about how many Latin letters and digits a vocabulary's piece is worth."""
    if len(piece) > 2 and piece[0] == "<" and piece[-1] == ">":  # the unknown token, or one byte of a character
        return 1
    letters = (character for character in piece if unicodedata.category(character)[0] in "LMN")
    return sum(LETTERS_PER_DENSE_CHARACTER if letter >= FIRST_DENSE_CHARACTER else 1 for letter in letters)


@lru_cache(maxsize=2**16)
def _read_source_piece(piece: str) -> tuple[int, bool]:
    """Return a piece's letters, and whether it starts a word. A sign does, and so does any piece of a dense script."""
    letters = count_letters(piece)
    return letters, not letters or piece[0] == WORD_START or piece[0] >= FIRST_DENSE_CHARACTER


def _measure_gaps(weights: Sequence[float], letters: Sequence[int], threshold: float) -> tuple[float, float]:
    """Return the length of the worst stretch, and of the worst one that reaches the end.

    A letter with no attention counts 1, one at the threshold 0, and one above it less than 0. So a stretch may hold a
    word that is matched by chance, such as an article. This is Kadane's algorithm for the maximum subarray.
    """
    longest = current = 0.0
    for weight, count in zip(weights, letters, strict=True):
        if current or weight < threshold:
            current += count * (1 - weight / threshold)
            if current > longest:
                longest = current
            elif current < 0:
                current = 0.0
    return longest, current
