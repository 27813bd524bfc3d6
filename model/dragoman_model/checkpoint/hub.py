"""Find the folder that holds a model, and download it from the Hugging Face hub if necessary."""

import errno
import logging
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import tqdm, validate_repo_id  # type: ignore[attr-defined]

from dragoman_model.checkpoint.card import Card, read_card
from dragoman_model.checkpoint.digests import hash_file
from dragoman_model.checkpoint.files import WEIGHT_FILES, CheckpointError, JsonFile, require, shard_names, weight_files
from dragoman_model.checkpoint.loader import read_family
from dragoman_model.checkpoint.m2m_100 import SMALL_100_CODE
from dragoman_model.checkpoint.tokenizer import Tokenizer
from dragoman_model.disk_cache import BAKED_CACHE_VARIABLE

logger = logging.getLogger(__name__)

SMALL_FILES = ("README.md", "generation_config.json", "tokenizer_config.json", SMALL_100_CODE)
SILENCE_SECONDS = 20  # without an answer, before the hub counts as down
ABANDONED_SECONDS = 600  # a partial file that has not grown for so long was left by a process that was killed
DISK_FAULTS = {errno.EACCES, errno.EDQUOT, errno.ENOSPC, errno.ENOTDIR, errno.EPERM, errno.EROFS}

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
    try:
        validate_repo_id(name)
    except HFValidationError:
        raise CheckpointError(
            f"{model!r} is neither a folder nor a hub name such as google-t5/t5-small. Check its spelling."
        ) from None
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
        return _cached(name, revision or None)
    except (CheckpointError, HFValidationError):
        return None


def cache_folders(name: str) -> list[Path]:
    """Return the folders that hold all revisions of a hub model: in the hub's cache, and then in the baked one."""
    caches = filter(None, [constants.HF_HUB_CACHE, os.environ.get(BAKED_CACHE_VARIABLE)])
    return [Path(cache, f"models--{name.replace('/', '--')}") for cache in caches]


def _check_suits(name: str, folder: Path, suits: Test | None) -> None:
    if suits:
        file = JsonFile(folder / "config.json")
        family = read_family(file)
        if not suits(family.read_tokenizer(file, family.read_config(file)), read_card(folder)):
            raise NoSuchModelError(f"{name} lacks the languages that were asked for.", "it lacks the languages")


def _cached(name: str, revision: str | None) -> Path | None:
    """Return the downloaded folder, or None if any file is missing."""
    baked = os.environ.get(BAKED_CACHE_VARIABLE)
    return _in_cache(name, revision, None) or (_in_cache(name, revision, baked) if baked else None)


def _in_cache(name: str, revision: str | None, cache: str | None) -> Path | None:
    try:
        config = try_to_load_from_cache(name, "config.json", cache_dir=cache, revision=revision)
    except OSError:
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    family = read_family(JsonFile(Path(config)))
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
    copy = _in_cache(name, damaged.parent.name, None)  # of a baked model, from an earlier start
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
    try:
        info = HfApi().model_info(name, revision=revision, timeout=SILENCE_SECONDS)
    except Exception as error:
        raise _hub_error(name, "its list of files", error) from error
    logger.info("Fetching %s from the hub.", name)
    _remove_abandoned_files(name)
    commit, offered = info.sha, {sibling.rfilename for sibling in info.siblings or []}
    fetch = partial(_fetch, name, force=force)
    config = fetch("config.json", commit)
    family = read_family(JsonFile(config))  # refuses an unsupported model before its weights are fetched
    folder = config.parent
    weights = next((file for file in WEIGHT_FILES if file in offered), None)
    if weights is None:
        raise CheckpointError(f"{name} has neither model.safetensors nor pytorch_model.bin. Choose another model.")
    for file in SMALL_FILES:
        if file in offered:
            fetch(file, commit)
    for file in family.tokenizer_files(folder):
        fetch(file, commit)
    _check_suits(name, folder, suits)
    fetch(weights, commit)  # last, so that a folder which has them has all the rest
    if weights.endswith(".json"):
        for file in shard_names(folder / weights):
            fetch(file, commit)
    # Point the branch at this commit only now, so that an interrupted download leaves the older commit in use.
    _fetch(name, "config.json", revision, force=False)
    return folder


def _fetch(name: str, file: str, revision: str | None, *, force: bool) -> Path:
    class ProgressBar(tqdm):
        """Shows in a terminal, under the model's name, and only for the weights."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["desc"] = f"Downloading {name}"
            if not file.endswith((".safetensors", ".bin")):
                options["disable"] = True
            super().__init__(*arguments, **options)  # type: ignore[no-untyped-call]

    try:
        return Path(hf_hub_download(name, file, revision=revision, force_download=force, tqdm_class=ProgressBar))
    except Exception as error:  # the hub's client lets through the errors of its HTTP library and of the disk
        raise _hub_error(name, file, error) from error


def _remove_abandoned_files(name: str) -> None:
    """The hub's client never resumes a partial file, and removes it only if its process lives to do so."""
    for file in cache_folders(name)[0].glob("blobs/*.incomplete"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > ABANDONED_SECONDS:
                file.unlink()


def _hub_error(name: str, file: str, error: Exception) -> DownloadError:
    if isinstance(error, RemoteEntryNotFoundError):
        return DownloadError(f"{name} has no {file}. Choose a model that has it.", f"the hub lacks its {file}")
    if isinstance(error, RevisionNotFoundError):
        message = f"{name} has no such revision. Check what follows the @, or leave it out."
        return DownloadError(message, "the hub lacks that revision")
    cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
    if isinstance(error, OSError) and error.errno in DISK_FAULTS:
        message = f"{name} cannot be saved ({cause}). Free some disk space, or set HF_HOME to a writable folder."
        return DownloadError(message, f"it cannot be saved: {error.strerror}")
    brief = f"the hub answered {error.response.status_code}" if isinstance(error, HfHubHTTPError) else cause
    is_missing = isinstance(error, RepositoryNotFoundError) and not isinstance(error, GatedRepoError)
    return (NoSuchModelError if is_missing else DownloadError)(
        f"{name} is not a folder, and {file} could not be downloaded from the hub ({cause}). Check the name and the "
        "network, set HF_TOKEN for a private model, or give a folder that holds the model.",
        brief,
    )
