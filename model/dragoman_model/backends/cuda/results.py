"""Bring the attention of finished hypotheses from the GPU to the host. No other attention is ever copied."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from dragoman_model.backends.cuda.reports import Ending, Paths
from dragoman_model.backends.cuda.tables import staged
from dragoman_model.decoding.attention_rows import Step, rows_by_token
from dragoman_model.decoding.interface import Hypothesis, Sentence


class EndedSentence(NamedTuple):
    sentence: Sentence
    endings: list[Ending]  # the best first


class PendingResults:
    """The sentences that ended in one step. Making it queues the copy of their attention, and waits for nothing."""

    def __init__(self, ended: Mapping[int, EndedSentence], paths: Paths, attention: Tensor) -> None:
        """`ended` is by ticket, `paths` is in the same order, and `attention` is the GPU's table (cells, source)."""
        self._ended, self._paths = ended, paths
        self.tickets = set(ended)  # those whose results are still wanted
        longest = max(len(sentence.source) for sentence, _ in ended.values())
        cells = staged(paths.cells, attention.device).to(attention.device, non_blocking=True)
        rows = attention[:, :longest].index_select(0, cells)
        self._rows = torch.empty(rows.shape, dtype=rows.dtype, pin_memory=rows.is_cuda)
        self._rows.copy_(rows, non_blocking=True)

    def complete(self, end_token: int, aligning_step: Step) -> dict[int, list[Hypothesis]]:
        """Return each wanted sentence's hypotheses, with their attention. The copy must have arrived."""
        rows, (_, tokens, log_probabilities) = self._rows.numpy(), self._paths
        results: dict[int, list[Hypothesis]] = {}
        stop = 0
        for ticket, (sentence, endings) in self._ended.items():
            source_length, forced, hypotheses = len(sentence.source), len(sentence.target_prefix), []
            for ending in endings:
                start, stop = stop, stop + ending.length
                attention = rows_by_token(rows[start:stop, :source_length], aligning_step)
                is_capped, by_token = ending.token != end_token, log_probabilities[start:stop]
                hypotheses.append(Hypothesis(tokens[start:stop], ending.score, is_capped, forced, by_token, attention))
            if ticket in self.tickets:
                results[ticket] = hypotheses
        return results
