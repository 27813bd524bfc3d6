"""What one request may ask for, whatever else the server is doing."""

from collections.abc import Sequence

from dragoman.errors import DragomanError
from dragoman.formats.base import DocumentOptions
from dragoman.schemas import FileRequest, TranslationRequest
from dragoman.settings import Settings


def check_options(limits: Settings, request: TranslationRequest | FileRequest, kind: str) -> None:
    if (terms := len(request.glossary)) > (limit := limits.max_glossary_terms):
        message = f"The glossary has {terms:,} terms, and the limit is {limit:,}. Send those that the text needs."
        raise DragomanError("too_many_terms", message, "glossary")
    if request.ignore_tags and kind not in ("html", "xml", "markdown"):
        raise DragomanError("invalid_field", f"There are no tags to ignore in the format {kind}.", "ignore_tags")


def document_options(limits: Settings, request: TranslationRequest | FileRequest) -> DocumentOptions:
    return DocumentOptions(
        limits.max_characters, limits.max_depth, limits.max_markup, limits.max_unpacked, set(request.ignore_tags)
    )


def check_size(limits: Settings, texts: Sequence[str]) -> None:
    if len(texts) > limits.max_texts:
        message = f"There are {len(texts):,} texts, and the limit is {limits.max_texts:,}. Send them in parts."
        raise DragomanError("too_many_texts", message, "text")
    if (characters := sum(map(len, texts))) > limits.max_characters:
        message = (
            f"The text has {characters:,} characters, and the limit is {limits.max_characters:,}. Send it in parts."
        )
        raise DragomanError("text_too_long", message, "text")
