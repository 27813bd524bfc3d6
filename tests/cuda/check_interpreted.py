"""The conformance suite on CPU tensors, with the kernels under Triton's interpreter, which has no bf16."""

import unittest

from tests.cuda.models import assert_conforms
from tests.cuda.recording import TapedGraph, taped_graphs
from tests.support import conformance

# These share one run of all the sentences together.
ONE_RUN = conformance.CHECKS[:3]


class Marian(unittest.TestCase):
    def test_recorded_and_replayed_as_graphs_are(self):
        with taped_graphs():
            assert_conforms(self, "marian", "fp32", "cpu", "triton-graphs")
        assert TapedGraph.replays

    def test_in_16_bits(self):
        assert_conforms(self, "marian", "fp16", "cpu", "triton", ONE_RUN)


class T5(unittest.TestCase):
    def test_launched_one_by_one(self):
        assert_conforms(self, "t5", "fp32", "cpu", "triton")

    def test_gated_and_untied(self):
        with taped_graphs():
            assert_conforms(self, "t5-v1.1", "fp32", "cpu", "triton-graphs", ONE_RUN)

    def test_the_lowest_rung_in_16_bits(self):
        for name, precision in (("t5", "bf16"), ("t5-v1.1", "bf16"), ("marian", "bf16"), ("marian", "fp16")):
            assert_conforms(self, name, precision, "cpu", "pytorch")
