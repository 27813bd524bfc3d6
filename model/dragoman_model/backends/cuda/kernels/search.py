"""The rules of `decoding/search.py` on the card. A program takes one sentence.

The card keeps only the scores of finished hypotheses, which the rule for stopping needs. The host keeps their tokens.
"""

import triton
import triton.language as tl

from dragoman_model.backends.cuda.kernels.layout import (
    BEAMS,
    CANDIDATES,
    FUSED,
    LOWEST,
    PADDING,
    count_blocks,
    find_cell,
)
from dragoman_model.backends.cuda.kernels.vocabulary import Candidates
from dragoman_model.backends.cuda.tables import Beams, Rows, Slots, Tables

POSITIONS = tl.constexpr(32)  # of the ancestry, copied in one pass


def list_rows(tables: Tables, rows: Rows, start_token: int) -> None:
    """Give each beam of each live sentence a row, from the top. The rest are padding."""
    count, _, max_length = tables.beams.ancestry.shape
    _list_rows[(1,)](
        tables.slots, tables.beams, rows, start_token, tables.spare_cell, count, max_length, num_warps=16, **FUSED
    )


def advance(tables: Tables, rows: Rows, candidates: Candidates, end_token: int) -> None:
    """Extend every sentence from its rows' candidates, and report what finished and which sentences are over."""
    count, _, max_length = tables.beams.ancestry.shape
    _advance[(len(rows.slot),)](
        tables.slots, tables.beams, rows, candidates, end_token, count, max_length, num_warps=1, **FUSED
    )


@triton.jit
def _list_rows(
    slots: "Slots",
    beams: "Beams",
    rows: "Rows",
    start_token: tl.tensor,
    spare_cell: tl.tensor,
    SLOTS: tl.constexpr,
    MAX_LENGTH: tl.constexpr,
) -> None:
    slot = tl.arange(0, triton.next_power_of_2(SLOTS))
    real = slot < SLOTS
    width = tl.load(slots.width + slot, real, 0)
    position = tl.load(slots.position + slot, real, 0)
    first_index = tl.load(slots.source_length + slot, real, 0) + position * width
    first_row = tl.cumsum(width, 0) - width
    widest = tl.max(width, 0)
    beam = 0
    while beam < widest:
        live, row, own = beam < width, first_row + beam, slot * BEAMS + beam
        has_past = live & (position > 0)
        tl.store(rows.slot + row, slot, live)
        tl.store(rows.beam + row, beam, live)
        tl.store(rows.position + row, position, live)
        tl.store(rows.token + row, tl.load(beams.token + own, has_past, start_token), live)
        log_probability = tl.load(beams.log_probability + own, has_past, 0.0)
        tl.store(rows.log_probability + row, log_probability.to(tl.int32, bitcast=True), live)
        tl.store(rows.cell + row, find_cell(slots.blocks + slot, first_index + beam, live, SLOTS), live)
        previous = tl.load(beams.ancestry + own * MAX_LENGTH + position - 1, has_past, spare_cell)
        tl.store(rows.previous_cell + row, previous, live)
        beam += 1
    # The report has as many rows as there are slots.
    is_padding = real & (slot >= tl.sum(width, 0))
    tl.store(rows.slot + slot, PADDING, is_padding)
    tl.store(rows.beam + slot, PADDING, is_padding)
    tl.store(rows.position + slot, 0, is_padding)
    tl.store(rows.token + slot, start_token, is_padding)
    tl.store(rows.cell + slot, spare_cell, is_padding)
    tl.store(rows.final_cell + slot, PADDING, real)
    tl.store(rows.ended + slot, 0, real)


