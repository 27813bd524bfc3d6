"""`Client` and `AsyncClient`: a Dragoman server over HTTP. They need neither PyTorch nor the web framework."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Generator, Iterable, Iterator, Mapping
from contextlib import aclosing, closing, contextmanager
from typing import Any, Generic, Self, TypeVar, Unpack, cast, overload

import httpx
from pydantic import BaseModel, ValidationError

from dragoman.client.base import (
    AttentionOptions,
    BaseClient,
    Fields,
    File,
    FileOptions,
    OnProgress,
    TranslationOptions,
    attention_fields,
    shaped_like,
    translation_fields,
    upload_of,
)
from dragoman.client.retry import Retries
from dragoman.errors import DragomanError, ErrorCode
from dragoman.schemas import (
    Attention,
    Delta,
    ErrorReply,
    Language,
    LanguagesReply,
    Model,
    ModelsReply,
    Progress,
    TranslatedFile,
    Translation,
    TranslationReply,
    Upload,
)

R = TypeVar("R", bound=BaseModel)
DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_TIMEOUT = 610.0  # a little past the server's own, whose error says more
DEFAULT_RETRY_FOR = 90.0  # past the minute of a rate limit
TEXT_EVENTS: dict[bytes, type[Delta | TranslationReply]] = {b"delta": Delta, b"done": TranslationReply}
FILE_EVENTS: dict[bytes, type[Progress | TranslatedFile]] = {b"progress": Progress, b"done": TranslatedFile}


class Client(BaseClient):
    """`timeout` is the longest silence to wait through, in seconds, or None for no limit.

    A request that is refused with 429 or 503, or whose connection breaks, is sent again for up to `retry_for` seconds.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        retry_for: float = DEFAULT_RETRY_FOR,
    ) -> None:
        self._url, self._retry_for = url, retry_for
        with _transport_errors(url):
            self._http = httpx.Client(**_connection(url, api_key, timeout))

    def languages(self) -> list[Language]:
        return self._call(LanguagesReply, "/languages").languages

    def models(self) -> list[Model]:
        return self._call(ModelsReply, "/models").models

    def close(self) -> None:
        self._http.close()

    def _translate(self, fields: Fields) -> TranslationReply:
        return self._call(TranslationReply, "/translate", fields)

    def _attention(self, fields: Fields) -> Attention:
        return self._call(Attention, "/attention", fields)

    def _picture(self, fields: Fields) -> str:
        return self._send("/attention", fields).text

    def _stream(self, fields: Fields) -> Generator[Delta | TranslationReply, None, None]:
        return self._events(TEXT_EVENTS, _request(self._http, "/translate", fields))

    def _translate_file(self, upload: Upload, fields: Fields, on_progress: OnProgress) -> TranslatedFile:
        with closing(self._events(FILE_EVENTS, _upload(self._http, upload, fields))) as events:
            for event in events:
                if isinstance(event, TranslatedFile):
                    result = event
                elif on_progress:
                    on_progress(event)
        return result

    def _events(self, kinds: Mapping[bytes, type[R]], request: dict[str, Any]) -> Generator[R, None, None]:
        retries = Retries(self._retry_for)
        while True:
            events = _EventReader(kinds)
            try:
                with _transport_errors(self._url), self._http.stream(**request) as response:
                    if not response.is_success:
                        response.read()
                        raise _refusal(response)
                    for chunk in response.iter_bytes():
                        yield from events.feed(chunk)
                return events.check_complete()
            except DragomanError as error:
                if events.has_told_text:
                    raise
                time.sleep(retries.wait_after(error))

    def _call(self, reply: type[R], path: str, fields: Fields | None = None) -> R:
        return _parse(reply, self._send(path, fields).content)

    def _send(self, path: str, fields: Fields | None) -> httpx.Response:
        retries = Retries(self._retry_for)
        while True:
            try:
                with _transport_errors(self._url):
                    return _accepted(self._http.request(**_request(self._http, path, fields)))
            except DragomanError as error:
                time.sleep(retries.wait_after(error))


