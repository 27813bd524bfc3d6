"""One HTTP connection: uvicorn's, with bounds on a peer that is slow or never ends, and no offer of HTTP/2 taken up."""

import asyncio
import socket
from contextlib import suppress
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from dragoman.api.body import SLOWEST

LOOKS = 4  # at a connection, in each span of its patience
MOST_FRAMING = 400_000  # bytes of a request that are not its body: headers, chunk sizes and trailers
MOST_DISCARDED = 200_000_000  # bytes of a refused body. Most clients read the refusal only when they have sent it all
MOST_PIPELINED = 64


class _HeadWithBody:
    """Sends a 503 in one write, which spares an overloaded server a system call and its peer a wake-up."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing, self.close = transport.is_closing, transport.close

    def write(self, data: bytes) -> None:
        if data.startswith(b"HTTP/1.1 503 ") and not self._head:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""


class Connection(HttpToolsProtocol):
    """The pace of a body that the app is reading is the app's to judge, since it can answer in the right shape."""

    def __init__(self, *arguments: Any, patience: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._patience, self._is_arriving = patience, False
        self._framing = self._body = self._discarded = 0  # bytes, of the request that is arriving
        self._unanswerable_since: float | None = self.loop.time()  # while bytes come that no request is reading
        self._stalled: tuple[float, int] | None = None  # since when so many bytes of replies are unsent

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(cast(asyncio.Transport, transport))
        self._next_look = self.loop.call_later(self._patience / LOOKS, self._look)
        with suppress(AttributeError, OSError):  # not every system has it
            # Or the kernel would take megabytes at a time, and a steady reader would seem to stall in between.
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 16_384)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        self._unset_keepalive_if_required()
        for cycle in [self._answering, *(cycle for cycle, _ in self.pipeline)] if self.cycle else ():
            cycle.disconnected = not cycle.response_complete  # uvicorn tells only the last of a pipeline
            cycle.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._framing += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        except httptools.HttpParserError:
            self._refuse(400, "The request is not valid HTTP, or its URL is too long.")
        if self._framing > MOST_FRAMING + self._body // 8:
            self._refuse(400, "The request's headers are too large, or its body comes in too many tiny chunks.")
        elif self._discarded > MOST_DISCARDED or len(self.pipeline) > MOST_PIPELINED:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        self._unanswerable_since = None
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._framing -= len(body)
        self._body += len(body)
        if self._unanswerable_since is not None:
            self._discarded += len(body)
            self._unanswerable_since = min(self.loop.time(), self._unanswerable_since + len(body) / SLOWEST)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._framing = self._body = self._discarded = 0
        self._is_arriving = False
        super().on_message_complete()
        if self._unanswerable_since is not None:  # a refused body has ended, and the connection is idle again
            self._unanswerable_since = None
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_arriving = True
        if self.cycle is None or self.cycle.response_complete:
            self._await_the_rest()

    def on_response_complete(self) -> None:
        is_last = not self.pipeline
        super().on_response_complete()
        if self._is_arriving and is_last:  # the rest of a refused request, or the start of the next
            self._await_the_rest()

    def resume_writing(self) -> None:
        self._stalled = None
        super().resume_writing()

    def _start_asgi_task(self, cycle: Any, app: Any) -> None:
        self._answering = cycle
        if cycle.scope["method"] == "POST":  # and never for HEAD, whose reply has no body to wait for
            cycle.transport = _HeadWithBody(self.transport)
        if cycle.waiting_for_100_continue:  # after a refusal, nobody could tell if the next bytes are its body
            cycle.keep_alive = False
        super()._start_asgi_task(cycle, app)

    def _await_the_rest(self) -> None:
        self._unset_keepalive_if_required()
        self._unanswerable_since = self._unanswerable_since or self.loop.time()

    def _look(self) -> None:
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        self._next_look = self.loop.call_later(self._patience / LOOKS, self._look)
        if not unsent or self._stalled is None or unsent <= self._stalled[1] - SLOWEST * self._patience:
            self._stalled = (now, unsent) if unsent else None
        elif now - self._stalled[0] >= self._patience:
            self.transport.abort()
        if self._unanswerable_since is not None and now - self._unanswerable_since >= self._patience:
            if self._framing and not self._body:
                self._refuse(408, "The request's headers came too slowly.")
            self.transport.close()

    def _refuse(self, status: int, message: str) -> None:
        """Below the app, so in plain text; and not into the middle of another reply."""
        if self.transport.is_closing():
            return
        if not (self.cycle and self._answering.response_started and not self._answering.response_complete):
            head = b"content-type: text/plain\r\ncontent-length: %d\r\nconnection: close\r\n\r\n" % len(message)
            self.transport.write(STATUS_LINE[status] + head + message.encode())
        self.transport.close()

    def _should_upgrade(self) -> bool:
        """So that uvicorn does not start the request, and lose its body. Java's client offers HTTP/2 with each one."""
        return True

    def _decline_upgrade(self, rest: bytes) -> None:
        """The parser stops after the headers of an offer, so a new one reads the request again without it."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        headers = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        if method == b"CONNECT" or len(headers) == len(self.headers):
            self._refuse(400, "This server is no proxy.")
            return
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"%s %s HTTP/%s\r\n%s\r\n%s" % (method, self.url, version, b"".join(headers), rest))