@triton.jit
def _advance(
    slots: "Slots",
    beams: "Beams",
    rows: "Rows",
    candidates: "Candidates",
    end_token: tl.tensor,
    SLOTS: tl.constexpr,
    MAX_LENGTH: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    if tl.load(rows.beam + row) != 0:  # another beam, or padding
        return
    slot, position = tl.load(rows.slot + row), tl.load(rows.position + row)
    width, own = tl.load(slots.width + slot), slot * BEAMS
    cap, is_forced = tl.load(slots.cap + slot), position < tl.load(slots.prefix_length + slot)
    at_cap = position + 1 == cap
    stored = tl.where(position > 0, width, 0)  # how many entries of `beams` are this sentence's

    # An offer is one beam with one of its candidates.
    offers = tl.arange(0, BEAMS * CANDIDATES)
    parent = offers // CANDIDATES
    real = (parent < width) & (offers % CANDIDATES <= width)
    token = tl.load(candidates.token + row * CANDIDATES + offers, real, 0)
    so_far = tl.load(beams.score + own + parent, parent < stored, tl.where(parent == 0, 0.0, float("-inf")))
    log_probability = tl.load(candidates.log_probability + row * CANDIDATES + offers, real, float("-inf"))
    score = so_far + log_probability
    score = tl.where(score == score, score, float("-inf"))  # NaN has no rank
    if is_forced:  # the first beam reads the target prefix, and the others stay spare
        block_count = count_blocks(tl.load(slots.source_length + slot), width, cap)
        token = tl.load(slots.blocks + (block_count + position) * SLOTS + slot + 0 * offers)
        score = tl.where(offers == 0, 0.0, float("-inf"))
        log_probability = score
    is_end = real & (token == end_token)

    rank, heir = _choose_survivors(score, is_end, width)
    finishes = rank < tl.where(is_end, width, tl.where(at_cap, width, 0))
    tl.store(rows.final_cell + row + rank, tl.load(rows.cell + row + parent, finishes, 0), finishes)
    tl.store(rows.final_token + row + rank, token, finishes)
    tl.store(rows.final_log_probability + row + rank, log_probability.to(tl.int32, bitcast=True), finishes)
    tl.store(rows.final_score + row + rank, score.to(tl.int32, bitcast=True), finishes)

    # The best that had finished, and beside them those of this step.
    places, mean = tl.arange(0, 2 * BEAMS), score / (position + 1)
    lands = finishes[None, :] & (BEAMS + rank[None, :] == places[:, None])
    fresh = tl.max(tl.where(lands, mean[None, :], float("-inf")), 1)
    finished = tl.load(beams.best_finished + own + places, places < stored, fresh)
    best_open = tl.max(tl.where(is_end, float("-inf"), mean), 0)
    is_over = at_cap | (tl.sum((finished >= best_open).to(tl.int32), 0) >= width)
    others, ours = finished[None, :], finished[:, None]
    place = tl.sum(((others > ours) | ((others == ours) & (places[None, :] < places[:, None]))).to(tl.int32), 1)

    tl.debug_barrier()  # every thread has read what is overwritten below
    tl.store(beams.best_finished + own + place, finished, place < width)
    tl.store(beams.token + own + heir, token, heir < width)
    tl.store(beams.log_probability + own + heir, log_probability, heir < width)
    tl.store(beams.score + own + heir, score, heir < width)
    tl.store(slots.position + slot, position + 1)
    tl.store(slots.width + slot, 0, is_over)
    tl.store(rows.ended + row, 1, is_over)

    beam = tl.arange(0, BEAMS)
    chosen = tl.sum(tl.where(heir[None, :] == beam[:, None], parent[None, :], 0), 1)
    _inherit(beams.ancestry + own * MAX_LENGTH, rows.cell + row, chosen, width, position, MAX_LENGTH)


@triton.jit
def _choose_survivors(score: tl.tensor, is_end: tl.tensor, width: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Choose the beams that continue: take the offers from the best down, until there are `width`.

    Returns each one's rank, and the beam that it becomes. Either is `BEAMS` or more for an offer that has none.
    """
    offers = tl.arange(0, BEAMS * CANDIDATES)
    rank = tl.full(offers.shape, BEAMS, tl.int32)
    heir = rank
    remaining = tl.maximum(score, LOWEST)  # so that even the worst is above those already taken
    taken = 0
    survivors = 0
    while survivors < width:
        is_best = offers == tl.argmax(remaining, 0)
        survives = is_best & ~is_end
        rank, heir = tl.where(is_best, taken, rank), tl.where(survives, survivors, heir)
        remaining = tl.where(is_best, float("-inf"), remaining)
        taken += 1
        survivors += tl.sum(survives.to(tl.int32), 0)
    return rank, heir


@triton.jit
def _inherit(
    ancestry: tl.tensor,  # points to the sentence's (BEAMS, MAX_LENGTH)
    cells: tl.tensor,  # points to the cell that each old beam has just written
    parents: tl.tensor,  # (BEAMS): the old beam that each new one extends
    width: tl.tensor,
    position: tl.tensor,
    MAX_LENGTH: tl.constexpr,
) -> None:
    """Reorder the beams. Only their lists of cells move; keys and values never do."""
    beam = tl.arange(0, BEAMS)
    live = beam < width
    start = tl.where(width > 1, 0, position)  # a lone beam is its own parent
    while start < position:
        earlier = start + tl.arange(0, POSITIONS)[None, :]
        wanted = live[:, None] & (earlier < position)
        history = tl.load(ancestry + parents[:, None] * MAX_LENGTH + earlier, wanted, 0)
        tl.debug_barrier()  # a parent's list may be overwritten only when all its children have it
        tl.store(ancestry + beam[:, None] * MAX_LENGTH + earlier, history, wanted)
        start += POSITIONS
    tl.store(ancestry + beam * MAX_LENGTH + position, tl.load(cells + parents, live, 0), live)
