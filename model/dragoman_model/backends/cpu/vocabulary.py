"""Find each row's best next tokens. Logits are computed a stretch at a time, so that they stay in the CPU's cache."""

from typing import NamedTuple

import numpy as np

from dragoman_model.backends.cpu.arrays import Quantized
from dragoman_model.backends.cpu.product import Packed
from dragoman_model.backends.cpu.rowwise import exp
from dragoman_model.backends.cpu.sharing import Board, multiply_together
from dragoman_model.backends.cpu.simd import LANES, any_above, largest, load, maximum, splat, total
from dragoman_model.backends.cpu.tiles import PANEL
from dragoman_model.compiled import Floats, Ints, kernel
from dragoman_model.decoding.search import Rows, Slots, count_allowed

STRETCH = 2048  # tokens


class RunningSoftmax(NamedTuple):
    """Each row's softmax over the stretches so far. Both are (rows)."""

    peak: Floats  # the highest logit
    total: Floats  # the sum of exp(logit - peak)


@kernel
def clear_candidates(rows: Rows, row_count: int, softmax: RunningSoftmax) -> None:
    for row in range(row_count):
        softmax.peak[row], softmax.total[row] = -np.inf, 0
        for rank in range(rows.tokens.shape[1]):
            rows.log_probabilities[row, rank], rows.tokens[row, rank] = -np.inf, 0


@kernel
def find_candidates(
    board: Board,
    product: int,
    x: Quantized,
    listed: Ints,  # for each row of `x`, the step's row
    projection: Packed,
    rows: Rows,
    slots: Slots,
    logits: Floats,  # scratch: (rows, STRETCH or more)
    softmax: RunningSoftmax,
) -> None:
    """Projection and top-k: fills `rows.tokens` and `softmax`, and puts logits in `rows.log_probabilities`."""
    for panel in range(0, len(projection) if len(listed) else 0, STRETCH // PANEL):
        stretch = projection[panel : panel + STRETCH // PANEL]
        multiply_together(board, product, x, len(listed), stretch, logits)
        for index, row in enumerate(listed):
            slot, row_logits = rows.slot[row], logits[index, : len(stretch) * PANEL]
            kept = rows.log_probabilities[row, : slots.width[slot] + 1]
            allowed = slots.next_tokens[slot, : count_allowed(slots, slot)]
            if len(allowed):
                _keep_best_allowed(row_logits, panel * PANEL, allowed, kept, rows.tokens[row])
                peak = _largest_logit(row_logits)  # the softmax is still over all tokens
            else:
                keep_best(row_logits, panel * PANEL, kept, rows.tokens[row])
                peak = kept[0]
            add_to_softmax(softmax, row, row_logits, peak)


@kernel
def add_to_softmax(softmax: RunningSoftmax, row: int, logits: Floats, peak: np.float32) -> None:
    """Count some logits, of which none is above `peak`. They are read in whole vectors."""
    if peak > softmax.peak[row]:
        softmax.total[row] *= np.exp(softmax.peak[row] - peak)
        softmax.peak[row] = peak
    softmax.total[row] += _sum_of_exponentials(logits, softmax.peak[row])


@kernel
def normalize_candidates(rows: Rows, row_count: int, softmax: RunningSoftmax) -> None:
    """Turn the candidates' logits into log-probabilities."""
    best = rows.log_probabilities
    for row in range(row_count):
        log_total = np.log(softmax.total[row])
        for rank in range(best.shape[1]):
            best[row, rank] = best[row, rank] - softmax.peak[row] - log_total


@kernel
def keep_best(logits: Floats, first_token: int, best: Floats, tokens: Ints) -> None:
    """Insert into the sorted `best` and its `tokens`. Most vectors have nothing to insert."""
    last = len(best) - 1
    for start in range(0, len(logits), LANES):
        if not any_above(load(logits, start), best[last]):
            continue
        for index in range(start, start + LANES):
            if logits[index] > best[last]:
                insert(logits[index], first_token + index, best, tokens)


@kernel
def _keep_best_allowed(logits: Floats, first_token: int, allowed: Ints, best: Floats, tokens: Ints) -> None:
    """Do as `keep_best` does, but only with the `allowed` tokens that are in this stretch."""
    for token in allowed:
        if first_token <= token < first_token + len(logits) and logits[token - first_token] > best[len(best) - 1]:
            insert(logits[token - first_token], token, best, tokens)


@kernel
def insert(logit: np.float32, token: int, best: Floats, tokens: Ints) -> None:
    """Put a token in its place in the sorted `best` and its `tokens`, and drop the last of them."""
    rank = len(best) - 1
    while rank > 0 and logit > best[rank - 1]:
        best[rank], tokens[rank] = best[rank - 1], tokens[rank - 1]
        rank -= 1
    best[rank], tokens[rank] = logit, token


@kernel
def _largest_logit(logits: Floats) -> np.float32:
    peaks = load(logits, 0)
    for index in range(LANES, len(logits), LANES):
        peaks = maximum(load(logits, index), peaks)
    return np.float32(largest(peaks))


@kernel
def _sum_of_exponentials(logits: Floats, peak: np.float32) -> np.float32:
    sums = splat(0.0)
    for index in range(0, len(logits), LANES):
        sums = sums + exp(load(logits, index) - peak)
    return np.float32(total(sums))
