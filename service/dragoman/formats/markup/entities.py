"""What HTML, XML and WebVTT share: character references, escaping, and finding attributes in a tag."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import unescape
from typing import NamedTuple

from dragoman.formats.passage import Piece, Role
from dragoman.text.edits import Span
from dragoman.text.languages import canonical_language

NAMED = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;"}
# Where a sign that the source left bare would now begin markup.
OPENS_MARKUP = re.compile(r"&(?=[#\w]|\Z)|<(?=[A-Za-z/!?]|\Z)|(?<=\]\])>|(?<=--)>")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
REFERENCE = re.compile(r"&(?:#[0-9]{1,8}+;?|#[xX][0-9a-fA-F]{1,8}+;?|[A-Za-z][A-Za-z0-9]{1,31}+;?)")
TAG_NAME = re.compile(r"</?[^\s/>]*+")
ATTRIBUTE = re.compile(
    r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"(?P<double>[^"]*+)"|'(?P<single>[^']*+)'|(?P<bare>[^\s>]*+)))?""", re.ASCII
)


class Attribute(NamedTuple):
    name: str
    value: str  # as it is written
    span: Span
    quote: str


def attributes(source: str, tag: Span) -> Iterator[Attribute]:
    """Those with a value, of a tag that a parser has found."""
    name = TAG_NAME.match(source, *tag)
    for each in ATTRIBUTE.finditer(source, name.end() if name else tag[1], tag[1]):
        if (kind := each.lastgroup) is not None:
            yield Attribute(each[1], each[kind], each.span(kind), {"double": '"', "single": "'"}.get(kind, ""))


def with_references(source: str, span: Span, plain: Callable[[int, int], Iterable[Piece]]) -> Iterator[Piece]:
    """Text that has no tags. `plain` makes the pieces of what lies between its character references."""
    start, end = span
    for each in REFERENCE.finditer(source, start, end):
        if (text := unescape(each[0])) != each[0]:
            yield from plain(start, each.start())
            yield reference(*each.span(), text)
            start = each.end()
    yield from plain(start, end)


def reference(start: int, end: int, text: str) -> Piece:
    return Piece(Role.SPACE, start, end) if text in (" ", "\t", "\r", "\n") else Piece(Role.TEXT, start, end, text)


def escaper(spellings: Mapping[str, str], quote: str = "") -> Callable[[str], str]:
    """Signs are spelled as the source spelled them, where that is safe."""
    usual = {sign: NAMED[sign] for sign in "&<>"} | dict(spellings)
    table = str.maketrans({sign: spelled for sign, spelled in usual.items() if sign != spelled})
    if quote and ord(quote) not in table:
        table[ord(quote)] = NAMED[quote]

    def escape(text: str) -> str:
        parts, done = [], 0
        for sign in OPENS_MARKUP.finditer(text):
            parts += [text[done : sign.start()].translate(table), table.get(ord(sign[0]), NAMED[sign[0]])]
            done = sign.end()
        return "".join([*parts, text[done:].translate(table)])

    return escape


def fit_for_xml(text: str) -> str:
    return NOT_XML.sub("\ufffd", text)


def is_language(code: str, language: str) -> bool:
    return canonical_language(code.strip()) == language
