"""The int8 backend: one worker's cache and scratch, over packed weights that all workers share."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.backends.cpu.arrays import CACHE_LINE, aligned_zeros, new_quantized
from dragoman_model.backends.cpu.attention import Keys
from dragoman_model.backends.cpu.product import padded
from dragoman_model.backends.cpu.sharing import SHIFT, help_out, new_board
from dragoman_model.backends.cpu.simd import LANES
from dragoman_model.backends.cpu.sparse import width_with_list
from dragoman_model.backends.cpu.step import Scratch, Tokens, decode, encode
from dragoman_model.backends.cpu.vocabulary import STRETCH, RunningSoftmax
from dragoman_model.backends.cpu.weights import PackedModel
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import BLOCK_SIZE, Capacity, Helpable, SpecialTokens
from dragoman_model.decoding.pooled import PooledBackend

ENCODER_ROWS = 128  # tokens encoded together: enough to pay for reading the weights, few enough to stay in the cache


class Int8Backend(PooledBackend, Helpable):
    def __init__(
        self,
        model: PackedModel,
        config: TransformerConfig,
        special: SpecialTokens,
        capacity: Capacity,
        aligning: AligningHeads,
    ) -> None:
        super().__init__(config, special, capacity, aligning.step)
        self._head_shares = aligning.shares(config)
        self.model = model
        cells = capacity.blocks * BLOCK_SIZE
        self.cache = aligned_zeros((config.decoder_layers, config.heads, cells, config.head_dim), np.uint32)
        rows, slots = max(capacity.rows, config.max_length, ENCODER_ROWS), self.search.slots
        source = Keys(slots.source_cells.view(np.uint32), *np.zeros((2, rows), np.int32))
        history = Keys(slots.ancestry.reshape(-1, config.max_length).view(np.uint32), *np.zeros((2, rows), np.int32))
        token, position, cell = np.zeros((3, rows), np.int32)
        self._tokens = Tokens(token, position, cell, source, history)
        self._scratch = _new_scratch(config, rows, capacity.rows, model.decoder.position_bias.shape)

    def recruit(self) -> Callable[[], None]:
        work = self._scratch
        product = self.model.decoder.switches.product
        return partial(help_out, work.board, int(work.board[SHIFT]), product, work.quantized, work.out)

    def dismiss(self) -> None:
        self._scratch.board[SHIFT] += 1

    def _encode(self, slots: list[int], sources: list[Sequence[int]]) -> None:
        tokens, start = self._tokens, 0
        for slot, source in zip(slots, sources, strict=True):
            if start and start + len(source) > ENCODER_ROWS:
                encode(self.model, self.cache, tokens, start, self._scratch)
                start = 0
            rows = slice(start, start + len(source))
            tokens.token[rows] = source
            tokens.position[rows] = np.arange(len(source))
            tokens.cell[rows] = self.search.slots.source_cells[slot, : len(source)]
            tokens.source.line[rows], tokens.source.length[rows] = slot, len(source)
            start = rows.stop
        encode(self.model, self.cache, tokens, start, self._scratch)

    def _decode(self) -> int:
        return decode(self.model, self._head_shares, self.cache, self.search, self._tokens, self._scratch)


def _new_scratch(config: TransformerConfig, rows: int, decoder_rows: int, bias_shape: tuple[int, ...]) -> Scratch:
    d_ff = max(config.encoder_d_ff, config.decoder_d_ff)
    widest_input = max(config.d_model, config.attention_width, width_with_list(d_ff))
    widest_output = max(config.d_model, 3 * config.attention_width, d_ff * (1 + config.gated), STRETCH)
    # Rows a power of two apart would all compete for the same sets of the CPU's cache, so each gets a spare line.
    return Scratch(
        x=aligned_zeros((rows, config.d_model), np.float32),
        quantized=new_quantized(rows, padded(widest_input) + CACHE_LINE),
        out=aligned_zeros((rows, padded(widest_output) + LANES), np.float32),
        scores=aligned_zeros((config.max_length + LANES,), np.float32),
        no_bias=aligned_zeros(bias_shape, np.float32),
        no_shares=np.zeros(config.heads, np.float32),
        attention=aligned_zeros((decoder_rows, config.max_length + LANES), np.float32),
        softmax=RunningSoftmax(*np.zeros((2, decoder_rows), np.float32)),
        board=new_board(),
    )
