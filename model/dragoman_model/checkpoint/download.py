"""Download a model's files with the client of the Hugging Face hub, and explain its errors."""

import errno
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, hf_hub_download
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

from dragoman_model.checkpoint.files import WEIGHT_FILES, CheckpointError, JsonFile, shard_names
from dragoman_model.checkpoint.hub import DownloadError, NoSuchModelError
from dragoman_model.checkpoint.loader import read_family
from dragoman_model.checkpoint.m2m_100 import SMALL_100_CODE

logger = logging.getLogger(__name__)

SMALL_FILES = ("README.md", "generation_config.json", "tokenizer_config.json", SMALL_100_CODE)
SILENCE_SECONDS = 20  # without an answer, before the hub counts as down
DISK_FAULTS = {errno.EACCES, errno.EDQUOT, errno.ENOSPC, errno.ENOTDIR, errno.EPERM, errno.EROFS}


def download_model(name: str, revision: str | None, check: Callable[[Path], None], *, force: bool) -> Path:
    """Download a model, and return its folder. `check` sees the folder before the weights, and may raise."""
    try:
        info = HfApi().model_info(name, revision=revision, timeout=SILENCE_SECONDS)
    except Exception as error:
        raise _hub_error(name, "its list of files", error) from error
    logger.info("Fetching %s from the hub.", name)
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
    check(folder)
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
