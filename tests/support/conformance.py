"""One suite that holds every backend to the readable model. Plain functions, so that it also runs without pytest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.alignment.links import token_weights, unpack_attention
from dragoman_model.backends.probe import log_probabilities
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import MAX_NEXT_TOKENS, Capacity, Sentence, SpecialTokens
from dragoman_model.transformer import Transformer
from tests.support.decoding import mean_score, only, uncached_search

CAPACITY = Capacity(rows=12, blocks=40)  # small, so that sentences wait for each other and blocks are reused
WIDTHS = (1, 4, 2, 1, 8, 3, 1, 4)  # of a family's sentences
FLOAT_TOLERANCES = {torch.float32: 1e-4, torch.float16: 0.01, torch.bfloat16: 0.06}
BYTE_ROUNDING = 0.5 / 255  # of the square root of a weight


@dataclass
class Family:
    model: Transformer
    special: SpecialTokens
    sentences: list[Sentence]
    longest_cap: int
    aligning: AligningHeads

    @cached_property
    def expected(self):
        return [uncached_search(self.model, self.special, sentence) for sentence in self.sentences]


@dataclass
class Subject:
    family: Family
    new: Callable  # a capacity -> a backend
    precision: str
    tolerance: float  # how far the mean log-probability of a hypothesis' tokens may be from the readable model's
    agreement: float = 1 / 2  # more than this share of the best hypotheses must be the uncached search's

    @cached_property
    def together(self):
        return decode_all(self.new(CAPACITY), self.family.sentences, per_step=2)


def some_heads(step):
    """Aligning heads for any model of the tests: two in one layer, and one in another."""
    return AligningHeads(((0, 1), (1, 0), (1, 1)), step)


def readable_view(family, sentence, hypothesis):
    """The readable model's log-probability of each token of a hypothesis, and of the best token in its place."""
    table = log_probabilities(family.model, family.special, sentence.source, [hypothesis.tokens[:-1]])[0]
    table = torch.cat([torch.zeros_like(table[: hypothesis.forced]), table[hypothesis.forced :]])  # these score 0
    if sentence.next_tokens:
        table[hypothesis.forced] = only(sentence.next_tokens, table[hypothesis.forced])
    return table[range(len(table)), hypothesis.tokens], table.max(dim=1).values


def assert_true_scores(family, sentences, results, tolerance):
    for sentence, hypotheses in zip(sentences, results, strict=True):
        for hypothesis in hypotheses:
            expected, by_token = readable_view(family, sentence, hypothesis)[0], hypothesis.token_log_probabilities
            gap = abs(mean_score(hypothesis) - expected.mean().item())
            assert gap <= tolerance, f"{hypothesis} is {gap} from the readable model"
            np.testing.assert_allclose(by_token, expected, rtol=0, atol=6 * tolerance)
            np.testing.assert_allclose(sum(by_token), hypothesis.log_probability, rtol=1e-4)
            assert not any(by_token[: hypothesis.forced])
            assert_true_attention(family, sentence, hypothesis, tolerance)


def assert_true_attention(family, sentence, hypothesis, tolerance):
    """Square roots are compared, since those are what a hypothesis rounds to bytes."""
    found = unpack_attention(hypothesis.attention, len(sentence.source))
    expected = token_weights(family.model, family.aligning, sentence.source, family.special.start, hypothesis.tokens)
    np.testing.assert_allclose(np.sqrt(found), np.sqrt(expected), rtol=0, atol=BYTE_ROUNDING + tolerance)


def assert_same(subject, found, expected):
    """Of the first sentences of the family. In 16 bits the batch changes the rounding, and so may break a near tie."""
    if subject.precision == "int8":
        assert found == expected  # to the last bit
    elif subject.precision == "fp32":
        for ours, theirs in zip(found, expected, strict=True):
            assert [each.tokens for each in ours] == [each.tokens for each in theirs], f"{ours} is not {theirs}"
    else:
        assert_true_scores(subject.family, subject.family.sentences[: len(expected)], found, subject.tolerance)


