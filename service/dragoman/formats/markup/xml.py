"""XML of any dialect."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain

from dragoman.formats.base import Languages, is_language
from dragoman.formats.markup import entities
from dragoman.formats.markup.html_names import BLOCKS
from dragoman.formats.markup.indexes import read_indexes
from dragoman.formats.markup.items import separate_items
from dragoman.formats.markup.kept_prose import find_prose_attributes
from dragoman.formats.markup.xml_tree import CDATA, COMMENT, Node, XmlSource, local_name
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Spelling, respell
from dragoman.text.edits import Edit, Edited, Span

DOCBOOK_AND_FEED_BLOCKS = {"para", "simpara", "listitem", "item", "entry"}
XML_BLOCKS = (BLOCKS - {"option", "address", "menu", "dir", "search"}) | DOCBOOK_AND_FEED_BLOCKS
MAY_SPLIT_A_WORD = (CDATA, "b", "i", "u", "span")
DO_NOT_TRANSLATE = {"translate": "no", "its:translate": "no", "translatable": "false"}
PROLOG = re.compile(r"\s*<(?:\?xml\s|!DOCTYPE)")
HTML_NAMES = "|".join([*sorted(BLOCKS), "a|abbr|b|br|cite|code|del|em|font|i|img|ins|q|s|small|span|strong|sub|sup|u"])
HTML_TAG = re.compile(rf"<(/?)({HTML_NAMES})(?:\s[^<>]{{0,2000}}+|/)?>", re.IGNORECASE)
ESCAPED_TAG = re.compile(rf"&lt;(/?)({HTML_NAMES})(?:\s(?:(?!&[lg]t;)[^>]){{0,2000}}+|/)?(?:&gt;|>)", re.IGNORECASE)
NOT_SPACE = re.compile(r"\S")
BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


class Xml(XmlSource):
    """An XML file. There is no schema to say which elements are inline, so one is inline if there is text beside it."""

    def _find_passages(self) -> None:
        self._pieces: list[Piece] = []  # of the current passage
        self._language_spans: list[Span] = []
        self._read_element(self._parse_content(), is_flowing=True)
        self._end_passage()

    def _parse_content(self) -> Node:
        """Return a node that holds only the root element."""
        root = self._parse_root()
        return Node("", root.start, root.start, root.end, root.end)

    def _read_element(self, node: Node, *, is_flowing: bool) -> None:
        attributes = self._attributes(node, "xml:space", "xml:lang")
        is_flowing = {"preserve": False, "default": True}.get(attributes.get("xml:space", ""), is_flowing)
        if "xml:lang" in attributes:
            self._note_language(node)
        self._report_attributes(node)
        # The children of an inline element are beside text too: <b><i>word</i></b>
        has_text = bool(self._pieces) or self._has_own_text(node)
        for start, end, child in self._text_spans(node):
            self._add_text(start, end, ESCAPED_TAG, partial(self._character_data, is_flowing=is_flowing))
            if child is None:
                break
            if child.name == COMMENT:
                self._pieces.append(Piece(Role.MARK, child.start, child.end))
            elif child.name == CDATA:
                self._pieces.append(Piece(Role.OPEN, child.start, child.inner_start, CDATA))
                parse_text = self._flowing_text if is_flowing else self._literal_text
                self._add_text(child.inner_start, child.inner_end, HTML_TAG, parse_text)
                self._pieces.append(Piece(Role.CLOSE, child.inner_end, child.end, CDATA))
            elif not self._is_inline(child, is_beside_text=has_text):
                self._end_passage()
                if not self._is_skipped(child):
                    self._read_element(child, is_flowing=is_flowing)
                    self._end_passage()
            elif self._is_skipped(child):
                self._pieces.append(Piece(Role.OBJECT, child.start, child.end))
            elif child.inner_start == child.inner_end:
                self._report_attributes(child)
                role = Role.BREAK if child.name in ("br", "lb") else Role.FIGURE
                self._pieces.append(Piece(role, child.start, child.end))
            else:
                self._pieces.append(Piece(Role.OPEN, child.start, child.inner_start, child.name))
                self._read_element(child, is_flowing=is_flowing)
                self._pieces.append(Piece(Role.CLOSE, child.inner_end, child.end, child.name))

    def _note_language(self, node: Node) -> None:
        languages = entities.find_attributes(self.source, (node.start, node.inner_start), ("xml:lang",))
        self._language_spans += [attribute.span for attribute in languages if attribute.name == "xml:lang"]

    def _report_attributes(self, node: Node) -> None:
        """Warn of prose in attributes. With no schema, nothing says whether a program relies on it."""
        if node.inner_start - node.start > len(node.name) + len("</>"):
            for _, span in find_prose_attributes(self.source, (node.start, node.inner_start)):
                self._report_skipped(*span)

    def _has_own_text(self, node: Node) -> bool:
        return any(
            NOT_SPACE.search(self.source, start, end) or (child and child.name == CDATA)
            for start, end, child in self._text_spans(node)
        )

    def _is_inline(self, node: Node, *, is_beside_text: bool) -> bool:
        hints = self.options.hints
        if node.name in hints.blocks or node.name in hints.inlines or not hints.finds_blocks:
            return not any(element.name in hints.blocks for element in chain([node], self._children(node)))
        return is_beside_text and local_name(node) not in XML_BLOCKS and not self._is_like_a_list(node)

    def _is_like_a_list(self, node: Node) -> bool:
        """Say whether a node holds only elements, each on a line of its own."""
        has_children = False
        for start, end, child in self._text_spans(node):
            if self.source.find("\n", start, end) < 0 or NOT_SPACE.search(self.source, start, end):
                return False
            has_children = has_children or child is not None
        return has_children

    def _is_skipped(self, node: Node) -> bool:
        is_ignored = not {node.name, local_name(node)}.isdisjoint(self.options.ignore_tags)
        return is_ignored or not DO_NOT_TRANSLATE.items().isdisjoint(self._attributes(node, *DO_NOT_TRANSLATE).items())

    def _add_text(self, start: int, end: int, html_tag: re.Pattern[str], parse_text: entities.TextParser) -> None:
        if start < end:
            for piece in self._read_text(start, end, html_tag, parse_text):
                self._count_early(piece)
                self._pieces.append(piece)

    def _read_text(
        self, start: int, end: int, html_tag: re.Pattern[str], parse_text: entities.TextParser
    ) -> Iterator[Piece]:
        """Yield the pieces of text, which in a feed may be HTML. That takes an end tag: prose may name a start tag."""
        if any(tag[1] for tag in html_tag.finditer(self.source, start, end)):
            for tag in html_tag.finditer(self.source, start, end):
                name = tag[2].lower()
                role = {"br": Role.BREAK, "img": Role.FIGURE}.get(name, Role.CLOSE if tag[1] else Role.OPEN)
                yield from parse_text(start, tag.start())
                yield Piece(Role.BOUNDARY if name in BLOCKS else role, *tag.span(), name)
                start = tag.end()
        yield from parse_text(start, end)

    def _end_passage(self) -> None:
        pieces, self._pieces = self._pieces, []
        if not (pieces and (pieces := self._cut_at_spaces(pieces))):
            return
        for piece in pieces:
            if piece.role is Role.SPACE and BLANK_LINE.search(self.source, piece.start, piece.end):
                piece.role = Role.BOUNDARY
        pieces = list(read_indexes(self.source, pieces))
        self._add_passage(list(separate_items(pieces, lambda name: name not in MAY_SPLIT_A_WORD)), self._write)

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        yield from super()._metadata_edits(languages)
        for start, end in self._language_spans:
            if is_language(self.source[start:end], languages.source):
                yield Edit(start, end, languages.target)

    def _write(self, passage: Passage, translation: MarkedText) -> Spelling:
        return write_xml(translation, self._spellings(passage), self._markup_of)


class XmlFragment(Xml):
    """XML that was sent as text. It needs no single root element, unless it has a prolog."""

    def _parse_content(self) -> Node:
        return super()._parse_content() if PROLOG.match(self.source) else self._parse_tree(is_fragment=True)


def write_xml(
    translation: MarkedText, spellings: Mapping[str, str], markup_of: Callable[[Piece], str], quote: str = ""
) -> Spelling:
    """Write a translation as the content of an element, or of an attribute that `quote` encloses."""
    spellings = {key: spelling for key, spelling in spellings.items() if spelling not in ("&", "<")}
    escape, parts, is_in_cdata = entities.make_escaper(spellings, quote), list[Edited | str](), False
    for part in translation:
        if isinstance(part, str):
            text = entities.replace_illegal_xml(part)
            parts.append(_escape_in_cdata(text) if is_in_cdata else escape(text))
        else:
            is_in_cdata = not is_in_cdata if part.text == CDATA else is_in_cdata
            parts.append(markup_of(part))
    return Spelling(parts)


def _escape_in_cdata(text: str) -> Edited:
    """Start a new section in the middle of each ]]>, since CDATA has no escapes."""
    return respell(text, {}, {match.end() - 1: "]]><![CDATA[>" for match in re.finditer(r"\]\]>", text)})
