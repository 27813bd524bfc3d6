"""The host's side of the search: read each step's report, and rebuild the hypotheses of sentences that end."""

import math
from typing import NamedTuple

import numpy as np

from dragoman_model.backends.cuda.tables import PADDING, Rows
from dragoman_model.compiled import Ints
from dragoman_model.decoding.interface import Hypothesis, Sentence


class Ending(NamedTuple):
    cell: int
    token: int
    length: int
    score: float


class ReportReader:
    """Rebuilds hypotheses from reports. Each cell points to the one before it, so a hypothesis is a path to the root.

    NumPy handles all the rows that continue at once. Python code runs only for those that finish.
    """

    def __init__(self, cells: int, end_token: int) -> None:
        self._token, self._previous = np.zeros(cells, np.int32), np.zeros(cells, np.int32)
        self._end_token = end_token
        self._endings: dict[int, list[Ending]] = {}  # by slot

    def read(self, report: Ints, ignored: set[int]) -> list[int]:
        """Record a report (the fields of `Rows`, rows), and return the slots that ended, except those in `ignored`."""
        rows = dict(zip(Rows._fields, report, strict=True))
        self._token[rows["cell"]], self._previous[rows["cell"]] = rows["token"], rows["previous_cell"]
        finished = np.flatnonzero(rows["final_cell"] != PADDING)
        scores = rows["final_score"].view(np.float32)
        columns = rows["slot"], rows["final_cell"], rows["final_token"], rows["position"], scores
        for slot, cell, token, position, score in zip(*(column[finished].tolist() for column in columns), strict=True):
            if slot not in ignored:
                self._endings.setdefault(slot, []).append(Ending(cell, token, position + 1, score))
        return [slot for slot in rows["slot"][rows["ended"] != 0].tolist() if slot not in ignored]

    def hypotheses(self, slot: int, sentence: Sentence) -> list[Hypothesis]:
        """Return one hypothesis for each beam of a sentence that has ended, best first."""
        width, forced = sentence.beam_size, len(sentence.target_prefix)
        best = sorted(self._endings.get(slot, []), key=lambda ending: -ending.score / ending.length)[:width]
        if len(best) < width or not math.isfinite(best[-1].score):
            raise FloatingPointError("the model's scores are not finite; if it runs in fp16, use bf16 or fp32")
        return [Hypothesis(self._spell(last), last.score, last.token != self._end_token, forced) for last in best]

    def forget(self, slot: int) -> None:
        self._endings.pop(slot, None)

    def _spell(self, ending: Ending) -> list[int]:
        token_of, previous = self._token.data, self._previous.data  # far quicker to index than an array
        tokens, cell = [ending.token], ending.cell
        for _ in range(ending.length - 1):
            tokens.append(token_of[cell])
            cell = previous[cell]
        return tokens[::-1]
