"""CUDA graphs. A step is about eighty short launches, and replaying them costs the host no more than one launch."""

from collections.abc import Callable, Sequence

import torch

Work = Callable[[], None]


def capture(works: Sequence[Work]) -> list[Work]:
    """Capture each function as a CUDA graph, and return functions that replay them. Pass the largest first.

    The graphs share one memory pool. That is safe in any order of replay, since they run one at a time and keep nothing
    there: everything that outlasts a step is in the tables.
    """
    pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
    replays: list[Work] = []
    torch.cuda.synchronize()  # the other stream is still filling the tables
    with torch.cuda.stream(stream):  # this puts the usual stream back even after a capture that failed
        for work in works:
            work()  # compiling a kernel, or making cuBLAS's workspace for this stream, cannot be captured
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool=pool, stream=stream, capture_error_mode="thread_local"):
                work()
            replays.append(graph.replay)
    torch.cuda.synchronize()
    return replays
