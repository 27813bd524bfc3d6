"""Write named arrays to one file, and map them back into memory without a copy.

A file has one line of JSON, which gives each array's type, shape and offset, then the arrays, and last a CRC-32 of all
that. Every array starts on a cache line, as the kernels need. safetensors allows no padding between arrays, and its
NumPy reader copies them, so it cannot serve here.
"""

import json
import mmap
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

VERSION = 1  # of the format
ALIGNMENT = 64  # bytes
CHECKSUM_BYTES = 4
READ_BYTES = 2**18  # at a time, while the checksum is computed


def write_arrays(file: BinaryIO, arrays: Arrays) -> None:
    """Write arrays of numbers or strings. An array that has several names is written once."""
    checksum = 0
    for part in _serialize(arrays):
        file.write(part)
        checksum = zlib.crc32(part, checksum)
    file.write(checksum.to_bytes(CHECKSUM_BYTES))


def map_arrays(file: BinaryIO) -> Arrays:
    """Map the arrays of a file, which may then be closed. Raise ValueError if it is damaged or of another version.

    A page takes memory only once it is read, and all processes share it. The arrays count as writable, since Numba
    would compile every kernel again for read-only ones, but no write reaches the file.
    """
    content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    if _compute_checksum(file, len(content) - CHECKSUM_BYTES).to_bytes(CHECKSUM_BYTES) != content[-CHECKSUM_BYTES:]:
        raise ValueError("its checksum is wrong")
    header = json.loads(content.readline())
    if header["version"] != VERSION:
        raise ValueError(f"its format has version {header['version']}, not {VERSION}")
    by_entry: dict[str, NDArray[Any]] = {}  # so that an array with several names is one object again
    for entry in header["arrays"].values():
        by_entry[repr(entry)] = np.ndarray(entry["shape"], entry["dtype"], content, content.tell() + entry["offset"])
    return {name: by_entry[repr(entry)] for name, entry in header["arrays"].items()}


def _serialize(arrays: Arrays) -> Iterator[bytes | memoryview]:
    distinct = {id(array): array for array in arrays.values()}
    offsets, size = {}, 0
    for identity, array in distinct.items():
        offsets[identity] = size
        size += array.nbytes + -array.nbytes % ALIGNMENT
    entries = {
        name: {"dtype": array.dtype.str, "shape": array.shape, "offset": offsets[id(array)]}
        for name, array in arrays.items()
    }
    header = json.dumps({"version": VERSION, "arrays": entries}).encode()
    yield header + b" " * (-(len(header) + 1) % ALIGNMENT) + b"\n"
    for array in distinct.values():
        yield array.ravel().view(np.uint8).data
        yield bytes(-array.nbytes % ALIGNMENT)


def _compute_checksum(file: BinaryIO, length: int) -> int:
    """Read the file itself and not its mapping, whose pages would all stay in this process's memory."""
    checksum = 0
    file.seek(0)
    for start in range(0, length, READ_BYTES):
        checksum = zlib.crc32(file.read(min(READ_BYTES, length - start)), checksum)
    return checksum
