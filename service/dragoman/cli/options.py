"""Options that several commands share. None means "not given", so that a variable or the default applies."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dragoman.errors import DragomanError
from dragoman.settings import GpuBackend, Precision, ServerSettings


def exit_status(error: DragomanError) -> int:
    """2 is for wrong usage."""
    return 2 if error.code in ("invalid_setting", "invalid_field") else 1


def setting(name: str, description: str, metavar: str | None = None) -> Any:
    """The flag for a setting, with its variable and its default in the help."""
    default = ServerSettings.model_fields[name].default
    return typer.Option(
        f"--{name.replace('_', '-')}",
        help=f"{description} (DRAGOMAN_{name.upper()})",
        metavar=metavar,
        show_default=False if default in (None, []) else str(default),
    )


Target = Annotated[str, typer.Option("--to", "--target", metavar="LANG", help="The language to translate to.")]
Source = Annotated[str, typer.Option("--from", "--source", metavar="LANG", help="The text's language.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here.")]
BeamSize = Annotated[int, typer.Option(metavar="N", help="1 to 8; 1 is greedy.")]
Models = Annotated[
    list[str] | None, setting("model", "A hub name or a folder, in place of the defaults. Repeatable.", "NAME[@REV]")
]
Pairs = Annotated[
    list[str] | None, setting("pair", "Add the OPUS-MT model for a pair, such as de:en. Repeatable.", "FROM:TO")
]
Checkpoints = Annotated[
    Path | None, setting("checkpoints", "A folder of your own models; ./checkpoints if not given.", "DIR")
]
Device = Annotated[str | None, setting("device", "auto, cpu, cuda or cuda:N.", "DEVICE")]
PrecisionOption = Annotated[
    Precision | None, setting("precision", "auto is int8 on a CPU and bf16 on a GPU that has it.")
]
GpuBackendOption = Annotated[GpuBackend | None, setting("gpu_backend", "The first to try on a GPU, fastest first.")]
Threads = Annotated[int | None, setting("threads", "Cores to use; all, up to 16, if not given.", "N")]
Memory = Annotated[str | None, setting("memory", "The budget for weights and caches, such as 2GB.", "SIZE")]
Timeout = Annotated[float | None, setting("timeout", "The longest that a request may take.", "SECONDS")]
