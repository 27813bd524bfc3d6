"""What a CUDA graph would capture of a function, and a stand-in for graphs that replays that on the CPU."""

from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from triton.runtime.jit import KernelInterface


class Call(NamedTuple):
    function: Any  # an operation of PyTorch's, or a Triton kernel
    args: tuple
    kwargs: dict
    result: Any = None
    grid: tuple | None = None  # of a kernel

    @property
    def inputs(self):
        return tensors_in((self.args, self.kwargs))


def tensors_in(nested):
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, torch.Tensor)]


@contextmanager
def recording():
    """Yields the list of calls. PyTorch's operations run; kernels are noted and left out."""
    calls = []

    class Operations(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            calls.append(Call(function, args, kwargs or {}, function(*args, **kwargs or {})))
            return calls[-1].result

    def launcher(kernel, grid):
        return lambda *args, **kwargs: calls.append(Call(kernel, args, kwargs, grid=grid))

    with Operations(), mock.patch.object(KernelInterface, "__getitem__", launcher):
        yield calls


class TapedGraph:
    """Like a real graph, it runs no Python again: only the same calls, with the same numbers, on the same memory."""

    replays = 0

    @contextmanager
    def capture(self, **options):
        with recording() as self.calls:
            yield

    def replay(self):
        TapedGraph.replays += 1
        for call in self.calls:
            if call.grid:
                call.function[call.grid](*call.args, **call.kwargs)
            elif not call.function.is_view:
                fresh = call.function(*call.args, **call.kwargs)
                for kept, made in zip(tensors_in(call.result), tensors_in(fresh), strict=True):
                    kept.copy_(made)


@contextmanager
def taped_graphs():
    stand_ins = {
        "CUDAGraph": TapedGraph,
        "graph": TapedGraph.capture,
        "graph_pool_handle": object,
        "Stream": object,
        "stream": nullcontext,
        "synchronize": lambda: None,
    }
    with ExitStack() as stack:
        for name, stand_in in stand_ins.items():
            stack.enter_context(mock.patch.object(torch.cuda, name, stand_in))
        yield
