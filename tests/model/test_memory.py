"""Memory is promised before it is taken, and the key-value cache takes it only as sentences are written."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

from dragoman_model.backends.cpu.arrays import aligned_zeros
from dragoman_model.backends.cpu.packing import pack_model
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.backends.cpu.weights import packed_bytes
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import Capacity, Sentence, SpecialTokens
from dragoman_model.decoding.pool import GrowingPool
from dragoman_model.transformer import Transformer

SPECIAL = SpecialTokens(start=0, end=1)


def test_blocks_are_reserved_for_the_cap_but_handed_out_as_the_search_advances():
    pool = GrowingPool(TransformerConfig(), Capacity(rows=4, blocks=20), SPECIAL)
    sentence = Sentence([5] * 10, beam_size=2, cap=100)
    [seat] = pool.seat({1: sentence})
    assert (len(seat.blocks), pool.free.blocks) == (1, 20 - 14)
    with pytest.raises(ValueError, match="do not fit"):
        pool.seat({2: sentence})
    grown_at = [position for position in range(100) if list(pool.grow(np.full(4, position, np.int32)))]
    assert (grown_at, seat.blocks) == (list(range(2, 100, 8)), list(range(14)))
    pool.vacate(1)
    assert pool.free == Capacity(rows=4, blocks=20)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's count of resident pages")
def test_a_large_array_takes_memory_only_for_the_pages_that_are_written():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    before, cache = resident_bytes(), aligned_zeros((100, 2**21), np.uint8)
    cache[:, 0] = 1
    assert resident_bytes() - before < cache.nbytes / 4


@pytest.mark.parametrize("options", [{}, {"gated": True, "share_embeddings": False, "tie_output": False}])
def test_the_size_of_packed_weights_is_known_from_the_config(options):
    def sizes(fields):
        for value in fields:
            if isinstance(value, tuple):
                yield from sizes(value)
            elif isinstance(value, np.ndarray):
                yield id(value), value.nbytes

    config = TransformerConfig(1024, 1024, 128, 4, 16, 3, 2, 256, 512, max_length=64, **options)
    packed = pack_model(Transformer(config), SPECIAL, RUNNABLE[0])
    assert packed_bytes(config) == pytest.approx(sum(dict(sizes(packed)).values()), rel=0.03)
