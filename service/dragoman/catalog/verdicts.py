"""Remember the verdicts of self-tests between starts: why a model failed for a pair, or "" if it passed.

A hub model's are in its record. A folder has neither a record nor a revision, so the disk cache keeps its verdicts.
"""

import numpy as np

from dragoman.catalog.model import ServedModel
from dragoman.catalog.pairs import LanguagePair
from dragoman.catalog.records import read_record, verdict_key, write_record
from dragoman_model.disk_cache import ArrayCache, make_key

FOLDER_VERDICTS = ArrayCache("verdicts")


def read_verdict(model: ServedModel, pair: LanguagePair) -> str | None:
    """Return the verdict of an earlier self-test, or None if there was none."""
    if model.revision:
        return read_record(model.name).verdicts_for(pair).get(_make_key(model))
    saved = FOLDER_VERDICTS.load(make_key(_make_key(model), pair))
    return str(saved["verdict"]) if saved else None


def write_verdict(model: ServedModel, pair: LanguagePair, verdict: str) -> None:
    if model.revision:
        record = read_record(model.name)
        record.verdicts_for(pair)[_make_key(model)] = verdict
        write_record(model.name, record)
    else:
        FOLDER_VERDICTS.save(make_key(_make_key(model), pair), {"verdict": np.array(verdict)})


def _make_key(model: ServedModel) -> str:
    return verdict_key(model.revision or model.digest, model.runtime.precision)
