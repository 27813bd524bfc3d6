"""The base class of the XML parts of an Office file."""

import re
from collections.abc import Iterator
from functools import partial
from html import unescape

from dragoman.formats.base import DocumentOptions
from dragoman.formats.markup.entities import find_attributes, make_escaper, replace_illegal_xml
from dragoman.formats.markup.xml_tree import CDATA, LEAF_OR_DECLARATION, REST_OF_TAG, Node, XmlSource, local_name
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Escaper
from dragoman.text.edits import Span

ANY_PREFIX = r"(?:[\w.-]++:)?"
RUN_TEXT = re.compile(rf"<{ANY_PREFIX}(?:t|delText)(?:\s[^<>]*+)?(?<!/)>([^<]*+)")
MAX_PREVIEW_CHARACTERS = 10_000  # of XML
escape = make_escaper({})
# A parser would read a bare line end or tab in an attribute as a space.
ATTRIBUTE_ESCAPERS = {quote: make_escaper({"\n": "&#xA;", "\r": "&#xD;", "\t": "&#x9;"}, quote) for quote in "\"'"}
# The programs whose embedded objects hold no prose: editors of equations, pictures and molecules, and media players.
NO_PROSE_PROGRAM = re.compile(r"Equation|MathType|Paint|PBrush|Photo|Picture|ChemDraw|Sound|Media", re.IGNORECASE)


def escape_text(text: str) -> str:
    return replace_illegal_xml(escape(text).text)


class OfficePart(XmlSource):
    """One part. Its lines mean nothing to a person, so each passage has a named place, such as "paragraph 2"."""

    def __init__(self, source: str, options: DocumentOptions) -> None:
        self._places: dict[Passage, str] = {}
        self._embedded_ids: set[str | None] = set()
        super().__init__(source, options)

    def location(self, passage: Passage, span: Span) -> str:
        return self._places[passage]

    def _find_local(self, *names: str) -> Iterator[tuple[str, Node]]:
        """Yield each element with one of these local names, at any depth and with any prefix, after that name."""
        if present := "|".join(name for name in names if name in self.source):
            tag = rf"(?P<name>{ANY_PREFIX}(?:{present}))(?=[ \t\r\n/>]){REST_OF_TAG}"
            for match in self._find_outside_leaves(re.compile(rf"<(?:{tag}|{LEAF_OR_DECLARATION})"), len(self.source)):
                node = self._make_element(match)
                yield local_name(node), node

    def _child(self, node: Node | None, *path: str) -> Node | None:
        """Follow a path of local names down from a node, taking the first child of each name."""
        for name in path:
            node = node and next((child for child in self._children(node) if local_name(child) == name), None)
        return node

    def _relationship_id(self, node: Node) -> str | None:
        """Return the value of a node's `r:id`, whatever the prefix."""
        attributes = find_attributes(self.source, (node.start, node.inner_start))
        return next((attribute.value for attribute in attributes if attribute.name.endswith(":id")), None)

    def _read_text(self, node: Node) -> Iterator[Piece]:
        """Yield the pieces of a node's own text."""
        for start, end, child in self._text_spans(node):
            yield from self._read_characters(start, end)
            if child and child.name == CDATA:
                yield from self._literal_text(child.inner_start, child.inner_end)

    def _read_characters(self, start: int, end: int) -> Iterator[Piece]:
        for piece in self._character_data(start, end, is_flowing=False):
            if piece.role is not Role.TEXT:
                raise self._syntax_error(piece.start, "it uses an entity, which Office never does")
            yield piece

    def _plain_text(self, node: Node) -> str:
        return "".join(piece.text for piece in self._read_text(node))

    def _preview(self, node: Node) -> str:
        """Return the text of the first runs in a node, at any depth, for a warning."""
        texts = RUN_TEXT.finditer(self.source, node.start, min(node.end, node.start + MAX_PREVIEW_CHARACTERS))
        return unescape("".join(text[1] for text in texts))

    def _add_text(self, node: Node, place: str) -> None:
        """Add a passage for an element that holds only text."""
        if passage := self._add_passage(list(self._read_text(node)), partial(self._write_plain, escape)):
            passage.span, self._places[passage] = (node.inner_start, node.inner_end), place

    def _add_attributes(self, node: Node, place: str, *names: str) -> None:
        """Add a passage for each of these attributes that an element has."""
        for attribute in find_attributes(self.source, (node.start, node.inner_start), names):
            writer = partial(self._write_plain, ATTRIBUTE_ESCAPERS[attribute.quote])
            if passage := self._add_passage(list(self._read_characters(*attribute.span)), writer):
                self._places[passage] = place

    def _write_plain(self, escaper: Escaper, passage: Passage, translation: MarkedText) -> str:
        return replace_illegal_xml(str(self._spell_parts(translation, escaper)))

    def _skip(self, text: str, place: str) -> None:
        """Warn that this text stays as it is."""
        self._report_skipped(0, 0, text)
        self._places.setdefault(self.skipped[-1], place)

    def _skip_embedded(self, node: Node) -> None:
        """Warn of an embedded file of another program, which may hold prose. A fallback may name it a second time."""
        program = next(iter(self._attributes(node, "progId").values()), "An embedded file")
        if (key := self._relationship_id(node)) not in self._embedded_ids and not NO_PROSE_PROGRAM.search(program):
            self._embedded_ids.add(key)
            self._skip(program, "embedded object")
