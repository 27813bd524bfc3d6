"""Remember one model's finished sentences, so that they need not be decoded again."""

from array import array
from collections import OrderedDict
from collections.abc import Sequence

from dragoman_model.decoding.interface import Hypothesis, Sentence

TOKENS_PER_ENTRY = 512  # a longer sentence counts as several entries, so that the size also bounds the bytes

PackedHypotheses = tuple[tuple[Sequence[int], float, bool, int], ...]


def cache_key(sentence: Sentence) -> bytes:
    """Return all that a model's result depends on. Some families do not name the target language in the source."""
    prefix = sentence.target_prefix
    numbers = array("i", [sentence.beam_size, sentence.cap, len(prefix), *prefix, *sentence.source])
    return sentence.direction.encode() + b"\0" + numbers.tobytes()


class ResultCache:
    """A cache of hypotheses that drops the least recently used when it is full."""

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._entries: OrderedDict[bytes, PackedHypotheses] = OrderedDict()

    def get(self, key: bytes) -> list[Hypothesis] | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return [Hypothesis(list(tokens), score, capped, forced) for tokens, score, capped, forced in self._entries[key]]

    def put(self, key: bytes, hypotheses: list[Hypothesis]) -> None:
        # An array takes 4 bytes a token, where a list of Python's integers takes 40.
        packed = tuple((array("i", beam.tokens), beam.log_probability, beam.capped, beam.forced) for beam in hypotheses)
        if key in self._entries or _count_entries(key, packed) > self._size:
            return
        self._entries[key] = packed
        self._free -= _count_entries(key, packed)
        while self._free < 0:
            self._free += _count_entries(*self._entries.popitem(last=False))


def _count_entries(key: bytes, packed: PackedHypotheses) -> int:
    return 1 + (len(key) // 4 + sum(len(tokens) for tokens, *_ in packed)) // TOKENS_PER_ENTRY
