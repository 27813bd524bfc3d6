"""The compiled search against the plain one, on a made-up model whose every answer depends on the whole prefix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman_model.config import TransformerConfig
from dragoman_model.decoding import search
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity, Sentence, SpecialTokens
from dragoman_model.decoding.pooled import PooledBackend
from tests.support.decoding import END, START, VOCABULARY, made_up_next_token, made_up_search

CAPACITY = Capacity(rows=12, blocks=24)


class MadeUpBackend(PooledBackend):
    """It knows a source and a prefix only from the cells that the tables lead it to."""

    def __init__(self):
        super().__init__(TransformerConfig(VOCABULARY, VOCABULARY, max_length=32), SpecialTokens(START, END), CAPACITY)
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
            best = made_up_next_token(source, self.cells[history].tolist()).topk(search.CANDIDATES)
            rows.tokens[row], rows.log_probabilities[row] = best.indices.numpy(), best.values.numpy()
        return search.advance(self.search, count)


@st.composite
def sentences(draw):
    source, cap = draw(st.lists(st.integers(0, VOCABULARY - 1), min_size=1, max_size=32)), draw(st.integers(1, 32))
    forced = draw(st.sampled_from([0, cap - 1]) | st.integers(0, cap - 1))
    prefix = draw(st.lists(st.integers(END + 1, VOCABULARY - 1), min_size=forced, max_size=forced))
    return Sentence(source, draw(st.integers(1, 8)), cap, target_prefix=prefix)


@pytest.mark.parametrize("examples", [30, pytest.param(200, marks=pytest.mark.slow)])
def test_sentences_that_share_a_pool_end_as_each_would_alone(examples):
    @settings(max_examples=examples)
    @given(st.lists(sentences(), min_size=1, max_size=6), st.integers(1, 3))
    def check(batch, per_step):
        backend = MadeUpBackend()
        assert decode_all(backend, batch, per_step=per_step) == list(map(made_up_search, batch))
        assert backend.free == CAPACITY

    check()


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
        [Sentence([2], 7, 2)] * 2,
        [Sentence([2] * 32, 6, 32)] * 2,
    ],
)
def test_what_would_overrun_an_array_is_refused_whole(batch):
    backend = MadeUpBackend()
    with pytest.raises(ValueError, match=r"must|vocabulary|do not fit"):
        backend.admit(dict(enumerate(batch)))
    assert backend.free == CAPACITY
