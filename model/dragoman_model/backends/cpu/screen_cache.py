"""Keep a model's screen in the disk cache, so that it is calibrated once and every start gets the same results."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from dragoman_model.array_file import Arrays
from dragoman_model.backends.cpu.screen import Fit, PackedScreen, Screen, new_screen, pack_screen, unpack_table
from dragoman_model.backends.cpu.screen_calibration import Calibrated, Score, calibrate, find_same_tokens
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.backends.cpu.weight_cache import PACKED_WEIGHTS, find_packed, flatten, unflatten
from dragoman_model.backends.cpu.weights import PackedModel
from dragoman_model.checkpoint import Checkpoint, Direction
from dragoman_model.checkpoint.loader import choose_child
from dragoman_model.disk_cache import ArrayCache, make_key

logger = logging.getLogger(__name__)

ListWords = Callable[[], Sequence[str]]  # returns a source language's words, the commonest first

# Another CPU's product rounds the states a little differently, which does not matter to a fit.
CALIBRATIONS = ArrayCache("screen calibrations", PACKED_WEIGHTS.sources, is_portable=True)
PACKED_SCREENS = ArrayCache("packed screens", PACKED_WEIGHTS.sources)


@dataclass(frozen=True)
class _Subject:
    """The model to screen. Its weights are not pickled, since a child process can map them from the disk cache."""

    checkpoint: Checkpoint
    model: PackedModel

    def __reduce__(self) -> tuple[Any, ...]:
        return _map_subject, (self.checkpoint, self.model.decoder.switches.product)


def _map_subject(checkpoint: Checkpoint, product: int) -> _Subject:
    config, special = checkpoint.config, checkpoint.tokenizer.special
    return _Subject(checkpoint, find_packed(checkpoint.mapper(), checkpoint.digest, config, special, RUNNABLE[product]))


def find_screen(
    name: str, checkpoint: Checkpoint, model: PackedModel, directions: Mapping[Direction, ListWords]
) -> Screen | None:
    """Return a model's screen for those of the directions that it serves well, or None if there are none.

    If it is not in the disk cache, it is calibrated first, which takes from ten seconds to a few minutes.
    The functions in `directions` must be picklable.
    """
    if not directions:
        return None
    config, tokenizer, product = checkpoint.config, checkpoint.tokenizer, RUNNABLE[model.decoder.switches.product]
    subject, in_child = _Subject(checkpoint, model), choose_child(config, "numba")
    key = make_key(checkpoint.digest, config, tokenizer.special, list(directions))
    try:
        calibrated = _from_arrays(CALIBRATIONS.get(key, partial(_measure, name, subject, directions), in_child))
    except ValueError as error:  # the self-test says more of what is wrong with such a model
        logger.warning("%s is not screened, since its calibration failed (%s).", name, error)
        return None
    if not calibrated.directions:
        return None
    # An image may bring another calibration than the one that was packed before, so the key has its content.
    content = hashlib.sha256(calibrated.fit.reduce.tobytes()).hexdigest()
    arrays = PACKED_SCREENS.get(make_key(key, product.name, content), partial(_pack, subject, calibrated.fit), in_child)
    packed = unflatten(PackedScreen, arrays)
    return new_screen(packed, calibrated.directions, arrays["same_tokens"], tokenizer.special.end)


def _measure(name: str, subject: _Subject, directions: Mapping[Direction, ListWords]) -> Arrays:
    logger.info("Calibrating the vocabulary screen of %s. This is done only once.", name)
    words = {direction: list_words() for direction, list_words in directions.items()}
    calibrated = calibrate(subject.model, subject.checkpoint.config, subject.checkpoint.tokenizer, words)
    for direction, score in calibrated.scores.items():
        verdict = "screened" if score.is_good else "not screened"
        message = "%s is %s for %s: the screen missed %.2f%% of the best tokens, and changed confidence by %.3f."
        logger.info(message, name, verdict, direction, 100 * score.miss_rate, score.confidence_error)
    return _to_arrays(calibrated)


def _pack(subject: _Subject, fit: Fit) -> Arrays:
    checkpoint, model = subject.checkpoint, subject.model
    packed = pack_screen(unpack_table(model.projection), fit, RUNNABLE[model.decoder.switches.product])
    return {**dict(flatten(packed)), "same_tokens": find_same_tokens(checkpoint.tokenizer, checkpoint.config)}


def _to_arrays(calibrated: Calibrated) -> Arrays:
    scores = {"directions": list(calibrated.scores), "scores": list(calibrated.scores.values())}
    return {name: np.asarray(value) for name, value in (asdict(calibrated.fit) | scores).items()}


def _from_arrays(arrays: Arrays) -> Calibrated:
    values: dict[str, Any] = {field.name: arrays[field.name] for field in fields(Fit)}
    fit = Fit(**{name: value if value.ndim else value.item() for name, value in values.items()})
    scores = (Score(*score) for score in arrays["scores"].tolist())
    return Calibrated(fit, dict(zip(arrays["directions"].tolist(), scores, strict=True)))
