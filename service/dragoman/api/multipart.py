"""A form with a file, read in memory. Starlette's own parser would write large uploads to disk."""

import json
import logging
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from dragoman.api.body import without_repeats
from dragoman.errors import DragomanError, quoted
from dragoman.schemas import Upload

MOST_PARTS = 20
LONGEST_FIELD = 5_000_000  # bytes: a glossary at its limits
EXAMPLE = "curl -F file=@letter.docx -F target=de"
# Browsers and curl write these three so in a file's name, and leave any other % as it is.
ESCAPED_IN_A_NAME = re.compile("%22|%0D|%0A")
ENCODED_NAME = re.compile(rb"filename\*=(?i:utf-8)'[\w-]*'([^;\s]+)")

logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its warnings quote the body


@dataclass
class _Part:
    headers: bytearray = field(default_factory=bytearray)
    content: bytearray = field(default_factory=bytearray)


def read_form(content_type: str, body: bytearray) -> tuple[Upload, dict[str, Any]]:
    """The file, and the other fields. One that is empty, as a web form sends it, counts as not given."""
    fields = without_repeats([_named(part) for part in _parts(content_type, body, MOST_PARTS)])
    if "file" not in fields:
        raise DragomanError("missing_field", f"The field 'file' is required, as in: {EXAMPLE}", "file")
    filename, content = fields.pop("file")
    if filename is None and "format" not in fields:
        message = f"The field 'file' is a text, and not a file with a name. Set 'format', or send it as in: {EXAMPLE}"
        raise DragomanError("invalid_field", message, "file")
    values = {name: _value(name, content) for name, (_, content) in fields.items() if content}
    return Upload(filename or "", bytes(content)), values


def text_parts(content_type: str, body: bytearray, most: int) -> list[tuple[str, str]]:
    """Without its files."""
    parts = map(_named, _parts(content_type, body, most))
    return [(name, _text(name, content)) for name, (filename, content) in parts if name != "file" or not filename]


def _parts(content_type: str, body: bytearray, most: int) -> list[_Part]:
    kind, options = parse_options_header(content_type)
    if kind.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise DragomanError("malformed_request", f"The body must be multipart/form-data, as from: {EXAMPLE}")
    parts: list[_Part] = []
    ends: list[bool] = []

    def begin() -> None:
        parts.append(_Part())
        if len(parts) > most:
            raise DragomanError("malformed_request", f"The form has more than {most:,} parts.")

    def add_header(data: bytes, start: int, end: int) -> None:
        parts[-1].headers += data[start:end]

    try:
        MultipartParser(
            options[b"boundary"],
            {
                "on_part_begin": begin,
                "on_header_field": add_header,
                "on_header_value": add_header,
                "on_header_end": lambda: parts[-1].headers.extend(b"\n"),
                "on_part_data": lambda data, start, end: parts[-1].content.extend(data[start:end]),
                "on_end": lambda: ends.append(True),
            },
        ).write(bytes(body))
    except FormParserError:
        ends.clear()
    if not ends:
        raise DragomanError("malformed_request", "The form is cut short, or its boundary is not the header's.")
    return parts


def _named(part: _Part) -> tuple[str, tuple[str | None, bytearray]]:
    found = re.search(rb"(?im)^content-disposition(.*)", part.headers)
    disposition = bytes(found[1]) if found else b""
    options = parse_options_header(disposition)[1]
    filename = None
    if encoded := ENCODED_NAME.search(disposition):
        filename = unquote(encoded[1].decode("latin-1"))
    elif b"filename" in options:
        filename = ESCAPED_IN_A_NAME.sub(lambda each: unquote(each[0]), options[b"filename"].decode(errors="replace"))
    return options.get(b"name", b"").decode(errors="replace"), (filename, part.content)


def _value(name: str, content: bytearray) -> Any:
    if len(content) > LONGEST_FIELD:
        raise DragomanError("body_too_large", f"The field {quoted(name)} is past {LONGEST_FIELD:,} bytes.", name[:60])
    text = _text(name, content).removeprefix("\ufeff")
    try:
        return json.loads(text, object_pairs_hook=without_repeats) if name == "glossary" else text
    except (ValueError, RecursionError):
        message = """The field 'glossary' must be JSON, such as {"ticket": "Vorgang"}."""
        raise DragomanError("invalid_field", message, name) from None


def _text(name: str, content: bytearray) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise DragomanError("invalid_field", f"The field {quoted(name)} must be UTF-8 text.", name[:60]) from None
