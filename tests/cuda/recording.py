"""What a CUDA graph would capture of a function: PyTorch's operations, and Triton's kernels."""

from contextlib import contextmanager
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


class Operations(TorchDispatchMode):
    """Runs this thread's PyTorch operations, and adds each to `calls`."""

    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.calls.append(Call(function, args, kwargs or {}, function(*args, **kwargs or {})))
        return self.calls[-1].result


@contextmanager
def recording():
    """Yields the list of calls. PyTorch's operations run; kernels are noted and left out."""
    calls = []

    def launcher(kernel, grid):
        return lambda *args, **kwargs: calls.append(Call(kernel, args, kwargs, grid=grid))

    with Operations(calls), mock.patch.object(KernelInterface, "__getitem__", launcher):
        yield calls
