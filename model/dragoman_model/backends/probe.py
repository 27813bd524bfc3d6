"""A backend's self-test: it decodes made-up sentences, and the readable model scores the results.

Scores are compared, not tokens, because rounding may break a near tie either way.
"""

import itertools
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor

from dragoman_model.alignment.heads import FIRST_HEAD, AligningHeads
from dragoman_model.alignment.links import Weights, token_weights, unpack_attention
from dragoman_model.compiled import Floats
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Backend, Hypothesis, Sentence, SpecialTokens
from dragoman_model.streaming import StreamedFp32
from dragoman_model.transformer import Transformer

# Source length, beam size and cap. The first is long enough to need a second tile of keys in each attention.
LONG, SHORT = (40, 1, 36), [(5, 1, 8), (12, 4, 6), (19, 2, 10), (9, 1, 4)]
FORCED_TOKENS = 2  # in the one sentence that has a target prefix
NEXT_TOKENS = 5  # that may follow that prefix
# How far a token's log-probability may be from the readable model's, on average. docs/gpu.md says how they were set.
TOLERANCES = {torch.float32: 0.005, torch.float16: 0.03, torch.bfloat16: 0.15}
MAX_MISPLACED_ATTENTION = 0.15  # the share of a hypothesis's attention that may be on other tokens than it should be


class ProbeError(Exception):
    """A backend's results are not the readable model's."""


@torch.inference_mode()
def log_probabilities(
    model: Transformer, special: SpecialTokens, source: Sequence[int], outputs: Sequence[Sequence[int]]
) -> Tensor:
    """Score outputs of one length with the readable model: log-probabilities (outputs, length + 1, vocabulary)."""
    targets = torch.tensor([[special.start, *tokens] for tokens in outputs])
    logits: Tensor = model(torch.tensor([source] * len(outputs)), targets)
    logits[..., list(special.banned)] = -torch.inf
    return logits.log_softmax(dim=-1)


