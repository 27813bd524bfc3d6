"""Compile Python functions to machine code with Numba, and cache that code on disk between starts.

A kernel allocates nothing and checks no bounds. It is compiled without fast-math, so every sum has one fixed order.
"""

import hashlib
import logging
import os
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numpy.typing import NDArray

from dragoman_model.array_file import CHECKSUM_BYTES
from dragoman_model.child_process import run_in_child
from dragoman_model.disk_cache import MAX_UNUSED_SECONDS, cache_root, require_writable

logger = logging.getLogger(__name__)

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Function = TypeVar("Function", bound=Callable[..., object])

# Without Numba's runtime, arrays have no reference counts, for which threads that share weights would contend.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Numba's cache files, each followed by a CRC-32. Numba itself would run damaged machine code."""

    def _dump(self, content: Any) -> bytes:
        pickled: bytes = super()._dump(content)
        return pickled + zlib.crc32(pickled).to_bytes(CHECKSUM_BYTES)

    def _load_data(self, name: str) -> Any:
        content = Path(self._data_path(name)).read_bytes()
        if zlib.crc32(content[:-CHECKSUM_BYTES]).to_bytes(CHECKSUM_BYTES) != content[-CHECKSUM_BYTES:]:
            raise ValueError("its checksum is wrong")
        return super()._load_data(name)  # unpickling ignores what follows


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, changed so that a damaged file or a full disk causes a recompilation, never a crash.

    A kernel that it lacks is compiled by a child process, since the compiler never gives its memory back.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first sets up the compiler and builds its runtime, which cached kernels do not need.
        found = self._load_if_sound(signature, context)
        task = partial(_compile, self._py_func.__module__, self._py_func.__name__, signature)
        if found is None and run_in_child("numba", task):
            found = self._load_if_sound(signature, context)
        if found is None:
            rtsys.initialize(context)
        return found

    def _load_if_sound(self, signature: Any, context: Any) -> Any:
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


def _compile(module: str, name: str, signature: Any) -> None:
    getattr(import_module(module), name).compile(signature)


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
        require_writable(folder)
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
