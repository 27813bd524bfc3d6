"""LibreTranslate's protocol, served under /libretranslate."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from dragoman.api import openapi
from dragoman.api.auth import Keys, key_in_header
from dragoman.api.compat.common import CompatAdapter, ErrorFormat, Fields, get_choice, get_string, translated_reply
from dragoman.api.direct_route import DirectRoute
from dragoman.errors import DragomanError
from dragoman.pipeline.rate_limit import Caller
from dragoman.schemas import TranslationRequest
from dragoman_model.decoding.interface import MAX_BEAM

PREFIX = "/libretranslate"
ERROR_FORMAT = ErrorFormat((PREFIX,), "error", {401: 403, 413: 400, 415: 400, 422: 400}, {"text": "q"})
ALIASES = {"zt": "zh-Hant", "pb": "pt-BR"}  # LibreTranslate's own codes, as its clients send them
CODES = {"zh": "zh-Hans"}  # as they expect them in replies
SHORT_CODES = {"zh-Hant": "zt"}  # as they expect them in /frontend/settings
KEY_ADVICE = "Send it in the field 'api_key'."


def libretranslate_routes(adapter: CompatAdapter, keys: Keys) -> APIRouter:
    errors = openapi.compat_errors("error")
    router = APIRouter(prefix=PREFIX, tags=["LibreTranslate"], responses=errors, route_class=DirectRoute)
    pipeline = adapter.pipeline

    async def authenticate_before_body(request: Request) -> Caller | None:
        """Return the caller if the query or a header has the key. Most clients put it in the body; then return None."""
        key, token = adapter.read_query(request).get("api_key"), key_in_header(request, "bearer")
        key = key or (keys.find(token) and token)  # another token may be a proxy's
        return await authenticate(key) if key or not keys.are_required else None

    async def authenticate(key: object) -> Caller:
        if keys.are_required and not key:
            raise DragomanError("unauthorized", f"The key is missing. {KEY_ADVICE}", status=400)
        caller = keys.require(key, KEY_ADVICE)
        await pipeline.core.check_rate(caller)
        return caller

    @router.post("/translate", **openapi.compat_route(q="The house is wonderful.", source="auto", target="de"))
    async def translate(request: Request) -> Response:
        """Translate `q` from `source` to `target`. The fields may come as JSON, as a form or in the query."""
        caller = await authenticate_before_body(request)
        async with adapter.read(request, is_authenticated=bool(caller)) as (fields, body):
            context = body.context_for(caller or await authenticate(fields.get("api_key")))
            translations, routes = await adapter.translate(request, _to_native_fields(fields), context)
        columns: dict[str, list[Any]] = {"translatedText": [translation.text for translation in translations]}
        if fields["source"].lower() == "auto":
            columns["detectedLanguage"] = [_describe_detection(route.source, route.probability) for route in routes]
        if _get_alternatives(fields):
            columns["alternatives"] = [[other.text for other in best.alternatives] for best in translations]
        is_list = isinstance(fields["q"], list)
        reply = columns if is_list else {name: values[0] for name, values in columns.items()}
        return translated_reply(reply, translations)

    @router.post("/detect", **openapi.compat_route(q="The house is wonderful."))
    async def detect(request: Request) -> list[dict[str, Any]]:
        """List the likeliest languages of `q`, served or not. The texts of an array are judged together."""
        caller = await authenticate_before_body(request)
        async with adapter.read(request, is_authenticated=bool(caller)) as (fields, body):
            context = body.context_for(caller or await authenticate(fields.get("api_key")))
            texts = TranslationRequest.parse({"text": _get_text(fields), "target": ""}).texts
            guesses = await pipeline.detect(texts, context)
        detected = [_describe_detection(guess.language, guess.probability) for guess in guesses]
        return detected or [_describe_detection("en", 0)]

    @router.post("/languages", include_in_schema=False)  # as Argos Translate asks
    @router.get("/languages")
    async def languages() -> list[dict[str, Any]]:
        return [
            {"code": _rename(language.code), "name": language.name, "targets": list(map(_rename, language.targets))}
            for language in pipeline.registry.languages
        ]

    @router.get("/frontend/settings")
    async def settings() -> dict[str, Any]:
        names = {language.code: language.name for language in pipeline.registry.languages}
        first_pair = next(iter(pipeline.registry.pairs))
        source, target = ({"code": SHORT_CODES.get(code, code), "name": names[code]} for code in first_pair)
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
        await pipeline.check_health()
        return {"status": "ok"}

    @router.post("/translate_file", include_in_schema=False)
    @router.get("/download_file/{name:path}", include_in_schema=False)
    async def refuse_files() -> None:
        message = "Dragoman stores no files. Send it to POST /translate/file, which replies with its translation."
        raise DragomanError("not_stored", message, status=403)

    @router.post("/suggest", include_in_schema=False)
    async def refuse_suggestions() -> None:
        message = "Dragoman stores no suggestions. For fixed terms, use 'glossary' in POST /translate, or --glossary."
        raise DragomanError("not_stored", message, status=403)

    return router


def _to_native_fields(fields: Fields) -> Fields:
    text, source, target = _get_text(fields), get_string(fields, "source"), get_string(fields, "target")
    format, alternatives = get_choice(fields, "format", ("text", "html")), _get_alternatives(fields)
    return {
        "text": text,
        "source": ALIASES.get(source.lower(), source),
        "target": ALIASES.get(target.lower(), target),
        "format": format,
        "alternatives": alternatives if format == "text" else 0,
    }


def _get_text(fields: Fields) -> object:
    if fields.get("q") in (None, "", []):
        raise DragomanError("missing_field", "The field 'q' is required, and must not be empty.")
    return fields["q"]


def _get_alternatives(fields: Fields) -> int:
    given = fields.get("alternatives") or 0
    if not isinstance(given, str | int) or not re.fullmatch(r"\s*[-+]?[0-9]{1,9}\s*", str(given)):
        raise DragomanError("invalid_field", "The field 'alternatives' must be a whole number.")
    return min(max(int(given), 0), MAX_BEAM - 1)


def _describe_detection(language: str, probability: float) -> dict[str, Any]:
    return {"confidence": float(round(100 * min(probability, 1))), "language": _rename(language)}


def _rename(language: str) -> str:
    return CODES.get(language, language)
