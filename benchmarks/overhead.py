"""What a request costs apart from the model, which is what limits a GPU: in the front ends, and in the engine."""

import http.client
import itertools
import json
import os
import statistics
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, NamedTuple

import psutil
import typer

from benchmarks import engine_cost
from benchmarks.report import Goal, print_goals, print_row, read_test_set
from benchmarks.server import ServerProcess
from benchmarks.traffic import Traffic
from dragoman.catalog.stand_ins import PINNED_T5_SMALL
from dragoman.frontends.channel import encode
from dragoman.frontends.count import ENGINE_CORES
from dragoman.frontends.messages import Decoded

MAX_SHARE_OF_BASELINE, MAX_ENGINE_SECONDS = 0.6, 0.0001
LINES, REPEATS, ENGINE_SENTENCES = 200, 5, 20_000
ESTIMATED_CORES = 16
REPEATED, NEW = "the whole reply", "only the decoding"  # what is in the cache
CROWD, ALONE = Traffic("32 callers", 4, callers=32), Traffic("1 caller", 4, callers=1)


class Cost(NamedTuple):
    """CPU seconds for a request."""

    main: float  # in the process that was started, which has the engine
    front_ends: float


def measure_requests(server: ServerProcess, traffic: Traffic, lines: Sequence[str]) -> Cost:
    """Send each line as a request of its own, with default options."""
    own, main = threading.local(), psutil.Process(server.process.pid)

    def translate(texts: Sequence[str]) -> list[bytes]:
        if not hasattr(own, "connection"):
            own.connection = http.client.HTTPConnection(address)
            connections.callback(own.connection.close)
        own.connection.request(
            "POST", "/translate", json.dumps({"text": texts[0], "source": "en", "target": "de"}).encode()
        )
        reply = own.connection.getresponse()
        if reply.status != 200:
            raise RuntimeError(reply.read())
        return [reply.read()]

    def read_clocks() -> Cost:
        return Cost(*(sum(sum(one.cpu_times()[:2]) for one in group) for group in ([main], main.children())))

    address, before = server.url.removeprefix("http://"), read_clocks()
    with ExitStack() as connections:
        traffic.drive(translate, lines)
    return Cost(*((end - start) / len(lines) for start, end in zip(before, read_clocks(), strict=True)))


def pad_differently(lines: Sequence[str]) -> Iterator[str]:
    """Yield the lines over and over, each time with other spaces around them: new texts with the same tokens."""
    for spaces in itertools.count(1):
        for before in range(spaces + 1):
            yield from (" " * before + line + " " * (spaces - before) for line in lines)


def benchmark(
    source: Annotated[Path, typer.Argument(help="English text, one sentence a line.")],
    baseline: Annotated[Path | None, typer.Option(help="An older checkout, to run in turns with this one.")] = None,
    runs: Annotated[int, typer.Option(min=1, help="Timed runs of each server, in turns.")] = 5,
) -> None:
    """Time cached requests to t5-small, and the engine's thread with a backend that costs nothing."""
    everything, _ = read_test_set(source, None)
    lines, options = (
        everything[:: max(1, len(everything) // LINES)][:LINES],
        ("--model", PINNED_T5_SMALL, "--cache-size", "10000"),
    )
    with ExitStack() as stack:
        servers = {"One process": stack.enter_context(ServerProcess(*options, "--frontends", "1")).wait_until_ready()}
        servers["Two front ends"] = stack.enter_context(ServerProcess(*options, "--frontends", "2")).wait_until_ready()
        if baseline:
            path = os.pathsep.join(str(baseline.absolute() / part) for part in ("model", "service"))
            servers["Baseline"] = stack.enter_context(
                ServerProcess(*options, env={"PYTHONPATH": path})
            ).wait_until_ready()
        for server in servers.values():
            measure_requests(server, CROWD, lines * REPEATS * 2)  # fills the caches, of which each front end has one
        texts = {REPEATED: itertools.cycle(lines), NEW: pad_differently(lines)}
        costs = {
            (name, traffic, cached): list[Cost]() for cached in texts for traffic in (ALONE, CROWD) for name in servers
        }
        for name, traffic, cached in [*costs] * runs:
            sent = list(itertools.islice(texts[cached], REPEATS * len(lines)))
            costs[name, traffic, cached].append(measure_requests(servers[name], traffic, sent))
    medians = {key: Cost(*map(statistics.median, zip(*found, strict=True))) for key, found in costs.items()}
    print_row("CPU for a request", "Traffic", "Cached", "In all, ms", "In the engine's process, ms", header=True)
    for (name, traffic, cached), cost in medians.items():
        print_row(name, traffic.name, cached, f"{1000 * sum(cost):.2f}", f"{1000 * cost.main:.2f}")

    worker_seconds, goals = _time_engine(runs), []
    for traffic in (ALONE, CROWD) if baseline else ():
        share = medians["One process", traffic, REPEATED].main / medians["Baseline", traffic, REPEATED].main
        what = f"A cached request's CPU, as a share of the baseline's, {traffic.name}"
        goals.append(Goal(what, f"{share:.2f}", f"{MAX_SHARE_OF_BASELINE}", share <= MAX_SHARE_OF_BASELINE))
    what, measured = "The engine thread's time for a sentence", f"{1000 * worker_seconds:.3f} ms"
    goals.append(Goal(what, measured, f"{1000 * MAX_ENGINE_SECONDS} ms", worker_seconds <= MAX_ENGINE_SECONDS))
    _print_estimate(medians["Two front ends", CROWD, NEW], worker_seconds)  # a GPU gets only new texts
    sys.exit(not print_goals(goals))


def _time_engine(runs: int) -> float:
    """Print the worker's time for a sentence, and return the larger. It encodes each result, as for a front end."""
    print_row("Sentences in a request", "Rows in a step", "The engine thread's time for a sentence, ms", header=True)
    outbox, medians = deque[object](maxlen=engine_cost.ROWS), []
    for per_job in (1, 1000):
        found = [
            engine_cost.measure(ENGINE_SENTENCES, per_job, lambda result: outbox.append(encode(Decoded(*result))))
            for _ in range(runs)
        ]
        seconds, rows = map(statistics.median, zip(*found, strict=True))
        print_row(per_job, f"{rows:.0f}", f"{1000 * seconds:.3f}")
        medians.append(seconds)
    return float(max(medians))


def _print_estimate(cost: Cost, worker_seconds: float) -> None:
    """Print the rates that these costs would allow. The engine's threads share the GIL, so their times add up."""
    front_ends = ESTIMATED_CORES - ENGINE_CORES
    print_row(f"An estimate for {ESTIMATED_CORES} such cores, not a measurement", "Requests a second", header=True)
    print_row(f"{front_ends} front ends", f"{front_ends / cost.front_ends:,.0f}")
    print_row("The engine's thread by itself", f"{1 / worker_seconds:,.0f}")
    print_row("The engine's process, with its channels", f"{1 / (cost.main + worker_seconds):,.0f}")


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(benchmark)
    app()
