"""Opening a text or a file with the parser for its format."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from dragoman.errors import DragomanError
from dragoman.formats import base, plain
from dragoman.formats.base import Document, DocumentOptions, TextDocument
from dragoman.formats.messages.icu import find_selector_in_text
from dragoman.text.encoding import Decoded

# Each format's parser. It is imported when it is first needed, since all of them together would slow every start.
PARSERS = {
    "text": "plain:PlainText",
    "wrapped": "plain:WrappedText",
    "html": "markup.html:Html",
    "xml": "markup.xml:Xml",
    "markdown": "markup.markdown:Markdown",
    "srt": "subtitles.srt:Srt",
    "vtt": "subtitles.webvtt:WebVtt",
    "ass": "subtitles.ass:Ass",
    "po": "messages.po:Po",
    "json": "messages.json_file:Json",
    "yaml": "messages.yaml_file:Yaml",
    "properties": "messages.properties:Properties",
    "android": "messages.android:Android",
    "strings": "messages.apple:AppleStrings",
    "xliff": "messages.xliff:Xliff",
    "docx": "office.docx:Docx",
    "pptx": "office.pptx:Pptx",
    "xlsx": "office.xlsx:Xlsx",
    "odf": "opendocument.odf:OpenDocument",
    "epub": "epub:Epub",
}
ICU_TEXT, XML_FRAGMENT = "messages.icu_text:IcuText", "markup.xml:XmlFragment"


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
        parser = _load_parser(PARSERS[format])
        if not issubclass(parser, TextDocument):  # it is zipped, and decodes its own parts
            return parser(content, options), str.encode
        decoded = base.decode_document(content, parser.ENCODING_DECLARATION)
        if format == "properties" and decoded.guessed_encoding:  # Java reads what is not Unicode as Latin-1
            decoded = Decoded(content.decode("latin-1"), "latin-1", b"", None, None)
        if format == "text" and find_selector_in_text(decoded.text):
            parser = _load_parser(ICU_TEXT)
        document = parser(decoded.text, options)
    except DragomanError as error:
        raise error.reworded(error.message, "file") from None
    document.charset, document.guessed_encoding = decoded.charset, decoded.guessed_encoding
    document.encoding = decoded.encoding
    if format == "po" and decoded.encoding == "utf-8":
        decoded = replace(decoded, mark=b"")  # gettext cannot read a byte order mark
    return document, decoded.encode


def _choose_text_parser(text: str, format: str) -> type[TextDocument]:
    name = XML_FRAGMENT if format == "xml" else ICU_TEXT if format == "text" else PARSERS[format]
    parser: type[TextDocument] = _load_parser(name)
    # Plain texts are read as documents only if some of them have ICU's branches.
    return plain.WholeText if format == "text" and not find_selector_in_text(text) else parser


def _load_parser(name: str) -> Any:
    return resolve_name(f"dragoman.formats.{name}")
