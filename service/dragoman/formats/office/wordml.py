"""The parts of a Word document that have text: the body, headers, footers, notes and comments."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, takewhile

import regex

from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.styled_runs import Style, StyledPiece
from dragoman.formats.office.word_objects import WordObjects
from dragoman.formats.office.word_runs import CODE, DROPPED, PROSE_FIELD, WordRuns
from dragoman.formats.passage import MarkedText, Passage, Piece, Role, depth_change, join_strings
from dragoman.text.edits import Span

RUN_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
RANGE_ENDS = {"bookmarkStart": "bookmarkEnd", "commentRangeStart": "commentRangeEnd"}
EMPTY_TAGS = re.compile(r"(?:\s|<[^<>]*+(?<=/)>)*+")
INITIAL = regex.compile(r"\W*+\X")  # a first letter with its accents, after any opening quotation mark


class WordPart(WordRuns, WordObjects):
    """One part with paragraphs, such as the body."""

    def _find_passages(self) -> None:
        self._parse_root()
        self._skip_bound_controls()
        drop_cap: list[Node] = []  # the content of the paragraph before, if that is this one's drop cap
        # At any depth, since a text box's paragraphs lie inside a run of another paragraph.
        for number, paragraph in self._find_elements(f"{self._prefix}p"):
            self._place, self._max_opening_length = f"paragraph {number}", 0
            properties, nodes = self._split_paragraph(paragraph)
            if not nodes or self._is_code(properties) or self._is_bound(paragraph):
                continue
            if drop_cap:
                self._add_with_drop_cap(drop_cap, nodes)
                drop_cap = []
            elif self._is_drop_cap(paragraph, properties, nodes):
                drop_cap = nodes
            else:
                self._add_content(nodes)
            self._skip_prose("".join(self._kept_text))
            self._kept_text.clear()
        self._add_objects()

    def _split_paragraph(self, paragraph: Node) -> tuple[Node | None, list[Node]]:
        """Return a paragraph's properties and its content."""
        children = list(self._children(paragraph))
        properties = next((child for child in children if self._word_name(child) == "pPr"), None)
        return properties, [child for child in children if self._word_name(child) != "pPr"]

    def _is_code(self, properties: Node | None) -> bool:
        code_styles = self._sheet.code_styles
        return bool(code_styles) and self._attribute(self._child(properties, "pStyle"), "val") in code_styles

    def _add_content(self, nodes: list[Node]) -> None:
        if nodes:
            self._add_runs(self._read_content(nodes), (nodes[0].start, nodes[-1].end), self._place)

    def _read_content(self, nodes: list[Node]) -> list[StyledPiece]:
        """Return the pieces of some runs and their siblings."""
        items: list[StyledPiece] = []
        for node in nodes:
            name = self._word_name(node)
            if name == "r":
                items += self._read_simple_run(node) or self._read_run(node)
            elif name == "sdt":  # a form's control. Its words must stay inside it, so they are a passage of their own
                if (content := self._child(node, "sdtContent")) and not self._is_bound(content):
                    self._add_content(list(self._children(content)))
                items.append((None, Piece(Role.OBJECT, node.start, node.end)))
            elif inner := self._prose_inside(node):
                opening = Piece(Role.OPEN, node.start, inner[0].start, name)
                closing = Piece(Role.CLOSE, inner[-1].end, node.end, name)
                self._styles[opening], pieces = self._styles_to_spans(self._read_content(inner))
                items += [(None, piece) for piece in (opening, *pieces, closing)]
            elif name not in DROPPED:
                self._note_kept_text(node)
                is_object = name == "fldSimple" or node.name.endswith((":oMath", ":oMathPara"))
                label = f"{name} {self._attribute(node, 'id')}"
                items.append((None, Piece(Role.OBJECT if is_object else Role.MARK, node.start, node.end, label)))
        items = self._collapse_fields(list(self._join_code(items)) if self._sheet.code_styles else items)
        _pair_ranges([piece for _, piece in items])
        return items

    def _prose_inside(self, node: Node) -> list[Node]:
        """Return the content of a link, an insertion or the like, and nothing for any other node."""
        if self._word_name(node) in RUN_CONTAINERS or PROSE_FIELD.search(self._attribute(node, "instr") or ""):
            return [child for child in self._children(node) if not child.name.endswith("Pr")]
        return []

    def _join_code(self, items: list[StyledPiece]) -> Iterator[StyledPiece]:
        """Join neighbouring runs of code, so that they are one object to their sentence."""
        for is_code, group in groupby(items, key=lambda item: item[1].role is Role.OBJECT and item[1].text == CODE):
            run = list(group)
            yield from [(None, self._merge(Role.OBJECT, run))] if is_code else run

    def _is_drop_cap(self, paragraph: Node, properties: Node | None, nodes: list[Node]) -> bool:
        """Say whether a paragraph is only the large first letter of the next, which is how Word stores a drop cap."""
        if not properties or self.source.find("dropCap", properties.start, properties.end) < 0:
            return False
        if self._attribute(self._child(properties, "framePr"), "dropCap") not in ("drop", "margin"):
            return False
        gap = EMPTY_TAGS.match(self.source, paragraph.end)
        following = next(self._children(Node("", 0, gap.end(), len(self.source), 0)), None) if gap else None
        if not (gap and following and following.start == gap.end() and following.name == paragraph.name):
            return False
        next_properties, next_nodes = self._split_paragraph(following)
        has_text_box = self.source.find("txbxContent", paragraph.start, paragraph.end) >= 0
        return bool(next_nodes) and not (has_text_box or self._is_code(next_properties))

    def _add_with_drop_cap(self, cap_nodes: list[Node], nodes: list[Node]) -> None:
        """Add a paragraph whose first letter is in the paragraph before, as one passage that spans both."""
        cap, items = self._read_content(cap_nodes), self._read_content(nodes)
        letters = [piece for style, piece in cap if style]
        others = [piece for style, piece in cap if not style]
        cap_span, span = (cap_nodes[0].start, cap_nodes[-1].end), (nodes[0].start, nodes[-1].end)
        if not letters or any(piece.role is Role.TEXT for piece in others):
            self._add_runs(cap, cap_span, self._place)
            self._add_runs(items, span, self._place)
            return
        # The letter joins its word, behind any bookmark that opens the paragraph, and takes that word's style.
        start = len(list(takewhile(lambda item: item[1].role in (Role.MARK, Role.OPEN), items)))
        style = items[start][0] if start < len(items) else None
        items[start:start] = [(style, letter) for letter in letters]
        cap_style = next(style for style, _ in cap if style)
        writer = partial(self._write_with_drop_cap, cap_style, others, (cap_span[1], span[0]))
        self._add_runs(items, (cap_span[0], span[1]), self._place, writer)

    def _write_with_drop_cap(
        self, style: Style, marks: list[Piece], between: Span, passage: Passage, translation: MarkedText
    ) -> str:
        """Write the first letter of a translation as the drop cap. If it begins with an object, there is none."""
        parts, cap = join_strings(translation), ""
        for index, part in enumerate(parts):
            if isinstance(part, str) and (initial := INITIAL.match(part)):
                cap = self._write_run(style, initial[0])
                parts[index : index + 1] = filter(None, [part[initial.end() :]])
            if isinstance(part, str) or part.role is Role.OBJECT:
                break
        before = "".join(self._markup_of(mark) for mark in marks if mark.start < style.opening[0])
        after = "".join(self._markup_of(mark) for mark in marks if mark.start >= style.opening[0])
        return before + cap + after + self.splicer.splice(between) + self._write(passage, parts)


def _pair_ranges(pieces: list[Piece]) -> None:
    """Turn the two marks of a bookmark or a comment into a span, unless it leaves its paragraph or crosses markup."""
    depth, stack = 0, list[Piece]()
    for piece in pieces:
        depth += depth_change(piece)
        if depth or piece.role is not Role.MARK:
            continue
        name, _, range_id = piece.text.partition(" ")
        if name in RANGE_ENDS:
            piece.text = f"{RANGE_ENDS[name]} {range_id}"
            stack.append(piece)
        elif stack and piece.text == stack[-1].text:
            stack.pop().role, piece.role = Role.OPEN, Role.CLOSE
