"""What only a GPU can show."""

import itertools
import unittest

import torch

from benchmarks.shapes import SHAPES, random_model
from dragoman_model.backends.device import free_memory, has_bf16, is_lost, is_out_of_memory
from dragoman_model.backends.float_ladders import FLOAT_TYPES
from dragoman_model.backends.ladder import GPU_BACKENDS
from dragoman_model.backends.probe import probe
from dragoman_model.backends.runtime import prepare
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity, Sentence
from tests.cuda.models import CONFIGS, assert_conforms, blueprint

CARD = torch.device("cuda", 0)


class OnTheCard(unittest.TestCase):
    def test_every_rung_conforms(self):
        precisions = ["fp32", "bf16" if has_bf16(CARD) else "fp16"]
        for name, precision, rung in itertools.product(CONFIGS, precisions, GPU_BACKENDS):
            assert_conforms(self, name, precision, CARD, rung)

    def test_full_sized_models_stay_on_the_top_rung_of_every_card(self):
        for shape, index in itertools.product(("base", "t5-small"), range(torch.cuda.device_count())):
            ladder = prepare(random_model(shape, SHAPES[shape]), torch.device("cuda", index), "auto").ladder
            ladder.new_backend(Capacity(1024, 4096))
            assert not ladder.fallbacks, ladder.fallbacks

    def test_cells_past_the_range_of_32_bits(self):
        model = random_model("base", SHAPES["base"])
        if free_memory(CARD) < 12 * 10**9:
            self.skipTest("it needs 12 GB")
        runtime = prepare(model, CARD, "auto")
        backend = runtime.ladder.new_backend(Capacity(16, 24_000))
        assert (runtime.ladder.fallbacks, backend.cache.numel() > 2**31) == ([], True)
        backend._pool._free_blocks.reverse()
        probe(backend, model.build(), model.special, FLOAT_TYPES[runtime.precision], model.find_heads())

    def test_a_round_waits_for_nothing_but_the_last_report(self):
        for rung in GPU_BACKENDS[:2]:
            backend = prepare(blueprint("marian"), CARD, "auto", rung).ladder.new_backend(Capacity(32, 100))
            torch.cuda.set_sync_debug_mode("error")  # it counts waits for a stream, and not those for an event
            try:
                decode_all(backend, [Sentence([5] * 9, 4, 8)] * 12, per_step=2)
                with self.assertRaises(RuntimeError):
                    backend.tables.report.cpu()
            finally:
                torch.cuda.set_sync_debug_mode("default")

    def test_running_out_of_memory_leaves_the_card_usable(self):
        with self.assertRaises(RuntimeError) as caught:
            torch.empty(2**42, dtype=torch.uint8, device=CARD)
        assert is_out_of_memory(caught.exception)
        assert not is_lost(CARD)
