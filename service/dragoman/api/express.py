"""Straight to the routes that translate, for the sake of overload, when most requests are only to be refused.

FastAPI's routing is half the cost of a refusal. And refusals cost less in batches, since each wake-up of the loop
interrupts a worker.
"""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from dragoman.api.responses import CALLER_LEFT
from dragoman.errors import DragomanError

NAP_SECONDS = 0.03  # in which a flood's requests gather
QUIET_SECONDS = 0.001


@dataclass
class Express:
    """Each of these routes takes only the request, and checks the key itself."""

    app: ASGIApp
    routes: Mapping[str, APIRoute]  # for POST, by path
    refusal: Callable[[Request, DragomanError], Response]
    _last_refusal: float = 0
    _nap_is_due: bool = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not (route := self.routes.get(scope["path"])):
            await self.app(scope, receive, send)
            return
        scope["route"], request = route, Request(scope, receive)
        try:
            reply = await route.endpoint(request)
        except DragomanError as error:
            reply = self.refusal(request, error)
            if error.code == "overloaded":
                self._note_refusal()
        except ClientDisconnect:
            reply = Response(status_code=CALLER_LEFT)
        await reply(scope, receive, send)

    def _note_refusal(self) -> None:
        previous, self._last_refusal = self._last_refusal, time.monotonic()
        if self._last_refusal - previous < NAP_SECONDS / 2 and not self._nap_is_due:
            self._nap_is_due = True
            self._nap_when_quiet(-math.inf)

    def _nap_when_quiet(self, used: float) -> None:
        """It stops the whole loop on purpose, once the loop has had nothing to do for a moment."""
        if (now := time.thread_time()) - used > QUIET_SECONDS / 5:
            asyncio.get_running_loop().call_later(QUIET_SECONDS, self._nap_when_quiet, now)
        else:
            time.sleep(NAP_SECONDS)
            self._nap_is_due = False