def scores_and_attention_are_the_readable_models(family, subject):
    assert_true_scores(family, family.sentences, subject.together, subject.tolerance)


def cached_search_finds_what_uncached_search_does(family, subject):
    if subject.precision == "fp32":
        assert_same(subject, subject.together, family.expected)
    # Rounding may break a near tie the other way, after which two searches agree on nothing but how good they are.
    pairs = [(ours[0], theirs[0]) for ours, theirs in zip(subject.together, family.expected, strict=True)]
    assert sum(ours.tokens == theirs.tokens for ours, theirs in pairs) > len(pairs) * subject.agreement
    assert sum(mean_score(theirs) - mean_score(ours) for ours, theirs in pairs) <= len(pairs) * subject.tolerance
    greedy_search_takes_the_best_token(family, subject)


def greedy_search_takes_the_best_token(family, subject):
    for sentence, hypotheses in zip(family.sentences, subject.together, strict=True):
        if sentence.beam_size == 1:
            chosen, best = readable_view(family, sentence, hypotheses[0])
            assert (best - chosen).max() <= 4 * subject.tolerance


def count_hypotheses(sentence, end):
    """Return how many hypotheses a sentence gets. A beam stays narrow only if it ends with its next token."""
    allowed = set(sentence.next_tokens)
    if allowed == {end} or (allowed and sentence.cap == len(sentence.target_prefix) + 1):
        return min(sentence.beam_size, len(allowed))
    return sentence.beam_size


def results_keep_the_rules(family, subject):
    for sentence, hypotheses in zip(family.sentences, subject.together, strict=True):
        assert len({tuple(hypothesis.tokens) for hypothesis in hypotheses}) == len(hypotheses)
        assert len(hypotheses) == count_hypotheses(sentence, family.special.end)
        assert hypotheses == sorted(hypotheses, key=mean_score, reverse=True)
        for hypothesis in hypotheses:
            assert family.special.end not in hypothesis.tokens[:-1]
            assert hypothesis.tokens[: hypothesis.forced] == list(sentence.target_prefix)
            assert not sentence.next_tokens or hypothesis.tokens[hypothesis.forced] in sentence.next_tokens
            assert not set(hypothesis.tokens[hypothesis.forced :]) & set(family.special.banned)
            assert hypothesis.capped == (hypothesis.tokens[-1] != family.special.end)
            assert (
                len(hypothesis.tokens) == sentence.cap if hypothesis.capped else len(hypothesis.tokens) <= sentence.cap
            )


def a_result_does_not_depend_on_its_neighbours(family, subject):
    backend = subject.new(Capacity(rows=32, blocks=100))
    assert_same(subject, [decode_all(backend, [sentence])[0] for sentence in family.sentences], subject.together)
    assert_same(subject, decode_all(backend, family.sentences[::-1])[::-1], subject.together)


def a_released_sentence_leaves_nothing_behind(family, subject):
    backend = subject.new(CAPACITY)
    backend.cache[:] = 0x7FC07FC0 if subject.precision == "int8" else torch.nan  # reading an unwritten cell shows
    backend.admit({100: family.sentences[4], 101: family.sentences[2]})
    backend.step()
    for ticket in (100, 101, 101):
        backend.release(ticket)
    assert (backend.free, backend.step()) == (CAPACITY, {})
    assert_same(subject, decode_all(backend, family.sentences[:3]), subject.together[:3])
    assert backend.free == CAPACITY


def the_longest_source_and_output(family, subject):
    sentence = Sentence((family.sentences[2].source * 100)[: family.model.config.max_length], 2, family.longest_cap)
    results = decode_all(subject.new(Capacity(2, sentence.blocks)), [sentence])
    assert_true_scores(family, [sentence], results, 2 * subject.tolerance)


