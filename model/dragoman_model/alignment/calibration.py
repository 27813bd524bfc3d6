"""Measure what a model's grounding and confidence look like when it goes wrong, with a test that needs no gold data.

The model translates random lists of common words. It is then fed, for each list, its translation of another list,
which is what an invented translation looks like from inside. Its confidence on the lists shows how sure it is of
nonsense.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from dragoman_model.alignment.grounding import Grounding
from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.attention import padding_mask
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.checkpoint import Checkpoint, Direction
from dragoman_model.compiled import Floats
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence
from dragoman_model.streaming import StreamedFp32
from dragoman_model.transformer import AttentionKind

LISTS_FOR_GROUNDING, LISTS_FOR_CONFIDENCE, WORDS_IN_A_LIST = 16, 64, 6
MAX_TARGET_TOKENS = 14


class Calibration:
    """The test for one direction of a model. It runs the readable model in fp32, so every device gets one result."""

    def __init__(
        self, checkpoint: Checkpoint, direction: Direction, aligning: AligningHeads, words: Sequence[str]
    ) -> None:
        self._tokenizer, self._direction, self._aligning = checkpoint.tokenizer, direction, aligning
        self._model, self._words, self._chance = checkpoint.map_model(), words, random.Random(0)

    def measure_grounding(self) -> tuple[Floats, Floats]:
        """Return the grounding of the model's own translations, and of those of other lists: two of (lists)."""
        sentences = self._make_lists(LISTS_FOR_GROUNDING)
        own = self._decode(sentences)
        of_own = (
            Grounding.of(hypothesis, sentence.source, self._tokenizer, self._direction)
            for sentence, hypothesis in zip(sentences, own, strict=True)
        )
        of_others = self._feed([each.source for each in sentences], [each.tokens[:-1] for each in (*own[1:], own[0])])
        return np.array([each.mean() for each in of_own]), np.array([each.mean() for each in of_others])

    def measure_confidence(self) -> Floats:
        """Return the model's confidence in its translation of each of some lists: (lists)."""
        translations = self._decode(self._make_lists(LISTS_FOR_CONFIDENCE))
        return np.array([math.exp(each.log_probability / (len(each.tokens) - each.forced)) for each in translations])

    def _make_lists(self, count: int) -> list[Sentence]:
        max_length, sentences = self._model.config.max_length, []
        for _ in range(count):
            words = " ".join(self._chance.choices(self._words, k=WORDS_IN_A_LIST))
            source = self._tokenizer.encode_source(f"{words[0].upper()}{words[1:]}.", self._direction)
            sentence = self._direction.make_sentence([*source[:-1][: max_length - 1], source[-1]], 1, max_length)
            sentences.append(replace(sentence, cap=min(sentence.cap, MAX_TARGET_TOKENS)))
        return sentences

    def _decode(self, sentences: Sequence[Sentence]) -> list[Hypothesis]:
        capacity = Capacity(len(sentences), sum(sentence.blocks for sentence in sentences))
        with StreamedFp32():
            backend = PyTorchBackend(self._model, self._tokenizer.special, capacity, self._aligning)
            return [best for best, *_ in decode_all(backend, sentences)]

    def _feed(self, sources: Sequence[Sequence[int]], targets: Sequence[list[int]]) -> Iterator[Grounding]:
        """Yield the grounding of each target, which has no end token, in its source. One pass reads them all."""
        tokenizer, direction, aligning = self._tokenizer, self._direction, self._aligning
        shares, by_layer = torch.from_numpy(aligning.shares(self._model.config)), list[Tensor]()

        def keep(kind: AttentionKind, layer: int, weights: Tensor) -> None:
            if kind == "cross":
                by_layer.append(torch.einsum("h,bhts->bts", shares[layer], weights))

        mask = padding_mask(_pad([[1] * len(source) for source in sources]).bool())
        with StreamedFp32(), torch.inference_mode():
            memory = self._model.encoder(_pad(sources), mask)
            self._model.decoder(_pad([[tokenizer.special.start, *target] for target in targets]), memory, mask, keep)
        attention = torch.stack(by_layer).sum(0)[:, int(aligning.step == "input") :].numpy()  # (batch, target, source)
        for weights, source, target in zip(attention, sources, targets, strict=True):
            rows, columns = (
                slice(len(direction.target_prefix), len(target)),
                slice(len(direction.prefix), len(source) - 1),
            )
            yield Grounding(
                weights[rows, columns], tokenizer.target.spell(target[rows]), tokenizer.source.spell(source[columns])
            )


def _pad(rows: Sequence[Sequence[int]]) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
