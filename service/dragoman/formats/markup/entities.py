"""The syntax that HTML, XML and WebVTT share: character references, escaping, and the attributes of a tag."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import unescape
from typing import NamedTuple

from dragoman.formats.passage import Piece, Role
from dragoman.formats.writing import Escaper, respell
from dragoman.text.edits import Edited, Span

ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;"}
# Where &, < or > would be read as markup, and so must be escaped even if the source left it bare.
MUST_ESCAPE = re.compile(r"&(?=[#\w]|\Z)|<(?=[A-Za-z/!?]|\Z)|(?<=\]\])>|(?<=--)>")
ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
REFERENCE = re.compile(r"&(?:#[0-9]{1,8}+;?|#[xX][0-9a-fA-F]{1,8}+;?|[A-Za-z][A-Za-z0-9]{1,31}+;?)")
TAG_NAME = re.compile(r"</?[^\s/>]*+")
ATTRIBUTE = re.compile(
    r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"(?P<double>[^"]*+)"|'(?P<single>[^']*+)'|(?P<bare>[^\s>]*+)))?""", re.ASCII
)

TextParser = Callable[[int, int], Iterable[Piece]]  # makes the pieces of the source between two offsets


class Attribute(NamedTuple):
    name: str
    value: str  # as written, with its escapes
    span: Span  # of the value
    quote: str


def find_attributes(source: str, tag: Span) -> Iterator[Attribute]:
    """Yield those attributes of a tag that have a value. The parsers find tags, but give no offsets inside them."""
    for match in _match_attributes(source, tag):
        if (group := match.lastgroup) is not None:
            yield Attribute(match[1], match[group], match.span(group), {"double": '"', "single": "'"}.get(group, ""))


def find_names(source: str, tag: Span) -> list[str]:
    """Return the names of all of a tag's attributes, with a value or without, in lower case."""
    return [match[1].lower() for match in _match_attributes(source, tag)]


def _match_attributes(source: str, tag: Span) -> Iterator[re.Match[str]]:
    name = TAG_NAME.match(source, *tag)
    return ATTRIBUTE.finditer(source, name.end() if name else tag[1], tag[1])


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
