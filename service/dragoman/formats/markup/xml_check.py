"""Checking that XML is well-formed. Expat is never shown a custom entity, so it cannot expand or fetch one."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat

from dragoman.formats.markup.entities import ILLEGAL_XML_CHARACTERS

CUSTOM_ENTITY_START = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(?=[^\W\d][\w.:-]{0,200}+;)")
LEADING_SPACE = re.compile(r"\s*+")
CHUNK_CHARACTERS = 1 << 20
MARGIN_CHARACTERS = 256  # more than the longest reference
MUST_BE_CHECKED = ("<", ">", "&", '"', "'", *ILLEGAL_XML_CHARACTERS, "--")  # quicker to find than with a pattern


class XmlError(NamedTuple):
    offset: int
    cause: str


def find_error(source: str, *, is_fragment: bool) -> XmlError | None:
    """Return the first error in a document, or in a fragment, which needs no single root element."""
    # Expat refuses the blank line that people leave before <?xml.
    start = space.end() if not is_fragment and (space := LEADING_SPACE.match(source)) else 0
    opening, closing = (b"<r>", b"</r>") if is_fragment else (b"", b"")
    parser = expat.ParserCreate("utf-8")  # with no handlers, so that it makes no Python objects
    try:
        parser.Parse(opening)
        for _, utf8 in _encode_chunks(source, start):
            parser.Parse(utf8)
        parser.Parse(closing, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if cause == expat.errors.XML_ERROR_NO_MEMORY:
            raise MemoryError from None
        return XmlError(_find_offset(source, start, max(0, parser.ErrorByteIndex - len(opening))), cause)
    return None


def _encode_chunks(source: str, start: int) -> Iterator[tuple[int, bytes]]:
    """Yield what Expat is shown, in chunks, each with its offset in the source.

    Expat holds a whole comment or attribute in memory, and may read it again with every chunk. So where a whole chunk
    has no syntax and no illegal character, as in embedded data, it is shown only that chunk's two ends.
    """
    for offset in range(start, len(source), CHUNK_CHARACTERS):
        chunk = source[offset : offset + CHUNK_CHARACTERS + MARGIN_CHARACTERS]
        if len(chunk) > CHUNK_CHARACTERS and not any(string in chunk for string in MUST_BE_CHECKED):
            tail = CHUNK_CHARACTERS - MARGIN_CHARACTERS
            yield offset, chunk[:MARGIN_CHARACTERS].removesuffix("-").encode()  # lest the two ends make "--"
            yield offset + tail, chunk[tail:CHUNK_CHARACTERS].encode()
        else:
            yield offset, (CUSTOM_ENTITY_START.sub("_", chunk) if "&" in chunk else chunk)[:CHUNK_CHARACTERS].encode()


def _find_offset(source: str, start: int, byte_index: int) -> int:
    """Convert an index into the bytes that Expat was shown to an offset in the source."""
    for offset, utf8 in _encode_chunks(source, start):
        if byte_index < len(utf8):
            return offset + len(utf8[:byte_index].decode(errors="ignore"))
        byte_index -= len(utf8)
    return len(source)
