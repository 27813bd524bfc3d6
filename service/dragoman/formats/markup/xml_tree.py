"""XML as a tree of places in its source. Expat checks it, and never sees an entity, so it can expand or fetch none."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import unescape
from typing import Any
from xml.parsers import expat

from dragoman.formats.base import TextDocument
from dragoman.formats.markup.offsets import character_offsets
from dragoman.formats.passage import Piece, Role
from dragoman.text.edits import Edit

ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(?=[^\W\d][\w.:-]{0,200}+;)")
REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]++)|#([0-9]++)|(amp|lt|gt|quot|apos)|[^\W\d][\w.:-]{0,200}+);")
START_TAG = re.compile(r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
DECLARED_ENCODING = re.compile(r"""\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([\w.:-]+)""")
COMMENT, CDATA = "#comment", "#cdata"
ROOT = "<r>"  # round a fragment


@dataclass(eq=False, slots=True)
class Node:
    name: str  # as it is written, with its prefix
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)

    def gaps(self) -> Iterator[tuple[int, int, "Node | None"]]:
        """Each stretch of its own text, with the child that follows it."""
        done = self.inner_start
        for child in self.children:
            yield done, child.start, child
            done = child.end
        yield done, self.inner_end, None


class XmlSource(TextDocument):
    SIGNS = "<&"

    def _parse(self, *, is_fragment: bool = False) -> Node:
        """A node round the whole source."""
        source, parser = self.source, expat.ParserCreate("utf-8")
        margin = len(source) - len(source.lstrip()) if not is_fragment else 0  # people leave a line before <?xml
        shown = ENTITY.sub("_", source[margin:])
        data = (f"{ROOT}{shown}</r>" if is_fragment else shown).encode()
        offset, shift = character_offsets(data), margin - len(ROOT) * is_fragment
        opened = [Node("", 0, 0, len(source), len(source))]

        def here() -> int:
            return offset(parser.CurrentByteIndex) + shift

        def start(name: str, attributes: dict[str, str]) -> None:
            if (at := here()) >= 0 and (tag := START_TAG.match(source, at)):
                opened[-1].children.append(Node(name, at, tag.end(), attributes=attributes))
                opened.append(opened[-1].children[-1])
                self._check_depth(len(opened) - 1, at)

        def end(name: str) -> None:
            if len(opened) > 1:
                node = opened.pop()
                is_empty = source[node.inner_start - 2] == "/"
                node.inner_end = node.inner_start if is_empty else here()
                node.end = node.inner_end if is_empty else source.index(">", node.inner_end) + 1

        def leaf(name: str, opening: str, closing: str) -> Callable[..., None]:
            def add(*_: Any) -> None:
                inner = here() + len(opening)
                last = source.index(closing, inner)
                opened[-1].children.append(Node(name, inner - len(opening), inner, last, last + len(closing)))

            return add

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CommentHandler = leaf(COMMENT, "<!--", "-->")
        parser.ProcessingInstructionHandler = leaf(COMMENT, "<?", "?>")
        parser.StartCdataSectionHandler = leaf(CDATA, "<![CDATA[", "]]>")
        parser.specified_attributes = True
        try:
            parser.Parse(data, True)
        except expat.ExpatError as error:
            at = min(max(0, offset(max(0, parser.ErrorByteIndex)) + shift), max(0, len(source) - 1))
            cause = expat.ErrorString(error.code)
            if len(opened) > 1 and cause in ("mismatched tag", "no element found"):
                cause = f"<{opened[-1].name[:60]}> of line {self.line(opened[-1].start)} is not closed"
            raise self._damaged(at, cause) from None
        except ValueError:  # the end of a fragment's own root, or of a section, is not in the source
            raise self._damaged(len(source) - 1, "a tag or a section is not closed") from None
        return opened[0]

    def _character_data(self, start: int, end: int, *, flows: bool) -> Iterator[Piece]:
        """An entity of the document's own is an object."""
        plain = self._flowing_text if flows else self._text
        for each in REFERENCE.finditer(self.source, start, end):
            yield from plain(start, each.start())
            text = chr(int(each[1], 16)) if each[1] else chr(int(each[2][-8:])) if each[2] else unescape(each[0])
            yield Piece(Role.TEXT, *each.span(), text) if each.lastindex else Piece(Role.OBJECT, *each.span())
            start = each.end()
        yield from plain(start, end)

    def _declaration_edits(self) -> Iterator[Edit]:
        if self.charset and (declared := DECLARED_ENCODING.match(self.source)):
            yield Edit(*declared.span(1), self.charset)
