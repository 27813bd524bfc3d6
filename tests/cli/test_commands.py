"""`translate`, `attention`, `pull` and `serve`, as their user runs them."""

import json
import re
import signal
import socket
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from benchmarks.server import ServerProcess
from dragoman import Client, __version__, logs
from dragoman.catalog.stand_ins import PINNED_T5_SMALL, bundled_folder


def run_process(*arguments):
    """Like the `dragoman` fixture, but in a new process, which takes seconds if the command imports PyTorch."""
    command = [sys.executable, "-m", "dragoman", *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    return finished.returncode, finished.stdout, finished.stderr


def test_a_process_writes_its_output_before_it_exits():
    assert run_process("--version") == (0, f"dragoman {__version__}\n", "")


def test_translate_with_no_server(dragoman):
    result = dragoman("translate", "The house is wonderful.", "--to", "de", "--model", PINNED_T5_SMALL)
    assert result == (0, "Das Haus ist wunderbar.\n", "")


def test_standard_input_keeps_its_lines_and_warnings_go_to_standard_error(dragoman, server):
    status, output, errors = dragoman(
        "translate", "--to", "de", stdin="Yes.\r\n\r\n  He is naïve.".encode(), DRAGOMAN_URL=server.url
    )
    assert (status, output[:9], output[-4:]) == (0, "Ja.\r\n\r\n  ", "ïve.")
    assert re.fullmatch(r"Warning, line 3: .*\(unreadable_source\)\n", errors)


def test_a_dash_is_a_standard_stream(dragoman, server):
    result = dragoman("translate", "--file", "-", "-o", "-", "--to", "de", "--url", server.url, stdin=b"Yes.")
    assert result == (0, "Ja.", "")


def test_a_document_goes_whole_with_its_progress_and_warnings(dragoman, server, tmp_path):
    (tmp_path / "a.HTML").write_bytes("<p>I have <b>read</b> the letter.\r\n<p>He is naïve.".encode("cp1252"))
    arguments = ("--file", tmp_path / "a.HTML", "--to", "de", "-o", tmp_path / "b.html", "--url", server.url)
    status, _, errors = dragoman("translate", *arguments, FORCE_COLOR="1")
    assert (status, "Translating" in errors, "Warning, line 2, 'naïve'" in errors) == (0, True, True)
    assert (tmp_path / "b.html").read_bytes().startswith(b"<p>Ich habe den Brief <b>gelesen</b>.\r\n<p>Er ")


def test_a_damaged_document_leaves_no_file(dragoman, server, tmp_path):
    arguments = ("--format", "xml", "--to", "de", "-o", tmp_path / "b.xml", "--url", server.url)
    status, _, errors = dragoman("translate", *arguments, stdin=b"<a>\n<b>Yes.</a>")
    assert (status, "Line 2" in errors, list(tmp_path.iterdir())) == (1, True, [])


@pytest.mark.parametrize(("saved", "written"), [("utf-16", "utf-16"), ("utf-8-sig", "utf-8-sig"), ("cp1252", "utf-8")])
def test_plain_text_keeps_a_unicode_encoding(dragoman, server, tmp_path, saved, written):
    arguments = ("--to", "de", "-o", tmp_path / "out", "--url", server.url)
    assert dragoman("translate", *arguments, stdin="Yes.\r\n£\r\n".encode(saved))[0] == 0
    assert (tmp_path / "out").read_bytes() == "Ja.\r\n£\r\n".encode(written)


def test_alternatives_are_lines(dragoman, server):
    _, output, _ = dragoman(
        "translate", "The house is wonderful.", "--to", "de", "--alternatives", 2, "--url", server.url
    )
    assert len(set(output.splitlines())) == 3


def test_a_file_may_have_more_lines_than_a_request(dragoman, server, tmp_path):
    (tmp_path / "in.txt").write_text("1\n" * 10_500 + "Yes.\n")
    result = dragoman(
        "translate", "--file", tmp_path / "in.txt", "--to", "de", "-o", tmp_path / "out.txt", "--url", server.url
    )
    assert (result, (tmp_path / "out.txt").read_text()) == ((0, "", ""), "1\n" * 10_500 + "Ja.\n")


def test_a_failure_leaves_no_partial_file_and_keeps_the_old_one(dragoman, server, tmp_path):
    (tmp_path / "out.txt").write_text("old")
    fails_late = b"Yes.\n" + b"a" * 1_000_001
    status, _, errors = dragoman(
        "translate", "--to", "de", "-o", tmp_path / "out.txt", "--url", server.url, stdin=fails_late
    )
    assert (status, errors.count("\n")) == (1, 1)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.txt": "old"}


def test_long_input_shows_progress_on_a_terminal(dragoman, server):
    status, output, errors = dragoman(
        "translate", "--to", "de", "--url", server.url, stdin=b"Yes.\n" + b"1\n" * 2000, FORCE_COLOR="1"
    )
    assert (status, output[:6], "Translating" in errors) == (0, "Ja.\n1\n", True)


def test_pull_checks_a_model_and_says_where_it_is(dragoman, tmp_path):
    folder = bundled_folder() / "en-zh"
    assert dragoman("pull", folder) == (0, f"en-zh\ten:zh\t{folder}\n", "")
    status, _, errors = dragoman("pull", tmp_path)
    assert (status, f"{tmp_path}/config.json is missing" in errors) == (1, True)


def test_a_second_start_needs_no_network_compiles_nothing_and_stops_cleanly(server):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
            "NUMBA_DEBUG_CACHE": "1",
            "PYTHONUNBUFFERED": "1",
        }
        with (
            ServerProcess("--model", PINNED_T5_SMALL, "--device", "cpu", env=variables) as second,
            Client(second.wait_until_ready().url) as client,
        ):
            assert client.translate("Yes.", "de").text == "Ja."
            assert second.log.count("data loaded") == second.log.count("index loaded") > 0, "every kernel was cached"
            second.process.send_signal(signal.SIGTERM)
            assert second.process.wait(60) == 0
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()


