"""The readable model, stepped one token at a time over the block pool."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from dragoman_model.alignment.heads import FIRST_HEAD, AligningHeads
from dragoman_model.attention import padding_mask
from dragoman_model.backends.pytorch.precision import exact_logits
from dragoman_model.compiled import Ints
from dragoman_model.decoding import search
from dragoman_model.decoding.interface import BLOCK_SIZE, Capacity, SpecialTokens
from dragoman_model.decoding.pooled import PooledBackend
from dragoman_model.transformer import Transformer

ROWS_AT_ONCE = 128  # each row's keys and values are copied out, padded to the longest: up to 3 MB for one layer


class PyTorchBackend(PooledBackend):
    def __init__(
        self, model: Transformer, special: SpecialTokens, capacity: Capacity, aligning: AligningHeads = FIRST_HEAD
    ) -> None:
        config, weight = model.config, model.output.weight
        super().__init__(config, special, capacity, aligning.step)
        self._head_shares = aligning.shares(config)
        self.model = model
        self.device = weight.device
        # (layers, cells, key or value, heads, head_dim)
        self.cache = weight.new_empty(
            config.decoder_layers, capacity.blocks * BLOCK_SIZE, 2, config.heads, config.head_dim
        )
        self._banned = self._tensor(special.banned)
        self._shares_on_device = torch.from_numpy(self._head_shares).to(self.device)

    @torch.inference_mode()
    def _encode(self, slots: list[int], sources: list[Sequence[int]]) -> None:
        # One sentence at a time: this needs no padding, and a sentence has enough tokens to fill a matrix product.
        for slot, source in zip(slots, sources, strict=True):
            memory = self.model.encoder(self._tensor([source]), torch.zeros(1, 1, 1, len(source), device=self.device))
            cells = self._tensor(self.search.slots.source_cells[slot, None, : len(source)])
            for index, layer in enumerate(self.model.decoder.layers):
                self._write(index, cells, *layer.cross_attention.keys_and_values(memory))

    @torch.inference_mode()
    def _decode(self) -> int:
        rows = self.search.rows
        count = search.list_rows(self.search.slots.live, rows)
        parts = [slice(start, min(start + ROWS_AT_ONCE, count)) for start in range(0, count, ROWS_AT_ONCE)]
        newest = torch.cat([self._read_newest_tokens(rows.slot[part], rows.beam[part]) for part in parts])
        logits = exact_logits(self.model, newest)
        log_probabilities = logits.index_fill_(1, self._banned, -torch.inf).log_softmax(dim=1)
        self._restrict(log_probabilities, rows.slot[:count])
        best = log_probabilities.topk(search.CANDIDATES)
        rows.tokens[:count] = best.indices.cpu().numpy()
        rows.log_probabilities[:count] = best.values.cpu().numpy()
        return search.advance(self.search, count)

    def _restrict(self, log_probabilities: Tensor, row_slot: Ints) -> None:
        """Hide from `log_probabilities` (rows, vocabulary) the tokens that a row's `next_tokens` rule out."""
        slots = self.search.slots
        for row in np.flatnonzero(slots.next_token_count[row_slot]).tolist():
            if count := search.count_allowed(slots, int(row_slot[row])):
                allowed = self._tensor(slots.next_tokens[row_slot[row], :count])
                kept = log_probabilities[row, allowed]
                log_probabilities[row].fill_(-torch.inf)[allowed] = kept

    def _read_newest_tokens(self, row_slot: Ints, row_beam: Ints) -> Tensor:
        """Run the decoder on the newest token of each row, and keep its attention: two of (rows) -> (rows, d_model)."""
        slots, decoder = self.search.slots, self.model.decoder
        position = slots.position[row_slot]
        newest = slots.ancestry[row_slot, row_beam, position]
        new_cells, positions = self._tensor(newest[:, None]), self._tensor(position[:, None])
        history, mask = self._padded(slots.ancestry[row_slot, row_beam, : position.max() + 1], position + 1)
        mask = decoder.with_position_bias(mask, positions, torch.arange(history.shape[1], device=self.device))

        # For cross-attention a sentence's beams are the queries of one batch entry, so its source is read once.
        sentences, row_sentence = np.unique(row_slot, return_inverse=True)
        lengths = slots.source_length[sentences]
        source, source_mask = self._padded(slots.source_cells[sentences, : lengths.max()], lengths)
        place = self._tensor(row_sentence), self._tensor(row_beam)

        x = decoder.embed(self._tensor(slots.cell_token[newest][:, None]), positions)  # (rows, 1, d_model)
        by_sentence = x.new_zeros(len(sentences), int(row_beam.max()) + 1, self.config.d_model)
        attention = x.new_zeros(*by_sentence.shape[:2], source.shape[1])  # (sentences, beams, source)
        for index, layer in enumerate(decoder.layers):
            branch = layer.self_residual.branch(x)
            self._write(index, new_cells, *layer.self_attention.keys_and_values(branch))
            update, _ = layer.self_attention(branch, *self._read(index, history), mask)
            by_sentence[place] = layer.self_residual.join(x, update)[:, 0]
            informed, weights = layer.attend_to_source(by_sentence, *self._read(index, source), source_mask)
            x = layer.transform(informed[place][:, None])
            if self._head_shares[index].any():
                attention += torch.einsum("h,shbk->sbk", self._shares_on_device[index], weights)
        in_bytes = (255 * attention[place].sqrt()).round().to(torch.uint8)
        slots.cell_attention[newest, : source.shape[1]] = in_bytes.cpu().numpy()
        result: Tensor = decoder.final_norm(x[:, 0])
        return result

    def _write(self, layer: int, cells: Tensor, key: Tensor, value: Tensor) -> None:
        """`cells` is (batch, length); `key` and `value` are (batch, heads, length, head_dim)."""
        self.cache[layer, cells] = torch.stack([key.transpose(1, 2), value.transpose(1, 2)], dim=2).to(self.cache.dtype)

    def _read(self, layer: int, cells: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, length) -> keys and values, each (batch, heads, length, head_dim)."""
        key, value = self.cache[layer, cells].float().permute(2, 0, 3, 1, 4)
        return key, value

    def _padded(self, cells: Ints, lengths: Ints) -> tuple[Tensor, Tensor]:
        """Pad cells (batch, longest) beyond `lengths` (batch), and return them with their mask (batch, 1, 1, longest).

        Padding repeats the first cell, since one that was never written may hold NaN, which no mask can hide.
        """
        counts = np.arange(cells.shape[1]) < lengths[:, None]
        return self._tensor(np.where(counts, cells, cells[:, :1])), padding_mask(self._tensor(counts).bool())

    def _tensor(self, integers: ArrayLike) -> Tensor:
        return torch.from_numpy(np.asarray(integers, dtype=np.int64)).to(self.device)
