"""Any XML. With no schema to ask, an element is inline if there is text beside it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from dragoman.formats.base import Languages, Translations
from dragoman.formats.markup.entities import attributes, escaper, fit_for_xml, is_language
from dragoman.formats.markup.html import BLOCKS
from dragoman.formats.markup.items import parted
from dragoman.formats.markup.xml_tree import CDATA, COMMENT, Node, XmlSource
from dragoman.formats.passage import Passage, Piece, Role, Written
from dragoman.text.edits import Edit, Span

XML_BLOCKS = (BLOCKS - {"option", "address", "menu", "dir", "search"}) | {
    "para",
    "simpara",
    "listitem",
    "item",
    "entry",
}
REFUSALS = {"translate": "no", "its:translate": "no", "translatable": "false"}
PROLOG = re.compile(r"\s*<(?:\?xml\s|!DOCTYPE)")
HTML_NAMES = "|".join([*sorted(BLOCKS), "a|abbr|b|br|cite|code|del|em|font|i|img|ins|q|s|small|span|strong|sub|sup|u"])
TAG = re.compile(rf"<(/?)({HTML_NAMES})(?:\s[^<>]{{0,2000}}+|/)?>", re.IGNORECASE)
ESCAPED_TAG = re.compile(rf"&lt;(/?)({HTML_NAMES})(?:\s(?:(?!&[lg]t;)[^>]){{0,2000}}+|/)?(?:&gt;|>)", re.IGNORECASE)
BLANK_LINE = re.compile(r"\n[ \t\r]*\n")

Plain = Callable[[int, int], Iterable[Piece]]


class Xml(XmlSource):
    NAME = "XML"

    def _read(self) -> None:
        self._pieces: list[Piece] = []
        self._languages: list[Span] = []
        self._read_element(self._whole(), flows=True)
        self._flush()

    def _whole(self) -> Node:
        whole = self._parse()
        whole.children = [node for node in whole.children if node.name != COMMENT]
        whole.inner_start, whole.inner_end = whole.children[0].start, whole.children[0].end
        return whole

    def _read_element(self, node: Node, *, flows: bool) -> None:
        flows = {"preserve": False, "default": True}.get(node.attributes.get("xml:space", ""), flows)
        if "xml:lang" in node.attributes:
            tag = (node.start, node.inner_start)
            self._languages += [each.span for each in attributes(self.source, tag) if each.name == "xml:lang"]
        is_mixed = any(self.source[start:end].strip() for start, end, _ in node.gaps())
        # An element that is itself inline passes that on: <b><i>word</i></b>
        is_mixed = is_mixed or bool(self._pieces) or any(child.name == CDATA for child in node.children)
        for start, end, child in node.gaps():
            self._add_text(self._with_html(start, end, ESCAPED_TAG, partial(self._character_data, flows=flows)))
            if child is None:
                break
            is_inline = self._is_inline(child, is_beside_text=is_mixed)
            if child.name == COMMENT:
                self._pieces.append(Piece(Role.MARK, child.start, child.end))
            elif child.name == CDATA:
                self._pieces.append(Piece(Role.OPEN, child.start, child.inner_start, CDATA))
                plain = self._flowing_text if flows else self._text
                self._add_text(self._with_html(child.inner_start, child.inner_end, TAG, plain))
                self._pieces.append(Piece(Role.CLOSE, child.inner_end, child.end, CDATA))
            elif not is_inline:
                self._flush()
                if not self._is_kept(child):
                    self._read_element(child, flows=flows)
                    self._flush()
            elif self._is_kept(child) or child.inner_start == child.inner_end:
                empty_role = Role.BREAK if child.name in ("br", "lb") else Role.FIGURE
                self._pieces.append(Piece(Role.OBJECT if self._is_kept(child) else empty_role, child.start, child.end))
            else:
                self._pieces.append(Piece(Role.OPEN, child.start, child.inner_start, child.name))
                self._read_element(child, flows=flows)
                self._pieces.append(Piece(Role.CLOSE, child.inner_end, child.end, child.name))

    def _is_inline(self, node: Node, *, is_beside_text: bool) -> bool:
        hints = self.options.hints
        if node.name in hints.blocks or node.name in hints.inlines or not hints.finds_blocks:
            return node.name not in hints.blocks and not self._holds_any(node, hints.blocks)
        return is_beside_text and node.name.rpartition(":")[2] not in XML_BLOCKS and not self._holds_lines(node)

    def _holds_any(self, node: Node, names: Collection[str]) -> bool:
        return any(child.name in names for child in node.children)

    def _holds_lines(self, node: Node) -> bool:
        """Whether it has only elements, on lines of their own, as a list does."""
        gaps = [self.source[start:end] for start, end, _ in node.gaps()] if node.children else []
        return bool(gaps) and all("\n" in gap and not gap.strip() for gap in gaps)

    def _is_kept(self, node: Node) -> bool:
        is_named = not {node.name, node.name.rpartition(":")[2]}.isdisjoint(self.options.ignore_tags)
        return is_named or any(node.attributes.get(name) == value for name, value in REFUSALS.items())

    def _with_html(self, start: int, end: int, tag: re.Pattern[str], plain: Plain) -> Iterator[Piece]:
        """Feeds hold HTML as text. It is known by an end tag, since a start tag alone may just be talked about."""
        tags = list(tag.finditer(self.source, start, end))
        for each in tags if any(each[1] for each in tags) else ():
            name = each[2].lower()
            role = {"br": Role.BREAK, "img": Role.FIGURE}.get(name, Role.CLOSE if each[1] else Role.OPEN)
            yield from plain(start, each.start())
            yield Piece(Role.EDGE if name in BLOCKS else role, *each.span(), name)
            start = each.end()
        yield from plain(start, end)

    def _add_text(self, pieces: Iterator[Piece]) -> None:
        for piece in pieces:
            if piece.role is Role.SPACE and BLANK_LINE.search(self.source, piece.start, piece.end):
                piece.role = Role.EDGE
            self._pieces.append(piece)

    def _flush(self) -> None:
        pieces, self._pieces = self._pieces, []
        self._add_passage(list(parted(pieces, lambda name: name not in (CDATA, "b", "i", "u", "span"))), self._write)

    def _other_edits(self, translations: Translations, languages: Languages) -> Iterator[Edit]:
        yield from self._declaration_edits()
        for start, end in self._languages:
            if is_language(self.source[start:end], languages[0]):
                yield Edit(start, end, languages[1])

    def _write(self, passage: Passage, written: Written) -> str:
        spellings = {sign: spelled for sign, spelled in self.spellings(passage).items() if spelled not in ("&", "<")}
        escape, parts, is_cdata = escaper(spellings), [], False
        for each in written:
            if isinstance(each, str):
                parts.append(fit_for_xml(each.replace("]]>", "]]]]><![CDATA[>") if is_cdata else escape(each)))
            else:
                is_cdata ^= each.text == CDATA
                parts.append(self.markup(each))
        return "".join(parts)


class XmlFragment(Xml):
    """It needs no one root, unless it has a prolog."""

    def _whole(self) -> Node:
        return super()._whole() if PROLOG.match(self.source) else self._parse(is_fragment=True)
