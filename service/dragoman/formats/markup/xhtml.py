"""The chapters of a book, which are XHTML. A reader refuses one that is not well-formed, so they are read as XML."""

import re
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

COMMENT = r"<!--(?s:.*?)-->|<\?(?s:.*?)\?>"
TOKEN = re.compile(
    rf"<(?P<start>[^\s/>!?]++){UP_TO_TAG_END}>|</(?P<end>[^\s>]++)\s*+>|<!\[CDATA\[(?P<cdata>(?s:.*?))\]\]>"
    rf"|(?P<comment>{COMMENT})|(?P<declaration><!{UP_TO_TAG_END})|(?P<reference>{REFERENCE.pattern})"
)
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
        elif token["reference"] and (token[0][1] == "#" or token[0][1:] in html5):
            self._add(entities.reference_piece(start, end, unescape(token[0])))
        else:  # an entity that the book defines, or a comment
            self._add(Piece(Role.OBJECT if token["reference"] else Role.MARK, start, end))
        return end

    def _write_xml(self, passage: Passage, translation: MarkedText) -> Spelling:
        return write_xml(translation, self._spellings(passage), self._markup_of)

    def _write_attribute(self, quote: str, passage: Passage, translation: MarkedText) -> Spelling:
        return write_xml(translation, self._spellings(passage), self._markup_of, quote or '"')._replace(
            quote="" if quote else '"'
        )


def _local_name(name: str) -> str:
    return name.rpartition(":")[2].lower()
