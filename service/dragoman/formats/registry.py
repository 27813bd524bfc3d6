"""Opening a text or a file with the parser for its format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from dragoman.errors import DragomanError
from dragoman.formats import base, plain
from dragoman.formats.base import Document, DocumentOptions, TextDocument
from dragoman.formats.epub import Epub
from dragoman.formats.markup import html, markdown, xml, xml_tree
from dragoman.formats.messages import android, apple, json_file, po, properties, xliff, yaml_file
from dragoman.formats.messages.icu import find_selector_in_text
from dragoman.formats.messages.icu_text import IcuText
from dragoman.formats.office.docx import Docx
from dragoman.formats.office.pptx import Pptx
from dragoman.formats.office.xlsx import Xlsx
from dragoman.formats.opendocument.odf import OpenDocument
from dragoman.formats.subtitles import ass, srt, webvtt
from dragoman.formats.zipped_document import ZippedDocument
from dragoman.text.encoding import Decoded

# Each format's parser, and the pattern of its encoding declaration.
TEXT_FORMATS: dict[str, tuple[type[TextDocument], re.Pattern[str] | None]] = {
    "text": (plain.PlainText, None),
    "wrapped": (plain.WrappedText, None),
    "html": (html.Html, html.DECLARED_ENCODING),
    "xml": (xml.Xml, xml_tree.DECLARED_ENCODING),
    "markdown": (markdown.Markdown, None),
    "srt": (srt.Srt, None),
    "vtt": (webvtt.WebVtt, None),
    "ass": (ass.Ass, None),
    "po": (po.Po, po.DECLARED_ENCODING),
    "json": (json_file.Json, None),
    "yaml": (yaml_file.Yaml, None),
    "properties": (properties.Properties, None),
    "android": (android.Android, xml_tree.DECLARED_ENCODING),
    "strings": (apple.AppleStrings, None),
    "xliff": (xliff.Xliff, xml_tree.DECLARED_ENCODING),
}
ZIPPED_FORMATS: dict[str, type[ZippedDocument]] = {
    "docx": Docx,
    "pptx": Pptx,
    "xlsx": Xlsx,
    "odf": OpenDocument,
    "epub": Epub,
}


def open_texts(texts: Sequence[str], format: str, options: DocumentOptions) -> list[TextDocument]:
    """Parse the texts of one request. The limits apply to all of them together."""
    parsers = [_choose_text_parser(text, format) for text in texts]
    base.check_markup(sum(parser.count_markup(text) for parser, text in zip(parsers, texts, strict=True)), options)
    documents, character_count, markup_count = [], 0, 0
    for index, text in enumerate(texts):
        try:
            documents.append(parsers[index](text, options))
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
        if format == "properties" and decoded.guessed_encoding:  # Java reads what is not Unicode as Latin-1
            decoded = Decoded(content.decode("latin-1"), "latin-1", b"", None, None)
        document = (IcuText if format == "text" and find_selector_in_text(decoded.text) else parser)(
            decoded.text, options
        )
    except DragomanError as error:
        raise error.reworded(error.message, "file") from None
    document.charset, document.guessed_encoding = decoded.charset, decoded.guessed_encoding
    document.encoding = decoded.encoding
    if format == "po" and decoded.encoding == "utf-8":
        decoded = replace(decoded, mark=b"")  # gettext cannot read a byte order mark
    return document, decoded.encode


def _choose_text_parser(text: str, format: str) -> type[TextDocument]:
    if format == "text":  # plain texts are read as documents only if some of them have ICU's branches
        return IcuText if find_selector_in_text(text) else plain.WholeText
    return xml.XmlFragment if format == "xml" else TEXT_FORMATS[format][0]
