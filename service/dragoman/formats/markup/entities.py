"""The syntax that HTML, XML and WebVTT share: character references, escaping, and the attributes of a tag."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from html import unescape
from typing import NamedTuple

from dragoman.formats.passage import Piece, Role
from dragoman.formats.writing import Escaper, respell
from dragoman.text.edits import Edited, Span

ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;"}
# Where &, < or > would be read as markup, and so must be escaped even if the source left it bare.
MUST_ESCAPE = re.compile(r"&(?=[#\w]|\Z)|<(?=[A-Za-z/!?]|\Z)|>(?<=\]\]>)|>(?<=-->)")
ILLEGAL_XML_CHARACTERS = [chr(code) for code in (*range(0x20), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n\r"]
ILLEGAL_IN_XML = re.compile(f"[{''.join(ILLEGAL_XML_CHARACTERS)}]")
REFERENCE = re.compile(r"&(?:#[0-9]{1,8}+;?|#[xX][0-9a-fA-F]{1,8}+;?|[A-Za-z][A-Za-z0-9]{1,31}+;?)")
TAG_NAME = re.compile(r"</?[^\s/>]*+")
ATTRIBUTE_NAME = r"[^\s/>][^\s/>=]*+"
ATTRIBUTE = re.compile(
    rf"""({ATTRIBUTE_NAME})(?:\s*+=\s*+(?:"(?P<double>[^"]*+)"|'(?P<single>[^']*+)'|(?P<bare>[^\s>]*+)))?""", re.ASCII
)
UNUSED_ATTRIBUTE = rf"""{ATTRIBUTE_NAME}(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""  # the same, with no groups
QUOTES = {"double": '"', "single": "'", "bare": ""}

TextParser = Callable[[int, int], Iterable[Piece]]  # makes the pieces of the source between two offsets


class Attribute(NamedTuple):
    name: str
    value: str  # as written, with its escapes
    span: Span  # of the value
    quote: str


def find_attributes(source: str, tag: Span, names: tuple[str, ...] = ()) -> Iterator[Attribute]:
    """Yield those attributes of a tag that have a value. The parsers find tags, but give no offsets inside them.

    If `names` are given, only attributes with those names, in any case, are read.
    """
    pattern, start = _compile_attribute_search(names), _skip_tag_name(source, tag)
    while match := pattern.match(source, start, tag[1]):
        if (group := match.lastgroup) is not None:
            yield Attribute(match[1], match[group], match.span(group), QUOTES[group])
        start = match.end()


def find_names(source: str, tag: Span) -> Iterator[str]:
    """Yield the names of all of a tag's attributes, with a value or without, in lower case."""
    return (match[1].lower() for match in ATTRIBUTE.finditer(source, _skip_tag_name(source, tag), tag[1]))


def _skip_tag_name(source: str, tag: Span) -> int:
    name = TAG_NAME.match(source, *tag)
    return name.end() if name else tag[1]


@lru_cache
def _compile_attribute_search(names: tuple[str, ...]) -> re.Pattern[str]:
    """Compile a pattern that passes over other attributes, and captures the next with one of these names, or any."""
    other = rf"|(?!(?i:{'|'.join(map(re.escape, names))})(?![^\s/>=])){UNUSED_ATTRIBUTE}" if names else ""
    return re.compile(rf"(?:[\s/>]++{other})*+{ATTRIBUTE.pattern}", re.ASCII)


def parse_references(source: str, span: Span, parse_text: TextParser) -> Iterator[Piece]:
    """Yield the pieces of text that has character references but no tags. `parse_text` takes what lies between."""
    start, end = span
    for match in REFERENCE.finditer(source, start, end):
        if (text := unescape(match[0])) != match[0]:
            yield from parse_text(start, match.start())
            yield reference_piece(*match.span(), text)
            start = match.end()
    yield from parse_text(start, end)


def reference_piece(start: int, end: int, text: str) -> Piece:
    return Piece(Role.SPACE, start, end) if text in (" ", "\t", "\r", "\n") else Piece(Role.TEXT, start, end, text)


def make_escaper(spellings: Mapping[str, str], quote: str = "") -> Escaper:
    """Return a function that escapes text. Where it is safe, it writes each character as `spellings` says."""
    spellings = {character: ESCAPES[character] for character in "&<>"} | dict(spellings)
    table = {character: spelling for character, spelling in spellings.items() if character != spelling}
    if quote:
        table.setdefault(quote, ESCAPES[quote])

    def escape(text: str) -> Edited:
        forced = {match.start(): table.get(match[0], ESCAPES[match[0]]) for match in MUST_ESCAPE.finditer(text)}
        return respell(text, table, forced)

    return escape


def replace_illegal_xml(text: str) -> str:
    return ILLEGAL_IN_XML.sub("\ufffd", text)
