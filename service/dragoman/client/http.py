"""`Client` and `AsyncClient`, which call a Dragoman server over HTTP."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Generator, Iterator, Mapping
from contextlib import aclosing, closing, contextmanager
from typing import Any, Generic, Self, TypeVar, Unpack, cast, overload

import httpx
from pydantic import BaseModel, ValidationError

from dragoman import schemas
from dragoman.client import base
from dragoman.client.base import (
    AttentionOptions,
    BaseClient,
    Fields,
    OnProgress,
    PictureOptions,
    Texts,
    TranslationOptions,
)
from dragoman.client.retry import Retries
from dragoman.errors import DragomanError, ErrorCode
from dragoman.schemas import Attention, Delta, Progress, TranslatedFile, Translation, TranslationReply, Upload

R = TypeVar("R", bound=BaseModel)
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)
Request = dict[str, Any]  # the arguments of httpx's `request` and `stream`
DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_TIMEOUT = 610.0  # seconds: a little longer than the server's timeout, whose error says more
DEFAULT_RETRY_FOR = 90.0  # seconds: longer than the minute of a rate limit
TEXT_EVENTS: dict[bytes, type[Delta | TranslationReply]] = {b"delta": Delta, b"done": TranslationReply}
FILE_EVENTS: dict[bytes, type[Progress | TranslatedFile]] = {b"progress": Progress, b"done": TranslatedFile}


class _HttpClient(Generic[Http]):
    """What the two clients share: they set up a connection and build requests in the same way."""

    _http_class: type[Http]

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        retry_for: float = DEFAULT_RETRY_FOR,
    ) -> None:
        self._url: str = url
        self._retry_for: float = retry_for
        headers = {b"Authorization": f"Bearer {api_key}".encode()} if api_key else {}
        timeouts = httpx.Timeout(timeout, connect=min(timeout or 10, 10))
        # Drop idle connections well before the server does, so that none is reused just as it closes.
        limits = httpx.Limits(max_connections=None, keepalive_expiry=5)
        with self._convert_errors():
            self._http: Http = self._http_class(base_url=url, headers=headers, timeout=timeouts, limits=limits)

    def _build_request(self, path: str, fields: Fields | None = None) -> Request:
        if self._http.is_closed:
            raise DragomanError("closed", "This client is closed. Make a new one.")
        if fields is None:
            return {"method": "GET", "url": path}
        headers = {"Content-Type": "application/json"}
        return {"method": "POST", "url": path, "content": _to_json(fields), "headers": headers}

    def _build_upload(self, upload: Upload, fields: Fields) -> Request:
        given = {name: value for name, value in fields.items() if value is not None}
        form = {name: value if isinstance(value, str) else _to_json(value) for name, value in given.items()}
        if isinstance(tags := fields.get("ignore_tags"), list | tuple):
            form["ignore_tags"] = ",".join(map(str, tags))
        files = {"file": (upload.filename.encode(errors="replace").decode() or "document", upload.content)}
        parts = {"method": "POST", "data": form, "files": files, "headers": {"Accept": "text/event-stream"}}
        return self._build_request("/translate/file") | parts

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        """Turn httpx's errors into `DragomanError`. `Retries` reads the original from `__cause__`."""
        try:
            yield
        except httpx.ReadTimeout as error:
            message = f"{self._url} did not answer in time. Send less at once, or set a longer timeout."
            raise DragomanError("timeout", message) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            message = f"Cannot reach {self._url} ({cause}). Check the URL, and that the server is running."
            raise DragomanError("connection_failed", message) from error


