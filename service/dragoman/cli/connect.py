"""What the commands that translate share: a server or a model in this process, and lines in batches."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from dragoman.catalog.selection import models_for
from dragoman.client.base import BaseClient
from dragoman.client.http import Client
from dragoman.settings import Settings

ModelName = Annotated[str | None, typer.Option(metavar="NAME", help="The model to load, or with --url, to ask for.")]
Url = Annotated[str | None, typer.Option(envvar="DRAGOMAN_URL", help="Use this server, and load no model.")]
ApiKey = Annotated[str | None, typer.Option(envvar="DRAGOMAN_API_KEY", metavar="KEY", help="For --url.")]
# Lines go in batches that are well inside a server's default limits, so a file may have any number of them.
BATCH_LINES, BATCH_CHARACTERS = 1000, 100_000


def local_settings(url: str | None, **options: Any) -> dict[str, Any]:
    """Those that were given of the options for a model in this process."""
    given = {name: value for name, value in options.items() if value not in (None, [])}
    if url and given:
        raise typer.BadParameter(f"--{next(iter(given))} is the server's choice, so it cannot go with --url.")
    return given


def connect(
    url: str | None,
    keys: str | None,
    timeout: float | None,
    model: str | None,
    pair: tuple[str, str],
    local: dict[str, Any],
) -> BaseClient:
    if url:
        # The variable may hold a server's whole list of keys, and any of them will do.
        return Client(url, api_key=keys and keys.split(",")[0].strip(), timeout=Settings.read(timeout=timeout).timeout)

    from dragoman.translator import Translator  # imports PyTorch

    models = models_for(Settings.read(model=None if model is None else [model], **local), *pair)
    return Translator(models, timeout=timeout, max_characters=sys.maxsize, **local)


def batches(lines: list[str]) -> Iterator[list[str]]:
    """At least one, so that empty input still has its pair checked."""
    batch: list[str] = []
    size = 0
    for line in lines:
        if batch and (len(batch) == BATCH_LINES or size + len(line) > BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line)
    yield batch
