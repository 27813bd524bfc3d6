"""CUDA graphs. A step is some eighty short launches, and replaying them costs the host as little as making one."""

from collections.abc import Callable, Sequence

import torch

Work = Callable[[], None]


def capture(works: Sequence[Work]) -> list[Work]:
    """For each function, one that replays its launches on the current card. Give the hungriest first.

    The graphs share one pool of memory. That is safe in any order of replay, since they run one at a time and leave
    nothing in it: all that lasts is in the tables.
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
