"""`python -m benchmarks.isolation`: send costly files, and measure what they do to the server and other callers."""

import asyncio
import json
import resource
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from string import ascii_lowercase
from typing import Annotated, NamedTuple

import httpx
import psutil
import typer
import uvloop

from benchmarks.hard_files import HARD_FILES, REAL_FILES
from benchmarks.hard_files.samples import SENTENCE, SampleFile
from benchmarks.report import Goal, print_goals, print_row
from benchmarks.server import ServerProcess
from dragoman.catalog.stand_ins import PINNED_T5_SMALL

MAX_GROWTH_MB, MAX_LEFT_MB, SETTLE_SECONDS = 700, 150, 30
MAX_REFUSAL_SECONDS, MAX_SMALL_FILE_SECONDS, MAX_PROBE_SECONDS = 5, 2, 0.2
GAVE_UP = "gave up"
# 3 kB, which is too much for the server's own process, but with little for the model to do.
SMALL_FILE = f"<style>{'p { margin: 0 } ' * 190}</style><p>{SENTENCE}</p>".encode()


class Message(NamedTuple):
    path: str
    content_type: str
    body: bytes


class Trial(NamedTuple):
    build: Callable[[], Message]
    callers: int = 1
    patience: float = 20  # seconds, after which a caller hangs up


class Outcome(NamedTuple):
    replies: Counter[str]
    refusal_seconds: float  # each of these is the slowest or the largest
    small_file_seconds: float
    probe_seconds: float
    growth_mb: float
    left_mb: float


def upload(filename: str, content: bytes) -> Message:
    form = httpx.Request("POST", "/", data={"source": "en", "target": "de"}, files={"file": (filename, content)})
    return Message("/translate/file", form.headers["content-type"], form.read())


def try_file(file: SampleFile, callers: int = 1, patience: float = 20) -> Trial:
    return Trial(lambda: upload(file.filename, file.build()), callers, patience)


