"""The host's side of the search: read each step's report, and rebuild the hypotheses of sentences that end."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman_model.backends.cuda.tables import PADDING, Rows
from dragoman_model.compiled import Ints
from dragoman_model.decoding.interface import Sentence


class Ending(NamedTuple):
    """The last step of a finished hypothesis."""

    cell: int
    token: int
    length: int
    log_probability: float  # of the token
    score: float


class Paths(NamedTuple):
    """Finished hypotheses, end to end. Each field has one entry for each of their tokens."""

    cells: Ints  # the cell that was read in the step that wrote the token
    tokens: list[int]
    log_probabilities: list[float]


class ReportReader:
    """Rebuilds hypotheses from reports. Each cell points to the one before it, so a hypothesis is a path to the root.

    NumPy handles all the rows that continue at once, and follows the paths of all that end in a step together.
    """

    def __init__(self, cells: int) -> None:
        self._token, self._previous = np.zeros(cells, np.int32), np.zeros(cells, np.int32)
        self._log_probability = np.zeros(cells, np.float32)
        self._endings: dict[int, list[Ending]] = {}  # by slot

    def read(self, report: Ints, ignored: set[int]) -> list[int]:
        """Record a report (the fields of `Rows`, rows), and return the slots that ended, except those in `ignored`."""
        rows = dict(zip(Rows._fields, report, strict=True))
        cells = rows["cell"].astype(np.intp)  # NumPy would convert any other type in each of the three uses
        self._token[cells], self._previous[cells] = rows["token"], rows["previous_cell"]
        self._log_probability[cells] = rows["log_probability"].view(np.float32)
        finished = np.flatnonzero(rows["final_cell"] != PADDING)
        floats = rows["final_log_probability"].view(np.float32), rows["final_score"].view(np.float32)
        columns = rows["final_cell"], rows["final_token"], rows["position"] + 1, *floats
        endings = map(Ending, *(column[finished].tolist() for column in columns))
        for slot, ending in zip(rows["slot"][finished].tolist(), endings, strict=True):
            if slot not in ignored:
                self._endings.setdefault(slot, []).append(ending)
        return [slot for slot in rows["slot"][rows["ended"] != 0].tolist() if slot not in ignored]

    def best_endings(self, slot: int, sentence: Sentence) -> list[Ending]:
        """Return the endings of a sentence that is over, best first: one for each beam that was not spare."""
        endings = [ending for ending in self._endings.get(slot, []) if math.isfinite(ending.score)]
        if len(endings) < (1 if sentence.next_tokens else sentence.beam_size):
            raise FloatingPointError("the model's scores are not finite; if it runs in fp16, use bf16 or fp32")
        return sorted(endings, key=lambda ending: -ending.score / ending.length)[: sentence.beam_size]

    def forget(self, slot: int) -> None:
        self._endings.pop(slot, None)

    def trace(self, endings: Sequence[Ending]) -> Paths:
        """Follow all the endings back to their roots, one position at a time."""
        last_cells, last_tokens, lengths, last_log_probabilities, _ = map(np.array, zip(*endings, strict=True))
        longest = lengths.max()
        backwards = [last_cells]
        for _ in range(longest - 1):
            backwards.append(self._previous.take(backwards[-1]))  # past a root, it reads cells that are dropped below
        padded = np.array(backwards[::-1], np.int32).T  # (endings, longest), with the padding on the left
        cells = padded[np.arange(longest) >= longest - lengths[:, None]]
        # A token is stored in the cell of the next step. The last token has none, so its ending holds it.
        next_cells, ends = np.append(cells[1:], 0), lengths.cumsum() - 1
        tokens, log_probabilities = self._token.take(next_cells), self._log_probability.take(next_cells)
        tokens[ends], log_probabilities[ends] = last_tokens, last_log_probabilities
        return Paths(cells, tokens.tolist(), log_probabilities.tolist())
