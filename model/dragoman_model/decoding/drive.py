"""Decode a list of sentences on one backend, with no scheduler and no threads."""

from collections import deque
from collections.abc import Sequence

from dragoman_model.decoding.interface import Backend, Hypothesis, Sentence


def decode_all(backend: Backend, sentences: Sequence[Sentence], *, per_step: int = 100) -> list[list[Hypothesis]]:
    """Admit up to `per_step` sentences whenever they fit, and step until all have ended."""
    waiting, results = deque(enumerate(sentences)), dict[int, list[Hypothesis]]()
    patience = 2 + max((sentence.cap for sentence in sentences), default=0)
    quiet_steps = 0
    while len(results) < len(sentences):
        joining: dict[int, Sentence] = {}
        rows, blocks = backend.free.rows, backend.free.blocks
        while waiting and len(joining) < per_step:
            ticket, sentence = waiting[0]
            rows, blocks = rows - sentence.beam_size, blocks - sentence.blocks
            if min(rows, blocks) < 0:
                break
            joining[ticket] = waiting.popleft()[1]
        backend.admit(joining)
        ended = backend.step()
        results |= ended
        quiet_steps = 0 if ended else quiet_steps + 1
        if quiet_steps > patience:
            raise RuntimeError(
                f"no sentence ended in {quiet_steps} steps, which is more than any sentence's length cap"
            )
    return [results[ticket] for ticket in range(len(sentences))]
