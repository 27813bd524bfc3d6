"""A model's aligning heads: the cross-attention heads that link words. They are found once, and then remembered."""

import threading
import weakref
from dataclasses import dataclass, field, replace

import numpy as np

from dragoman_model.alignment import score_cache
from dragoman_model.alignment.scoring import WordTest, score_heads
from dragoman_model.checkpoint import Checkpoint
from dragoman_model.compiled import Floats
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.attention_rows import Step
from dragoman_model.maps import Head
from dragoman_model.streaming import StreamedFp32

CACHE_SUBJECT = "aligning heads"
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

_by_checkpoint: dict[int, AligningHeads] = {}  # by `id`, for as long as the checkpoint lives
_by_key: dict[str, AligningHeads] = {}  # these outlast the closing and reopening of a model
_locks: dict[str, threading.Lock] = {}  # one for each key, so that a search holds up no other model


def find_aligning_heads(checkpoint: Checkpoint) -> AligningHeads:
    """Return a model's aligning heads, from memory, from the disk cache, or by a search of some seconds.

    It may be called on any thread. Only the first call for a checkpoint can block.
    """
    if id(checkpoint) not in _by_checkpoint:
        test = WordTest.of(checkpoint.tokenizer)
        key = score_cache.cache_key(checkpoint, test)
        with _locks.setdefault(key, threading.Lock()):
            if key not in _by_key:
                _by_key[key] = replace(choose_heads(_load_or_score(checkpoint, test, key)), model_key=key)
        _by_checkpoint[id(checkpoint)] = _by_key[key]
        weakref.finalize(checkpoint, _by_checkpoint.pop, id(checkpoint), None)
    return _by_checkpoint[id(checkpoint)]


def choose_heads(scores: Floats) -> AligningHeads:
    """Choose the best step and its best heads, from scores (output or input step, layers, heads)."""
    is_input = bool(scores[1].max() >= scores[0].max())
    of_step = scores[int(is_input)].flatten()
    order = np.argsort(-of_step, kind="stable")[:MOST_HEADS]
    best = float(of_step[order[0]])
    count = max(1, int((of_step[order] >= min(GOOD_SCORE, SHARE_OF_THE_BEST * best)).sum()))
    heads = sorted(divmod(index, scores.shape[2]) for index in order[:count].tolist())
    return AligningHeads(tuple(heads), "input" if is_input else "output", is_reliable=best >= GOOD_SCORE)


def _load_or_score(checkpoint: Checkpoint, test: WordTest, key: str) -> Floats:
    scores = score_cache.load(CACHE_SUBJECT, key, (2, checkpoint.config.decoder_layers, checkpoint.config.heads))
    if scores is None:
        model = checkpoint.map_model()
        with StreamedFp32():
            scores = score_heads(model, test)
        score_cache.save(CACHE_SUBJECT, key, scores)
    return scores
