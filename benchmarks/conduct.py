"""How the server behaves when it is shared, when its load grows, and when it has none."""

import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil

from benchmarks.report import Goal
from benchmarks.speed import CROWD, repeated, spread
from benchmarks.systems import OverHttp
from benchmarks.traffic import Traffic
from dragoman import Client

DOCUMENT_SENTENCES = 1000
CROWD_LINES = 128
IDLE_SECONDS = 5
SHORT_TEXT = "The house is wonderful."


def beside_a_document(server: OverHttp, lines: Sequence[str]) -> Iterator[Goal]:
    """Short requests, one after another, for as long as one long request takes. All use beam 4."""
    request, waits = Traffic("One request", 4), list[float]()
    with ThreadPoolExecutor(1) as pool:
        document = pool.submit(server.run_watched, request, repeated(lines, DOCUMENT_SENTENCES))
        while not (waits and document.done()):
            time.sleep(0.2)
            waits += server.run(request, [SHORT_TEXT]).latencies
    measured, peak = f"{statistics.median(waits):.2f} s, {max(waits):.2f} s", document.result()[1]
    yield Goal("A short request beside 1,000 sentences: median, slowest", measured, "1.5 s at most", max(waits) <= 1.5)
    yield Goal("Resident memory under that load", f"{peak / 1e6:.0f} MB", "under 1,000 MB", peak < 1e9)


def same_in_a_crowd(client: Client, lines: Sequence[str], source: str, target: str) -> Goal:
    """The text and the confidence alone, and among callers with beams 1 to 8 wide."""

    def translate(index: int) -> tuple[str, float | None]:
        result = client.translate(lines[index], target, source=source, beam_size=1 + index % 8, split_sentences=False)
        return result.text, result.confidence

    indices = range(min(CROWD_LINES, len(lines)))
    alone = [translate(index) for index in indices]
    with ThreadPoolExecutor(CROWD.callers) as pool:
        same = sum(first == second for first, second in zip(alone, pool.map(translate, indices), strict=True))
    return Goal("The same alone and among 32 callers", f"{same} of {len(alone)}", "all", same == len(alone))


def growth(server: OverHttp, lines: Sequence[str], runs: int) -> Iterator[Goal]:
    """The short job is timed ten times over, so that both sides see as much of the machine's noise."""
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
