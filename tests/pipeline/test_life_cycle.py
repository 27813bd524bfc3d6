"""Callers who share, wait and leave. The server runs in this process, where steps are let through one by one."""

import gc
import itertools
import json
import socket
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPResponse
from unittest import mock

import pytest
import torch

from dragoman import DragomanError
from dragoman.api import responses, server
from dragoman.catalog import model as served
from dragoman.pipeline import active_document, local_core
from dragoman.translation import strategy
from dragoman.translation.text_task import TextTask
from dragoman_model.backends.ladder import Ladder, Rung
from dragoman_model.decoding.interface import MAX_BEAM
from tests.support import wait_until

DOCUMENT = ["The house is wonderful."] * 1000


def test_the_port_is_open_before_the_models_load(start):
    rig = start(load=False)
    refused = rig.http.post("/translate", json={"text": "a", "target": "de"})
    assert (refused.status_code, refused.json()["error"]["code"], refused.headers["retry-after"]) == (
        503,
        "starting",
        "1",
    )
    assert [rig.http.get(path).status_code for path in ("/health", "/ready", "/docs")] == [200, 503, 200]
    assert rig.http.head("/ready").status_code == 503
    rig.load()
    assert rig.http.get("/ready").status_code == 200


def test_a_short_request_takes_only_its_own_steps_beside_1000_sentences(start):
    rig = start()
    rig.send("/translate", text=DOCUMENT)
    wait_until(lambda: rig.scheduler.waiting.sentences > 950)
    rig.allow(5)
    short = rig.pool.submit(rig.client.translate, "the", "de", beam_size=MAX_BEAM)  # so it gets no second try
    rig.wait_for_jobs(2)  # the loop has answered all this while the worker is held in a step
    own_steps = max(rig.scheduler.jobs(), key=lambda job: -len(job.sentences)).sentences[0].cap
    rig.allow(1 + own_steps)
    assert short.result(60).text
    assert rig.scheduler.waiting.sentences > 950


def test_the_engine_starts_on_a_long_text_before_all_of_it_is_prepared(start, monkeypatch):
    rig, prepared, prepare = start(), itertools.count(), strategy.translate

    def prepare_the_last_only_after_a_step(*arguments):
        if next(prepared) == len(DOCUMENT) - 1:
            wait_until(lambda: rig.steps > 0)
        return prepare(*arguments)

    monkeypatch.setattr(strategy, "translate", prepare_the_last_only_after_a_step)
    rig.send("/translate", text=" ".join(DOCUMENT))
    rig.allow(1)
    wait_until(lambda: rig.scheduler.waiting.sentences > 950)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/translate", {"text": DOCUMENT}),
        ("/translate", {"text": DOCUMENT, "stream": True}),
        ("/attention", {"text": "house"}),
    ],
    ids=["plain", "stream", "attention"],
)
def test_a_caller_who_hangs_up_frees_its_rows(start, path, fields):
    rig = start()
    connection = rig.send(path, **fields)
    rig.allow(2)
    assert rig.backend.free != rig.capacity
    connection.close()
    rig.wait_for_jobs(0)
    rig.allowed += 1
    wait_until(lambda: rig.backend.free == rig.capacity)
    wait_until(lambda: rig.pipeline._in_flight == 0)


@pytest.mark.parametrize("method", ["translate", "stream", "attention"])
def test_a_timeout_is_a_504_and_frees_the_queue(start, method):
    rig = start(timeout=0.2)
    with pytest.raises(DragomanError) as refusal:
        list(getattr(rig.client, method)("house", "de"))
    assert (refusal.value.code, refusal.value.status) == ("timeout", 504)
    rig.wait_for_jobs(0)


def test_word_links_and_documents_need_no_second_pass_and_no_fp32_model(start):
    rig = start()
    rig.run_freely()
    assert rig.client.translate("The house is wonderful.", "de", alignment=True, beam_size=1).alignment
    assert "<b>" in rig.client.translate("The <b>house</b> is wonderful.", "de", format="html", beam_size=1).text
    [offer] = rig.pipeline.registry.offers.values()
    assert "readable" not in vars(offer.served.open())
    rig.client.attention("The house.", "de", beam_size=1)
    assert "readable" in vars(offer.served.open())


def test_a_full_queue_is_a_503_and_the_server_stays_healthy(start):
    rig = start(max_queued_tokens=1000)
    rig.send("/translate", text=DOCUMENT)
    rig.wait_for_jobs(1)
    with pytest.raises(DragomanError) as refusal:
        rig.client.translate(DOCUMENT, "de")
    assert (refusal.value.code, refusal.value.status, refusal.value.retry_after) == ("overloaded", 503, 1)
    assert rig.http.get("/health").status_code == 200


