"""The FastAPI application: the routes, and for every error the shape of its protocol."""

from collections.abc import Mapping
from urllib.parse import unquote

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect

from dragoman import __version__
from dragoman.api.auth import Keys
from dragoman.api.body import BodyReader
from dragoman.api.compat import deepl, libretranslate
from dragoman.api.compat.common import Door
from dragoman.api.compat.paths import ForeignPaths
from dragoman.api.express import Express
from dragoman.api.page import page_routes
from dragoman.api.request_log import ID_HEADER, Recorded
from dragoman.api.responses import CALLER_LEFT, error_reply, note_error
from dragoman.api.routes import native_routes, probe_routes
from dragoman.errors import DragomanError, quoted
from dragoman.pipeline.service import Pipeline
from dragoman.settings import ServerSettings


def create_app(pipeline: Pipeline, settings: ServerSettings, second_port: int | None = None) -> FastAPI:
    app = FastAPIOffline(
        title="Dragoman",
        version=__version__,
        summary="A translation server that you can look inside.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},  # a URL may hold text
    )
    bodies, keys = BodyReader(settings), Keys(settings)
    door = Door(pipeline, bodies, BodyReader(settings), most_fields=settings.max_texts + 100)
    routers = [native_routes(pipeline, bodies, keys), probe_routes(pipeline), page_routes()]
    routers += [libretranslate.libretranslate_routes(door, keys), deepl.deepl_routes(door, keys)]
    for router in routers:
        app.include_router(router)
    routes = [each for router in routers for each in router.routes if isinstance(each, APIRoute)]
    translating = {each.path: each for each in routes if each.path.endswith("/translate")}
    app.add_middleware(Express, routes=translating, refusal=_in_its_shape)
    app.add_middleware(ForeignPaths, second_port=second_port)
    if settings.cors_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origin,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Dragoman-Warnings", "Retry-After", ID_HEADER],
        )
    app.add_middleware(Recorded, pipeline=pipeline, refusal=_in_its_shape)

    @app.exception_handler(DragomanError)
    async def refuse(request: Request, error: DragomanError) -> Response:
        return _in_its_shape(request, error)

    @app.exception_handler(HTTPException)
    async def refuse_route(request: Request, error: HTTPException) -> Response:
        path = quoted(unquote(request.scope["raw_path"].decode("latin-1")))  # as it was sent
        if error.status_code == 405:
            refusal = DragomanError("method_not_allowed", f"{path} does not take {request.method}. See /docs.")
            methods = app.openapi()["paths"].get(request.scope["path"])  # the router knows only its first match's
            return _in_its_shape(request, refusal, {"Allow": ", ".join(methods).upper()} if methods else error.headers)
        return _in_its_shape(
            request, DragomanError("not_found", f"There is nothing at {path}. See /docs for the routes.")
        )

    @app.exception_handler(ClientDisconnect)
    async def forget(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=CALLER_LEFT)

    return app


def _in_its_shape(request: Request, error: DragomanError, headers: Mapping[str, str] | None = None) -> Response:
    note_error(request.scope, error)
    first_step = "/" + request.scope["path"].lstrip("/").partition("/")[0]
    for dialect in (libretranslate.DIALECT, deepl.DIALECT):
        if first_step in dialect.prefixes:
            return error_reply(error, *dialect.reply(error), headers)
    return error_reply(error, error.status or 500, error.to_json(), headers)
