"""The Prometheus metrics. Every label has a few values that the server chose, so no caller can add a series.

Each class has a registry of its own, since a process may hold several pipelines.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dragoman import __version__
from dragoman.engine.scheduler import Scheduler
from dragoman.errors import STATUSES
from dragoman.text.warnings import WarningCode

BUCKET_SECONDS = (0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)

Readers = dict[str, tuple[str, Callable[[Scheduler], float]]]  # each metric's description, and how to read it
GAUGES: Readers = {
    "model_loaded": ("1 while the model is in memory.", lambda model: model.admitting),
    "queue_requests": ("Requests with sentences that wait for a row.", lambda model: model.backlog.requests),
    "queue_sentences": ("Sentences that wait for a row.", lambda model: model.waiting.sentences),
    "queue_tokens": ("Source tokens of the waiting sentences.", lambda model: model.waiting.tokens),
    "queue_seconds": ("Time to decode the queue.", lambda model: model.waiting.work / model.throughput.per_second),
    "rows_live": ("Beams that are being decoded.", lambda model: model.used.rows),
    "rows_capacity": ("Beams that can be decoded at once.", lambda model: len(model.batches) * model.capacity.rows),
    "pool_blocks_used": ("Key-value blocks that sentences hold.", lambda model: model.used.blocks),
    "pool_blocks_capacity": ("Key-value blocks in all.", lambda model: len(model.batches) * model.capacity.blocks),
}
COUNTERS: Readers = {
    "sentences": ("Sentences decoded, retries included.", lambda model: model.totals.sentences),
    "source_tokens": ("Source tokens decoded.", lambda model: model.totals.source_tokens),
    "target_tokens": ("Tokens of the best translations.", lambda model: model.totals.target_tokens),
    "cache_hits": ("Sentences that were cached, or already running.", lambda model: model.totals.reused),
}


class RequestMetrics:
    """What a pipeline counts of its requests."""

    def __init__(self) -> None:
        self.shown = registry = CollectorRegistry()  # a front end shows the sum of all front ends' counts in its place
        self.requests = Counter("dragoman_requests", "Requests that ended.", ["route", "status"], registry=registry)
        self.errors = Counter("dragoman_errors", "Errors, also those that end a stream.", ["code"], registry=registry)
        self.warnings = Counter("dragoman_warnings", "Warnings on translations.", ["code"], registry=registry)
        self.in_flight = Gauge(
            "dragoman_requests_in_flight",
            "Requests that are being served.",
            registry=registry,
            multiprocess_mode="livesum",
        )
        self.latency = Histogram(
            "dragoman_request_seconds",
            "Time to serve a successful request.",
            ["route"],
            buckets=BUCKET_SECONDS,
            registry=registry,
        )
        for counter, codes in ((self.errors, STATUSES), (self.warnings, get_args(WarningCode))):
            for code in codes:  # each starts at zero, so that its first count shows as an increase
                counter.labels(code)
        # The library's own look-up of labels costs more than the counting.
        self.requests_for, self.latency_for = cache(self.requests.labels), cache(self.latency.labels)

    def count_warnings(self, codes: Iterable[str]) -> None:
        for code in codes:
            self.warnings.labels(code).inc()

    def render(self) -> bytes:
        return generate_latest(self.shown)


class EngineMetrics(Collector):
    """The state of the engine's schedulers, and of its process."""

    def __init__(self) -> None:
        self.schedulers: Mapping[str, Scheduler] = {}
        self.process: Collector = ProcessCollector(registry=None)  # with front ends, it is replaced by one for all
        self._registry = registry = CollectorRegistry()
        waits = Histogram(
            "dragoman_queue_wait_seconds",
            "Wait for a request's first row.",
            ["model"],
            buckets=BUCKET_SECONDS,
            registry=registry,
        )
        self._waits_for = cache(waits.labels)  # the library's own look-up is slow for what the engine's thread does
        Info("dragoman_build", "The version of Dragoman.", registry=registry).info({"version": __version__})
        Gauge("dragoman_threads", "Live Python threads.", registry=registry).set_function(threading.active_count)
        registry.register(self)

    def record_queue_wait(self, model: str, seconds: float) -> None:
        self._waits_for(model).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        """Read the schedulers without the engine's lock, so that a scrape never waits for a worker."""
        yield from self.process.collect()
        for kind, readers in ((GaugeMetricFamily, GAUGES), (CounterMetricFamily, COUNTERS)):
            for name, (description, read) in readers.items():
                family = kind(f"dragoman_{name}", description, labels=["model"])
                for model, scheduler in list(self.schedulers.items()):  # a download may add one meanwhile
                    family.add_metric([model], float(read(scheduler)))
                yield family

    def render(self) -> bytes:
        return generate_latest(self._registry)
