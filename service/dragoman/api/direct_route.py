"""A route that spares its requests FastAPI's solving of dependencies."""

import inspect
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute


class DirectRoute(APIRoute):
    """Calls an endpoint directly if it takes only the request and builds its own response.

    Such a route's dependencies appear in the OpenAPI document, but are never run.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        signature = inspect.signature(self.endpoint)
        if list(signature.parameters) == ["request"] and signature.return_annotation is Response:
            return self.endpoint
        return super().get_route_handler()
