"""The base class of the XML files that hold messages, in which a message may have tags among its words."""

from abc import abstractmethod
from collections.abc import Callable, Iterator

from dragoman.formats.markup import entities
from dragoman.formats.markup.xml_tree import CDATA, COMMENT, Node, XmlSource, local_name
from dragoman.formats.messages.inline_codes import InlineCode, InlineCodes
from dragoman.formats.messages.message_file import MessageFile
from dragoman.formats.passage import Role
from dragoman.text.edits import Edit, Edited, Span

CDATA_START = "<![CDATA["


class XmlMessageFile(XmlSource, MessageFile):
    """Reads an element's content as a message's text with inline codes, and writes a translation as such content."""

    MARKUP_CHARACTERS = "<&\\%{"

    @abstractmethod
    def _describe_element(self, node: Node) -> tuple[Role, str] | None:
        """Return the role and name of an element that is one inline code, or None if its content is translated."""

    def _read_content(self, node: Node, codes: InlineCodes, read_text: Callable[[Span, bool], str]) -> Iterator[str]:
        """Yield the parts of a message's text. `read_text` takes a span with no tags, and whether it is in CDATA."""
        for start, end, child in self._text_spans(node):
            yield read_text((start, end), False)
            if child is None:
                break
            markup = self.source[child.start : child.end]
            if child.name == COMMENT:
                yield codes.add(Role.MARK, markup)
            elif self._is_ignored(child):
                yield codes.add(Role.OBJECT, markup)
            elif child.name != CDATA and (described := self._describe_element(child)):
                yield codes.add(described[0], markup, described[1])
            else:
                yield codes.add(Role.OPEN, self.source[child.start : child.inner_start], child.name)
                if child.name == CDATA:
                    yield read_text((child.inner_start, child.inner_end), True)
                else:
                    yield from self._read_content(child, codes, read_text)
                yield codes.add(Role.CLOSE, self.source[child.inner_end : child.end], child.name)

    def _read_characters(self, span: Span, is_in_cdata: bool, codes: InlineCodes) -> str:
        """Return the characters of a span with no tags. An entity that the document defines becomes a code."""
        if is_in_cdata:
            return codes.add_text(self.source[slice(*span)])
        return "".join(
            codes.add_text(piece.text)
            if piece.role is Role.TEXT
            else codes.add(Role.OBJECT, self.source[piece.start : piece.end])
            for piece in self._character_data(*span, is_flowing=False)
        )

    def _write_content(self, source: Span, text: str, codes: InlineCodes, escape: Callable[[str], str] = str) -> str:
        """Write a translation of the content at `source`. `escape` adds the escapes that come before those of XML."""
        leaves_bare = self.source.find("&lt;", *source) >= 0 and self.source.find("&gt;", *source) < 0  # as in &lt;b>
        spellings = {">": ">"} if leaves_bare else {}
        escape_xml, is_in_cdata = entities.make_escaper(spellings), False

        def escape_part(part: str, code_before: InlineCode | None) -> str:
            nonlocal is_in_cdata
            if code_before and code_before.name == CDATA:
                is_in_cdata = code_before.role is Role.OPEN
            part = entities.replace_illegal_xml(escape(part))
            return part.replace("]]>", f"]]]]>{CDATA_START}>") if is_in_cdata else escape_xml(part).text

        return codes.write(text, escape_part)

    def _elements(self, node: Node, *names: str) -> Iterator[Node]:
        """Yield the child elements that have one of these names, with any prefix, or all of them."""
        elements = (child for child in self._children(node) if child.name not in (COMMENT, CDATA))
        return (child for child in elements if not names or local_name(child) in names)

    def _is_ignored(self, node: Node) -> bool:
        return not {node.name, local_name(node)}.isdisjoint(self.options.ignore_tags)

    def _set_attributes(self, node: Node, values: dict[str, str]) -> Iterator[Edit]:
        """Yield the edits that give an element these attributes. The values must need no escapes."""
        missing = dict(values)
        for attribute in entities.find_attributes(self.source, (node.start, node.inner_start), tuple(values)):
            if attribute.name in missing:
                yield Edit(*attribute.span, missing.pop(attribute.name))
        end = node.start + len(self.source[node.start : node.inner_start - 1].removesuffix("/").rstrip())
        yield Edit(end, end, "".join(f' {name}="{value}"' for name, value in missing.items()))

    def _edit_element(self, node: Node, edits: list[Edit]) -> str:
        """Return a copy of an element's source, with edits inside it."""
        moved = (Edit(start - node.start, end - node.start, text) for start, end, text in sorted(edits))
        return Edited(self.source[node.start : node.end], moved).text

    def _space_before(self, node: Node) -> str:
        """Return the line end and indent before an element, if it begins a line."""
        before = self.source[max(0, node.start - 200) : node.start]
        indent = before[len(before.rstrip(" \t")) :]
        line_end = next((end for end in ("\r\n", "\n", "\r") if before.endswith(end + indent)), None)
        return line_end + indent if line_end else ""