def long_term_with_links() -> Message:
    term = " ".join(ascii_lowercase[number % 26] for number in range(100))  # a term may have 200 characters
    text = f"We sell the {term} today.\n"
    fields = {"text": text * (200_000 // len(text)), "glossary": {term: term.upper()}, "alignment": True}
    return Message("/translate", "application/json", json.dumps({"source": "en", "target": "de", **fields}).encode())


# Every hard file is sent by one caller, unless it is named here. So a new format gets the same trial.
TRIALS = {name: try_file(file) for name, file in HARD_FILES.items()} | {
    "docx with a 15 MB photo": try_file(HARD_FILES["docx with a 15 MB photo"], callers=40),
    "docx with a 90 MB picture": try_file(HARD_FILES["docx with a 90 MB picture"], callers=30),
    "docx with a 90 MB comment": try_file(HARD_FILES["docx with a 90 MB comment"], callers=30),
    "markdown with wide tables": try_file(HARD_FILES["markdown with wide tables"], patience=1),
    "docx of photos": try_file(REAL_FILES["docx of photos"], patience=120),
    "text with a term of 100 words, and links": Trial(long_term_with_links, patience=120),
}


async def send(port: int, message: Message, patience: float) -> tuple[str, float]:
    """Return the reply's status and the seconds that it took. Bare streams leave the cores to the server."""
    started, method = time.monotonic(), "POST" if message.body else "GET"
    head = f"{method} {message.path} HTTP/1.1\r\nHost: a\r\nContent-Type: {message.content_type}\r\n"
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        async with asyncio.timeout(patience):
            writer.write(f"{head}Content-Length: {len(message.body)}\r\n\r\n".encode())
            writer.write(message.body)
            reply = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(reply.partition(b"content-length:")[2].split()[0]))
            return reply[9:12].decode(), time.monotonic() - started
    except TimeoutError:
        return GAVE_UP, patience
    finally:
        writer.transport.abort()


def measure_megabytes(server: psutil.Process) -> float:
    total = 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            # A child that has not yet started its own program shares the server's memory.
            if process is server or process.cmdline() != server.cmdline():
                total += process.memory_info().rss
    return total / 10**6


async def run_trial(server: psutil.Process, port: int, trial: Trial, start_mb: float) -> Outcome:
    message, small = trial.build(), upload("small.html", SMALL_FILE)
    callers = asyncio.gather(*(send(port, message, trial.patience) for _ in range(trial.callers)))

    async def watch(measure: Callable[[], Awaitable[float]], pause: float) -> float:
        """Return the largest measure, from the callers' start until they have all ended."""
        found = [await measure()]
        while not callers.done():
            await asyncio.sleep(pause)
            found.append(await measure())
        return max(found)

    async def time_success(request: Message) -> float:
        status, seconds = await send(port, request, patience=60)
        return seconds if status == "200" else float("inf")

    async def growth() -> float:
        return measure_megabytes(server) - start_mb

    small_seconds, probe_seconds, growth_mb = await asyncio.gather(
        watch(lambda: time_success(small), 0.5),
        watch(lambda: time_success(Message("/health", "text/plain", b"")), 0.05),
        watch(growth, 0.05),
    )
    replies, deadline = await callers, time.monotonic() + SETTLE_SECONDS
    while (left_mb := await growth()) > MAX_LEFT_MB and time.monotonic() < deadline:  # noqa: ASYNC110 - it polls
        await asyncio.sleep(0.5)
    refusal_seconds = max((seconds for status, seconds in replies if status not in ("200", GAVE_UP)), default=0)
    statuses = Counter(status for status, _ in replies)
    return Outcome(statuses, refusal_seconds, small_seconds, probe_seconds, growth_mb, left_mb)


def benchmark(
    only: Annotated[str, typer.Option(help="Run only the trials with this in their name.")] = "",
) -> None:
    """Try each hard file on one server with t5-small and the default limits, under a cap on its memory. Needs Linux."""
    outcomes = []
    with ServerProcess("--model", PINNED_T5_SMALL) as process:
        server, port = psutil.Process(process.wait_until_ready().process.pid), httpx.URL(process.url).port or 80
        httpx.post(f"{process.url}/translate", json={"text": SENTENCE, "target": "de"}, timeout=60).raise_for_status()
        start_mb, cap = measure_megabytes(server), server.memory_info().data + MAX_GROWTH_MB * 10**6
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (cap, cap))  # its workers inherit it
        columns = "Replies", "Refusal, s", "Small file, s", "Probe, s", "Growth, MB", "Left, MB"
        print_row("Trial", "Callers", *columns, header=True)
        for name, trial in TRIALS.items():
            if only in name:
                outcomes.append(outcome := uvloop.run(run_trial(server, port, trial, start_mb)))
                replies = ", ".join(f"{count} × {status}" for status, count in sorted(outcome.replies.items()))
                seconds, megabytes = (f"{one:.2f}" for one in outcome[1:4]), (f"{one:.0f}" for one in outcome[4:])
                print_row(name, trial.callers, replies, *seconds, *megabytes)
    limits = {
        "Slowest refusal, s": MAX_REFUSAL_SECONDS,
        "Slowest small file, s": MAX_SMALL_FILE_SECONDS,
        "Slowest probe, s": MAX_PROBE_SECONDS,
        "Most growth, MB": MAX_GROWTH_MB,
        f"Most left within {SETTLE_SECONDS} s, MB": MAX_LEFT_MB,
    }
    worst = map(max, zip(*(outcome[1:] for outcome in outcomes), strict=True))
    goals = [
        Goal(what, f"{found:.2f}", str(limit), found <= limit)
        for (what, limit), found in zip(limits.items(), worst, strict=True)
    ]
    faults = sum(outcome.replies["500"] for outcome in outcomes)
    sys.exit(not print_goals([*goals, Goal("Replies with status 500", str(faults), "0", not faults)]))


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(benchmark)
    app()
