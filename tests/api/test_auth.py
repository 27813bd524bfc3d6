"""Keys, rate limits and turns."""

import logging
import re
import socket

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from benchmarks.server import ServerProcess
from dragoman.api import server as serving
from dragoman.api.app import create_app
from dragoman.engine.admission import QueueLimits
from dragoman.engine.scheduler import Batcher, Job
from dragoman.errors import DragomanError
from dragoman.pipeline.rate_limit import Caller
from dragoman.pipeline.service import Pipeline
from dragoman.settings import ServerSettings
from dragoman_model.decoding.interface import Capacity, Sentence

PUBLIC = re.compile(
    r"/|/web/.*|/docs.*|/openapi.json|/static-offline-docs|/health|/ready|/metrics"
    r"|/libretranslate/(languages|frontend/settings|health)"
    r"|/libretranslate/(translate_file|download_file/.*|suggest)"  # these only refuse
)


@pytest.fixture(scope="module")
def guarded(folder_of):
    with ServerProcess(
        "--model", str(folder_of("marian")), "--api-key", "kéy", "--requests-per-minute", "2"
    ) as process:
        yield process.wait_until_ready()


def test_every_route_is_guarded_or_on_the_public_list(guarded):
    settings = ServerSettings.read(api_key="a")
    routes = list(iter_route_contexts(create_app(Pipeline(settings), settings).routes))
    private = [(method, each.path) for each in routes if not PUBLIC.fullmatch(each.path) for method in each.methods]
    assert {("POST", "/translate/file"), ("POST", "/libretranslate/detect"), ("GET", "/v2/usage")} < set(private)
    for method, path in private:
        for headers in ({}, {"Authorization": "Bearer ké".encode()}):
            response = httpx.request(method, guarded.url + re.sub(r"\{.*?\}", "", path), headers=headers)
            assert response.is_client_error, (method, path)
            assert "The key is" in response.text, (method, path)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/translate", 401),
        ("/translate/file", 401),
        ("/v2/translate", 403),
        ("/libretranslate/translate?api_key=a", 403),
    ],
)
def test_a_key_is_checked_before_a_large_body_is_read(guarded, path, status):
    url = httpx.URL(guarded.url)
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: a\r\nContent-Length: 10000000\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 %d" % status


def test_only_work_that_is_accepted_counts_as_a_request(guarded):
    with httpx.Client(base_url=guarded.url, headers={"Authorization": "Bearer kéy".encode()}) as http:
        sent = [http.post("/translate", json={"text": "", "target": each}) for each in ("ja", "de", "ja", "de", "de")]
        assert [each.status_code for each in sent] == [422, 200, 422, 200, 429]
        assert 0 < int(sent[-1].headers["Retry-After"]) <= 60
        assert http.get("/languages").status_code == 200


def test_a_limit_holds_over_any_minute_and_says_when_a_request_will_fit():
    def wait_for(at, characters):
        now[0] = at
        try:
            with caller.charged(characters):
                return 0
        except DragomanError as error:
            return error.retry_after or error.code

    now = [0]
    caller = Caller(requests=3, characters=100, clock=lambda: now[0])
    assert [wait_for(0, 30), wait_for(10, 60), wait_for(20, 20), wait_for(20, 50)] == [0, 0, 40, 50]
    assert [wait_for(30, 10), wait_for(40, 0), wait_for(60, 101), wait_for(60, 30)] == [0, 20, "text_too_long", 0]
    with pytest.raises(DragomanError, match="full"), (other := Caller(requests=1)).charged(5):
        raise DragomanError("overloaded", "full")
    other.check()
    assert (caller.characters_sent, other.characters_sent) == (130, 0)


def job_of(caller, count):
    return Job([Sentence([0] * 5, 4, 3)] * count, on_result=None, on_failure=None, caller=caller)


@pytest.mark.parametrize("rows", [4, 32, 144])
def test_callers_get_equal_turns_however_many_requests_they_open(rows):
    batcher = Batcher(Capacity(rows, blocks=1000), 1, QueueLimits(requests=5000, tokens=10**6))
    for job in [
        *(job_of("many", 1) for _ in range(2000)),
        job_of("one", 2000),
        *(job_of("few", 500) for _ in range(4)),
    ]:
        batcher.submit(job)
    [lane], served = batcher.lanes, []
    while len(served) < 1500:
        batcher.plan(lane)
        served += [answer.job.caller for answer in batcher.finish(lane, dict.fromkeys(list(lane.seats)[:2]))]
    assert [served.count(caller) for caller in ("many", "one", "few")] == pytest.approx([500] * 3, rel=0.05)


def test_a_caller_who_fills_the_queue_leaves_others_their_share():
    batcher = Batcher(Capacity(4, 100), 1, QueueLimits(requests=6, tokens=10**6))
    for caller, room in (("a", 6), ("b", 3)):
        for _ in range(room):
            batcher.submit(job_of(caller, 1))
        with pytest.raises(DragomanError, match="queue is full"):
            batcher.submit(job_of(caller, 1))


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        ({"api_key_file": "/dev/null"}, "has no key"),
        ({"api_key_file": "no-such-file"}, "Cannot read"),
        ({"cors_origin": "app.example"}, "--cors-origin"),
        ({"glossary": "terms.tsv"}, "not a pair and a file"),
        ({"glossary": "en=terms.tsv"}, "not two language codes"),
        ({"glossary": "en:de=no-such-file"}, "Cannot read"),
    ],
)
def test_a_bad_setting_stops_the_start(given, phrase):
    with pytest.raises(DragomanError, match=phrase):
        create_app(Pipeline(settings := ServerSettings.read(**given)), settings)


@pytest.mark.parametrize(
    ("address", "keys", "warns"),
    [("0.0.0.0", [], True), ("0.0.0.0", ["a"], False), ("127.0.0.1", [], False), ("::1", [], False)],
)
def test_listening_beyond_loopback_with_no_key_is_warned_of(caplog, address, keys, warns):
    with caplog.at_level(logging.WARNING):
        serving.warn_if_open(address, ServerSettings.read(api_key=keys))
    assert ("no key" in caplog.text) == warns
