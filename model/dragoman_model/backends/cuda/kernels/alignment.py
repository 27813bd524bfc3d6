"""Keep the mean attention of the aligning heads, in the cell of each row.

Those heads run in different programs and layers. So cross-attention only notes their scores, and one launch after the
last layer turns the scores into weights and averages them.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from dragoman_model.backends.cuda.kernels.layout import FUSED, LOWEST
from dragoman_model.backends.cuda.tables import Rows, Slots, Tables
from dragoman_model.backends.cuda.weights import Weights

ROWS, KEYS = tl.constexpr(4), tl.constexpr(32)  # in a tile, which has all the aligning heads


class HeadScores(NamedTuple):
    """One step's cross-attention in the aligning heads, in fp32. A weight is exp(score - log_total)."""

    scores: Tensor  # (rows, aligning heads, max_length)
    log_totals: Tensor  # (rows, aligning heads)


def new_head_scores(weights: Weights, rows: int) -> HeadScores:
    shape, like = (rows, len(weights.aligning.heads)), weights.output
    return HeadScores(
        like.new_empty(*shape, weights.config.max_length, dtype=torch.float32),
        like.new_empty(shape, dtype=torch.float32),
    )


def keep_attention(head_scores: HeadScores, tables: Tables, rows: Rows) -> None:
    """Write each row's mean weights to `tables.attention`, as the bytes of a `Hypothesis`."""
    count, heads, max_length = head_scores.scores.shape
    _keep_attention[(count // ROWS.value,)](
        head_scores, tables.slots, rows, tables.attention, ALIGNING=heads, MAX_LENGTH=max_length, **FUSED
    )


@triton.jit
def _keep_attention(
    head_scores: "HeadScores",
    slots: "Slots",
    rows: "Rows",
    attention: tl.tensor,
    ALIGNING: tl.constexpr,
    MAX_LENGTH: tl.constexpr,
) -> None:
    own = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    slot = tl.load(rows.slot + own)
    length = tl.load(slots.source_length + slot, slot >= 0, 0)
    kept = attention + tl.load(rows.cell + own).to(tl.int64)[:, None] * MAX_LENGTH
    heads = tl.arange(0, triton.next_power_of_2(ALIGNING))[None, :]
    lines, real = own[:, None] * ALIGNING + heads, (slot >= 0)[:, None] & (heads < ALIGNING)  # (rows, heads)
    log_totals = tl.load(head_scores.log_totals + lines, real, 0.0)
    start, longest = 0, tl.max(length, 0)
    while start < longest:
        positions = start + tl.arange(0, KEYS)
        seen = positions[None, :] < length[:, None]  # (rows, keys)
        places = head_scores.scores + lines[:, :, None] * MAX_LENGTH + positions[None, None, :]
        scores = tl.load(places, real[:, :, None] & seen[:, None, :], LOWEST)
        mean = tl.sum(tl.exp(scores - log_totals[:, :, None]), 1) / ALIGNING
        tl.store(kept + positions[None, :], (255 * tl.sqrt(mean) + 0.5).to(tl.uint8), seen)
        start += KEYS
