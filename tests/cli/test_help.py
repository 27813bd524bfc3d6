"""Each command's `--help`, in a terminal of 80 columns."""

import re
import shlex
import subprocess
import sys

import pytest
import typer.main

from dragoman.cli import app

COMMANDS = typer.main.get_command(app).commands


@pytest.fixture(params=COMMANDS)
def command(request):
    return COMMANDS[request.param]


@pytest.fixture
def page(dragoman, command):
    status, output, errors = dragoman(command.name, "--help", COLUMNS="80")
    assert (status, errors) == (0, "")
    return output


def test_every_option_is_listed_whole_under_a_heading(command, page):
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", page, re.MULTILINE))
    for option in (parameter for parameter in command.params if parameter.param_type_name == "option"):
        assert set(option.opts + option.secondary_opts) <= set(re.split(r"[\s,]+", sections[option.rich_help_panel]))
    assert max(map(len, page.splitlines())) < 80
    assert not re.search(r"-$", page, re.MULTILINE), "a name is broken at its hyphen"


def test_every_help_text_is_a_sentence(command):
    for parameter in command.params:
        assert re.fullmatch(r"[A-Z]\S*( \S+){2,}\.(  \[default: \S+\])?", parameter.help), parameter.name


def test_the_help_ends_with_examples_that_parse(command, page):
    examples = page.split("\nExamples:\n")[1].splitlines()
    assert examples
    for example in examples:
        program, name, *arguments = shlex.split(example)
        assert (program, name) == ("dragoman", command.name)
        command.make_context(name, arguments)  # raises on wrong usage, and runs nothing


def test_the_list_of_commands_cuts_no_summary_short(dragoman):
    _, output, _ = dragoman("--help", COLUMNS="80")
    for name, command in COMMANDS.items():
        assert re.search(rf"^  {name} +{re.escape(command.help.splitlines()[0])}$", output, re.MULTILINE)


def test_help_needs_no_pytorch():
    code = "import sys; sys.modules['torch'] = None; from dragoman.cli import app\n"
    code += f"for name in {list(COMMANDS)}: app([name, '--help'], standalone_mode=False)"
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (finished.returncode, finished.stderr, finished.stdout.count("Examples:")) == (0, "", len(COMMANDS))
