"""The middleware that logs and counts every request."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dragoman.api.body import UNTIL_REPLIED
from dragoman.api.responses import CALLER_LEFT, ERROR_CODE
from dragoman.errors import DragomanError, draining
from dragoman.logs import log_internal_error, request_id
from dragoman.pipeline.service import Pipeline

logger = logging.getLogger("dragoman.requests")

ID_HEADER = "X-Request-Id"
RAW_ID_HEADER = ID_HEADER.lower().encode()
SAFE_ID = re.compile(r"[A-Za-z0-9._:=-]{1,100}")
PROBES = {"/health", "/ready", "/metrics", "/libretranslate/health"}  # asked every few seconds, so logged as debug
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}


@dataclass
class RequestLogMiddleware:
    """Give each request an id, a line in the log and its metrics, and reply with a 500 if the app fails."""

    app: ASGIApp
    pipeline: Pipeline
    error_response: Callable[[Request, DragomanError], Response]
    _next_overload: float = 0  # when the next refusal for overload may be logged

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        given = Headers(scope=scope).get(ID_HEADER, "")
        name = given if SAFE_ID.fullmatch(given) else random.randbytes(8).hex()
        started, status = time.monotonic(), None

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (RAW_ID_HEADER, name.encode())]
            await send(message)

        outer = request_id.set(name)
        self.pipeline.metrics.in_flight.inc()
        try:
            with ExitStack() as scope[UNTIL_REPLIED]:
                await self.app(scope, receive, send_with_id)
        except asyncio.CancelledError:
            if not self.pipeline.is_draining:  # this is how Ray says that the caller has left
                raise
            if status is None:  # uvicorn cancels what is left at the very end of a shutdown
                await self.error_response(Request(scope), draining())(scope, receive, send_with_id)
        except Exception:
            reply = self.error_response(Request(scope), log_internal_error())
            if status is None:
                await reply(scope, receive, send_with_id)
        finally:
            self.pipeline.metrics.in_flight.dec()
            self._record(scope, status or CALLER_LEFT, time.monotonic() - started)
            request_id.reset(outer)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Log and count a request under its route's pattern. Its path is left out, since it may hold a user's text."""
        route, code = getattr(scope.get("route"), "path", "other"), scope.get(ERROR_CODE)
        method = scope["method"] if scope["method"] in METHODS else "OTHER"
        self.pipeline.metrics.requests_for(route, status).inc()
        if code:
            self.pipeline.metrics.errors.labels(code).inc()
        elif status < 400:  # quick refusals would make an overloaded server look fast
            self.pipeline.metrics.latency_for(route).observe(seconds)
        level = logging.DEBUG if route in PROBES else logging.INFO
        if code == "overloaded" and (now := time.monotonic()) >= self._next_overload:
            self._next_overload = now + 1
        elif code == "overloaded":  # a line for each would add to the overload, and the metrics have them all
            level = logging.DEBUG
        fields = {"method": method, "route": route, "status": status, "error": code, "seconds": round(seconds, 4)}
        outcome = f"{status} {code}" if code else status
        logger.log(level, "%s %s %s in %.3f s", method, route, outcome, seconds, extra={"fields": fields})
