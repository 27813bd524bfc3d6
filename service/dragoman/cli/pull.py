"""`dragoman pull`: download and check models ahead of time."""

import re
from typing import Annotated

import typer

from dragoman.catalog.catalogue import load_catalogue
from dragoman.cli import options
from dragoman.cli.options import MODELS
from dragoman.settings import Settings


def pull(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Fetch only these languages, pairs or models.")
    ] = None,
    languages: options.Languages = None,
    model: options.Models = None,
    pair: options.Pairs = None,
    checkpoints: options.Checkpoints = None,
    force: Annotated[bool, MODELS.option(None, "Download every file again, to mend damaged ones.", "--force")] = False,
) -> None:
    """Download or update models, and check that they work.

    Without NAME, it fetches the models that 'dragoman serve' would offer with the same options: about 5 GB by default.
    The server then needs no network. Where a model cannot be had, its stand-in is fetched.

    Examples:
      dragoman pull --languages de,ja
      dragoman pull de:en google/flan-t5-small
    """
    names = names or []
    named_pairs = [name for name in names if re.fullmatch(r"[\w-]{2,}:[\w-]+", name)]
    named_languages = [name for name in names if {*name.split(",")} <= {*load_catalogue().languages, "no", "all"}]
    named_models = [name for name in names if name not in (*named_pairs, *named_languages)]
    given = {
        "languages": [*named_languages, *(languages or [])],
        "model": [*named_models, *(model or [])],
        "pair": [*named_pairs, *(pair or [])],
    }
    # Names stand for themselves alone. Without any, the variables apply, as they do to the server.
    given = given if names else {setting: values for setting, values in given.items() if values}
    settings = Settings.read(**given, checkpoints=checkpoints, no_download=False)

    from dragoman.catalog.pulling import pull_models  # imports PyTorch

    for location, pairs in pull_models(settings, with_defaults=not names, force=force):
        print(f"{location.name}\t{' '.join(map(':'.join, pairs))}\t{location.folder}", flush=True)
