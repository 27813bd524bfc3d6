"""The kinds of array that kernels pass to each other."""

import math
import mmap
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dragoman_model.compiled import Floats, Ints

CACHE_LINE = 64
MIN_MAPPED_BYTES = 2**22  # from this size on, NumPy would ask for huge pages

BFloats = NDArray[np.uint16]  # bfloat16, which NumPy does not have
Cells = NDArray[np.uint32]  # unsigned, since Numba's check for a negative index is slow in an inner loop
Pairs = NDArray[np.uint32]  # of bfloat16s, the first in the upper half


class Quantized(NamedTuple):
    """Activations in 8 bits: x = (value - zero) * scale. Each row has its own range, so no row affects another."""

    values: NDArray[np.uint8]  # (rows, width or more)
    scale: Floats  # (rows)
    zero: Ints  # (rows)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return an array of zeros that starts on a cache line. A large one takes memory only for the pages written."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size >= MIN_MAPPED_BYTES:
        return np.ndarray(shape, dtype, _map_small_pages(size))
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def release_pages(array: NDArray[Any]) -> None:
    """Give back the memory of a large array from `aligned_zeros`. Its content is lost, but it can be written again."""
    if isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.base.madvise(mmap.MADV_DONTNEED)


def _map_small_pages(size: int) -> mmap.mmap:
    """Map zeros in small pages. With huge ones, a first sentence would take 2 MB for each head of each layer."""
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # this system has no huge pages
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return memory


def new_quantized(rows: int, width: int) -> Quantized:
    return Quantized(aligned_zeros((rows, width), np.uint8), np.zeros(rows, np.float32), np.zeros(rows, np.int32))
