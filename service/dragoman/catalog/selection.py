"""Work out from the settings which models the operator named, and which languages the catalogue should serve."""

import filecmp
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.pairs import PIVOT
from dragoman.catalog.stand_ins import BUNDLED, bundled_folder, reference_of
from dragoman.errors import DragomanError, quoted
from dragoman.settings import Settings
from dragoman.text.languages import canonical_language, match_language

logger = logging.getLogger(__name__)

DEFAULT_CHECKPOINTS = Path("checkpoints")
STARTER_LANGUAGES = ["de", "fr", "es", "ro", "zh"]
ALL_LANGUAGES = "all"
OWNERS = {  # on the hub, by how a model's short name begins
    "t5-": "google-t5",
    "flan-t5-": "google",
    "madlad400-": "google",
    "opus-mt-": "Helsinki-NLP",
    "m2m100_": "facebook",
    "nllb-200-": "facebook",
}


class LanguageChoice(NamedTuple):
    """The languages that the catalogue's models serve, to and from English."""

    offered: list[str]
    named: list[str]  # those that --languages lists, whose models are fetched at start
    is_default: bool  # nobody asked for them, so an earlier release's model keeps its directions


def choose_languages(settings: Settings, default: list[str]) -> LanguageChoice:
    """Read --languages. Without it, the languages are `default`, or none if --model replaces the defaults."""
    if not settings.languages:
        return LanguageChoice([] if settings.model else default, [], is_default=True)
    words = re.findall(r"[^\s,;]+", ",".join(settings.languages))
    codes = [_parse_catalogue_language(word) for word in words if word.lower() != ALL_LANGUAGES]
    named = [code for code in dict.fromkeys(codes) if code != PIVOT]
    offered = list_all_languages() if len(codes) < len(words) else named
    if not offered:
        raise DragomanError("invalid_setting", "Name a language besides English, such as de, or all.")
    return LanguageChoice(offered, named, is_default=False)


def list_all_languages() -> list[str]:
    """Return the catalogue's languages, the starter languages first."""
    return list(dict.fromkeys([*STARTER_LANGUAGES, *load_catalogue().languages]))


def list_operators_models(settings: Settings) -> list[str]:
    """Return the hub names and folders that --model names, or without it, those in the folder of checkpoints."""
    folder = settings.checkpoints or DEFAULT_CHECKPOINTS
    if settings.checkpoints and not folder.is_dir():
        raise DragomanError("invalid_setting", f"--checkpoints: {folder} is not a folder. Check its spelling.")
    if settings.model:
        return list(dict.fromkeys(resolve_model_name(name, folder) for name in settings.model))
    return [str(child) for child in _find_model_folders(folder) if not _is_bundled(child)]


def resolve_model_name(name: str, checkpoints: Path) -> str:
    """Return what a short name refers to: a folder in `checkpoints`, a bundled model, or a hub model with its owner."""
    if not name or Path(name).exists():
        return name
    if (checkpoints / name).is_dir():
        return str(checkpoints / name)
    if name in BUNDLED:
        return reference_of(name)
    from dragoman_model.checkpoint.hub import find_downloaded  # imports NumPy

    # The hub redirects some old short names, so a model may be on disk under one.
    return name if add_owner(name) == name or find_downloaded(name) else reference_of(add_owner(name))


def add_owner(name: str) -> str:
    """Return the hub's full name for a short one: google-t5/t5-small for t5-small."""
    owners = (owner for start, owner in OWNERS.items() if name.startswith(start) and "/" not in name)
    return next((f"{owner}/{name}" for owner in owners), name)


def _parse_catalogue_language(word: str) -> str:
    known = load_catalogue().languages
    code = match_language(canonical_language(word) or "", known)
    if code in (PIVOT, *known):
        return code
    if code:
        problem = f"The catalogue has no model for {code}. Try --pair en:{code} --pair {code}:en, or --model."
    else:
        problem = f"{quoted(word)} is not a language code, such as de or ja."
    raise DragomanError("invalid_setting", f"{problem} `dragoman languages` lists the codes.")


def _is_bundled(folder: Path) -> bool:
    """Tell whether a folder is a bundled model or a copy of one, as compose mounts. Those are only stand-ins."""
    if folder.name not in BUNDLED:
        return False
    original = bundled_folder() / folder.name
    _, different, missing = filecmp.cmpfiles(folder, original, ["config.json", "model.safetensors"])
    return not (different or missing)


def _find_model_folders(folder: Path) -> Iterator[Path]:
    if (folder / "config.json").is_file():
        yield folder
        return
    for child in sorted(folder.glob("[!.]*/")):
        if (child / "config.json").is_file():
            yield child
        else:
            logger.warning("Skipping %s: it has no config.json, so it is not a model.", child)
