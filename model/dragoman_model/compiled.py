"""Compile Python functions to machine code with Numba, and cache that code on disk between starts.

A kernel allocates nothing and checks no bounds. It is compiled without fast-math, so every sum has one fixed order.
"""

import hashlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numpy.typing import NDArray

from dragoman_model.disk_cache import MAX_UNUSED_SECONDS, cache_root

logger = logging.getLogger(__name__)

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Function = TypeVar("Function", bound=Callable[..., object])

# Without Numba's runtime, arrays have no reference counts, for which threads that share weights would contend.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, changed so that a truncated file or a full disk causes a recompilation, never a crash."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports and registers all that it can compile, which takes 0.3 s and 20 MB.
        # Compiled code needs only the symbols of Numba's runtime, and the compiler does the rest if it has to run.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception as error:  # unpickling raises many kinds
            logger.warning("A compiled kernel is damaged (%s). Compiling it again.", error)
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except Exception as error:
            logger.warning("A compiled kernel cannot be saved (%s). The next start will compile it again.", error)


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call. Calling it from Python would crash."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **OPTIONS))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk with all that it calls."""
    folder = cache_folder()
    # Numba reads this setting as it decorates. It is put back for the sake of the process's other Numba code.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled = numba.njit(function, **OPTIONS)
        if folder:
            compiled._cache = _ForgivingCache(function)
        return cast(Function, compiled)
    finally:
        numba.config.CACHE_DIR = previous


def cpu_features() -> set[str]:
    """Return the features that the compiler may use: this CPU's, or those in `NUMBA_CPU_FEATURES`."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


@cache
def cache_folder() -> Path | None:
    """Return the folder for compiled kernels, or None if it is not writable.

    Its name is a hash of the CPU and the kernels' sources, since Numba misses an edit to a callee in another file.
    """
    package = Path(__file__).parent
    digest = hashlib.sha256(repr((numba.__version__, cpu_target.target_context.codegen().magic_tuple())).encode())
    for source in sorted([Path(__file__), *package.glob("decoding/*.py"), *package.glob("backends/cpu/*.py")]):
        digest.update(source.read_bytes())
    try:
        folder = cache_root() / digest.hexdigest()[:16]
        if not folder.exists():
            _remove_unused_kernels(folder.parent)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        with suppress(OSError):
            os.utime(folder)  # its modification time is that of its last use
    except (OSError, RuntimeError) as error:
        logger.warning(
            "Compiled kernels cannot be cached (%s), so every start will compile them again. "
            "Set DRAGOMAN_KERNEL_CACHE to a writable folder.",
            error,
        )
        return None
    return folder


def _remove_unused_kernels(root: Path) -> None:
    """Remove the kernels of other releases and CPUs, if no process has started with them for long."""
    for folder in root.glob("[0-9a-f]" * 16):
        with suppress(OSError):
            # The user chooses the root, so its name alone does not prove that a folder is ours.
            if time.time() - folder.stat().st_mtime > MAX_UNUSED_SECONDS and any(folder.glob("*/*.nbi")):
                shutil.rmtree(folder)
