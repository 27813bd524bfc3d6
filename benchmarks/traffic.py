"""The ways in which sentences arrive. Each drives any system: a function from a list of inputs to their outputs."""

import itertools
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

Translate = Callable[[Sequence[Any]], list[Any]]
MAX_IN_FLIGHT = 1000


@dataclass(frozen=True)
class Outcome:
    seconds: float
    latencies: list[float]  # of each request
    outputs: list[Any]


@dataclass(frozen=True)
class Traffic:
    """One way for sentences to arrive. With neither `callers` nor `rate`, they all come as one request."""

    name: str
    beam_size: int
    callers: int = 0  # each sends one sentence, and its next on the reply
    rate: float = 0  # sentences a second, at random moments, whatever the replies do

    def drive(self, translate: Translate, inputs: Sequence[Any]) -> Outcome:
        started = time.perf_counter()

        def send(request: Sequence[Any], due: float | None = None) -> tuple[float, list[Any]]:
            due = due or time.perf_counter()
            outputs = translate(request)
            return time.perf_counter() - due, outputs

        with ThreadPoolExecutor(self.callers or MAX_IN_FLIGHT) as pool:
            if self.rate:
                generator, pending = random.Random(0), []
                gaps = [generator.expovariate(1) for _ in inputs]
                stretch = len(inputs) / self.rate / sum(gaps)
                for each, moment in zip(inputs, itertools.accumulate(gaps), strict=True):
                    due = started + moment * stretch
                    time.sleep(max(0, due - time.perf_counter()))
                    pending.append(pool.submit(send, [each], due))  # timed from when it was due, even if sent late
                replies = [future.result() for future in pending]
            else:
                replies = list(pool.map(send, [[each] for each in inputs] if self.callers else [inputs]))
        outputs = [output for _, part in replies for output in part]
        return Outcome(time.perf_counter() - started, [latency for latency, _ in replies], outputs)


def percentile(values: Sequence[float], percent: int) -> float:
    """Return a percentile, by the nearest-rank method."""
    return sorted(values)[max(0, -(-len(values) * percent // 100) - 1)]