def test_serve_stops_with_one_clear_line_if_its_port_is_taken(dragoman, monkeypatch):
    monkeypatch.setattr(logs, "configure", lambda *_: None)  # it would change this process's logging
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, errors = dragoman("serve", "--port", taken.getsockname()[1])
    assert (status, errors.count("\n"), "in use" in errors) == (1, 1, True)


def test_serve_stops_with_a_clear_last_line_if_its_model_cannot_load(tmp_path):
    status, _, errors = run_process("serve", "--port", 0, "--model", tmp_path)
    assert (status, "config.json is missing" in errors.splitlines()[-1], "Traceback" in errors) == (1, True, False)


def test_attention_draws_with_no_server_and_writes_json_by_the_name(dragoman, server, tmp_path):
    assert dragoman("attention", "I love China.", "--to", "zh", "-o", tmp_path / "map.svg") == (0, "", "")
    assert "中国" in "".join(ElementTree.parse(tmp_path / "map.svg").getroot().itertext())
    remote = ("attention", "He is naïve.", "--to", "de", "--url", server.url)
    status, _, errors = dragoman(*remote, "--layer", 2, "-o", tmp_path / "maps.json")
    assert (status, json.loads((tmp_path / "maps.json").read_text())["layers"]) == (0, [2])
    assert "unreadable_source" in errors
    assert dragoman(*remote, "--layer", 9, "-o", tmp_path / "none.svg")[0] == 2
    assert dragoman(*remote, "-o", tmp_path / "none.png")[0] == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["map.svg", "maps.json"]


def test_alignment_is_a_line_of_json_for_each_line(dragoman, server):
    _, output, _ = dragoman("translate", "--to", "de", "--alignment", "--url", server.url, stdin=b"Yes.\n\n")
    spans = [[link["target"] for link in json.loads(line)["alignment"]] for line in output.splitlines()]
    assert spans == [[[0, 2], [2, 3]], []]


def test_translate_takes_a_glossary(dragoman, server, tmp_path):
    (tmp_path / "terms.tsv").write_text("ticket\tVorgang\n")
    options = ("--to", "de", "--url", server.url, "--glossary", tmp_path / "terms.tsv")
    assert dragoman("translate", "Close the ticket.", *options)[1].endswith(" Vorgang.\n")


def test_prefix_details_and_lines(dragoman, server):
    common = ("The house is wonderful.", "--to", "de", "--url", server.url, "--prefix", "Dieses Ha")
    assert dragoman("translate", *common) == (0, "Dieses Haus ist wunderbar.\n", "")
    assert json.loads(dragoman("translate", *common, "--details")[1])["sentences"][0]["target"] == [0, 26]
    status, svg, _ = dragoman("attention", *common, "--view", "lines", "--focus", "2")
    assert (status, "Dieses Haus ist wunderbar." in svg, "%</text>" in svg) == (0, True, True)
    assert dragoman("attention", *common, "--view", "lines", "--format", "json")[0] == 2
