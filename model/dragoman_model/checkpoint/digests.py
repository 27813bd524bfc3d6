"""Identify a checkpoint by its content, so that what is cached for it also holds for a copy of its files."""

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dragoman_model.checkpoint.files import damaged
from dragoman_model.disk_cache import ArrayCache, make_key

# Other code packs a model again. It hashes the files again too, lest it pack weights that have decayed on the disk.
FILE_DIGESTS = ArrayCache("file digests", sources=("*.py", "checkpoint/*.py", "backends/cpu/*.py"))
MIN_REMEMBERED_BYTES = 2**22  # a smaller file is hashed in a few milliseconds
# File times are coarse, so a file that has just been written could change again and keep its times.
MIN_SETTLED_SECONDS = 2.0


def hash_files(paths: Iterable[Path]) -> str:
    """Return a hash of the names and contents of those files that exist. Their folder and times are no part of it."""
    digests = {}
    for path in filter(Path.is_file, paths):
        try:
            digests[path.name] = hash_file(path)
        except OSError as error:
            raise damaged(path, error) from error
    return make_key(sorted(digests.items()))


def hash_file(path: Path) -> str:
    """Return a file's SHA-256. That of a large file is remembered until the file is written to or replaced."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size < MIN_REMEMBERED_BYTES or abs(time.time() - status.st_ctime) < MIN_SETTLED_SECONDS:
            return hashlib.file_digest(file, "sha256").hexdigest()
        # A program can set the modification time back after a write, but not the change time.
        key = make_key(str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        saved = FILE_DIGESTS.get(key, lambda: {"sha256": np.array(hashlib.file_digest(file, "sha256").hexdigest())})
    return str(saved["sha256"])
