"""The encoder's pass and the decoder's step. Each is one compiled call, made without the GIL.

A row is one token, of any sentence: nothing is padded. Compare with `transformer.py`, which this follows.
"""

from typing import NamedTuple

from dragoman_model.backends.cpu.arrays import Pairs, Quantized
from dragoman_model.backends.cpu.attention import Keys, attend, take_weights, write_cell
from dragoman_model.backends.cpu.product import Packed
from dragoman_model.backends.cpu.rowwise import RELU, activate, add, embed, normalize, quantize
from dragoman_model.backends.cpu.screen import PackedScreen
from dragoman_model.backends.cpu.screening import ScreenScratch, find_screened_candidates, split_rows
from dragoman_model.backends.cpu.sharing import Board, multiply_sparse_together, multiply_together
from dragoman_model.backends.cpu.vocabulary import (
    RunningSoftmax,
    clear_candidates,
    find_candidates,
    normalize_candidates,
)
from dragoman_model.backends.cpu.weights import PackedModel, StackWeights
from dragoman_model.compiled import Floats, Ints, entry_point, kernel
from dragoman_model.decoding.search import Search, advance, list_rows


class Tokens(NamedTuple):
    """What each row reads. All but the tables of `Keys` are (rows)."""

    token: Ints
    position: Ints
    cell: Ints  # takes the row's keys and values
    source: Keys  # its lines are slots
    history: Keys  # the search's ancestry, with a line for each beam of each slot


class Scratch(NamedTuple):
    x: Floats  # (rows, d_model): the residual stream
    quantized: Quantized  # what the next product reads
    out: Floats  # (rows, the widest product): what the last product wrote
    scores: Floats  # (max_length + LANES)
    no_bias: Floats  # zeros, in the shape of a position bias
    no_shares: Floats  # (heads): zeros, so that no head's weights are kept
    attention: Floats  # (decoder rows, max_length + LANES): the aligning heads' mean so far; zeros between steps
    softmax: RunningSoftmax
    unscreened: Ints  # (decoder rows): the rows that get the whole output projection
    board: Board


@entry_point
def encode(model: PackedModel, cache: Pairs, tokens: Tokens, rows: int, work: Scratch) -> None:
    """Encode whole sentences, and fill their cells in every layer of `cache` for cross-attention."""
    encoder = model.encoder
    _embed(encoder, tokens, rows, work)
    for layer in range(len(encoder.expand)):
        # The sentence's cells are still empty, so the encoder borrows them for its own keys and values.
        _attend_to_self(encoder, layer, cache[0], tokens.source, tokens, rows, work)
        _add_and_norm(encoder, 2 * layer + 1, rows, work)
        _feed_forward(encoder, layer, rows, work)
        _add_and_norm(encoder, 2 * layer + 2, rows, work)
    for layer in range(len(cache)):
        _multiply(encoder, model.cross.key_value[layer], rows, work)
        for row in range(rows):
            write_cell(work.out[row], cache[layer], tokens.cell[row])


