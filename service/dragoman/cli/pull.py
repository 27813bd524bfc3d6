"""`dragoman pull`."""

from typing import Annotated

import typer

from dragoman.cli.options import Checkpoints, Models, Pairs
from dragoman.errors import DragomanError
from dragoman.selection import wanted_models
from dragoman.settings import Settings


def pull(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="The same as --model.")] = None,
    model: Models = None,
    pair: Pairs = None,
    checkpoints: Checkpoints = None,
    force: Annotated[bool, typer.Option("--force", help="Download every file again, to mend a damaged one.")] = False,
) -> None:
    """Download or update the models that `serve` would run, and check them. After this, it needs no network."""
    settings = Settings.read(model=[*(names or []), *(model or [])] or None, pair=pair or None, checkpoints=checkpoints)

    from dragoman.catalog import language_pairs
    from dragoman_model.checkpoint import CheckpointError, load_checkpoint, locate

    try:
        for wanted in wanted_models(settings):
            location = locate(wanted, refresh=True, force=force)
            pairs = " ".join(":".join(pair) for pair in language_pairs(load_checkpoint(location.folder)))
            print(f"{location.name}\t{pairs}\t{location.folder}")
    except CheckpointError as error:
        raise DragomanError("bad_checkpoint", str(error)) from error
