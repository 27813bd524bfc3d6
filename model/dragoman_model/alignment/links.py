"""From the aligning heads' attention to links between words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.checkpoint.tokenizer import Direction

if TYPE_CHECKING:
    from dragoman_model.transformer import Transformer

Span = tuple[int, int]
Weights = NDArray[np.float32]
MUTUAL, PHRASE = 0.85, 0.3  # of a word's strongest link: enough for a link of its own, and to join a neighbour's
LONGEST_GROWTH = 2  # words
WEIGHT_OF_BYTE = np.square(np.arange(256, dtype=np.float32) / np.float32(255))  # a byte holds a weight's square root


def token_weights(
    model: "Transformer", aligning: AligningHeads, source: Sequence[int], start: int, target: Sequence[int]
) -> Weights:
    """Compute a hypothesis's attention with the readable model: (target, source). Backends are tested against this.

    `start` is the decoder's first input. The last token is never an input, so for heads of that step its row is zeros.
    """
    from dragoman_model.maps import mean_map  # imports PyTorch

    rows = mean_map(model, source, [start, *target[:-1]], "cross", aligning.heads)
    return np.pad(rows[1:], ((0, 1), (0, 0))) if aligning.step == "input" else rows


def unpack_attention(attention: bytes, source_length: int) -> Weights:
    """Return a hypothesis's attention as weights: (target, source)."""
    weights: Weights = WEIGHT_OF_BYTE.take(np.frombuffer(attention, np.uint8)).reshape(-1, source_length)
    return weights


def unpack_text_attention(attention: bytes, source_length: int, target_length: int, direction: Direction) -> Weights:
    """Return the weights between the two texts alone, with no language tags, task prefix or end tokens.

    `source_length` counts the encoder's whole input, and `target_length` only the tokens of the target's text.
    """
    first = len(direction.target_prefix)
    return unpack_attention(attention, source_length)[first : first + target_length, len(direction.prefix) : -1]


def word_weights(
    weights: Weights,  # (target tokens, source tokens)
    tokens: tuple[Sequence[Span], Sequence[Span]],
    words: tuple[Sequence[Span], Sequence[Span]],
) -> Weights:
    """Pool token weights into (target words, source words), given the target's and the source's spans of each.

    A source word gets the sum of its tokens' weights, and a target word the mean of its tokens' rows.
    """
    in_target, in_source = map(_overlaps, words, tokens)
    pooled: Weights = in_target / in_target.sum(1, keepdims=True).clip(min=1) @ weights @ in_source.T
    return pooled


def choose_links(weights: Weights) -> NDArray[np.bool_]:
    """Link words that are each other's strongest match, or nearly: (target words, source words) -> the same.

    An unlinked word is linked to its strongest match if its neighbour is, so that one word can stand for a phrase.
    """
    # A source word of many tokens draws weight from every row, and would be the strongest of too many.
    weights = weights / np.sqrt(weights.sum(0).clip(min=1e-9))
    of_row, of_column = (weights / weights.max(axis, keepdims=True, initial=1e-9) for axis in (1, 0))
    mutual = of_row * of_column
    linked: NDArray[np.bool_] = mutual >= MUTUAL
    for _ in range(LONGEST_GROWTH):
        joining = _joining(linked, of_row) | _joining(linked.T, of_column.T).T
        linked |= joining & (mutual >= PHRASE)
    return linked


def _joining(linked: NDArray[np.bool_], of_row: NDArray[np.floating]) -> NDArray[np.bool_]:
    """In each row with no link, its strongest column, if the row above or below is linked to that."""
    padded = np.pad(linked, ((1, 1), (0, 0)))
    joining: NDArray[np.bool_] = (padded[:-2] | padded[2:]) & (of_row == 1) & ~linked.any(1, keepdims=True)
    return joining


def _overlaps(words: Sequence[Span], tokens: Sequence[Span]) -> Weights:
    """(words, tokens), 1 where they share a character."""
    word, token = np.array(words).reshape(-1, 1, 2), np.array(tokens).reshape(1, -1, 2)
    shared = np.minimum(word[..., 1], token[..., 1]) - np.maximum(word[..., 0], token[..., 0])
    overlaps: Weights = (shared > 0).astype(np.float32)
    return overlaps