class AsyncClient:
    """`Client` for asyncio, with the same methods."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        retry_for: float = DEFAULT_RETRY_FOR,
    ) -> None:
        self._url, self._retry_for = url, retry_for
        with _transport_errors(url):
            self._http = httpx.AsyncClient(**_connection(url, api_key, timeout))

    @overload
    async def translate(self, text: str, target: str, **options: Unpack[TranslationOptions]) -> Translation: ...  # type: ignore[overload-overlap]
    @overload
    async def translate(
        self, text: Iterable[str], target: str, **options: Unpack[TranslationOptions]
    ) -> list[Translation]: ...
    async def translate(
        self, text: str | Iterable[str], target: str, **options: Unpack[TranslationOptions]
    ) -> Translation | list[Translation]:
        fields = translation_fields(text, target, options, stream=False)
        return shaped_like(text, await self._call(TranslationReply, "/translate", fields))

    async def stream(
        self, text: str | Iterable[str], target: str, **options: Unpack[TranslationOptions]
    ) -> AsyncGenerator[Delta | TranslationReply, None]:
        request = _request(self._http, "/translate", translation_fields(text, target, options, stream=True))
        async with aclosing(self._events(TEXT_EVENTS, request)) as events:
            async for event in events:
                yield event

    async def translate_file(
        self,
        file: File,
        target: str,
        *,
        filename: str | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[FileOptions],
    ) -> TranslatedFile:
        request = _upload(self._http, await asyncio.to_thread(upload_of, file, filename), {"target": target, **options})
        async with aclosing(self._events(FILE_EVENTS, request)) as events:
            async for event in events:
                if isinstance(event, TranslatedFile):
                    result = event
                elif on_progress:
                    on_progress(event)
        return result

    async def attention(self, text: str, target: str, **options: Unpack[AttentionOptions]) -> Attention:
        return await self._call(Attention, "/attention", attention_fields(text, target, options, "json"))

    async def attention_svg(self, text: str, target: str, **options: Unpack[AttentionOptions]) -> str:
        return (await self._send("/attention", attention_fields(text, target, options, "svg"))).text

    async def languages(self) -> list[Language]:
        return (await self._call(LanguagesReply, "/languages")).languages

    async def models(self) -> list[Model]:
        return (await self._call(ModelsReply, "/models")).models

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _call(self, reply: type[R], path: str, fields: Fields | None = None) -> R:
        return _parse(reply, (await self._send(path, fields)).content)

    async def _send(self, path: str, fields: Fields | None) -> httpx.Response:
        retries = Retries(self._retry_for)
        while True:
            try:
                with _transport_errors(self._url):
                    return _accepted(await self._http.request(**_request(self._http, path, fields)))
            except DragomanError as error:
                await asyncio.sleep(retries.wait_after(error))

    async def _events(self, kinds: Mapping[bytes, type[R]], request: dict[str, Any]) -> AsyncGenerator[R, None]:
        retries = Retries(self._retry_for)
        while True:
            events = _EventReader(kinds)
            try:
                with _transport_errors(self._url):
                    async with self._http.stream(**request) as response:
                        if not response.is_success:
                            await response.aread()
                            raise _refusal(response)
                        async for chunk in response.aiter_bytes():
                            for event in events.feed(chunk):
                                yield event
                events.check_complete()
                return
            except DragomanError as error:
                if events.has_told_text:
                    raise
                await asyncio.sleep(retries.wait_after(error))


class _EventReader(Generic[R]):
    """Reads server-sent events from bytes. httpx's own line reader would also break at a U+2028 in the text."""

    def __init__(self, kinds: Mapping[bytes, type[R]]) -> None:
        self._kinds = kinds
        self._unread = bytearray()
        self._event = b""
        self._complete = False
        self.has_told_text = False  # after which a second try would tell it twice; progress may begin again

    def feed(self, chunk: bytes) -> Iterator[R]:
        self._unread += chunk
        if b"\n" not in chunk:
            return
        *lines, self._unread = self._unread.split(b"\n")
        for line in lines:
            name, _, value = bytes(line).partition(b":")
            if name == b"event":
                self._event = value.strip()
            elif name == b"data" and self._event in self._kinds:
                self._complete |= self._event == b"done"
                self.has_told_text |= self._event != b"progress"
                yield _parse(self._kinds[self._event], value)
            elif name == b"data" and self._event == b"error":
                error = _parse(ErrorReply, value).error
                raise DragomanError(cast(ErrorCode, error.code), error.message, error.field)

    def check_complete(self) -> None:
        if not self._complete:
            message = "The stream ended before the translation did. Send it again."
            raise DragomanError("connection_failed", message) from httpx.ReadError(message)


