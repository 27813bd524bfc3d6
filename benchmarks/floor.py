"""The time of the int8 matrix products alone, at the best rates that Dragoman's kernel reaches on this CPU.

It counts dense products for every beam and the whole vocabulary. Dragoman leaves some of that out, so it can be faster.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.report import timed
from benchmarks.traffic import Traffic
from dragoman_model.backends.cpu.arrays import aligned_zeros, new_quantized
from dragoman_model.backends.cpu.product import STRIP, choose_product, multiply
from dragoman_model.backends.cpu.tiles import FOOTER, GROUP, PANEL, RUNNABLE
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import Sentence

DEPTH, MANY_ROWS, TRIES = 512, 96, 100


class Floor:
    def __init__(self, config: TransformerConfig, cores: int) -> None:
        attention, gates = config.d_model * config.attention_width, 2 + config.gated
        # The numbers of weights that multiply each source token, and each row of a decoder step.
        self._encoder = config.encoder_layers * (4 * attention + gates * config.d_model * config.encoder_d_ff)
        self._encoder += config.decoder_layers * 2 * attention
        self._decoder = config.decoder_layers * (6 * attention + gates * config.d_model * config.decoder_d_ff)
        self._decoder += config.target_vocab_size * config.d_model
        self.products = MANY_ROWS * _weights_a_second(4 * 10**6, MANY_ROWS, cores)  # multiply-adds a second
        self.bandwidth = _weights_a_second(self._decoder // cores, 1, cores)

    def seconds(self, traffic: Traffic, sentences: Sequence[Sentence], target_tokens: int) -> float:
        """Return the least possible time. A step is bound by its arithmetic, or by reading its weights once."""
        rows = len(sentences) + traffic.beam_size * (target_tokens - len(sentences))  # a first step has one beam
        steps = target_tokens / (traffic.callers or len(sentences))
        encoding = sum(len(sentence.source) for sentence in sentences) * self._encoder / self.products
        return encoding + self._decoder * max(rows / self.products, steps / self.bandwidth)


def _weights_a_second(weights: int, rows: int, cores: int) -> float:
    """Measure the weights multiplied in a second when every core has a matrix of its own. The best try counts."""
    product, panels = RUNNABLE.index(choose_product()), max(1, weights // (DEPTH * PANEL * STRIP)) * STRIP

    together = threading.Barrier(cores)

    def try_times(_: int) -> list[float]:
        x, out = new_quantized(rows, DEPTH + 64), aligned_zeros((rows, (panels + 1) * PANEL), np.float32)
        matrix = aligned_zeros((panels, DEPTH // GROUP + FOOTER, PANEL * GROUP), np.int8)
        matrix[:, :-FOOTER] = 1  # memory that was never written would all map to one page
        times = []
        for _ in range(TRIES):
            together.wait()
            times.append(timed(lambda: multiply(product, x, rows, matrix, out, 0, panels))[0])
        return times

    with ThreadPoolExecutor(cores) as pool:
        best = min(map(max, zip(*pool.map(try_times, range(cores)), strict=True)))
    return float(cores * panels * PANEL * DEPTH / best)
