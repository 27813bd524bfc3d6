"""A model's aligning heads: the cross-attention heads that link words. They are found once, and then remembered."""

import threading
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from dragoman_model.array_file import Arrays
from dragoman_model.checkpoint import Checkpoint
from dragoman_model.checkpoint.loader import choose_child
from dragoman_model.compiled import Floats
from dragoman_model.config import Head, TransformerConfig
from dragoman_model.decoding.attention_rows import Step
from dragoman_model.disk_cache import ArrayCache

# The sources are the readable model, its loader, and the test.
HEAD_SCORES = ArrayCache("aligning heads", ("*.py", "checkpoint/*.py", "alignment/scoring.py"), is_portable=True)
GOOD_SCORE, MOST_HEADS = 0.1, 12
SHARE_OF_THE_BEST = 0.4  # of the best score: the threshold in a model with few good scores or none


@dataclass(frozen=True)
class AligningHeads:
    """The heads whose mean attention links a model's target tokens to its source tokens."""

    heads: tuple[Head, ...]
    step: Step
    is_reliable: bool = True  # false if no head has a good score, so that these are only the best of a poor lot
    model_key: str = field(default="", compare=False)  # identifies the model in the disk cache

    def shares(self, config: TransformerConfig) -> Floats:
        """Return each head's share of the mean, which is 0 for one that does not align: (layers, heads)."""
        shares = np.zeros((config.decoder_layers, config.heads), np.float32)
        for head in self.heads:
            shares[head] = 1 / len(self.heads)
        return shares


FIRST_HEAD = AligningHeads(((0, 0),), "output", is_reliable=False)
"""Stands in for the aligning heads where no caller reads the attention, as in training."""

_by_key: dict[str, AligningHeads] = {}  # these outlast the closing and reopening of a model
_locks: dict[str, threading.Lock] = {}  # one for each key, so that a search holds up no other model


def find_aligning_heads(checkpoint: Checkpoint) -> AligningHeads:
    """Return a model's aligning heads, from memory, from the disk cache, or by a search of some seconds.

    It may be called on any thread. Only the first call for a checkpoint can block.
    """
    key, in_child = checkpoint.digest, choose_child(checkpoint.config, "pytorch")
    with _locks.setdefault(key, threading.Lock()):
        if key not in _by_key:
            scores = HEAD_SCORES.get(key, partial(_search, checkpoint), in_child)["scores"]
            _by_key[key] = replace(choose_heads(scores), model_key=key)
    return _by_key[key]


def choose_heads(scores: Floats) -> AligningHeads:
    """Choose the best step and its best heads, from scores (output or input step, layers, heads)."""
    is_input = bool(scores[1].max() >= scores[0].max())
    of_step = scores[int(is_input)].flatten()
    order = np.argsort(-of_step, kind="stable")[:MOST_HEADS]
    best = float(of_step[order[0]])
    count = max(1, int((of_step[order] >= min(GOOD_SCORE, SHARE_OF_THE_BEST * best)).sum()))
    heads = sorted(divmod(index, scores.shape[2]) for index in order[:count].tolist())
    return AligningHeads(tuple(heads), "input" if is_input else "output", is_reliable=best >= GOOD_SCORE)


def _search(checkpoint: Checkpoint) -> Arrays:
    from dragoman_model.alignment.scoring import score_checkpoint  # imports PyTorch

    return {"scores": score_checkpoint(checkpoint)}
