"""Read large weights a block of rows at a time, so that a model is never whole in fp32 while it is converted.

A page of a memory-mapped file stays in the process's memory once it has been read. So each block's pages are given back
after its use, which Linux allows. They remain in the system's file cache, and are mapped again if they are read again.
"""

import ctypes
import mmap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

BLOCK_NUMBERS = 2**20  # in one block: 4 MB in fp32
ROW_MULTIPLE = 64  # every block but the last has a multiple of this many rows, so that it fills whole int8 tiles
HUGE_PAGE = 2**21  # reading one byte may map this much around it

_mappings: WeakKeyDictionary[torch.UntypedStorage, range] = WeakKeyDictionary()  # the addresses of a storage's file


def allow_page_release(tensors: Iterable[Tensor]) -> None:
    """Let `row_blocks` give back the pages of those tensors that are mapped from a file.

    They must never be written to, since a page that was given back is read from the file again.
    """
    mapped = _mapped_files()
    for tensor in tensors:
        start = tensor.data_ptr()
        if addresses := next((addresses for addresses in mapped if start in addresses), None):
            _mappings[tensor.untyped_storage()] = addresses


def row_blocks(tensor: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Yield which rows of `tensor` (rows, ...) each block has, and the block itself, in its stored type."""
    height = max(1, BLOCK_NUMBERS * len(tensor) // tensor.numel() // ROW_MULTIPLE) * ROW_MULTIPLE
    for start in range(0, len(tensor), height):
        block = tensor.detach()[start : start + height]
        yield slice(start, start + len(block)), block
        _release_pages(block)


def join_rows(tensors: Iterable[Tensor], dtype: torch.dtype, device: torch.device | None = None) -> Tensor:
    """Copy tensors (rows, ...) one below the other into a new tensor of `dtype` on `device`."""
    parts = list(tensors)
    heights = [len(part) for part in parts]
    joined = torch.empty(sum(heights), *parts[0].shape[1:], dtype=dtype, device=device)
    for part, destination in zip(parts, joined.split(heights), strict=True):
        for rows, block in row_blocks(part):
            destination[rows] = block.to(dtype)
    return joined


def linear_in_fp32(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Multiply `x` (..., inputs) in fp32 by a `weight` (outputs, inputs) of any type, and add `bias` (outputs)."""
    result = x.new_empty(*x.shape[:-1], len(weight))
    for rows, block in row_blocks(weight):
        result[..., rows] = functional.linear(x, block.float(), None if bias is None else bias[rows])
    return result


class StreamedFp32(TorchFunctionMode):
    """In this context, a model whose matrices are in their stored type computes in fp32, one block at a time."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = (linear_in_fp32 if func is functional.linear else func)(*args, **(kwargs or {}))
        return result.float() if func is functional.embedding else result


def _mapped_files() -> list[range]:
    """Return the addresses at which this process has mapped files, or none on a system other than Linux."""
    try:
        lines = [line.split() for line in Path("/proc/self/maps").read_bytes().splitlines()]
    except OSError:
        return []
    spans = (fields[0].split(b"-") for fields in lines if int(fields[4]))  # memory with no file has the inode 0
    return [range(int(start, 16), int(end, 16)) for start, end in spans]


def _release_pages(block: Tensor) -> None:
    if addresses := _mappings.get(block.untyped_storage()):
        start = max(addresses.start, block.data_ptr() // HUGE_PAGE * HUGE_PAGE)
        end = min(addresses.stop, -(-(block.data_ptr() + block.nbytes) // HUGE_PAGE) * HUGE_PAGE)
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
