"""The questions that only the readable model can answer. They and their answers are plain data, like the engine's jobs.

Each is run on one of the engine's workers. They import PyTorch only then, since a server may never need it.
"""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dragoman.catalog.model import OpenModel
from dragoman.schemas import AttentionKind
from dragoman_model.config import Head
from dragoman_model.lazy_torch import start_torch

Arrays = dict[str, NDArray[Any]]
CANDIDATES = 5  # for each step
MAX_POSITIONS = 64


class _Translation(msgspec.Struct, tag=True):
    """A finished translation, which the model reads in one teacher-forced pass."""

    source_ids: list[int]
    target_ids: list[int]

    def list_decoder_ids(self, model: OpenModel) -> list[int]:
        return [model.checkpoint.tokenizer.special.start, *self.target_ids[:-1]]


class AttentionMaps(_Translation):
    """Some attention maps, and the probabilities of each step."""

    kinds: list[AttentionKind]
    layers: list[int]
    heads: list[int]

    def run(self, model: OpenModel) -> Arrays:
        """Return the weights (layers, heads, queries, keys) of each kind, and three arrays for the steps.

        Those are the target tokens' `probabilities` (steps), and the likeliest tokens' `candidate_ids` and
        `candidate_probabilities` (steps, candidates).
        """
        start_torch()
        from dragoman_model.maps import attention_maps, next_token_log_probabilities

        inputs = model.readable, self.source_ids, self.list_decoder_ids(model)
        maps = attention_maps(*inputs, kinds=self.kinds, layers=self.layers, heads=self.heads)
        steps = next_token_log_probabilities(*inputs, model.checkpoint.tokenizer.special.banned)
        scored = [
            (scores[token], *scores.topk(CANDIDATES)) for token, scores in zip(self.target_ids, steps, strict=True)
        ]
        return {
            **{kind: maps[kind] for kind in self.kinds},
            "probabilities": np.array([float(own.exp()) for own, _, _ in scored]),
            "candidate_probabilities": np.array([best.exp().tolist() for _, best, _ in scored]),
            "candidate_ids": np.array([ids.tolist() for _, _, ids in scored]),
        }


class MeanMap(_Translation):
    """The mean of some heads' attention maps."""

    kind: AttentionKind
    heads: list[Head]

    def run(self, model: OpenModel) -> Arrays:
        """Return the `weights` (queries, keys)."""
        start_torch()
        from dragoman_model.maps import mean_map

        decoder_ids = self.list_decoder_ids(model)
        return {"weights": mean_map(model.readable, self.source_ids, decoder_ids, self.kind, self.heads)}


class PositionTables(msgspec.Struct, tag=True):
    """How a model encodes the order of its first tokens."""

    def run(self, model: OpenModel) -> Arrays:
        start_torch()
        from dragoman_model.maps import position_tables

        return position_tables(model.readable, min(MAX_POSITIONS, model.checkpoint.config.max_length))


Inspection = AttentionMaps | MeanMap | PositionTables
