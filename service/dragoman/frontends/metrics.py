"""Make `/metrics` describe the whole server, whichever front end is asked.

The front ends count their requests in memory-mapped files, which is prometheus_client's multiprocess mode. So a count
outlives its front end.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # the library reads it when it is imported
CPU_SECONDS = "process_cpu_seconds_total"
SUMMED = (CPU_SECONDS, "process_resident_memory_bytes", "process_virtual_memory_bytes", "process_open_fds")


def sum_front_ends() -> CollectorRegistry:
    """Return a registry with the sums of all front ends' counts."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return registry


class AllProcesses(Collector):
    """The usual `process_` metrics, for this process and its front ends together."""

    def __init__(self, list_front_ends: Callable[[], Iterable[int]]) -> None:
        self._list_front_ends = list_front_ends

    def collect(self) -> Iterator[Metric]:
        times, others = os.times(), dict.fromkeys(SUMMED, 0.0)
        others[CPU_SECONDS] = times.children_user + times.children_system  # of those that have ended
        for process_id in self._list_front_ends():
            for family in ProcessCollector(pid=partial(str, process_id), registry=None).collect():
                for sample in family.samples:
                    if sample.name in others:
                        others[sample.name] += sample.value
        for family in ProcessCollector(registry=None).collect():
            family.samples = [own._replace(value=own.value + others.get(own.name, 0)) for own in family.samples]
            yield family
