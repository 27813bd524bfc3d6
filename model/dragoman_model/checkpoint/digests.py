"""Identify a checkpoint by its content, so that what is cached for it also holds for a copy of its files."""

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dragoman_model.checkpoint.files import CheckpointError, damaged
from dragoman_model.disk_cache import ArrayCache, make_key

# Other code packs a model again. It hashes the files again too, lest it pack weights that have decayed on the disk.
FILE_DIGESTS = ArrayCache("file digests", sources=("*.py", "checkpoint/*.py", "backends/cpu/*.py"))
MIN_REMEMBERED_BYTES = 2**22  # a smaller file is hashed in a few milliseconds
# File times are coarse, so a file that has just been written could change again and keep its times.
MIN_SETTLED_SECONDS = 2.0
Hashes = dict[str, str | None]  # by the file's name, with None for one that does not exist


class ModelChangedError(CheckpointError):
    """A model's files are not those that were checked when it was opened."""

    def describe(self, model: str) -> str:
        """Return a message for a caller, who should not learn the server's paths."""
        return f"The files of the model {model} have changed since it was opened. Restart Dragoman to use the new ones."


def hash_files(folder: Path, names: Iterable[str]) -> Hashes:
    hashes: Hashes = {}
    for path in (folder / name for name in names):
        try:
            hashes[path.name] = hash_file(path) if path.is_file() else None
        except OSError as error:
            raise damaged(path, error) from error
    return hashes


def combine_hashes(hashes: Hashes) -> str:
    """Return one hash of the names and contents of those files that exist. Their folder and times are no part of it."""
    return make_key(sorted((name, digest) for name, digest in hashes.items() if digest))


def check_unchanged(folder: Path, hashes: Hashes) -> None:
    """Raise if any of these files has another content now. One that was only touched or copied anew passes."""
    for name, digest in hash_files(folder, hashes).items():
        if digest != hashes[name]:
            what = "has changed" if digest else "has been removed"
            raise ModelChangedError(f"{folder / name} {what} since its model was opened. Restart Dragoman.")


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
