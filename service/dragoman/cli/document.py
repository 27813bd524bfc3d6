"""`dragoman translate` for a document, which goes whole."""

from collections.abc import Callable

from rich.console import Console
from rich.progress import Progress

from dragoman.client.base import BaseClient, FileOptions
from dragoman.schemas import Upload


def translate_document(
    upload: Upload, options: FileOptions, translator: BaseClient, target: str, write: Callable[[bytes], object]
) -> None:
    console = error_console()
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as progress:
        task = progress.add_task("Translating", total=None)
        result = translator.translate_file(
            upload.content,
            target,
            filename=upload.filename,
            on_progress=lambda step: progress.update(task, completed=step.done, total=step.total),
            **options,
        )
    write(result.content)
    for warning in result.warnings:
        words = f", {warning.excerpt!r}" if warning.excerpt else ""
        console.print(f"Warning, {warning.location}{words}: {warning.message} ({warning.code})")


def error_console() -> Console:
    return Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
