"""Bring the attention of finished hypotheses from the GPU to the host. No other attention is ever copied."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dragoman_model.backends.cuda.reports import Path
from dragoman_model.backends.cuda.tables import staged
from dragoman_model.decoding.attention_rows import Step, rows_by_token
from dragoman_model.decoding.interface import Hypothesis


class EndedSentence(NamedTuple):
    source_length: int
    paths: list[Path]


class PendingResults:
    """The sentences that ended in one step. Making it queues the copy of their attention, and waits for nothing."""

    def __init__(self, ended: Mapping[int, EndedSentence], attention: Tensor, step: Step) -> None:
        """`ended` is by ticket, and `attention` is the GPU's table (cells, max_length)."""
        self._ended, self._step = ended, step
        self.tickets = set(ended)  # those whose results are still wanted
        if ended:
            cells = np.concatenate([path.cells for sentence in ended.values() for path in sentence.paths])
            longest = max(sentence.source_length for sentence in ended.values())
            rows = attention[:, :longest].index_select(
                0, staged(cells, attention.device).to(attention.device, non_blocking=True)
            )
            self._rows = torch.empty(rows.shape, dtype=rows.dtype, pin_memory=rows.is_cuda)
            self._rows.copy_(rows, non_blocking=True)

    def complete(self) -> dict[int, list[Hypothesis]]:
        """Return each wanted sentence's hypotheses, with their attention. The copy must have arrived."""
        results: dict[int, list[Hypothesis]] = {}
        start = 0
        for ticket, (source_length, paths) in self._ended.items():
            results[ticket] = []
            for hypothesis, cells in paths:
                by_step = self._rows.numpy()[start : start + len(cells), :source_length]
                results[ticket].append(replace(hypothesis, attention=rows_by_token(by_step, self._step)))
                start += len(cells)
        return {ticket: hypotheses for ticket, hypotheses in results.items() if ticket in self.tickets}
