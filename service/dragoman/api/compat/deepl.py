"""DeepL's protocol, version 2. Its client retries every 5xx, and cannot read FastAPI's own errors."""

from typing import Any

from fastapi import APIRouter, Request, Response

from dragoman.api import openapi
from dragoman.api.auth import Keys, key_in_header
from dragoman.api.compat.common import Asked, Dialect, Door, Fields, one_of, one_string, translated_reply
from dragoman.errors import DragomanError
from dragoman.formats.base import Hints
from dragoman.pipeline.rate_limit import Caller
from dragoman.schemas import tag_names
from dragoman.text.languages import language_name

DIALECT = Dialect(
    ("/v2", "/v3"),
    "message",
    {401: 403, 415: 400, 422: 400},
    {"source": "source_lang", "target": "target_lang", "format": "tag_handling"},
)
KEY_ADVICE = "Send 'Authorization: DeepL-Auth-Key KEY'."
LONGEST_BODY_WITH_A_KEY = 128 * 1024  # DeepL's own limit, which older clients that send auth_key keep to
NO_QUOTA = 10**12
GLOSSARIES = "Dragoman stores no glossaries. Use 'glossary' in POST /translate, or serve --glossary FROM:TO=FILE."
DOCUMENTS = "Dragoman stores no documents. Send the file to POST /translate/file, which replies with its translation."
CANNOT_HONOUR = {
    "glossary_id": GLOSSARIES,
    "glossary_ids": GLOSSARIES,
    "style_id": "Dragoman has no style rules.",
    "custom_instructions": "Dragoman's models take no instructions.",
    "translation_memory_id": "Dragoman has no translation memories.",
}
# The client refuses EN and PT as targets. A model has one variety, whichever is asked for.
VARIANTS = {
    "en": {"EN-GB": "English (British)", "EN-US": "English (American)"},
    "pt": {"PT-BR": "Portuguese (Brazilian)", "PT-PT": "Portuguese (European)"},
    "zh": {"ZH": "Chinese (simplified)", "ZH-HANS": "Chinese (simplified)"},
}
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


def deepl_routes(door: Door, keys: Keys) -> APIRouter:
    router, pipeline = APIRouter(tags=["DeepL"], responses=openapi.foreign_errors(DIALECT.key)), door.pipeline

    async def caller_of(request: Request) -> Caller:
        key = key_in_header(request, "deepl-auth-key", "bearer") or door.query(request).get("auth_key")
        length = request.headers.get("content-length", "")
        if keys.are_required and not key and length.isdecimal() and int(length) <= LONGEST_BODY_WITH_A_KEY:
            async with pipeline.time_limit():
                await door.bodies.keep(request)
                async with door.fields(request) as fields:
                    key = fields.get("auth_key")
        return keys.caller(key, KEY_ADVICE)

    @router.get("/v2/translate", include_in_schema=False)
    @router.post("/v2/translate", **openapi.foreign({"text": ["The house is wonderful."], "target_lang": "DE"}))
    async def translate(request: Request) -> Response:
        """`text`, `target_lang`, `source_lang`, `split_sentences`, `tag_handling` and more, as JSON or a form."""
        caller = await caller_of(request)
        caller.check()
        fields, translations, _ = await door.translate(
            request, lambda fields: Asked(caller, _native(fields), _hints(fields))
        )
        texts = fields["text"] if isinstance(fields["text"], list) else [fields["text"]]
        model = {"model_type_used": "latency_optimized"} if fields.get("model_type") else {}
        results = [
            {
                "detected_source_language": _source_code(each.source),
                "text": each.text,
                "billed_characters": len(text),
                **model,
            }
            for text, each in zip(texts, translations, strict=True)
        ]
        return translated_reply({"translations": results}, translations)

    @router.post("/v2/languages", include_in_schema=False)
    @router.get("/v2/languages")
    async def languages(request: Request) -> list[dict[str, Any]]:
        """The sources, or with `type=target` the targets."""
        await caller_of(request)
        async with pipeline.time_limit(), door.fields(request) as fields:
            kind = one_of(fields, "type", ("source", "target"))
        sources, targets = (sorted(set(side)) for side in zip(*pipeline.catalog.models_by_pair, strict=True))
        if kind == "source":
            return [
                {"language": code, "name": language_name(code.lower())}
                for code in dict.fromkeys(map(_source_code, sources))
            ]
        return [
            {"language": code, "name": name, "supports_formality": False}
            for target in targets
            for code, name in VARIANTS.get(target, {target.upper(): language_name(target)}).items()
        ]

    @router.post("/v2/usage", include_in_schema=False)
    @router.get("/v2/usage")
    async def usage(request: Request) -> dict[str, int]:
        """What this key has sent to this server since it started. There is no quota."""
        return {"character_count": (await caller_of(request)).characters_sent, "character_limit": NO_QUOTA}

    @router.get("/v2/glossary-language-pairs", include_in_schema=False)
    async def glossary_pairs(request: Request) -> dict[str, list[None]]:
        """No error, since Weblate asks before it translates anything."""
        await caller_of(request)
        return {"supported_languages": []}

    def refuse(path: str, message: str) -> None:
        @router.api_route(path + "{rest:path}", methods=METHODS, include_in_schema=False)
        async def refusal(request: Request) -> None:
            await caller_of(request)
            raise DragomanError("not_stored", message, status=400)

    refuse("/v2/glossaries", GLOSSARIES)
    refuse("/v3/glossaries", GLOSSARIES)
    refuse("/v2/document", DOCUMENTS)
    return router


