"""Attention that reads the key-value cache in place: the encoder's, and the decoder's self- and cross-attention.

One layer's cache is (heads, cells, head_dim) words, each a key and a value in bfloat16. A head is done for all the
beams or tokens of a sentence before the next head, so the cells that they share come from memory only once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman_model.backends.cpu.arrays import Cells, Pairs
from dragoman_model.backends.cpu.rowwise import exp
from dragoman_model.backends.cpu.simd import (
    LANES,
    largest,
    load,
    load_first,
    load_second,
    maximum,
    multiply_add,
    prefetch,
    splat,
    store,
    store_pairs,
    store_totals,
    total,
)
from dragoman_model.compiled import Floats, Ints, kernel

HIDDEN = -1e30  # a score that the softmax ignores; finite, so that it never makes a NaN


class Keys(NamedTuple):
    """A row attends to the cells `table[line[row], : length[row]]`."""

    table: Cells
    line: Ints
    length: Ints


@kernel
def write_cell(keys_and_values: Floats, cache: Pairs, cell: int) -> None:
    heads, _, head_dim = cache.shape
    for head in range(heads):
        for index in range(0, head_dim, LANES):
            key, value = head * head_dim + index, (heads + head) * head_dim + index
            store_pairs(cache[head, cell], index, load(keys_and_values, key), load(keys_and_values, value))


@kernel
def attend(
    queries: Floats,  # (rows, heads * head_dim or more), already scaled; the results replace them
    rows: int,
    cache: Pairs,
    keys: Keys,
    sentence: Ints,  # (rows): the same number for the rows of one sentence
    position: Ints,  # (rows)
    bias: Floats,  # (heads, offsets): for key - query + max_length - 1
    scores: Floats,  # scratch: (max_length + LANES)
    head_shares: Floats,  # (heads): how much of each head's weights to add to `kept`
    kept: Floats,  # (rows, max_length + LANES); not touched if every share is 0
) -> None:
    heads, _, head_dim = cache.shape
    first = 0
    while first < rows:
        end = first + 1
        while end < rows and sentence[end] == sentence[first]:
            end += 1
        for head in range(heads):
            next_row = first if head + 1 < heads else min(end, rows - 1)
            next_cache, next_cells = cache[(head + 1) % heads], keys.table[keys.line[next_row], : keys.length[next_row]]
            for row in range(first, end):
                query = queries[row, head * head_dim : (head + 1) * head_dim]
                cells = keys.table[keys.line[row], : keys.length[row]]
                _score(query, cache[head], cells, scores, next_cache, next_cells if row == first else next_cells[:0])
                share = _exponentiate(scores, len(cells), bias[head, keys.table.shape[1] - 1 - position[row] :])
                _mix(scores, share, cache[head], cells, query)
                if head_shares[head]:
                    _add_weights(scores, len(cells), share * head_shares[head], kept[row])
        first = end


@kernel
def take_weights(kept: Floats, count: int, out: NDArray[np.uint8]) -> None:
    """Write one row's `count` kept weights to `out` as the bytes of a `Hypothesis`, and clear them for reuse."""
    for index in range(count):
        out[index] = np.uint8(np.float32(255) * np.sqrt(kept[index]) + np.float32(0.5))
    for index in range(0, count, LANES):
        store(kept, index, splat(0.0))


@kernel
def _add_weights(weights: Floats, count: int, factor: np.float32, kept: Floats) -> None:
    for index in range(0, count, LANES):
        store(kept, index, multiply_add(load(weights, index), factor, load(kept, index)))


@kernel
def _fetch(cache: Pairs, cells: Cells) -> None:
    """Prefetch cache cells. They are scattered, so the CPU cannot guess which come next."""
    for cell in cells:
        for index in range(0, cache.shape[1], LANES):
            prefetch(cache[cell], index)


@kernel
def _score(query: Floats, cache: Pairs, cells: Cells, scores: Floats, next_cache: Pairs, next_cells: Cells) -> None:
    """Write the query's dot product with each key. Four keys at a time share the work of adding across lanes.

    Meanwhile it fetches the next head's cells, a few at a time, which is faster than all at once.
    """
    last = len(cells) - 1
    for key in range(0, len(cells), 4):
        first, second = cells[np.uint64(key)], cells[np.uint64(min(key + 1, last))]
        third, fourth = cells[np.uint64(min(key + 2, last))], cells[np.uint64(min(key + 3, last))]
        _fetch(next_cache, next_cells[key : key + 4])
        a = b = c = d = splat(0.0)
        for index in range(0, len(query), LANES):
            part = load(query, index)
            a = multiply_add(part, load_first(cache[first], index), a)
            b = multiply_add(part, load_first(cache[second], index), b)
            c = multiply_add(part, load_first(cache[third], index), c)
            d = multiply_add(part, load_first(cache[fourth], index), d)
        store_totals(scores, key, a, b, c, d)


@kernel
def _exponentiate(scores: Floats, count: int, bias: Floats) -> np.float32:
    """Apply the softmax in place, without its final division. Returns the factor that normalises the result."""
    store(scores, count, splat(HIDDEN))  # fills up the last vector
    peaks = splat(HIDDEN)
    for index in range(0, count, LANES):
        biased = load(scores, index) + load(bias, index)
        store(scores, index, biased)
        peaks = maximum(biased, peaks)
    peak, sums = largest(peaks), splat(0.0)
    for index in range(0, count, LANES):
        weights = exp(load(scores, index) - peak)
        store(scores, index, weights)
        sums = sums + weights
    return np.float32(np.float32(1) / total(sums))


@kernel
def _mix(weights: Floats, share: np.float32, cache: Pairs, cells: Cells, out: Floats) -> None:
    """Write the weighted sum of the values to `out`.

    Four vectors of `out` at a time stay in registers. A narrower head computes its last vector more than once.
    """
    last = len(out) - LANES
    for start in range(0, len(out), 4 * LANES):
        second, third, fourth = min(start + LANES, last), min(start + 2 * LANES, last), min(start + 3 * LANES, last)
        a = b = c = d = splat(0.0)
        for key in range(len(cells)):
            cell, weight = cache[cells[key]], weights[key]
            a = multiply_add(weight, load_second(cell, start), a)
            b = multiply_add(weight, load_second(cell, second), b)
            c = multiply_add(weight, load_second(cell, third), c)
            d = multiply_add(weight, load_second(cell, fourth), d)
        store(out, start, a * share)
        store(out, second, b * share)
        store(out, third, c * share)
        store(out, fourth, d * share)
