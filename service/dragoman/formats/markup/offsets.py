"""Parsers in C and Rust count the bytes of UTF-8, and Python counts characters."""

from collections.abc import Callable
from itertools import accumulate

BLOCK = 256
CONTINUATIONS = bytes(range(0x80, 0xC0))


def character_offsets(data: bytes) -> Callable[[int], int]:
    if data.isascii():
        return int

    def characters(start: int, end: int) -> int:
        return len(data[start:end].translate(None, CONTINUATIONS))

    before = [0, *accumulate(characters(start, start + BLOCK) for start in range(0, len(data), BLOCK))]
    return lambda at: before[at // BLOCK] + characters(at - at % BLOCK, at)
