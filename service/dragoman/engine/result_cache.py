"""One model's finished sentences, kept so that they need not be translated again. The least recently used go first."""

from array import array
from collections import OrderedDict
from collections.abc import Sequence

from dragoman_model.decoding.interface import Hypothesis, Sentence

TOKENS_PER_ENTRY = 512  # a longer sentence counts as several, so that the size also bounds the bytes

Stored = tuple[tuple[Sequence[int], float, bool], ...]


def key_of(sentence: Sentence) -> bytes:
    """All that a model's result depends on. The languages are in the source, as its prefix or tag."""
    return (
        array("i", [sentence.beam_size, sentence.cap, *sentence.source]).tobytes() + b"\0" + sentence.direction.encode()
    )


class TranslationCache:
    def __init__(self, size: int) -> None:
        self._size = self._room = size
        self._entries: OrderedDict[bytes, Stored] = OrderedDict()

    def get(self, key: bytes) -> list[Hypothesis] | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return [Hypothesis(list(tokens), score, capped) for tokens, score, capped in self._entries[key]]

    def put(self, key: bytes, hypotheses: list[Hypothesis]) -> None:
        # An array takes 4 bytes a token, where a list of Python's integers takes 40.
        stored = tuple((array("i", each.tokens), each.log_probability, each.capped) for each in hypotheses)
        if key in self._entries or _weight(key, stored) > self._size:
            return
        self._entries[key] = stored
        self._room -= _weight(key, stored)
        while self._room < 0:
            self._room += _weight(*self._entries.popitem(last=False))


def _weight(key: bytes, stored: Stored) -> int:
    return 1 + (len(key) // 4 + sum(len(tokens) for tokens, _, _ in stored)) // TOKENS_PER_ENTRY
