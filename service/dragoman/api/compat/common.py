"""What the other services' protocols share: fields from any kind of body, and replies that cannot carry warnings."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import orjson
from starlette.requests import Request
from starlette.responses import Response

from dragoman.api.body import SMALL_BODY_BYTES, Body, BodyReader, parse_urlencoded
from dragoman.api.forms import read_text_fields
from dragoman.api.responses import JSON, while_connected
from dragoman.catalog.routing import Route
from dragoman.errors import DragomanError
from dragoman.formats.base import NO_HINTS, Hints
from dragoman.pipeline.active_request import RequestContext
from dragoman.pipeline.service import Pipeline
from dragoman.schemas import Translation, TranslationRequest
from dragoman.settings import ServerSettings
from dragoman.text.languages import language_name

Fields = dict[str, Any]


class ErrorFormat(NamedTuple):
    """How one protocol reports an error."""

    prefixes: tuple[str, ...]  # of the protocol's paths
    message_key: str
    statuses: Mapping[int, int]  # its statuses for ours, where they differ
    field_names: Mapping[str, str]  # its names for ours

    def render(self, error: DragomanError) -> tuple[int, dict[str, Any]]:
        status, message = error.status or 500, error.message
        if error.field and (name := self.field_names.get(error.field)):
            is_named = f"field {error.field!r}" in message
            message = message.replace(f"field {error.field!r}", f"field {name!r}") if is_named else f"{name}: {message}"
        return self.statuses.get(status, status), {self.message_key: message}


class CompatAdapter:
    """Reads another service's requests, and runs them through the pipeline once they are in Dragoman's own fields."""

    def __init__(self, pipeline: Pipeline, bodies: BodyReader, settings: ServerSettings) -> None:
        self.pipeline, self.bodies, self._max_fields = pipeline, bodies, settings.max_texts + 100

    def read_query(self, request: Request) -> Fields:
        return _group(parse_urlencoded(request.scope["query_string"], "query", self._max_fields))

    @asynccontextmanager
    async def read(self, request: Request, *, is_authenticated: bool = True) -> AsyncIterator[tuple[Fields, Body]]:
        """Read the fields of the query and of the body, be that JSON or either kind of form."""
        content_type = request.headers.get("content-type", "")
        async with self.bodies.read(request, is_authenticated=is_authenticated) as body:
            if not body.content:
                fields = {}
            elif "json" in content_type.partition(";")[0].lower():
                fields = self.bodies.parse_json(body.content)
            elif content_type.lower().startswith("multipart/"):
                fields = _group(await read_text_fields(content_type, body.content, self._max_fields))
            elif len(body.content) < SMALL_BODY_BYTES:
                fields = _group(parse_urlencoded(body.content, "form", self._max_fields))
            else:
                fields = _group(await asyncio.to_thread(parse_urlencoded, body.content, "form", self._max_fields))
            yield self.read_query(request) | fields, body

    async def translate(
        self, request: Request, native_fields: Fields, context: RequestContext, hints: Hints = NO_HINTS
    ) -> tuple[list[Translation], list[Route]]:
        """Return each text's translation and route. A text whose language is not served is an error here."""
        routes: list[Route] = []

        def check_routes(chosen: list[Route]) -> None:
            _refuse_unserved(chosen)
            routes.extend(chosen)

        work = self.pipeline.translate(TranslationRequest.parse(native_fields), context, hints, check_routes)
        return (await while_connected(request.receive, work)).translations, routes


def translated_reply(content: object, translations: list[Translation]) -> Response:
    count = sum(len(translation.warnings) for translation in translations)
    return Response(orjson.dumps(content), headers={"Dragoman-Warnings": str(count)}, media_type=JSON)


def get_string(fields: Fields, name: str, default: str | None = None) -> str:
    """Return a field that must be one string. An empty or null one counts as not given."""
    value = default if fields.get(name) in (None, "") else fields[name]
    if value is None:
        raise DragomanError("missing_field", f"The field {name!r} is required.")
    if not isinstance(value, str):
        raise DragomanError("invalid_field", f"The field {name!r} must be one string.")
    return value


def get_choice(fields: Fields, name: str, choices: tuple[str, ...]) -> str:
    """Return a field that must be one of `choices`, the first of which is its default."""
    if (value := get_string(fields, name, choices[0]).lower()) not in choices:
        raise DragomanError("invalid_field", f"The field {name!r} must be one of: {', '.join(filter(None, choices))}.")
    return value


def _group(pairs: list[tuple[str, str]]) -> Fields:
    """Make fields of a form's pairs. A name that is repeated becomes a list."""
    lists: dict[str, list[str]] = {}
    for name, value in pairs:
        lists.setdefault(name.removesuffix("[]"), []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def _refuse_unserved(routes: list[Route]) -> None:
    """These protocols have no warnings, so an untranslated text would come back as if it were translated."""
    for index, route in enumerate(routes):
        if any(warning.code == "unsupported_source" for warning in route.warnings):
            which, pair = f"Text {index}" if len(routes) > 1 else "The text", (route.source, route.target)
            message = "{} is in {}, which this server does not translate to {}. If it is not, state its language."
            message = message.format(which, *map(language_name, pair))
            raise DragomanError("unsupported_pair", f"{message} {route.advice}".strip())
