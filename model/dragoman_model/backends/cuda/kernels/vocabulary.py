"""From the decoder's output to each row's best next tokens: projection, log-softmax and top-k.

The projection notes the peak and the softmax's sum of each tile of logits while it has them in registers. The search
for the best then reads one tile for each token that it finds, not the whole vocabulary.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from dragoman_model.backends.cuda.kernels.layout import CANDIDATES, FUSED, LOWEST, NEXT_TOKENS, count_blocks
from dragoman_model.backends.cuda.tables import SMALLEST_BUCKET, Rows, Slots
from dragoman_model.backends.cuda.weights import Weights

TILE = tl.constexpr(128)  # tokens
PICKING_ROWS = tl.constexpr(4)  # in one program, a warp for each
# The rows and the inputs of one pass of the product. Triton uses tensor cores only on the cards that have bf16, and
# without them a large tile overflows the registers.
LARGE_TILES = {torch.bfloat16: (64, 64)}
SMALL_TILE = (SMALLEST_BUCKET, 32)


class Candidates(NamedTuple):
    """Each is (rows, CANDIDATES), best first. The first `width + 1` are filled; spare ones score minus infinity."""

    token: Tensor
    log_probability: Tensor


class Logits(NamedTuple):
    """The logits in fp32, since bf16 would round a logit of 40 to the nearest quarter."""

    tiled: Tensor  # (rows, tiles, TILE)
    peaks: Tensor  # (rows, tiles)
    totals: Tensor  # (rows, tiles): the sum of exp(value - peak)


def best_tokens(weights: Weights, x: Tensor, slots: Slots, rows: Rows) -> Candidates:
    """Find each row's best next tokens. `x` is the decoder's output, (rows, d_model)."""
    (count, d_model), vocabulary = x.shape, len(weights.output)
    tiles = triton.cdiv(vocabulary, TILE.value)

    def empty(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return x.new_empty(count, *shape, dtype=dtype)

    logits = Logits(empty(tiles, TILE.value), empty(tiles), empty(tiles))
    height, depth = LARGE_TILES.get(x.dtype, SMALL_TILE)
    height = SMALLEST_BUCKET if count % height else height
    _project[count // height, tiles](
        x,
        weights.output,
        weights.output_bias,
        logits,
        weights.config.output_scale,
        VOCABULARY=vocabulary,
        TILES=tiles,
        D_MODEL=d_model,
        HEIGHT=height,
        DEPTH=depth,
        **FUSED,
    )
    candidates = Candidates(empty(CANDIDATES.value, dtype=torch.int32), empty(CANDIDATES.value))
    _pick[(count // PICKING_ROWS.value,)](
        logits, slots, rows, candidates, VOCABULARY=vocabulary, TILES=tiles, SLOTS=len(slots.width), **FUSED
    )
    return candidates


@triton.jit
def _project(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    logits: "Logits",
    scale: tl.tensor,
    VOCABULARY: tl.constexpr,
    TILES: tl.constexpr,
    D_MODEL: tl.constexpr,
    HEIGHT: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    own, within = tl.program_id(0) * HEIGHT + tl.arange(0, HEIGHT), tl.arange(0, TILE)
    tokens = tl.program_id(1) * TILE + within
    real = tokens < VOCABULARY
    product = tl.full((HEIGHT, TILE), 0.0, tl.float32)
    for start in range(0, D_MODEL, DEPTH):
        inputs = start + tl.arange(0, DEPTH)
        left = tl.load(x + own[:, None] * D_MODEL + inputs[None, :], (inputs < D_MODEL)[None, :], 0.0)
        wanted = (inputs < D_MODEL)[:, None] & real[None, :]
        right = tl.load(weight + tokens[None, :] * D_MODEL + inputs[:, None], wanted, 0.0)
        product = tl.dot(left, right, product, input_precision="ieee")
    raw = product * scale + tl.load(bias + tokens, real, float("-inf"))[None, :]
    values = tl.where(raw > LOWEST, raw, LOWEST)  # NaN has no order, so it is passed on by the total alone
    peaks, tiles = tl.max(values, 1), own * TILES + tl.program_id(1)
    tl.store(logits.tiled + tiles[:, None] * TILE + within[None, :], values)
    tl.store(logits.peaks + tiles, peaks)
    tl.store(logits.totals + tiles, tl.sum(tl.exp(raw - peaks[:, None]), 1))


@triton.jit
def _pick(
    logits: "Logits",
    slots: "Slots",
    rows: "Rows",
    candidates: "Candidates",
    VOCABULARY: tl.constexpr,
    TILES: tl.constexpr,
    SLOTS: tl.constexpr,
) -> None:
    own = tl.program_id(0) * PICKING_ROWS + tl.arange(0, PICKING_ROWS)
    slot = tl.load(rows.slot + own)
    needed = tl.max(tl.load(slots.width + slot, slot >= 0, -1), 0) + 1
    follows_prefix = tl.load(rows.position + own) == tl.load(slots.prefix_length + slot, slot >= 0, -1)
    allowed = tl.load(slots.next_token_count + slot, follows_prefix, 0)  # 0 in a row that may take any token
    tiles, within = tl.arange(0, triton.next_power_of_2(TILES))[None, :], tl.arange(0, TILE)[None, :]
    peaks = tl.load(logits.peaks + own[:, None] * TILES + tiles, tiles < TILES, float("-inf"))
    totals = tl.load(logits.totals + own[:, None] * TILES + tiles, tiles < TILES, 0.0)
    highest = tl.max(peaks, 1)
    log_total = tl.log(tl.sum(totals * tl.exp(peaks - highest[:, None]), 1))

    # Tokens are picked by falling logit, and ties by rising id. So the last pick tells which are still to come.
    last_token = tl.full((PICKING_ROWS,), -1, tl.int32)
    last_value = highest
    found = 0
    while found < needed:
        value, tile = tl.max(peaks, 1, return_indices=True)
        tokens = tile[:, None] * TILE + within
        values = tl.load(logits.tiled + own[:, None] * TILES * TILE + tokens)
        is_next = (values == value[:, None]) & ((value < last_value)[:, None] | (tokens > last_token[:, None]))
        token = tl.min(tl.where(is_next, tokens, TILES * TILE), 1)
        to_come = (values < value[:, None]) | (is_next & (tokens > token[:, None]))
        peaks = tl.where(tiles == tile[:, None], tl.max(tl.where(to_come, values, float("-inf")), 1)[:, None], peaks)
        # A model that has overflowed must still not send the next step outside the embeddings.
        tl.store(candidates.token + own * CANDIDATES + found, tl.minimum(token, VOCABULARY - 1), allowed == 0)
        tl.store(candidates.log_probability + own * CANDIDATES + found, value - highest - log_total, allowed == 0)
        last_token, last_value = token, value
        found += 1
    if tl.max(allowed, 0) > 0:
        _pick_allowed(logits, slots, candidates, own, slot, allowed, needed, highest, log_total, TILES, SLOTS)


@triton.jit
def _pick_allowed(
    logits: "Logits",
    slots: "Slots",
    candidates: "Candidates",
    own: tl.tensor,  # (rows): their numbers
    slot: tl.tensor,  # (rows)
    allowed: tl.tensor,  # (rows): how many next tokens each has
    needed: tl.tensor,
    highest: tl.tensor,  # (rows): this and `log_total` are of the softmax over all tokens
    log_total: tl.tensor,  # (rows)
    TILES: tl.constexpr,
    SLOTS: tl.constexpr,
) -> None:
    """Fill in the candidates of the rows that may only take one of their sentence's next tokens."""
    is_restricted = allowed > 0
    width, cap = tl.load(slots.width + slot, is_restricted, 0), tl.load(slots.cap + slot, is_restricted, 0)
    first = count_blocks(tl.load(slots.source_length + slot, is_restricted, 0), width, cap)
    first += tl.load(slots.prefix_length + slot, is_restricted, 0)
    index = tl.arange(0, NEXT_TOKENS)[None, :]
    tokens = tl.load(slots.blocks + (first[:, None] + index) * SLOTS + slot[:, None], index < allowed[:, None], 0)
    values = tl.load(logits.tiled + own[:, None] * TILES * TILE + tokens, index < allowed[:, None], LOWEST)
    found = 0
    while found < needed:
        value, place = tl.max(values, 1, return_indices=True)
        token = tl.load(slots.blocks + (first + place) * SLOTS + slot, place < allowed, 0)
        log_probability = tl.where(value > LOWEST, value - highest - log_total, float("-inf"))
        tl.store(candidates.token + own * CANDIDATES + found, token, is_restricted)
        tl.store(candidates.log_probability + own * CANDIDATES + found, log_probability, is_restricted)
        values = tl.where(index == place[:, None], LOWEST, values)
        found += 1
