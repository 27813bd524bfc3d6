"""What only a GPU can show. Under Triton's interpreter it is a rehearsal: the same lines, small, on the stand-in."""

import itertools
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from unittest import mock

import torch
import triton

from benchmarks.shapes import SHAPES, random_model
from dragoman_model.backends import probe
from dragoman_model.backends.cuda import graphs
from dragoman_model.backends.device import Device, free_memory, has_bf16, is_lost, is_out_of_memory
from dragoman_model.backends.float_ladders import gpu_ladder
from dragoman_model.backends.ladder import GPU_BACKENDS
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity, Sentence
from tests.cuda.models import CONFIGS, assert_conforms, blueprint
from tests.cuda.stand_in import StandInCuda
from tests.support.conformance import CHECKS

IS_REHEARSAL = triton.knobs.runtime.interpret
NAME = Device("cuda:0")
CARD = torch.device("cpu" if IS_REHEARSAL else NAME)


def setUpModule():
    if IS_REHEARSAL:
        unittest.enterModuleContext(StandInCuda())
        unittest.enterModuleContext(mock.patch.multiple(probe, LONG=(3, 1, 2), SHORT=[(2, 2, 2)] * 3))


def full_sized(shape):
    return blueprint("marian") if IS_REHEARSAL else random_model(shape, SHAPES[shape])


def usual_type(card):
    return torch.bfloat16 if has_bf16(card) else torch.float32


def build(model, capacity, card=CARD, rung=GPU_BACKENDS[0]):
    ladder = gpu_ladder(model, usual_type(card), card, rung)
    backend = ladder.new_backend(capacity)
    assert not ladder.fallbacks, ladder.fallbacks
    return backend


def conformance_of(name):
    """Make a class for each family, so that each compiles its kernels in a process of its own."""

    class Conformance(unittest.TestCase):
        def test_every_rung(self):
            if IS_REHEARSAL and name != "marian":
                self.skipTest("one family rehearses these lines, and `check_interpreted` has the others")
            cases = list(itertools.product(["bf16" if has_bf16(CARD) else "fp16", "fp32"], GPU_BACKENDS))
            for precision, rung in cases[:1] if IS_REHEARSAL else cases:
                assert_conforms(self, name, precision, CARD, rung, CHECKS[:1] if IS_REHEARSAL else CHECKS)

    return Conformance


Marian, T5, GatedT5, M2M100 = map(conformance_of, CONFIGS)


class FullSize(unittest.TestCase):
    def test_models_stay_on_the_top_rung_of_every_card(self):
        for shape, index in itertools.product(("base", "t5-small"), range(torch.cuda.device_count())):
            capacity = Capacity(4, 10) if IS_REHEARSAL else Capacity(1024, 4096)
            assert (
                build(full_sized(shape), capacity, CARD if IS_REHEARSAL else torch.device("cuda", index)).free
                == capacity
            )

    def test_cells_past_the_range_of_32_bits(self):
        if free_memory(CARD) < 12 * 10**9:
            self.skipTest("it needs 12 GB")
        model = full_sized("base")
        backend = build(model, Capacity(4, 10) if IS_REHEARSAL else Capacity(16, 24_000))
        assert IS_REHEARSAL or backend.cache.numel() > 2**31
        backend._pool._free_blocks.reverse()
        probe.probe(backend, model.build(), model.special, usual_type(CARD), model.find_heads())


class Rules(unittest.TestCase):
    """The rules of CUDA that the backend relies on, and that `stand_in.py` assumes."""

    def test_a_step_waits_for_nothing_but_the_last_report(self):
        sentences = [Sentence([5] * 9, 4, 3), Sentence([6] * 3, 2, 3, target_prefix=[7], next_tokens=[8, 9])]
        for rung in GPU_BACKENDS[:2]:
            backend = build(blueprint("marian"), Capacity(6 if IS_REHEARSAL else 32, 100), rung=rung)
            torch.cuda.set_sync_debug_mode("error")  # it counts waits for a stream, and not those for an event
            try:
                decode_all(backend, sentences * (1 if IS_REHEARSAL else 6), per_step=2)
                with nullcontext() if IS_REHEARSAL else self.assertRaises(RuntimeError):
                    backend.tables.report.cpu()
            finally:
                torch.cuda.set_sync_debug_mode("default")

    def test_asking_whether_the_card_is_lost_leaves_a_capture_alone(self):
        count, answers = torch.zeros(1, device=CARD), []

        def work():
            count.add_(1)
            answers.append(pool.submit(is_lost, NAME).result())

        with ThreadPoolExecutor(1) as pool:
            [replay] = graphs.capture([work], CARD)
        count.zero_()
        replay()
        assert (answers, count.item()) == ([False, False], 1)

    def test_running_out_of_memory_leaves_the_card_usable(self):
        with self.assertRaises(RuntimeError) as caught:
            torch.empty(2**50, dtype=torch.uint8, device=CARD)
        assert is_out_of_memory(caught.exception)
        assert not is_lost(NAME)
