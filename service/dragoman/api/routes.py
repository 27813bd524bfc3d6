"""Dragoman's own routes."""

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dragoman import schemas
from dragoman.api import openapi
from dragoman.api.auth import Keys, key_in_header
from dragoman.api.body import BodyReader, parsed_form, preferred_type, query_fields
from dragoman.api.multipart import read_form
from dragoman.api.responses import (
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
from dragoman.pipeline.rate_limit import Caller
from dragoman.pipeline.service import Pipeline


def native_routes(pipeline: Pipeline, bodies: BodyReader, keys: Keys) -> APIRouter:
    async def check_key(request: Request) -> Caller:
        return keys.caller(key_in_header(request, "bearer"), "Send 'Authorization: Bearer KEY'.")

    async def caller_of(request: Request) -> Caller:
        """For a route that counts, before its body is read."""
        caller = await check_key(request)
        caller.check()
        return caller

    shown_in_docs = [Depends(HTTPBearer(auto_error=False))] if keys.are_required else []
    router = APIRouter(dependencies=[*shown_in_docs, Depends(check_key)])

    @router.post("/translate", **openapi.TRANSLATE)
    async def translate(request: Request) -> Response:
        """Translate a text or a list of texts. Sentences from all callers are batched together, token by token."""
        caller = await caller_of(request)
        async with pipeline.time_limit() as deadline, bodies.fields(request) as fields:
            parsed = schemas.TranslationRequest.parse(fields)
            pipeline.check_room(parsed, caller)
            run = await while_connected(request.receive, pipeline.start(parsed, caller, deadline))
        if parsed.stream:
            return EventStream(translation_events(run), run.close)
        try:
            return json_reply(await while_connected(request.receive, run.finish()))
        finally:
            run.close()

    @router.post("/translate/file", **openapi.TRANSLATE_FILE)
    async def translate_file(request: Request) -> Response:
        """Translate a document, and keep its structure. `Accept` chooses the file itself, JSON, or progress events."""
        caller = await caller_of(request)
        async with pipeline.time_limit() as deadline, bodies.body(request) as body:
            upload, fields = await parsed_form(read_form, request.headers.get("content-type", ""), body)
            parsed = schemas.FileRequest.parse(fields, strict=False)
            run = await while_connected(request.receive, pipeline.start_file(upload, parsed, caller, deadline))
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
        parsed = schemas.AttentionRequest.parse(query_fields(request), strict=False)
        return await explain(request, parsed, await caller_of(request))

    @router.post("/attention", **openapi.POST_ATTENTION)
    async def attention_from_json(request: Request) -> Response:
        """The same as `GET /attention`, with the fields as JSON."""
        caller = await caller_of(request)
        async with pipeline.time_limit(), bodies.fields(request) as fields:
            return await explain(request, schemas.AttentionRequest.parse(fields), caller)

    async def explain(request: Request, parsed: schemas.AttentionRequest, caller: Caller) -> Response:
        if parsed.format == "svg":
            return svg_reply(await while_connected(request.receive, pipeline.picture(parsed, caller)))
        return attention_reply(await while_connected(request.receive, pipeline.attention(parsed, caller)))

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
        pipeline.check_health()
        return schemas.Status(status="ok")

    @router.head("/ready", include_in_schema=False)
    @router.get("/ready")
    async def ready() -> schemas.Status:
        """200 when the models are warm and the server is not shutting down."""
        pipeline.check_ready()
        return schemas.Status(status="ready")

    @router.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(pipeline.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
