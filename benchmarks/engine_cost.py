"""Measure the engine thread's own time for a sentence, with a backend that costs nothing. It needs no web stack."""

import queue
import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping

from dragoman.engine.admission import QueueLimits
from dragoman.engine.messages import Event, Job, SentenceDecoded, job_ids
from dragoman.engine.scheduler import Policy
from dragoman.engine.workers import Engine, ModelBackends
from dragoman_model.decoding.interface import ENCODER_TOKENS_PER_ROW, Capacity, Hypothesis, Sentence

ROWS, TOKENS, SPREAD = 512, 35, 10  # translations have 35 tokens on average, so that they end in different steps
CAPACITY = Capacity(ROWS, blocks=16 * ROWS)
CACHE_SIZE = 10_000  # the server's default


class FreeBackend:
    """Ends each sentence after about `TOKENS` steps, with a result that was made beforehand."""

    free = CAPACITY

    def __init__(self) -> None:
        lengths = range(TOKENS - SPREAD, TOKENS + SPREAD + 1)
        self._results = [[Hypothesis([5] * n, -1.0, False, 0, [-0.1] * n, bytes(n * TOKENS))] for n in lengths]
        self._ending: defaultdict[int, dict[int, list[Hypothesis]]] = defaultdict(dict)  # by step
        self.steps, self.thread_seconds, self.may_start = 0, 0.0, threading.Event()

    def admit(self, sentences: Mapping[int, Sentence]) -> None:
        for ticket in sentences:
            result = self._results[ticket % len(self._results)]
            self._ending[self.steps + len(result[0].tokens)][ticket] = result

    def step(self) -> dict[int, list[Hypothesis]]:
        self.may_start.wait()
        self.steps, self.thread_seconds = self.steps + 1, time.thread_time()
        return self._ending.pop(self.steps, {})

    def release(self, ticket: int) -> None:
        raise NotImplementedError("No job is cancelled before its end.")


def measure(sentences: int, per_job: int, send: Callable[[SentenceDecoded], object]) -> tuple[float, float]:
    """Return the worker's seconds for each sentence, and the rows that a step had on average.

    No sentence repeats, so each is also put in the result cache. `send` gets each result, on the worker's thread.
    """
    generator, backend, ended = random.Random(0), FreeBackend(), queue.SimpleQueue[None]()
    policy = Policy(ENCODER_TOKENS_PER_ROW * ROWS, cache_size=CACHE_SIZE)
    engine = Engine({"free": ModelBackends(CAPACITY, [backend], policy)}, QueueLimits(sentences, sentences * TOKENS))

    def listen(event: Event) -> None:
        if isinstance(event, SentenceDecoded):
            send(event)
            ended.put(None)

    try:
        for _ in range(sentences // per_job):
            sources = (generator.choices(range(32_000), k=TOKENS) for _ in range(per_job))
            engine.submit(Job(next(job_ids), "free", [Sentence(source, 1, 3 * TOKENS) for source in sources]), listen)
        backend.may_start.set()
        for _ in range(sentences):
            ended.get(timeout=60)
    finally:
        engine.close()
    return backend.thread_seconds / sentences, sentences * TOKENS / backend.steps
