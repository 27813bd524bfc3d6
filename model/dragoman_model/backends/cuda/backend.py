"""The host's side of the GPU backend. It queues each step before it reads the results of the previous one.

A call of `step` queues step n and then waits for the report of step n - 1, so the GPU is busy while the host reads
results and plans the next step. A sentence that ended in step n - 1 has no rows in step n, because the GPU drops it by
itself. The host then queues a copy of that sentence's attention, which arrives with the report of step n. So the next
call returns the sentence, and no call waits for the GPU more than once.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman_model.backends.cuda import graphs, step
from dragoman_model.backends.cuda.reports import ReportReader
from dragoman_model.backends.cuda.results import EndedSentence, PendingResults
from dragoman_model.backends.cuda.tables import Sources, Tables, buckets, staged
from dragoman_model.backends.cuda.weights import Weights
from dragoman_model.decoding.interface import BLOCK_SIZE, ENCODER_TOKENS_PER_ROW, Capacity, Hypothesis, Sentence
from dragoman_model.decoding.pool import Pool, Seat


@dataclass
class Flight:
    """A queued step whose report has not been read yet."""

    report: Tensor  # on the host, once `arrived` says so
    arrived: torch.cuda.Event
    rows: int = 0
    released: set[int] = field(default_factory=set)  # slots released since it was queued, which may have been reused


class CudaBackend:
    """Decodes with Triton kernels, replayed as CUDA graphs if asked. On CPU tensors, it uses Triton's interpreter."""

    def __init__(self, weights: Weights, capacity: Capacity, *, use_graphs: bool) -> None:
        config, device = weights.config, weights.output.device
        self._rows = capacity.rows
        self._pool = Pool(config, capacity, weights.special)
        self.tables = tables = Tables(config, capacity, weights.output.dtype, device)
        self._reader = ReportReader(len(tables.cache))
        self._end_token, self._aligning_step = weights.special.end, weights.aligning.step
        self._pending: PendingResults | None = None
        self._changes: dict[int, list[int]] = {}  # slot -> its new column of `tables.seating`
        self._row_buckets = buckets(capacity.rows)
        self._token_buckets = buckets(max(config.max_length, ENCODER_TOKENS_PER_ROW * capacity.rows))
        self._sources = [torch.from_numpy(self._pack([], size)).to(device) for size in self._token_buckets]
        works = [partial(step.encode, weights, tables, Sources(*sources)) for sources in self._sources]
        works += [partial(step.decode, weights, tables, tables.rows(size)) for size in self._row_buckets]
        self._works = works  # a graph holds only addresses, so the tensors must be kept alive
        with torch.cuda.device_of(tables.cache):
            ready = graphs.capture(works[::-1], device)[::-1] if use_graphs else works
            self._flights = [self._new_flight(), self._new_flight()]  # the step in progress, and the next one
        self._encoders, self._decoders = ready[: len(self._sources)], ready[len(self._sources) :]

    @property
    def cache(self) -> Tensor:
        return self.tables.cache

    @property
    def free(self) -> Capacity:
        return self._pool.free

    def admit(self, sentences: Mapping[int, Sentence]) -> None:
        if not sentences:
            return
        seats = self._pool.seat(sentences)
        for seat in seats:
            sentence = seat.sentence
            prefix, allowed = sentence.target_prefix, sorted(set(sentence.next_tokens))
            fields = sentence.beam_size, sentence.cap, len(sentence.source), 0, len(prefix), len(allowed)
            self._changes[seat.slot] = [*fields, *seat.blocks, *prefix, *allowed]
        with torch.cuda.device_of(self.cache):
            for batch, tokens in _batches(seats, self._token_buckets[-1]):
                bucket = bisect_left(self._token_buckets, tokens)
                packed = self._pack(batch, self._token_buckets[bucket])
                self._sources[bucket].copy_(staged(packed, self.cache.device), non_blocking=True)
                self._encoders[bucket]()

    def step(self) -> dict[int, list[Hypothesis]]:
        if not self._pool.by_slot and not (self._pending and self._pending.tickets):
            return {}
        previous, current = self._flights
        with torch.cuda.device_of(self.cache):
            current.rows, current.released = self._queue_step(current.report), set()
            self._flights.reverse()
            try:
                return self._collect(previous)
            finally:
                current.arrived.record()  # only now, so that it also covers the copy that `_collect` has queued

    def release(self, ticket: int) -> None:
        if self._pending:
            self._pending.tickets.discard(ticket)
        if seat := self._vacate(ticket):
            self._changes[seat.slot] = [0]
            self._flights[0].released.add(seat.slot)

    def _queue_step(self, report: Tensor) -> int:
        """Queue a step and the copy to `report` (the fields of `Rows`, rows), and return how many rows it has."""
        if not self._pool.by_slot:
            return 0
        bucket = bisect_left(self._row_buckets, self._rows - self._pool.free.rows)
        self._send_changes()
        self._decoders[bucket]()
        report.copy_(self.tables.report, non_blocking=True)
        return self._row_buckets[bucket]

    def _collect(self, flight: Flight) -> dict[int, list[Hypothesis]]:
        """Return the results whose attention has arrived, and send for that of the sentences that `flight` ended."""
        flight.arrived.synchronize()
        results = self._pending.complete(self._end_token, self._aligning_step) if self._pending else {}
        ended = {}
        for slot in self._reader.read(flight.report.numpy()[:, : flight.rows], flight.released):
            seat = self._pool.by_slot[slot]
            ended[seat.ticket] = EndedSentence(seat.sentence, self._reader.best_endings(slot, seat.sentence))
        endings = [ending for sentence in ended.values() for ending in sentence.endings]
        self._pending = PendingResults(ended, self._reader.trace(endings), self.tables.attention) if ended else None
        for ticket in ended:  # the GPU works in order, so it copies their cells before another sentence uses them
            self._vacate(ticket)
        return results

    def _vacate(self, ticket: int) -> Seat | None:
        if seat := self._pool.vacate(ticket):
            self._reader.forget(seat.slot)
        return seat

    def _send_changes(self) -> None:
        if self._changes:
            heights = np.array([len(column) for column in self._changes.values()])
            columns = np.zeros((1 + heights.max(), len(heights)), np.int32)  # each begins with its slot
            columns[0] = list(self._changes)
            is_filled = np.arange(heights.max()) < heights[:, None]  # (slots, height)
            columns[1:].T[is_filled] = np.fromiter(chain.from_iterable(self._changes.values()), np.int32)
            sent = staged(columns, self.cache.device).to(self.cache.device, non_blocking=True)
            self.tables.seating[: len(sent) - 1].index_copy_(1, sent[0].long(), sent[1:])
            self._changes.clear()  # only now, so that none is lost if memory runs out

    def _pack(self, seats: Sequence[Seat], size: int) -> NDArray[np.int64]:
        """Lay out the sentences as the encoder's input, padded to `size` tokens: (the fields of `Sources`, size)."""
        packed = np.zeros((len(Sources._fields), size), np.int64)
        token, position, length, cell = packed
        length[:], cell[:] = 1, self.tables.spare_cell
        if seats:
            lengths = np.array([len(seat.sentence.source) for seat in seats])
            block_counts = np.array([len(seat.blocks) for seat in seats])
            blocks = np.fromiter(chain.from_iterable(seat.blocks for seat in seats), np.int64)
            real = slice(lengths.sum())
            token[real] = np.fromiter(chain.from_iterable(seat.sentence.source for seat in seats), np.int64)
            position[real] = np.arange(real.stop) - (lengths.cumsum() - lengths).repeat(lengths)
            length[real] = lengths.repeat(lengths)
            block, within = np.divmod(position[real], BLOCK_SIZE)
            cell[real] = blocks[(block_counts.cumsum() - block_counts).repeat(lengths) + block] * BLOCK_SIZE + within
        return packed

    def _new_flight(self) -> Flight:
        report = self.tables.report
        on_host = torch.zeros(report.shape, dtype=report.dtype, pin_memory=report.is_cuda)
        return Flight(on_host, (torch.cuda if report.is_cuda else torch.cpu).Event())


def _batches(seats: Sequence[Seat], most_tokens: int) -> Iterator[tuple[list[Seat], int]]:
    """Split sentences into batches that the encoder can take at once. Yields each with its number of tokens."""
    batch: list[Seat] = []
    tokens = 0
    for seat in seats:
        if tokens + len(seat.sentence.source) > most_tokens:
            yield batch, tokens
            batch, tokens = [], 0
        batch.append(seat)
        tokens += len(seat.sentence.source)
    yield batch, tokens