def _connection(url: str, api_key: str | None, timeout: float | None) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {api_key}".encode()} if api_key else {}
    # Idle connections are dropped here well before the server drops them, so none is reused just as it closes.
    limits = httpx.Limits(max_connections=None, keepalive_expiry=5)
    return {
        "base_url": url,
        "headers": headers,
        "timeout": httpx.Timeout(timeout, connect=min(timeout or 10, 10)),
        "limits": limits,
    }


def _request(http: httpx.Client | httpx.AsyncClient, path: str, fields: Fields | None) -> dict[str, Any]:
    if http.is_closed:
        raise DragomanError("closed", "This client is closed. Make a new one.")
    if fields is None:
        return {"method": "GET", "url": path}
    return {"method": "POST", "url": path, "content": _json(fields), "headers": {"Content-Type": "application/json"}}


def _upload(http: httpx.Client | httpx.AsyncClient, upload: Upload, fields: Fields) -> dict[str, Any]:
    form = {
        name: value if isinstance(value, str) else _json(value) for name, value in fields.items() if value is not None
    }
    if isinstance(tags := fields.get("ignore_tags"), list | tuple):
        form["ignore_tags"] = ",".join(map(str, tags))
    files = {"file": (upload.filename.encode(errors="replace").decode() or "document", upload.content)}
    parts = {"method": "POST", "data": form, "files": files, "headers": {"Accept": "text/event-stream"}}
    return _request(http, "/translate/file", None) | parts


def _json(value: object) -> str:
    try:
        return json.dumps(value)  # as ASCII, so that even a lone surrogate reaches the server and is named
    except TypeError as error:
        raise DragomanError("invalid_field", f"The request cannot be sent: {error}.") from None


@contextmanager
def _transport_errors(url: str) -> Iterator[None]:
    try:
        yield
    except httpx.ReadTimeout as error:
        raise DragomanError("timeout", f"{url} did not answer in time. Send less, or raise the timeout.") from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise DragomanError(
            "connection_failed", f"Cannot reach {url} ({cause}). Is the server running there?"
        ) from error


def _accepted(response: httpx.Response) -> httpx.Response:
    if not response.is_success:
        raise _refusal(response)
    return response


def _parse(reply: type[R], content: bytes) -> R:
    try:
        return reply.model_validate_json(content)
    except ValidationError as error:
        raise DragomanError("unexpected_reply", "The reply is not Dragoman's. Check the URL.") from error


def _refusal(response: httpx.Response) -> DragomanError:
    wait = response.headers.get("Retry-After", "")
    details: dict[str, Any] = {"status": response.status_code, "retry_after": int(wait) if wait.isdecimal() else None}
    try:
        error = ErrorReply.model_validate_json(response.content).error
    except ValidationError:
        message = f"{response.url} answered {response.status_code} {response.reason_phrase}. Check the URL."
        return DragomanError("unexpected_reply", message, **details)
    return DragomanError(cast(ErrorCode, error.code), error.message, error.field, **details)
