"""The encoder's pass and the decoder's step. Each is one compiled call, made without the GIL.

A row is one token, of any sentence: nothing is padded. Compare with `transformer.py`, which this follows.
"""

from typing import NamedTuple

from dragoman_model.backends.cpu.arrays import BFloats, Quantized
from dragoman_model.backends.cpu.attention import attend, write_cell
from dragoman_model.backends.cpu.product import multiply
from dragoman_model.backends.cpu.rowwise import activate, add, embed, normalize, quantize
from dragoman_model.backends.cpu.vocabulary import find_candidates
from dragoman_model.backends.cpu.weights import PackedModel, StackWeights
from dragoman_model.compiled import Floats, Ints, entry_point, kernel
from dragoman_model.decoding.search import Search, advance, list_rows


class Tokens(NamedTuple):
    """What each row reads, and where. Each is (rows)."""

    token: Ints
    position: Ints
    cell: Ints  # takes the row's keys and values
    first_key: Ints  # self-attention reads this stretch of a table of cells
    key_count: Ints


class Scratch(NamedTuple):
    x: Floats  # (rows, d_model): the residual stream
    quantized: Quantized  # what the next product reads
    out: Floats  # (rows, the widest product): what the last product wrote
    scores: Floats  # (heads, max_length + LANES)
    mixed: Floats  # (heads * head_dim): one row's attention
    no_bias: Floats  # (heads, max_length + LANES) of zeros
    normalizer: Floats  # (rows)


@entry_point
def encode(model: PackedModel, cache: BFloats, tokens: Tokens, rows: int, work: Scratch) -> None:
    """Encode whole sentences, and fill their cells of `cache` (layers, cells, keys and values) for cross-attention."""
    encoder = model.encoder
    _embed(encoder, tokens, rows, work)
    for layer in range(len(encoder.expand)):
        # The sentence's cells are still empty, so the encoder borrows them for its own keys and values.
        _attend_to_self(encoder, layer, cache[0], tokens.cell, tokens, rows, work)
        _add_and_norm(encoder, 2 * layer + 1, rows, work)
        _feed_forward(encoder, layer, rows, work)
        _add_and_norm(encoder, 2 * layer + 2, rows, work)
    for layer in range(len(cache)):
        multiply(encoder.switches.product, work.quantized, rows, model.cross.key_value[layer], work.out)
        for row in range(rows):
            write_cell(work.out[row], cache[layer, tokens.cell[row]])


@entry_point
def decode(model: PackedModel, cache: BFloats, search: Search, ancestry: Ints, tokens: Tokens, work: Scratch) -> int:
    """One token for every live beam. `ancestry` is the search's table, flattened. Returns as `advance` does."""
    decoder, cross, slots, product = model.decoder, model.cross, search.slots, model.decoder.switches.product
    rows = list_rows(slots.live, search.rows)
    for row in range(rows):
        slot, beam = search.rows.slot[row], search.rows.beam[row]
        position = slots.position[slot]
        cell = slots.ancestry[slot, beam, position]
        tokens.token[row], tokens.position[row], tokens.cell[row] = slots.cell_token[cell], position, cell
        tokens.first_key[row] = (slot * slots.ancestry.shape[1] + beam) * slots.ancestry.shape[2]
        tokens.key_count[row] = position + 1

    _embed(decoder, tokens, rows, work)
    for layer in range(len(cache)):
        _attend_to_self(decoder, layer, cache[layer], ancestry, tokens, rows, work)
        _add_and_norm(decoder, 3 * layer + 1, rows, work)

        multiply(product, work.quantized, rows, cross.query[layer], work.out)
        for row in range(rows):
            slot = search.rows.slot[row]
            source = slots.source_cells[slot, : slots.source_length[slot]]
            attend(work.out[row], cache[layer], source, work.no_bias, 0, work.scores, work.mixed)
            quantize(work.mixed, len(work.mixed), work.quantized, row)
        multiply(product, work.quantized, rows, cross.output[layer], work.out)
        _add_and_norm(decoder, 3 * layer + 2, rows, work)

        _feed_forward(decoder, layer, rows, work)
        _add_and_norm(decoder, 3 * layer + 3, rows, work)
    find_candidates(
        product, work.quantized, rows, model.projection, search.rows, slots.width, work.out, work.normalizer
    )
    return advance(search, rows)


@kernel
def _embed(stack: StackWeights, tokens: Tokens, rows: int, work: Scratch) -> None:
    switches = stack.switches
    for row in range(rows):
        x = branch = work.x[row]
        embed(stack.embedding[tokens.token[row]], switches.embedding_scale, stack.positions[tokens.position[row]], x)
        if switches.norm_first:
            branch = work.out[row]
            normalize(x, stack.norms[0], switches.norm_centred, switches.norm_eps, branch)
        quantize(branch, len(x), work.quantized, row)


@kernel
def _attend_to_self(
    stack: StackWeights, layer: int, cache: BFloats, key_cells: Ints, tokens: Tokens, rows: int, work: Scratch
) -> None:
    width, max_length = len(work.mixed), len(stack.positions)
    multiply(stack.switches.product, work.quantized, rows, stack.query_key_value[layer], work.out)
    for row in range(rows):
        write_cell(work.out[row, width:], cache[tokens.cell[row]])
    for row in range(rows):
        cells = key_cells[tokens.first_key[row] : tokens.first_key[row] + tokens.key_count[row]]
        first_offset = max_length - 1 - tokens.position[row]
        attend(work.out[row], cache, cells, stack.position_bias, first_offset, work.scores, work.mixed)
        quantize(work.mixed, width, work.quantized, row)
    multiply(stack.switches.product, work.quantized, rows, stack.attention_output[layer], work.out)


@kernel
def _feed_forward(stack: StackWeights, layer: int, rows: int, work: Scratch) -> None:
    switches = stack.switches
    multiply(switches.product, work.quantized, rows, stack.expand[layer], work.out)
    for row in range(rows):
        activate(work.out[row], stack.d_ff, switches.activation, switches.gated)
        quantize(work.out[row], stack.d_ff, work.quantized, row)
    multiply(switches.product, work.quantized, rows, stack.contract[layer], work.out)


@kernel
def _add_and_norm(stack: StackWeights, norm: int, rows: int, work: Scratch) -> None:
    """With the norm first, only the next sub-layer sees its result. Otherwise it replaces the residual stream."""
    switches = stack.switches
    for row in range(rows):
        x = work.x[row]
        add(x, work.out[row])
        branch = work.out[row] if switches.norm_first else x
        normalize(x, stack.norms[norm], switches.norm_centred, switches.norm_eps, branch)
        quantize(branch, len(x), work.quantized, row)
