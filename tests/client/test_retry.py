"""The clients against a server that follows a script. Their waits are recorded instead of slept."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from dragoman import AsyncClient, Client, DragomanError
from dragoman.client import http, retry

TRANSLATED = {"text": "Ja.", "source": "en", "target": "de", "model": "m", "confidence": 1, "warnings": []}
REPLY = json.dumps({"translations": [TRANSLATED]})
DELTA = 'event: delta\ndata: {"index": 0, "text": "Ja."}\n\n'
FILE = {"filename": "a.de.txt", "content_base64": "SmEu", "source": "en", "target": "de", "warnings": []}
DONE = {"translate": REPLY, "stream": f"{DELTA}event: done\ndata: {REPLY}\n\n"}
DONE["translate_file"] = f"event: done\ndata: {json.dumps(FILE)}\n\n"
CUT = None


def error_reply(status, code, wait=None):
    return status, wait, json.dumps({"error": {"code": code, "message": "No."}})


def stream_error(code):
    return f"event: error\ndata: {error_reply(0, code)[2]}\n\n"


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        if step := self.server.script.pop(0):
            status, wait, body = step
            self.send_response(status)
            if wait:
                self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(params=["plain", "async"])
def call(request, monkeypatch):
    """Return a function that calls a client's method, and returns its result or error and the waits before it."""

    def call(method, script, **options):
        async def record_wait(seconds):
            waits.append(seconds)

        async def with_asyncio():
            async with AsyncClient(url, **options) as client:
                result = getattr(client, method)(*arguments, **fields)
                return [event async for event in result] if method == "stream" else await result

        waits, server.script, server.bodies = [], list(script), []
        arguments, fields = ((b"Yes.", "de"), {"format": "text"}) if "file" in method else (("Yes.", "de"), {})
        monkeypatch.setattr(http, "time", SimpleNamespace(sleep=waits.append))
        monkeypatch.setattr(http, "asyncio", SimpleNamespace(sleep=record_wait, to_thread=asyncio.to_thread))
        monkeypatch.setattr(retry, "time", SimpleNamespace(monotonic=lambda: 1 + sum(waits)))
        try:
            if request.param == "async":
                result = asyncio.run(with_asyncio())
            else:
                with Client(url, **options) as client:
                    result = getattr(client, method)(*arguments, **fields)
                    result = list(result) if method == "stream" else result
        except DragomanError as error:
            result = error
        assert all(b"Yes." in body for body in server.bodies)
        return result, waits

    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield call
        server.shutdown()


@pytest.mark.parametrize("method", DONE)
def test_clients_wait_as_retry_after_says(call, method):
    done = (200, None, DONE[method])
    result, waits = call(method, [error_reply(429, "rate_limited", 40), error_reply(503, "overloaded", 1), done])
    assert result == call(method, [done])[0]
    assert (40 <= waits[0] <= 44, 1 <= waits[1] <= 1.5, len(waits)) == (True, True, 2)


@pytest.mark.parametrize("method", DONE)
@pytest.mark.parametrize("broken", [CUT, (502, None, "Bad gateway"), (500, None, "The replica died")])
def test_a_broken_connection_is_tried_again_a_few_times(call, method, broken):
    assert not isinstance(call(method, [broken] * 3 + [(200, None, DONE[method])])[0], DragomanError)
    error, waits = call(method, [broken] * 4)
    assert (error.code, len(waits)) == ("connection_failed" if broken is CUT else "unexpected_reply", 3)


@pytest.mark.parametrize(
    "step", [error_reply(422, "invalid_field"), error_reply(500, "engine_fault"), error_reply(504, "timeout")]
)
def test_what_would_fail_again_is_not_sent_again(call, step):
    error, waits = call("translate", [step])
    assert (error.status, waits) == (step[0], [])


def test_clients_give_up_when_their_time_is_spent(call):
    error, waits = call("translate", [error_reply(503, "overloaded", 1)] * 30, retry_for=20)
    assert (error.code, 12 <= sum(waits) <= 24, waits[-1] > 2) == ("overloaded", True, True)
    assert call("translate", [error_reply(429, "rate_limited", 30)], retry_for=20)[1] == []
    assert call("translate", [error_reply(503, "overloaded", 1)], retry_for=0)[1] == []


def test_a_stream_is_retried_only_if_it_has_yielded_no_text(call):
    events, _ = call("stream", [(200, None, stream_error("draining")), (200, None, DONE["stream"])])
    assert len(events) == 2
    error, waits = call("stream", [(200, None, DELTA + stream_error("draining"))])
    assert (error.code, waits) == ("draining", [])
    progress = 'event: progress\ndata: {"done": 1, "total": 2}\n\n'
    assert call("translate_file", [(200, None, progress), (200, None, DONE["translate_file"])])[0].content == b"Ja."


def test_an_unknown_error_code_is_passed_on_as_a_plain_string(call):
    error, _ = call("translate", [error_reply(418, "from_a_newer_server")])
    assert (error.code, type(error.code), error.status, error.message) == ("from_a_newer_server", str, 418, "No.")
    error, _ = call("stream", [(200, None, stream_error("from_a_newer_server"))])
    assert (error.code, type(error.code)) == ("from_a_newer_server", str)
    assert type(call("translate", [error_reply(422, "invalid_field")])[0].code) is str


@pytest.mark.parametrize("method", DONE)
@pytest.mark.parametrize("code", ["from_a_newer_server", "low_confidence"])
def test_any_warning_code_is_passed_on_as_a_plain_string(call, method, code):
    body = DONE[method].replace('"warnings": []', f'"warnings": [{json.dumps({"code": code, "message": "Hm."})}]')
    result, _ = call(method, [(200, None, body)])
    (warning,) = (result[-1].translations[0] if method == "stream" else result).warnings
    assert (warning.code, type(warning.code)) == (code, str)
