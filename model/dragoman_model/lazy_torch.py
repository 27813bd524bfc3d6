"""Import PyTorch only when it is needed, and hold each thread's limit on cores until then.

The import takes over a second and 200 MB, and a CPU that serves cached int8 weights can do without it.
"""

import ctypes
import os
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType


class _ThreadLimit(threading.local):
    wanted: int | None = None
    applied: int | None = None


_limit = _ThreadLimit()
_latest_limit: int | None = None  # it holds for a thread that has set none, as in PyTorch
_torch: ModuleType | None = None
graph_capture_lock = threading.Lock()  # PyTorch captures one CUDA graph at a time, and keeps its cache meanwhile


def start_torch() -> None:
    """Import PyTorch, and apply this thread's limit. Call it before the first computation on tensors."""
    global _torch
    if "torch" not in sys.modules:
        _load_libraries_without_gil()
    import torch

    _torch = torch
    apply_thread_limit()


def _load_libraries_without_gil() -> None:
    """Load PyTorch's shared libraries as its import would, but let other threads run in the 0.4 s that this takes.

    An import and `ctypes.CDLL` both hold the GIL, while a call through ctypes releases it. If this fails, the import
    loads them or reports the cause.
    """
    if sys.platform == "linux" and (spec := find_spec("torch")) and spec.origin:
        folder = Path(spec.origin).parent / "lib"
        dlopen = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int)(("dlopen", ctypes.CDLL(None)))
        if dlopen(os.fsencode(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            dlopen(os.fsencode(folder / "libtorch_cpu.so"), os.RTLD_NOW)


def limit_threads(count: int) -> None:
    """Let PyTorch use `count` cores for this thread's work, now or once it is started."""
    global _latest_limit
    _limit.wanted = _latest_limit = count
    _limit.applied = None
    apply_thread_limit()


def thread_limit() -> int | None:
    """Return the number of cores for this thread's work, or None if no limit has been set."""
    return _limit.wanted or _latest_limit


def apply_thread_limit() -> None:
    """Apply this thread's limit, if any thread has started PyTorch. It is cheap enough to call before every step."""
    count = thread_limit()
    if _torch and count and count != _limit.applied:
        _torch.set_num_threads(count)
        _limit.applied = count


def empty_gpu_cache() -> None:
    """Give back the GPU memory that PyTorch holds but is not using."""
    if _torch:
        with graph_capture_lock:
            _torch.cuda.empty_cache()
