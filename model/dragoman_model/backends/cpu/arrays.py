"""The kinds of array that kernels pass to each other."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dragoman_model.compiled import Floats, Ints

CACHE_LINE = 64

BFloats = NDArray[np.uint16]  # bfloat16, which NumPy does not have
Cells = NDArray[np.uint32]  # unsigned, since Numba's check for a negative index is slow in an inner loop
Pairs = NDArray[np.uint32]  # of bfloat16s, the first in the upper half


class Quantized(NamedTuple):
    """Activations in 8 bits: x = (value - zero) * scale. Each row has its own range, so no row affects another."""

    values: NDArray[np.uint8]  # (rows, width or more)
    scale: Floats  # (rows)
    zero: Ints  # (rows)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return an array of zeros that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def new_quantized(rows: int, width: int) -> Quantized:
    return Quantized(aligned_zeros((rows, width), np.uint8), np.zeros(rows, np.float32), np.zeros(rows, np.int32))
