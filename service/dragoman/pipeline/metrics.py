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
        Gauge("dragoman_threads", "Live Python threads.", registry=registry).set_function(threading.active_count)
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
                for model, scheduler in list(self.schedulers.items()):  # a download may add one meanwhile
                    family.add_metric([model], float(read(scheduler)))
                yield family

    def render(self) -> bytes:
        return generate_latest(self._registry)
