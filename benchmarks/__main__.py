"""`make bench`: speed, quality and behaviour under load on the CPU, and which goals hold."""

import platform
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import conduct, curve, one_try, peers, speed
from benchmarks.corpus import Corpus, load_test_set, save_random_marian
from benchmarks.report import Goal, print_goals
from benchmarks.server import COMMAND, ServerProcess
from benchmarks.systems import InProcess, OverHttp
from benchmarks.traffic import Traffic
from dragoman import Client
from dragoman.catalog.directions import list_pairs
from dragoman.catalog.stand_ins import PINNED_T5_SMALL
from dragoman.host import usable_cores
from dragoman_model.checkpoint import CheckpointError, load_checkpoint, locate

RANDOM_MODELS = {"random-opus-mt": "opus-mt", "random-tc-big": "tc-big"}  # and their shapes
RANDOM_NOTE = "Random weights, forced lengths and no second tries. The output projection has a low rank, for screening."


class Part(StrEnum):
    TABLE = "table"
    CURVE = "curve"
    CONDUCT = "conduct"
    QUALITY = "quality"


def benchmark(
    source: Annotated[Path | None, typer.Option(help="One sentence a line. WMT14 English-German if not given.")] = None,
    reference: Annotated[Path | None, typer.Option(help="Its translation, for BLEU.")] = None,
    pair: str = "en:de",
    model: Annotated[str, typer.Option(help=f"A hub name, a folder, {' or '.join(RANDOM_MODELS)}.")] = PINNED_T5_SMALL,
    every: Annotated[int, typer.Option(min=1, help="Time every Nth line. Quality takes them all.")] = 5,
    runs: Annotated[int, typer.Option(min=1, help="Timed runs of each system, in turns.")] = 3,
    only: Annotated[list[Part] | None, typer.Option(help="Repeatable.")] = None,
    transformers: Annotated[bool, typer.Option(help="Add transformers, in fp32, to the table.")] = True,
    exact: Annotated[bool, typer.Option(help="Serve with --exact: no screening, and no dropping of beams.")] = False,
    plot: Annotated[Path, typer.Option(help="Where the curve goes.", dir_okay=False)] = Path("latency.svg"),
) -> None:
    """Compare Dragoman over HTTP with CTranslate2 in process, both in int8. Exit with 1 if a goal is missed."""
    if reference and not source:
        raise typer.BadParameter("--reference needs --source.")
    parts, cores, goals = only or list(Part), usable_cores(), list[Goal]()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        whole = _load_corpus(model, source, reference, pair, scratch)
        corpus, folder = whole.every(every), whole.checkpoint.folder
        flags = ["--model", str(folder) if whole.forced else model, "--device", "cpu", "--precision", "int8"]
        command = one_try.COMMAND if whole.forced else COMMAND
        serve = partial(ServerProcess, *flags, *(["--exact"] if exact else []), command=command)
        with serve() as first_start:  # compiles and calibrates, if need be
            calibration = re.findall(r"is (?:not )?screened for .*", first_start.wait_until_ready().log)
        server = stack.enter_context(serve()).wait_until_ready()
        start_seconds = time.monotonic() - server.started
        ours, client = OverHttp(server, corpus.languages), stack.enter_context(Client(server.url))
        backend = client.models()[0].backend
        print(title := f"{_cpu_name()}, {cores} cores, {backend}; {model.partition('@')[0]}", flush=True)
        for note in [RANDOM_NOTE, *(f"It {verdict}" for verdict in calibration)] if whole.forced else []:
            print(note)

        if Part.CONDUCT in parts:  # first, so that the other parts do not add to its memory figure
            goals += _conduct(corpus, ours, client, runs)
            goals.append(
                Goal("A second start, until ready", f"{start_seconds:.1f} s", "under 10 s", start_seconds < 10)
            )
        if Part.TABLE in parts or Part.CURVE in parts:
            peers.convert(folder, "int8", scratch / "converted")
            load = partial(peers.lean_ctranslate2, scratch / "converted", forced=corpus.forced)
            rivals = [InProcess(stack, "CTranslate2", load, corpus)]
        if Part.TABLE in parts:
            if transformers:
                load_slow = partial(peers.Transformers, folder, "cpu", "fp32", forced=corpus.forced)
                rivals.append(InProcess(stack, "transformers", load_slow, corpus))
            goals += speed.table(corpus, ours, rivals, cores, runs, has_vnni="vnni" in backend)
        if Part.CURVE in parts:
            speed.tune(rivals[0], speed.CROWD, corpus.lines, cores)
            curve.plot([ours, rivals[0]], corpus.lines, title, plot)
        if Part.QUALITY in parts and whole.references:
            score = whole.bleu(ours.run(Traffic("Quality", 4, callers=32), whole.lines).outputs)
            goals.append(Goal(f"BLEU on all {len(whole.lines):,} lines, beam 4", score, "24.6", float(score) >= 24.6))
        if Part.CONDUCT in parts:  # last, since the fp32 model that they load would count in every figure of memory
            goals += conduct.cost_of_attention(client, *corpus.languages, runs)
            goals.append(conduct.beside_large_maps(server.url, *corpus.languages))
    print("\nThe goals are set for t5-small on newstest2014, English to German, on two cores.")
    sys.exit(not print_goals(goals))


def _load_corpus(model: str, source: Path | None, reference: Path | None, pair: str, scratch: Path) -> Corpus:
    languages = pair.partition(":")[0], pair.partition(":")[2]
    lines, references = load_test_set(source, reference, languages)
    if model in RANDOM_MODELS:
        cut = save_random_marian(RANDOM_MODELS[model], scratch / model, lines, languages)
        return Corpus(load_checkpoint(scratch / model), languages, cut, [], forced=True)
    try:
        location = locate(model)
        checkpoint = load_checkpoint(location.folder)
    except CheckpointError as error:
        sys.exit(str(error))
    if languages not in list_pairs(checkpoint, location.name):
        sys.exit(f"{model} does not translate {pair}. Set --pair.")
    return Corpus(checkpoint, languages, lines, references, name=location.name)


def _conduct(corpus: Corpus, ours: OverHttp, client: Client, runs: int) -> Iterator[Goal]:
    yield from conduct.beside_a_document(ours, corpus.lines)
    yield conduct.same_in_a_crowd(client, corpus.lines, *corpus.languages)
    yield from conduct.growth(ours, corpus.lines, runs)
    yield conduct.idleness(ours)


def _cpu_name() -> str:
    """Name the CPU with its family and model, since a virtual machine may give only the brand."""
    info = Path("/proc/cpuinfo")
    pattern = r"cpu family\s*: (\d+)\nmodel\s*: (\d+)\nmodel name\s*: (.*)"
    found = re.search(pattern, info.read_text()) if info.exists() else None
    return f"{found[3]} (family {found[1]}, model {found[2]})" if found else platform.machine()


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(benchmark)
    app()
