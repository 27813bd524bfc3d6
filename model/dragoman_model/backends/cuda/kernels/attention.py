"""The three kinds of attention, each reading its keys and values in place.

Each takes its keys a tile at a time with a running softmax in fp32 (Milakov and Gimelshein 2018): `peak` is the highest
score so far, and `total` and `mixed` are sums weighted by exp(score - peak), scaled down whenever the peak rises.
"""

import triton
import triton.language as tl
from torch import Tensor

from dragoman_model.backends.cuda.kernels.alignment import HeadScores
from dragoman_model.backends.cuda.kernels.layout import BEAMS, FUSED, LOWEST, find_cell
from dragoman_model.backends.cuda.tables import Rows, Slots, Sources, Tables
from dragoman_model.config import TransformerConfig

KEYS = tl.constexpr(32)  # in a tile
QUERIES = tl.constexpr(16)  # in a tile: the fewest that a tensor core takes, and enough for the widest beam
COLUMNS = 256  # of a row, in one program of self-attention, which takes as many heads as fill them


def attend_to_self(
    config: TransformerConfig,
    projected: Tensor,  # (rows, query then key then value)
    tables: Tables,
    layer: int,
    rows: Rows,
    position_bias: Tensor | None,
    output: Tensor,  # (rows, attention_width)
) -> None:
    """Each row writes its key and value to its cell, and attends to that and to the cells of its ancestors."""
    group = min(triton.next_power_of_2(config.heads), max(1, COLUMNS // _padded(config.head_dim)))
    cache = tables.cache[:, layer]
    _attend_to_self[len(output), triton.cdiv(config.heads, group)](
        projected,
        cache,
        cache.stride(0),
        tables.beams.ancestry,
        rows,
        position_bias,
        output,
        GROUP=group,
        MAX_LENGTH=config.max_length,
        **_heads(config),
    )


def attend_to_source(
    config: TransformerConfig,
    queries: Tensor,  # (rows, attention_width)
    tables: Tables,
    layer: int,
    rows: Rows,
    head_places: Tensor,  # (layers, heads): where in `head_scores` each head notes its scores, or -1
    head_scores: HeadScores,
    output: Tensor,  # (rows, attention_width)
) -> None:
    """A sentence's beams are the queries of one program, so its source is read once for them all."""
    cache, slots = tables.cache[:, layer], tables.slots
    _attend_to_source[len(output), config.heads](
        queries,
        cache,
        cache.stride(0),
        slots,
        rows,
        head_places[layer],
        head_scores,
        output,
        SLOTS=len(slots.width),
        ALIGNING=head_scores.scores.shape[1],
        MAX_LENGTH=config.max_length,
        **_heads(config),
    )


def attend_within_sources(
    config: TransformerConfig, projected: Tensor, sources: Sources, position_bias: Tensor | None
) -> Tensor:
    """The encoder's self-attention: (tokens, query then key then value) -> (tokens, attention_width)."""
    output = projected.new_empty(len(projected), config.attention_width)
    _attend_within_sources[len(output) // QUERIES.value, config.heads](
        projected, sources, position_bias, output, MAX_LENGTH=config.max_length, **_heads(config)
    )
    return output


def _heads(config: TransformerConfig) -> dict[str, float]:
    """The arguments that all three kernels take."""
    padded = _padded(config.head_dim)
    return {"scale": config.attention_scale, "HEADS": config.heads, "HEAD_DIM": config.head_dim, "DIMS": padded} | FUSED


def _padded(head_dim: int) -> int:
    """Round a head's size up for a tile, whose sides must be powers of two, and at least 16 for a product."""
    return max(16, 1 << (head_dim - 1).bit_length())


@triton.jit
def _attend_to_self(
    projected: tl.tensor,
    cache: tl.tensor,
    cell_stride: tl.tensor,
    ancestry: tl.tensor,
    rows: "Rows",
    position_bias: "tl.tensor | None",
    output: tl.tensor,
    scale: tl.tensor,
    HEADS: tl.constexpr,
    HEAD_DIM: tl.constexpr,
    DIMS: tl.constexpr,
    GROUP: tl.constexpr,
    MAX_LENGTH: tl.constexpr,
) -> None:
    WIDTH: tl.constexpr = HEADS * HEAD_DIM
    row = tl.program_id(0)
    slot = tl.load(rows.slot + row)
    if slot < 0:
        return
    position = tl.load(rows.position + row)
    history = ancestry + (slot * BEAMS + tl.load(rows.beam + row)) * MAX_LENGTH
    heads, dims = tl.program_id(1) * GROUP + tl.arange(0, GROUP), tl.arange(0, DIMS)
    columns = heads[:, None] * HEAD_DIM + dims[None, :]  # (heads, dims)
    real = (heads < HEADS)[:, None] & (dims < HEAD_DIM)[None, :]

    newest = projected + row * 3 * WIDTH + columns
    query = tl.load(newest, real, 0.0).to(tl.float32) * scale
    key, value = tl.load(newest + WIDTH, real, 0.0), tl.load(newest + 2 * WIDTH, real, 0.0)
    own_cell = cache + tl.load(rows.cell + row).to(tl.int64) * cell_stride + columns
    tl.store(own_cell, key, real)
    tl.store(own_cell + WIDTH, value, real)

    # The softmax starts from the newest token, so that no thread reads what another has just written.
    peak, total, mixed = tl.sum(query * key.to(tl.float32), 1), tl.full((GROUP,), 1.0, tl.float32), value.to(tl.float32)
    if position_bias is not None:
        own_bias = position_bias + tl.minimum(heads, HEADS - 1) * (2 * MAX_LENGTH - 1) + MAX_LENGTH - 1
        peak += tl.load(own_bias)
    start = 0
    while start < position:
        earlier = start + tl.arange(0, KEYS)
        seen = earlier < position
        cells = tl.load(history + earlier, seen, 0).to(tl.int64)
        places, wanted = cache + cells[:, None, None] * cell_stride + columns[None], seen[:, None, None] & real[None]
        keys, values = tl.load(places, wanted, 0.0), tl.load(places + WIDTH, wanted, 0.0)  # (keys, heads, dims)
        scores = tl.sum(query[None] * keys.to(tl.float32), 2)
        if position_bias is not None:
            scores += tl.load(own_bias[None, :] + (earlier - position)[:, None], seen[:, None], 0.0)
        scores = tl.where(seen[:, None], scores, LOWEST)
        higher = tl.maximum(peak, tl.max(scores, 0))
        fade, weights = tl.exp(peak - higher), tl.exp(scores - higher[None, :])
        total = total * fade + tl.sum(weights, 0)
        mixed = mixed * fade[:, None] + tl.sum(weights[:, :, None] * values.to(tl.float32), 0)
        peak = higher
        start += KEYS
    tl.store(output + row * WIDTH + columns, mixed / total[:, None], real)


@triton.jit
def _attend_to_source(
    queries: tl.tensor,
    cache: tl.tensor,
    cell_stride: tl.tensor,
    slots: "Slots",
    rows: "Rows",
    head_places: tl.tensor,
    head_scores: "HeadScores",
    output: tl.tensor,
    scale: tl.tensor,
    HEADS: tl.constexpr,
    HEAD_DIM: tl.constexpr,
    DIMS: tl.constexpr,
    SLOTS: tl.constexpr,
    ALIGNING: tl.constexpr,
    MAX_LENGTH: tl.constexpr,
) -> None:
    WIDTH: tl.constexpr = HEADS * HEAD_DIM
    row = tl.program_id(0)
    if tl.load(rows.beam + row) != 0:  # another beam, or padding
        return
    slot = tl.load(rows.slot + row)
    length = tl.load(slots.source_length + slot)
    beams, dims = tl.arange(0, QUERIES)[:, None], tl.arange(0, DIMS)[None, :]
    columns, real = tl.program_id(1) * HEAD_DIM + dims, dims < HEAD_DIM
    width, place = tl.load(slots.width + slot), tl.load(head_places + tl.program_id(1))
    own, is_beam = (row + beams) * WIDTH + columns, (beams < width) & real
    lines = (row + beams) * ALIGNING + place  # of `head_scores`
    query = tl.load(queries + own, is_beam, 0.0)
    peak, total, mixed = _begin_softmax(DIMS)
    start = 0
    while start < length:
        positions = start + tl.arange(0, KEYS)
        seen = positions < length
        cells = find_cell(slots.blocks + slot, positions, seen, SLOTS).to(tl.int64)
        places, wanted = cache + cells[:, None] * cell_stride + columns, seen[:, None] & real
        keys, values = tl.load(places, wanted, 0.0), tl.load(places + WIDTH, wanted, 0.0)
        scores = tl.dot(query, tl.trans(keys), input_precision="ieee") * scale
        if place >= 0:
            tl.store(
                head_scores.scores + lines * MAX_LENGTH + positions[None, :], scores, (beams < width) & seen[None, :]
            )
        peak, total, mixed = _mix_in(tl.where(seen[None, :], scores, LOWEST), values, peak, total, mixed)
        start += KEYS
    tl.store(output + own, mixed / total[:, None], is_beam)
    if place >= 0:
        tl.store(head_scores.log_totals + lines, (peak + tl.log(total))[:, None], beams < width)


@triton.jit
def _attend_within_sources(
    projected: tl.tensor,
    sources: "Sources",
    position_bias: "tl.tensor | None",
    output: tl.tensor,
    scale: tl.tensor,
    HEADS: tl.constexpr,
    HEAD_DIM: tl.constexpr,
    DIMS: tl.constexpr,
    MAX_LENGTH: tl.constexpr,
) -> None:
    """A tile of queries may span sentences. It reads the keys of them all, and each query sees only its own."""
    WIDTH: tl.constexpr = HEADS * HEAD_DIM
    tokens, head = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES), tl.program_id(1)
    dims = tl.arange(0, DIMS)[None, :]
    columns, real = head * HEAD_DIM + dims, dims < HEAD_DIM
    firsts = tokens - tl.load(sources.position + tokens).to(tl.int32)
    ends = firsts + tl.load(sources.length + tokens).to(tl.int32)
    query = tl.load(projected + tokens[:, None] * 3 * WIDTH + columns, real, 0.0)
    peak, total, mixed = _begin_softmax(DIMS)
    start, end = tl.min(firsts, 0), tl.max(ends, 0)
    while start < end:
        others = start + tl.arange(0, KEYS)
        places, wanted = projected + others[:, None] * 3 * WIDTH + columns, (others < end)[:, None] & real
        keys, values = tl.load(places + WIDTH, wanted, 0.0), tl.load(places + 2 * WIDTH, wanted, 0.0)
        scores = tl.dot(query, tl.trans(keys), input_precision="ieee") * scale
        seen = (others[None, :] >= firsts[:, None]) & (others[None, :] < ends[:, None])
        if position_bias is not None:
            own_bias = position_bias + head * (2 * MAX_LENGTH - 1) + MAX_LENGTH - 1
            scores += tl.load(own_bias + others[None, :] - tokens[:, None], seen, 0.0)
        peak, total, mixed = _mix_in(tl.where(seen, scores, LOWEST), values, peak, total, mixed)
        start += KEYS
    tl.store(output + tokens[:, None] * WIDTH + columns, mixed / total[:, None], real)


@triton.jit
def _begin_softmax(DIMS: tl.constexpr) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    nothing = tl.full((QUERIES,), 0.0, tl.float32)
    return nothing + LOWEST, nothing, tl.full((QUERIES, DIMS), 0.0, tl.float32)


@triton.jit
def _mix_in(
    scores: tl.tensor,  # (queries, keys)
    values: tl.tensor,  # (keys, dims)
    peak: tl.tensor,  # (queries)
    total: tl.tensor,  # (queries)
    mixed: tl.tensor,  # (queries, dims)
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Add a tile to the running softmax. Masked tiles before a query's first real score end up weighing zero."""
    higher = tl.maximum(peak, tl.max(scores, 1))
    fade, weights = tl.exp(peak - higher), tl.exp(scores - higher[:, None])
    mixed = tl.dot(weights.to(values.dtype), values, mixed * fade[:, None], input_precision="ieee")
    return higher, total * fade + tl.sum(weights, 1), mixed
