"""CTranslate2 in int8, called in process, in whichever of its set-ups is fastest on this machine."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass

import ctranslate2
from transformers.utils import logging as transformers_logging

from dragoman.draft import length_cap
from dragoman_model.checkpoint import Checkpoint, Direction

BATCH_SIZES = (16, 32, 64, 128)


@dataclass(frozen=True)
class Setup:
    workers: int
    threads: int
    batch_size: int

    def __str__(self) -> str:
        return f"{self.workers} worker(s) of {self.threads} thread(s), batches of {self.batch_size}"


class Peer:
    """It has the same tokenizer and the same length caps as Dragoman, and sorts its batches by length."""

    def __init__(self, checkpoint: Checkpoint, direction: Direction, cores: int) -> None:
        self._checkpoint, self._direction = checkpoint, direction
        transformers_logging.disable_progress_bar()
        with tempfile.TemporaryDirectory() as folder:
            converter = ctranslate2.converters.TransformersConverter(str(checkpoint.folder))
            converter.convert(folder, quantization="int8", force=True)
            self._translators = {
                (workers, threads): ctranslate2.Translator(
                    folder, compute_type="int8", inter_threads=workers, intra_threads=threads
                )
                for workers, threads in {(cores, 1), (1, cores)}
            }

    def best_setup(self, lines: Sequence[str], beam_size: int) -> Setup:
        def seconds(setup: Setup) -> float:
            started = time.perf_counter()
            self.translate(lines, beam_size, setup)
            return time.perf_counter() - started

        return min((Setup(*shape, size) for shape in self._translators for size in BATCH_SIZES), key=seconds)

    def translate(self, lines: Sequence[str], beam_size: int, setup: Setup) -> list[str]:
        tokenizer, translator = self._checkpoint.tokenizer, self._translators[setup.workers, setup.threads]
        sources = [tokenizer.source.spell(tokenizer.encode_source(line, self._direction)) for line in lines]
        # Its cap is one number for a call, so each batch is a call of its own. The longest go first, to end level.
        order = sorted(range(len(lines)), key=lambda index: -len(sources[index]))
        pending = []
        for start in range(0, len(order), setup.batch_size):
            batch = [sources[index] for index in order[start : start + setup.batch_size]]
            cap = length_cap(len(batch[0]), self._checkpoint.config.max_length)
            pending += translator.translate_batch(
                batch, beam_size=beam_size, max_decoding_length=cap, asynchronous=True
            )
        pieces = {index: result.result().hypotheses[0] for index, result in zip(order, pending, strict=True)}
        ids, unknown = tokenizer.target.ids, tokenizer.target.unknown_id
        return [
            tokenizer.decode_target([ids.get(piece, unknown) for piece in pieces[index]]) for index in range(len(lines))
        ]
