"""CUDA graphs. A step is about eighty short launches, and replaying them costs the host no more than one launch.

A model is loaded while others serve, so nothing here waits for the whole device. CUDA forbids that during a capture.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import torch

from dragoman_model.lazy_torch import graph_capture_lock

if TYPE_CHECKING:
    from torch.cuda import _POOL_HANDLE

Work = Callable[[], object]


def capture(works: Sequence[Work], device: torch.device) -> list[Work]:
    """Capture each function as a CUDA graph, and return functions that replay them. Pass the largest first.

    The graphs share one memory pool. That is safe in any order of replay, since they run one at a time and keep nothing
    there: everything that outlasts a step is in the tables.
    """
    with graph_capture_lock:  # so two loads do not compile the same kernel at once, either
        for work in works:
            work()  # compiling a kernel, or starting cuBLAS, cannot be captured
    marker = torch.zeros(1, device=device)
    with graph_capture_lock, torch.cuda.stream(_capture_stream(device)):
        torch.cuda.empty_cache()  # a pool cannot use the memory that those runs left in PyTorch's cache
        # A graph holds the address of cuBLAS's workspace, which PyTorch keeps for each stream, and frees when any graph
        # of that stream is destroyed (pytorch/pytorch#193402). A workspace that models shared would be freed when the
        # first of them is unloaded. Destroying a graph now makes the next capture put a new one in this model's pool.
        _capture_graph(marker.zero_, torch.cuda.graph_pool_handle()).reset()
        pool = torch.cuda.graph_pool_handle()
        return [_capture_graph(work, pool).replay for work in works]


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """Return the process's one stream for captures. Nothing ever runs on it, so no graph shares a workspace with it."""
    return torch.cuda.Stream(device)


def _capture_graph(work: Work, pool: "_POOL_HANDLE") -> torch.cuda.CUDAGraph:
    """Capture on the current stream. `torch.cuda.graph` would also stall every model's steps, once for each graph."""
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(pool, capture_error_mode="thread_local")  # so that other threads may go on using the GPU
    try:
        work()
    except BaseException:
        with suppress(RuntimeError):  # the first error says why the capture failed
            graph.capture_end()
        raise
    graph.capture_end()
    return graph
