"""The rules of beam search, over fixed arrays. They know nothing of the model. Greedy search is a beam of one.

The rules are those of transformers' `generate` with its default length penalty and stopping: a finished hypothesis
scores its mean log-probability, and a sentence ends when it has `width` of them and no live beam scores better.
A target prefix is read by a single beam, one token in each step. Its tokens score 0, and count in the mean.
In the step after it, a sentence with `next_tokens` has only those as candidates, so fewer than `width` beams may go on.
A sentence with `may_drop_beams` also loses the beams that are far behind, by `Margins`. A later step may fill its beam
again, and it ends when none is left.

A sentence holds a slot. In a step, each of its live beams is a row. Each token that the model reads gets a cell of the
key-value cache. No cell is ever copied: `ancestry` lists each beam's cells, and only those lists are reordered.
A cell also has its token's log-probability and its step's attention, so a hypothesis finds those through its cells too.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman_model.compiled import Floats, Ints, entry_point, kernel
from dragoman_model.decoding.interface import BLOCK_SIZE, MAX_BEAM, MAX_NEXT_TOKENS, Capacity, most_blocks

CANDIDATES = MAX_BEAM + 1  # one beam can supply all the survivors of a step, and an end token besides


class Margins(NamedTuple):
    """How far a beam may fall behind before it is dropped, in summed log-probability."""

    live: float  # behind the best live beam
    finished: float  # behind what the best finished hypothesis would score at its length, by that one's mean


NO_DROPPING = Margins(math.inf, math.inf)
DEFAULT_MARGINS = Margins(live=1.5, finished=2.0)  # a tighter `finished` makes translations too short


class Slots(NamedTuple):
    """The sentences. Every array is (slots) unless it says otherwise."""

    width: Ints
    cap: Ints
    source_length: Ints
    may_drop_beams: NDArray[np.bool_]
    prefix_length: Ints  # of the target prefix
    next_token_count: Ints  # 0 if any token may follow the target prefix
    next_tokens: Ints  # (slots, MAX_NEXT_TOKENS), in rising order
    position: Ints  # of the token that the decoder reads next
    live: Ints  # beams that go on; 0 in a slot that is free or has ended
    blocks: Ints  # (slots, blocks): their cells hold the source, and then `width` cells for each position
    source_cells: Ints  # (slots, max_length)
    ancestry: Ints  # (slots, MAX_BEAM, max_length): the cell of each position of each beam
    score: Floats  # (slots, MAX_BEAM): the summed log-probability of each beam
    cell_token: Ints  # (cells): the token that the decoder read into each cell
    cell_log_probability: Floats  # (cells): of that token; 0 for a forced one
    # (cells, max_length): the aligning heads' attention in the step that read the token, a byte for each weight.
    cell_attention: NDArray[np.uint8]  # the backend fills it in


class Finished(NamedTuple):
    """The best hypotheses that have ended, in no order."""

    number: Ints  # (slots)
    cells: Ints  # (slots, MAX_BEAM, max_length): its ancestry, which holds the start token and all but its last token
    last_token: Ints  # (slots, MAX_BEAM)
    last_log_probability: Floats  # (slots, MAX_BEAM)
    length: Ints  # (slots, MAX_BEAM)
    score: Floats  # (slots, MAX_BEAM): summed log-probability


class Rows(NamedTuple):
    """One step's rows, with a sentence's beams side by side. The backend fills in each row's best next tokens."""

    slot: Ints  # (rows)
    beam: Ints  # (rows)
    tokens: Ints  # (rows, CANDIDATES), best first; the first `width + 1` are read
    log_probabilities: Floats  # (rows, CANDIDATES); minus infinity where there are no more tokens to offer


class Search(NamedTuple):
    slots: Slots
    finished: Finished
    rows: Rows
    ended: Ints  # (slots): the slots that the last step ended
    start_token: int
    end_token: int
    margins: Margins
    # Scratch, for the beams that survive a step.
    taken: Ints  # (MAX_BEAM): how many candidates of each old beam were used
    next_score: Floats  # (MAX_BEAM)
    next_ancestry: Ints  # (MAX_BEAM, max_length)


