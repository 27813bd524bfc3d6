"""Batch sentences of similar length by token count (section 5.1). A step's batch depends only on the seed."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dragoman_model.compiled import Ints
from dragoman_model.training.corpus import Example


class Batch(NamedTuple):
    source: Tensor  # (batch, source)
    is_source_token: Tensor
    target: Tensor  # (batch, target): what the decoder must write
    is_target_token: Tensor


def by_tokens(examples: Sequence[Example], most_tokens: int) -> list[list[Example]]:
    """Sort examples by length, so that they need little padding, and split them into batches. Ties keep their order.

    A batch's size in tokens is its number of rows times its longest side.
    """
    batches: list[list[Example]] = []
    for example in sorted(examples, key=lambda each: (_length(each), len(each.target) - len(each.source))):
        if not batches or (len(batches[-1]) + 1) * _length(example) > most_tokens:
            batches.append([])
        batches[-1].append(example)
    return batches


def endless_batches(examples: Sequence[Example], most_tokens: int, seed: int, skip: int) -> Iterator[list[Example]]:
    """Yield batches for ever, shuffled anew for each epoch, leaving out the first `skip`."""
    first_epoch, skip = divmod(skip, len(by_tokens(examples, most_tokens)))  # every epoch has as many
    for epoch in itertools.count(first_epoch):
        random = np.random.default_rng([seed, epoch])
        batches = by_tokens([examples[index] for index in random.permutation(len(examples))], most_tokens)
        yield from (batches[index] for index in random.permutation(len(batches))[skip:])
        skip = 0


def pad(examples: Sequence[Example], device: torch.device) -> Batch:
    def side(rows: Sequence[Ints]) -> tuple[Tensor, Tensor]:
        lengths = np.array([len(row) for row in rows])
        is_token = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.zeros(is_token.shape, np.int64)
        tokens[is_token] = np.concatenate(rows)
        return torch.from_numpy(tokens).to(device), torch.from_numpy(is_token).to(device)

    return Batch(*side([each.source for each in examples]), *side([each.target for each in examples]))


def _length(example: Example) -> int:
    return max(len(example.source), len(example.target))
