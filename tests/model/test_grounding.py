"""Grounding, and the thresholds that a model's calibration finds for it."""

from unittest import mock

import numpy as np
import pytest

from dragoman_model.alignment import thresholds
from dragoman_model.alignment.grounding import Grounding
from dragoman_model.alignment.heads import find_aligning_heads
from dragoman_model.alignment.thresholds import choose_grounding_thresholds, find_thresholds
from dragoman_model.checkpoint import load_checkpoint


def test_grounding_sums_a_source_words_tokens_and_ignores_punctuation():
    attention = np.array([[0.3, 0.5, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]], np.float32)
    grounding = Grounding(attention, ["▁Haus", "▁Gärten", "."], ["▁hou", "se", "▁today", "."])
    assert grounding.mean() == pytest.approx(0.8 * 4 / 10)
    assert grounding.find_gaps(0.2) == pytest.approx((6, 5, 5))
    assert grounding.find_gaps(0.2, first_token=2).in_target == 0


def test_thresholds_lie_between_translations_and_inventions_only_if_those_are_apart():
    good = np.array([0.55, 0.6, 0.65])
    found = choose_grounding_thresholds(good, np.array([0.0, 0.0, 0.1]))
    assert (found.invented, found.doubtful) == pytest.approx((0.15, 0.3))
    assert choose_grounding_thresholds(good, np.array([0.2, 0.3, 0.4])) is None


def test_random_weights_are_judged_by_confidence_and_calibrated_once(folder_of, tmp_path, monkeypatch):
    checkpoint = load_checkpoint(folder_of("marian"))
    arguments = checkpoint, checkpoint.tokenizer.directions[0], find_aligning_heads(checkpoint)
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path))
    list_words = mock.Mock(return_value=["house", "sea"])
    first, second = (find_thresholds(*arguments, list_words) for _ in range(2))
    assert (first, list_words.call_count) == (second, 1)
    assert (first.trusts_grounding, first.confidence) == (False, thresholds.MIN_CONFIDENCE)
