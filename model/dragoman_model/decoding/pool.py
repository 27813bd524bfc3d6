"""Hands out the slots, rows and blocks of a backend, whose cache is allocated once and never moves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import BLOCK_SIZE, MAX_BEAM, MAX_NEXT_TOKENS, Capacity, Sentence, SpecialTokens

NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True, slots=True)
class Seat:
    """The slot and the cache blocks that one admitted sentence holds."""

    ticket: int
    sentence: Sentence
    slot: int  # its place in the tables of the search
    blocks: list[int]  # their cells hold the source, and then `beam_size` cells for each position


class Pool:
    """Tracks which slots, rows and cache blocks are free, and which sentence holds the others."""

    def __init__(self, config: TransformerConfig, capacity: Capacity, special: SpecialTokens) -> None:
        self._config, self._end_token, self._banned = config, special.end, frozenset(special.banned)
        self._free_rows, self._unreserved_blocks = capacity.rows, capacity.blocks
        # These are stacks: the most recently freed is reused first, while it may still be in the CPU's cache.
        self._free_slots = list(reversed(range(capacity.rows)))  # as many as rows, since every sentence may be greedy
        self._free_blocks = list(reversed(range(capacity.blocks)))
        self._by_ticket: dict[int, Seat] = {}
        self.by_slot: dict[int, Seat] = {}

    @property
    def free(self) -> Capacity:
        return Capacity(self._free_rows, self._unreserved_blocks)

    def seat(self, sentences: Mapping[int, Sentence]) -> list[Seat]:
        """Reserve a slot, rows and blocks for every sentence, or raise ValueError and reserve nothing."""
        self._check(sentences)
        seats = []
        for ticket, sentence in sentences.items():
            seat = Seat(ticket, sentence, self._free_slots.pop(), [])
            self._hand_out_first_blocks(seat)
            self._unreserved_blocks -= sentence.blocks
            self._free_rows -= sentence.beam_size
            self._by_ticket[ticket] = self.by_slot[seat.slot] = seat
            seats.append(seat)
        return seats

    def vacate(self, ticket: int) -> Seat | None:
        """Free what a ticket holds, and return its seat, or None if it held none."""
        if seat := self._by_ticket.pop(ticket, None):
            del self.by_slot[seat.slot]
            self._free_rows += seat.sentence.beam_size
            self._unreserved_blocks += seat.sentence.blocks
            self._free_slots.append(seat.slot)
            self._free_blocks.extend(reversed(seat.blocks))
        return seat

    def _hand_out_first_blocks(self, seat: Seat) -> None:
        seat.blocks.extend(self._free_blocks.pop() for _ in range(seat.sentence.blocks))

    def _check(self, sentences: Mapping[int, Sentence]) -> None:
        """Raise ValueError for anything that would index past an array, since the kernels check no bounds."""
        limit = self._config.max_length
        for ticket, sentence in sentences.items():
            if ticket in self._by_ticket:
                raise ValueError(f"ticket {ticket} is already in use")
            if not (0 < len(sentence.source) <= limit and 0 < sentence.cap <= limit):
                raise ValueError(f"a source and a cap must each have 1 to {limit} tokens")
            if not 0 < sentence.beam_size <= MAX_BEAM:
                raise ValueError(f"a beam must be 1 to {MAX_BEAM} wide")
            if min(sentence.source) < 0 or max(sentence.source) >= self._config.source_vocab_size:
                raise ValueError("a source token is outside the vocabulary")
            if prefix := sentence.target_prefix:
                if len(prefix) >= sentence.cap or self._end_token in prefix:
                    raise ValueError("a target prefix must be shorter than the cap, and must not hold the end token")
                if min(prefix) < 0 or max(prefix) >= self._config.target_vocab_size:
                    raise ValueError("a token of a target prefix is outside the vocabulary")
            if allowed := sentence.next_tokens:
                if len(allowed) > MAX_NEXT_TOKENS or not self._banned.isdisjoint(allowed):
                    raise ValueError(f"there must be at most {MAX_NEXT_TOKENS} next tokens, and none may be banned")
                if min(allowed) < 0 or max(allowed) >= self._config.target_vocab_size:
                    raise ValueError("one of the next tokens is outside the vocabulary")
        rows = sum(sentence.beam_size for sentence in sentences.values())
        blocks = sum(sentence.blocks for sentence in sentences.values())
        if rows > self._free_rows or blocks > self._unreserved_blocks:
            raise ValueError(f"{rows} rows and {blocks} blocks do not fit in {self.free}")


class GrowingPool(Pool):
    """Reserves as `Pool` does, but hands a sentence each block only when its search is about to write there.

    Few sentences come near their cap. So about half the blocks stay at the bottom of the stack, where they are never
    written to and take no memory.
    """

    def __init__(self, config: TransformerConfig, capacity: Capacity, special: SpecialTokens) -> None:
        super().__init__(config, capacity, special)
        self._grows_at = np.full(capacity.rows, NEVER, np.int32)  # by slot: the first position that needs another block

    def grow(self, positions: NDArray[np.int32]) -> Iterator[Seat]:
        """Yield each seat that has got more blocks for its next step, which reads the token at `positions` (slots)."""
        for slot in (positions >= self._grows_at).nonzero()[0].tolist():
            self._hand_out_blocks(self.by_slot[slot], int(positions[slot]))
            yield self.by_slot[slot]

    def vacate(self, ticket: int) -> Seat | None:
        if seat := super().vacate(ticket):
            self._grows_at[seat.slot] = NEVER
        return seat

    def _hand_out_first_blocks(self, seat: Seat) -> None:
        self._hand_out_blocks(seat, len(seat.sentence.target_prefix))  # the whole prefix is written on admission

    def _hand_out_blocks(self, seat: Seat, position: int) -> None:
        """Give a seat the cells for a step at `position`, which also writes its chosen tokens to the next position."""
        source, width, reserved = len(seat.sentence.source), seat.sentence.beam_size, seat.sentence.blocks
        while len(seat.blocks) < reserved and BLOCK_SIZE * len(seat.blocks) < source + (position + 2) * width:
            seat.blocks.append(self._free_blocks.pop())
        positions_held = (BLOCK_SIZE * len(seat.blocks) - source) // width
        self._grows_at[seat.slot] = positions_held - 1 if len(seat.blocks) < reserved else NEVER
