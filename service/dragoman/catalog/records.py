"""What Dragoman remembers of a downloaded model. It lies in the model's folder of the hub's cache, and goes with it."""

import logging
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from dragoman import __version__
from dragoman.catalog.pairs import LanguagePair
from dragoman.errors import DragomanError
from dragoman.files import output_to
from dragoman_model.checkpoint.hub import cache_folders

logger = logging.getLogger(__name__)

FILE_NAME = "dragoman.json"


class Record(BaseModel):
    version: Literal[1] = 1
    is_new_download: bool = False  # false for a model that a release without the catalogue left on disk
    # By pair, and then by `verdict_key`: why the model failed its self-test, or "" if it passed.
    verdicts: dict[str, dict[str, str]] = {}

    def verdicts_for(self, pair: LanguagePair) -> dict[str, str]:
        return self.verdicts.setdefault(":".join(pair), {})


def verdict_key(revision: str, precision: str) -> str:
    return f"{revision} {precision} {__version__}"


def read_record(name: str) -> Record:
    """Return a hub model's record, or an empty one if there is none that can be read."""
    for folder in cache_folders(name):
        with suppress(OSError, ValidationError):
            return Record.model_validate_json((folder / FILE_NAME).read_bytes())
    return Record()


def record_download(name: str) -> None:
    write_record(name, read_record(name).model_copy(update={"is_new_download": True}))


def write_record(name: str, record: Record) -> None:
    """Save a record. Without it the next start only repeats some work, so a failure is no error."""
    folder = cache_folders(name)[0]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with output_to(folder / FILE_NAME) as write:
            write(record.model_dump_json(indent=2))
    except (OSError, DragomanError) as error:
        logger.info("The record of %s cannot be saved: %s", name, error)
