"""Parsing XML into a tree of source offsets. Expat is never shown a custom entity, so it cannot expand or fetch one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import unescape
from xml.parsers import expat

from dragoman.formats.base import Languages, TextDocument
from dragoman.formats.markup.offsets import make_offset_converter
from dragoman.formats.passage import Piece, Role
from dragoman.text.edits import Edit

CUSTOM_ENTITY_START = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(?=[^\W\d][\w.:-]{0,200}+;)")
REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]++)|#([0-9]++)|(amp|lt|gt|quot|apos)|[^\W\d][\w.:-]{0,200}+);")
START_TAG = re.compile(r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
DECLARED_ENCODING = re.compile(r"""\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w.:-]+)""")
COMMENT, CDATA = "#comment", "#cdata"  # the names of nodes that are not elements


@dataclass(eq=False, slots=True)
class Node:
    """An element, comment or CDATA section. `inner_start` and `inner_end` leave out its tags."""

    name: str  # as written, with its prefix
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)

    def text_spans(self) -> Iterator[tuple[int, int, "Node | None"]]:
        """Yield the start and end of each stretch of the node's own text, and the child that follows it."""
        done = self.inner_start
        for child in self.children:
            yield done, child.start, child
            done = child.end
        yield done, self.inner_end, None


class XmlSource(TextDocument):
    """The base class of documents in XML."""

    NAME, MARKUP_CHARACTERS = "XML", "<&"

    def _parse_tree(self, *, is_fragment: bool = False) -> Node:
        """Parse the source, and return a nameless node that holds all of it."""
        source, parser = self.source, expat.ParserCreate("utf-8")
        # Expat needs one root element, and refuses the blank line that people leave before <?xml.
        xml = f"<r>{source}</r>" if is_fragment else source.lstrip()
        shift = -len("<r>") if is_fragment else len(source) - len(xml)
        utf8 = CUSTOM_ENTITY_START.sub("_", xml).encode()
        to_characters = make_offset_converter(utf8)
        stack = [Node("", 0, 0, len(source), len(source))]

        def current_offset() -> int:
            return to_characters(parser.CurrentByteIndex) + shift

        def start_element(name: str, attributes: dict[str, str]) -> None:
            if (offset := current_offset()) >= 0 and (tag := START_TAG.match(source, offset)):
                stack[-1].children.append(Node(name, offset, tag.end(), attributes=attributes))
                stack.append(stack[-1].children[-1])
                self._check_depth(len(stack) - 1, offset)

        def end_element(name: str) -> None:
            if len(stack) > 1:
                node = stack.pop()
                is_empty = source[node.inner_start - 2] == "/"
                node.inner_end = node.inner_start if is_empty else current_offset()
                node.end = node.inner_end if is_empty else source.index(">", node.inner_end) + 1

        def add_leaf(name: str, opening: str, closing: str) -> None:
            start = current_offset()
            inner_end = source.index(closing, start + len(opening))
            stack[-1].children.append(Node(name, start, start + len(opening), inner_end, inner_end + len(closing)))

        parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
        parser.CommentHandler = lambda _: add_leaf(COMMENT, "<!--", "-->")
        parser.ProcessingInstructionHandler = lambda *_: add_leaf(COMMENT, "<?", "?>")
        parser.StartCdataSectionHandler = lambda: add_leaf(CDATA, "<![CDATA[", "]]>")
        parser.specified_attributes = True
        try:
            parser.Parse(utf8, True)
        except expat.ExpatError as error:
            offset = min(max(0, to_characters(max(0, parser.ErrorByteIndex)) + shift), max(0, len(source) - 1))
            cause = expat.ErrorString(error.code)
            if len(stack) > 1 and cause in ("mismatched tag", "no element found"):
                cause = f"<{stack[-1].name[:60]}> of line {self._line_number(stack[-1].start)} is not closed"
            raise self._syntax_error(offset, cause) from None
        except ValueError:  # from `source.index`: what Expat took for the end is not in the source
            raise self._syntax_error(len(source) - 1, "a tag or a section is not closed") from None
        return stack[0]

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
