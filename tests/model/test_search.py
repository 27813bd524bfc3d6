"""The compiled search against the plain one, on a made-up model whose every answer depends on the whole prefix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman_model.config import TransformerConfig
from dragoman_model.decoding import search
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import MAX_NEXT_TOKENS, Capacity, Sentence, SpecialTokens
from dragoman_model.decoding.pooled import PooledBackend
from tests.support.decoding import END, START, VOCABULARY, made_up_attention, made_up_next_token, made_up_search, only

CAPACITY = Capacity(rows=12, blocks=24)
MARGINS = search.Margins(live=1.0, finished=0.5)


class MadeUpBackend(PooledBackend):
    """It knows a source and a prefix only from the cells that the tables lead it to."""

    def __init__(self, step="input", banned=()):
        config, special = TransformerConfig(VOCABULARY, VOCABULARY, max_length=32), SpecialTokens(START, END, banned)
        super().__init__(config, special, CAPACITY, step, MARGINS)
        self.cells = np.zeros_like(self.search.slots.cell_token)

    def _encode(self, slots, sources):
        for slot, source in zip(slots, sources, strict=True):
            self.cells[self.search.slots.source_cells[slot, : len(source)]] = source

    def _decode(self):
        slots, rows = self.search.slots, self.search.rows
        count = search.list_rows(slots.live, rows)
        for row, (slot, beam) in enumerate(zip(rows.slot[:count], rows.beam, strict=False)):
            history = slots.ancestry[slot, beam, : slots.position[slot] + 1]
            self.cells[history[-1]] = slots.cell_token[history[-1]]
            source = self.cells[slots.source_cells[slot, : slots.source_length[slot]]].tolist()
            prefix = self.cells[history].tolist()
            slots.cell_attention[history[-1], : len(source)] = list(made_up_attention(source, prefix))
            table = made_up_next_token(source, prefix)
            if allowed := search.count_allowed(slots, int(slot)):
                table = only(slots.next_tokens[slot, :allowed].tolist(), table)
            best = table.topk(search.CANDIDATES)
            rows.tokens[row], rows.log_probabilities[row] = best.indices.numpy(), best.values.numpy()
        return search.advance(self.search, count)


@st.composite
def sentences(draw):
    source, cap = draw(st.lists(st.integers(0, VOCABULARY - 1), min_size=1, max_size=32)), draw(st.integers(1, 32))
    forced = draw(st.sampled_from([0, cap - 1]) | st.integers(0, cap - 1))
    prefix = draw(st.lists(st.integers(END + 1, VOCABULARY - 1), min_size=forced, max_size=forced))
    allowed = draw(st.sampled_from([(), [END]]) | st.lists(st.integers(0, VOCABULARY - 1), max_size=12))
    return Sentence(
        source,
        draw(st.integers(1, 8)),
        cap,
        target_prefix=prefix,
        next_tokens=allowed,
        may_drop_beams=draw(st.booleans()),
    )


@pytest.mark.parametrize("examples", [30, pytest.param(200, marks=pytest.mark.slow)])
def test_sentences_that_share_a_pool_end_as_each_would_alone(examples):
    @settings(max_examples=examples)
    @given(st.lists(sentences(), min_size=1, max_size=6), st.integers(1, 3), st.sampled_from(["input", "output"]))
    def check(batch, per_step, step):
        backend = MadeUpBackend(step)
        expected = [made_up_search(sentence, step, MARGINS) for sentence in batch]
        assert decode_all(backend, batch, per_step=per_step) == expected
        assert backend.free == CAPACITY

    check()


def test_beams_that_are_far_behind_take_no_rows_if_the_sentence_allows_it():
    def count_rows(may_drop_beams):
        backend, rows = MadeUpBackend(), 0
        backend.admit({source: Sentence([source], 4, 12, may_drop_beams=may_drop_beams) for source in range(3)})
        while live := backend.search.slots.live.sum():
            rows += live
            assert all(backend.step().values())
        return rows

    assert count_rows(True) < 0.8 * count_rows(False)


@pytest.mark.parametrize(
    "batch",
    [
        [Sentence([], 1, 5)],
        [Sentence([2] * 33, 1, 5)],
        [Sentence([2], 1, 33)],
        [Sentence([2], 1, 0)],
        [Sentence([2], 9, 5)],
        [Sentence([VOCABULARY], 1, 5)],
        [Sentence([-1], 1, 5)],
        [Sentence([2], 1, 2, target_prefix=[3, 4])],
        [Sentence([2], 1, 5, target_prefix=[3, END])],
        [Sentence([2], 1, 5, target_prefix=[VOCABULARY])],
        [Sentence([2], 1, 5, target_prefix=[-1])],
        [Sentence([2], 1, 5, next_tokens=[3, VOCABULARY])],
        [Sentence([2], 1, 5, next_tokens=[-1])],
        [Sentence([2], 1, 5, next_tokens=[3, START])],
        [Sentence([2], 1, 5, next_tokens=[3] * (MAX_NEXT_TOKENS + 1))],
        [Sentence([2], 7, 2)] * 2,
        [Sentence([2] * 32, 6, 32)] * 2,
    ],
)
def test_what_would_overrun_an_array_is_refused_whole(batch):
    backend = MadeUpBackend(banned=(START,))
    with pytest.raises(ValueError, match=r"must|vocabulary|do not fit"):
        backend.admit(dict(enumerate(batch)))
    assert backend.free == CAPACITY