def with_target_prefixes(family):
    """The family's sentences, some with a prefix: a banned token, several tokens, and all that the cap allows."""
    special = family.special
    ordinary = [token for token in range(3, 60) if token != special.end and token not in special.banned]
    first, second, third, *_, eighth = sentences = list(family.sentences)
    sentences[0] = replace(first, target_prefix=special.banned[-1:])
    sentences[1] = replace(second, target_prefix=[ordinary[9], special.banned[0], ordinary[4]])
    sentences[2] = replace(third, target_prefix=ordinary[: third.cap - 1])
    sentences[7] = replace(eighth, target_prefix=ordinary[1 : eighth.cap - 1])
    return replace(family, sentences=sentences)


def target_prefixes_are_forced_beside_sentences_with_none(family, subject):
    family = with_target_prefixes(family)
    mixed = replace(subject, family=family)
    scores_and_attention_are_the_readable_models(family, mixed)
    results_keep_the_rules(family, mixed)
    if subject.precision == "fp32":
        assert_same(mixed, mixed.together, family.expected)
    if subject.precision == "int8":  # to the last bit, a prefix changes nothing for its neighbours
        assert mixed.together[3:7] == subject.together[3:7]


def with_next_tokens(family):
    """The family's sentences, cut short, and most with next tokens: from the end token alone to as many as may be."""
    special, size = family.special, family.model.config.target_vocab_size
    ordinary = sorted(set(range(size)) - {special.end, *special.banned})
    spread = ordinary[:: -(-len(ordinary) // MAX_NEXT_TOKENS)]  # over the whole vocabulary
    few = [spread[-1], spread[5], spread[len(spread) // 2], spread[5]]  # out of order, and one of them twice
    changes = [
        {"next_tokens": few, "cap": 3},
        {"next_tokens": [few[0], special.end], "cap": 4, "target_prefix": few[1:2]},  # the beam fills up again
        {"next_tokens": [special.end], "cap": 3},
        {},
        {"next_tokens": few, "cap": 3, "target_prefix": few[:2]},  # three tokens for eight beams
        {"next_tokens": spread[1:], "cap": 1},
        {"cap": 3, "target_prefix": few[:1]},  # it takes a slot that had next tokens
        {"next_tokens": few[:1], "cap": 2},
    ]
    sentences = [replace(sentence, **change) for sentence, change in zip(family.sentences, changes, strict=True)]
    return replace(family, sentences=sentences)


def next_tokens_restrict_one_step_and_keep_their_probability(family, subject):
    family = with_next_tokens(family)
    mixed = replace(subject, family=family)
    # These tokens are unlikely, which in int8 makes their errors larger, and too few for the errors to average out.
    assert_true_scores(
        family, family.sentences, mixed.together, subject.tolerance * (5 if subject.precision == "int8" else 1)
    )
    results_keep_the_rules(family, mixed)
    greedy_search_takes_the_best_token(family, mixed)
    if subject.precision == "fp32":
        assert_same(mixed, mixed.together, family.expected)
    if subject.precision == "int8":  # to the last bit, they change nothing for a neighbour, nor for the best token
        assert mixed.together[3] == subject.together[3]
        best = subject.together[0][0]
        unhindered = replace(
            subject.family.sentences[0], next_tokens=[best.tokens[0], *family.sentences[0].next_tokens]
        )
        assert decode_all(subject.new(CAPACITY), [unhindered]) == [[best]]


CHECKS = [
    scores_and_attention_are_the_readable_models,
    cached_search_finds_what_uncached_search_does,
    results_keep_the_rules,
    a_result_does_not_depend_on_its_neighbours,
    target_prefixes_are_forced_beside_sentences_with_none,
    next_tokens_restrict_one_step_and_keep_their_probability,
    a_released_sentence_leaves_nothing_behind,
    the_longest_source_and_output,
]
