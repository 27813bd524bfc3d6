"""`dragoman pull`: download and check models ahead of time."""

import re
from typing import Annotated

import typer

from dragoman.catalog.selection import wanted_models
from dragoman.cli import options
from dragoman.cli.options import MODELS
from dragoman.errors import DragomanError
from dragoman.settings import Settings


def pull(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Fetch only these models or pairs.")] = None,
    model: options.Models = None,
    pair: options.Pairs = None,
    checkpoints: options.Checkpoints = None,
    force: Annotated[bool, MODELS.option(None, "Download every file again, to mend damaged ones.", "--force")] = False,
) -> None:
    """Download or update models, and check that they load.

    Without NAME, it fetches the models that 'dragoman serve' would run. The server then needs no network.

    Examples:
      dragoman pull de:en google/flan-t5-small
    """
    named_pairs = [name for name in names or [] if re.fullmatch(r"[\w-]{2,}:[\w-]+", name)]
    models = [*(name for name in names or [] if name not in named_pairs), *(model or [])]
    settings = Settings.read(model=models or None, pair=[*named_pairs, *(pair or [])] or None, checkpoints=checkpoints)

    from dragoman.catalog import opus_mt, registry  # these import PyTorch
    from dragoman_model.checkpoint import CheckpointError, load_checkpoint, locate

    try:
        for name in wanted_models(settings) if models or not named_pairs else []:
            location = locate(name, refresh=True, force=force)
            pairs = " ".join(map(":".join, registry.language_pairs(load_checkpoint(location.folder))))
            print(f"{location.name}\t{pairs}\t{location.folder}")
        for language_pair in settings.pair:
            location = opus_mt.find(language_pair, refresh=True, force=force).location
            load_checkpoint(location.folder)
            print(f"{location.name}\t{language_pair}\t{location.folder}")
    except CheckpointError as error:
        raise DragomanError("bad_checkpoint", str(error)) from error
