"""The `dragoman` command. It exits 0, 1 on failure, or 2 on wrong usage."""

import logging
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from dragoman import __version__
from dragoman.cli.attention import attention
from dragoman.cli.evaluate import evaluate
from dragoman.cli.options import exit_status
from dragoman.cli.pull import pull
from dragoman.cli.serve import serve
from dragoman.cli.train import train
from dragoman.cli.translate import translate
from dragoman.errors import DragomanError

# Plain help, because the boxed kind cuts off long option names in a terminal of 80 columns.
app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (serve, translate, attention, pull, train, evaluate):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"dragoman {__version__}")
        raise typer.Exit


@app.callback()
def dragoman(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A translation server that you can look inside."""


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="dragoman")
    except DragomanError as error:
        print(f"Error: {error}", file=sys.stderr)
        _exit(exit_status(error))
    except SystemExit as stop:
        _exit(stop.code if isinstance(stop.code, int) else int(stop.code is not None))


def _exit(status: int) -> None:
    """Skip the interpreter's teardown: a thread that is still loading a model would abort the process during it."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):  # it is full or closed
            stream.flush()
    os._exit(status)
