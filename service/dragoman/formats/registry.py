"""Opening a text or a file of any format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from dragoman.errors import DragomanError
from dragoman.formats.base import Document, DocumentOptions, TextDocument, check_characters, check_markup
from dragoman.formats.encoding import decode
from dragoman.formats.markup.html import Html
from dragoman.formats.markup.markdown import Markdown
from dragoman.formats.markup.xml import Xml, XmlFragment
from dragoman.formats.markup.xml_tree import DECLARED_ENCODING
from dragoman.formats.messages.po import DECLARED_CHARSET, Po
from dragoman.formats.office.docx import Docx
from dragoman.formats.plain import PlainText, WrappedText
from dragoman.formats.subtitles.cues import Srt, WebVtt

IN_HTML = re.compile(
    r"""(?:<meta\s[^>]{0,200}?charset|<\?xml[^>]{0,200}?encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)
TEXT_FORMATS: dict[str, tuple[type[TextDocument], re.Pattern[str] | None]] = {  # with what declares their encoding
    "text": (PlainText, None),
    "wrapped": (WrappedText, None),
    "html": (Html, IN_HTML),
    "xml": (Xml, DECLARED_ENCODING),
    "markdown": (Markdown, None),
    "srt": (Srt, None),
    "vtt": (WebVtt, None),
    "po": (Po, DECLARED_CHARSET),
}


def open_texts(texts: Sequence[str], format: str, options: DocumentOptions) -> list[TextDocument]:
    """The limits are for all of them together."""
    kind = XmlFragment if format == "xml" else TEXT_FORMATS[format][0]
    check_markup(sum(map(kind.count_markup, texts)), options)
    documents, characters = [], 0
    for index, text in enumerate(texts):
        try:
            documents.append(kind(text, options))
            characters += documents[-1].characters
            check_characters(characters, options)
        except DragomanError as error:
            raise error.reworded(f"Text {index}: " * (len(texts) > 1) + error.message, "text") from None
    return documents


def open_file(data: bytes, format: str, options: DocumentOptions) -> tuple[Document, Callable[[str], bytes]]:
    """The document, and how to save its text."""
    try:
        return (Docx(data, options), str.encode) if format == "docx" else _open_text_file(data, format, options)
    except DragomanError as error:
        raise error.reworded(error.message, "file") from None


def _open_text_file(data: bytes, format: str, options: DocumentOptions) -> tuple[Document, Callable[[str], bytes]]:
    kind, declaration = TEXT_FORMATS[format]
    decoded = decode(data, declaration)
    if format == "po" and decoded.encoding == "utf-8":
        decoded = replace(decoded, mark=b"")  # which gettext cannot read
    document = kind(decoded.text, options)
    document.charset = decoded.charset
    if decoded.is_guess:
        document.warnings.append(("encoding_guessed", None))
    return document, decoded.encode
