"""WordprocessingML, the XML of one part of a Word document."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from dragoman.formats.markup.entities import find_attributes, make_escaper, replace_illegal_xml
from dragoman.formats.markup.xml_tree import CDATA, Node, XmlSource
from dragoman.formats.passage import WORD, MarkedText, Passage, Piece, Role, depth_change, join_strings
from dragoman.text.edits import Span

NAMESPACES = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
)
RUN_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
RANGE_ENDS = {"bookmarkStart": "bookmarkEnd", "commentRangeStart": "commentRangeEnd"}
PROSE_FIELD = re.compile(r"\b(?:HYPERLINK|TOC)\b")  # the instructions of fields whose result is translated
ROLES_IN_A_RUN = {"tab": Role.BOUNDARY, "ptab": Role.BOUNDARY, "br": Role.BREAK, "cr": Role.BREAK, "sym": Role.OBJECT}
ROLES_IN_A_RUN |= dict.fromkeys(("drawing", "pict", "object"), Role.FIGURE)
CHARACTER_ELEMENTS = {"noBreakHyphen": "\u2011", "softHyphen": "\xad"}
DROPPED = {"proofErr", "lastRenderedPageBreak"}  # Word makes these again
NOT_APPEARANCE = {"lang", "noProof", "webHidden"}
FONT_HINT = re.compile(r"""\s[\w:]*hint=["']\w+["']""")
HAS_ID = re.compile(r"[\s:]id\s*=")  # as a tracked change of formatting has
# The content of most runs: properties that do not nest, and a text with no reference.
SIMPLE_RUN = '(<{w}rPr>(?:<[^>]*+(?<=/)>)*+</{w}rPr>)?<{w}t(?: xml:space="preserve")?>([^<&]++)</{w}t>'
escape = make_escaper({})


@dataclass(frozen=True, slots=True)
class Style:
    appearance: str  # the run's visible properties, so runs that look alike have equal styles
    opening: Span = field(compare=False)  # the run's start tag and properties in the source


class RunProperties(NamedTuple):
    appearance: str = ""
    is_hidden: bool = False
    is_sub_or_sup: bool = False


StyledPiece = tuple[Style | None, Piece]  # only text has a style


class WordPart(XmlSource):
    """One part, such as the body. Word splits text into runs at will, so runs are joined and styles become spans."""

    NAME = "WordprocessingML"

    def location(self, passage: Passage, span: Span) -> str:
        return f"paragraph {self._paragraphs[passage]}"

    def _find_passages(self) -> None:
        self._paragraphs: dict[Passage, int] = {}  # each passage's paragraph number, from 1
        self.max_growth = 0  # the most characters that the translation can add by repeating the properties of runs
        self._styles: dict[Piece | Passage, Style | None] = {}  # of the text inside each OPEN piece or passage
        self._run_properties: dict[str, RunProperties] = {}  # by their source, which Word repeats for run after run
        root = self._parse_root()
        attributes = find_attributes(self.source, (root.start, root.inner_start))
        namespace = next((attribute for attribute in attributes if attribute.value in NAMESPACES), None)
        if namespace is None:
            raise self._syntax_error(root.start, f"<{root.name[:60]}> is not in Word's namespace")
        prefix = namespace.name.partition(":")[2]
        self._prefix = prefix and f"{prefix}:"
        self._simple_run = re.compile(SIMPLE_RUN.format(w=re.escape(self._prefix)))
        # At any depth, since a text box's paragraphs lie inside a run of another paragraph.
        for number, paragraph in self._find_elements(f"{self._prefix}p"):
            self._paragraph_number, self._max_opening_length = number, 0
            if nodes := [child for child in self._children(paragraph) if self._local_name(child) != "pPr"]:
                self._add_content(nodes)

    def _attribute(self, node: Node, local_name: str) -> str | None:
        name = self._prefix + local_name
        return self._attributes(node, name).get(name)

    def _local_name(self, node: Node) -> str:
        return node.name.removeprefix(self._prefix) if node.name.startswith(self._prefix) else ""

    def _add_content(self, nodes: list[Node]) -> None:
        style, pieces = self._read_content(nodes)
        self.max_growth += self._max_opening_length * len(pieces)
        if passage := self._add_passage(pieces, self._write):
            passage.span = (nodes[0].start, nodes[-1].end)
            self._styles[passage], self._paragraphs[passage] = style, self._paragraph_number

    def _read_content(self, nodes: list[Node]) -> tuple[Style | None, list[Piece]]:
        """Return the base style of some runs and their siblings, and their pieces, with each other style as a span."""
        items: list[StyledPiece] = []
        for node in nodes:
            name = self._local_name(node)
            if name == "r":
                items += self._read_simple_run(node) or self._read_run(node)
            elif name == "sdt":  # a form's control. Its words must stay inside it, so they are a passage of their own
                self._add_content(self._content_of(node))
                items.append((None, Piece(Role.OBJECT, node.start, node.end)))
            elif self._holds_prose(node) and (inner := self._content_of(node)):
                opening = Piece(Role.OPEN, node.start, inner[0].start, name)
                closing = Piece(Role.CLOSE, inner[-1].end, node.end, name)
                self._styles[opening], pieces = self._read_content(inner)
                items += [(None, piece) for piece in (opening, *pieces, closing)]
            elif name not in DROPPED:
                is_object = name == "fldSimple" or node.name.endswith(":oMath")
                label = f"{name} {self._attribute(node, 'id')}"
                items.append((None, Piece(Role.OBJECT if is_object else Role.MARK, node.start, node.end, label)))
        items = self._collapse_fields(items)
        _pair_ranges([piece for _, piece in items])
        return self._styles_to_spans(items)

    def _holds_prose(self, node: Node) -> bool:
        return self._local_name(node) in RUN_CONTAINERS or bool(
            PROSE_FIELD.search(self._attribute(node, "instr") or "")
        )

    def _content_of(self, node: Node) -> list[Node]:
        if self._local_name(node) == "sdt":
            contents = (child for child in self._children(node) if self._local_name(child) == "sdtContent")
            return next((list(self._children(content)) for content in contents), [])
        return [child for child in self._children(node) if not child.name.endswith("Pr")]

    def _read_simple_run(self, run: Node) -> list[StyledPiece]:
        """Do as `_read_run` does, but faster, for a simple run whose properties are known. Return nothing otherwise."""
        if not (match := self._simple_run.fullmatch(self.source, run.inner_start, run.inner_end)):
            return []
        properties = self._run_properties.get(match[1]) if match[1] else RunProperties()
        if properties is None or properties.is_hidden or properties.is_sub_or_sup:
            return []
        opening_end = max(run.inner_start, match.end(1))
        self._max_opening_length = max(self._max_opening_length, opening_end - run.start)
        return [(Style(properties.appearance, (run.start, opening_end)), Piece(Role.TEXT, *match.span(2), match[2]))]

    def _read_run(self, run: Node) -> Iterator[StyledPiece]:
        children = list(self._children(run))
        properties = children.pop(0) if children and self._local_name(children[0]) == "rPr" else None
        opening = (run.start, properties.end if properties else run.inner_start)
        self._max_opening_length = max(self._max_opening_length, opening[1] - opening[0])
        appearance, is_hidden, is_sub_or_sup = self._read_properties(properties) if properties else RunProperties()
        style = Style(appearance, opening)
        for child in children:
            name = self._local_name(child)
            is_index = is_sub_or_sup and not WORD.search(self.source, child.inner_start, child.inner_end)
            if name == "t" and not is_hidden and not is_index:  # those two are no part of the sentence
                yield from ((style, piece) for piece in self._read_text(child))
            elif name in CHARACTER_ELEMENTS:
                yield style, Piece(Role.TEXT, child.start, child.end, CHARACTER_ELEMENTS[name])
            elif name not in DROPPED:
                label = self._attribute(child, "fldCharType") or name
                own_run = (opening, (child.start, child.end), (run.inner_end, run.end))
                yield None, Piece(ROLES_IN_A_RUN.get(name, Role.MARK), child.start, child.end, label, own_run)

    def _read_properties(self, properties: Node) -> RunProperties:
        key = self.source[properties.start : properties.end]
        if key not in self._run_properties:
            settings = {self._local_name(node): node for node in self._children(properties)}
            visible = (
                self.source[node.start : node.end] for name, node in settings.items() if name not in NOT_APPEARANCE
            )
            appearance = FONT_HINT.sub("", "".join(visible)).replace(f"<{self._prefix}rFonts/>", "")
            is_hidden, is_sub_or_sup = self._is_on(settings.get("vanish")), self._is_on(settings.get("vertAlign"))
            self._run_properties[key] = RunProperties(appearance, is_hidden, is_sub_or_sup)
        return self._run_properties[key]

    def _read_text(self, node: Node) -> Iterator[Piece]:
        for start, end, child in self._text_spans(node):
            for piece in self._character_data(start, end, is_flowing=False):
                if piece.role is not Role.TEXT:
                    raise self._syntax_error(piece.start, "it uses an entity, which Word never does")
                yield piece
            if child and child.name == CDATA:
                yield from self._literal_text(child.inner_start, child.inner_end)

    def _is_on(self, setting: Node | None) -> bool:
        return setting is not None and self._attribute(setting, "val") not in ("0", "false", "baseline")

    def _collapse_fields(self, items: list[StyledPiece]) -> list[StyledPiece]:
        """Collapse each field, which runs from a "begin" mark, over its instruction and result, to an "end" mark."""
        result: list[StyledPiece] = []
        field_starts: list[int] = []
        for style, piece in items:
            result.append((style, piece))
            if piece.role is Role.MARK and piece.text == "begin":
                field_starts.append(len(result) - 1)
                self._check_depth(len(field_starts), piece.start)
            elif piece.role is Role.MARK and piece.text == "end" and field_starts:
                first = field_starts.pop()
                result[first:] = [(None, part) for part in self._field_pieces(result[first:])]
        for first in reversed(field_starts):  # a field that ends in a later paragraph: its instruction is a mark
            last = first + _instruction_length(result[first:])
            result[first:last] = [(None, self._merge(Role.MARK, result[first:last]))]
        return result

    def _field_pieces(self, items: list[StyledPiece]) -> list[Piece]:
        """Turn a field into one object, or into a span if its result is prose, as a link's is."""
        length = _instruction_length(items)
        if length == len(items):  # it has no result: an index entry, or a field that Word has yet to fill in
            return [self._merge(Role.MARK, items)]
        instruction = "".join(self.source[piece.start : piece.end] for _, piece in items[:length])
        if not PROSE_FIELD.search(re.sub("<[^>]*>", "", instruction)):
            return [self._merge(Role.OBJECT, items)]
        opening, closing = self._merge(Role.OPEN, items[:length]), self._merge(Role.CLOSE, items[-1:])
        self._styles[opening], pieces = self._styles_to_spans(items[length:-1])
        return [opening, *pieces, closing]

    def _merge(self, role: Role, items: list[StyledPiece]) -> Piece:
        """Merge pieces into one that writes all of them, untranslated."""
        markup: list[Span | str] = []
        styles: list[Style | None] = [None]
        for style, piece in items:
            if piece.role is Role.TEXT:
                run_style = style or styles[-1]
                markup += (run_style.opening if run_style else f"<{self._prefix}r>", self._finish_run(piece.text))
            else:
                self._track_style(piece, styles)
                markup += piece.output()
        self.max_growth += self._max_opening_length * len(items)
        (_, first), (_, last) = items[0], items[-1]
        return Piece(role, first.start, last.end, "field", tuple(markup))

    def _styles_to_spans(self, items: list[StyledPiece]) -> tuple[Style | None, list[Piece]]:
        """Choose the style of most of the text as the base, and put a span round the text of each other style."""
        lengths: Counter[Style] = Counter()
        for style, piece in items:
            if style:
                lengths[style] += len(piece.text)
        # A plain style is preferred to a richer one, even if it has somewhat fewer letters.
        base_style = max(lengths, key=lambda style: lengths[style] / (1 + len(style.appearance)) ** 0.5, default=None)
        pieces: list[Piece] = []
        for style, group in groupby(items, key=lambda item: item[0]):
            run = [piece for _, piece in group]
            if style is None or style == base_style or "".join(piece.text for piece in run) == " ":
                pieces += run
                continue
            is_plain = not HAS_ID.search(style.appearance)
            opening = Piece(Role.OPEN, run[0].start, run[0].start, "style", (), is_plain_formatting=is_plain)
            self._styles[opening] = style
            pieces += [opening, *run, Piece(Role.CLOSE, run[-1].end, run[-1].end, "style", ())]
        return base_style, pieces

    def _write(self, passage: Passage, translation: MarkedText) -> str:
        styles, parts = [self._styles[passage]], []
        for part in join_strings(translation):
            if isinstance(part, str):
                opening = self.source[slice(*styles[-1].opening)] if styles[-1] else f"<{self._prefix}r>"
                parts.append(opening + self._finish_run(part))
            else:
                self._track_style(part, styles)
                parts.append(self._markup_of(part))
        return "".join(parts)

    def _track_style(self, piece: Piece, styles: list[Style | None]) -> None:
        """Update the stack of styles as a span opens or closes."""
        if piece.role is Role.OPEN:
            styles.append(self._styles.get(piece) or styles[-1])
        elif piece.role is Role.CLOSE and len(styles) > 1:
            styles.pop()

    def _finish_run(self, text: str) -> str:
        prefix = self._prefix
        return f'<{prefix}t xml:space="preserve">{replace_illegal_xml(escape(text).text)}</{prefix}t></{prefix}r>'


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


def _instruction_length(items: list[StyledPiece]) -> int:
    """Count a field's pieces before its result, which begins after a "separate" mark."""
    for count, (_, piece) in enumerate(items, start=1):
        if piece.role is Role.MARK and piece.text == "separate":
            return count
    return len(items)
