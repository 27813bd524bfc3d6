"""Cut off a peer that is slow or never stops, and decline offers to upgrade to HTTP/2.

uvicorn has no setting for these, so this extends its protocol class, private methods included. That is why uvicorn is
pinned to one minor version, and why `tests/api/test_uvicorn_protocol.py` fails when that class changes.
"""

import asyncio
import socket
from contextlib import suppress
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from dragoman.api.body import MIN_BYTES_PER_SECOND

CHECKS_PER_TIMEOUT = 4
MAX_FRAMING_BYTES = 400_000  # a request's headers, chunk sizes and trailers together
MAX_DISCARDED_BYTES = 200_000_000  # a refused body is still read, as most clients read no reply until it is sent
MAX_PIPELINED_REQUESTS = 64


class _HeadHolder:
    """Stands in for one reply's transport, and sends the head with the start of the body, which saves a packet."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self.is_closing = transport, loop, transport.is_closing
        self._head: bytes | None = None  # empty once it has been sent

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
            self._loop.call_soon(self.flush)  # in case no body follows at once, as in a stream
        else:
            head, self._head = self._head, b""
            self._transport.write(head + data)

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")


class GuardedProtocol(HttpToolsProtocol):
    """One HTTP connection. A body that the app is reading is timed by `BodyReader`, which can send a proper error."""

    def __init__(self, *arguments: Any, client_timeout: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._client_timeout, self._is_arriving = client_timeout, False
        self._framing_bytes = self._body_bytes = self._discarded_bytes = 0  # of the request that is arriving
        self._unread_since: float | None = self.loop.time()  # while bytes are due that no route is reading
        self._stalled: tuple[float, int] | None = None  # when replies began to pile up, and their bytes then

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(cast(asyncio.Transport, transport))
        self._next_check = self.loop.call_later(self._client_timeout / CHECKS_PER_TIMEOUT, self._check_speed)
        with suppress(AttributeError, OSError):  # not every system has it
            # Without this the kernel takes megabytes at a time, and a steady reader seems to stall in between.
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 16_384)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        self._unset_keepalive_if_required()
        for cycle in [self._current_cycle, *(cycle for cycle, _ in self.pipeline)] if self.cycle else ():
            cycle.disconnected = not cycle.response_complete  # uvicorn tells only the last pipelined request
            cycle.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._framing_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        except httptools.HttpParserError:
            self._refuse(400, "The request is not valid HTTP. Percent-encode the URL, or if it is long, use POST.")
        if self._framing_bytes > MAX_FRAMING_BYTES + self._body_bytes // 8:
            self._refuse(400, "The request's headers are too large, or its body comes in too many tiny chunks.")
        elif self._discarded_bytes > MAX_DISCARDED_BYTES or len(self.pipeline) > MAX_PIPELINED_REQUESTS:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        self._unread_since = None
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._framing_bytes -= len(body)
        self._body_bytes += len(body)
        if self._unread_since is not None:
            self._discarded_bytes += len(body)
            self._unread_since = min(self.loop.time(), self._unread_since + len(body) / MIN_BYTES_PER_SECOND)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._framing_bytes = self._body_bytes = self._discarded_bytes = 0
        self._is_arriving = False
        super().on_message_complete()
        if self._unread_since is not None:  # a refused body has ended, and the connection is idle again
            self._unread_since = None
            self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_arriving = True
        if self.cycle is None or self.cycle.response_complete:
            self._start_unread_clock()

    def on_response_complete(self) -> None:
        self._current_cycle.transport.flush()
        is_last = not self.pipeline
        super().on_response_complete()
        if self._is_arriving and is_last:  # the rest of a refused request, or the start of the next
            self._start_unread_clock()

    def resume_writing(self) -> None:
        self._stalled = None
        super().resume_writing()

    def _start_asgi_task(self, cycle: Any, app: Any) -> None:
        self._current_cycle, cycle.transport = cycle, _HeadHolder(self.transport, self.loop)
        if cycle.waiting_for_100_continue:  # after a refusal, nobody could tell if the next bytes are its body
            cycle.keep_alive = False
        super()._start_asgi_task(cycle, app)

    def _start_unread_clock(self) -> None:
        self._unset_keepalive_if_required()
        self._unread_since = self._unread_since or self.loop.time()

    def _check_speed(self) -> None:
        """Close the connection if the peer has been reading or sending too slowly for a whole --client-timeout."""
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        self._next_check = self.loop.call_later(self._client_timeout / CHECKS_PER_TIMEOUT, self._check_speed)
        if (
            not unsent
            or self._stalled is None
            or unsent <= self._stalled[1] - MIN_BYTES_PER_SECOND * self._client_timeout
        ):
            self._stalled = (now, unsent) if unsent else None
        elif now - self._stalled[0] >= self._client_timeout:
            self.transport.abort()
        if self._unread_since is not None and now - self._unread_since >= self._client_timeout:
            if self._framing_bytes and not self._body_bytes:
                self._refuse(408, "The request's headers came too slowly.")
            self.transport.close()

    def _refuse(self, status: int, message: str) -> None:
        """Send an error in plain text, unless another reply is half written, and close the connection."""
        if self.transport.is_closing():
            return
        if not (self.cycle and self._current_cycle.response_started and not self._current_cycle.response_complete):
            head = b"content-type: text/plain\r\ncontent-length: %d\r\nconnection: close\r\n\r\n" % len(message)
            self.transport.write(STATUS_LINE[status] + head + message.encode())
        self.transport.close()

    def _should_upgrade(self) -> bool:
        """Keep uvicorn from starting a request that offers an upgrade, as Java's do. Its body would be lost."""
        return True

    def _decline_upgrade(self, rest: bytes) -> None:
        """Parse the request again without its Upgrade header, since the parser has stopped after the headers."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        headers = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        if method == b"CONNECT" or len(headers) == len(self.headers):
            self._refuse(400, "This server is not a proxy.")
            return
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"%s %s HTTP/%s\r\n%s\r\n%s" % (method, self.url, version, b"".join(headers), rest))
