"""What the steps test: a device, and the bundled models, which may be the only trained weights on the host."""

import argparse
import sys
from dataclasses import dataclass, replace

from benchmarks.first_gpu_run.report import ROOT
from benchmarks.gpu_http import EVERYDAY_SENTENCES
from benchmarks.served import Served
from dragoman_model.backends.device import Device, UnsupportedRuntimeError, choose_device
from dragoman_model.backends.ladder import GPU_BACKENDS, Ladder
from dragoman_model.backends.runtime import Blueprint
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.decoding.interface import Hypothesis, Sentence

REHEARSAL_LINES = 4
Results = list[list[Hypothesis]]


@dataclass(frozen=True)
class Subject:
    device: Device

    @property
    def is_rehearsal(self) -> bool:
        return self.device.type == "cpu"

    @property
    def precision(self) -> str:
        return "bf16" if self.is_rehearsal else "auto"  # on a CPU, auto would be int8

    def english_lines(self) -> list[str]:
        lines = EVERYDAY_SENTENCES.read_text(encoding="utf-8").splitlines()
        return lines[:REHEARSAL_LINES] if self.is_rehearsal else lines

    def serve(self, model: Blueprint) -> Served:
        """Load a model as the server would, and fail unless it gets the fastest backend."""
        served = Served(model, self.device, self.precision, GPU_BACKENDS[0])
        require_top_rung(served.runtime.ladder)
        return served


class BundledModel:
    def __init__(self, name: str) -> None:
        checkpoint = load_checkpoint(ROOT / "checkpoints" / name)
        self.blueprint, self._tokenizer = Blueprint.of(checkpoint, name), checkpoint.tokenizer

    def encode(self, lines: list[str], beam_size: int) -> list[Sentence]:
        direction, limit = self._tokenizer.directions[0], self.blueprint.config.max_length
        sources = [self._tokenizer.encode_source(line, direction) for line in lines]
        return [direction.make_sentence(source, beam_size, limit) for source in sources]

    def encode_with_every_option(self, lines: list[str]) -> list[Sentence]:
        """Encode lines for one batch that has several beam sizes, target prefixes and next tokens."""
        options: list[Sentence] = []
        for index, sentence in enumerate(self.encode(lines, beam_size=4)):
            if index % 4 < 2:
                options.append(replace(sentence, beam_size=1 + 3 * (index % 4)))
            else:  # the bundled models' two languages share one vocabulary, so any source token may be written
                allowed = sentence.source[1:-1] if index % 4 == 3 else ()
                options.append(replace(sentence, beam_size=2, target_prefix=sentence.source[:1], next_tokens=allowed))
        return options

    def decode(self, results: Results) -> list[str]:
        return [self._tokenizer.decode_target(best.tokens) for best, *_ in results]


def read_subject() -> Subject:
    """Read a step's command line, and exit with the cause if its device cannot be used."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", default="cuda")
    try:
        return Subject(choose_device(parser.parse_args().device, "auto"))
    except UnsupportedRuntimeError as error:
        sys.exit(str(error))


def require_top_rung(ladder: Ladder) -> None:
    if ladder.fallbacks:
        sys.exit(f"It fell back to {ladder.rung.name}, because of {ladder.fallbacks[0].cause}.")


def count_same_translations(ours: Results, theirs: Results) -> int:
    return sum(our[0].tokens == their[0].tokens for our, their in zip(ours, theirs, strict=True))
