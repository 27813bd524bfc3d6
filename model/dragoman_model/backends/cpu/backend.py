"""The int8 backend: one worker's cache and scratch, over packed weights that all workers share."""

from collections.abc import Sequence

import numpy as np

from dragoman_model.backends.cpu.arrays import CACHE_LINE, aligned_zeros, new_quantized
from dragoman_model.backends.cpu.product import padded
from dragoman_model.backends.cpu.simd import LANES
from dragoman_model.backends.cpu.step import Scratch, Tokens, decode, encode
from dragoman_model.backends.cpu.vocabulary import STRETCH
from dragoman_model.backends.cpu.weights import PackedModel
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import BLOCK_SIZE, Capacity, SpecialTokens
from dragoman_model.decoding.pooled import PooledBackend

ENCODER_ROWS = 128  # tokens encoded together: enough to pay for reading the weights, few enough to stay in the cache


class Int8Backend(PooledBackend):
    def __init__(
        self, model: PackedModel, config: TransformerConfig, special: SpecialTokens, capacity: Capacity
    ) -> None:
        super().__init__(config, special, capacity)
        self.model = model
        cells = capacity.blocks * BLOCK_SIZE
        self.cache = aligned_zeros((config.decoder_layers, cells, 2 * config.attention_width), np.uint16)
        self._ancestry = self.search.slots.ancestry.reshape(-1)
        rows = max(capacity.rows, config.max_length, ENCODER_ROWS)
        self._tokens = Tokens(*np.zeros((len(Tokens._fields), rows), np.int32))
        self._scratch = _new_scratch(config, rows)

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
            tokens.first_key[rows], tokens.key_count[rows] = start, len(source)
            start = rows.stop
        encode(self.model, self.cache, tokens, start, self._scratch)

    def _decode(self) -> int:
        return decode(self.model, self.cache, self.search, self._ancestry, self._tokens, self._scratch)


def _new_scratch(config: TransformerConfig, rows: int) -> Scratch:
    d_ff = max(config.encoder_d_ff, config.decoder_d_ff)
    widest_input = max(config.d_model, config.attention_width, d_ff)
    widest_output = max(config.d_model, 3 * config.attention_width, d_ff * (1 + config.gated), STRETCH)
    score_shape = (config.heads, config.max_length + LANES)
    # Rows a power of two apart would all compete for the same sets of the CPU's cache, so each gets a spare line.
    return Scratch(
        x=aligned_zeros((rows, config.d_model), np.float32),
        quantized=new_quantized(rows, padded(widest_input) + CACHE_LINE),
        out=aligned_zeros((rows, padded(widest_output) + LANES), np.float32),
        scores=aligned_zeros(score_shape, np.float32),
        mixed=aligned_zeros((config.attention_width,), np.float32),
        no_bias=aligned_zeros(score_shape, np.float32),
        normalizer=np.zeros(rows, np.float32),
    )