def new_search(capacity: Capacity, max_length: int, start_token: int, end_token: int, margins: Margins) -> Search:
    def ints(*shape: int) -> Ints:
        return np.zeros(shape, np.int32)

    def floats(*shape: int) -> Floats:
        return np.zeros(shape, np.float32)

    count = capacity.rows  # of slots too, since every sentence may be greedy
    cells = capacity.blocks * BLOCK_SIZE
    slots = Slots(
        width=ints(count),
        cap=ints(count),
        source_length=ints(count),
        may_drop_beams=np.zeros(count, np.bool_),
        prefix_length=ints(count),
        next_token_count=ints(count),
        next_tokens=ints(count, MAX_NEXT_TOKENS),
        position=ints(count),
        live=ints(count),
        blocks=ints(count, most_blocks(max_length)),
        source_cells=ints(count, max_length),
        ancestry=ints(count, MAX_BEAM, max_length),
        score=floats(count, MAX_BEAM),
        cell_token=ints(cells),
        cell_log_probability=floats(cells),
        cell_attention=np.zeros((cells, max_length), np.uint8),
    )
    finished = Finished(
        number=ints(count),
        cells=ints(count, MAX_BEAM, max_length),
        last_token=ints(count, MAX_BEAM),
        last_log_probability=floats(count, MAX_BEAM),
        length=ints(count, MAX_BEAM),
        score=floats(count, MAX_BEAM),
    )
    return Search(
        slots,
        finished,
        Rows(ints(count), ints(count), ints(count, CANDIDATES), floats(count, CANDIDATES)),
        ended=ints(count),
        start_token=start_token,
        end_token=end_token,
        margins=Margins(*map(float, margins)),
        taken=ints(MAX_BEAM),
        next_score=floats(MAX_BEAM),
        next_ancestry=ints(MAX_BEAM, max_length),
    )


@entry_point
def begin(search: Search, slot: int, source_length: int, width: int, cap: int, prefix: Ints) -> None:
    """Start the search for a sentence whose blocks and next tokens are set. It has one beam until after `prefix`."""
    slots = search.slots
    slots.width[slot], slots.cap[slot], slots.source_length[slot] = width, cap, source_length
    for index in range(source_length):
        slots.source_cells[slot, index] = _cell(slots.blocks[slot], index)
    slots.prefix_length[slot] = len(prefix)
    for position in range(len(prefix) + 1):
        cell = _cell(slots.blocks[slot], source_length + position * width)
        slots.cell_token[cell] = prefix[position - 1] if position else search.start_token
        slots.cell_log_probability[cell] = 0
        slots.ancestry[slot, 0, position] = cell
    slots.score[slot, 0] = 0
    slots.position[slot] = 0
    slots.live[slot] = 1
    search.finished.number[slot] = 0


@entry_point
def list_rows(live: Ints, rows: Rows) -> int:
    """Give each live beam a row, and return how many there are."""
    count = 0
    for slot in range(len(live)):
        for beam in range(live[slot]):
            rows.slot[count], rows.beam[count] = slot, beam
            count += 1
    return count


@entry_point
def count_allowed(slots: Slots, slot: int) -> int:
    """Return how many of a sentence's `next_tokens` are its only candidates in this step, or 0 if all tokens are."""
    return int(slots.next_token_count[slot]) if slots.position[slot] == slots.prefix_length[slot] else 0


