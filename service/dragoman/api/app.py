"""The FastAPI application: the routes, and one shape for every error."""

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from dragoman import __version__
from dragoman.api.native import native_routes, probe_routes
from dragoman.api.page import page_routes
from dragoman.api.replies import error_reply
from dragoman.errors import DragomanError, quoted
from dragoman.pipeline import Pipeline
from dragoman.settings import ServerSettings

CALLER_LEFT = 499  # nobody reads it


def create_app(pipeline: Pipeline, settings: ServerSettings) -> FastAPI:
    app = FastAPIOffline(
        title="Dragoman",
        version=__version__,
        summary="A translation server that you can look inside.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    app.include_router(native_routes(pipeline, settings))
    app.include_router(probe_routes(pipeline))
    app.include_router(page_routes())

    @app.exception_handler(DragomanError)
    async def refuse(request: Request, error: DragomanError) -> Response:
        return error_reply(error)

    @app.exception_handler(HTTPException)
    async def refuse_route(request: Request, error: HTTPException) -> Response:
        path = quoted(request.scope["path"])
        if error.status_code == 405:
            refusal = DragomanError("method_not_allowed", f"{path} does not take {request.method}. See /docs.")
            methods = app.openapi()["paths"].get(request.scope["path"])  # the router knows only its first match's
            return error_reply(refusal, {"Allow": ", ".join(methods).upper()} if methods else error.headers)
        return error_reply(DragomanError("not_found", f"There is nothing at {path}. See /docs for the routes."))

    @app.exception_handler(ClientDisconnect)
    async def forget(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=CALLER_LEFT)

    @app.exception_handler(Exception)
    async def apologise(request: Request, error: Exception) -> Response:
        return error_reply(DragomanError("internal_error", "The server failed. Its log has the cause."))

    return app