def test_large_bodies_are_bounded_together_and_small_ones_still_pass(start):
    rig = start(max_body="100kB")
    large = json.dumps({"text": " " * 90_000, "target": "de"})
    stalled = [rig.stack.enter_context(socket.create_connection(rig.address)) for _ in range(4)]
    for connection in stalled:
        connection.sendall(b"POST /translate HTTP/1.1\r\nHost: a\r\nContent-Length: 100000\r\n\r\n" + b" " * 99_000)
    assert rig.client.translate("", "de").text == ""  # and by its reply, the four have been read
    wait_until(lambda: rig.http.post("/translate", content=large).status_code == 503)
    assert rig.client.translate("", "de").text == ""
    stalled[0].close()
    wait_until(lambda: rig.http.post("/translate", content=large).status_code == 200)


def test_bodies_whose_key_is_unknown_cannot_crowd_out_the_others(start):
    rig = start(max_body="100kB", api_key="key")
    for _ in range(4):
        connection = rig.stack.enter_context(socket.create_connection(rig.address))
        connection.sendall(b"POST /libretranslate/detect HTTP/1.1\r\nContent-Length: 100000\r\n\r\n" + b" " * 99_000)
    assert rig.client.translate("", "de").text == ""  # and by its reply, the four have been read
    wait_until(lambda: rig.http.post("/libretranslate/detect", content=b" " * 90_000).status_code == 503)
    assert rig.client.translate(" " * 90_000, "de").warnings == []


def test_a_stream_sends_comments_while_it_waits(start, monkeypatch):
    monkeypatch.setattr(responses, "KEEP_ALIVE_SECONDS", 0.01)
    rig = start()
    with rig.http.stream("POST", "/translate", json={"text": "house", "target": "de", "stream": True}) as response:
        lines = response.iter_lines()
        assert next(lines).startswith(":")
        rig.run_freely()
        assert [line for line in lines if line.startswith("event")] == ["event: delta", "event: done"]


def test_draining_finishes_what_was_accepted_and_refuses_the_rest(start):
    rig = start()
    accepted = rig.pool.submit(rig.client.translate, "house", "de")
    rig.wait_for_jobs(1)
    rig.server.should_exit = True
    wait_until(lambda: rig.http.get("/ready").status_code == 503)
    assert rig.http.get("/health").status_code == 200
    with pytest.raises(DragomanError, match="shutting down"):
        rig.client.translate("house", "de")
    rig.run_freely()
    assert accepted.result(60).model == "marian-endless"


def test_what_outlasts_the_drain_timeout_gets_a_503_and_a_stream_an_error_event(start, monkeypatch):
    monkeypatch.setattr(local_core, "LAST_STEPS_SECONDS", 0)
    rig = start(drain_timeout=0.2)
    plain, streamed = (
        rig.pool.submit(rig.http.post, "/translate", json={"text": "house", "target": "de", "stream": stream})
        for stream in (False, True)
    )
    rig.wait_for_jobs(2)
    rig.server.should_exit = True
    assert (plain.result().status_code, plain.result().headers["Retry-After"]) == (503, "1")
    assert streamed.result().text.startswith('event: error\ndata: {"error":{"code":"draining"')


def test_a_reply_on_its_way_has_the_whole_drain_timeout(start, monkeypatch):
    monkeypatch.setattr(server, "LAST_REPLIES_SECONDS", 0)
    rig, text = start(max_characters=10**8), " " * 8_000_000
    with HTTPResponse(rig.send("/translate", text=text, source="en", stream=True)) as reply:
        reply.begin()
        rig.server.should_exit = True
        rig.thread.join(2)
        assert b"event: done" in reply.read()


def test_a_key_guards_all_but_the_probes_and_the_docs(start):
    rig = start(api_key=["other", "key"])
    for headers in (
        {},
        {"Authorization": "Bearer ke"},
        {"Authorization": "Bearer kéy".encode()},
        {"Authorization": "key"},
    ):
        refused = [rig.http.post("/translate", headers=headers), rig.http.get("/models", headers=headers)]
        assert {(response.status_code, response.json()["error"]["code"]) for response in refused} == {
            (401, "unauthorized")
        }
    assert {rig.http.get(path).status_code for path in ("/health", "/ready", "/docs", "/openapi.json", "/")} == {200}
    assert rig.client.models()[0].name == "marian-endless"


def fail_next_step(rig, error):
    def step():
        rig.backend.step = sound_step
        raise error

    sound_step, rig.backend.step = rig.backend.step, step


