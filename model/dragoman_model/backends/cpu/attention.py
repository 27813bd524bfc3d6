"""Attention for one query, straight from the cells of the cache. It serves the encoder and both decoder kinds."""

from dragoman_model.backends.cpu.arrays import BFloats
from dragoman_model.backends.cpu.rowwise import exp
from dragoman_model.backends.cpu.simd import (
    LANES,
    largest,
    load,
    load_bfloat16,
    maximum,
    multiply_add,
    prefetch,
    splat,
    store,
    store_bfloat16,
    total,
)
from dragoman_model.compiled import Floats, Ints, kernel

HIDDEN = -1e30  # a score that the softmax ignores; finite, so that it never makes a NaN
LOOKAHEAD = 4  # cells are scattered, so the CPU cannot guess which come next


@kernel
def write_cell(keys_and_values: Floats, cell: BFloats) -> None:
    for index in range(0, len(cell), LANES):
        store_bfloat16(cell, index, load(keys_and_values, index))


@kernel
def attend(
    query: Floats,  # (heads * head_dim or more), already scaled
    cache: BFloats,  # (cells, 2 * heads * head_dim): each cell's keys, then its values
    cells: Ints,  # (keys)
    bias: Floats,  # (heads, offsets): the first key's is at `first_offset`
    first_offset: int,
    scores: Floats,  # scratch: (heads, max_length + LANES)
    out: Floats,  # (heads * head_dim)
) -> None:
    heads, width, count = len(scores), len(out), len(cells)
    head_dim = width // heads
    for key in range(count):
        cell, upcoming = cache[cells[key]], cache[cells[min(key + LOOKAHEAD, count - 1)]]
        for head in range(heads):
            products = splat(0.0)
            for index in range(head * head_dim, (head + 1) * head_dim, LANES):
                prefetch(upcoming, 2 * index)  # twice as fast as this loop, so the values arrive with the keys
                products = multiply_add(load(query, index), load_bfloat16(cell, index), products)
            scores[head, key] = total(products)
    for head in range(heads):
        _softmax(scores[head], count, bias[head], first_offset)
    for index in range(0, width, LANES):
        store(out, index, splat(0.0))
    for key in range(count):
        cell = cache[cells[key]]
        for head in range(heads):
            weight = scores[head, key]
            for index in range(head * head_dim, (head + 1) * head_dim, LANES):
                store(out, index, multiply_add(weight, load_bfloat16(cell, width + index), load(out, index)))


@kernel
def _softmax(scores: Floats, count: int, bias: Floats, first_offset: int) -> None:
    store(scores, count, splat(HIDDEN))  # fills up the last vector
    peaks = splat(HIDDEN)
    for index in range(0, count, LANES):
        biased = load(scores, index) + load(bias, first_offset + index)
        store(scores, index, biased)
        peaks = maximum(biased, peaks)
    peak, sums = largest(peaks), splat(0.0)
    for index in range(0, count, LANES):
        weights = exp(load(scores, index) - peak)
        store(scores, index, weights)
        sums = sums + weights
    share = 1 / total(sums)
    for index in range(0, count, LANES):
        store(scores, index, load(scores, index) * share)