@entry_point
def decode(
    model: PackedModel,
    screen: PackedScreen,
    head_shares: Floats,
    cache: Pairs,
    search: Search,
    tokens: Tokens,
    work: Scratch,
    screening: ScreenScratch,
) -> int:
    """Generate one token for every live beam. Returns how many sentences ended, as `advance` does.

    `head_shares` is (layers, heads): each head's share of the attention that is kept.
    """
    decoder, cross, slots = model.decoder, model.cross, search.slots
    rows = list_rows(slots.live, search.rows)
    for row in range(rows):
        slot, beam = search.rows.slot[row], search.rows.beam[row]
        position = slots.position[slot]
        cell = slots.ancestry[slot, beam, position]
        tokens.token[row], tokens.position[row], tokens.cell[row] = slots.cell_token[cell], position, cell
        tokens.source.line[row], tokens.source.length[row] = slot, slots.source_length[slot]
        tokens.history.line[row], tokens.history.length[row] = slot * slots.ancestry.shape[1] + beam, position + 1

    _embed(decoder, tokens, rows, work)
    for layer in range(len(cache)):
        _attend_to_self(decoder, layer, cache[layer], tokens.history, tokens, rows, work)
        _add_and_norm(decoder, 3 * layer + 1, rows, work)

        _multiply(decoder, cross.query[layer], rows, work)
        _attend(cache[layer], tokens.source, tokens, rows, work.no_bias, head_shares[layer], work)
        _multiply(decoder, cross.output[layer], rows, work)
        _add_and_norm(decoder, 3 * layer + 2, rows, work)

        _feed_forward(decoder, layer, rows, work)
        _add_and_norm(decoder, 3 * layer + 3, rows, work)
    for row in range(rows):
        take_weights(work.attention[row], tokens.source.length[row], slots.cell_attention[tokens.cell[row]])

    board, product, x, out, softmax = work.board, decoder.switches.product, work.quantized, work.out, work.softmax
    clear_candidates(search.rows, rows, softmax)
    screened = split_rows(board, product, x, rows, screen, search.rows, slots, out, work.unscreened, screening)
    unscreened = work.unscreened[: rows - screened]
    find_candidates(board, product, x, unscreened, model.projection, search.rows, slots, out, softmax)
    find_screened_candidates(board, product, x, screened, screen, search.rows, slots, out, softmax, screening)
    normalize_candidates(search.rows, rows, softmax)
    return advance(search, rows)


@kernel
def _multiply(stack: StackWeights, matrix: Packed, rows: int, work: Scratch) -> None:
    multiply_together(work.board, stack.switches.product, work.quantized, rows, matrix, work.out)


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
    stack: StackWeights, layer: int, cache: Pairs, keys: Keys, tokens: Tokens, rows: int, work: Scratch
) -> None:
    heads, _, head_dim = cache.shape
    _multiply(stack, stack.query_key_value[layer], rows, work)
    for row in range(rows):
        write_cell(work.out[row, heads * head_dim :], cache, tokens.cell[row])
    _attend(cache, keys, tokens, rows, stack.position_bias, work.no_shares, work)
    _multiply(stack, stack.attention_output[layer], rows, work)


@kernel
def _attend(cache: Pairs, keys: Keys, tokens: Tokens, rows: int, bias: Floats, shares: Floats, work: Scratch) -> None:
    """Attend with the queries that the last product wrote, and quantise the results for the next product."""
    heads, _, head_dim = cache.shape
    attend(work.out, rows, cache, keys, tokens.source.line, tokens.position, bias, work.scores, shares, work.attention)
    for row in range(rows):
        quantize(work.out[row], heads * head_dim, work.quantized, row)


@kernel
def _feed_forward(stack: StackWeights, layer: int, rows: int, work: Scratch) -> None:
    switches = stack.switches
    _multiply(stack, stack.expand[layer], rows, work)
    for row in range(rows):
        activate(work.out[row], stack.d_ff, switches.activation, switches.gated)
        quantize(work.out[row], stack.d_ff, work.quantized, row)
    if switches.activation == RELU:
        multiply_sparse_together(work.board, switches.product, work.quantized, rows, stack.contract[layer], work.out)
    else:
        _multiply(stack, stack.contract[layer], rows, work)


@kernel
def _add_and_norm(stack: StackWeights, norm: int, rows: int, work: Scratch) -> None:
    """Add & Norm. With `norm_first`, only the next sub-layer reads the norm; otherwise it replaces the residual."""
    switches = stack.switches
    for row in range(rows):
        x = work.x[row]
        add(x, work.out[row])
        branch = work.out[row] if switches.norm_first else x
        normalize(x, stack.norms[norm], switches.norm_centred, switches.norm_eps, branch)
        quantize(branch, len(x), work.quantized, row)
