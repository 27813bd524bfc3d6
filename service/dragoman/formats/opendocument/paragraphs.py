"""OpenDocument's paragraphs. Spans that look alike are joined, since editing splits them at will, even inside words."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from typing import NamedTuple

from dragoman.formats.markup.xml_tree import CDATA, Node
from dragoman.formats.office.styled_runs import Style, StyledPiece
from dragoman.formats.opendocument.source import read_paragraphs
from dragoman.formats.opendocument.styles import StyledSource
from dragoman.formats.passage import FlowingText, Passage, Piece, Role, depth_change
from dragoman.text.edits import Span

CONTAINERS = {"text:a", "text:meta", "text:meta-field", "text:ruby"}
ROLES = {"text:tab": Role.BOUNDARY, "text:line-break": Role.BREAK, "text:s": Role.SPACE}
HOLD_PARAGRAPHS = {"text:note", "office:annotation"}
TYPED_FIELDS = {"text:text-input", "text:placeholder"}  # their text is their own, and is not filled in again
SHAPE_PREFIXES = ("draw:", "dr3d:")
# What marks a place, and shows nothing: bookmarks, index entries, changes and the like. All else is a field.
MARK = re.compile(r"\A#|(?:mark|change|annotation)(?:-start|-end)?\Z|soft-page-break|:number\Z|event-listeners")
RANGE_IDS = ("text:name", "text:id", "text:change-id", "office:name")
NO_WORDS = re.compile(r"(?:[^\w<&]++|\d++|</?text:(?:span|s|tab)(?=[ />])[^<>]*+>)*+")
MAX_OPEN_LINKS = 8  # inside one another. A further one is kept as a field is
MAX_PREVIEW_CHARACTERS = 2000  # of XML


class Spans(NamedTuple):
    """The spans that are open around some text."""

    style: Style = Style("", "", (0, 0))  # its opening is the start tag of the innermost
    start_tags: tuple[Span, ...] = ()
    end_tags: str = ""

    def around(self, *markup: Span) -> tuple[Span | str, ...]:
        return (*self.start_tags, *markup, self.end_tags)


class ParagraphSource(StyledSource):
    """A part with paragraphs."""

    def _parse_root(self) -> Node:
        self._spans: dict[Span, Spans] = {(0, 0): Spans()}  # by their style's opening
        self._nested: list[Node] = []  # the notes, comments and shapes of the last paragraph
        return super()._parse_root()

    def _add_paragraph(self, paragraph: Node, place: str) -> Passage | None:
        """Add a paragraph's passage, and set `_nested` to what has text of its own inside it."""
        self._nested, self._place, self._max_opening_length = [], place, 0
        if NO_WORDS.fullmatch(self.source, paragraph.inner_start, paragraph.inner_end):  # only quicker
            return None
        style = self._find_style("paragraph", paragraph)
        if style.is_code or style.is_hidden:
            self._nested += self._children(paragraph)
            self._skip_prose("" if style.is_code else self._preview(paragraph), place)
            return None
        self._ends_in_space, self._open_links = False, 0
        items = self._read_content(paragraph)
        count = len(self._writers)
        self._add_runs(items, (paragraph.inner_start, paragraph.inner_end), place)
        return next(reversed(self._writers)) if len(self._writers) > count else None

    def _preview(self, node: Node) -> str:
        markup = self.source[node.inner_start : min(node.inner_end, node.inner_start + MAX_PREVIEW_CHARACTERS)]
        return read_paragraphs(f"<p>{markup[: markup.rfind('<')] if markup.rfind('<') > markup.rfind('>') else markup}")

    def _read_content(self, node: Node) -> list[StyledPiece]:
        """Read a paragraph or a link."""
        items: list[StyledPiece] = []
        self._read_inside(node, Spans(), items)
        joined: list[StyledPiece] = []
        for is_code, group in groupby(items, key=lambda item: item[1].role is Role.OBJECT and item[1].text == "code"):
            if is_code:
                pieces = [piece for _, piece in group]
                markup = tuple(chain.from_iterable(piece.output() for piece in pieces))
                joined.append((None, Piece(Role.OBJECT, pieces[0].start, pieces[-1].end, "", markup)))
            else:
                joined += group
        _pair_ranges([piece for _, piece in joined])
        return joined

    def _read_inside(self, node: Node, spans: Spans, items: list[StyledPiece]) -> None:
        for start, end, child in self._text_spans(node):
            items += ((spans.style, piece) for piece in self._read_flowing(start, end, spans))
            if child and child.name == CDATA:
                items += ((spans.style, piece) for piece in self._literal_text(child.inner_start, child.inner_end))
            elif child:
                self._read_element(child, spans, items)

    def _read_flowing(self, start: int, end: int, spans: Spans) -> Iterator[Piece]:
        """Yield the pieces of some text. White space that follows other white space is not shown, even after a tag."""
        for text in self._character_data(start, end, is_flowing=True):
            self._count_early(text)
            for piece in self._cut_text(text.start, text.text) if isinstance(text, FlowingText) else (text,):
                follows_space, self._ends_in_space = self._ends_in_space, piece.role is Role.SPACE
                if piece.role is Role.TEXT:
                    yield piece
                elif not (follows_space and self._ends_in_space):
                    is_plain = self.source[piece.start : piece.end] == " "
                    piece.markup = spans.around((piece.start, piece.end))
                    yield Piece(Role.TEXT, piece.start, piece.end, " ") if is_plain else piece

    def _read_element(self, node: Node, spans: Spans, items: list[StyledPiece]) -> None:
        name, label, role = self._name(node), "", Role.OBJECT
        if name == "text:span":
            style = self._find_style("text", node)
            is_index = style.is_sub_or_sup and self._is_index(node)
            if not (style.is_code or style.is_hidden or is_index):
                self._read_inside(node, self._open_span(node, spans, style.appearance, style.is_sub_or_sup), items)
                return
            label, role = ("code", Role.OBJECT) if style.is_code else ("", Role.MARK)
            self._skip_prose(self._preview(node) if style.is_hidden else "", self._place)
            self._nested.append(node)
        elif name in CONTAINERS and self._open_links < MAX_OPEN_LINKS:
            inner = next(self._children(node), node) if name == "text:ruby" else node  # its base, and not its reading
            items += ((None, piece) for piece in self._read_container(node, inner, spans))
            return
        elif name in ROLES:
            # A space that has no word before it on its line is an indent.
            is_indent = name == "text:s" and not (items and items[-1][1].role in (Role.TEXT, Role.OBJECT, Role.CLOSE))
            role = Role.MARK if is_indent else ROLES[name]
        elif name.startswith(SHAPE_PREFIXES):
            role = Role.FIGURE if self._get(node, "text:anchor-type") == "as-char" else Role.MARK
            self._nested.append(node)
        elif name in HOLD_PARAGRAPHS or MARK.search(name):
            role, label = Role.MARK, " ".join([name, *self._get_all(node, *RANGE_IDS).values()])
            self._nested.append(node)
        elif name in TYPED_FIELDS and not any(self._children(node)):
            self._add_text(node, self._place)
        else:
            self._skip_prose(self._preview(node), self._place)
        self._ends_in_space &= role is Role.MARK
        piece = Piece(role, node.start, node.end, label, spans.around((node.start, node.end)))
        items.append((spans.style if role is Role.SPACE else None, piece))

    def _open_span(self, span: Node, outer: Spans, appearance: str, is_sub_or_sup: bool) -> Spans:
        """Return the spans inside one more. One that changes nothing, as with only a revision's id, is left out."""
        tag = span.start, span.inner_start
        if self.source.count("=", *tag) > 1:  # it has more than a style
            appearance = self._abbreviate([self.source[slice(*tag)]])
        if not appearance:
            return outer
        style = Style(outer.style.appearance + appearance, "", tag, is_sub_or_sup or outer.style.is_sub_or_sup)
        spans = Spans(style, (*outer.start_tags, tag), self.source[span.inner_end : span.end] + outer.end_tags)
        self._note_opening(0, sum(end - start for start, end in spans.start_tags) + len(spans.end_tags))
        self._spans[tag] = spans
        return spans

    def _read_container(self, node: Node, inner: Node, spans: Spans) -> Iterator[Piece]:
        """Yield the pieces of a link or the like. The spans around it stay outside, as Calc needs them."""
        self._add_attributes(node, self._place, self._spell("office:title"))
        self._note_link(node)
        opening = Piece(Role.OPEN, node.start, inner.inner_start, "link")
        closing = Piece(Role.CLOSE, inner.inner_end, node.end, "link")
        opening.markup, closing.markup = (*spans.start_tags, *opening.output()), (*closing.output(), spans.end_tags)
        self._open_links += 1
        style, pieces = self._styles_to_spans(self._read_content(inner))
        self._open_links -= 1
        self._styles[opening] = style or Spans().style
        yield from (opening, *pieces, closing)

    def _note_link(self, link: Node) -> None:
        """Note a link whose target may change with the translation."""

    def _write_run(self, style: Style | None, text: str) -> str:
        spans = self._spans[style.opening if style else (0, 0)]
        start_tags = "".join(self.source[start:end] for start, end in spans.start_tags)
        return start_tags + self._spell_text(f"x{text}")[1:] + spans.end_tags  # x, as it may follow a word


def _pair_ranges(pieces: list[Piece]) -> None:
    """Turn the two marks of a bookmark, comment or insertion into a span, unless it crosses other markup."""
    depth, stack, starts = 0, list[str](), dict[str, Piece]()
    for piece in pieces:
        depth += depth_change(piece)
        if depth or piece.role is not Role.MARK:
            continue
        name, _, range_id = piece.text.partition(" ")
        key = f"{name.removesuffix('-start').removesuffix('-end')} {range_id}"
        if name.endswith(("-start", ":annotation")) and key not in starts:
            stack.append(key)
            starts[key] = piece
        elif name.endswith("-end") and key in starts:
            while stack[-1] != key:
                del starts[stack.pop()]
            start = starts.pop(stack.pop())
            start.role, start.text, piece.role = Role.OPEN, piece.text, Role.CLOSE
