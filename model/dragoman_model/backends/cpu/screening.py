"""Find each row's best next tokens through a screen: estimate every logit cheaply, and score only the highest exactly.

A candidate's logit is the same to the last bit as without a screen. The other tokens count only in the softmax's
denominator, by an estimate. A row's candidates depend on nothing but its own state and source.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman_model.backends.cpu.arrays import CACHE_LINE, Quantized
from dragoman_model.backends.cpu.attention import HIDDEN
from dragoman_model.backends.cpu.rowwise import exp, quantize
from dragoman_model.backends.cpu.screen import PackedScreen, Table
from dragoman_model.backends.cpu.sharing import Board, multiply_together
from dragoman_model.backends.cpu.simd import (
    LANES,
    integer_dot,
    lanes_above,
    load,
    lowest_bit,
    prefetch,
    splat,
    store,
    total,
    where_above,
)
from dragoman_model.backends.cpu.tiles import PANEL
from dragoman_model.backends.cpu.vocabulary import (
    STRETCH,
    RunningSoftmax,
    add_to_softmax,
    insert,
    keep_best,
)
from dragoman_model.compiled import Floats, Ints, kernel
from dragoman_model.decoding.search import Rows, Slots, count_allowed

FETCH_AHEAD = 8  # candidates
MAX_LOG_REST = 20.0  # keeps the denominator finite, whatever the estimate


class ScreenScratch(NamedTuple):
    """One backend's tables for screening. Screened rows are numbered from 0 here, in the order of the step's rows."""

    always: Ints  # (slots, max_length + 1): the places that are always scored, which are the source's and the end's
    always_count: Ints  # (slots): 0 for a sentence that is not screened
    row: Ints  # (rows): the step's row
    state: NDArray[np.int16]  # (rows, d_model): quantised, less its zero point
    scale: Floats  # (rows): of the state
    coordinates: Floats  # (rows, rank)
    threshold: Floats  # (rows): a token is a candidate if its estimate is above this
    log_rest: Floats  # (rows): the logarithm of the sum of exp(estimate) over the sample's other tokens
    places: Ints  # (STRETCH): one row's candidates in one stretch
    logits: Floats  # (STRETCH + LANES): and their logits


@kernel
def split_rows(
    board: Board,
    product: int,
    x: Quantized,
    row_count: int,
    screen: PackedScreen,
    rows: Rows,
    slots: Slots,
    out: Floats,  # scratch
    unscreened: Ints,  # (rows)
    work: ScreenScratch,
) -> int:
    """Move the rows to be screened from `x` to `work`, and return how many they are.

    The others close up in `x`, and are listed in `unscreened`. A step that is limited to `next_tokens` is among them,
    since those tokens are ranked and weighed however unlikely they are.
    """
    width, count = work.state.shape[1], 0
    if len(screen.reduce):
        multiply_together(board, product, x, row_count, screen.reduce, out)
    for row in range(row_count):
        slot, values = rows.slot[row], x.values[row]
        if work.always_count[slot] and not count_allowed(slots, slot):
            state, zero = work.state[count], x.zero[row]
            for index in range(width):
                state[index] = values[index] - zero
            for index in range(0, screen.rank, LANES):
                store(work.coordinates[count], index, load(out[row], index))
            work.row[count], work.scale[count] = row, x.scale[row]
            count += 1
        else:
            place = row - count
            for index in range(width if count else 0):
                x.values[place, index] = values[index]
            unscreened[place], x.scale[place], x.zero[place] = row, x.scale[row], x.zero[row]
    return count


@kernel
def find_screened_candidates(
    board: Board,
    product: int,
    x: Quantized,  # scratch
    count: int,
    screen: PackedScreen,
    rows: Rows,
    slots: Slots,
    estimates: Floats,  # scratch: (rows, STRETCH or more)
    softmax: RunningSoftmax,
    work: ScreenScratch,
) -> None:
    """Do as `find_candidates` does, for the `count` rows that `split_rows` has moved."""
    for index in range(count):
        quantize(work.coordinates[index], screen.rank, x, index)
    for panel in range(0, len(screen.estimate) if count else 0, STRETCH // PANEL):
        stretch = screen.estimate[panel : panel + STRETCH // PANEL]
        multiply_together(board, product, x, count, stretch, estimates)
        for index in range(count):
            row, first_place = work.row[index], panel * PANEL
            slot, own = rows.slot[row], estimates[index, : len(stretch) * PANEL]
            if panel == 0:
                work.threshold[index] = _nth_highest(own, work.logits[: screen.count_in_sample], work.places)
            for place in work.always[slot, : work.always_count[slot]]:
                if first_place <= place < first_place + len(own):
                    own[place - first_place] = -HIDDEN
            if panel == 0:
                work.log_rest[index] = _log_sum_up_to(own, work.threshold[index])
            places = work.places[: _list_above(own, work.threshold[index], first_place, work.places)]
            _score(work.state[index], work.scale[index], screen.table, places, work.logits)
            best = rows.log_probabilities[row, : slots.width[slot] + 1]
            for candidate, place in enumerate(places):
                if work.logits[candidate] > best[len(best) - 1]:
                    insert(work.logits[candidate], screen.table.tokens[place], best, rows.tokens[row])
            if len(places):
                add_to_softmax(softmax, row, work.logits[: len(places)], best[0])
    for index in range(count):
        row = work.row[index]
        log_share = work.log_rest[index] - softmax.peak[row] - np.log(softmax.total[row])
        softmax.total[row] *= 1 + np.exp(min(screen.rest_offset + screen.rest_power * log_share, MAX_LOG_REST))


@kernel
def _nth_highest(estimates: Floats, highest: Floats, places: Ints) -> np.float32:
    """Return the estimate whose rank is the length of `highest`. That and `places` are scratch."""
    for rank in range(len(highest)):
        highest[rank] = -np.inf
    keep_best(estimates, 0, highest, places)
    return np.float32(highest[len(highest) - 1])


@kernel
def _log_sum_up_to(estimates: Floats, threshold: np.float32) -> np.float32:
    """Return the logarithm of the sum of exp(estimate), over the estimates that are not above the threshold."""
    sums = splat(0.0)
    for index in range(0, len(estimates), LANES):
        below = load(estimates, index) - threshold
        sums = sums + where_above(below, 0.0, 0.0, exp(below))
    return np.float32(threshold + np.log(total(sums)))


@kernel
def _list_above(estimates: Floats, threshold: np.float32, first_place: int, places: Ints) -> int:
    """List the places whose estimates are above the threshold, and return how many they are."""
    count = 0
    for start in range(0, len(estimates), 4 * LANES):
        bits = 0
        for offset in range(0, 4 * LANES, LANES):
            bits |= lanes_above(load(estimates, start + offset), threshold) << offset
        while bits:
            places[count] = first_place + start + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    return count


@kernel
def _score(state: NDArray[np.int16], scale: np.float32, table: Table, places: Ints, logits: Floats) -> None:
    """Write the logits of some places, rounded as a tile rounds them, and fill up the last vector."""
    for index in range(-FETCH_AHEAD, len(places)):
        if index + FETCH_AHEAD < len(places):
            upcoming = places[index + FETCH_AHEAD]
            prefetch(table.scale_and_bias[upcoming], 0)
            for offset in range(0, len(state), CACHE_LINE):
                prefetch(table.weights[upcoming], offset)
        if index >= 0:
            place = places[index]
            exact = np.float32(integer_dot(state, table.weights[place], len(state)))
            logits[index] = exact * (scale * table.scale_and_bias[place, 0]) + table.scale_and_bias[place, 1]
    store(logits, len(places), splat(HIDDEN))
