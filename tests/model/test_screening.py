"""Screening the vocabulary, against the same backend without a screen. The tiny model has two separate vocabularies."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from dragoman_model.alignment.heads import FIRST_HEAD
from dragoman_model.backends.cpu import screen_cache, screen_calibration
from dragoman_model.backends.cpu.backend import Int8Backend
from dragoman_model.backends.cpu.packing import pack_model
from dragoman_model.backends.cpu.screen import Fit, new_screen, pack_screen, unpack_table
from dragoman_model.backends.cpu.screen_calibration import Score, compare_results, find_same_tokens, is_worth_screening
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.checkpoint import Direction, load_checkpoint
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity, Hypothesis
from tests.support import SENTENCES

CAPACITY = Capacity(rows=12, blocks=60)
EN_DE, EN_FR = Direction("en", "de"), Direction("en", "fr")
WORDS = " ".join(SENTENCES).split()


class Model:
    def __init__(self, checkpoint, product=RUNNABLE[0]):
        self.checkpoint, self.tokenizer, self.product = checkpoint, checkpoint.tokenizer, product
        self.packed = pack_model(checkpoint.build_model(), self.tokenizer.special, product)
        sources = (self.tokenizer.encode_source(text, EN_DE) for text in SENTENCES)
        self.sentences = [replace(EN_DE.make_sentence(ids, 1 + len(ids) % 3, 96), cap=8) for ids in sources]

    def backend(self, screen=None):
        return Int8Backend(self.packed, self.checkpoint.config, self.tokenizer.special, CAPACITY, FIRST_HEAD, screen)

    def decode(self, sentences, screen=None):
        return decode_all(self.backend(screen), sentences, per_step=3)

    def screen(self, candidates, rank=16):
        """A screen for English to German, which reads only the first dimensions of a state."""
        config, table = self.checkpoint.config, unpack_table(self.packed.projection)
        axes = np.eye(config.d_model, dtype=np.float32)
        fit = Fit(0 * axes[0], axes[:rank], axes[:rank], 0 * axes, candidates)
        same_tokens = find_same_tokens(self.tokenizer, config)
        return new_screen(pack_screen(table, fit, self.product), {"en:de"}, same_tokens, self.tokenizer.special.end)


@pytest.fixture(scope="module")
def model(folder_of):
    return Model(load_checkpoint(folder_of("marian-separate")))


@pytest.mark.parametrize("product", RUNNABLE, ids=lambda product: product.name)
def test_a_screen_of_full_rank_finds_the_same_tokens_and_accounts_for_the_others(model, product):
    model = Model(model.checkpoint, product)
    found, expected = model.decode(model.sentences, model.screen(8, rank=64)), model.decode(model.sentences)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours[0].tokens == theirs[0].tokens
        np.testing.assert_allclose(ours[0].token_log_probabilities, theirs[0].token_log_probabilities, atol=0.02)


def test_the_sources_own_pieces_and_the_end_token_are_always_candidates(model):
    tokenizer, end = model.tokenizer, model.tokenizer.special.end
    sentence = replace(model.sentences[0], beam_size=8, cap=1)
    pieces = {piece for piece in tokenizer.source.spell(sentence.source) if piece in tokenizer.target.ids}
    own = {end, *(tokenizer.target.ids[piece] for piece in pieces)}
    found, expected = (
        [hypothesis.tokens for hypothesis in hypotheses]
        for hypotheses in model.decode([sentence, replace(sentence, next_tokens=list(own))], model.screen(0))
    )
    assert found == expected
    assert len(found) > 2


def test_other_directions_and_next_tokens_are_not_screened(model):
    screen, first = model.screen(2), model.sentences[0]
    sentences = [replace(sentence, direction="en:fr") for sentence in model.sentences]
    sentences += [replace(first, cap=3, target_prefix=[5, 6], next_tokens=[7, 8, 9], beam_size=3)]
    assert model.decode(sentences, screen) == model.decode(sentences)
    assert model.decode(model.sentences, screen) != model.decode(model.sentences)


def test_a_screened_result_does_not_depend_on_its_neighbours_or_on_helpers(model):
    screen = model.screen(6)
    sentences = [each for sentence in model.sentences for each in (sentence, replace(sentence, direction="en:fr"))]
    backend = model.backend(screen)
    alone = [decode_all(backend, [sentence])[0] for sentence in sentences]
    assert model.decode(sentences, screen) == alone
    with ThreadPoolExecutor(1) as pool:
        pool.submit(backend.recruit())
        try:
            assert decode_all(backend, sentences[::-1]) == alone[::-1]
        finally:
            backend.dismiss()


def test_a_miss_ends_the_comparison_of_a_sentence():
    exact = [[Hypothesis([9, 1, 2, 3, 4], -4.0, True, forced=1)], [Hypothesis([1, 2, 3], 0.0, True)]]
    screened = [[Hypothesis([9, 1, 7, 7], -9.0, True, forced=1)], [Hypothesis([1, 2, 3], 3 * np.log(0.9), True)]]
    assert compare_results(screened, exact) == pytest.approx((1 / 5, 0.1))


def test_a_vocabulary_that_is_a_small_part_of_a_step_is_not_screened():
    base = TransformerConfig()
    configs = base, replace(base, target_vocab_size=8000), replace(base, decoder_layers=24, decoder_d_ff=8192)
    assert list(map(is_worth_screening, configs)) == [True, False, False]


@pytest.fixture
def find_screen(model, tmp_path, monkeypatch):
    """Calibrates briefly, into a cache folder of the given name."""
    monkeypatch.setattr(screen_calibration, "STEPS_TO_FIT", 480)
    monkeypatch.setattr(screen_calibration, "TEST_SENTENCES", 8)

    def find(cache, list_words=lambda: WORDS):
        monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path / cache))
        directions = {EN_DE: list_words, EN_FR: list_words}
        return screen_cache.find_screen("tiny", model.checkpoint, model.packed, directions)

    return find


def test_a_calibration_is_done_once_and_gives_the_same_results_if_it_is_done_again(model, find_screen):
    screens = find_screen("one"), find_screen("one", list_words=pytest.fail), find_screen("other")
    first, cached, again = (model.decode(model.sentences, screen) for screen in screens)
    assert first == cached == again != model.decode(model.sentences)


def test_only_the_directions_that_pass_the_test_are_screened(find_screen, monkeypatch, caplog):
    scores = iter([Score(0.1, 0), Score(0, 0.1), Score(0, 0), Score(0.1, 0)])  # two directions at two sizes
    monkeypatch.setattr(screen_calibration, "compare_results", lambda *_: next(scores))
    with caplog.at_level(logging.INFO):
        assert find_screen("cache").directions == {"en:de"}
    assert "tiny is not screened for en:fr" in caplog.text


def test_a_screen_that_misses_often_is_not_used(find_screen, monkeypatch):
    monkeypatch.setattr(screen_calibration, "list_sizes", lambda config: [(16, 0)])
    assert find_screen("cache") is None


def test_a_calibration_that_fails_costs_only_the_screen(find_screen, monkeypatch, caplog):
    monkeypatch.setattr(screen_calibration, "_collect_states", lambda *_: np.full((9, 64), np.nan, np.float32))
    assert find_screen("cache") is None
    assert "its calibration failed" in caplog.text
