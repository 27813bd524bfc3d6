"""What callers get from a real server over HTTP, on loopback. The server needs the web stack; the callers do not."""

import asyncio
import itertools
import json
import multiprocessing
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.report import print_row
from benchmarks.traffic import percentile
from dragoman.host import usable_cores

EVERYDAY_SENTENCES = Path(__file__).with_name("sentences.txt")
CORES_PER_CALLING_PROCESS = 4  # one process could not send enough, and more would take the server's cores
MAX_LONE_REQUESTS = 200


class Load(NamedTuple):
    name: str
    callers: int  # each sends its next request on the reply
    lines_per_request: int
    beam_size: int


LOADS = [
    Load("One at a time, greedy", 1, 1, 1),
    Load("256 callers, greedy", 256, 1, 1),
    Load("256 callers, beam 4", 256, 1, 4),
    Load("Bulk, greedy", 16, 250, 1),
    Load("Bulk, beam 4", 16, 250, 4),
]


class Timing(NamedTuple):
    """When a request was sent and answered, on a clock that all processes share."""

    sent: float
    answered: float


def everyday_lines(count: int) -> list[str]:
    """Join English sentences in pairs, so that the lines in a batch differ and none can reuse another's result."""
    pairs = itertools.permutations(EVERYDAY_SENTENCES.read_text(encoding="utf-8").splitlines(), 2)
    return list(map(" ".join, itertools.islice(itertools.cycle(pairs), count)))


def measure_over_http(arguments: Sequence[str], languages: tuple[str, str], lines: Sequence[str]) -> None:
    """Start `dragoman serve` with these arguments and no result cache, and print what each load gets from it."""
    from benchmarks.server import ServerProcess  # imports the web stack

    processes = max(1, usable_cores() // CORES_PER_CALLING_PROCESS)
    with (
        ServerProcess(*arguments) as server,
        ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool,
    ):
        url = server.wait_until_ready().url

        def run(load: Load, lines: Sequence[str]) -> list[Timing]:
            fields = {"source": languages[0], "target": languages[1], "split_sentences": False}
            starts, size = range(0, len(lines), load.lines_per_request), load.lines_per_request
            bodies = [fields | {"text": lines[start : start + size], "beam_size": load.beam_size} for start in starts]
            count = min(processes, load.callers)
            shares = [[json.dumps(body).encode() for body in bodies[index::count]] for index in range(count)]
            return list(itertools.chain(*pool.map(partial(_send_all, url, load.callers // count), shares)))

        run(LOADS[1], lines[: LOADS[1].callers])  # starts the calling processes, and warms the server
        print_row("Over HTTP", "Lines", "Requests/s", "Lines/s", "p50, ms", "p99, ms", header=True)
        for load in LOADS:
            part = lines[:MAX_LONE_REQUESTS] if load.callers == 1 else lines
            timings = run(load, part)
            seconds = max(timing.answered for timing in timings) - min(timing.sent for timing in timings)
            waits = [1e3 * (answered - sent) for sent, answered in timings]
            figures = len(timings) / seconds, len(part) / seconds, percentile(waits, 50), percentile(waits, 99)
            print_row(load.name, len(part), *(f"{figure:,.1f}" for figure in figures))


def _send_all(url: str, callers: int, bodies: Sequence[bytes]) -> list[Timing]:
    """Send the requests over one connection for each caller. A library's client would take more CPU than the server."""
    address, waiting, timings = urlsplit(url), iter(bodies), []
    head = f"POST /translate HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: application/json\r\n".encode()

    async def call() -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for body in waiting:
            sent = time.monotonic()
            writer.write(b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body))
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            reply = await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
            if not headers.startswith(b"http/1.1 200"):
                raise RuntimeError(f"The server refused a request: {reply.decode()}")
            timings.append(Timing(sent, time.monotonic()))
        writer.close()

    async def call_together() -> None:
        await asyncio.gather(*(call() for _ in range(min(callers, len(bodies)))))

    asyncio.run(call_together())
    return timings
