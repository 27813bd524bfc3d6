"""Parity, step time and throughput on a GPU, beside the peers that are installed. It needs no network.

Only the part that measures over HTTP needs the web stack, and it is left out where that is missing.
"""

import argparse
import gc
import random
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import torch

from benchmarks import peers
from benchmarks.first_gpu_run.plan import SKIPPED_STATUS
from benchmarks.gpu_http import everyday_lines, measure_over_http
from benchmarks.report import Goal, bleu, print_goals, print_row, read_test_set, timed
from benchmarks.served import Served
from benchmarks.shapes import SHAPES, random_model, save_random_model
from dragoman.errors import DragomanError
from dragoman_model.backends.device import UnsupportedRuntimeError, choose_device, first_line, is_out_of_memory
from dragoman_model.backends.float_ladders import FLOAT_TYPES
from dragoman_model.backends.ladder import GPU_BACKENDS
from dragoman_model.backends.probe import TOLERANCES, largest_gap
from dragoman_model.backends.runtime import Blueprint
from dragoman_model.checkpoint import CheckpointError, load_checkpoint
from dragoman_model.decoding.interface import Sentence, length_cap

PARTS = ("parity", "steps", "bulk", "http")
BUNDLED_MODEL = Path(__file__).parents[1] / "checkpoints" / "en-zh"
FORCED_LENGTHS = (10, 20, 30, 40, 50)
PEER_BATCHES = (64, 256, 1024)
SCORED_SENTENCES = 16  # the readable model scores these on the CPU
RUNS = 3


@dataclass(frozen=True)
class Workload:
    model: Blueprint
    sentences: list[Sentence]  # greedy
    forced: bool
    bleu: Callable[[list[list[int]]], float] | None = None

    def with_beam(self, beam_size: int) -> list[Sentence]:
        return [replace(sentence, beam_size=beam_size) for sentence in self.sentences]


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("make bench-cuda ARGS=", description=__doc__)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--shape", choices=SHAPES, default="base", help="random weights (default: base)")
    which.add_argument("--model", type=Path, metavar="FOLDER", help="real weights, in their first direction")
    parser.add_argument("--source", type=Path, help="a sentence a line; without it, random tokens and forced lengths")
    parser.add_argument("--reference", type=Path, help="its translation, for BLEU; needs sacrebleu")
    parser.add_argument("--sentences", type=int, default=10_000, help="at most this many, evenly spaced in a file")
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N or cpu")
    parser.add_argument("--precision", choices=["auto", *FLOAT_TYPES], default="auto")
    parser.add_argument("--gpu-backend", choices=GPU_BACKENDS, default=GPU_BACKENDS[0])
    parser.add_argument("--only", choices=PARTS, action="append", help="repeatable")
    parser.add_argument("--no-goals", action="store_true", help="exit with 0 even if a goal is missed")
    options = parser.parse_args(arguments)
    if (options.source and not options.model) or (options.reference and not options.source):
        parser.error("--source needs --model, and --reference needs --source")
    if options.reference and not find_spec("sacrebleu"):
        parser.error("--reference needs sacrebleu")
    if options.sentences < 1:
        parser.error("--sentences must be at least 1")
    return options


