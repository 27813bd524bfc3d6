"""The base class of backends whose beam search runs on the host. A subclass adds the model's arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from dragoman_model.config import TransformerConfig
from dragoman_model.decoding import search
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence, SpecialTokens
from dragoman_model.decoding.pool import Pool


class PooledBackend(ABC):
    """A `Backend` whose cache is a pool of blocks, read through the tables of `search`."""

    def __init__(self, config: TransformerConfig, special: SpecialTokens, capacity: Capacity) -> None:
        self.config = config
        self.search = search.new_search(capacity, config.max_length, special.start, special.end)
        self._pool = Pool(config, capacity, special.end)

    @abstractmethod
    def _encode(self, slots: list[int], sources: list[Sequence[int]]) -> None:
        """Run the encoder, and write the keys and values for cross-attention to the slots' source cells."""

    @abstractmethod
    def _decode(self) -> int:
        """List the rows, find their candidates, and return what `search.advance` returns."""

    @property
    def free(self) -> Capacity:
        return self._pool.free

    def admit(self, sentences: Mapping[int, Sentence]) -> None:
        seats = self._pool.seat(sentences)
        for seat in seats:
            self.search.slots.blocks[seat.slot, : len(seat.blocks)] = seat.blocks
            sentence = seat.sentence
            prefix = np.array(sentence.target_prefix, np.int32)
            search.begin(self.search, seat.slot, len(sentence.source), sentence.beam_size, sentence.cap, prefix)
        if seats:
            self._encode([seat.slot for seat in seats], [seat.sentence.source for seat in seats])

    def step(self) -> dict[int, list[Hypothesis]]:
        if not self._pool.by_slot:
            return {}
        ended = self.search.ended[: self._decode()].tolist()
        results = {self._pool.by_slot[slot].ticket: self._hypotheses(slot) for slot in ended}
        for ticket in results:
            self.release(ticket)
        return results

    def release(self, ticket: int) -> None:
        if seat := self._pool.vacate(ticket):
            self.search.slots.live[seat.slot] = 0

    def _hypotheses(self, slot: int) -> list[Hypothesis]:
        finished, forced = self.search.finished, int(self.search.slots.prefix_length[slot])
        found = []
        for place in range(finished.number[slot]):
            tokens = finished.tokens[slot, place, : finished.length[slot, place]].tolist()
            capped = tokens[-1] != self.search.end_token
            found.append(Hypothesis(tokens, float(finished.score[slot, place]), capped, forced))
        return sorted(found, key=lambda hypothesis: -hypothesis.log_probability / len(hypothesis.tokens))
