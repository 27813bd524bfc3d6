"""Decoding the slow and obvious way, with no cache, and a made-up model to try searches on."""

import random
from dataclasses import replace

import torch

from dragoman_model.backends.probe import log_probabilities
from dragoman_model.decoding.interface import Hypothesis
from dragoman_model.decoding.search import NO_DROPPING

VOCABULARY, START, END = 20, 0, 1  # of the made-up model


def made_up_next_token(source, prefix):
    """Log-probabilities that depend on the whole source and the whole prefix."""
    generator = random.Random(repr((source, prefix)))
    logits = torch.tensor([generator.gauss(0, 2) for _ in range(VOCABULARY)])
    logits[END] += 1.5
    return logits.log_softmax(0)


def made_up_attention(source, prefix):
    """The bytes of one step's attention, which depend on the whole source and the whole prefix too."""
    return random.Random(repr((prefix, source))).randbytes(len(source))


def made_up_search(sentence, step, margins=NO_DROPPING):
    """`step` is that of the made-up model's aligning heads."""
    source = sentence.source

    def next_token(prefixes):
        return torch.stack([made_up_next_token(source, [START, *prefix]) for prefix in prefixes])

    def attention(tokens):
        if step == "output":
            return b"".join(made_up_attention(source, [START, *tokens[:index]]) for index in range(len(tokens)))
        read = [made_up_attention(source, [START, *tokens[: index + 1]]) for index in range(len(tokens) - 1)]
        return b"".join(read) + bytes(len(source))

    results = beam_search(next_token, END, sentence, margins)
    return [replace(found, attention=attention(found.tokens)) for found in results]


def only(allowed, table):
    """Hide all but the `allowed` tokens in log-probabilities (..., vocabulary)."""
    return table.masked_fill(~torch.isin(torch.arange(table.shape[-1]), torch.tensor(allowed)), -torch.inf)


def beam_search(next_token, end, sentence, margins=NO_DROPPING):
    """`next_token` maps a list of prefixes to their log-probabilities (prefixes, vocabulary). Gives no attention."""
    width, cap, forced = sentence.beam_size, sentence.cap, len(sentence.target_prefix)
    beams, finished = [Hypothesis(list(sentence.target_prefix), 0.0, True, forced, [0.0] * forced)], []
    for length in range(forced + 1, cap + 1):
        table = next_token([beam.tokens for beam in beams])
        if length == forced + 1 and sentence.next_tokens:
            table = only(sentence.next_tokens, table)
        scores = table + torch.tensor([[beam.log_probability] for beam in beams])
        best = scores.flatten().topk(2 * width)
        survivors = []
        for rank, (score, index) in enumerate(zip(best.values.tolist(), best.indices.tolist(), strict=True)):
            if score == -torch.inf:
                break
            parent, token = divmod(index, scores.shape[1])
            by_token = [*beams[parent].token_log_probabilities, table[parent, token].item()]
            extended = Hypothesis([*beams[parent].tokens, token], score, token != end, forced, by_token)
            if token != end and length < cap:
                survivors.append(extended)
            elif rank < width:
                finished.append(extended)
        finished = sorted(finished, key=mean_score, reverse=True)[:width]
        beams = survivors[:width]
        if beams and sentence.may_drop_beams:
            limits = [mean_score(found) * length - margins.finished for found in finished]
            least = max([beams[0].log_probability - margins.live, *limits])
            beams = [beam for beam in beams if beam.log_probability >= least]
        if not beams or (len(finished) == width and mean_score(beams[0]) <= mean_score(finished[-1])):
            break
    return finished


def uncached_search(model, special, sentence):
    def next_token(prefixes):
        return log_probabilities(model, special, sentence.source, prefixes)[:, -1]

    return beam_search(next_token, special.end, sentence)


def mean_score(hypothesis):
    return hypothesis.log_probability / len(hypothesis.tokens)
