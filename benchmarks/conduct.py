"""How the server behaves when it is shared, when its load grows, and when it has none."""

import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import httpx
import psutil

from benchmarks.report import Goal, timed
from benchmarks.speed import CROWD, repeated, spread
from benchmarks.systems import OverHttp
from benchmarks.traffic import Traffic
from dragoman import Client

DOCUMENT_SENTENCES = 1000
CROWD_LINES = 128
IDLE_SECONDS = 5
LARGE_REPLIES = 5
SHORT_TEXT = "The house is wonderful."
EXPLAINED_TEXT = (  # 30 tokens for t5-small, with the end token
    "The committee said on Tuesday that it would not decide on the new bridge until the people who live along the "
    "river had been asked for their opinion."
)


def beside_a_document(server: OverHttp, lines: Sequence[str]) -> Iterator[Goal]:
    """Time short requests, one after another, while one long request runs. All use beam 4."""
    request, waits = Traffic("One request", 4), list[float]()
    with ThreadPoolExecutor(1) as pool:
        document = pool.submit(server.run_watched, request, repeated(lines, DOCUMENT_SENTENCES))
        while not (waits and document.done()):
            time.sleep(0.2)
            waits += server.run(request, [SHORT_TEXT]).latencies
    measured, peak = f"{statistics.median(waits):.2f} s, {max(waits):.2f} s", document.result()[1]
    yield Goal("A short request beside 1,000 sentences: median, slowest", measured, "1.5 s at most", max(waits) <= 1.5)
    yield Goal("Resident memory under that load", f"{peak / 1e6:.0f} MB", "under 1,000 MB", peak < 1e9)


def cost_of_attention(client: Client, source: str, target: str, runs: int) -> Iterator[Goal]:
    """Time what attention maps and word links add to a translation."""
    translate = partial(client.translate, EXPLAINED_TEXT, target, source=source)
    explain = partial(client.attention, EXPLAINED_TEXT, target, source=source)
    explain()
    for what, work in ("All maps", explain), ("Word links", partial(translate, alignment=True)):
        added = statistics.median(timed(work)[0] - timed(translate)[0] for _ in range(5 * runs))
        yield Goal(f"{what} of a 30-token sentence, added time", f"{added:.2f} s", "0.3 s at most", added <= 0.3)


def beside_large_maps(url: str, source: str, target: str) -> Goal:
    """Time health probes and short requests while the server writes one very large /attention reply after another."""
    with httpx.Client(base_url=url, timeout=None, trust_env=False) as http, ThreadPoolExecutor(1) as pool:

        def post(path: str, **fields: str) -> httpx.Response:
            return http.post(path, json={"source": source, "target": target, **fields})

        for words in range(400, 0, -10):
            explain = partial(post, "/attention", text="the " * words, translation="in " * words)
            if explain().status_code != httpx.codes.REQUEST_ENTITY_TOO_LARGE:
                break
        sizes = pool.submit(lambda: [len(explain().raise_for_status().content) for _ in range(LARGE_REPLIES)])
        probes, waits = list[float](), list[float]()
        while not (waits and sizes.done()):
            probes.append(timed(lambda: http.get("/health").raise_for_status())[0])
            waits.append(timed(lambda: post("/translate", text=SHORT_TEXT).raise_for_status())[0])
    what = f"Beside /attention replies of {sizes.result()[0] / 1e6:.0f} MB: slowest probe, slowest short request"
    return Goal(what, f"{max(probes):.2f} s, {max(waits):.2f} s", "1.5 s at most", max(probes + waits) <= 1.5)


def same_in_a_crowd(client: Client, lines: Sequence[str], source: str, target: str) -> Goal:
    """Check that a line gets the same text and confidence alone as among other callers, with beam sizes 1 to 8."""

    def translate(index: int) -> tuple[str, float | None]:
        result = client.translate(lines[index], target, source=source, beam_size=1 + index % 8, split_sentences=False)
        return result.text, result.confidence

    indices = range(min(CROWD_LINES, len(lines)))
    alone = [translate(index) for index in indices]
    with ThreadPoolExecutor(CROWD.callers) as pool:
        same = sum(first == second for first, second in zip(alone, pool.map(translate, indices), strict=True))
    return Goal("The same alone and among 32 callers", f"{same} of {len(alone)}", "all", same == len(alone))


def growth(server: OverHttp, lines: Sequence[str], runs: int) -> Iterator[Goal]:
    """Compare a job with one ten times its size. The short one runs ten times, so that both see as much noise."""
    bulk, few, throng = Traffic("Bulk", 1), list(spread(lines, 200)), replace(CROWD, callers=10 * CROWD.callers)
    longer, busier = [], []
    for _ in range(runs):
        usual = statistics.mean(server.run(bulk, few).seconds for _ in range(10))
        longer.append(server.run(bulk, 10 * few).seconds / usual)
    for _ in range(runs):
        usual = server.run(CROWD, 2 * few).seconds / 2
        busier.append(usual / (server.run(throng, 10 * few).seconds / 10))
    time_taken, throughput = statistics.median(longer), statistics.median(busier)
    yield Goal("Ten times the sentences, times as long", f"{time_taken:.1f}", "11 at most", time_taken <= 11)
    yield Goal("Throughput for 320 callers, over that for 32", f"{throughput:.2f}", "0.9 or more", throughput >= 0.9)


def idleness(server: OverHttp) -> Goal:
    process = psutil.Process(server.process_id)
    process.cpu_percent()
    time.sleep(IDLE_SECONDS)
    used = process.cpu_percent()
    return Goal("CPU when idle, of one core", f"{used:.1f}%", "under 1%", used < 1)
