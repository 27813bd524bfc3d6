"""Find each row's best next tokens. Logits are computed a stretch at a time, so that they stay in the CPU's cache."""

import numpy as np

from dragoman_model.backends.cpu.arrays import Quantized
from dragoman_model.backends.cpu.product import Packed
from dragoman_model.backends.cpu.rowwise import exp
from dragoman_model.backends.cpu.sharing import Board, multiply_together
from dragoman_model.backends.cpu.simd import LANES, any_above, load, splat, total
from dragoman_model.backends.cpu.tiles import PANEL
from dragoman_model.compiled import Floats, Ints, kernel
from dragoman_model.decoding.search import Rows

STRETCH = 2048  # tokens


@kernel
def find_candidates(
    board: Board,
    product: int,
    x: Quantized,
    row_count: int,
    projection: Packed,
    rows: Rows,
    slot_width: Ints,  # (slots)
    logits: Floats,  # scratch: (rows, STRETCH or more)
    normalizer: Floats,  # scratch: (rows), the sum of exp(logit - the row's best logit) so far
) -> None:
    """Projection, log-softmax and top-k: fills `rows.tokens` and `rows.log_probabilities`."""
    best, tokens = rows.log_probabilities, rows.tokens
    for row in range(row_count):
        normalizer[row] = 0
        for rank in range(best.shape[1]):
            best[row, rank], tokens[row, rank] = -np.inf, 0
    for panel in range(0, len(projection), STRETCH // PANEL):
        stretch = projection[panel : panel + STRETCH // PANEL]
        multiply_together(board, product, x, row_count, stretch, logits)
        for row in range(row_count):
            kept, previous_peak = slot_width[rows.slot[row]] + 1, best[row, 0]
            row_logits = logits[row, : len(stretch) * PANEL]
            _keep_best(row_logits, panel * PANEL, best[row, :kept], tokens[row])
            if best[row, 0] > previous_peak:
                normalizer[row] *= np.exp(previous_peak - best[row, 0])
            normalizer[row] += _sum_of_exponentials(row_logits, best[row, 0])
    for row in range(row_count):
        peak, log_sum = best[row, 0], np.log(normalizer[row])
        for rank in range(best.shape[1]):
            best[row, rank] = best[row, rank] - peak - log_sum


@kernel
def _keep_best(logits: Floats, first_token: int, best: Floats, tokens: Ints) -> None:
    """Insert into the sorted `best` and its `tokens`. Most vectors have nothing to insert."""
    last = len(best) - 1
    for start in range(0, len(logits), LANES):
        if not any_above(load(logits, start), best[last]):
            continue
        for index in range(start, start + LANES):
            if logits[index] > best[last]:
                rank = last
                while rank > 0 and logits[index] > best[rank - 1]:
                    best[rank], tokens[rank] = best[rank - 1], tokens[rank - 1]
                    rank -= 1
                best[rank], tokens[rank] = logits[index], first_token + index


@kernel
def _sum_of_exponentials(logits: Floats, peak: np.float32) -> np.float32:
    sums = splat(0.0)
    for index in range(0, len(logits), LANES):
        sums = sums + exp(load(logits, index) - peak)
    return np.float32(total(sums))
