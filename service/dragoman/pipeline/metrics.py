"""What /metrics shows. Every label has a few values that the server chose, so no caller can add a series."""

import threading
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dragoman import __version__
from dragoman.engine.scheduler import Batcher
from dragoman.errors import STATUSES
from dragoman.translation.warning_codes import WARNING_MESSAGES

SECONDS = (0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)

MetricReader = tuple[str, Callable[[Batcher], float]]
GAUGES: dict[str, MetricReader] = {
    "model_loaded": ("1 while the model is in memory.", lambda each: each.admitting),
    "queue_requests": ("Requests with sentences that wait for a row.", lambda each: each.backlog.requests),
    "queue_sentences": ("Sentences that wait for a row.", lambda each: each.waiting_sentences),
    "queue_tokens": ("Their source tokens.", lambda each: each.waiting_tokens),
    "queue_seconds": ("How long they would take.", lambda each: each.backlog.work / each.pace.per_second),
    "rows_live": (
        "Beams that are being decoded.",
        lambda each: sum(each.capacity.rows - lane.free_rows for lane in each.lanes),
    ),
    "rows_capacity": ("The most there can be.", lambda each: len(each.lanes) * each.capacity.rows),
    "pool_blocks_used": (
        "Blocks of the key-value cache that sentences hold.",
        lambda each: sum(each.capacity.blocks - lane.free_blocks for lane in each.lanes),
    ),
    "pool_blocks_capacity": ("All its blocks.", lambda each: len(each.lanes) * each.capacity.blocks),
}
COUNTERS: dict[str, MetricReader] = {
    "sentences": ("Sentences decoded, second tries included.", lambda each: each.totals.sentences),
    "source_tokens": ("The tokens that they had.", lambda each: each.totals.source_tokens),
    "target_tokens": ("The tokens of their best translations.", lambda each: each.totals.target_tokens),
    "cache_hits": ("Sentences that were in the cache, or running already.", lambda each: each.totals.reused),
}


class Metrics(Collector):
    """In a registry of its own, since a process may hold several translators."""

    def __init__(self) -> None:
        self.batchers: Mapping[str, Batcher] = {}
        self._registry = registry = CollectorRegistry()
        self.requests = Counter("dragoman_requests", "Requests that ended.", ["route", "status"], registry=registry)
        self.errors = Counter("dragoman_errors", "Errors, those in streams too.", ["code"], registry=registry)
        self.warnings = Counter("dragoman_warnings", "Warnings on translations.", ["code"], registry=registry)
        self.in_flight = Gauge("dragoman_requests_in_flight", "Requests begun and not ended.", registry=registry)
        self.latency = Histogram(
            "dragoman_request_seconds",
            "From a request's headers to the end of its reply, if that is a success.",
            ["route"],
            buckets=SECONDS,
            registry=registry,
        )
        self.queue_wait = Histogram(
            "dragoman_queue_wait_seconds",
            "Until a request's first sentence has its turn.",
            ["model"],
            buckets=SECONDS,
            registry=registry,
        )
        Info("dragoman_build", "The release.", registry=registry).info({"version": __version__})
        Gauge("dragoman_threads", "Python's threads.", registry=registry).set_function(threading.active_count)
        ProcessCollector(registry=registry)
        registry.register(self)
        for counter, codes in ((self.errors, STATUSES), (self.warnings, WARNING_MESSAGES)):
            for code in codes:  # from zero, so that the first one shows as an increase
                counter.labels(code)

    def collect(self) -> Iterator[Metric]:
        """Read without the engine's lock, so that a scrape never waits for a worker."""
        for kind, readings in ((GaugeMetricFamily, GAUGES), (CounterMetricFamily, COUNTERS)):
            for name, (meaning, read) in readings.items():
                family = kind(f"dragoman_{name}", meaning, labels=["model"])
                for model, batcher in self.batchers.items():
                    family.add_metric([model], float(read(batcher)))
                yield family

    def text(self) -> bytes:
        return generate_latest(self._registry)
