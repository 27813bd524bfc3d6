"""One suite that holds every backend to the readable model, for every family."""

import functools
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from dragoman_model.backends.cpu.backend import Int8Backend
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.backends.cpu.weights import pack_model
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import Capacity, Sentence
from dragoman_model.transformer import Transformer
from tests.support import SENTENCES
from tests.support.decoding import decode_all, log_probabilities, mean_score, uncached_search
from tests.support.tiny import randomize

FAMILIES = ["paper", "paper-learned", "marian", "marian-separate", "t5-v1.0", "t5-v1.1", "t5-small", "flan-t5-small"]
CAPACITY = Capacity(rows=12, blocks=40)  # small, so that sentences wait for each other and blocks are reused
WIDTHS, CAPS = (1, 4, 2, 1, 8, 3, 1, 4), (20, 12, 18, 1, 6, 20, 35, 9)
# How far the mean log-probability of a hypothesis' tokens may be from the readable model's. In int8 that is
# rounding, so it doubles when the weights have one bit less.
FLOAT_TOLERANCE, INT8_TOLERANCE = 1e-4, 0.06


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, folder_of):
    is_paper = request.param.startswith("paper")
    checkpoint = load_checkpoint(folder_of("marian" if is_paper else request.param))
    tokenizer, model = checkpoint.tokenizer, checkpoint.build_model()
    if is_paper:
        size = model.config.target_vocab_size
        config = TransformerConfig(size, size, 64, 2, 32, 2, 2, 128, 128, max_length=96)
        model = randomize(Transformer(replace(config, positions="learned") if "learned" in request.param else config))
    sources = [tokenizer.encode_source(text, tokenizer.directions[0]) for text in SENTENCES]
    sentences = list(map(Sentence, sources, WIDTHS, CAPS))
    expected = functools.cache(lambda: [uncached_search(model, tokenizer.special, sentence) for sentence in sentences])
    return SimpleNamespace(
        model=model, special=tokenizer.special, sentences=sentences, expected=expected, is_real="small" in request.param
    )


@pytest.fixture(scope="module", params=[None, *RUNNABLE], ids=lambda product: product.name if product else "pytorch")
def subject(request, family):
    if request.param is None:
        new = functools.partial(PyTorchBackend, family.model, family.special)
    else:
        packed = pack_model(family.model, family.special, request.param)
        new = functools.partial(Int8Backend, packed, family.model.config, family.special)
    kind = "int8" if request.param else "pytorch"
    tolerance = INT8_TOLERANCE * 127 / request.param.weight_limit if request.param else FLOAT_TOLERANCE
    together = decode_all(new(CAPACITY), family.sentences, per_step=2)
    return SimpleNamespace(new=new, kind=kind, tolerance=tolerance, together=together)


def readable_view(family, sentence, hypothesis):
    """The readable model's log-probability of each token of a hypothesis, and of the best token in its place."""
    table = log_probabilities(family.model, family.special, sentence.source, [hypothesis.tokens[:-1]])[0]
    return table[range(len(table)), hypothesis.tokens], table.max(dim=1).values


def assert_same(subject, found, expected):
    if subject.kind == "int8":
        assert found == expected  # to the last bit
    for ours, theirs in zip(found, expected, strict=True):
        assert [hypothesis.tokens for hypothesis in ours] == [hypothesis.tokens for hypothesis in theirs]


def test_scores_are_the_readable_models(family, subject):
    for sentence, hypotheses in zip(family.sentences, subject.together, strict=True):
        for hypothesis in hypotheses:
            chosen, _ = readable_view(family, sentence, hypothesis)
            assert mean_score(hypothesis) == pytest.approx(chosen.mean().item(), abs=subject.tolerance)


def test_cached_search_finds_what_uncached_search_does(family, subject):
    if subject.kind == "pytorch":
        assert_same(subject, subject.together, family.expected())
    # Rounding may break a near tie the other way, after which two searches have nothing more to agree on.
    same = sum(
        ours[0].tokens == theirs[0].tokens for ours, theirs in zip(subject.together, family.expected(), strict=True)
    )
    assert same > len(family.sentences) / 2
    for sentence, hypotheses in zip(family.sentences, subject.together, strict=True):
        if sentence.beam_size == 1:
            chosen, best = readable_view(family, sentence, hypotheses[0])
            assert (best - chosen).max() <= 4 * subject.tolerance


def test_results_keep_the_rules(family, subject):
    for sentence, hypotheses in zip(family.sentences, subject.together, strict=True):
        assert len({tuple(hypothesis.tokens) for hypothesis in hypotheses}) == len(hypotheses) == sentence.beam_size
        assert hypotheses == sorted(hypotheses, key=mean_score, reverse=True)
        for hypothesis in hypotheses:
            assert family.special.end not in hypothesis.tokens[:-1]
            assert not set(hypothesis.tokens) & set(family.special.banned)
            assert hypothesis.capped == (hypothesis.tokens[-1] != family.special.end)
            assert (
                len(hypothesis.tokens) == sentence.cap if hypothesis.capped else len(hypothesis.tokens) <= sentence.cap
            )


def test_a_result_does_not_depend_on_its_neighbours(family, subject):
    backend = subject.new(Capacity(rows=32, blocks=100))
    assert_same(subject, [decode_all(backend, [sentence])[0] for sentence in family.sentences], subject.together)
    assert_same(subject, decode_all(backend, family.sentences[::-1])[::-1], subject.together)


def test_a_released_sentence_leaves_nothing_behind(family, subject):
    backend = subject.new(CAPACITY)
    backend.cache[:] = torch.nan if subject.kind == "pytorch" else 0x7FC0  # whatever reads an unwritten cell shows
    backend.admit({100: family.sentences[4], 101: family.sentences[2]})
    backend.step()
    for ticket in (100, 101, 101):
        backend.release(ticket)
    assert (backend.free, backend.step()) == (CAPACITY, {})
    assert_same(subject, decode_all(backend, family.sentences[:3]), subject.together[:3])
    assert backend.free == CAPACITY


def test_the_longest_source_and_output(family, subject):
    length = family.model.config.max_length
    sentence = Sentence((family.sentences[2].source * 100)[:length], 2, 4 if family.is_real else length)
    for hypothesis in decode_all(subject.new(Capacity(2, sentence.blocks)), [sentence])[0]:
        chosen, _ = readable_view(family, sentence, hypothesis)
        assert mean_score(hypothesis) == pytest.approx(chosen.mean().item(), abs=2 * subject.tolerance)
