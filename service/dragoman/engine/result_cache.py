"""Remember one model's finished sentences, so that they need not be decoded again."""

import math
from array import array
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple, Self

from dragoman_model.decoding.interface import Hypothesis, Sentence

BYTES_PER_ENTRY = 16_000  # a larger result counts as several entries, so that the size also bounds the bytes
ENTRY_OVERHEAD_BYTES, HYPOTHESIS_OVERHEAD_BYTES = 200, 420  # what Python's objects take beside their contents


class PackedHypothesis(NamedTuple):
    """A `Hypothesis` with its numbers in arrays, where each takes 4 bytes. In a list, each takes 32 to 40."""

    tokens: Sequence[int]
    log_probability: float
    capped: bool
    forced: int
    token_log_probabilities: Sequence[float]  # backends compute them in fp32, so packing loses nothing
    attention: bytes

    @classmethod
    def of(cls, found: Hypothesis) -> Self:
        tokens, by_token = array("i", found.tokens), array("f", found.token_log_probabilities)
        return cls(tokens, found.log_probability, found.capped, found.forced, by_token, found.attention)

    def unpack(self) -> Hypothesis:
        by_token = list(self.token_log_probabilities) or ()
        return Hypothesis(list(self.tokens), self.log_probability, self.capped, self.forced, by_token, self.attention)

    def count_bytes(self) -> int:
        numbers = len(self.tokens) + len(self.token_log_probabilities)
        return HYPOTHESIS_OVERHEAD_BYTES + 4 * numbers + len(self.attention)


def cache_key(sentence: Sentence) -> bytes:
    """Return all that a model's result depends on. Some families do not name the target language in the source."""
    prefix, allowed = sentence.target_prefix, sentence.next_tokens
    options = [sentence.beam_size, sentence.cap, sentence.may_drop_beams, len(prefix), len(allowed)]
    return sentence.direction.encode() + b"\0" + array("i", [*options, *prefix, *allowed, *sentence.source]).tobytes()


class ResultCache:
    """A cache of hypotheses that drops the least recently used when it is full."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._entries: OrderedDict[bytes, tuple[PackedHypothesis, ...]] = OrderedDict()

    def get(self, key: bytes) -> list[Hypothesis] | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return [hypothesis.unpack() for hypothesis in self._entries[key]]

    def put(self, key: bytes, hypotheses: list[Hypothesis]) -> None:
        packed = tuple(map(PackedHypothesis.of, hypotheses))
        if key in self._entries or _count_entries(key, packed) > self._size:
            return
        self._entries[key] = packed
        self._free -= _count_entries(key, packed)
        while self._free < 0:
            self._free += _count_entries(*self._entries.popitem(last=False))


def _count_entries(key: bytes, packed: Sequence[PackedHypothesis]) -> int:
    size = ENTRY_OVERHEAD_BYTES + len(key) + sum(hypothesis.count_bytes() for hypothesis in packed)
    return math.ceil(size / BYTES_PER_ENTRY)
