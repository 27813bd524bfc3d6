"""`dragoman pull`: download and check models ahead of time."""

import re
from pathlib import Path
from typing import Annotated

import typer

from dragoman.catalog.selection import DEFAULT_CHECKPOINTS
from dragoman.catalog.stand_ins import BUNDLED
from dragoman.cli import options
from dragoman.cli.options import MODELS
from dragoman.settings import Settings
from dragoman.text.languages import canonical_language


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
    The server then needs no network. Where a model cannot be had, its stand-in is fetched. What a first start would
    measure of each model is measured now, and cached.

    Examples:
      dragoman pull --languages de,ja
      dragoman pull de:en google/flan-t5-small
    """
    names = names or []
    named_pairs = [name for name in names if re.fullmatch(r"[\w-]{2,}:[\w-]+", name)]
    named_languages = [name for name in names if _is_list_of_languages(name, checkpoints)]
    named_models = [name for name in names if name not in (*named_pairs, *named_languages)]
    given = {
        "languages": [*named_languages, *(languages or [])],
        "model": [*named_models, *(model or [])],
        "pair": [*named_pairs, *(pair or [])],
    }
    # Names stand for themselves alone. Without any, the variables apply, as they do to the server.
    given = given if names else {setting: values for setting, values in given.items() if values}
    settings = Settings.read(**given, checkpoints=checkpoints, no_download=False)

    from dragoman.catalog.pulling import pull_models  # imports Numba, which --help should not wait for

    for location, pairs in pull_models(settings, with_defaults=not names, force=force):
        print(f"{location.name}\t{' '.join(map(':'.join, pairs))}\t{location.folder}", flush=True)


def _is_list_of_languages(name: str, checkpoints: Path | None) -> bool:
    is_model = name in BUNDLED or Path(name).exists() or ((checkpoints or DEFAULT_CHECKPOINTS) / name).is_dir()
    return not is_model and all(code == "all" or canonical_language(code) for code in name.split(","))
