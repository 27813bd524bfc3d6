"""Decoding the slow and obvious way, with no cache, and a made-up model to try searches on."""

import random

import torch

from dragoman_model.backends.probe import log_probabilities
from dragoman_model.decoding.interface import Hypothesis

VOCABULARY, START, END = 20, 0, 1  # of the made-up model


def made_up_next_token(source, prefix):
    """Log-probabilities that depend on the whole source and the whole prefix."""
    generator = random.Random(repr((source, prefix)))
    logits = torch.tensor([generator.gauss(0, 2) for _ in range(VOCABULARY)])
    logits[END] += 1.5
    return logits.log_softmax(0)


def made_up_search(sentence):
    def next_token(prefixes):
        return torch.stack([made_up_next_token(sentence.source, [START, *prefix]) for prefix in prefixes])

    return beam_search(next_token, END, sentence.beam_size, sentence.cap, sentence.target_prefix)


def beam_search(next_token, end, width, cap, forced=()):
    """`next_token` maps a list of prefixes to their log-probabilities (prefixes, vocabulary)."""
    beams, finished = [(list(forced), 0.0)], []
    for length in range(len(forced) + 1, cap + 1):
        scores = next_token([tokens for tokens, _ in beams]) + torch.tensor([[score] for _, score in beams])
        best = scores.flatten().topk(2 * width)
        survivors = []
        for rank, (score, index) in enumerate(zip(best.values.tolist(), best.indices.tolist(), strict=True)):
            beam, token = divmod(index, scores.shape[1])
            tokens = [*beams[beam][0], token]
            if token != end and length < cap:
                survivors.append((tokens, score))
            elif rank < width:
                finished.append(Hypothesis(tokens, score, capped=token != end, forced=len(forced)))
        finished = sorted(finished, key=mean_score, reverse=True)[:width]
        beams = survivors[:width]
        if not beams or (len(finished) == width and beams[0][1] / length <= mean_score(finished[-1])):
            break
    return finished


def uncached_search(model, special, sentence):
    def next_token(prefixes):
        return log_probabilities(model, special, sentence.source, prefixes)[:, -1]

    return beam_search(next_token, special.end, sentence.beam_size, sentence.cap, sentence.target_prefix)


def mean_score(hypothesis):
    return hypothesis.log_probability / len(hypothesis.tokens)
