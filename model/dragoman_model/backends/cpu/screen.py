"""A screen: a low-rank copy of the output projection, which picks the few tokens that are worth scoring exactly.

`screening.py` has the kernels that use one, and `screen_fit.py` fits one to a model.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman_model.backends.cpu.arrays import CACHE_LINE, aligned_zeros
from dragoman_model.backends.cpu.attention import HIDDEN
from dragoman_model.backends.cpu.product import Packed, pack, padded, quantize_weights
from dragoman_model.backends.cpu.tiles import FOOTER, GROUP, PANEL, Product
from dragoman_model.backends.cpu.vocabulary import STRETCH
from dragoman_model.compiled import Floats, Ints

# A token's estimate is raised by this many standard deviations of its error, so that uncertain tokens are scored too.
OPTIMISM = 4.0


class Table(NamedTuple):
    """The output projection with a row for each token that may be written, so that one token's weights lie together.

    Tokens are shuffled, so the first stretch of them is a fair sample of all. A token's row is called its place.
    """

    weights: NDArray[np.int8]  # (places, d_model)
    scale_and_bias: Floats  # (places, 2)
    tokens: Ints  # (places)

    def stretches(self) -> Iterator[tuple[Floats, Floats]]:
        """Yield the weights (STRETCH or fewer, d_model) in fp32 and their biases, one stretch of places at a time."""
        for start in range(0, len(self.tokens), STRETCH):
            scale, bias = self.scale_and_bias[start : start + STRETCH].T
            yield self.weights[start : start + STRETCH] * scale[:, None], bias


@dataclass(frozen=True)
class Fit:
    """What a screen is made from. It is small, and serves on any CPU. A state is what the output projection reads."""

    mean: Floats  # (d_model): of the states
    reduce: Floats  # (rank, d_model): takes a state, less the mean, to its coordinates
    restore: Floats  # (rank, d_model): takes coordinates back to an estimate of that difference
    error_covariance: Floats  # (d_model, d_model): of what that estimate lacks
    candidates: int  # about this many tokens are scored exactly in a step
    # If the candidates' exp(logit) add up to 1, and the others' exp(estimate) in the sample add up to s, then all the
    # others' exp(logit) add up to about exp(rest_offset) * s ** rest_power.
    rest_offset: float = 0.0
    rest_power: float = 1.0

    def estimator(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """Return the weights (tokens, rank) and biases that estimate some tokens' logits from coordinates."""
        variance = np.maximum(((weights @ self.error_covariance) * weights).sum(axis=1), 0)
        return weights @ self.restore.T, bias + weights @ self.mean + np.float32(OPTIMISM) * np.sqrt(variance)

    def count_in_sample(self, places: int) -> int:
        """Return which of the first stretch's estimates, counted from the highest, the candidates must be above."""
        sample = min(STRETCH, places)
        return min(1 + round(self.candidates * sample / places), sample)


class PackedScreen(NamedTuple):
    table: Table
    reduce: Packed  # from a state to its coordinates
    estimate: Packed  # from coordinates to an estimate of each place's logit
    rank: int
    count_in_sample: int
    rest_offset: float
    rest_power: float


@dataclass(frozen=True)
class Screen:
    """A packed screen, and the sentences that it is for. Workers share it."""

    packed: PackedScreen
    directions: frozenset[str]  # as in `Sentence.direction`. Any other sentence is not screened
    source_places: Ints  # (source vocabulary): the place of the same piece in the target's, or else the end token's
    end_place: int


def unpack_table(projection: Packed) -> Table:
    """Copy the packed output projection, without its banned tokens and its padding."""
    words, groups = projection.view(np.int32), projection.shape[1] - FOOTER
    scale, bias = (words[:, groups + line].reshape(-1).view(np.float32) for line in (1, 2))
    tokens = np.random.RandomState(0).permutation(np.flatnonzero(bias > HIDDEN / 2)).astype(np.int32)
    weights = aligned_zeros((len(tokens), groups * GROUP), np.int8)
    for start in range(0, len(tokens), STRETCH):
        panel, column = np.divmod(tokens[start : start + STRETCH], PANEL)
        weights[start : start + STRETCH] = np.ascontiguousarray(words[panel, :groups, column]).view(np.int8)
    return Table(weights, np.column_stack([scale[tokens], bias[tokens]]), tokens)


def pack_screen(table: Table, fit: Fit, product: Product) -> PackedScreen:
    rank, places = len(fit.reduce), len(table.tokens)
    integers, scale = quantize_weights(fit.reduce, product)
    reduce = pack(integers, scale, -(integers @ fit.mean) * scale)  # rounded alike, so that the mean cancels exactly
    estimate = aligned_zeros((padded(places) // PANEL, rank // GROUP + FOOTER, CACHE_LINE), np.int8)
    for index, stretch in enumerate(table.stretches()):
        weights, bias = fit.estimator(*stretch)
        panels = pack(*quantize_weights(weights, product), bias, padding_bias=HIDDEN)
        estimate[index * STRETCH // PANEL :][: len(panels)] = panels
    return PackedScreen(table, reduce, estimate, rank, fit.count_in_sample(places), fit.rest_offset, fit.rest_power)


def new_screen(packed: PackedScreen, directions: frozenset[str], same_tokens: Ints, end_token: int) -> Screen:
    """`same_tokens` is (source vocabulary): the target's token for the same piece, or -1 if it has none."""
    tokens = packed.table.tokens
    end_place = int(np.flatnonzero(tokens == end_token)[0]) if end_token in tokens else 0
    places = np.full(max(tokens.max(), same_tokens.max()) + 2, end_place, np.int32)  # the last is for -1
    places[tokens] = np.arange(len(tokens))
    return Screen(packed, directions, places[same_tokens], end_place)


def no_screen() -> Screen:
    """Return a screen for no direction. It has the types of any other, so one compiled step serves both."""
    matrix, tokens = np.zeros((0, 0, 0), np.int8), np.zeros(0, np.int32)
    table = Table(np.zeros((0, 0), np.int8), np.zeros((0, 2), np.float32), tokens)
    return Screen(PackedScreen(table, matrix, matrix, 0, 0, 0.0, 0.0), frozenset(), tokens, 0)
