"""The real rungs and the real probe, on the CPU."""

import sys
import unittest
from unittest import mock

import torch

from dragoman_model.backends.cuda import step
from dragoman_model.backends.float_ladders import gpu_ladder
from dragoman_model.decoding.interface import Capacity
from tests.cuda.models import blueprint
from tests.cuda.stand_in import StandInCuda


class Ladder(unittest.TestCase):
    def settle(self, top):
        ladder = gpu_ladder(blueprint("t5-v1.1"), torch.float32, torch.device("cpu"), top)
        with self.assertLogs("dragoman_model", "WARNING") as logged:
            assert ladder.new_backend(Capacity(8, 40)).free == Capacity(8, 40)
        for fallback, line in zip(ladder.fallbacks, logged.output, strict=True):
            assert fallback.cause in line
        return ladder.rung.name, {fallback.backend: fallback.cause for fallback in ladder.fallbacks}

    def test_a_failed_capture_leaves_eager_triton(self):
        with StandInCuda(), mock.patch.object(torch.cuda, "CUDAGraph", side_effect=RuntimeError("no graphs\nadvice")):
            assert self.settle("triton-graphs") == ("triton", {"triton-graphs": "RuntimeError: no graphs"})

    def test_without_triton_pytorch_is_left(self):
        with mock.patch.dict(sys.modules, {"dragoman_model.backends.cuda.backend": None}):
            rung, causes = self.settle("triton-graphs")
        assert (rung, list(causes)) == ("pytorch", ["triton-graphs", "triton"])

    def test_a_kernel_that_runs_and_is_wrong_does_not_serve(self):
        real = step.attend_to_self

        def without_position_bias(config, projected, tables, layer, rows, position_bias, output):
            real(config, projected, tables, layer, rows, None, output)

        with mock.patch.object(step, "attend_to_self", without_position_bias):
            rung, causes = self.settle("triton")
        assert rung == "pytorch"
        assert causes["triton"].startswith("ProbeError: its log-probabilities are")

    def test_a_backend_that_loses_its_tokens_probabilities_does_not_serve(self):
        real = step.advance

        def with_only_the_sums(tables, rows, candidates, end_token):
            real(tables, rows, candidates, end_token)
            tables.beams.log_probability.zero_()

        with mock.patch.object(step, "advance", with_only_the_sums):
            rung, causes = self.settle("triton")
        assert rung == "pytorch"
        assert causes["triton"].startswith("ProbeError: its log-probabilities are")

    def test_a_backend_that_loses_its_attention_does_not_serve(self):
        with mock.patch.object(step, "keep_attention"):
            rung, causes = self.settle("triton")
        assert rung == "pytorch"
        assert "of its attention differs" in causes["triton"]
