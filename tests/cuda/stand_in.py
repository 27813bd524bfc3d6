"""A stand-in for `torch.cuda`. It runs graphs on CPU tensors, and logs streams, captures and synchronisation.

It keeps the rules of CUDA and PyTorch that matter when one thread loads a model while another serves:

- `Stream()` hands out 32 streams in turn, and each thread has its own current stream.
- Waiting for the whole device fails during any thread's capture, and that capture fails too.
- cuBLAS has a workspace for each thread and stream. One that is made during a capture lies in that graph's pool.
  Destroying a graph drops its stream's workspaces. A dropped one lasts only while its pool has a graph.
- A graph that uses a freed workspace loses the device. After that, every call fails.
"""

import itertools
import threading
import weakref
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import torch
from triton.runtime.jit import KernelInterface

from dragoman_model.backends.cuda import graphs, step
from tests.cuda.recording import Call, Operations, tensors_in

POOLED_STREAMS = 32
MEMORY = 16 * 10**9
ILLEGAL_ADDRESS = "CUDA error: an illegal memory access was encountered"
_run_kernel, _linear = KernelInterface.__getitem__, step.linear


class Entry(NamedTuple):
    action: str  # launch, capture, replay, empty cache, or a wait: for the device, a stream or an event
    thread: str
    stream: int  # 0 is the default stream


class Workspace:
    def __init__(self, pool):
        self.pool = pool  # None if it was made outside a capture


class Graph:
    """Like a real graph, it runs no Python again: only the same calls, with the same numbers, on the same memory."""

    def __init__(self, cuda):
        self._cuda, self.calls, self.workspaces = cuda, [], set()
        self.pool, self.stream, self.is_spoiled = None, None, False

    def capture_begin(self, pool, capture_error_mode="global"):
        cuda = self._cuda
        cuda.note("capture")
        assert capture_error_mode == "thread_local", "any other mode makes other threads' calls fail"
        assert cuda.local.stream, "a graph cannot be captured on the default stream"
        assert cuda.capture is None, "another capture is under way"
        self.pool, self.stream, self._operations = pool, cuda.local.stream, Operations(self.calls)
        cuda.capture = cuda.local.capture = self
        self._operations.__enter__()

    def capture_end(self):
        self._operations.__exit__(None, None, None)
        self._cuda.capture = self._cuda.local.capture = None
        self._cuda.check()
        if self.is_spoiled:
            raise RuntimeError("CUDA error: operation failed due to a previous error during capture")
        self._cuda.graphs.add(self)
        self.reset = weakref.finalize(self, self._cuda.destroy_graph, weakref.ref(self), self.stream)

    def replay(self):
        self._cuda.note("replay")
        if not all(map(self._cuda.is_allocated, self.workspaces)):
            self._cuda.lose()
        with self._cuda.busy, torch._C.DisableTorchFunction():
            for call in self.calls:
                if call.grid:
                    _run_kernel(call.function, call.grid)(*call.args, **call.kwargs)
                elif not call.function.is_view:
                    fresh = call.function(*call.args, **call.kwargs)
                    for kept, made in zip(tensors_in(call.result), tensors_in(fresh), strict=True):
                        kept.copy_(made)


class _ThreadState(threading.local):
    stream = 0
    capture = None


class StandInCuda(ExitStack):
    """Use it in a `with`. PyTorch 2.11 does not drop workspaces, so `drops_workspaces=False` stands in for that."""

    def __init__(self, *, drops_workspaces=True):
        super().__init__()
        self.log, self.graphs, self.capture, self.is_lost = [], weakref.WeakSet(), None, False
        self.before = lambda action: None  # a test may raise or block here
        self.local = _ThreadState()
        self.busy = threading.RLock()  # Triton's interpreter runs one kernel at a time
        self._workspaces, self._drops_workspaces = {}, drops_workspaces

    def __enter__(self):
        streams = itertools.cycle(range(1, 1 + POOLED_STREAMS))
        event = SimpleNamespace(record=self.check, synchronize=partial(self.note, "wait for an event"))
        current = SimpleNamespace(synchronize=partial(self.note, "wait for a stream"))
        functions = {
            "CUDAGraph": partial(Graph, self),
            "graph": self._graph,
            "graph_pool_handle": object,
            "Stream": lambda device=None: next(streams),
            "stream": self._on_stream,
            "current_stream": lambda device=None: current,
            "synchronize": self._synchronize,
            "empty_cache": partial(self.note, "empty cache"),
            "get_device_capability": lambda device=None: (7, 5),  # the interpreter has no bf16
            "device_count": lambda: 1,
            "mem_get_info": lambda device=None: (MEMORY, MEMORY),
            "memory_reserved": lambda device=None: 0,
            "memory_allocated": lambda device=None: 0,
            "set_sync_debug_mode": lambda mode: None,
        }
        self.enter_context(mock.patch.multiple(torch.cuda, **functions))
        self.enter_context(mock.patch.object(torch.cpu, "Event", return_value=event))
        self.enter_context(mock.patch.object(step, "linear", self._linear))
        self.enter_context(mock.patch.multiple(KernelInterface, __getitem__=lambda *launch: self._launcher(*launch)))
        graphs._capture_stream.cache_clear()
        self.callback(graphs._capture_stream.cache_clear)
        return self

    def count(self, action):
        return sum(entry.action == action for entry in self.log)

    def note(self, action):
        self.check()
        self.before(action)
        self.log.append(Entry(action, threading.current_thread().name, self.local.stream))

    def check(self):
        if self.is_lost:
            raise RuntimeError(ILLEGAL_ADDRESS)

    def lose(self):
        self.is_lost = True
        self.check()

    def is_allocated(self, workspace):
        return workspace in self._workspaces.values() or any(graph.pool is workspace.pool for graph in self.graphs)

    def destroy_graph(self, reference, stream):
        if graph := reference():
            self.graphs.discard(graph)
        if self._drops_workspaces:
            self._workspaces = {key: workspace for key, workspace in self._workspaces.items() if key[1] != stream}

    def _linear(self, *arguments):
        graph, key = self.local.capture, (threading.get_ident(), self.local.stream)
        workspace = self._workspaces.setdefault(key, Workspace(graph and graph.pool))
        if graph:
            graph.workspaces.add(workspace)
        elif self.local.stream:
            assert not any(workspace in other.workspaces for other in self.graphs), "two streams share a workspace"
        return _linear(*arguments)

    def _launcher(self, kernel, grid):
        def launch(*args, **kwargs):
            self.note("launch")
            if graph := self.local.capture:
                graph.calls.append(Call(kernel, args, kwargs, grid=grid))
            else:
                with self.busy:
                    _run_kernel(kernel, grid)(*args, **kwargs)

        return launch

    def _synchronize(self, device=None):
        self.note("wait for the device")
        if graph := self.capture:
            graph.is_spoiled = True
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")

    @contextmanager
    def _on_stream(self, stream):
        previous, self.local.stream = self.local.stream, stream
        try:
            yield
        finally:
            self.local.stream = previous

    @contextmanager
    def _graph(self, graph, pool, stream, capture_error_mode="global"):
        self._synchronize()
        self.note("empty cache")
        with self._on_stream(stream):
            graph.capture_begin(pool, capture_error_mode)
            try:
                yield
            finally:
                graph.capture_end()
