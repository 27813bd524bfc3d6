"""The int8 backend: one worker's cache and scratch, over packed weights that all workers share."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.backends.cpu.arrays import CACHE_LINE, aligned_zeros, new_quantized, release_pages
from dragoman_model.backends.cpu.attention import Keys
from dragoman_model.backends.cpu.product import padded
from dragoman_model.backends.cpu.screen import Screen, no_screen
from dragoman_model.backends.cpu.screening import ScreenScratch
from dragoman_model.backends.cpu.sharing import SHIFT, help_out, new_board
from dragoman_model.backends.cpu.simd import LANES
from dragoman_model.backends.cpu.sparse import width_with_list
from dragoman_model.backends.cpu.step import Scratch, Tokens, decode, encode
from dragoman_model.backends.cpu.vocabulary import STRETCH, RunningSoftmax
from dragoman_model.backends.cpu.weights import PackedModel
from dragoman_model.compiled import Floats
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import BLOCK_SIZE, Capacity, Helpable, Shrinkable, SpecialTokens
from dragoman_model.decoding.pooled import PooledBackend
from dragoman_model.decoding.search import NO_DROPPING, Margins

ENCODER_ROWS = 128  # tokens encoded together: enough to pay for reading the weights, few enough to stay in the cache


class Int8Backend(PooledBackend, Helpable, Shrinkable):
    def __init__(
        self,
        model: PackedModel,
        config: TransformerConfig,
        special: SpecialTokens,
        capacity: Capacity,
        aligning: AligningHeads,
        screen: Screen | None = None,
        margins: Margins = NO_DROPPING,
    ) -> None:
        super().__init__(config, special, capacity, aligning.step, margins)
        self._screen = screen or no_screen()
        self._screening = _new_screen_scratch(config, capacity.rows, self._screen.packed.rank)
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

    @property
    def screened_directions(self) -> frozenset[str]:
        return self._screen.directions

    def recruit(self) -> Callable[[], None]:
        work = self._scratch
        product = self.model.decoder.switches.product
        return partial(help_out, work.board, int(work.board[SHIFT]), product, work.quantized, work.out)

    def dismiss(self) -> None:
        self._scratch.board[SHIFT] += 1

    def shrink(self) -> None:
        release_pages(self.cache)

    def final_states(self, rows: int) -> Floats:
        """Return what the output projection read in the last step, which had `rows` rows and screened none."""
        values, scale, zero = self._scratch.quantized
        return (values[:rows, : self.config.d_model] - zero[:rows, None]).astype(np.float32) * scale[:rows, None]

    def _encode(self, slots: list[int], sources: list[Sequence[int]]) -> None:
        tokens, start = self._tokens, 0
        for slot, source in zip(slots, sources, strict=True):
            self._list_always_scored(slot, source)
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
        screen, shares = self._screen.packed, self._head_shares
        return decode(self.model, screen, shares, self.cache, self.search, self._tokens, self._scratch, self._screening)

    def _list_always_scored(self, slot: int, source: Sequence[int]) -> None:
        screen, work = self._screen, self._screening
        work.always_count[slot] = 0
        if self._pool.by_slot[slot].sentence.direction in screen.directions:
            work.always[slot, : len(source)] = screen.source_places.take(source)
            work.always[slot, len(source)], work.always_count[slot] = screen.end_place, len(source) + 1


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
        unscreened=np.zeros(decoder_rows, np.int32),
        board=new_board(),
    )


def _new_screen_scratch(config: TransformerConfig, rows: int, rank: int) -> ScreenScratch:
    return ScreenScratch(
        always=np.zeros((rows, config.max_length + 1), np.int32),
        always_count=np.zeros(rows, np.int32),
        row=np.zeros(rows, np.int32),
        state=aligned_zeros((rows, config.d_model), np.int16),
        scale=np.zeros(rows, np.float32),
        coordinates=aligned_zeros((rows, rank), np.float32),
        threshold=np.zeros(rows, np.float32),
        log_rest=np.zeros(rows, np.float32),
        places=np.zeros(STRETCH, np.int32),
        logits=aligned_zeros((STRETCH + LANES,), np.float32),
    )
