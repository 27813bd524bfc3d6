"""What every command shares: the layout of its help, and messages in the command line's own terms."""

import re
import sys
from collections import defaultdict
from collections.abc import Container, Mapping
from typing import Any

import typer
from rich.console import Console
from typer.core import TyperCommand

from dragoman.errors import DragomanError
from dragoman.schemas import AttentionRequest, TranslationRequest, TranslationWarning

# The pipeline and the server word their messages for a caller of the HTTP API. These tables reword them.
FIELDS = (TranslationRequest.model_fields | AttentionRequest.model_fields).keys() - {"text", "stream"}
FLAGS_BY_FIELD = {field: f"--{field.replace('_', '-')}" for field in FIELDS} | {"source": "--from", "target": "--to"}
MESSAGES_BY_CODE = {
    "unauthorized": "The server needs a valid key. Give one with --api-key or DRAGOMAN_API_KEY.",
    "starting": "The server is still loading its models. Try again shortly.",
    "not_found": "There is no Dragoman server at that address. Check --url, which usually ends with the port.",
}
STATUS_CODE = r"(?<=answered )\d{3} "


class Command(TyperCommand):
    """A command whose help groups its options and ends with examples, and which reports an error in one line."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows_by_heading = defaultdict(list)
        for parameter in sorted(self.get_params(ctx), key=lambda parameter: parameter.param_type_name != "argument"):
            if parameter.param_type_name == "argument":  # Typer's own row would show its Python type
                rows_by_heading["Arguments"].append((parameter.metavar, getattr(parameter, "help", "")))
            elif row := parameter.get_help_record(ctx):
                rows_by_heading[getattr(parameter, "rich_help_panel", None) or "Help"].append(row)
        for heading, rows in rows_by_heading.items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\nExamples:\n{self.epilog}\n")  # not wrapped, so that they can be copied

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except DragomanError as error:
            print(f"Error: {describe_error(error, ctx.params)}", file=sys.stderr)
            raise typer.Exit(exit_status(error)) from None


def exit_status(error: DragomanError) -> int:
    """Return 2 for wrong usage, and 1 for any other failure."""
    return 2 if error.code in ("invalid_setting", "invalid_field") else 1


def describe_error(error: DragomanError, arguments: Mapping[str, Any]) -> str:
    """Return an error's message in the terms of the command that was run with these arguments."""
    if error.status is None or error.code == "damaged_document":  # names no field, but may quote a file
        return error.message
    message = MESSAGES_BY_CODE.get(error.code) or re.sub(STATUS_CODE, "", error.message)
    message = _name_flags(message, user_values=list(arguments.values()))
    if error.code == "invalid_field" and (flag := FLAGS_BY_FIELD.get(error.field or "")) and flag not in message:
        message = f"{flag}: {message}"
    return message


def print_warning(warning: TranslationWarning, *places: str | None) -> None:
    heading = ", ".join(filter(None, ("Warning", *places)))
    stderr_console().print(f"{heading}: {_name_flags(warning.message)} ({warning.code})")


def stderr_console(*, quiet: bool = False) -> Console:
    return Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True, quiet=quiet)


def _name_flags(message: str, user_values: Container[object] = ()) -> str:
    """Replace each quoted field with its flag. A word that the user typed, as in `--model head`, is left alone."""
    for field, flag in FLAGS_BY_FIELD.items():
        message = message.replace(f"The field {field!r}", flag)
        if field not in user_values:
            message = message.replace(repr(field), flag)
    return message.replace("The field 'text'", "The text")
