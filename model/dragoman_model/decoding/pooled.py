"""The bookkeeping of a backend: slots, blocks and results. A subclass adds the arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from dragoman_model.config import TransformerConfig
from dragoman_model.decoding import search
from dragoman_model.decoding.interface import MAX_BEAM, Capacity, Hypothesis, Sentence, SpecialTokens
from dragoman_model.decoding.pool import BlockPool


class PooledBackend(ABC):
    """A `Backend` whose cache is a pool of blocks, read through the tables of `search`."""

    def __init__(self, config: TransformerConfig, special: SpecialTokens, capacity: Capacity) -> None:
        self.config = config
        self.search = search.new_search(capacity, config.max_length, special.start, special.end)
        self._pool = BlockPool(capacity.blocks)
        self._free_rows = capacity.rows
        self._free_slots = list(reversed(range(capacity.rows)))
        self._held: dict[int, tuple[int, list[int]]] = {}  # ticket -> slot, blocks
        self._ticket_in_slot = [0] * capacity.rows

    @abstractmethod
    def _encode(self, slots: list[int], sources: list[Sequence[int]]) -> None:
        """Run the encoder, and write the keys and values for cross-attention to the slots' source cells."""

    @abstractmethod
    def _decode(self) -> int:
        """List the rows, find their candidates, and return what `search.advance` returns."""

    @property
    def free(self) -> Capacity:
        return Capacity(self._free_rows, self._pool.free)

    def admit(self, sentences: Mapping[int, Sentence]) -> None:
        self._check(sentences)
        slots = [self._seat(ticket, sentence) for ticket, sentence in sentences.items()]
        if slots:
            self._encode(slots, [sentence.source for sentence in sentences.values()])

    def step(self) -> dict[int, list[Hypothesis]]:
        if not self._held:
            return {}
        ended = self.search.ended[: self._decode()].tolist()
        results = {self._ticket_in_slot[slot]: self._hypotheses(slot) for slot in ended}
        for ticket in results:
            self.release(ticket)
        return results

    def release(self, ticket: int) -> None:
        if ticket in self._held:
            slot, blocks = self._held.pop(ticket)
            self.search.slots.live[slot] = 0
            self._free_rows += int(self.search.slots.width[slot])
            self._free_slots.append(slot)
            self._pool.give_back(blocks)

    def _check(self, sentences: Mapping[int, Sentence]) -> None:
        """Compiled code checks no bounds, so whatever would index past an array is stopped here."""
        limit = self.config.max_length
        for ticket, sentence in sentences.items():
            if ticket in self._held:
                raise ValueError(f"ticket {ticket} is already in use")
            if not (0 < len(sentence.source) <= limit and 0 < sentence.cap <= limit):
                raise ValueError(f"a source and a cap must each have 1 to {limit} tokens")
            if not 0 < sentence.beam_size <= MAX_BEAM:
                raise ValueError(f"a beam must be 1 to {MAX_BEAM} wide")
            if min(sentence.source) < 0 or max(sentence.source) >= self.config.source_vocab_size:
                raise ValueError("a source token is outside the vocabulary")
        rows = sum(sentence.beam_size for sentence in sentences.values())
        blocks = sum(sentence.blocks for sentence in sentences.values())
        if rows > self._free_rows or blocks > self._pool.free:
            raise ValueError(f"{rows} rows and {blocks} blocks do not fit in {self.free}")

    def _seat(self, ticket: int, sentence: Sentence) -> int:
        slot, blocks = self._free_slots.pop(), self._pool.take(sentence.blocks)
        self._free_rows -= sentence.beam_size
        self._held[ticket] = slot, blocks
        self._ticket_in_slot[slot] = ticket
        self.search.slots.blocks[slot, : len(blocks)] = blocks
        search.begin(self.search, slot, len(sentence.source), sentence.beam_size, sentence.cap)
        return slot

    def _hypotheses(self, slot: int) -> list[Hypothesis]:
        finished = self.search.finished
        found = []
        for place in range(finished.number[slot]):
            tokens = finished.tokens[slot, place, : finished.length[slot, place]].tolist()
            found.append(Hypothesis(tokens, float(finished.score[slot, place]), tokens[-1] != self.search.end_token))
        return sorted(found, key=lambda hypothesis: -hypothesis.log_probability / len(hypothesis.tokens))
