"""`python -m benchmarks.overload`: ten times more traffic than the server can serve."""

import asyncio
import json
import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import httpx
import psutil
import typer
import uvloop
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.report import Goal, print_goals, read_test_set
from benchmarks.server import ServerProcess
from benchmarks.traffic import percentile
from dragoman.catalog.stand_ins import PINNED_T5_SMALL
from dragoman.host import usable_cores

CALLERS = 64  # enough to fill the rows
PEAK_SECONDS = 20
DOCUMENT_SENTENCES = 300


class Reply(NamedTuple):
    status: int
    head: bytes
    body: bytes
    seconds: float


class MinimalHttpClient:
    """A minimal HTTP client. The callers share the server's cores, and httpx would take a tenth of them."""

    def __init__(self, url: str) -> None:
        self._port = httpx.URL(url).port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def ask(self, path: str, texts: Sequence[str] | None = None) -> Reply:
        started, body = time.monotonic(), json.dumps({"text": texts, "target": "de"}).encode() if texts else b""
        while self._idle and self._idle[-1][0].at_eof():
            self._idle.pop()[1].close()
        reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        request = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write(request.encode() + body)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        content = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        self._idle.append((reader, writer))
        return Reply(int(head[9:12]), head, content, time.monotonic() - started)

    async def rates(self, seconds: float) -> tuple[float, float]:
        """Measure the server's sentences and tokens a second over the next `seconds`."""
        before = await self._totals()
        await asyncio.sleep(seconds)
        elapsed, sentences, tokens = (late - early for late, early in zip(await self._totals(), before, strict=True))
        return sentences / elapsed, tokens / elapsed

    async def _totals(self) -> tuple[float, float, float]:
        totals: dict[str, float] = {}
        for family in text_string_to_metric_families((await self.ask("/metrics")).body.decode()):
            totals[family.name] = sum(sample.value for sample in family.samples)
        return time.monotonic(), totals["dragoman_sentences"], totals["dragoman_target_tokens"]


async def peak(wire: MinimalHttpClient, lines: Sequence[str], size: int) -> tuple[float, float]:
    chance, measuring = random.Random(0), True

    async def call() -> None:
        while measuring:
            await wire.ask("/translate", chance.choices(lines, k=size))

    callers = [asyncio.create_task(call()) for _ in range(max(4, CALLERS // size))]
    await asyncio.sleep(3)
    rates, measuring = await wire.rates(PEAK_SECONDS), False
    await asyncio.gather(*callers)
    return rates


class Flood:
    """Sends one long request, and then requests of `size` sentences at random moments, without waiting for replies."""

    def __init__(self, server: ServerProcess, lines: Sequence[str], size: int) -> None:
        self._wire, self._process, self._lines, self._size = (
            MinimalHttpClient(server.url),
            psutil.Process(server.process.pid),
            lines,
            size,
        )
        self._replies: list[tuple[int, Reply]] = []
        self._probes: list[Reply] = []
        self._memory: list[int] = []

    async def run(self, times: float, seconds: float) -> list[Goal]:
        sentences, before = await peak(self._wire, self._lines, self._size)
        async with asyncio.TaskGroup() as requests:
            requests.create_task(self._send(self._lines[:DOCUMENT_SENTENCES]))
            await asyncio.sleep(0.5)
            flooding = asyncio.create_task(self._flood(requests, times * sentences / self._size))
            probing = asyncio.create_task(self._probe())
            await asyncio.sleep(seconds / 3)  # the queue fills
            self._memory.clear()
            (callers := psutil.Process()).cpu_percent()
            _, useful = await self._wire.rates(2 * seconds / 3)
            print(f"The callers took {callers.cpu_percent() / usable_cores():.1f}% of the cores.")
            flooding.cancel()
            probing.cancel()
        _, after = await peak(self._wire, self._lines, self._size)  # again, since the machine's speed drifts
        return list(self._goals(useful / statistics.mean([before, after])))

    async def _send(self, texts: Sequence[str]) -> None:
        reply = await self._wire.ask("/translate", texts)
        self._replies.append((len(texts), reply))

    async def _flood(self, requests: asyncio.TaskGroup, rate: float) -> None:
        chance, due = random.Random(1), time.monotonic()
        while True:
            await asyncio.sleep(max(0, (due := due + chance.expovariate(rate)) - time.monotonic()))
            requests.create_task(self._send(chance.choices(self._lines, k=self._size)))

    async def _probe(self) -> None:
        while True:
            self._probes += [await self._wire.ask(path) for path in ("/health", "/ready")]
            self._memory.append(self._process.memory_info().rss)
            await asyncio.sleep(0.2)

    def _goals(self, share: float) -> Iterator[Goal]:
        def goal(what: str, measured: str, wanted: str, met: bool) -> Goal:
            return Goal(f"{self._size} a request: {what}", measured, wanted, met)

        statuses = Counter(reply.status for _, reply in self._replies)
        refused = [reply for _, reply in self._replies if reply.status == 503 and b"retry-after" in reply.head]
        whole = [
            reply.seconds
            for count, reply in self._replies
            if reply.status == 200
            and sum(bool(each["text"]) for each in json.loads(reply.body)["translations"]) == count
        ]
        is_sound = len(whole) + len(refused) == len(self._replies)
        yield goal("statuses", str(dict(statuses)), "whole, or 503 with Retry-After", is_sound)
        yield goal("the slowest that was accepted", f"{max(whole):.0f} s", "within --timeout", 504 not in statuses)
        for what, replies in (("a refusal", refused), ("a probe", self._probes)):
            waits = [1000 * reply.seconds for reply in replies] or [float("inf")]
            measured = f"{percentile(waits, 50):.1f} / {percentile(waits, 99):.0f} / {max(waits):.0f} ms"
            is_quick = max(waits) <= 100 if replies is self._probes else percentile(waits, 99) <= 100
            yield goal(f"{what}, p50 / p99 / slowest", measured, "100 ms", is_quick)
        yield goal("throughput, of the peak", f"{share:.0%}", "85%", share >= 0.85)
        first, last = self._memory[0] / 1e6, max(self._memory) / 1e6
        yield goal("memory with the queue full", f"{first:.0f} to {last:.0f} MB", "within 3%", last <= 1.03 * first)


def measure(
    source: Annotated[Path, typer.Argument(help="English, one sentence a line.")],
    size: Annotated[list[int] | None, typer.Option(min=1, help="Sentences in a request. Repeatable; 1 and 20.")] = None,
    times: Annotated[float, typer.Option(min=2, help="The traffic, over the peak.")] = 10,
    seconds: Annotated[float, typer.Option(min=10)] = 90,
    timeout: Annotated[float, typer.Option(help="The server's. Short, so that a queue too long would show.")] = 90,
) -> None:
    """Start a server with the default models, and flood it. Exit with 1 if a goal is missed."""
    lines, goals = read_test_set(source, None)[0], list[Goal]()
    with ServerProcess("--model", PINNED_T5_SMALL, "--device", "cpu", "--timeout", str(timeout)) as server:
        for each in size or (1, 20):
            goals += uvloop.run(Flood(server.wait_until_ready(), lines, each).run(times, seconds))
    sys.exit(not print_goals(goals))


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(measure)
    app()
