"""The cores and the memory that this process may use: a container's share, where the host would report far more."""

import ctypes
import gc
import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")
UNLIMITED = 2**60  # bytes; version 1 of cgroups has no word for it, only a huge number


def usable_cores() -> int:
    """A fraction of a core is rounded to the nearest: one thread too many is throttled, and holds up the others."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if len(quota) == 2:
            cores = min(cores, max(1, math.floor(quota[0] / quota[1] + 0.5)))
    return cores


def memory_limit() -> int | None:
    """In bytes, or None if only the host's memory limits it."""
    limits: list[int] = []
    for group in _groups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _numbers(group / name)
        limits += map(int, re.findall(r"hierarchical_memory_limit (\d+)", _text(group / "memory.stat")))
    return min((limit for limit in limits if limit < UNLIMITED), default=None)


def physical_memory() -> int | None:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else None


def yield_to_other_threads() -> None:
    """This thread, and those that it starts, let the event loop go first. Only Linux has a priority for each thread."""
    if sys.platform == "linux":
        os.nice(5)


def settle() -> None:
    """Put what has been loaded out of the collector's sight. Each look at all of it would stop the server for 0.2 s."""
    gc.collect()
    gc.freeze()
    # So would a look at a full queue, which by default comes seven times while the queue fills.
    gc.set_threshold(*gc.get_threshold()[:2], 200)


def collect_all_garbage() -> None:
    """That which has settled too."""
    was_settled = gc.get_freeze_count()
    gc.unfreeze()
    gc.collect()
    if was_settled:
        gc.freeze()


def return_free_memory() -> None:
    """glibc keeps freed memory for later use, where a container would count it."""
    if os.name == "posix" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, in either version of cgroups."""
    memberships = [line.split(":", 2) for line in _text(PROCESS / "cgroup").splitlines()]
    for line in _text(PROCESS / "mountinfo").splitlines():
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


def _numbers(*files: Path) -> list[int]:
    """All their words, or none if one is not a positive number, such as `max` or -1."""
    words = [word for file in files for word in _text(file).split()]
    return list(map(int, words)) if all(word.isdecimal() and int(word) for word in words) else []


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""
