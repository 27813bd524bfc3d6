"""The cases that small models seldom reach. On a card if the kernels are not interpreted."""

import random
import unittest
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch
import triton

from dragoman_model.backends.cuda import backend as cuda_backend
from dragoman_model.backends.cuda import results, step
from dragoman_model.backends.cuda.backend import CudaBackend
from dragoman_model.backends.cuda.kernels.search import advance, list_rows
from dragoman_model.backends.cuda.kernels.vocabulary import LARGE_TILES, Candidates, best_tokens
from dragoman_model.backends.cuda.tables import Tables, buckets
from dragoman_model.backends.cuda.weights import place_weights
from dragoman_model.backends.device import has_bf16
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import BLOCK_SIZE, Capacity, Sentence, SpecialTokens
from tests.cuda.models import CONFIGS, blueprint, family_of
from tests.support import decoding
from tests.support.conformance import assert_true_scores

DEVICE = torch.device("cpu" if triton.knobs.runtime.interpret else "cuda")


def backend_of(model, capacity, readable=None):
    weights = place_weights(readable or model.build(), model.special, torch.float32, DEVICE, model.find_heads())
    return CudaBackend(weights, capacity, use_graphs=False)


class Vocabulary(unittest.TestCase):
    def assert_best_nine(self, x, output):
        tables = Tables(CONFIGS["marian"], Capacity(len(x), 1), x.dtype, DEVICE)
        tables.slots.width.fill_(8)
        bias = torch.zeros(len(output)).index_fill_(0, torch.arange(128, 256), -torch.inf)
        weights = SimpleNamespace(config=CONFIGS["marian"], output=output.to(DEVICE), output_bias=bias.to(DEVICE))
        found = best_tokens(weights, x.to(DEVICE), tables.slots, tables.rows(len(x)))
        expected = (x.double() @ output.double().T + bias).log_softmax(1).sort(descending=True, stable=True)
        assert torch.equal(found.token[:, :9].cpu().long(), expected.indices[:, :9])
        torch.testing.assert_close(
            found.log_probability[:, :9].cpu(), expected.values[:, :9].float(), atol=1e-3, rtol=0
        )

    def test_tall_tiles_and_logits_too_large_for_16_bits(self):
        generator = torch.Generator().manual_seed(0)
        x, output = (torch.randn(rows, 136, generator=generator).half() for rows in (64, 700))
        with mock.patch.dict(LARGE_TILES, {torch.float16: LARGE_TILES[torch.bfloat16]}):  # the interpreter has no bf16
            self.assert_best_nine(3 * x, output)
        if DEVICE.type == "cuda" and has_bf16(DEVICE):
            self.assert_best_nine(3 * x.bfloat16(), output.bfloat16())

    def test_equal_logits_come_out_once_each(self):
        generator = torch.Generator().manual_seed(0)
        x, output = (torch.randint(0, 2, (rows, 8), generator=generator).float() for rows in (16, 700))
        self.assert_best_nine(x, output)


def made_up_encode(weights, tables, sources):
    tables.cache[sources.cell, 0, 0] = sources.token.float()


