"""What callers see when they share the server."""

import itertools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psutil

from dragoman import Client

DOCUMENT_SENTENCES = 1000
CALLERS = 32
SHORT_TEXT = "The house is wonderful."


@dataclass(frozen=True)
class BesideDocument:
    waits: list[float]  # seconds, of each short request
    peak_memory: int  # bytes resident


def beside_a_document(client: Client, server_id: int, lines: Sequence[str], source: str, target: str) -> BesideDocument:
    """Send short requests, one after another, for as long as one long request takes. All use beam 4."""
    document = list(itertools.islice(itertools.cycle(lines), DOCUMENT_SENTENCES))
    server, waits, peak = psutil.Process(server_id), [], 0
    with ThreadPoolExecutor(1) as pool:
        long_request = pool.submit(client.translate, document, target, source=source, split_sentences=False)
        while not long_request.done():
            time.sleep(0.2)
            started = time.perf_counter()
            client.translate(SHORT_TEXT, target, source=source)
            waits.append(time.perf_counter() - started)
            peak = max(peak, server.memory_info().rss)
        long_request.result()
    return BesideDocument(waits, peak)


def same_in_a_crowd(client: Client, lines: Sequence[str], source: str, target: str) -> int:
    """How many lines get the same text and confidence alone, and among callers with beams 1 to 8 wide."""

    def translate(index: int) -> tuple[str, float | None]:
        result = client.translate(lines[index], target, source=source, beam_size=1 + index % 8, split_sentences=False)
        return result.text, result.confidence

    alone = [translate(index) for index in range(len(lines))]
    with ThreadPoolExecutor(CALLERS) as pool:
        return sum(first == second for first, second in zip(alone, pool.map(translate, range(len(lines))), strict=True))
