"""Writing replies: JSON, errors, event streams and attention maps. Work for a caller who has left is cancelled."""

import asyncio
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from typing import Any, TypeVar
from unicodedata import normalize
from urllib.parse import quote

import orjson
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from dragoman.attention.query import AttentionResult
from dragoman.errors import DragomanError
from dragoman.pipeline.active_document import FileRun
from dragoman.pipeline.active_request import Run

logger = logging.getLogger(__name__)

T = TypeVar("T")
JSON, EVENTS = "application/json", "text/event-stream"
STILL_WORKING = b": still working\n\n"
KEEP_ALIVE_SECONDS = 15.0
CHUNK_BYTES = 64_000
CALLER_LEFT = 499  # a status for the log, which nobody else reads


def json_reply(reply: BaseModel) -> Response:
    return Response(_dump(reply), media_type=JSON)


def svg_reply(svg: str) -> Response:
    return Response(svg, headers={"Content-Security-Policy": "default-src 'none'"}, media_type="image/svg+xml")


def file_reply(run: FileRun) -> Response:
    """To save, and never to show: a page of the caller's must not run as one of ours."""
    plain_name = re.sub(r"[^A-Za-z0-9 ._()+,=@-]", "_", re.sub("[\u0300-\u036f]", "", normalize("NFD", run.name)))
    full_name = f"; filename*=UTF-8''{quote(run.name, safe='')}" * (plain_name != run.name)
    headers = {
        "Content-Type": run.media_type,  # with no charset, since the file has its own
        "Content-Disposition": f'attachment; filename="{plain_name}"{full_name}',
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
        "Dragoman-Warnings": str(len(run.warnings())),
    }
    return Response(run.content(), headers=headers)


def internal_error() -> DragomanError:
    """Logs the exception that is being handled."""
    logger.exception("A request failed.")
    return DragomanError("internal_error", "The server failed. Its log has the cause.")


def note_error(scope: Scope, error: DragomanError) -> None:
    """For the log and the metrics."""
    scope["dragoman.error"] = error.code


def error_code(scope: Scope) -> str | None:
    return scope.get("dragoman.error")


def error_reply(error: DragomanError, status: int, content: object, headers: Mapping[str, str] | None) -> Response:
    extra = {"Retry-After": str(math.ceil(error.retry_after))} if error.retry_after else {}
    if status == 401:
        extra["WWW-Authenticate"] = "Bearer"
    return Response(orjson.dumps(content), status, {**extra, **(headers or {})}, JSON)


def attention_reply(explanation: AttentionResult) -> Response:
    """Written a head at a time: millions of numbers at once would hold the GIL, and so every worker and caller."""

    async def chunks() -> AsyncIterator[bytes]:
        pending = bytearray(_dump(explanation.summary)[:-1])
        for name, layers in explanation.maps.items():
            pending += f',"{name}":['.encode()
            for layer, heads in enumerate(layers):
                pending += b",[" if layer else b"["
                for head, weights in enumerate(heads):
                    pending += (b"," if head else b"") + orjson.dumps(weights, option=orjson.OPT_SERIALIZE_NUMPY)
                    if len(pending) > CHUNK_BYTES:
                        yield bytes(pending)
                        pending.clear()
                        await asyncio.sleep(0)
                pending += b"]"
            pending += b"]"
        yield bytes(pending + b"}")

    return StreamingResponse(chunks(), media_type=JSON)


async def while_connected(receive: Receive, work: Coroutine[Any, Any, T]) -> T:
    """Await `work`, but cancel it if the caller hangs up. The request's body must have been read, or be of no use."""

    async def hang_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    task, watch = asyncio.create_task(work), asyncio.create_task(hang_up())
    try:
        await asyncio.wait((task, watch), return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        watch.cancel()


class EventStream(StreamingResponse):
    """Server-sent events. A failure is the last of them, and `close` is called however it ends."""

    def __init__(self, events: AsyncIterator[bytes], close: Callable[[], None]) -> None:
        # The second header stops nginx from holding the events back.
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        super().__init__(self._or_error(events), headers=headers, media_type=EVENTS)
        self._close = close

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope = scope
        try:
            await while_connected(receive, self.stream_response(send))
        except ClientDisconnect:
            pass
        finally:
            self._close()

    async def _or_error(self, events: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        try:
            async for event in events:
                yield event
        except Exception as error:
            failure = error if isinstance(error, DragomanError) else internal_error()
            note_error(self._scope, failure)
            yield _event("error", orjson.dumps(failure.to_json()))


async def translation_events(run: Run) -> AsyncIterator[bytes]:
    async for delta in run.deltas(patience=KEEP_ALIVE_SECONDS):
        yield _event("delta", _dump(delta)) if delta else STILL_WORKING
    yield _event("done", _dump(run.reply()))


async def file_events(run: FileRun) -> AsyncIterator[bytes]:
    last, next_sign = None, 0.0
    async for progress in run.progress():
        if progress != last or time.monotonic() > next_sign:
            yield _event("progress", _dump(progress)) if progress != last else STILL_WORKING
            last, next_sign = progress, time.monotonic() + KEEP_ALIVE_SECONDS
    yield _event("done", _dump(run.reply()))


def _event(name: str, data: bytes) -> bytes:
    # JSON allows these raw, but many line readers would break the event at them.
    for separator in "\x85\u2028\u2029":
        data = data.replace(separator.encode(), rb"\u%04x" % ord(separator))
    return b"event: %s\ndata: %s\n\n" % (name.encode(), data)


def _dump(reply: BaseModel) -> bytes:
    return reply.model_dump_json(exclude_unset=True).encode()
