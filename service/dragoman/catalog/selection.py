"""Work out from the settings which models to load, as hub names and folders."""

import logging
from collections.abc import Iterator
from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.settings import Settings
from dragoman.text.languages import base_language, canonical_language

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "google-t5/t5-small@df1b051c49625cf57a3d0d8d3863ed4d13564fe4"
DEFAULT_CHECKPOINTS = Path("checkpoints")
BUNDLED = ("en-zh", "zh-en")  # each is named for its pair


def bundled_folder() -> Path:
    """Return the bundled models' folder: inside the package, or in an editable install, at the repository's top."""
    package = Path(__file__).resolve().parents[1]
    return packaged if (packaged := package / "checkpoints").is_dir() else package.parents[1] / "checkpoints"


def wanted_models(settings: Settings) -> list[str]:
    """Return the hub names and folders to serve, in order of precedence. The models for --pair are added later."""
    folder = settings.checkpoints or DEFAULT_CHECKPOINTS
    if settings.checkpoints and not folder.is_dir():
        raise DragomanError("invalid_setting", f"--checkpoints: {folder} is not a folder. Check its spelling.")
    if settings.model:
        listed = [resolve_model_name(name, folder) for name in settings.model]
    else:
        # A user's model replaces a bundled one of its name, and under any other name comes before it.
        own = {child.name: child for child in _find_model_folders(folder)}
        bundled = [own.pop(name, bundled_folder() / name) for name in BUNDLED]
        listed = [DEFAULT_MODEL, *map(str, [*own.values(), *bundled])]
    return list(dict.fromkeys(listed))


def models_for(settings: Settings, source: str, target: str) -> list[str] | None:
    """Return the models for a command, or None for the defaults. A bundled pair skips the download of t5-small."""
    source, target = (base_language(canonical_language(code) or "") for code in (source, target))
    is_bundled = f"{source}-{target}" in BUNDLED if source else any(name.endswith(f"-{target}") for name in BUNDLED)
    if is_bundled and not settings.model:
        return [name for name in wanted_models(settings) if name != DEFAULT_MODEL]
    return settings.model or None


def resolve_model_name(name: str, checkpoints: Path) -> str:
    """Return the folder that a bare name refers to, in `checkpoints` or among the bundled models; else the name."""
    if not name or Path(name).exists():
        return name
    if (checkpoints / name).is_dir():
        return str(checkpoints / name)
    return str(bundled_folder() / name) if name in BUNDLED else name


def _find_model_folders(folder: Path) -> Iterator[Path]:
    if (folder / "config.json").is_file():
        yield folder
        return
    for child in sorted(folder.glob("[!.]*/")):
        if (child / "config.json").is_file():
            yield child
        else:
            logger.warning("Skipping %s: it has no config.json, so it is not a model.", child)
