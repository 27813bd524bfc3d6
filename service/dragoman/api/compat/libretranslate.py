"""LibreTranslate's protocol."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from dragoman.api import openapi
from dragoman.api.auth import Keys, key_in_header
from dragoman.api.compat.common import Asked, Dialect, Door, Fields, one_of, one_string, translated_reply
from dragoman.errors import DragomanError
from dragoman.pipeline.rate_limit import Caller
from dragoman.schemas import TranslationRequest
from dragoman_model.decoding.interface import MAX_BEAM

PREFIX = "/libretranslate"
DIALECT = Dialect((PREFIX,), "error", {401: 403, 413: 400, 415: 400, 422: 400}, {"text": "q"})
ALIASES = {"zt": "zh-Hant", "pb": "pt-BR"}
CODES = {"zh": "zh-Hans"}
SHORT_CODES = {"zh-Hant": "zt"}
KEY_ADVICE = "Send it in the field 'api_key'."


def libretranslate_routes(door: Door, keys: Keys) -> APIRouter:
    router = APIRouter(prefix=PREFIX, tags=["LibreTranslate"], responses=openapi.foreign_errors(DIALECT.key))
    pipeline = door.pipeline

    def caller_before_the_body(request: Request) -> Caller | None:
        """Most clients put the key in the body, and then that must be read first."""
        key, token = door.query(request).get("api_key"), key_in_header(request, "bearer")
        key = key or (keys.find(token) and token)  # another token may be a proxy's
        return checked(key) if key or not keys.are_required else None

    def checked(key: object) -> Caller:
        if keys.are_required and not key:
            raise DragomanError("unauthorized", f"The key is missing. {KEY_ADVICE}", status=400)
        caller = keys.caller(key, KEY_ADVICE)
        caller.check()
        return caller

    @router.post("/translate", **openapi.foreign({"q": "The house is wonderful.", "source": "auto", "target": "de"}))
    async def translate(request: Request) -> Response:
        """`q`, `source`, `target`, `format`, `alternatives` and `api_key`, as JSON, a form or a query."""
        caller = caller_before_the_body(request)
        fields, translations, routes = await door.translate(
            request,
            lambda fields: Asked(caller or checked(fields.get("api_key")), _native(fields)),
            is_known=bool(caller),
        )
        columns: dict[str, list[Any]] = {"translatedText": [each.text for each in translations]}
        if fields["source"].lower() == "auto":
            columns["detectedLanguage"] = [_detected(route.source, route.probability) for route in routes]
        if _alternatives(fields):
            columns["alternatives"] = [[other.text for other in each.alternatives] for each in translations]
        is_list = isinstance(fields["q"], list)
        return translated_reply({name: each if is_list else each[0] for name, each in columns.items()}, translations)

    @router.post("/detect", **openapi.foreign({"q": "The house is wonderful."}))
    async def detect(request: Request) -> list[dict[str, Any]]:
        """The likeliest languages of `q`, served or not. The texts of an array are pooled."""
        caller = caller_before_the_body(request)
        async with pipeline.time_limit(), door.fields(request, is_known=bool(caller)) as fields:
            caller = caller or checked(fields.get("api_key"))
            texts = TranslationRequest.parse({"text": _text(fields), "target": ""}).texts
            found = await pipeline.detect(texts, caller)
        return [_detected(each.language, each.probability) for each in found] or [_detected("en", 0)]

    @router.post("/languages", include_in_schema=False)  # as Argos Translate asks
    @router.get("/languages")
    async def languages() -> list[dict[str, Any]]:
        return [
            {"code": _code(each.code), "name": each.name, "targets": list(map(_code, each.targets))}
            for each in pipeline.catalog.languages
        ]

    @router.get("/frontend/settings")
    async def settings() -> dict[str, Any]:
        names = {each.code: each.name for each in pipeline.catalog.languages}
        source, target = (
            {"code": SHORT_CODES.get(code, code), "name": names[code]}
            for code in next(iter(pipeline.catalog.models_by_pair))
        )
        return {
            "charLimit": pipeline.settings.max_characters,
            "frontendTimeout": 500,
            "apiKeys": keys.are_required,
            "keyRequired": keys.are_required,
            "suggestions": False,
            "filesTranslation": False,
            "supportedFilesFormat": [],
            "language": {"source": source, "target": target},
        }

    @router.head("/health", include_in_schema=False)
    @router.get("/health")
    async def health() -> dict[str, str]:
        pipeline.check_health()
        return {"status": "ok"}

    @router.post("/translate_file", include_in_schema=False)
    @router.get("/download_file/{name:path}", include_in_schema=False)
    async def refuse_files() -> None:
        message = "Dragoman stores no files. Send it to POST /translate/file, which replies with its translation."
        raise DragomanError("not_stored", message, status=403)

    @router.post("/suggest", include_in_schema=False)
    async def refuse_suggestions() -> None:
        message = (
            "Dragoman stores no suggestions. For fixed terms, use 'glossary' in POST /translate, or serve --glossary."
        )
        raise DragomanError("not_stored", message, status=403)

    return router


def _native(fields: Fields) -> Fields:
    text, source, target = _text(fields), one_string(fields, "source"), one_string(fields, "target")
    return {
        "text": text,
        "source": ALIASES.get(source.lower(), source),
        "target": ALIASES.get(target.lower(), target),
        "format": one_of(fields, "format", ("text", "html")),
        "alternatives": _alternatives(fields) * (one_of(fields, "format", ("text", "html")) == "text"),
    }


def _text(fields: Fields) -> object:
    if fields.get("q") in (None, "", []):
        raise DragomanError("missing_field", "The field 'q' is required, and must not be empty.")
    return fields["q"]


def _alternatives(fields: Fields) -> int:
    given = fields.get("alternatives") or 0
    if not isinstance(given, str | int) or not re.fullmatch(r"\s*[-+]?[0-9]{1,9}\s*", str(given)):
        raise DragomanError("invalid_field", "The field 'alternatives' must be a whole number.")
    return min(max(int(given), 0), MAX_BEAM - 1)


def _detected(language: str, probability: float) -> dict[str, Any]:
    return {"confidence": float(round(100 * min(probability, 1))), "language": _code(language)}


def _code(language: str) -> str:
    return CODES.get(language, language)
