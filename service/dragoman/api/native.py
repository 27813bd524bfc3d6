"""Dragoman's own routes."""

import asyncio
import hmac
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from dragoman import schemas
from dragoman.api import openapi
from dragoman.api.multipart import read_form
from dragoman.api.reading import BodyReader, preferred_type, query_fields
from dragoman.api.replies import (
    EVENTS,
    JSON,
    EventStream,
    attention_reply,
    file_events,
    file_reply,
    json_reply,
    svg_reply,
    translation_events,
    while_connected,
)
from dragoman.errors import DragomanError
from dragoman.pipeline import Pipeline
from dragoman.settings import ServerSettings


def native_routes(pipeline: Pipeline, settings: ServerSettings) -> APIRouter:
    router = APIRouter(dependencies=[_key_check(settings.api_key)] if settings.api_key else [])
    bodies = BodyReader(settings)

    @router.post("/translate", **openapi.TRANSLATE)
    async def translate(request: Request) -> Response:
        """Translate a text or a list of texts. Sentences from all callers are batched together, token by token."""
        async with pipeline.time_limit() as deadline, bodies.fields(request) as fields:
            parsed = schemas.TranslationRequest.parse(fields)
            run = await while_connected(request.receive, pipeline.start(parsed, deadline))
        if parsed.stream:
            return EventStream(translation_events(run), run.close)
        try:
            return json_reply(await while_connected(request.receive, run.finish()))
        finally:
            run.close()

    @router.post("/translate/file", **openapi.TRANSLATE_FILE)
    async def translate_file(request: Request) -> Response:
        """Translate a document, and keep its structure. `Accept` chooses the file itself, JSON, or progress events."""
        async with pipeline.time_limit() as deadline, bodies.body(request) as body:
            upload, fields = await asyncio.to_thread(read_form, request.headers.get("content-type", ""), body)
            parsed = schemas.FileRequest.parse(fields, strict=False)
            run = await while_connected(request.receive, pipeline.start_file(upload, parsed, deadline))
        wanted = preferred_type(request, (EVENTS, JSON))
        if wanted == EVENTS:
            return EventStream(file_events(run), run.close)
        try:
            await while_connected(request.receive, run.finish())
        finally:
            run.close()
        return json_reply(run.reply()) if wanted == JSON else file_reply(run)

    @router.get("/attention", **openapi.GET_ATTENTION)
    async def attention(request: Request) -> Response:
        """What the model attended to as it translated one sentence, or as it reads a translation that you supply."""
        return await explain(request, schemas.AttentionRequest.parse(query_fields(request), strict=False))

    @router.post("/attention", **openapi.POST_ATTENTION)
    async def attention_from_json(request: Request) -> Response:
        """The same as `GET /attention`, with the fields as JSON."""
        async with pipeline.time_limit(), bodies.fields(request) as fields:
            return await explain(request, schemas.AttentionRequest.parse(fields))

    async def explain(request: Request, parsed: schemas.AttentionRequest) -> Response:
        if parsed.format == "svg":
            return svg_reply(await while_connected(request.receive, pipeline.picture(parsed)))
        return attention_reply(await while_connected(request.receive, pipeline.attention(parsed)))

    @router.get("/positions", **openapi.POSITIONS)
    async def positions(request: Request) -> Response:
        """How a model tells the order of its first 64 tokens: its positional encoding, or its relative bias."""
        parsed = schemas.PositionsRequest.parse(query_fields(request), strict=False)
        return json_reply(await while_connected(request.receive, pipeline.positions(parsed)))

    @router.get("/languages", responses=openapi.errors(503))
    async def languages() -> schemas.LanguagesReply:
        """The served languages, and what each can be translated to."""
        return schemas.LanguagesReply(languages=pipeline.catalog.languages)

    @router.get("/models", responses=openapi.errors(503))
    async def models() -> schemas.ModelsReply:
        """The served models, and how each one runs."""
        return schemas.ModelsReply(models=pipeline.models())

    return router


def probe_routes(pipeline: Pipeline) -> APIRouter:
    router = APIRouter(responses=openapi.errors(503))

    @router.head("/health", include_in_schema=False)
    @router.get("/health")
    async def health() -> schemas.Status:
        """200 while loading, idle, overloaded or draining. It fails only when a restart is the cure."""
        if not pipeline.healthy:
            raise DragomanError(
                "unhealthy", "A worker is dead or stuck, or the GPU is lost. Restart; the log has the cause."
            )
        return schemas.Status(status="ok")

    @router.head("/ready", include_in_schema=False)
    @router.get("/ready")
    async def ready() -> schemas.Status:
        """200 when the models are warm and the server is not shutting down."""
        pipeline.check_ready()
        await health()
        return schemas.Status(status="ready")

    return router


def _key_check(keys: list[str]) -> Any:
    bearer = HTTPBearer(auto_error=False)

    async def check(credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]) -> None:
        given = credentials.credentials.encode("latin-1") if credentials else b""  # the header's own bytes
        if not sum(hmac.compare_digest(given, key.encode()) for key in keys):
            raise DragomanError("unauthorized", "The key is missing or wrong. Send 'Authorization: Bearer KEY'.")

    return Depends(check)
