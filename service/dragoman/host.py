"""What this process may use of its host. In a container, that is far less than the cores and memory it can see."""

import ctypes
import gc
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")
UNLIMITED_BYTES = 2**60  # version 1 of cgroups writes a huge number for "no limit"
ALLOCATIONS_PER_RARE_COLLECTION = 500_000  # Python's default is 700
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # options of glibc's `mallopt`
LARGE_BLOCK_BYTES = 2**21


def usable_cores() -> int:
    """Count the cores that this process may use. A quota is rounded, since a throttled thread holds up the others."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _control_groups("cpu"):
        quota = _read_numbers(group, "cpu.max") or _read_numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2:
            cores = min(cores, max(1, math.floor(quota[0] / quota[1] + 0.5)))
    return cores


def memory_limit() -> int | None:
    """Return the container's memory limit in bytes, or None if there is none."""
    limits: list[int] = []
    for group in _control_groups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _read_numbers(group, name)
        limits += map(int, re.findall(r"hierarchical_memory_limit (\d+)", _read_file(group / "memory.stat")))
    return min((limit for limit in limits if limit < UNLIMITED_BYTES), default=None)


def physical_memory() -> int | None:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else None


def yield_to_other_threads() -> None:
    """Lower the priority of this thread and those it starts, so that the event loop goes first. Only Linux can."""
    if sys.platform == "linux":
        os.nice(5)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Run the garbage collector seldom while modules and models load. Its scans would find little, and take 0.3 s."""
    thresholds = gc.get_threshold()
    gc.set_threshold(ALLOCATIONS_PER_RARE_COLLECTION)
    try:
        yield
    finally:
        gc.freeze()  # or the next collection would scan it all
        gc.set_threshold(*thresholds)


def freeze_loaded_objects() -> None:
    """Hide what has been loaded from the garbage collector, whose every scan of it would stop the server for 0.2 s."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    # A scan of a full queue takes as long. By default there are seven while the queue fills, so make them rarer.
    gc.set_threshold(*gc.get_threshold()[:2], 200)


def collect_all_garbage() -> None:
    """Run a full collection, including objects frozen by `gc.freeze()`."""
    was_frozen = gc.get_freeze_count()
    gc.unfreeze()
    gc.collect()
    if was_frozen:
        gc.freeze()


def return_free_memory() -> None:
    """Give freed memory back to the system. glibc would keep it for later, and a container would count it as used."""
    if os.name == "posix" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def map_large_blocks() -> None:
    """Make glibc map each large block by itself, and unmap it when it is freed.

    By default it raises that threshold to the size of any upload that it has seen, and then keeps such blocks.
    """
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
        set_option(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES)  # as glibc itself would pair them


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's control group and of those above it, in either version of cgroups."""
    memberships = [line.split(":", 2) for line in _read_file(PROCESS / "cgroup").splitlines()]
    for line in _read_file(PROCESS / "mountinfo").splitlines():
        mount, _, source = (part.split() for part in line.partition(" - "))
        if source[:1] == ["cgroup2"]:
            paths = [path for _, names, path in memberships if not names]
        elif source[:1] == ["cgroup"] and controller in source[-1].split(","):
            paths = [path for _, names, path in memberships if controller in names.split(",")]
        else:
            continue
        shown, folder = mount[3], Path(mount[4])  # a container is shown only its own part of the tree
        for path in map(PurePosixPath, paths):
            inside = path.relative_to(shown) if path.is_relative_to(shown) else PurePosixPath()
            yield from (folder / part for part in (inside, *inside.parents))


def _read_numbers(folder: Path, *names: str) -> list[int]:
    """Return the numbers in these files, or none if any word is not a positive number, such as `max` or -1."""
    words = [word for name in names for word in _read_file(folder / name).split()]
    return list(map(int, words)) if all(word.isdecimal() and int(word) for word in words) else []


def _read_file(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""