class Client(_HttpClient[httpx.Client], BaseClient):
    """Translates on a Dragoman server. `timeout` is how many seconds the server may stay silent, or None for no limit.

    A request that is refused with 429 or 503, or whose connection breaks, is sent again for up to `retry_for` seconds.
    """

    _http_class = httpx.Client

    def languages(self) -> list[schemas.Language]:
        return _parse(schemas.LanguagesReply, self._send("/languages")).languages

    def models(self) -> list[schemas.Model]:
        return _parse(schemas.ModelsReply, self._send("/models")).models

    def close(self) -> None:
        self._http.close()

    def _translate(self, fields: Fields) -> TranslationReply:
        return _parse(TranslationReply, self._send("/translate", fields))

    def _attention(self, fields: Fields) -> Attention | str:
        body = self._send("/attention", fields)
        return body.decode(errors="replace") if fields["format"] == "svg" else _parse(Attention, body)

    def _stream(self, fields: Fields) -> base.EventStream:
        return self._stream_events(TEXT_EVENTS, self._build_request("/translate", fields))

    def _translate_file(self, upload: Upload, fields: Fields, on_progress: OnProgress) -> TranslatedFile:
        with closing(self._stream_events(FILE_EVENTS, self._build_upload(upload, fields))) as events:
            for event in events:
                if isinstance(event, TranslatedFile):
                    result = event
                elif on_progress:
                    on_progress(event)
        return result

    def _send(self, path: str, fields: Fields | None = None) -> bytes:
        retries = Retries(self._retry_for)
        while True:
            try:
                with self._convert_errors():
                    return _read_body(self._http.request(**self._build_request(path, fields)))
            except DragomanError as error:
                time.sleep(retries.wait_after(error))

    def _stream_events(self, event_types: Mapping[bytes, type[R]], request: Request) -> Generator[R, None, None]:
        retries = Retries(self._retry_for)
        while True:
            reader = _EventReader(event_types)
            try:
                with self._convert_errors(), self._http.stream(**request) as response:
                    if not response.is_success:
                        raise _parse_error(response, response.read())
                    for chunk in response.iter_bytes():
                        yield from reader.feed(chunk)
                return reader.check_complete()
            except DragomanError as error:
                if reader.has_yielded_text:
                    raise
                time.sleep(retries.wait_after(error))


class AsyncClient(_HttpClient[httpx.AsyncClient]):
    """`Client` for asyncio, with the same arguments and methods."""

    _http_class = httpx.AsyncClient

    @overload
    async def translate(self, text: str, target: str, **options: Unpack[TranslationOptions]) -> Translation: ...  # type: ignore[overload-overlap]
    @overload
    async def translate(self, text: Texts, target: str, **options: Unpack[TranslationOptions]) -> list[Translation]: ...
    async def translate(self, text: Texts, target: str, **options: Unpack[TranslationOptions]) -> base.Translations:
        fields = base.translation_fields(text, target, options, stream=False)
        return base.unwrap_reply(text, _parse(TranslationReply, await self._send("/translate", fields)))

    async def stream(
        self, text: Texts, target: str, **options: Unpack[TranslationOptions]
    ) -> AsyncGenerator[Delta | TranslationReply, None]:
        request = self._build_request("/translate", base.translation_fields(text, target, options, stream=True))
        async with aclosing(self._stream_events(TEXT_EVENTS, request)) as events:
            async for event in events:
                yield event

    async def translate_file(
        self,
        file: base.File,
        target: str,
        *,
        filename: str | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[base.FileOptions],
    ) -> TranslatedFile:
        upload = await asyncio.to_thread(base.read_upload, file, filename)
        request = self._build_upload(upload, {"target": target, **options})
        async with aclosing(self._stream_events(FILE_EVENTS, request)) as events:
            async for event in events:
                if isinstance(event, TranslatedFile):
                    result = event
                elif on_progress:
                    on_progress(event)
        return result

    async def attention(self, text: str, target: str, **options: Unpack[AttentionOptions]) -> Attention:
        return _parse(Attention, await self._send("/attention", base.attention_fields(text, target, options, "json")))

    async def attention_svg(self, text: str, target: str, **options: Unpack[PictureOptions]) -> str:
        svg = await self._send("/attention", base.attention_fields(text, target, options, "svg"))
        return svg.decode(errors="replace")

    async def languages(self) -> list[schemas.Language]:
        return _parse(schemas.LanguagesReply, await self._send("/languages")).languages

    async def models(self) -> list[schemas.Model]:
        return _parse(schemas.ModelsReply, await self._send("/models")).models

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _send(self, path: str, fields: Fields | None = None) -> bytes:
        retries = Retries(self._retry_for)
        while True:
            try:
                with self._convert_errors():
                    return _read_body(await self._http.request(**self._build_request(path, fields)))
            except DragomanError as error:
                await asyncio.sleep(retries.wait_after(error))

    async def _stream_events(self, event_types: Mapping[bytes, type[R]], request: Request) -> AsyncGenerator[R, None]:
        retries = Retries(self._retry_for)
        while True:
            reader = _EventReader(event_types)
            try:
                with self._convert_errors():
                    async with self._http.stream(**request) as response:
                        if not response.is_success:
                            raise _parse_error(response, await response.aread())
                        async for chunk in response.aiter_bytes():
                            for event in reader.feed(chunk):
                                yield event
                reader.check_complete()
                return
            except DragomanError as error:
                if reader.has_yielded_text:
                    raise
                await asyncio.sleep(retries.wait_after(error))


