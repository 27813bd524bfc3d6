"""Reading XML as a tree of source offsets. A node is made only when it is visited, so what is kept costs little.

Expat checks the document first. The patterns here can therefore rely on its being well-formed.
"""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape

from dragoman.formats.base import Languages, TextDocument
from dragoman.formats.markup.entities import find_attributes
from dragoman.formats.markup.xml_check import find_error
from dragoman.formats.passage import Piece, Role
from dragoman.text.edits import Edit

REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]++)|#([0-9]++)|(amp|lt|gt|quot|apos)|[^\W\d][\w.:-]{0,200}+);")
DECLARED_ENCODING = re.compile(r"""\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w.:-]+)""")
COMMENT, CDATA = "#comment", "#cdata"  # the names of nodes that are not elements
# The nodes that are not elements, by what follows their <. Each has a name, and the string that ends it.
LEAVES = {"!--": (COMMENT, "-->"), "?": (COMMENT, "?>"), "![CDATA[": (CDATA, "]]>")}
UP_TO_TAG_END = r"""(?:[^<>"']++|"[^"]*+"|'[^']*+')*+"""
# The first branch is only quicker. An attribute may hold > but not <, so a > just before a < must end the tag.
REST_OF_TAG = rf"(?:[^>]*+>(?=<)|{UP_TO_TAG_END}>)"
LEAF_OR_DECLARATION = rf"(?P<leaf>!--|\?|!\[CDATA\[)|!{UP_TO_TAG_END}"
NODE_START = re.compile(rf"<(?:(?P<name>[^ \t\r\n/>!?]++){REST_OF_TAG}|{LEAF_OR_DECLARATION})")
PAIRED_TAG = re.compile(rf"<(?:(?P<end>/)[^>]*+>|(?P<start>[^!?])(?>{REST_OF_TAG})(?<!/>)|{LEAF_OR_DECLARATION})")


@dataclass(eq=False, slots=True)
class Node:
    """An element, comment or CDATA section. `inner_start` and `inner_end` leave out its tags."""

    name: str  # as written, with its prefix
    start: int
    inner_start: int
    inner_end: int
    end: int


def local_name(node: Node) -> str:
    """Return an element's name without its prefix."""
    return node.name.rpartition(":")[2]


class XmlSource(TextDocument):
    """The base class of documents in XML."""

    NAME, MARKUP_CHARACTERS = "XML", "<&"
    ENCODING_DECLARATION = DECLARED_ENCODING

    def _parse_root(self) -> Node:
        """Check the source, and return its root element."""
        return next(node for node in self._children(self._parse_tree()) if node.name != COMMENT)

    def _parse_tree(self, *, is_fragment: bool = False) -> Node:
        """Check the source, and return a nameless node that holds all of it."""
        length, error = len(self.source), find_error(self.source, is_fragment=is_fragment)
        unclosed = self._pair_tags(length if error is None else error.offset)
        if error is None:
            return Node("", 0, 0, length, length)
        cause = error.cause
        tag = None if unclosed is None else NODE_START.match(self.source, unclosed)
        if tag and cause in ("mismatched tag", "no element found"):
            cause = f"<{tag['name'][:60]}> of line {self._line_number(tag.start())} is not closed"
        raise self._syntax_error(min(error.offset, max(0, length - 1)), cause)

    def _pair_tags(self, end: int) -> int | None:
        """Note where each start tag before `end` has its end tag. Returns the offset of the last one left open."""
        self._start_tags, self._end_tags = starts, ends = array("q"), array("q")
        stack: list[int] = []  # indexes into these
        for tag in self._find_outside_leaves(PAIRED_TAG, end):
            if tag.lastgroup == "start":
                stack.append(len(starts))
                starts.append(tag.start())
                ends.append(end)
                self._check_depth(len(stack), tag.start())
            elif stack:
                ends[stack.pop()] = tag.start()
        return starts[stack[-1]] if stack else None

    def _find_outside_leaves(self, pattern: re.Pattern[str], end: int) -> Iterator[re.Match[str]]:
        """Yield the matches of a pattern that has the branch `LEAF_OR_DECLARATION`, and skip what that branch finds."""
        start = 0
        while True:
            for match in pattern.finditer(self.source, start, end):
                if match.lastgroup == "leaf":
                    start = self._make_leaf(match).end
                    break
                if match.lastgroup:
                    yield match
            else:
                return

    def _find_elements(self, name: str) -> Iterator[tuple[int, Node]]:
        """Yield each element of this name, at any depth, with its number from 1. An empty tag is only counted."""
        pattern = re.compile(rf"<(?:(?P<name>{re.escape(name)})(?=[ \t\r\n/>]){REST_OF_TAG}|{LEAF_OR_DECLARATION})")
        for number, tag in enumerate(self._find_outside_leaves(pattern, len(self.source)), start=1):
            if self.source[tag.end() - 2] != "/":
                yield number, self._make_element(tag)

    def _children(self, node: Node) -> Iterator[Node]:
        start = node.inner_end if node.name.startswith("#") else node.inner_start
        while match := NODE_START.search(self.source, start, node.inner_end):
            if match.lastgroup is None:  # a declaration, such as <!DOCTYPE
                start = match.end()
                continue
            child = self._make_element(match) if match.lastgroup == "name" else self._make_leaf(match)
            yield child
            start = child.end

    def _make_element(self, tag: re.Match[str]) -> Node:
        start, inner_start = tag.span()
        if self.source[inner_start - 2] == "/":
            return Node(tag["name"], start, inner_start, inner_start, inner_start)
        inner_end = self._end_tags[bisect_left(self._start_tags, start)]
        return Node(tag["name"], start, inner_start, inner_end, self.source.index(">", inner_end) + 1)

    def _make_leaf(self, opening: re.Match[str]) -> Node:
        name, closing = LEAVES[opening["leaf"]]
        if (inner_end := self.source.find(closing, opening.end())) < 0:  # only before an error is reported
            inner_end = len(self.source)
        return Node(name, opening.start(), opening.end(), inner_end, inner_end + len(closing))

    def _text_spans(self, node: Node) -> Iterator[tuple[int, int, Node | None]]:
        """Yield the start and end of each stretch of a node's own text, and the child that follows it."""
        done = node.inner_start
        for child in self._children(node):
            yield done, child.start, child
            done = child.end
        yield done, node.inner_end, None

    def _attributes(self, node: Node, *names: str) -> dict[str, str]:
        """Return the values of those of these attributes that a node has."""
        if node.name.startswith("#") or self.source.find("=", node.start, node.inner_start) < 0:
            return {}
        attributes = find_attributes(self.source, (node.start, node.inner_start), names)
        return {attribute.name: unescape(attribute.value) for attribute in attributes}

    def _character_data(self, start: int, end: int, *, is_flowing: bool) -> Iterator[Piece]:
        """Yield the pieces of text with references. An entity that the document defines becomes an object."""
        parse_text = self._flowing_text if is_flowing else self._literal_text
        for match in REFERENCE.finditer(self.source, start, end):
            yield from parse_text(start, match.start())
            text = chr(int(match[1], 16)) if match[1] else chr(int(match[2][-8:])) if match[2] else unescape(match[0])
            yield Piece(Role.TEXT, *match.span(), text) if match.lastindex else Piece(Role.OBJECT, *match.span())
            start = match.end()
        yield from parse_text(start, end)

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        if self.charset and (declared := DECLARED_ENCODING.match(self.source)):
            yield Edit(*declared.span(1), self.charset)