def probe(
    backend: Backend,
    readable: Transformer,
    special: SpecialTokens,
    dtype: torch.dtype,
    aligning: AligningHeads = FIRST_HEAD,
) -> float:
    """Raise ProbeError unless an empty backend agrees with the fp32 model on the host. Returns the largest gap."""
    sentences = _sentences(readable.config, special, backend.free.rows)
    # They join a few at a time, so that the batch passes through many sizes on its way to full and back.
    results = decode_all(backend, sentences, per_step=1 + len(sentences) // 6)
    return check_results(readable, special, dtype, aligning, sentences, results)


def check_results(
    readable: Transformer,
    special: SpecialTokens,
    dtype: torch.dtype,
    aligning: AligningHeads,
    sentences: Sequence[Sentence],
    results: Sequence[Sequence[Hypothesis]],
) -> float:
    """Raise ProbeError unless the readable model agrees with these scores and attention. Returns the largest gap."""
    gap = largest_gap(readable, special, sentences, results)
    if not gap <= TOLERANCES[dtype]:
        raise ProbeError(
            f"its log-probabilities are {gap:.3g} from the readable model's, and the limit is {TOLERANCES[dtype]}"
        )
    misplaced = _misplaced_attention(readable, special, aligning, sentences, results)
    if not misplaced <= MAX_MISPLACED_ATTENTION:
        raise ProbeError(
            f"{misplaced:.0%} of its attention differs from the readable model's, "
            f"and the limit is {MAX_MISPLACED_ATTENTION:.0%}"
        )
    return gap


def largest_gap(
    readable: Transformer,
    special: SpecialTokens,
    sentences: Sequence[Sentence],
    results: Sequence[Sequence[Hypothesis]],
) -> float:
    """Return the largest error per token, over all hypotheses, in log-probability.

    A hypothesis's score, and that of each of its tokens, is compared with the readable model's for the same tokens. For
    greedy search, those tokens are also compared with the readable model's best choices. A target prefix scores 0.
    """

    @cache
    def true_scores(source: tuple[int, ...], tokens: tuple[int, ...], forced: int) -> tuple[Floats, float]:
        """Return the log-probability of each token, and the sum over the best tokens in their places."""
        with StreamedFp32():
            table = log_probabilities(readable, special, source, [tokens[:-1]])[0, forced:]
        return np.pad(table[range(len(table)), tokens[forced:]].numpy(), (forced, 0)), table.amax(dim=1).sum().item()

    gaps = [0.0]
    for sentence, hypotheses in zip(sentences, results, strict=True):
        if len({tuple(hypothesis.tokens) for hypothesis in hypotheses}) != sentence.beam_size:
            raise ProbeError(f"a beam of {sentence.beam_size} did not give as many distinct hypotheses")
        forced = len(sentence.target_prefix)
        for hypothesis in hypotheses:
            if hypothesis.tokens[:forced] != list(sentence.target_prefix):
                raise ProbeError("a hypothesis does not begin with its target prefix")
            if sentence.next_tokens and hypothesis.tokens[forced] not in sentence.next_tokens:
                raise ProbeError("a hypothesis does not go on with one of its next tokens")
            if len(hypothesis.token_log_probabilities) != len(hypothesis.tokens):
                raise ProbeError("a hypothesis does not have a log-probability for each token")
            by_token, best = true_scores(tuple(sentence.source), tuple(hypothesis.tokens), forced)
            chosen = float(by_token.sum())
            gaps.append(abs(hypothesis.log_probability - chosen) / len(hypothesis.tokens))
            gaps.append(float(np.abs(by_token - hypothesis.token_log_probabilities).mean()))
            if sentence.beam_size == 1:
                gaps.append((best - chosen) / len(hypothesis.tokens))
    return torch.tensor(gaps).max().item()  # unlike Python's max, this one propagates NaN


def _misplaced_attention(
    readable: Transformer,
    special: SpecialTokens,
    aligning: AligningHeads,
    sentences: Sequence[Sentence],
    results: Sequence[Sequence[Hypothesis]],
) -> float:
    """Return the largest share of a hypothesis's attention that the readable model puts elsewhere."""

    @cache
    def true_weights(source: tuple[int, ...], tokens: tuple[int, ...]) -> Weights:
        with StreamedFp32():
            return token_weights(readable, aligning, source, special.start, tokens)

    shares = []
    for sentence, hypotheses in zip(sentences, results, strict=True):
        for hypothesis in hypotheses:
            found = unpack_attention(hypothesis.attention, len(sentence.source))
            expected = true_weights(tuple(sentence.source), tuple(hypothesis.tokens))
            shares.append(np.abs(found - expected).sum(1).mean() / 2)
    return float(np.max(shares))


def _sentences(config: TransformerConfig, special: SpecialTokens, rows: int) -> list[Sentence]:
    """Make enough sentences to fill the rows. They are copies of a few, so the readable model has little to score."""
    generator, limit = random.Random(0), config.max_length

    def made_up(length: int, beam_size: int, cap: int) -> Sentence:
        source = [generator.randrange(min(config.source_vocab_size, 2000)) for _ in range(min(length, limit))]
        return Sentence(source, beam_size, min(cap, limit))

    short = itertools.cycle([made_up(*shape) for shape in SHORT])
    sentences = [made_up(*LONG), *itertools.islice(short, max(len(SHORT), rows * 2 // 3))]
    last = made_up(*SHORT[2])
    tokens = [token for token in range(min(config.target_vocab_size, 2000)) if token != special.end]
    prefix = generator.choices(tokens, k=min(FORCED_TOKENS, last.cap - 1))
    allowed = generator.sample(sorted(set(tokens) - set(special.banned)), NEXT_TOKENS)
    return [*sentences, replace(last, target_prefix=prefix, next_tokens=allowed)]