class _EventReader(Generic[R]):
    """Parses server-sent events from bytes. httpx's own line reader would also split at a U+2028 in the text."""

    def __init__(self, event_types: Mapping[bytes, type[R]]) -> None:
        self._event_types = event_types
        self._buffer = bytearray()
        self._event_name = b""
        self._is_complete = False
        self.has_yielded_text = False  # if so, a retry would repeat that text; repeating progress does no harm

    def feed(self, chunk: bytes) -> Iterator[R]:
        """Yield the events that this chunk completes, and raise if one of them is an error."""
        self._buffer += chunk
        if b"\n" not in chunk:
            return
        *lines, self._buffer = self._buffer.split(b"\n")
        for line in lines:
            name, _, value = bytes(line).partition(b":")
            if name == b"event":
                self._event_name = value.strip()
            elif name == b"data" and self._event_name in self._event_types:
                self._is_complete |= self._event_name == b"done"
                self.has_yielded_text |= self._event_name != b"progress"
                yield _parse(self._event_types[self._event_name], value)
            elif name == b"data" and self._event_name == b"error":
                error = _parse(schemas.ErrorReply, value).error
                raise DragomanError(cast(ErrorCode, error.code), error.message, error.field)

    def check_complete(self) -> None:
        if not self._is_complete:
            message = "The connection closed before the translation was complete. Try again."
            raise DragomanError("connection_failed", message) from httpx.ReadError(message)


def _to_json(value: object) -> str:
    try:
        return json.dumps(value)  # as ASCII, so that even a lone surrogate reaches the server, which reports it
    except TypeError as error:
        raise DragomanError("invalid_field", f"The request cannot be sent: {error}.") from None


def _read_body(response: httpx.Response) -> bytes:
    if not response.is_success:
        raise _parse_error(response, response.content)
    return response.content


def _parse(reply_type: type[R], body: bytes) -> R:
    try:
        return reply_type.model_validate_json(body)
    except ValidationError as error:
        raise DragomanError("unexpected_reply", "The reply is not from a Dragoman server. Check the URL.") from error


def _parse_error(response: httpx.Response, body: bytes) -> DragomanError:
    """Return the error that a failed response holds. A code that only a newer server knows is passed on as it is."""
    wait = response.headers.get("Retry-After", "")
    details: dict[str, Any] = {"status": response.status_code, "retry_after": int(wait) if wait.isdecimal() else None}
    try:
        error = schemas.ErrorReply.model_validate_json(body).error
    except ValidationError:
        message = f"{response.url} answered {response.status_code} {response.reason_phrase}. Check the URL."
        return DragomanError("unexpected_reply", message, **details)
    return DragomanError(cast(ErrorCode, error.code), error.message, error.field, **details)
