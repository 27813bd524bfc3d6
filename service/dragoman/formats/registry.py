"""Opening a text or a file with the parser for its format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from dragoman.errors import DragomanError
from dragoman.formats import base, plain
from dragoman.formats.base import Document, DocumentOptions, TextDocument
from dragoman.formats.epub import Epub
from dragoman.formats.markup import html, markdown, xml, xml_tree
from dragoman.formats.messages import po
from dragoman.formats.office.docx import Docx
from dragoman.formats.subtitles import cues
from dragoman.formats.zipped_document import ZippedDocument

# Each format's parser, and the pattern of its encoding declaration.
TEXT_FORMATS: dict[str, tuple[type[TextDocument], re.Pattern[str] | None]] = {
    "text": (plain.PlainText, None),
    "wrapped": (plain.WrappedText, None),
    "html": (html.Html, html.DECLARED_ENCODING),
    "xml": (xml.Xml, xml_tree.DECLARED_ENCODING),
    "markdown": (markdown.Markdown, None),
    "srt": (cues.Srt, None),
    "vtt": (cues.WebVtt, None),
    "po": (po.Po, po.DECLARED_ENCODING),
}
ZIPPED_FORMATS: dict[str, type[ZippedDocument]] = {
    "docx": Docx,
    "epub": Epub,
}


def open_texts(texts: Sequence[str], format: str, options: DocumentOptions) -> list[TextDocument]:
    """Parse the texts of one request. The limits apply to all of them together."""
    parser = xml.XmlFragment if format == "xml" else TEXT_FORMATS[format][0]
    base.check_markup(sum(map(parser.count_markup, texts)), options)
    documents, character_count, markup_count = [], 0, 0
    for index, text in enumerate(texts):
        try:
            documents.append(parser(text, options))
            character_count += documents[-1].character_count
            markup_count += documents[-1].markup_count  # which parsing may have raised
            base.check_characters(character_count, options)
            base.check_markup(markup_count, options)
        except DragomanError as error:
            raise error.reworded(f"Text {index}: {error}" if len(texts) > 1 else error.message, "text") from None
    return documents


def open_file(content: bytes, format: str, options: DocumentOptions) -> tuple[Document, Callable[[str], bytes]]:
    """Parse a file. Returns the document, and the function that encodes its translation if that is text."""
    try:
        if format in ZIPPED_FORMATS:
            return ZIPPED_FORMATS[format](content, options), str.encode
        parser, declaration = TEXT_FORMATS[format]
        decoded = base.decode_document(content, declaration)
        document = parser(decoded.text, options)
    except DragomanError as error:
        raise error.reworded(error.message, "file") from None
    document.charset, document.guessed_encoding = decoded.charset, decoded.guessed_encoding
    if format == "po" and decoded.encoding == "utf-8":
        decoded = replace(decoded, mark=b"")  # gettext cannot read a byte order mark
    return document, decoded.encode