def _native(fields: Fields) -> Fields:
    for name, reason in CANNOT_HONOUR.items():
        if fields.get(name):
            raise DragomanError("invalid_field", f"The field {name!r} cannot be honoured. {reason}")
    if one_of(fields, "formality", ("default", "prefer_more", "prefer_less", "more", "less")) in ("more", "less"):
        message = (
            "The field 'formality' cannot be honoured: no model here has a choice. Use prefer_more or prefer_less."
        )
        raise DragomanError("invalid_field", message)
    if fields.get("text") in (None, []):
        raise DragomanError("missing_field", "The field 'text' is required.")
    markup = one_of(fields, "tag_handling", ("", "xml", "html"))
    splitting = _splitting(fields)
    return {
        "text": fields["text"],
        "source": one_string(fields, "source_lang", "auto"),
        "target": one_string(fields, "target_lang"),
        "split_sentences": splitting != "0",
        "format": markup or ("wrapped" if splitting == "nonewlines" else "text"),
        "ignore_tags": fields.get("ignore_tags") if markup else None,
    }


def _splitting(fields: Fields) -> str:
    is_html = one_string(fields, "tag_handling", "").lower() == "html"
    return _switch(fields, "split_sentences", ("nonewlines", "1", "0") if is_html else ("1", "0", "nonewlines"))


def _hints(fields: Fields) -> Hints:
    def tags(name: str) -> list[str]:
        try:
            return tag_names(fields.get(name))
        except ValueError as error:
            raise DragomanError("invalid_field", f"The field {name!r} {error}.") from None

    return Hints(
        lines_end_sentences=_splitting(fields) == "1",
        blocks=set(tags("splitting_tags")),
        inlines=set(tags("non_splitting_tags")),
        finds_blocks=_switch(fields, "outline_detection", ("1", "0", "true", "false")) in ("1", "true"),
    )


def _switch(fields: Fields, name: str, choices: tuple[str, ...]) -> str:
    """Some clients send a number or a boolean."""
    value = fields.get(name)
    return one_of({name: str(int(value)) if isinstance(value, int) else value}, name, choices)


def _source_code(language: str) -> str:
    return language.partition("-")[0].upper()
