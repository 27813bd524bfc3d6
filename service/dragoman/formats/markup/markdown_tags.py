"""The tags in Markdown that a parser of CommonMark does not know: the JSX of MDX, and Hugo's shortcodes."""

import re
from collections.abc import Mapping
from functools import cached_property

from dragoman.formats.markup.html import Html
from dragoman.formats.markup.html_attributes import SHOWN
from dragoman.formats.markup.html_names import VOID
from dragoman.formats.markup.kept_prose import find_prose_in_code, reads_as_sentence
from dragoman.formats.markup.markdown_dialects import TEMPLATE_TAG, Hidden, Kind
from dragoman.formats.markup.markdown_directives import is_a_name
from dragoman.formats.markup.mdx import Tag
from dragoman.formats.passage import Piece, Role, is_prose

COMPONENT = "jsx:"  # before a component's name, which could be taken for that of an element: <Link>, <Image>
CODE_COMPONENTS = {"code", "codeblock", "inlinecode", "kbd", "math", "mermaid", "pre"}
SHOWN_PROPS = SHOWN | {"caption", "description", "label", "subtitle", "summary"}
PICTURE = re.compile("Icon|Badge|Image|Img")  # in the name of a component that is no noun of its sentence
TAB = re.compile(r"Tab(?:Item|s\.Tab)?$")
SPACE_EXPRESSION = re.compile(r"""\{(["']) \1\}""")
SHORTCODE_NAME = re.compile(r"\{\{[<%]\s*+(/?)\s*+([\w/-]*+)")
DIRECTIVE_KIND = re.compile(r"\A[!?:/=][!?:/=+ ]*+[\w-]*+(?: inline(?: end)?)?")


class MarkdownTags(Html):
    """The base class of `Markdown`. It reads what was hidden from the parser."""

    def _read_hidden(self, hidden: Hidden) -> None:
        start, end = hidden.start, hidden.end
        if hidden.kind is Kind.LINE:
            for part in hidden.parts:
                self._end_passage()
                self._read_hidden(part)
            self._end_passage()
        elif hidden.tag:
            self._read_jsx_tag(hidden.tag, start, end)
        elif hidden.kind is Kind.ATTRIBUTES and self._follows_markup(start):
            self._report_code(start, end)
            last = self._pieces[-1]  # the attributes apply to what they touch
            last.end, last.markup = end, last.markup and (*last.markup, (start, end))
        elif hidden.kind in (Kind.LITERAL, Kind.TITLE):
            self._add(Piece(Role.OBJECT, start, end))
        elif self.source.startswith("{/*", start):
            self._add(Piece(Role.MARK, start, end))
        else:
            self._report_code(start, end, is_directive=hidden.kind is Kind.DIRECTIVE)
            self._add(self._make_code_piece(hidden))

    def _follows_markup(self, offset: int) -> bool:
        return any(piece.end == offset and piece.role is not Role.TEXT for piece in self._pieces[-1:])

    def _make_code_piece(self, hidden: Hidden) -> Piece:
        start, end = hidden.start, hidden.end
        if (shortcode := SHORTCODE_NAME.match(self.source, start, end)) and shortcode[2] in self._paired_shortcodes:
            return Piece(Role.CLOSE if shortcode[1] else Role.OPEN, start, end, f"hugo:{shortcode[2]}")
        if SPACE_EXPRESSION.fullmatch(self.source, start, end):
            return Piece(Role.MARK if self.source[end : end + 1].isspace() else Role.SPACE, start, end)
        return Piece(Role.OBJECT, start, end)

    @cached_property
    def _paired_shortcodes(self) -> set[str]:
        return {shortcode[2] for shortcode in SHORTCODE_NAME.finditer(self.source) if shortcode[1]}

    def _report_code(self, start: int, end: int, *, is_directive: bool = False) -> None:
        """Warn of prose in the strings of some code, or else among the words of a directive."""
        if self._is_skipping:
            return
        spans = list(find_prose_in_code(self.source, (start, end)))
        for span in spans:
            self._report_skipped(*span)
        if is_directive and not spans:
            words = DIRECTIVE_KIND.sub("", TEMPLATE_TAG.sub("", self.source[start:end]), count=1)
            if is_prose(words):
                self._report_skipped(start, end)

    def _read_jsx_tag(self, tag: Tag, start: int, end: int) -> None:
        name = tag.name
        if not name.islower() or "." in name:
            name = "code" if name.lower() in CODE_COMPONENTS or name.lower() in self._ignored else COMPONENT + name
        if tag.is_end:
            self._end_tag(name, start, end)
            return
        if name.startswith(COMPONENT) and len(self._pieces) > 1:  # components on lines of their own are no sentence
            closing, line_end = self._pieces[-2:]
            if closing.role is Role.CLOSE and closing.text.startswith(COMPONENT) and line_end.text == "SoftBreak":
                line_end.role = Role.BOUNDARY
        attributes = [item._replace(name="class") if item.name == "className" else item for item in tag.attributes]
        if not self._is_skipping:
            for item in attributes:
                if (
                    name.startswith(COMPONENT)
                    and item.name.lower() not in SHOWN_PROPS
                    and reads_as_sentence(item.value)
                ):
                    self._report_skipped(*item.span)
            for expression in tag.expressions:
                self._report_code(*expression)
        self._start_tag(name, (start, end), attributes, is_empty=tag.is_empty or name in VOID)

    def _find_shown(self, element: str, values: Mapping[str, str]) -> frozenset[str]:
        if not element.startswith(COMPONENT):
            return super()._find_shown(element, values)
        if TAB.search(element):
            return SHOWN_PROPS - {name for name in ("label", "title") if is_a_name(values.get(name, ""))}
        return SHOWN_PROPS

    def _role_of_empty(self, name: str) -> Role:
        if name.startswith(COMPONENT):
            return Role.FIGURE if PICTURE.search(name) else Role.OBJECT
        return Role.OBJECT if name == "code" else super()._role_of_empty(name)
