"""`python -m benchmarks.soak`: mixed traffic with cancellations, checking each reply against the one it got alone."""

import html
import random
import socket
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, NamedTuple

import httpx
import psutil
import typer

from benchmarks.report import Goal, print_goals, print_row, read_test_set
from benchmarks.server import SMALL_MODELS, ServerProcess

CALLERS = 16
ROUNDS = 10
HANG_UPS = 0.2  # of the requests


class Use(NamedTuple):
    megabytes: float
    threads: int
    files: int


def mixed_requests(http: httpx.Client, lines: Sequence[str], count: int) -> Iterator[httpx.Request]:
    """Make requests for every route and protocol, and some that are wrong."""
    chance = random.Random(0)
    for _ in range(count):
        line, several = chance.choice(lines), chance.choices(lines, k=chance.randint(2, 6))
        first, _, rest = html.escape(line).partition(" ")
        page, target = f"<p><b>{first}</b> {rest}</p>", chance.choice(["de", "fr", "ro", "zh"])
        fields = {"text": line, "target": target, "beam_size": chance.randint(1, 8)}
        for path, body in [
            ("/translate", fields),
            ("/translate", fields | {"text": several, "beam_size": 2}),
            ("/translate", fields | {"text": " ".join(several), "stream": True, "beam_size": 1}),
            ("/translate", fields | {"text": page, "format": "html"}),
            ("/translate", fields | {"alignment": True, "glossary": {first: "X"}}),
            ("/translate", fields | {"text": f"我有{chance.randint(2, 99)}本书。", "target": "de"}),
            ("/translate", fields | {"beam_size": 99}),
            ("/attention", fields | {"source": "en", "format": chance.choice(["json", "svg"])}),
            ("/libretranslate/translate", {"q": line, "source": "auto", "target": "de"}),
            ("/v2/translate", {"text": several[:2], "target_lang": "FR"}),
        ]:
            yield http.build_request("POST", path, json=body)
        file = ("a.md", "\n\n".join(several).encode())
        yield http.build_request("POST", "/translate/file", data={"target": target}, files={"file": file})


def hang_up(request: httpx.Request, chance: random.Random) -> None:
    """Hang up part way through a request, or while waiting for its reply."""
    headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    sent = f"POST {request.url.path} HTTP/1.1\r\n{headers}\r\n".encode() + request.read()
    with socket.create_connection((request.url.host, request.url.port or 80)) as connection:
        connection.sendall(sent[: chance.randrange(len(sent))] if chance.random() < 0.2 else sent)
        time.sleep(chance.uniform(0, 0.5))


def soak(server: ServerProcess, lines: Sequence[str], seconds: float, variety: int) -> Iterator[Goal]:
    def connect() -> httpx.Client:
        return httpx.Client(base_url=server.url, timeout=None, trust_env=False)

    def call(seed: int) -> Counter[str]:
        chance, outcomes, end = random.Random(seed), Counter[str](), time.monotonic() + seconds / ROUNDS
        with connect() as http:
            while time.monotonic() < end:
                request, alone = chance.choice(known)
                if chance.random() < HANG_UPS:
                    hang_up(request, chance)
                    outcomes["hung up"] += 1
                    continue
                reply = http.send(request)
                is_same = (reply.status_code, reply.content) == (alone.status_code, alone.content)
                outcomes["same" if is_same and reply.status_code < 500 else f"differs, {reply.status_code}"] += 1
        return outcomes

    with connect() as http:
        known = [(request, http.send(request)) for request in mixed_requests(http, lines, variety) if request.read()]
    outcomes, uses, process = Counter[str](), list[Use](), psutil.Process(server.process.pid)
    print_row("Round", *Use._fields, header=True)
    for number in range(ROUNDS):
        with ThreadPoolExecutor(CALLERS) as pool:
            outcomes += sum(pool.map(call, range(number * CALLERS, (number + 1) * CALLERS)), Counter())
        time.sleep(1)  # for the last hang-ups to be noticed
        uses.append(Use(round(process.memory_info().rss / 1e6), process.num_threads(), process.num_fds()))
        print_row(number + 1, *uses[-1])
    yield Goal("Replies", str(dict(outcomes)), "all the same as alone", outcomes.keys() <= {"same", "hung up"})
    faults = server.log.count("Traceback")
    yield Goal("Faults in the log", str(faults), "none", not faults)
    with connect() as http:
        gauges = ("dragoman_rows_live{", "dragoman_pool_blocks_used{", "dragoman_queue_sentences{")
        held = [float(line.split()[-1]) for line in http.get("/metrics").text.splitlines() if line.startswith(gauges)]
    yield Goal("Rows, blocks and sentences held at the end", f"{sum(held):g}", "none", bool(held) and not any(held))
    for name, values, slack in zip(Use._fields, zip(*uses, strict=True), (1.02, 1, 1), strict=True):
        early, late = max(values[: ROUNDS // 2]), max(values[ROUNDS // 2 :])
        yield Goal(f"The most {name}: first half, second half", f"{early}, {late}", "no growth", late <= slack * early)


def measure(
    source: Annotated[Path, typer.Argument(help="English, one sentence a line.")],
    minutes: Annotated[float, typer.Option(min=0.1)] = 20,
    variety: Annotated[int, typer.Option(min=1, help="Distinct requests of each kind.")] = 30,
) -> None:
    """Start a server in int8, whose results are repeatable, and load it. Exit with 1 if a goal is missed."""
    with ServerProcess(*SMALL_MODELS, "--device", "cpu") as server:
        goals = list(soak(server.wait_until_ready(), read_test_set(source, None)[0], 60 * minutes, variety))
    sys.exit(not print_goals(goals))


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(measure)
    app()