def load_workload(options: argparse.Namespace) -> Workload:
    if options.model is None:
        return forced_lengths(random_model(options.shape, SHAPES[options.shape]), options.sentences)
    checkpoint = load_checkpoint(options.model)
    model, tokenizer = Blueprint.of(checkpoint, str(options.model)), checkpoint.tokenizer
    if options.source is None:
        return forced_lengths(model, options.sentences)
    lines, references = read_test_set(options.source, options.reference)
    every, limit, direction = -(-len(lines) // options.sentences), model.config.max_length, tokenizer.directions[0]
    sources = [tokenizer.encode_source(line, direction)[:limit] for line in lines[::every]]

    def score(outputs: list[list[int]]) -> float:
        return bleu(list(map(tokenizer.decode_target, outputs)), references[::every], direction.target)

    sentences = [Sentence(source, 1, length_cap(len(source), limit)) for source in sources]
    return Workload(model, sentences, forced=False, bleu=score if references else None)


def endless(model: Blueprint) -> Blueprint:
    return replace(model, special=replace(model.special, banned=(*model.special.banned, model.special.end)))


def forced_lengths(model: Blueprint, count: int) -> Workload:
    generator, tokens = random.Random(0), range(3, model.config.source_vocab_size - 1)
    lengths = [min(length, model.config.max_length) for length in generator.choices(FORCED_LENGTHS, k=count)]
    return Workload(endless(model), [Sentence(generator.choices(tokens, k=n), 1, n) for n in lengths], forced=True)


def parity(workload: Workload, served: Served, start: Callable[..., Served]) -> Iterator[Goal]:
    model, precision = workload.model, served.runtime.precision
    exact = start(model, precision="fp32")
    print_row("Parity", "Largest gap from the readable model", "Same as fp32", "BLEU", "In fp32", header=True)
    for beam_size in (1, 4):
        sentences = workload.with_beam(beam_size)
        results = served.translate(sentences)
        gap = largest_gap(model.build(), model.special, sentences[:SCORED_SENTENCES], results[:SCORED_SENTENCES])
        ours, theirs = ([found[0].tokens for found in each] for each in (results, exact.translate(sentences)))
        scores = [workload.bleu(ours), workload.bleu(theirs)] if workload.bleu else []
        same = f"{sum(map(list.__eq__, ours, theirs))} of {len(ours)}"
        print_row(f"Beam {beam_size}", f"{gap:.4f}", same, *([f"{score:.2f}" for score in scores] or "--"))
        if limit := TOLERANCES.get(FLOAT_TYPES.get(precision, torch.int8)):
            yield Goal(f"Gap in log-probability a token, beam {beam_size}", f"{gap:.4f}", f"{limit}", gap <= limit)
        if scores:
            loss = scores[0] - scores[1]
            yield Goal(f"BLEU against fp32, beam {beam_size}", f"{loss:+.2f}", "within 0.2", abs(loss) <= 0.2)


def steps(served: Served) -> Iterator[Goal]:
    print_row("Rows", "Greedy, ms a step", "Beam 4", header=True)
    for rows in (1, 4, 16, 64, 256, 1024):
        times = [served.step_seconds(rows // width, width) if rows >= width else None for width in (1, 4)]
        print_row(rows, *(f"{seconds * 1e3:.3f}" if seconds else "-" for seconds in times))
        if rows == 1 and times[0]:
            yield Goal("One step of one sentence", f"{times[0] * 1e3:.3f} ms", "under 0.5 ms", times[0] < 0.5e-3)


def bulk(workload: Workload, served: Served, rivals: dict[str, peers.Peer]) -> Iterator[Goal]:
    print_row("Bulk", "System", "Target tokens/s", "Sentences/s", "Dragoman's lead", "Set-up", header=True)
    for beam_size in (1, 4):
        sentences = workload.with_beam(beam_size)
        runs = [timed(partial(served.translate, sentences)) for _ in range(RUNS)]
        seconds = statistics.median(run[0] for run in runs)
        rate = sum(len(found[0].tokens) for found in runs[0][1]) / seconds
        print_row(f"Beam {beam_size}", "Dragoman", f"{rate:,.0f}", f"{len(sentences) / seconds:,.1f}", "", "")
        if beam_size == 1:
            yield Goal("Bulk greedy, target tokens/s", f"{rate:,.0f}", "100,000", rate >= 100_000)
        for name, peer in rivals.items():
            torch.cuda.empty_cache()  # CTranslate2 cannot use what PyTorch keeps in reserve
            setup = best_setup(name, peer, sentences[::2])
            peer.translate(sentences[:1], setup)  # warm
            theirs, outputs = timed(partial(peer.translate, sentences, setup))
            rates = f"{sum(map(len, outputs)) / theirs:,.0f}", f"{len(sentences) / theirs:,.1f}"
            print_row(f"Beam {beam_size}", name, *rates, f"{theirs / seconds:.2f}", setup)
            if beam_size == 4:
                goal = 10 if name == "transformers" else 1
                yield Goal(f"Bulk beam 4, times {name}", f"{theirs / seconds:.2f}", f"{goal}", theirs > goal * seconds)


def best_setup(name: str, peer: peers.Peer, sentences: Sequence[Sentence]) -> peers.Setup:
    def seconds(setup: peers.Setup) -> float:
        peer.translate(sentences[:1], setup)  # warm
        try:
            return timed(partial(peer.translate, sentences, setup))[0]
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            print(f"({name} ran out of memory with {setup}.)")
            return float("inf")

    workers, threads = (1, 2) if name == "CTranslate2" else (1,), torch.get_num_threads()
    return min((peers.Setup(size, count, threads) for count in workers for size in PEER_BATCHES), key=seconds)


def load_peers(model: Path | None, workload: Workload, served: Served, scratch: Path) -> dict[str, peers.Peer]:
    """Load the peers. One that is not installed, or cannot use this device, is left out, and the reason is printed."""
    folder, device, precision = model or scratch / "random", str(served.runtime.device), served.runtime.precision
    if model is None and find_spec("transformers"):
        save_random_model(workload.model.config, folder)

    def ctranslate2() -> peers.Peer:
        peers.convert(folder, precision, scratch / "converted")
        return peers.CTranslate2(scratch / "converted", device, precision, forced=workload.forced)

    makers: dict[str, Callable[[], peers.Peer]] = {
        "transformers": partial(peers.Transformers, folder, device, precision, forced=workload.forced),
        "CTranslate2": ctranslate2,
    }
    found = {}
    for name, make in makers.items():
        try:
            peer = make()
            peer.translate(workload.sentences[:1], peers.Setup(1))
            found[name] = peer
        except (ImportError, RuntimeError, ValueError) as error:
            print(f"\n{name} is left out: {first_line(error)}.")
    return found


def over_http(options: argparse.Namespace) -> bool:
    """Measure a real server, and return whether there is one. Random weights have no tokenizer, so it needs a model."""
    try:
        import_module("dragoman.api.server")
    except ImportError as error:
        print(f"\nHTTP is left out, since the web stack is not installed: {first_line(error)}.")
        return False
    folder = (options.model or BUNDLED_MODEL).resolve()
    direction = load_checkpoint(folder).tokenizer.directions[0]
    lines = read_test_set(options.source, None)[0] if options.source else everyday_lines(options.sentences)
    arguments = ["--device", options.device, "--precision", options.precision, "--gpu-backend", options.gpu_backend]
    print(f"\nOver HTTP: {folder.name} on {options.device}, with the callers on the same machine.")
    languages, every = (direction.source, direction.target), -(-len(lines) // options.sentences)
    measure_over_http(["--model", str(folder), *arguments], languages, lines[::every])
    return True


def measure_engine(options: argparse.Namespace, parts: Sequence[str]) -> Iterator[Goal]:
    device = choose_device(options.device, options.precision)
    workload = load_workload(options)
    start = partial(Served, device=device, precision=options.precision, gpu_backend=options.gpu_backend)
    seconds, served = timed(partial(start, workload.model))
    ladder = served.runtime.ladder
    print(
        f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else 'CPU'}, PyTorch {torch.__version__}; "
        f"{workload.model.name} in {served.runtime.precision} with {ladder.rung.name}, ready in {seconds:.1f} s; "
        f"{len(workload.sentences)} sentences{' of forced length' * workload.forced}"
    )
    if device.type == "cuda":
        yield Goal("The backend", ladder.rung.name, options.gpu_backend, not ladder.fallbacks)
    if "parity" in parts:
        yield from parity(workload, served, start)
    if "steps" in parts:
        yield from steps(served if workload.forced else start(endless(workload.model)))
    if "bulk" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            yield from bulk(workload, served, load_peers(options.model, workload, served, Path(scratch)))


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse(arguments)
    parts = options.only or PARTS
    engine_parts = [part for part in parts if part != "http"]
    try:
        goals = list(measure_engine(options, engine_parts)) if engine_parts else []
        gc.collect()
        torch.cuda.empty_cache()  # the server needs the GPU's memory
        has_server = "http" in parts and over_http(options)
    except (CheckpointError, DragomanError, UnsupportedRuntimeError) as error:
        sys.exit(str(error))
    if not engine_parts:
        sys.exit(0 if has_server else SKIPPED_STATUS)
    print("\nThe goals for speed are set for the base shape on an H100.")
    sys.exit(not (print_goals(goals) or options.no_goals))


if __name__ == "__main__":
    main()
