"""`dragoman pull`."""

import re
from typing import Annotated

import typer

from dragoman.catalog.selection import wanted_models
from dragoman.cli.options import Checkpoints, Models, Pairs
from dragoman.errors import DragomanError
from dragoman.settings import Settings


def pull(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="A model, or a pair such as de:en. Only these are fetched."),
    ] = None,
    model: Models = None,
    pair: Pairs = None,
    checkpoints: Checkpoints = None,
    force: Annotated[bool, typer.Option("--force", help="Download every file again, to mend a damaged one.")] = False,
) -> None:
    """Download or update the models that `serve` would run, and check them. After this, it needs no network."""
    named_pairs = [name for name in names or [] if re.fullmatch(r"[\w-]{2,}:[\w-]+", name)]
    models = [*(name for name in names or [] if name not in named_pairs), *(model or [])]
    settings = Settings.read(model=models or None, pair=[*named_pairs, *(pair or [])] or None, checkpoints=checkpoints)

    from dragoman.catalog import opus_mt
    from dragoman.catalog.registry import language_pairs
    from dragoman_model.checkpoint import CheckpointError, load_checkpoint, locate

    try:
        for wanted in wanted_models(settings) if models or not named_pairs else []:
            location = locate(wanted, refresh=True, force=force)
            pairs = " ".join(":".join(each) for each in language_pairs(load_checkpoint(location.folder)))
            print(f"{location.name}\t{pairs}\t{location.folder}")
        for each in settings.pair:
            location = opus_mt.find(each, refresh=True, force=force).location
            load_checkpoint(location.folder)
            print(f"{location.name}\t{each}\t{location.folder}")
    except CheckpointError as error:
        raise DragomanError("bad_checkpoint", str(error)) from error
