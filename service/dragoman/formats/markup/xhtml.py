"""The chapters of a book, which are XHTML. A reader refuses one that is not well-formed, so they are read as XML."""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import html5

from dragoman.formats.markup import entities
from dragoman.formats.markup.html import Html
from dragoman.formats.markup.html_names import VOID
from dragoman.formats.markup.xml import write_xml
from dragoman.formats.markup.xml_check import find_error
from dragoman.formats.markup.xml_tree import CDATA, REFERENCE, UP_TO_TAG_END
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Spelling
from dragoman.text.edits import Span

COMMENT = r"<!--(?s:.*?)-->|<\?(?s:.*?)\?>"
TOKEN = re.compile(
    rf"<(?P<start>[^\s/>!?]++){UP_TO_TAG_END}>|</(?P<end>[^\s>]++)\s*+>|<!\[CDATA\[(?P<cdata>(?s:.*?))\]\]>"
    rf"|(?P<comment>{COMMENT})|(?P<declaration><!{UP_TO_TAG_END})|(?P<reference>{REFERENCE.pattern})"
)
MAX_REFERENCE_CHARACTERS = 20  # a number may have any count of leading zeros
END_TAG = re.compile(r"\s*+</[^>]*+>")


class Xhtml(Html):
    """An XHTML document. One that is not well-formed is read as HTML, as a lenient reader would do."""

    NAME = "XHTML"

    def _read_source(self) -> None:
        if find_error(self.source, is_fragment=False):
            super()._read_source()
            return
        self._writer, done = self._write_xml, 0
        while token := TOKEN.search(self.source, done):
            if self._stack and not self._is_skipping:
                self._add_text(done, self.source[done : token.start()])
            done = self._read_token(token)

    def _read_token(self, token: re.Match[str]) -> int:
        """Collect the pieces of a token, and return the offset at which to go on."""
        start, end = token.span()
        if token["start"]:
            name, is_empty = _local_name(token["start"]), self.source[end - 2] == "/"
            attributes = self._find_attributes(name, (start, end))
            if name in VOID and not is_empty and (end_tag := END_TAG.match(self.source, end)):
                end, is_empty = end_tag.end(), True  # <br></br> is one thing
            self._start_tag(name, (start, end), attributes, is_empty=is_empty)
        elif token["end"]:
            self._end_tag(_local_name(token["end"]), start, end)
        elif token["cdata"] is not None:
            first, last = token.span("cdata")
            text = self._flowing_text(first, last)
            self._add(Piece(Role.OPEN, start, first, CDATA), *text, Piece(Role.CLOSE, last, end, CDATA))
        elif not self._stack:
            self._note_xml_declaration(start, end)
        else:
            self._add(_read_reference(token) if token["reference"] else Piece(Role.MARK, start, end))
        return end

    def _parse_value(self, span: Span) -> Iterator[Piece]:
        done, end = span
        for reference in REFERENCE.finditer(self.source, done, end):
            yield from (*self._flowing_text(done, reference.start()), _read_reference(reference))
            done = reference.end()
        yield from self._flowing_text(done, end)

    def _write_xml(self, passage: Passage, translation: MarkedText) -> Spelling:
        return write_xml(translation, self._spellings(passage), self._markup_of)

    def _write_attribute(self, quote: str, passage: Passage, translation: MarkedText) -> Spelling:
        spelling = write_xml(translation, self._spellings(passage), self._markup_of, quote or '"')
        return spelling._replace(quote="" if quote else '"')


def _read_reference(reference: re.Match[str]) -> Piece:
    """Return the character that a reference stands for, or an object for an entity that the book defines."""
    if reference[0][1:] in html5 or (reference[0][1] == "#" and len(reference[0]) <= MAX_REFERENCE_CHARACTERS):
        return entities.reference_piece(*reference.span(), unescape(reference[0]))
    return Piece(Role.OBJECT, *reference.span())


def _local_name(name: str) -> str:
    return name.rpartition(":")[2].lower()
