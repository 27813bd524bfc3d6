"""Wrong commands get the right exit status, and a message that speaks of flags, not of fields or status codes."""

import re
import shlex

import pytest

from dragoman.catalog.routing import Route
from dragoman.cli.command import describe_error, print_warning
from dragoman.errors import DragomanError
from dragoman.translation.warning_codes import make_warning

API_TERMS = re.compile(r"field|'(source|target|format|kind|layer|head)'|[a-z]_[a-z]|/languages|/docs|Traceback")


@pytest.fixture
def check(dragoman):
    def check(command, expected_status, phrase):
        status, output, errors = dragoman(*shlex.split(command))
        assert (status, output) == (expected_status, "")
        assert phrase in errors.splitlines()[-1]
        assert not API_TERMS.search(errors)

    return check


@pytest.mark.parametrize(
    ("command", "status", "phrase"),
    [
        ("translate a", 2, "--to"),
        ("translate a --to de --file x", 2, "not both"),
        ("translate a --to de --beam-size 9", 2, "Error: --beam-size "),
        ("translate a --to de --threads 2", 2, "server's choice"),
        ("translate a --to de --format html --alignment", 2, "for plain text"),
        ("translate a --to de --ignore-tags b", 2, "--ignore-tags"),
        ("translate a --to 12", 2, "--to"),
        ("translate a --to de --from 12", 2, "--from"),
        ("translate --to de --file a.eml", 1, "Add --format text"),
        ("translate --to de --file a.CSV", 1, "Convert it to XLSX, or add --format text"),
        ("translate a --to ja", 1, "en to de"),
        ("translate --to de --file nothing.txt", 1, "nothing.txt"),
        ("translate a --to de -o no/such/folder", 1, "Cannot write"),
        ("translate a --to de -o /dev/full", 1, "Cannot write"),
        ("attention '' --to de", 2, "Error: The text "),
        ("attention Yes. --to de --layer 9", 2, "Error: --layer "),
        ("attention Yes. --to en --from en", 1, "--from"),
    ],
)
def test_with_a_server(check, server, command, status, phrase):
    check(f"{command} --url {server.url}", status, phrase)


def test_a_url_with_the_wrong_path(check, server):
    check(f"translate a --to de --url {server.url}/translate", 1, "Check --url")


@pytest.mark.parametrize(
    ("command", "status", "phrase"),
    [
        ("translate a --to de --alternatives -1", 2, "Error: --alternatives "),
        ("translate a --to de --threads 0", 2, "Error: --threads should be greater than 0."),
        ("translate a --to de --memory lots", 2, "Error: --memory should be a size"),
        ("translate a --to de --pair deen", 2, "Error: --pair: 'deen' is not"),
        ("translate a --to ja --model en-zh", 1, "start Dragoman with --languages ja"),
        ("serve --port 65536", 2, "Error: --port should be"),
    ],
)
def test_with_no_server(check, command, status, phrase):
    check(command, status, phrase)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (DragomanError("unauthorized", "Send 'Authorization: Bearer KEY'."), "--api-key"),
        (DragomanError("starting", "Wait until /ready answers 200."), "Try again shortly."),
        (DragomanError("unexpected_reply", "It answered 502 Bad Gateway.", status=502), "answered Bad Gateway."),
        (DragomanError("attention_too_large", "Use 'kind' or 'layer'."), "Use --kind or --layer."),
        # What the user typed, or what a file holds, is not a field.
        (DragomanError("unknown_model", "The model 'head' is not served.", "model"), "model 'head' is"),
        (DragomanError("bad_file", "a.tsv has two translations of 'kind'."), "of 'kind'."),
        (DragomanError("damaged_document", "The tag 'source' is not closed."), "tag 'source' is"),
    ],
)
def test_an_error_is_put_in_the_commands_terms(error, expected):
    assert expected in describe_error(error, {"url": "http://127.0.0.1:8000", "model": "head"})


def test_a_warning_is_put_in_the_commands_terms(capsys):
    print_warning(make_warning("source_guessed", (0, 4), Route("en", "de")), "line 3")
    assert re.fullmatch(r"Warning, line 3: .* --from\b.* \(source_guessed\)\n", capsys.readouterr().err)
