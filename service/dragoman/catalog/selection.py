"""From settings to the names and folders of the models to load."""

import logging
from collections.abc import Iterator
from pathlib import Path

from dragoman.errors import DragomanError
from dragoman.settings import Settings
from dragoman.text.languages import canonical_language

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "google-t5/t5-small@df1b051c49625cf57a3d0d8d3863ed4d13564fe4"
DEFAULT_CHECKPOINTS = Path("checkpoints")
BUNDLED = ("en-zh", "zh-en")  # each is named for its pair


def bundled_folder() -> Path:
    """Inside the package, where a wheel puts it; or for an editable install, at the top of the repository."""
    package = Path(__file__).resolve().parents[1]
    return packaged if (packaged := package / "checkpoints").is_dir() else package.parents[1] / "checkpoints"


def wanted_models(settings: Settings) -> list[str]:
    """The hub names and folders to serve, in order of precedence. Those for --pair come on top."""
    folder = settings.checkpoints or DEFAULT_CHECKPOINTS
    if settings.checkpoints and not folder.is_dir():
        raise DragomanError("invalid_setting", f"--checkpoints: {folder} is not a folder. Check its spelling.")
    if settings.model:
        listed = [resolve_model_name(name, folder) for name in settings.model]
    else:
        # A user's model replaces a bundled one of its name, and under any other name comes before it.
        own = {child.name: child for child in _models_in(folder)}
        bundled = [own.pop(name, bundled_folder() / name) for name in BUNDLED]
        listed = [DEFAULT_MODEL, *map(str, [*own.values(), *bundled])]
    return list(dict.fromkeys(listed))


def models_for(settings: Settings, source: str, target: str) -> list[str] | None:
    """For a command that translates one bundled pair: the defaults but t5-small, which is not worth a download then."""
    read, written = ((canonical_language(code) or "").partition("-")[0] for code in (source, target))
    if not settings.model and any(written == name[3:] and read in ("", name[:2]) for name in BUNDLED):
        return [name for name in wanted_models(settings) if name != DEFAULT_MODEL]
    return settings.model or None


def resolve_model_name(name: str, checkpoints: Path) -> str:
    """A bare name may be that of a folder in `checkpoints`, or of a bundled model."""
    if not name or Path(name).exists():
        return name
    if (checkpoints / name).is_dir():
        return str(checkpoints / name)
    return str(bundled_folder() / name) if name in BUNDLED else name


def _models_in(folder: Path) -> Iterator[Path]:
    if (folder / "config.json").is_file():
        yield folder
        return
    for child in sorted(folder.glob("[!.]*/")):
        if (child / "config.json").is_file():
            yield child
        else:
            logger.warning("%s is not served: it has no config.json.", child)
