"""Measure how well a translation and its source account for each other, by the attention of the aligning heads.

A model that translates looks at the words that it is translating. One that invents looks at none of them, and one that
leaves words out never looks at those.
"""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dragoman_model.alignment.links import Weights, unpack_attention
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
    """The strongest attention between each target token and a source word. Punctuation counts on neither side."""

    def __init__(
        self,
        attention: Weights,  # (target, source), without language tags, a task prefix or end tokens
        target_pieces: Sequence[str],
        source_pieces: Sequence[str],
    ) -> None:
        self._target_letters = np.array([count_letters(piece) for piece in target_pieces], np.float32)
        letters = [count_letters(piece) for piece in source_pieces]
        word_starts = [
            index
            for index, piece in enumerate(source_pieces)
            if index == 0 or not letters[index] or piece[0] == WORD_START or piece[0] >= FIRST_DENSE_CHARACTER
        ]
        self._source_letters = np.add.reduceat(np.array(letters, np.float32), word_starts)
        by_word = np.add.reduceat(attention, word_starts, axis=1) * (self._source_letters > 0)
        self._of_target_token, self._of_source_word = by_word.max(1, initial=0), by_word.max(0, initial=0)

    @classmethod
    def of(cls, hypothesis: Hypothesis, source: Sequence[int], tokenizer: Tokenizer, direction: Direction) -> Self:
        """Return a hypothesis's grounding in `source`, which is the encoder's whole input."""
        rows, columns = slice(len(direction.target_prefix), -1), slice(len(direction.prefix), -1)
        attention = unpack_attention(hypothesis.attention, len(source))[rows, columns]
        return cls(attention, tokenizer.target.spell(hypothesis.tokens[rows]), tokenizer.source.spell(source[columns]))

    @property
    def letter_counts(self) -> tuple[float, float]:
        """How many letters the source and the target have."""
        return float(self._source_letters.sum()), float(self._target_letters.sum())

    def mean(self, first_token: int = 0) -> float:
        """Return the grounding from 0 to 1: the mean over the target's letters, from one of its tokens on."""
        letters = self._target_letters[first_token:]
        return min(1.0, float(self._of_target_token[first_token:] @ letters) / max(1.0, float(letters.sum())))

    def has_letters(self, first_token: int = 0) -> bool:
        return bool(self._target_letters[first_token:].any())

    def find_gaps(self, threshold: float, first_token: int = 0) -> Gaps:
        """Return the longest stretches whose attention is under `threshold`. Target tokens count from `first_token`."""
        in_target = _stretch_lengths(self._of_target_token[first_token:], self._target_letters[first_token:], threshold)
        in_source = _stretch_lengths(self._of_source_word, self._source_letters, threshold)
        return Gaps(float(in_target.max()), float(in_source.max()), float(in_source[-1]))


@lru_cache(maxsize=2**16)
def count_letters(piece: str) -> int:
    """Return about how many Latin letters and digits a vocabulary's piece is worth."""
    if len(piece) > 2 and piece[0] == "<" and piece[-1] == ">":  # the unknown token, or one byte of a character
        return 1
    letters = (character for character in piece if unicodedata.category(character)[0] in "LMN")
    return sum(LETTERS_PER_DENSE_CHARACTER if letter >= FIRST_DENSE_CHARACTER else 1 for letter in letters)


def _stretch_lengths(weights: Weights, letters: Weights, threshold: float) -> NDArray[np.floating]:
    """Return the length of the worst stretch that ends at each boundary: two of (parts) -> (1 + parts).

    A letter with no attention counts 1, one at the threshold 0, and one above it less than 0. So a stretch may hold a
    word that is matched by chance, such as an article. This is the maximum subarray problem.
    """
    totals = np.concatenate(([0], np.cumsum(letters * (1 - weights / threshold))))
    lengths: NDArray[np.floating] = totals - np.minimum.accumulate(totals)
    return lengths
