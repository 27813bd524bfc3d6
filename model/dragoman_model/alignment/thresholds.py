"""A model's thresholds for grounding and confidence in one direction. They are measured once, and then remembered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from dragoman_model.alignment.heads import HEAD_SCORES, AligningHeads
from dragoman_model.array_file import Arrays
from dragoman_model.checkpoint import Checkpoint, Direction
from dragoman_model.checkpoint.loader import choose_child
from dragoman_model.compiled import Floats
from dragoman_model.disk_cache import ArrayCache, make_key

if TYPE_CHECKING:
    from dragoman_model.alignment.calibration import Calibration

SOURCES = (*HEAD_SCORES.sources, "alignment/thresholds.py", "alignment/calibration.py", "alignment/grounding.py")
THRESHOLDS = ArrayCache("thresholds", SOURCES, is_portable=True)
MIN_SEPARATION = 3.4  # grounding tells good from bad if a translation has this many times as much as an invention
# Where the thresholds lie on the way from the typical grounding of an invention (0) to that of a translation (1).
INVENTED_AT, DOUBTFUL_AT = 0.25, 0.5
MIN_CONFIDENCE, MAX_CONFIDENCE = 0.35, 0.5  # the range of the threshold. A good model is confident even of nonsense
NONSENSE_QUANTILE = 2 / 3


@dataclass(frozen=True)
class Thresholds:
    """Under these values, a translation is suspect. Those for grounding are 0 if it does not tell good from bad."""

    invented: float = 0  # the translation has no ground in the source
    doubtful: float = 0  # another try may do better
    confidence: float = MIN_CONFIDENCE

    @property
    def trusts_grounding(self) -> bool:
        return self.invented > 0


def find_thresholds(
    checkpoint: Checkpoint, direction: Direction, aligning: AligningHeads, list_words: Callable[[], Sequence[str]]
) -> Thresholds:
    """Return the thresholds from the disk cache, or measure them on common source words, which takes some seconds.

    `list_words` must be picklable.
    """
    key = make_key(checkpoint.digest, aligning, direction)
    measure = partial(_measure, checkpoint, direction, aligning, list_words)
    values = THRESHOLDS.get(key, measure, choose_child(checkpoint.config, "pytorch"))["values"]
    return Thresholds(*(round(value, 2) for value in values.tolist()))


def choose_grounding_thresholds(own: Floats, swapped: Floats) -> Thresholds | None:
    """Choose thresholds between the groundings of translations and of inventions, or return None if those overlap."""
    good, bad = float(np.median(own)), float(np.median(swapped))
    invented, doubtful = (bad + share * (good - bad) for share in (INVENTED_AT, DOUBTFUL_AT))
    is_apart = good >= MIN_SEPARATION * bad and np.quantile(swapped, 0.75) < invented < np.quantile(own, 0.25)
    return Thresholds(invented, doubtful) if is_apart else None


def _measure(
    checkpoint: Checkpoint, direction: Direction, aligning: AligningHeads, list_words: Callable[[], Sequence[str]]
) -> Arrays:
    from dragoman_model.alignment.calibration import Calibration  # imports PyTorch

    found = _calibrate(Calibration(checkpoint, direction, aligning, list_words()), aligning)
    return {"values": np.array([found.invented, found.doubtful, found.confidence], np.float32)}


def _calibrate(calibration: "Calibration", aligning: AligningHeads) -> Thresholds:
    """Rely on grounding if possible. Else suspect a translation that is no surer than most translations of nonsense."""
    if aligning.is_reliable and (thresholds := choose_grounding_thresholds(*calibration.measure_grounding())):
        return thresholds
    on_nonsense = np.quantile(np.nan_to_num(calibration.measure_confidence()), NONSENSE_QUANTILE)
    return Thresholds(confidence=float(np.clip(on_nonsense, MIN_CONFIDENCE, MAX_CONFIDENCE)))