def test_running_out_of_memory_fails_that_step_and_the_server_goes_on(start):
    rig = start()
    rig.run_freely()
    fail_next_step(rig, torch.OutOfMemoryError("CUDA out of memory."))
    reply = rig.http.post("/translate", json={"text": "house", "target": "de"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (503, "out_of_memory")
    assert "Retry-After" in reply.headers
    assert rig.client.translate("house", "de").text
    assert (rig.http.get("/health").status_code, rig.backend.free) == (200, rig.capacity)


@pytest.mark.parametrize("is_sticky", [False, True])
def test_health_fails_only_after_an_error_that_poisons_the_card(start, monkeypatch, is_sticky):
    def synchronize():
        if is_sticky:
            raise error

    rig, error = start(), RuntimeError("CUDA error: an illegal memory access was encountered")
    rig.run_freely()
    monkeypatch.setattr(rig.core.started.engine, "_device", torch.device("cuda", 0))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: mock.Mock(synchronize=synchronize))
    fail_next_step(rig, error)
    statuses = [rig.http.post("/translate", json={"text": "house", "target": "de"}).status_code for _ in range(2)]
    statuses += [rig.http.get(probe).status_code for probe in ("/health", "/ready")]
    assert statuses == ([500, 503, 503, 503] if is_sticky else [500, 200, 200, 200])


def test_a_step_down_is_shown_in_models(start, monkeypatch):
    def prepare(model, device, precision, gpu_backend, exact):
        runtime = real_prepare(model, device, "fp32")
        return replace(runtime, ladder=Ladder(model.name, [Rung(gpu_backend, lambda _: 1 / 0), runtime.ladder.rung]))

    real_prepare = served.prepare
    monkeypatch.setattr(served, "prepare", prepare)
    [model] = start(gpu_backend="triton").http.get("/models").json()["models"]
    assert model["backend"] == "pytorch"
    assert model["fallbacks"] == [{"backend": "triton", "cause": "ZeroDivisionError: division by zero"}]


EVERY_WAY_IN = {
    "text": {"url": "/translate", "json": {"text": "house", "target": "de"}},
    "stream": {"url": "/translate", "json": {"text": "house", "target": "de", "stream": True}},
    "markup": {"url": "/translate", "json": {"text": "<b>house</b>", "target": "de", "format": "html"}},
    "file": {"url": "/translate/file", "data": {"target": "de"}, "files": {"file": ("a.txt", b"house")}},
    "attention": {"url": "/attention", "json": {"text": "house", "target": "de"}},
    "LibreTranslate": {"url": "/libretranslate/translate", "json": {"q": "house", "source": "auto", "target": "de"}},
    "DeepL": {"url": "/v2/translate", "json": {"text": ["house"], "target_lang": "DE"}},
}


def test_every_kind_of_request_is_counted_once_and_holds_nothing_after_its_deadline(start):
    rig = start(timeout=2)
    with ThreadPoolExecutor(len(EVERY_WAY_IN)) as pool:
        replies = [pool.submit(rig.http.post, **request) for request in EVERY_WAY_IN.values()]
        rig.wait_for_jobs(len(EVERY_WAY_IN))
        assert rig.pipeline._in_flight == len(EVERY_WAY_IN)
    assert ["more than 2 s" in reply.result().text for reply in replies] == [True] * len(EVERY_WAY_IN)
    assert (rig.pipeline._in_flight, rig.scheduler.jobs(), rig.core.started.engine._jobs) == (0, set(), {})


def test_every_kind_of_request_is_charged_once_and_not_if_it_is_refused(start):
    rig = start(max_queued_requests=1, requests_per_minute=2 + len(EVERY_WAY_IN))
    running = rig.send("/translate", text="the")
    wait_until(lambda: rig.scheduler.batches[0].running)
    waiting = rig.send("/translate", text="house")
    rig.wait_for_jobs(2)
    assert {rig.http.post(**request).status_code for request in EVERY_WAY_IN.values()} == {503}
    rig.run_freely()
    assert (running.recv(12), waiting.recv(12)) == (b"HTTP/1.1 200", b"HTTP/1.1 200")
    assert {rig.http.post(**request).status_code for request in EVERY_WAY_IN.values()} == {200}
    assert {rig.http.post(**request).status_code for request in EVERY_WAY_IN.values()} == {429}
    assert rig.http.get("/v2/usage").json()["character_count"] == len("the") + len("house") * (1 + len(EVERY_WAY_IN))


def test_the_time_that_a_body_takes_counts_towards_the_deadline(start):
    rig = start(timeout=0.3, client_timeout=60)
    assert rig.connect(b"POST /translate HTTP/1.1\r\nContent-Length: 9\r\n\r\n{").recv(12) == b"HTTP/1.1 504"


def test_markup_is_not_parsed_for_a_full_queue(start, monkeypatch):
    rig = start(max_queued_requests=1)
    rig.send("/translate", text="the")
    wait_until(lambda: rig.scheduler.batches[0].running)
    rig.send("/translate", text="house")
    rig.wait_for_jobs(2)
    monkeypatch.setattr(active_document, "read_documents", None)
    assert [rig.http.post(**EVERY_WAY_IN[kind]).status_code for kind in ("markup", "file")] == [503, 503]


def test_a_stream_whose_caller_left_is_freed_without_the_garbage_collector(start, monkeypatch):
    tasks, start_task, rig = weakref.WeakSet(), TextTask.first_decode_requests, start()
    monkeypatch.setattr(TextTask, "first_decode_requests", lambda task: tasks.add(task) or start_task(task))
    gc.disable()
    try:
        with rig.send("/translate", text="the", stream=True) as connection:
            assert (connection.recv(12), len(tasks)) == (b"HTTP/1.1 200", 1)
        wait_until(lambda: not tasks)
    finally:
        gc.enable()
