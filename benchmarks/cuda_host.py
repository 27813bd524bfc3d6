"""Time the Python that the CUDA backend runs on the engine's thread. It needs Triton, but no GPU.

A NumPy function takes the place of the GPU's step, and its time is left out. So is the cost of CUDA's own calls.
"""

import random
import time
from dataclasses import replace
from unittest import mock

import numpy as np
import torch

from benchmarks.report import print_row
from benchmarks.shapes import SHAPES, random_model
from dragoman_model.backends.cuda import step
from dragoman_model.backends.cuda.backend import CudaBackend
from dragoman_model.backends.cuda.tables import PADDING, Rows, Slots, Tables
from dragoman_model.backends.cuda.weights import Weights, place_weights
from dragoman_model.decoding.interface import BLOCK_SIZE, Capacity, Sentence, length_cap

BATCH_SENTENCES = 512
MEAN_TOKENS = 35
SENTENCES, RUNS = 4000, 5
# The host's work does not depend on the model's width or depth.
CONFIG = replace(SHAPES["base"], d_model=16, heads=1, head_dim=16, encoder_layers=1, decoder_layers=1)


class ScriptedGpu:
    """Writes the reports of a search in which every translation is as long as its source."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def decode(self, weights: Weights, tables: Tables, rows: Rows) -> None:
        started = time.thread_time()
        slots = {name: column.numpy() for name, column in zip(Slots._fields, tables.slots, strict=True)}
        slot = np.repeat(np.arange(len(slots["width"])), slots["width"])
        width, position, length = slots["width"][slot], slots["position"][slot], slots["source_length"][slot]
        beam = np.arange(len(slot)) - np.searchsorted(slot, slot)
        index = length + position * width + beam
        cell, previous_cell = (
            slots["blocks"][place // BLOCK_SIZE, slot] * BLOCK_SIZE + place % BLOCK_SIZE
            for place in (index, index - width)
        )
        is_last = position + 1 == length
        report = {
            "slot": slot,
            "position": position,
            "cell": cell,
            "previous_cell": np.where(position > 0, previous_cell, tables.spare_cell),
            "token": 1000 + index,
            "final_cell": np.where(is_last, cell, PADDING),
            "ended": is_last & (beam == 0),
        }
        rows.cell.fill_(tables.spare_cell)
        rows.final_cell.fill_(PADDING)
        rows.ended.zero_()
        for name, values in report.items():
            getattr(rows, name).numpy()[: len(slot)] = values
        slots["position"][slot] = position + 1
        slots["width"][slot[is_last]] = 0
        self.seconds += time.thread_time() - started


def scripted_backend(capacity: Capacity) -> tuple[CudaBackend, ScriptedGpu]:
    model, gpu = random_model("narrow", CONFIG), ScriptedGpu()
    weights = place_weights(model.build(), model.special, torch.float32, torch.device("cpu"), model.find_heads())
    with mock.patch.multiple(step, encode=lambda *arguments: None, decode=gpu.decode):
        return CudaBackend(weights, capacity, use_graphs=False), gpu


def seconds_per_sentence(beam_size: int, sentences: int) -> tuple[float, float]:
    """Keep a batch full, and return the CPU time that `admit` and `step` take for one sentence."""
    generator = random.Random(0)
    lengths = generator.choices(range(10, 2 * MEAN_TOKENS - 9), k=sentences)
    sources = [generator.choices(range(1, CONFIG.source_vocab_size), k=length) for length in lengths]
    waiting = [Sentence(source, beam_size, length_cap(len(source), CONFIG.max_length)) for source in sources]
    blocks = min(sentences, BATCH_SENTENCES) * max(sentence.blocks for sentence in waiting)
    backend, gpu = scripted_backend(Capacity(BATCH_SENTENCES * beam_size, blocks))
    admitting, stepping, finished = 0.0, 0.0, 0
    while finished < sentences:
        count = min(len(waiting), backend.free.rows // beam_size)
        joining = {len(waiting): waiting.pop() for _ in range(count)}
        started = time.thread_time()
        backend.admit(joining)
        admitted = time.thread_time()
        finished += len(backend.step())
        admitting, stepping = admitting + admitted - started, stepping + time.thread_time() - admitted
    return admitting / sentences, (stepping - gpu.seconds) / sentences


def print_times(sentences: int = SENTENCES) -> None:
    torch.set_num_threads(1)
    print(f"The host's time for a sentence of about {MEAN_TOKENS} tokens, with up to {BATCH_SENTENCES} in a batch:")
    print_row("Search", "Admitting, ms", "Steps and results", "Together", header=True)
    for name, beam_size in (("Greedy", 1), ("Beam 4", 4)):
        parts = min((seconds_per_sentence(beam_size, sentences) for _ in range(RUNS)), key=sum)
        print_row(name, *(f"{seconds * 1e3:.3f}" for seconds in (*parts, sum(parts))))


if __name__ == "__main__":
    print_times()
