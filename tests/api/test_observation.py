"""Metrics, logs and request ids."""

import json
import logging

import httpx
import pytest

from benchmarks.server import ServerProcess
from dragoman import logs
from dragoman.translation import alignment
from dragoman.translation.text_task import TextTask
from tests.support import wait_until

SECRET = "Xylophone"


def test_the_gauges_follow_the_queue_and_the_pool(start):
    rig = start()
    peer = rig.send("/translate", text=["the house"] * 100, beam_size=4)
    rig.allow(2)
    wait_until(lambda: rig.metric("rows_live") + 4 * rig.metric("queue_sentences") == 400)
    assert 0 < rig.metric("rows_live") <= rig.metric("rows_capacity") == rig.capacity.rows
    assert 0 < rig.metric("pool_blocks_used") <= rig.metric("pool_blocks_capacity")
    assert (rig.metric("queue_requests"), rig.metric("requests_in_flight")) == (1, 2)  # with that for the metrics
    peer.close()
    wait_until(lambda: rig.metric("requests_total", route="/translate", status="499"))
    assert [rig.metric(name) for name in ("rows_live", "pool_blocks_used", "queue_tokens")] == [0, 0, 0]


def test_the_counters_count_what_the_replies_show(start):
    rig = start(cache_size=100)
    rig.run_freely()
    first = rig.client.translate("the house", "de", beam_size=8)
    tokens = rig.metric("source_tokens_total"), rig.metric("target_tokens_total")
    assert tokens[1] == 2 * tokens[0] + 24 * rig.metric("sentences_total")  # this model writes up to its cap
    file = rig.client.translate_file(b"the house", "de", format="text", beam_size=8)
    assert rig.metric("cache_hits_total") == rig.metric("sentences_total") > 0
    assert rig.metric("warnings_total") == len(first.warnings + file.warnings)
    assert rig.metric("warnings_total", code="cap_reached") == 2
    rig.http.post("/v2//translate", json={"text": ["a"]})
    rig.http.request("PURGE", f"/{SECRET}")
    assert rig.metric("requests_total", route="/v2/translate", status="400") == 1
    assert (
        rig.metric("requests_total", route="other", status="404") == rig.metric("errors_total", code="not_found") == 1
    )
    assert rig.metric("request_seconds_count", route="/translate/file") == 1
    assert rig.metric("queue_wait_seconds_count", model="marian-endless") == 2
    assert SECRET not in rig.http.get("/metrics").text


@pytest.mark.parametrize(("sent", "is_kept"), [("abc-1", True), ("a b", False), ("a" * 101, False), ("", False)])
def test_a_proxys_request_id_is_kept_if_it_is_plain(start, sent, is_kept):
    rig = start(load=False)
    names = {
        rig.http.get(path, headers={"X-Request-Id": sent}).headers["X-Request-Id"] for path in ("/", "/a", "/ready")
    }
    assert names == {sent} if is_kept else (len(names) == 3 and sent not in names)


@pytest.mark.parametrize("form", ["plain", "json"])
@pytest.mark.parametrize("fields", [{}, {"stream": True}, {"alignment": True}], ids=str)
def test_a_fault_is_logged_under_its_request_without_the_text_that_it_quotes(start, monkeypatch, caplog, form, fields):
    def choke(*arguments):
        try:
            raise KeyError(SECRET)
        except KeyError as error:
            raise ValueError(SECRET) from error

    rig = start()
    rig.run_freely()
    caplog.handler.setFormatter(logs.Formatter(form))
    monkeypatch.setattr(
        *((alignment, "_add_protected_links") if "alignment" in fields else (TextTask, "translation")), choke
    )
    reply = rig.http.post("/translate", json={"text": "the", "target": "de", **fields})
    assert reply.status_code == (200 if "stream" in fields else 500)
    assert "log has the cause" in reply.text
    assert all(word in caplog.text for word in (reply.headers["X-Request-Id"], "KeyError", "ValueError", "choke"))
    assert SECRET not in caplog.text + reply.text
    assert rig.metric("errors_total") == 1


def test_a_fault_outside_any_request_keeps_its_message():
    error = RuntimeError("CUDA error")
    record = logging.makeLogRecord({"msg": "The model failed.", "exc_info": (RuntimeError, error, None)})
    assert logs.Formatter("plain").format(record).endswith("RuntimeError: CUDA error")


def test_every_line_of_a_json_log_is_json(folder_of):
    with ServerProcess("--model", str(folder_of("marian")), "--log-format", "json") as server:
        with httpx.Client(base_url=server.wait_until_ready().url) as http:
            http.get("/health")
            http.get(f"/{SECRET}?q={SECRET}")
            reply = http.get("/attention", params={"text": SECRET, "target": "de"})
        server.process.terminate()
        server.process.wait(60)
        lines = [json.loads(line) for line in server.log.splitlines()]
        assert SECRET not in server.log
    missing, found = (line for line in lines if "route" in line)
    assert (missing["route"], missing["error"]) == ("other", "not_found")
    assert (found["request_id"], found["route"], found["status"]) == (reply.headers["X-Request-Id"], "/attention", 200)


def test_a_start_that_fails_says_so_in_json_too(tmp_path):
    with ServerProcess("--model", str(tmp_path), "--log-format", "json") as server:
        assert server.process.wait(600) == 1
        last = json.loads(server.log.splitlines()[-1])
    assert (last["level"], "config.json is missing" in last["message"]) == ("critical", True)
