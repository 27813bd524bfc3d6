"""What the doors for other services' clients share: fields from any kind of body, and replies with no warnings."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
from starlette.requests import Request
from starlette.responses import Response

from dragoman.api.body import BodyReader, encoded_pairs, parsed_form
from dragoman.api.multipart import text_parts
from dragoman.api.responses import JSON, while_connected
from dragoman.catalog.routing import Route
from dragoman.errors import DragomanError
from dragoman.formats.base import NO_HINTS, Hints
from dragoman.pipeline.rate_limit import Caller
from dragoman.pipeline.service import Pipeline
from dragoman.schemas import Translation, TranslationRequest
from dragoman.text.languages import language_name

Fields = dict[str, Any]


class Asked(NamedTuple):
    caller: Caller
    native: Fields
    hints: Hints = NO_HINTS


class Dialect(NamedTuple):
    """How a protocol tells of an error."""

    prefixes: tuple[str, ...]
    key: str  # of the message in the reply
    statuses: Mapping[int, int]
    fields: Mapping[str, str]  # its names for ours

    def reply(self, error: DragomanError) -> tuple[int, dict[str, str]]:
        status, message = error.status or 500, error.message
        if error.field and (name := self.fields.get(error.field)):
            is_named = f"field {error.field!r}" in message
            message = message.replace(f"field {error.field!r}", f"field {name!r}") if is_named else f"{name}: {message}"
        return self.statuses.get(status, status), {self.key: message}


@dataclass(frozen=True)
class Door:
    pipeline: Pipeline
    bodies: BodyReader
    strangers_bodies: BodyReader  # whose key is still to be read, so that they cannot crowd out the others
    most_fields: int

    def query(self, request: Request) -> Fields:
        return _gathered(encoded_pairs(request.scope["query_string"], "query", self.most_fields))

    @asynccontextmanager
    async def fields(self, request: Request, *, is_known: bool = True) -> AsyncIterator[Fields]:
        """Of the query and of the body, be that JSON or either kind of form. One that is repeated is a list."""
        kind = request.headers.get("content-type", "")
        async with (self.bodies if is_known else self.strangers_bodies).body(request) as body:
            if not body or "json" in kind.partition(";")[0].lower():
                own = self.bodies.json(body) if body else {}
            else:
                own = await parsed_form(self._form, kind, body)
            yield self.query(request) | own

    async def translate(
        self, request: Request, ask: Callable[[Fields], Asked], *, is_known: bool = True
    ) -> tuple[Fields, list[Translation], list[Route]]:
        """`ask` makes the native fields of the protocol's. Those are returned too."""
        async with self.pipeline.time_limit() as deadline, self.fields(request, is_known=is_known) as fields:
            caller, native, hints = ask(fields)
            self.pipeline.check_room(parsed := TranslationRequest.parse(native), caller)
            starting = self.pipeline.start(parsed, caller, deadline, _refuse_unserved, hints)
            run = await while_connected(request.receive, starting)
        try:
            return fields, (await while_connected(request.receive, run.finish())).translations, run.routes
        finally:
            run.close()

    def _form(self, kind: str, body: bytearray) -> Fields:
        if kind.lower().startswith("multipart/"):
            return _gathered(text_parts(kind, body, self.most_fields))
        return _gathered(encoded_pairs(body, "form", self.most_fields))


def translated_reply(content: object, translations: list[Translation]) -> Response:
    count = sum(len(each.warnings) for each in translations)
    return Response(orjson.dumps(content), headers={"Dragoman-Warnings": str(count)}, media_type=JSON)


def one_string(fields: Fields, name: str, default: str | None = None) -> str:
    """Empty or null counts as not given."""
    value = default if fields.get(name) in (None, "") else fields[name]
    if value is None:
        raise DragomanError("missing_field", f"The field {name!r} is required.")
    if not isinstance(value, str):
        raise DragomanError("invalid_field", f"The field {name!r} must be one string.")
    return value


def one_of(fields: Fields, name: str, choices: tuple[str, ...]) -> str:
    """By default, the first."""
    if (value := one_string(fields, name, choices[0]).lower()) not in choices:
        raise DragomanError("invalid_field", f"The field {name!r} must be one of: {', '.join(filter(None, choices))}.")
    return value


def _gathered(pairs: list[tuple[str, str]]) -> Fields:
    lists: dict[str, list[str]] = {}
    for name, value in pairs:
        lists.setdefault(name.removesuffix("[]"), []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def _refuse_unserved(routes: list[Route]) -> None:
    """These protocols have no warnings, and the text would come back as if it were translated."""
    for index, route in enumerate(routes):
        if any(fault.code == "unsupported_source" for fault in route.warnings):
            which, pair = f"Text {index}" if len(routes) > 1 else "The text", (route.source, route.target)
            message = "{} is in {}, which this server does not translate to {}. If it is not, state its language."
            raise DragomanError("unsupported_pair", message.format(which, *map(language_name, pair)))
