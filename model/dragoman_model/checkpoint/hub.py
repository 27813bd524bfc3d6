"""Find the folder that holds a model, and download it from the Hugging Face hub if necessary.

The hub's client takes 0.2 s to import, so a model on disk is found without it, by the documented layout of its cache.
"""

import logging
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from huggingface_hub import constants

from dragoman_model.checkpoint.card import Card, read_card
from dragoman_model.checkpoint.digests import hash_file
from dragoman_model.checkpoint.files import CheckpointError, JsonFile, require, weight_files
from dragoman_model.checkpoint.loader import read_family
from dragoman_model.checkpoint.tokenizer import Tokenizer
from dragoman_model.disk_cache import BAKED_CACHE_VARIABLE

logger = logging.getLogger(__name__)

ABANDONED_SECONDS = 600  # a partial file that has not grown for so long was left by a process that was killed
HUB_NAME = re.compile(r"(\b[\w.-]+\b/)?\b[\w.-]{1,96}\b")

Test = Callable[[Tokenizer, Card], bool]


class DownloadError(CheckpointError):
    """A model could not be downloaded. `cause` says why in a few words, with no advice and no path."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


class NoSuchModelError(DownloadError):
    """The hub answered, but it has no such model, or the model lacks the languages that were asked for."""


@dataclass(frozen=True)
class Location:
    name: str  # the hub's name without its revision, or the folder's own name
    folder: Path
    revision: str | None = None  # the hub's commit


def locate(
    model: str, *, refresh: bool = False, force: bool = False, suits: Test | None = None, download: bool = True
) -> Location:
    """Find a folder, or a hub model `NAME[@REVISION]`. One that is already downloaded needs no network.

    `refresh` asks the hub for the newest commit of the revision, and `force` downloads every file again. If `suits`
    returns False for a hub model, the model counts as missing, and its weights are not downloaded.
    """
    path = Path(model).expanduser()
    if model and path.is_dir():
        return Location(path.absolute().name if path.name != ".." else path.resolve().name, path)
    if path.is_file():
        raise CheckpointError(f"{model} is a file. Pass the model's folder, the one that holds config.json.")
    name, _, revision = model.partition("@")
    if not _is_hub_name(name):
        raise CheckpointError(
            f"{model!r} is neither a folder nor a hub name such as google-t5/t5-small. Check its spelling."
        )
    folder = None if refresh or force else _cached(name, revision or None)
    if folder:
        _remove_abandoned_files(name)
        _check_suits(name, folder, suits)
        if damaged := next(filter(_is_damaged, weight_files(folder)), None):
            folder = _mend(name, damaged, download=download)
    if not (folder or download):
        raise CheckpointError(f"{model} is not on disk. Run `dragoman pull {model}`, or drop --no-download.")
    folder = folder or _download(name, revision or None, suits, force=force)
    return Location(name, folder, folder.name)


def find_downloaded(model: str) -> Path | None:
    """Return the folder of a hub model `NAME[@REVISION]` if all its files are on disk. Their content is not checked."""
    name, _, revision = model.partition("@")
    try:
        return _cached(name, revision or None) if _is_hub_name(name) else None
    except CheckpointError:
        return None


def cache_folders(name: str) -> list[Path]:
    """Return the folders that hold all revisions of a hub model: in the hub's cache, and then in the baked one."""
    caches = filter(None, [constants.HF_HUB_CACHE, os.environ.get(BAKED_CACHE_VARIABLE)])
    return [Path(cache, f"models--{name.replace('/', '--')}") for cache in caches]


def _is_hub_name(name: str) -> bool:
    return bool(HUB_NAME.fullmatch(name)) and "--" not in name and ".." not in name and not name.endswith(".git")


def _check_suits(name: str, folder: Path, suits: Test | None) -> None:
    if suits:
        file = JsonFile(folder / "config.json")
        family = read_family(file)
        if not suits(family.read_tokenizer(file, family.read_config(file)), read_card(folder)):
            raise NoSuchModelError(f"{name} lacks the languages that were asked for.", "it lacks the languages")


def _cached(name: str, revision: str | None) -> Path | None:
    """Return the downloaded folder, or None if any file is missing."""
    return next(filter(None, (_find_snapshot(cache, revision or "main") for cache in cache_folders(name))), None)


def _find_snapshot(cache: Path, revision: str) -> Path | None:
    """Return the folder of a revision in one of `cache_folders`, if it has all the model's files."""
    try:
        reference = cache / "refs" / revision  # a branch or a tag is a file that names its commit
        commit = reference.read_text() if reference.is_file() else revision
        folder = cache / "snapshots" / commit
        if folder.name != commit or not (folder / "config.json").is_file():
            return None
    except (OSError, ValueError):
        return None
    family = read_family(JsonFile(folder / "config.json"))
    try:
        weight_files(folder)
        for file in family.tokenizer_files(folder):
            require(folder / file)
    except CheckpointError:
        return None
    return folder


def _is_damaged(file: Path) -> bool:
    """Check a downloaded file against the SHA-256 that it is named by. Corrupt weights would load without an error."""
    if not re.fullmatch(r"[0-9a-f]{64}", digest := file.readlink().name if file.is_symlink() else ""):
        return False
    try:
        return hash_file(file) != digest
    except OSError:
        return True


def _mend(name: str, damaged: Path, *, download: bool) -> Path:
    copy = _find_snapshot(cache_folders(name)[0], damaged.parent.name)  # of a baked model, from an earlier start
    if copy and copy != damaged.parent and not any(map(_is_damaged, weight_files(copy))):
        return copy
    if not download:
        raise CheckpointError(f"{damaged} is damaged. Run `dragoman pull --force {name}`.")
    logger.warning("%s is damaged. Downloading it again.", damaged)
    try:
        # Fetch the same commit, since starting the server must never update a model.
        return _download(name, damaged.parent.name, None, force=True)
    except CheckpointError as error:
        raise CheckpointError(f"{damaged} is damaged, and could not be replaced. {error}") from error


def _download(name: str, revision: str | None, suits: Test | None, *, force: bool) -> Path:
    from dragoman_model.checkpoint.download import download_model  # imports the hub's client

    _remove_abandoned_files(name)
    return download_model(name, revision, partial(_check_suits, name, suits=suits), force=force)


def _remove_abandoned_files(name: str) -> None:
    """The hub's client never resumes a partial file, and removes it only if its process lives to do so."""
    for file in cache_folders(name)[0].glob("blobs/*.incomplete"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > ABANDONED_SECONDS:
                file.unlink()