def made_up_decode(weights, tables, rows):
    """It knows a source and a prefix only from the cells that the tables lead it to."""
    list_rows(tables, rows, decoding.START)
    cells = tables.cache[:, 0, 0]
    cells[rows.cell] = rows.token.float()
    tokens, scores = torch.zeros(len(rows.slot), 16, dtype=torch.int32), torch.zeros(len(rows.slot), 16)
    for row, (slot, beam, position, _, cell) in enumerate(torch.stack(rows[:5], dim=1).tolist()):
        if slot >= 0:
            index = torch.arange(int(tables.slots.source_length[slot]), device=DEVICE)
            source = cells[tables.slots.blocks[index // BLOCK_SIZE, slot] * BLOCK_SIZE + index % BLOCK_SIZE]
            prefix = cells[[*tables.beams.ancestry[slot, beam, :position].tolist(), cell]]
            table = decoding.made_up_next_token(source.int().tolist(), prefix.int().tolist())
            if position == tables.slots.prefix_length[slot] and (count := int(tables.slots.next_token_count[slot])):
                cap, width = int(tables.slots.cap[slot]), int(tables.slots.width[slot])
                first = Sentence(source, width, cap).blocks + position
                table = decoding.only(tables.slots.blocks[first : first + count, slot].tolist(), table)
            scores[row], tokens[row] = table.topk(16)
            attention = decoding.made_up_attention(source.int().tolist(), prefix.int().tolist())
            tables.attention[cell, : len(source)] = torch.tensor(list(attention))
    advance(tables, rows, Candidates(tokens.to(DEVICE), scores.to(DEVICE)), decoding.END)


class Search(unittest.TestCase):
    def test_seeded_traffic_with_cancellations_ends_as_the_plain_search_does(self):
        model = replace(blueprint("marian"), special=SpecialTokens(decoding.START, decoding.END))
        capacity, generator = Capacity(rows=40, blocks=90), random.Random(0)
        with mock.patch.multiple(step, encode=made_up_encode, decode=made_up_decode):
            backend = backend_of(model, capacity)
        held, tickets, outcomes = {}, iter(range(10**6)), []
        for round_number in range(150):
            if held and generator.random() < 0.4:  # its slot goes to the next sentence, while its report is in the air
                backend.release(ticket := generator.choice(list(held)))
                del held[ticket]
            for _ in range(3 * (round_number < 120)):
                source = [generator.randrange(decoding.VOCABULARY) for _ in range(generator.randint(1, 40))]
                cap = generator.randint(1, 24)
                forced = generator.choice([0, 0, generator.randrange(cap), cap - 1])
                prefix = generator.choices(range(decoding.END + 1, decoding.VOCABULARY), k=forced)
                allowed = generator.choices(range(decoding.VOCABULARY), k=generator.choice([0, 0, 1, 3, 12]))
                sentence = Sentence(source, generator.randint(1, 8), cap, target_prefix=prefix, next_tokens=allowed)
                if sentence.beam_size <= backend.free.rows and sentence.blocks <= backend.free.blocks:
                    held[ticket := next(tickets)] = sentence
                    backend.admit({ticket: sentence})
            for ticket, found in backend.step().items():
                assert found == decoding.made_up_search(held.pop(ticket), model.find_heads().step)
                outcomes.append(found[0].capped)
        assert (held, backend.free) == ({}, capacity)
        assert min(outcomes.count(True), outcomes.count(False)) > 10


class Failures(unittest.TestCase):
    def test_an_overflow_is_an_error_and_the_next_sentence_is_sound(self):
        model = blueprint("t5-v1.1")
        family, broken = family_of(model), model.build()
        broken.encoder.embedding.weight.data[260] = torch.inf  # banned, so that only a source can bring it in
        backend = backend_of(model, Capacity(8, 10), broken)
        for width in (1, 8):
            with self.assertRaisesRegex(FloatingPointError, "not finite"), np.errstate(all="ignore"):
                decode_all(backend, [Sentence([260, 7], width, 3)])
            backend.release(0)
        sound = [Sentence([8, 7], 2, 3)]
        assert_true_scores(family, sound, decode_all(backend, sound), 1e-4)

    def test_memory_running_out_at_any_point_of_a_round_loses_nothing(self):
        model, capacity = blueprint("marian"), Capacity(8, 10)
        family, backend = family_of(model), backend_of(model, capacity)
        sentences = [Sentence([8, 7], 2, 2), Sentence([9], 1, 2)]
        for owner, name, is_admitted in [
            (step, "attend_within_sources", False),
            (cuda_backend, "staged", True),
            (step, "best_tokens", True),
        ]:
            backend.admit({10: Sentence([3, 4, 5], 3, 9)})
            backend.step()
            if is_admitted:
                backend.admit({11: sentences[0]})
            with mock.patch.object(owner, name, side_effect=torch.OutOfMemoryError), self.assertRaises(RuntimeError):
                backend.step() if is_admitted else backend.admit({11: sentences[0]})
            for ticket in (10, 11):  # as the engine does
                backend.release(ticket)
            assert backend.free == capacity
            assert_true_scores(family, sentences, decode_all(backend, sentences), 1e-4)

    def test_memory_running_out_while_attention_is_fetched_loses_nothing(self):
        model, capacity = blueprint("marian"), Capacity(8, 10)
        family, backend = family_of(model), backend_of(model, capacity)
        with mock.patch.object(results, "staged", side_effect=torch.OutOfMemoryError), self.assertRaises(RuntimeError):
            decode_all(backend, [Sentence([8, 7], 2, 1), Sentence([9], 1, 5)])
        for ticket in (0, 1):
            backend.release(ticket)
        assert (backend.free, backend.step()) == (capacity, {})
        sound = [Sentence([3, 4, 5], 2, 2)]
        assert_true_scores(family, sound, decode_all(backend, sound), 1e-4)


class Results(unittest.TestCase):
    def test_each_call_waits_once_and_a_released_result_is_dropped(self):
        backend = backend_of(blueprint("marian"), Capacity(8, 10))
        backend.admit({0: Sentence([8, 7], 2, 1), 1: Sentence([9], 1, 1)})
        event = type(backend._flights[0].arrived)
        with mock.patch.object(event, "synchronize", autospec=True, side_effect=event.synchronize) as wait:
            assert [backend.step(), backend.step()] == [{}, {}]
            backend.release(0)  # it has ended, and its attention is on the way
            assert (list(backend.step()), wait.call_count) == ([1], 3)


class Buckets(unittest.TestCase):
    def test_they_are_whole_tiles_and_reach_any_size(self):
        assert buckets(1024) == [16, 32, 64, 128, 192, 256, 384, 512, 768, 1024]
        assert [buckets(size)[-1] for size in (1, 16, 17, 130, 4097)] == [16, 16, 32, 192, 6144]
