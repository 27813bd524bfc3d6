"""Keep what is derived from wordfreq's lists in the disk cache, since reading a long list takes a third of a second."""

import importlib.metadata
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

from dragoman.text import unknown_tokens
from dragoman_model.array_file import Arrays
from dragoman_model.disk_cache import ArrayCache, make_key

WORD_INDEXES = ArrayCache("word indexes", is_portable=True)


def load_or_index(key: str, index: Callable[[], bytes]) -> bytes:
    """Return what `index` does, which `unknown_tokens.py` makes from a word list. Only a first start calls it."""
    # A long list leaves the heap full of holes. The child that has just measured the pair's thresholds reads it.
    saved = WORD_INDEXES.get(make_key(key, _hash_code()), partial(_to_arrays, index), in_child="pytorch")
    return saved["content"].tobytes()


def _to_arrays(index: Callable[[], bytes]) -> Arrays:
    return {"content": np.frombuffer(index(), np.uint8)}


@cache
def _hash_code() -> str:
    return make_key(importlib.metadata.version("wordfreq"), Path(unknown_tokens.__file__).read_bytes())
