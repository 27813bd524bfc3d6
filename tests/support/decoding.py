"""Decoding the slow and obvious way, with no cache, and driving a backend to the end."""

import torch

from dragoman_model.decoding.interface import Hypothesis


@torch.inference_mode()
def log_probabilities(model, special, source, outputs):
    """The readable model's view of outputs of one length, and of the next token: (outputs, length + 1, vocab)."""
    targets = torch.tensor([[special.start, *tokens] for tokens in outputs])
    logits = model(torch.tensor([source] * len(outputs)), targets)
    logits[..., list(special.banned)] = -torch.inf
    return logits.log_softmax(dim=-1)


def beam_search(next_token, end, width, cap):
    """`next_token` maps a list of prefixes to their log-probabilities (prefixes, vocabulary)."""
    beams, finished = [([], 0.0)], []
    for length in range(1, cap + 1):
        scores = next_token([tokens for tokens, _ in beams]) + torch.tensor([[score] for _, score in beams])
        best = scores.flatten().topk(2 * width)
        survivors = []
        for rank, (score, index) in enumerate(zip(best.values.tolist(), best.indices.tolist(), strict=True)):
            beam, token = divmod(index, scores.shape[1])
            tokens = [*beams[beam][0], token]
            if token != end and length < cap:
                survivors.append((tokens, score))
            elif rank < width:
                finished.append(Hypothesis(tokens, score, capped=token != end))
        finished = sorted(finished, key=mean_score, reverse=True)[:width]
        beams = survivors[:width]
        if not beams or (len(finished) == width and beams[0][1] / length <= mean_score(finished[-1])):
            break
    return finished


def uncached_search(model, special, sentence):
    def next_token(prefixes):
        return log_probabilities(model, special, sentence.source, prefixes)[:, -1]

    return beam_search(next_token, special.end, sentence.beam_size, sentence.cap)


def mean_score(hypothesis):
    return hypothesis.log_probability / len(hypothesis.tokens)


def decode_all(backend, sentences, *, per_step=100):
    """Admit up to `per_step` sentences whenever they fit, and step until all have ended."""
    waiting, results = list(enumerate(sentences)), {}
    while len(results) < len(sentences):
        joining, rows, blocks = {}, backend.free.rows, backend.free.blocks
        while (
            waiting and len(joining) < per_step and waiting[0][1].beam_size <= rows and waiting[0][1].blocks <= blocks
        ):
            ticket, sentence = waiting.pop(0)
            joining[ticket] = sentence
            rows, blocks = rows - sentence.beam_size, blocks - sentence.blocks
        backend.admit(joining)
        results |= backend.step()
    return [results[ticket] for ticket in range(len(sentences))]
