"""Read a request's body and its query, within limits on time and memory."""

import asyncio
import gc
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from starlette.requests import Request

from dragoman.errors import DragomanError, quoted
from dragoman.host import return_free_memory
from dragoman.pipeline.active_request import RequestContext, time_limit, timed_out
from dragoman.pipeline.core import Core
from dragoman.pipeline.rate_limit import Caller
from dragoman.settings import ServerSettings

SMALL_BODY_BYTES = 64_000  # a body this small is never refused for the memory that others hold
UNTIL_REPLIED = "dragoman.cleanup"  # the key in a request's scope of a stack that is closed once its reply is sent
TRIM_SECONDS = 10
MIN_BYTES_PER_SECOND = 1000  # a caller must send and read this fast, on average


class Body(NamedTuple):
    content: bytearray
    started: float
    release: Callable[[], None]

    def context_for(self, caller: Caller) -> RequestContext:
        """Make the request's context. Its time runs from the body's start, and accepting it frees the raw bytes."""
        return RequestContext(caller, self.started, [self.content.clear], self.release)


class BodyReader:
    """Reads bodies, and counts the large ones against the core's budget for their memory."""

    def __init__(self, settings: ServerSettings, core: Core) -> None:
        self._core, self._max_bytes = core, int(settings.max_body)
        self._max_values = settings.max_characters + 2 * (settings.max_texts + settings.max_glossary_terms) + 100
        self._timeout, self._client_timeout = settings.timeout, settings.client_timeout
        self._next_trim = 0.0

    @asynccontextmanager
    async def read(self, request: Request, *, is_authenticated: bool = True) -> AsyncIterator[Body]:
        """Read the whole body. Its bytes count as held until it is released, or until the reply has been sent."""
        declared = request.headers.get("content-length", "0")
        self._check_size(int(declared) if declared.isdecimal() else 0)
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise DragomanError("malformed_request", "The body is compressed. Send it without a Content-Encoding.")
        content, started = bytearray(), time.monotonic()
        held: ExitStack = request.scope[UNTIL_REPLIED].enter_context(ExitStack())
        try:
            await self._receive(request, content, held, is_authenticated=is_authenticated)
            yield Body(content, started, held.close)
        finally:
            content.clear()

    async def preload(self, request: Request) -> None:
        """Receive a short body now, so that it can be read more than once."""
        async with time_limit(self._timeout, time.monotonic()):
            try:
                await asyncio.wait_for(request.body(), self._client_timeout)
            except TimeoutError:
                raise _too_slow() from None

    def parse_json(self, content: bytearray) -> dict[str, Any]:
        """Return the JSON object in a body, whatever its content type says."""
        # Parsing holds the GIL, and millions of tiny values take seconds. No request within the limits has so many.
        if sum(map(content.count, (b",", b"[", b"{"))) > self._max_values:
            message = "The body holds more texts or characters than the limits allow. Send it in parts."
            raise DragomanError("body_too_large", message)
        try:
            fields = json.loads(content, object_pairs_hook=without_repeats)
        except UnicodeDecodeError as error:
            raise DragomanError("malformed_request", f"The body is not UTF-8 JSON, at byte {error.start}.") from None
        except RecursionError:
            raise DragomanError("malformed_request", "The body's JSON is nested too deeply.") from None
        except ValueError as error:
            cause = error if isinstance(error, json.JSONDecodeError) else "a number has too many digits"
            message = f'The body is not valid JSON ({cause}). Send one like {{"text": "Hello.", "target": "de"}}.'
            raise DragomanError("malformed_request", message) from None
        if not isinstance(fields, dict):
            raise DragomanError("malformed_request", "The body must be a JSON object, with fields such as 'text'.")
        return fields

    async def _receive(self, request: Request, content: bytearray, held: ExitStack, *, is_authenticated: bool) -> None:
        """Receive the body. One timer ends the wait, when the caller stalls or at the request's deadline."""
        clock = asyncio.get_running_loop().time
        started, number, is_cut_off = clock(), None, False
        deadline = started + self._timeout
        timer = asyncio.timeout_at(min(started + self._client_timeout, deadline))

        def cut_off() -> None:
            nonlocal is_cut_off
            is_cut_off = True
            with suppress(RuntimeError):  # it has just run out by itself
                timer.reschedule(0)

        try:
            async with timer:
                async for chunk in request.stream():  # the last chunk is empty
                    content += chunk
                    self._check_size(len(content))
                    if number is not None:
                        await self._core.resize_body(number, len(content), is_whole=not chunk)
                    elif len(content) > SMALL_BODY_BYTES:
                        held.callback(self._trim_soon)
                        number = await self._core.hold_body(len(content), is_authenticated, cut_off, held)
                    if is_cut_off:
                        raise TimeoutError
                    if chunk:
                        earned = started + len(content) / MIN_BYTES_PER_SECOND
                        timer.reschedule(min(min(clock(), earned) + self._client_timeout, deadline))
        except TimeoutError:
            raise timed_out(self._timeout) if timer.when() == deadline and not is_cut_off else _too_slow() from None

    def _trim_soon(self) -> None:
        """Give the memory of large requests back to the system, a while after they have ended."""
        loop = asyncio.get_running_loop()
        if loop.time() >= self._next_trim - TRIM_SECONDS / 2:
            self._next_trim = loop.time() + TRIM_SECONDS
            loop.call_later(TRIM_SECONDS, loop.run_in_executor, None, _free_garbage)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            message = f"The request is over the limit of {self._max_bytes:,} bytes. Send it in parts."
            raise DragomanError("body_too_large", message)


def _free_garbage() -> None:
    gc.collect()  # an error's traceback forms a cycle with the frames that hold the upload
    return_free_memory()


def _too_slow() -> DragomanError:
    return DragomanError("request_too_slow", "The request arrived too slowly. Send it again, or in parts.")


def read_query(request: Request) -> dict[str, Any]:
    """Return the query's fields. Starlette would replace bad bytes, and keep only the last of two values."""
    return without_repeats(parse_urlencoded(request.scope["query_string"], "query"))


def parse_urlencoded(data: bytes | bytearray, what: str, max_fields: int | None = None) -> list[tuple[str, str]]:
    try:
        return parse_qsl(data.decode(), keep_blank_values=True, errors="strict", max_num_fields=max_fields)
    except UnicodeDecodeError:
        message = f"The {what} is not percent-encoded UTF-8: it has a stray byte or a lone surrogate."
        raise DragomanError("malformed_request", message) from None
    except ValueError:
        message = f"The {what} has more than {max_fields:,} fields. Send it in parts."
        raise DragomanError("too_many_texts", message) from None


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dictionary of the pairs, and refuse a name that comes twice."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            message = f"The field {quoted(name)} is given twice. Give it once."
            raise DragomanError("malformed_request", message, name[:60])
        fields[name] = value
    return fields
