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
    log_probability: float  # of the token
    score: float


class Path(NamedTuple):
    """A finished hypothesis that has no attention yet, and the cells that hold it."""

    hypothesis: Hypothesis
    cells: Ints  # (tokens): the one that each step read


class ReportReader:
    """Rebuilds hypotheses from reports. Each cell points to the one before it, so a hypothesis is a path to the root.

    NumPy handles all the rows that continue at once. Python code runs only for those that finish.
    """

    def __init__(self, cells: int, end_token: int) -> None:
        self._token, self._previous = np.zeros(cells, np.int32), np.zeros(cells, np.int32)
        self._log_probability = np.zeros(cells, np.float32)
        self._end_token = end_token
        self._endings: dict[int, list[Ending]] = {}  # by slot

    def read(self, report: Ints, ignored: set[int]) -> list[int]:
        """Record a report (the fields of `Rows`, rows), and return the slots that ended, except those in `ignored`."""
        rows = dict(zip(Rows._fields, report, strict=True))
        self._token[rows["cell"]], self._previous[rows["cell"]] = rows["token"], rows["previous_cell"]
        self._log_probability[rows["cell"]] = rows["log_probability"].view(np.float32)
        finished = np.flatnonzero(rows["final_cell"] != PADDING)
        floats = rows["final_log_probability"].view(np.float32), rows["final_score"].view(np.float32)
        columns = rows["slot"], rows["final_cell"], rows["final_token"], rows["position"] + 1, *floats
        for slot, *ending in zip(*(column[finished].tolist() for column in columns), strict=True):
            if slot not in ignored:
                self._endings.setdefault(slot, []).append(Ending(*ending))
        return [slot for slot in rows["slot"][rows["ended"] != 0].tolist() if slot not in ignored]

    def paths(self, slot: int, sentence: Sentence) -> list[Path]:
        """Return the hypotheses of a sentence that has ended, best first: one for each beam that was not spare."""
        endings = [ending for ending in self._endings.get(slot, []) if math.isfinite(ending.score)]
        if len(endings) < (1 if sentence.next_tokens else sentence.beam_size):
            raise FloatingPointError("the model's scores are not finite; if it runs in fp16, use bf16 or fp32")
        best = sorted(endings, key=lambda ending: -ending.score / ending.length)[: sentence.beam_size]
        return [self._trace(ending, len(sentence.target_prefix)) for ending in best]

    def forget(self, slot: int) -> None:
        self._endings.pop(slot, None)

    def _trace(self, ending: Ending, forced: int) -> Path:
        previous = self._previous.data  # far quicker to index than an array
        backwards = [ending.cell]
        for _ in range(ending.length - 1):
            backwards.append(previous[backwards[-1]])
        cells = np.array(backwards[::-1], np.int32)
        tokens = [*self._token[cells[1:]].tolist(), ending.token]
        by_token = [*self._log_probability[cells[1:]].tolist(), ending.log_probability]
        return Path(Hypothesis(tokens, ending.score, ending.token != self._end_token, forced, by_token), cells)
