"""Converting the UTF-8 byte offsets that parsers in C and Rust report into Python's character offsets."""

from collections.abc import Callable
from itertools import accumulate

BLOCK_BYTES = 256
CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def make_offset_converter(utf8: bytes) -> Callable[[int], int]:
    if utf8.isascii():
        return int

    def count_between(start: int, end: int) -> int:
        return len(utf8[start:end].translate(None, CONTINUATION_BYTES))

    before = [0, *accumulate(count_between(start, start + BLOCK_BYTES) for start in range(0, len(utf8), BLOCK_BYTES))]
    return lambda offset: before[offset // BLOCK_BYTES] + count_between(offset - offset % BLOCK_BYTES, offset)
