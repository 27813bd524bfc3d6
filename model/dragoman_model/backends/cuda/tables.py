"""The state that stays on the GPU from one step to the next, apart from the weights. Its addresses never change.

The terms are those of `decoding/search.py`, with one difference: a sentence has all its rows from its first step, when
the spare ones score minus infinity. So the host knows how many rows a step can have without asking the GPU.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import BLOCK_SIZE, MAX_BEAM, MAX_NEXT_TOKENS, Capacity, most_blocks

PADDING = -1  # the slot of a row that only fills its bucket
SMALLEST_BUCKET = 16


class Slots(NamedTuple):
    """The sentences, in int32. They are columns of one table, so that the host admits any number with one copy."""

    width: Tensor  # 0 in a slot that is free or has ended
    cap: Tensor
    source_length: Tensor
    position: Tensor  # of the token that the decoder reads next
    prefix_length: Tensor  # of the target prefix
    next_token_count: Tensor  # 0 if any token may follow the target prefix
    blocks: Tensor  # (any, slots): a sentence's blocks, then its target prefix, then its next tokens in rising order


class Beams(NamedTuple):
    """Every table is (slots, MAX_BEAM) unless it says otherwise. None is read at position 0, so none needs clearing."""

    token: Tensor  # what the decoder reads next
    log_probability: Tensor  # of that token
    score: Tensor  # summed log-probability
    best_finished: Tensor  # the mean log-probabilities of the sentence's best finished hypotheses
    ancestry: Tensor  # (slots, MAX_BEAM, max_length): the cell of each earlier position


class Rows(NamedTuple):
    """One step's rows, a sentence's beams side by side. Together they are the report, which the host gets each step."""

    slot: Tensor
    beam: Tensor
    position: Tensor
    token: Tensor
    cell: Tensor  # where the token's keys and values go; the spare cell for padding
    previous_cell: Tensor
    log_probability: Tensor  # of the token; float32, in the bits of an int32
    # A step finishes up to `width` of a sentence's hypotheses, and reports each in any one of its rows.
    final_cell: Tensor  # the last that the hypothesis read, or PADDING for none
    final_token: Tensor
    final_log_probability: Tensor  # of that token; this and the score are float32 too
    final_score: Tensor
    ended: Tensor  # 1 in the first row of a sentence that is over


class Sources(NamedTuple):
    """The encoder's input: sentences end to end, in int64 (tokens). Each token of padding is a sentence of its own."""

    token: Tensor
    position: Tensor
    length: Tensor  # of the token's sentence
    cell: Tensor


class Tables:
    def __init__(self, config: TransformerConfig, capacity: Capacity, dtype: torch.dtype, device: torch.device) -> None:
        def zeros(*shape: int, kind: torch.dtype = torch.int32) -> Tensor:
            return torch.zeros(shape, dtype=kind, device=device)

        count = buckets(capacity.rows)[-1]  # of slots and of rows
        self.spare_cell = capacity.blocks * BLOCK_SIZE  # padding writes here, and nothing reads it
        # (cells, layers, keys then values)
        self.cache = torch.empty(
            self.spare_cell + 1, config.decoder_layers, 2 * config.attention_width, dtype=dtype, device=device
        )
        # (cells, source): the aligning heads' attention in the step that read each cell's token, a byte for each weight
        self.attention = zeros(self.spare_cell + 1, config.max_length, kind=torch.uint8)
        fields = len(Slots._fields) - 1
        self.seating = zeros(fields + most_blocks(config.max_length) + config.max_length + MAX_NEXT_TOKENS, count)
        self.slots = Slots._make([*self.seating[:fields], self.seating[fields:]])
        self.beams = Beams(
            token=zeros(count, MAX_BEAM),
            log_probability=zeros(count, MAX_BEAM, kind=torch.float32),
            score=zeros(count, MAX_BEAM, kind=torch.float32),
            best_finished=zeros(count, MAX_BEAM, kind=torch.float32),
            ancestry=zeros(count, MAX_BEAM, config.max_length),
        )
        self.report = zeros(len(Rows._fields), count)

    def rows(self, bucket: int) -> Rows:
        return Rows(*self.report[:, :bucket])


def staged(array: NDArray[np.integer], device: torch.device) -> Tensor:
    """Put an array in pinned memory, so that copying it to a GPU does not block. PyTorch frees it afterwards."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory() if device.type == "cuda" else tensor


def buckets(largest: int) -> list[int]:
    """The sizes that work is padded to, up to the first that holds `largest`: 16, 32, 64, 128, 192, 256, 384, 512..."""
    sizes = [SMALLEST_BUCKET]
    while (size := sizes[-1]) < largest:
        sizes.append(2 * size if size < 128 else size * 3 // 2 if size.bit_count() == 1 else size * 4 // 3)
    return sizes
