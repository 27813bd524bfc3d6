"""Callers who send or read too slowly, or never stop. Each is cut off, and the others are served meanwhile."""

import json
import re
import select
import socket
import time
from contextlib import suppress
from http.client import HTTPResponse

import pytest

from dragoman.api import uvicorn_protocol
from dragoman.pipeline import body_budget
from tests.support import wait_until
from tests.support.rig import posted

HEAD = b"POST /translate HTTP/1.1\r\nHost: a\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"


def all_that_comes(peer):
    received = b""
    with suppress(ConnectionError):
        while data := peer.recv(100_000):
            received += data
    return received


def others_are_served(rig):
    rig.run_freely()
    return rig.client.translate("house", "de").text != ""


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"", b""),
        (b"POST /tra", b"408"),
        (b"\r\n", b"408"),
        (HEAD, b"408"),
        (HEAD + b"Content-Length: 9\r\n\r\n{", b"408"),
    ],
)
def test_a_request_that_stalls(start, sent, status):
    rig = start(client_timeout=0.5)
    peer = rig.connect(sent)
    assert others_are_served(rig)
    assert select.select([peer], [], [], 60)[0]
    assert peer.recv(1000)[9:12] == status


@pytest.mark.parametrize(
    "sent",
    [
        HEAD + b"X: ",
        HEAD + b"Content-Length: 100000\r\n\r\n",
        b"POST /nowhere HTTP/1.1\r\nContent-Length: 100000\r\n\r\n",
        b"POST /v2/translate HTTP/1.1\r\nContent-Length: 1000\r\n\r\n",
        b"GET /health HTTP/1.1\r\n\r\nGET /",
    ],
)
def test_a_trickle_does_not_keep_a_connection_open(start, sent):
    rig = start(client_timeout=0.5, api_key="key")
    peer = rig.connect(sent.replace(b"Host: a", b"Authorization: Bearer key"))
    with pytest.raises(ConnectionError):  # noqa: PT012
        for _ in range(900):
            peer.sendall(b"a")
            time.sleep(0.02)
    assert others_are_served(rig)


def test_a_stalled_request_does_not_outlast_its_refusal(start):
    rig = start(client_timeout=1)
    assert b"request_too_slow" in all_that_comes(rig.connect(HEAD + b"Content-Length: 9\r\n\r\n{"))


def test_a_patient_caller_and_an_idle_connection_are_left_alone(start):
    rig = start(client_timeout=1)
    waiting, idle = rig.send("/translate", text="the"), rig.connect(b"GET /health HTTP/1.1\r\n\r\n")
    for _ in range(2):
        all_that_comes(rig.connect())  # which lasts until --client-timeout has passed
    rig.run_freely()
    assert waiting.recv(12) == b"HTTP/1.1 200"
    idle.sendall(b"GET /ready HTTP/1.1\r\nConnection: close\r\n\r\n")
    assert all_that_comes(idle).count(b"200 OK") == 2


@pytest.mark.parametrize(
    ("sent", "repeated"),
    [
        (CHUNKED, b"10000\r\n" + b" " * 0x10000 + b"\r\n"),
        (CHUNKED, b"1\r\n \r\n" * 10_000),
        (CHUNKED + b"1;", b"a" * 60_000),
        (CHUNKED + b"0\r\n", b"X: y\r\n" * 10_000),
        (HEAD + b"X: ", b"a" * 60_000),
        (b"GET /", b"a" * 60_000),
        (posted("/translate", text="the"), b"GET /health HTTP/1.1\r\n\r\n" * 2000),
    ],
    ids=["body", "tiny chunks", "chunk extension", "trailers", "header", "URL", "pipeline"],
)
def test_what_never_ends_is_cut_off_by_its_size(start, monkeypatch, sent, repeated):
    monkeypatch.setattr(uvicorn_protocol, "MAX_DISCARDED_BYTES", 1_000_000)
    rig = start(max_body="1MB", client_timeout=600)
    peer = rig.connect(sent)
    with pytest.raises(ConnectionError):  # noqa: PT012
        for _ in range(1000):
            peer.sendall(repeated)
    rig.wait_for_jobs(0)
    assert others_are_served(rig)


@pytest.mark.parametrize("stream", [False, True])
def test_a_reader_who_stalls_is_cut_off(start, stream):
    rig, text = start(client_timeout=1, max_characters=10**8), " " * 8_000_000
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1000)
        stalled.connect(rig.address)
        stalled.sendall(posted("/translate", text=text, source="en", stream=stream))
        assert stalled.recv(12) == b"HTTP/1.1 200"
        port = stalled.getsockname()[1]
        wait_until(lambda: all(each.client[1] != port for each in list(rig.server.server_state.connections)))
    wait_until(lambda: rig.pipeline._in_flight == 0)
    assert rig.client.translate(text, "de", source="en").text == text


def test_a_slow_but_steady_reader_is_left_alone(start):
    rig = start(client_timeout=1, max_characters=10**8)
    with socket.socket() as reader:
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 10_000)
        reader.connect(rig.address)
        reader.sendall(posted("/translate", text=" " * 8_000_000, source="en"))
        with HTTPResponse(reader) as reply:
            reply.begin()
            for _ in range(150):
                reply.read(4000)
                time.sleep(0.02)
            assert reply.read().endswith(b"]}")


def test_a_refused_body_may_take_its_time_and_the_connection_goes_on(start):
    rig = start(client_timeout=1)
    peer = rig.connect(b"POST /nowhere HTTP/1.1\r\nContent-Length: 100000\r\n\r\n")
    for _ in range(100):
        peer.sendall(b" " * 1000)
        time.sleep(0.02)
    peer.sendall(b"\r\n")  # as old clients do
    all_that_comes(rig.connect())  # which lasts until --client-timeout has passed
    peer.sendall(b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n")
    assert re.findall(rb"HTTP/1.1 (\d+)", all_that_comes(peer)) == [b"404", b"200"]


def test_a_refusal_in_place_of_100_continue_ends_the_connection(start):
    reply = all_that_comes(start().connect(HEAD + b"Expect: 100-continue\r\nContent-Length: 999999999\r\n\r\n"))
    assert (reply[9:12], b"connection: close" in reply) == (b"413", True)


def test_slow_senders_lose_their_room_to_a_newer_body(start, monkeypatch):
    monkeypatch.setattr(body_budget, "GRACE_SECONDS", 0)
    rig = start(max_body="100kB")
    slow = [rig.connect(HEAD + b"Content-Length: 100000\r\n\r\n" + b" " * 99_000) for _ in range(4)]
    assert rig.client.translate("", "de").text == ""  # and by its reply, the four have been read
    assert rig.http.post("/translate", content=json.dumps({"text": " " * 90_000, "target": "de"})).status_code == 200
    [loser] = select.select(slow, [], [], 60)[0]
    assert loser.recv(12) == b"HTTP/1.1 408"
