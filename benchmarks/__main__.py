"""Measure speed, quality and behaviour under load, and say which goals hold."""

import platform
import re
import statistics
import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import sacrebleu
import torch
import typer

from benchmarks import load
from benchmarks.peers import CTranslate2, Setup
from benchmarks.report import Goal, bleu, print_goals, print_row, read_test_set, timed
from benchmarks.server import ServerProcess
from dragoman import Client
from dragoman.catalog import DEFAULT_MODEL, language_pairs
from dragoman.startup import usable_cores
from dragoman_model.checkpoint import load_checkpoint, locate
from dragoman_model.decoding.interface import Sentence, length_cap

BATCH_SIZES = (16, 32, 64, 128)
TUNING_LINES = 512
CROWD_LINES = 128


def benchmark(
    source: Annotated[Path | None, typer.Option(help="One sentence a line. WMT14 English-German if not given.")] = None,
    reference: Annotated[Path | None, typer.Option(help="Its translation, for BLEU.")] = None,
    pair: str = "en:de",
    model: str = DEFAULT_MODEL,
    every: Annotated[int, typer.Option(min=1, help="Use every Nth line; 1 is the whole set.")] = 3,
    runs: Annotated[int, typer.Option(min=1, help="Timed runs of each system, in turns.")] = 3,
) -> None:
    """Dragoman over HTTP beside CTranslate2 in process, both in int8. Exits 1 if a goal is missed."""
    lines, references = (part[::every] for part in _test_set(source, reference, pair))
    languages = pair.partition(":")[0], pair.partition(":")[2]
    cores = usable_cores()
    checkpoint = load_checkpoint(locate(model).folder)
    tokenizer, direction = checkpoint.tokenizer, language_pairs(checkpoint)[languages]
    setups = [Setup(size, *shape) for shape in {(cores, 1), (1, cores)} for size in BATCH_SIZES]
    peer = CTranslate2(checkpoint.folder, torch.device("cpu"), "int8", setups)

    def sentences(beam_size: int) -> list[Sentence]:
        sources = [tokenizer.encode_source(line, direction) for line in lines]
        return [Sentence(each, beam_size, length_cap(len(each), checkpoint.config.max_length)) for each in sources]

    def ctranslate2(beam_size: int, setup: Setup) -> list[str]:
        return [tokenizer.decode_target(tokens) for tokens in peer.translate(sentences(beam_size), setup)]

    serve = partial(ServerProcess, "--model", model, "--device", "cpu", "--precision", "int8", "--threads", str(cores))
    with serve() as first_start:  # compiles, if need be
        first_start.wait_until_ready()

    with serve() as server, Client(server.wait_until_ready().url) as client:
        start_seconds = time.monotonic() - server.started
        print(f"{_cpu_name()}, {cores} cores, {client.models()[0].backend}; {model}, {len(lines)} lines")

        def dragoman(beam_size: int) -> list[str]:
            results = client.translate(
                lines, languages[1], source=languages[0], beam_size=beam_size, split_sentences=False
            )
            return [result.text for result in results]

        # First, so that the memory is that of this load and not of the runs below.
        shared = load.beside_a_document(client, server.process.pid, lines, *languages)
        crowd = lines[:CROWD_LINES]
        same = load.same_in_a_crowd(client, crowd, *languages)

        print_row(
            "Bulk",
            "Dragoman, sentences/s",
            "CTranslate2",
            "Ratio",
            "BLEU",
            "CTranslate2's",
            "Its best set-up",
            header=True,
        )
        ratios = {}
        for name, beam_size in (("Greedy", 1), ("Beam 4", 4)):
            setup = peer.best_setup(sentences(beam_size)[:: max(1, len(lines) * beam_size // (2 * TUNING_LINES))])
            turns = [
                (timed(partial(dragoman, beam_size)), timed(partial(ctranslate2, beam_size, setup)))
                for _ in range(runs)
            ]
            ratios[beam_size] = statistics.median(theirs[0] / ours[0] for ours, theirs in turns)
            rates = [f"{len(lines) / statistics.median(run[system][0] for run in turns):.1f}" for system in (0, 1)]
            scores = [f"{bleu(texts, references, languages[1]):.2f}" if references else "-" for _, texts in turns[0]]
            print_row(name, *rates, f"{ratios[beam_size]:.2f}", *scores, setup)

    slowest = max(shared.waits)
    waits = f"{slowest:.2f} s (median {statistics.median(shared.waits):.2f} s, of {len(shared.waits)})"
    goals = [
        ("Bulk greedy, times CTranslate2", f"{ratios[1]:.2f}", "1.0 or more", ratios[1] >= 1),
        ("Slowest short request beside 1,000 sentences", waits, "1.5 s at most", slowest <= 1.5),
        (
            "Resident memory under that load",
            f"{shared.peak_memory / 1e6:.0f} MB",
            "under 1,500 MB",
            shared.peak_memory < 1.5e9,
        ),
        ("The same alone and among 32 callers", f"{same} of {len(crowd)}", "all", same == len(crowd)),
        ("A second start, until ready", f"{start_seconds:.1f} s", "under 10 s", start_seconds < 10),
    ]
    sys.exit(not print_goals([Goal(*goal) for goal in goals]))


def _test_set(source: Path | None, reference: Path | None, pair: str) -> tuple[list[str], list[str]]:
    if source is None:
        try:
            source = Path(sacrebleu.get_source_file("wmt14/full", pair.replace(":", "-")))
            reference = Path(sacrebleu.get_reference_files("wmt14/full", pair.replace(":", "-"))[0])
        except Exception as error:
            sys.exit(f"WMT14 could not be downloaded ({error}). Give files: make bench ARGS='--source F --reference F'")
    return read_test_set(source, reference)


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


if __name__ == "__main__":
    typer.run(benchmark)
