"""The Prometheus metrics. Every label has a few values that the server chose, so no caller can add a series."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dragoman import __version__
from dragoman.engine.scheduler import Scheduler
from dragoman.errors import STATUSES
from dragoman.text.warnings import WarningCode

BUCKET_SECONDS = (0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)

MetricReader = tuple[str, Callable[[Scheduler], float]]
GAUGES: dict[str, MetricReader] = {
    "model_loaded": ("1 while the model is in memory.", lambda scheduler: scheduler.admitting),
    "queue_requests": ("Requests with sentences that wait for a row.", lambda scheduler: scheduler.backlog.requests),
    "queue_sentences": ("Sentences that wait for a row.", lambda scheduler: scheduler.waiting_sentences),
    "queue_tokens": ("Source tokens of the waiting sentences.", lambda scheduler: scheduler.waiting_tokens),
    "queue_seconds": (
        "Time to decode the waiting sentences.",
        lambda scheduler: scheduler.backlog.work / scheduler.throughput.per_second,
    ),
    "rows_live": (
        "Beams that are being decoded.",
        lambda scheduler: sum(scheduler.capacity.rows - batch.free_rows for batch in scheduler.batches),
    ),
    "rows_capacity": (
        "Beams that can be decoded at once.",
        lambda scheduler: len(scheduler.batches) * scheduler.capacity.rows,
    ),
    "pool_blocks_used": (
        "Blocks of the key-value cache that sentences hold.",
        lambda scheduler: sum(scheduler.capacity.blocks - batch.free_blocks for batch in scheduler.batches),
    ),
    "pool_blocks_capacity": (
        "Blocks of the key-value cache.",
        lambda scheduler: len(scheduler.batches) * scheduler.capacity.blocks,
    ),
}
COUNTERS: dict[str, MetricReader] = {
    "sentences": ("Sentences decoded, retries included.", lambda scheduler: scheduler.totals.sentences),
    "source_tokens": ("Source tokens decoded.", lambda scheduler: scheduler.totals.source_tokens),
    "target_tokens": ("Tokens of the best translations.", lambda scheduler: scheduler.totals.target_tokens),
    "cache_hits": ("Sentences that were cached, or already running.", lambda scheduler: scheduler.totals.reused),
}


class Metrics(Collector):
    """The metrics of one pipeline. They have a registry of their own, since a process may hold several pipelines."""

    def __init__(self) -> None:
        self.schedulers: Mapping[str, Scheduler] = {}
        self._registry = registry = CollectorRegistry()
        self.requests = Counter("dragoman_requests", "Requests that ended.", ["route", "status"], registry=registry)
        self.errors = Counter("dragoman_errors", "Errors, also those that end a stream.", ["code"], registry=registry)
        self.warnings = Counter("dragoman_warnings", "Warnings on translations.", ["code"], registry=registry)
        self.in_flight = Gauge("dragoman_requests_in_flight", "Requests that are being served.", registry=registry)
        histogram = partial(Histogram, buckets=BUCKET_SECONDS, registry=registry)
        self.latency = histogram("dragoman_request_seconds", "Time to serve a successful request.", ["route"])
        self.queue_wait = histogram("dragoman_queue_wait_seconds", "Wait for a request's first row.", ["model"])
        Info("dragoman_build", "The version of Dragoman.", registry=registry).info({"version": __version__})
        Gauge("dragoman_threads", "Python threads that are alive.", registry=registry).set_function(
            threading.active_count
        )
        ProcessCollector(registry=registry)
        registry.register(self)
        for counter, codes in ((self.errors, STATUSES), (self.warnings, get_args(WarningCode))):
            for code in codes:  # each starts at zero, so that its first count shows as an increase
                counter.labels(code)

    def count_warnings(self, codes: Iterable[WarningCode]) -> None:
        for code in codes:
            self.warnings.labels(code).inc()

    def collect(self) -> Iterator[Metric]:
        """Read the schedulers without the engine's lock, so that a scrape never waits for a worker."""
        for kind, readers in ((GaugeMetricFamily, GAUGES), (CounterMetricFamily, COUNTERS)):
            for name, (description, read) in readers.items():
                family = kind(f"dragoman_{name}", description, labels=["model"])
                for model, scheduler in self.schedulers.items():
                    family.add_metric([model], float(read(scheduler)))
                yield family

    def render(self) -> bytes:
        return generate_latest(self._registry)
