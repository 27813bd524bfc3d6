"""From the bytes of a request to its fields, in bounded time and memory."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from starlette.requests import Request

from dragoman.errors import DragomanError, quoted
from dragoman.settings import ServerSettings

T = TypeVar("T")
SMALL_BODY = 64_000  # bytes that any request may hold, so that large ones cannot crowd out the rest
LARGE_BODIES = 4  # of the greatest size, read and prepared at once
SLOWEST = 1000  # bytes a second, that a caller must send or read on average
GRACE_SECONDS = 5.0  # for a large body to arrive, before it may lose its room to a newer one


class BodyReader:
    def __init__(self, settings: ServerSettings) -> None:
        self._limit = int(settings.max_body)
        self._most_values = settings.max_characters + 2 * (settings.max_texts + settings.max_glossary_terms) + 100
        self._patience = settings.client_timeout
        self._held: dict[asyncio.Timeout, int] = {}  # the bytes of each large body
        self._arriving: dict[asyncio.Timeout, float] = {}  # since when, for those that are not whole

    @asynccontextmanager
    async def fields(self, request: Request) -> AsyncIterator[dict[str, Any]]:
        """The JSON object in the body, whatever its content type."""
        async with self.body(request) as body:
            yield self.json(body)

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytearray]:
        """Its bytes count as held until the block ends."""
        declared = request.headers.get("content-length", "0")
        self._check_size(int(declared) if declared.isdecimal() else 0)
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise DragomanError("malformed_request", "The body is compressed. Send it without a Content-Encoding.")
        timer = asyncio.timeout(self._patience)
        try:
            yield await self._read(request, timer)
        finally:
            self._held.pop(timer, None)

    async def keep(self, request: Request) -> None:
        """Take in a short body now, so that it can be read more than once."""
        try:
            await asyncio.wait_for(request.body(), self._patience)
        except TimeoutError:
            raise _too_slow() from None

    async def _read(self, request: Request, timer: asyncio.Timeout) -> bytearray:
        body, clock = bytearray(), asyncio.get_running_loop().time
        started = clock()
        try:
            async with timer:
                async for chunk in request.stream():
                    body += chunk
                    self._check_size(len(body))
                    if timer in self._arriving and timer not in self._held:
                        raise TimeoutError
                    timer.reschedule(min(clock(), started + len(body) / SLOWEST) + self._patience)
                    if len(body) > SMALL_BODY:
                        self._held[timer], self._arriving[timer] = len(body), started
                        self._make_room(timer, clock())
        except TimeoutError:
            raise _too_slow() from None
        finally:
            self._arriving.pop(timer, None)
        return body

    def _make_room(self, wanting: asyncio.Timeout, now: float) -> None:
        """At the cost of whichever body has been arriving longest, so that slow senders cannot keep others out."""
        while sum(self._held.values()) > LARGE_BODIES * self._limit:
            slowest = min(self._arriving.keys() & self._held.keys(), key=self._arriving.__getitem__)
            if slowest is wanting or now - self._arriving[slowest] < GRACE_SECONDS:
                raise DragomanError("overloaded", "Too many large requests are arriving. Try again shortly.")
            del self._held[slowest]
            if not slowest.expired():
                slowest.reschedule(now)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise DragomanError(
                "body_too_large", f"The body is past the limit of {self._limit:,} bytes. Send it in parts."
            )

    def json(self, body: bytearray) -> dict[str, Any]:
        # Parsing holds the GIL, and millions of tiny values take seconds. No request within the limits has so many.
        if sum(map(body.count, (b",", b"[", b"{"))) > self._most_values:
            raise DragomanError(
                "body_too_large", "The body holds more texts or characters than the limits allow. Send it in parts."
            )
        try:
            fields = json.loads(body, object_pairs_hook=without_repeats)
        except UnicodeDecodeError as error:
            raise DragomanError("malformed_request", f"The body is not UTF-8, at byte {error.start}.") from None
        except RecursionError:
            raise DragomanError("malformed_request", "The body's JSON is nested too deeply.") from None
        except ValueError as error:
            cause = error if isinstance(error, json.JSONDecodeError) else "a number has too many digits"
            example = '{"text": "Hello.", "target": "de"}'
            raise DragomanError(
                "malformed_request", f"The body is not valid JSON ({cause}). Send one like {example}."
            ) from None
        if not isinstance(fields, dict):
            raise DragomanError("malformed_request", "The body must be a JSON object, with fields such as 'text'.")
        return fields


def _too_slow() -> DragomanError:
    return DragomanError("request_too_slow", "The body came too slowly. Send it again, or in parts.")


async def parsed_form(parse: Callable[[str, bytearray], T], content_type: str, body: bytearray) -> T:
    """A large one is parsed on a thread."""
    return parse(content_type, body) if len(body) < SMALL_BODY else await asyncio.to_thread(parse, content_type, body)


def query_fields(request: Request) -> dict[str, Any]:
    """Starlette's own parser would put U+FFFD in place of bad bytes, and keep only the last of two values."""
    return without_repeats(encoded_pairs(request.scope["query_string"], "query"))


def encoded_pairs(data: bytes | bytearray, what: str, most: int | None = None) -> list[tuple[str, str]]:
    try:
        return parse_qsl(data.decode(), keep_blank_values=True, errors="strict", max_num_fields=most)
    except UnicodeDecodeError:
        message = f"The {what} is not percent-encoded UTF-8: it has a stray byte or a lone surrogate."
        raise DragomanError("malformed_request", message) from None
    except ValueError:
        raise DragomanError("too_many_texts", f"The {what} has more than {most:,} fields. Send it in parts.") from None


def preferred_type(request: Request, offered: Sequence[str]) -> str | None:
    """The first of these that `Accept` names."""
    named = [each.partition(";")[0].strip().lower() for each in request.headers.get("accept", "").split(",")]
    return next((each for each in named if each in offered), None)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise DragomanError(
                "malformed_request", f"The field {quoted(name)} is given twice. Give it once.", name[:60]
            )
        fields[name] = value
    return fields
