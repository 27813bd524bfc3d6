"""The base class of backends whose beam search runs on the host. A subclass adds the model's arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from dragoman_model.config import TransformerConfig
from dragoman_model.decoding import search
from dragoman_model.decoding.attention_rows import Step, rows_by_token
from dragoman_model.decoding.interface import Capacity, Hypothesis, Sentence, SpecialTokens
from dragoman_model.decoding.pool import GrowingPool


class PooledBackend(ABC):
    """A `Backend` whose cache is a pool of blocks, read through the tables of `search`."""

    def __init__(
        self,
        config: TransformerConfig,
        special: SpecialTokens,
        capacity: Capacity,
        aligning_step: Step,
        margins: search.Margins = search.NO_DROPPING,
    ) -> None:
        self.config = config
        self._aligning_step = aligning_step
        self.search = search.new_search(capacity, config.max_length, special.start, special.end, margins)
        self._pool = GrowingPool(config, capacity, special)

    @abstractmethod
    def _encode(self, slots: list[int], sources: list[Sequence[int]]) -> None:
        """Run the encoder, and write the keys and values for cross-attention to the slots' source cells."""

    @abstractmethod
    def _decode(self) -> int:
        """List the rows, find their candidates and their attention, and return what `search.advance` returns."""

    @property
    def free(self) -> Capacity:
        return self._pool.free

    def admit(self, sentences: Mapping[int, Sentence]) -> None:
        seats = self._pool.seat(sentences)
        for seat in seats:
            slots, sentence = self.search.slots, seat.sentence
            slots.blocks[seat.slot, : len(seat.blocks)] = seat.blocks
            allowed = sorted(set(sentence.next_tokens))
            slots.next_token_count[seat.slot], slots.next_tokens[seat.slot, : len(allowed)] = len(allowed), allowed
            slots.may_drop_beams[seat.slot] = sentence.may_drop_beams
            prefix = np.array(sentence.target_prefix, np.int32)
            search.begin(self.search, seat.slot, len(sentence.source), sentence.beam_size, sentence.cap, prefix)
        if seats:
            self._encode([seat.slot for seat in seats], [seat.sentence.source for seat in seats])

    def step(self) -> dict[int, list[Hypothesis]]:
        if not self._pool.by_slot:
            return {}
        for seat in self._pool.grow(self.search.slots.position):
            self.search.slots.blocks[seat.slot, : len(seat.blocks)] = seat.blocks
        ended = self.search.ended[: self._decode()].tolist()
        results = {self._pool.by_slot[slot].ticket: self._hypotheses(slot) for slot in ended}
        for ticket in results:
            self.release(ticket)
        return results

    def release(self, ticket: int) -> None:
        if seat := self._pool.vacate(ticket):
            self.search.slots.live[seat.slot] = 0

    def _hypotheses(self, slot: int) -> list[Hypothesis]:
        found = [self._hypothesis(slot, place) for place in range(self.search.finished.number[slot])]
        return sorted(found, key=lambda hypothesis: -hypothesis.log_probability / len(hypothesis.tokens))

    def _hypothesis(self, slot: int, place: int) -> Hypothesis:
        slots, finished = self.search.slots, self.search.finished
        cells = finished.cells[slot, place, : finished.length[slot, place]]
        last_token = int(finished.last_token[slot, place])
        last_log_probability = float(finished.last_log_probability[slot, place])
        return Hypothesis(
            tokens=[*slots.cell_token[cells[1:]].tolist(), last_token],
            log_probability=float(finished.score[slot, place]),
            capped=last_token != self.search.end_token,
            forced=int(slots.prefix_length[slot]),
            token_log_probabilities=[*slots.cell_log_probability[cells[1:]].tolist(), last_log_probability],
            attention=rows_by_token(slots.cell_attention[cells, : slots.source_length[slot]], self._aligning_step),
        )
