"""Measure how quickly Dragoman starts and how much memory it holds, beside an older checkout if one is given."""

import http.client
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Annotated

import psutil
import typer

from benchmarks.report import Goal, print_goals, print_row, read_test_set
from benchmarks.server import COMMAND, ServerProcess
from dragoman import Client
from dragoman.catalog.stand_ins import PINNED_T5_SMALL

MAX_SHARE_OF_BASELINE, MAX_RESIDENT_MB, MAX_LOAD_SECONDS = 0.4, 500, 0.3
POLL_SECONDS = 0.01
# Unloads the model, and times a request that has to load it again. Older checkouts keep the loader elsewhere.
LOAD_ON_DEMAND = """
import sys, time
from dragoman import Translator
with Translator(sys.argv[1], threads=int(sys.argv[2]), cache_size=0) as translator:
    engine = translator._core.started if hasattr(translator, "_core") else translator._pipeline._started
    for _ in range(2):  # the first request also loads the word lists
        engine.loader.unload(translator.models()[0].name)
        started = time.perf_counter()
        translator.translate("Hello.", source="en", target="de")
        seconds = time.perf_counter() - started
print(seconds)
"""


@dataclass(frozen=True)
class Checkout:
    """One version of Dragoman, with a cache folder of its own."""

    name: str
    folder: Path
    scratch: Path
    model: str
    threads: int

    @property
    def variables(self) -> dict[str, str]:
        return {
            "PYTHONPATH": os.pathsep.join(str(self.folder.absolute() / part) for part in ("model", "service")),
            "DRAGOMAN_KERNEL_CACHE": str(self.scratch / "cache"),
            # An installed package has its bytecode, so that is kept whatever the caller's settings are.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(self.scratch / "bytecode"),
        }

    @contextmanager
    def serve(self, watch: Callable[[ServerProcess], object] = lambda _: None) -> Iterator[tuple[ServerProcess, float]]:
        """Yield a server once `/ready` succeeds, and the seconds that this took. `watch` is called again and again."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = ("--model", self.model, "--threads", str(self.threads), "--port", str(port))
        with ServerProcess(*options, env=self.variables) as server:
            while not _is_ready(port):
                if server.process.poll() is not None:
                    sys.exit(f"The server did not start:\n{server.log}")
                watch(server)
                time.sleep(POLL_SECONDS)
            yield server, time.monotonic() - server.started

    def time_until_ready(self) -> float:
        with self.serve() as (_, seconds):
            return seconds

    def cpu_time_until_ready(self) -> float:
        with self.serve() as (server, _):
            return float(sum(psutil.Process(server.process.pid).cpu_times()[:4]))  # with that of its children

    def cpu_time_of_one_word(self) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self._run(*COMMAND, "translate", "Hello.", "--to", "de", "--threads", str(self.threads))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def time_to_load_on_demand(self) -> float:
        return float(self._run(sys.executable, "-c", LOAD_ON_DEMAND, self.model, str(self.threads)))

    def measure_memory(self, start: str, lines: Sequence[str]) -> int:
        """Print the server's memory around bulk runs with links, and return the most that it held after one, in MB."""
        while_starting: list[int] = []
        with (
            self.serve(lambda server: while_starting.append(_resident_megabytes(server))) as (server, seconds),
            Client(server.url, timeout=600) as client,
        ):
            megabytes = [_resident_megabytes(server)]
            for beam_size in (1, 4):
                client.translate(list(lines), source="en", target="de", beam_size=beam_size, alignment=True)
                megabytes.append(_resident_megabytes(server))
            print_row(self.name, start, f"{seconds:.1f}", max(while_starting + megabytes[:1]), *megabytes)
        return max(megabytes)

    def _run(self, *command: str) -> str:
        return subprocess.check_output(command, env=os.environ | self.variables, text=True)


def benchmark(
    source: Annotated[Path, typer.Argument(help="English text for the bulk runs, one sentence a line.")],
    baseline: Annotated[
        Path | None, typer.Option(help="An older checkout, which is run in turns with this one.")
    ] = None,
    model: Annotated[str, typer.Option(help="A hub name or a folder, for English to German.")] = PINNED_T5_SMALL,
    every: Annotated[int, typer.Option(min=1, help="Translate every Nth line.")] = 5,
    runs: Annotated[int, typer.Option(min=1, help="Timed starts of each checkout.")] = 5,
    threads: Annotated[int, typer.Option(min=1)] = 2,
) -> None:
    """Measure memory after a first and a later start, and the times of warm starts. Exit with 1 if a goal is missed."""
    lines = read_test_set(source, None)[0][::every]
    folders = {"This checkout": Path(__file__).parents[1]} | ({"Baseline": baseline} if baseline else {})
    with ExitStack() as stack:
        checkouts = [
            Checkout(name, folder, Path(stack.enter_context(tempfile.TemporaryDirectory())), model, threads)
            for name, folder in folders.items()
        ]
        print_row("Code", "Start", "Ready, s", "Starting, MB", "Ready, MB", "Greedy, MB", "Beam 4, MB", header=True)
        resident = [[checkout.measure_memory(start, lines) for start in ("First", "Warm")] for checkout in checkouts]
        print_row("Median, s", *folders, header=True)
        one_word = _compare("CPU time of one word", Checkout.cpu_time_of_one_word, checkouts, runs)
        ready = _compare("Until /ready", Checkout.time_until_ready, checkouts, runs)
        _compare("CPU time until /ready", Checkout.cpu_time_until_ready, checkouts, runs)
        load, *_ = _compare("A request that loads its model", Checkout.time_to_load_on_demand, checkouts, runs)
    held = max(resident[0])  # of the first start and the warm one
    goals = [
        Goal(
            "Resident memory after a bulk run with links", f"{held} MB", f"{MAX_RESIDENT_MB}", held <= MAX_RESIDENT_MB
        ),
        Goal("Loading a packed model on demand", f"{load:.2f} s", f"{MAX_LOAD_SECONDS}", load <= MAX_LOAD_SECONDS),
    ]
    for what, (ours, *others) in {"CPU time of one word": one_word, "Time until /ready": ready}.items():
        for share in (ours / other for other in others):
            is_met = share <= MAX_SHARE_OF_BASELINE
            goals.append(
                Goal(f"{what}, as a share of the baseline's", f"{share:.2f}", f"{MAX_SHARE_OF_BASELINE}", is_met)
            )
    sys.exit(not print_goals(goals))


def _compare(what: str, measure: Callable[[Checkout], float], checkouts: Sequence[Checkout], runs: int) -> list[float]:
    """Measure the checkouts in turns, and return each one's median. A first round only fills the caches."""
    rounds = [list(map(measure, checkouts)) for _ in range(1 + runs)]
    medians = [median(seconds) for seconds in zip(*rounds[1:], strict=True)]
    print_row(what, *(f"{seconds:.2f}" for seconds in medians))
    return medians


def _is_ready(port: int) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    with suppress(ConnectionError):
        connection.request("GET", "/ready", headers={"Connection": "close"})
        with connection.getresponse() as response:
            return response.status == 200
    return False


def _resident_megabytes(server: ServerProcess) -> int:
    """Return the resident memory of the server and its children, mapped files included."""
    process, total = psutil.Process(server.process.pid), 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):  # a child has just ended
            total += member.memory_info().rss
    return total // 10**6


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(benchmark)
    app()