@entry_point
def advance(search: Search, row_count: int) -> int:
    """Extend every sentence from its rows' candidates. Lists the finished slots in `ended`, and returns their count."""
    slots, finished = search.slots, search.finished
    row = ended = 0
    while row < row_count:
        slot = search.rows.slot[row]
        if slots.position[slot] < slots.prefix_length[slot]:  # `begin` has put the next token in its cell
            slots.position[slot] += 1
            row += 1
            continue
        survivors = _choose_survivors(search, slot, row)
        row += slots.live[slot]
        length = slots.position[slot] + 1
        if survivors and finished.number[slot] == slots.width[slot]:
            worst = _worst_finished(finished, slot)
            if search.next_score[0] / length <= finished.score[slot, worst] / finished.length[slot, worst]:
                survivors = 0
        if survivors and slots.may_drop_beams[slot]:
            survivors = _count_close_behind(search, slot, survivors)
        for beam in range(survivors):
            slots.score[slot, beam] = search.next_score[beam]
            for position in range(length + 1):
                slots.ancestry[slot, beam, position] = search.next_ancestry[beam, position]
        slots.position[slot], slots.live[slot] = length, survivors
        if not survivors:
            search.ended[ended] = slot
            ended += 1
    return ended


@kernel
def _choose_survivors(search: Search, slot: int, first_row: int) -> int:
    """Choose the beams that continue: take one sentence's candidates from the best down, until there are `width`."""
    slots, rows, taken = search.slots, search.rows, search.taken
    width, live, length = slots.width[slot], slots.live[slot], slots.position[slot] + 1
    for beam in range(live):
        taken[beam] = 0
    survivors = 0
    for rank in range(width + live):  # each beam has one end token at most
        parent, score = -1, np.float32(0)
        for beam in range(live):
            if taken[beam] <= width:
                offer = slots.score[slot, beam] + rows.log_probabilities[first_row + beam, taken[beam]]
                if parent < 0 or offer > score:
                    parent, score = beam, offer
        if score == -np.inf:
            break
        token = rows.tokens[first_row + parent, taken[parent]]
        log_probability = rows.log_probabilities[first_row + parent, taken[parent]]
        taken[parent] += 1
        history = slots.ancestry[slot, parent]
        if token == search.end_token or length == slots.cap[slot]:
            if rank < width:
                _finish(search.finished, slots, slot, history, token, log_probability, score)
            continue
        cell = _cell(slots.blocks[slot], slots.source_length[slot] + length * width + survivors)
        slots.cell_token[cell], slots.cell_log_probability[cell] = token, log_probability
        for position in range(length):
            search.next_ancestry[survivors, position] = history[position]
        search.next_ancestry[survivors, length] = cell
        search.next_score[survivors] = score
        survivors += 1
        if survivors == width:
            break
    return survivors


@kernel
def _count_close_behind(search: Search, slot: int, survivors: int) -> int:
    """Return how many of the survivors, which are sorted, are within the margins."""
    finished, length = search.finished, search.slots.position[slot] + 1
    least = search.next_score[0] - search.margins.live
    for place in range(finished.number[slot]):
        mean = finished.score[slot, place] / finished.length[slot, place]
        least = max(least, mean * length - search.margins.finished)
    while survivors and search.next_score[survivors - 1] < least:
        survivors -= 1
    return survivors


@kernel
def _finish(
    finished: Finished,
    slots: Slots,
    slot: int,
    history: Ints,
    token: int,
    log_probability: np.float32,
    score: np.float32,
) -> None:
    """Keep a hypothesis that ends with `token`, if it is among the best `width`."""
    length = slots.position[slot] + 1
    if finished.number[slot] < slots.width[slot]:
        place = finished.number[slot]
        finished.number[slot] += 1
    else:
        place = _worst_finished(finished, slot)
        if score / length <= finished.score[slot, place] / finished.length[slot, place]:
            return
    for position in range(length):
        finished.cells[slot, place, position] = history[position]
    finished.last_token[slot, place], finished.last_log_probability[slot, place] = token, log_probability
    finished.length[slot, place], finished.score[slot, place] = length, score


@kernel
def _worst_finished(finished: Finished, slot: int) -> int:
    score, length = finished.score[slot], finished.length[slot]
    worst = 0
    for place in range(1, finished.number[slot]):
        if score[place] / length[place] < score[worst] / length[worst]:
            worst = place
    return worst


@kernel
def _cell(blocks: Ints, index: int) -> int:
    return int(blocks[index // BLOCK_SIZE]) * BLOCK_SIZE + index % BLOCK_SIZE
