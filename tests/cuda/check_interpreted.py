"""The conformance suite on CPU tensors, with the kernels under Triton's interpreter, which has no bf16.

CI runs the two `Quick` classes, one on each core.
"""

import unittest

from tests.cuda.models import assert_conforms
from tests.cuda.stand_in import StandInCuda
from tests.support import conformance

# The first three checks share one decoding of all the sentences. Each of the others decodes again.
ONE_RUN, FURTHER_RUNS = conformance.CHECKS[:3], conformance.CHECKS[3:]
NEXT_TOKENS = conformance.next_tokens_restrict_one_step_and_keep_their_probability


class QuickMarian(unittest.TestCase):
    def test_recorded_and_replayed_as_graphs_are(self):
        checks = [check for check in conformance.CHECKS if check is not NEXT_TOKENS]  # the other core has time for it
        with StandInCuda() as cuda:
            assert_conforms(self, "marian", "fp32", "cpu", "triton-graphs", checks)
        assert cuda.count("replay")


class QuickT5(unittest.TestCase):
    def test_launched_one_by_one(self):
        assert_conforms(self, "t5", "fp32", "cpu", "triton", ONE_RUN)

    def test_gated_and_untied(self):
        with StandInCuda():
            assert_conforms(self, "t5-v1.1", "fp32", "cpu", "triton-graphs", ONE_RUN)

    def test_next_tokens(self):
        with StandInCuda():
            assert_conforms(self, "marian", "fp32", "cpu", "triton-graphs", [NEXT_TOKENS])

    def test_m2m_100_with_target_prefixes(self):
        checks = [conformance.target_prefixes_are_forced_beside_sentences_with_none]
        assert_conforms(self, "m2m_100", "fp32", "cpu", "triton", checks)

    def test_the_lowest_rung_in_16_bits(self):
        for name, precision in (("t5", "bf16"), ("t5-v1.1", "bf16"), ("marian", "bf16"), ("marian", "fp16")):
            assert_conforms(self, name, precision, "cpu", "pytorch")


class Slow(unittest.TestCase):
    def test_marian_in_16_bits(self):
        assert_conforms(self, "marian", "fp16", "cpu", "triton", ONE_RUN)

    def test_m2m_100(self):
        assert_conforms(self, "m2m_100", "fp32", "cpu", "triton", ONE_RUN)
        assert_conforms(self, "m2m_100", "bf16", "cpu", "pytorch")

    def test_t5_in_other_batches_and_at_full_length(self):
        assert_conforms(self, "t5", "fp32", "cpu", "triton", FURTHER_RUNS)
