"""Reading the content of a Word paragraph: its runs, and the fields that are made of several runs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.formats.base import DocumentOptions
from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.part import escape_text
from dragoman.formats.office.proofing import spoken_language
from dragoman.formats.office.styled_runs import RunPart, Style, StyledPiece
from dragoman.formats.office.word_part import WordXml
from dragoman.formats.office.word_styles import StyleSheet
from dragoman.formats.passage import Piece, Role, is_prose
from dragoman.text.edits import Span

PROSE_FIELD = re.compile(r"\b(?:HYPERLINK|TOC)\b")  # the instructions of fields whose result is translated
ROLES_IN_A_RUN = {"tab": Role.BOUNDARY, "ptab": Role.BOUNDARY, "br": Role.BREAK, "cr": Role.BREAK, "sym": Role.OBJECT}
ROLES_IN_A_RUN |= dict.fromkeys(("drawing", "pict", "object"), Role.FIGURE)
CHARACTER_ELEMENTS = {"noBreakHyphen": "\u2011", "softHyphen": "\xad"}
DROPPED = {"proofErr", "lastRenderedPageBreak"}  # Word makes these again
NOT_APPEARANCE = {"lang", "noProof", "webHidden"}
FONT_HINT = re.compile(r"""\s[\w:]*hint=["']\w+["']""")
# The content of most runs: properties that do not nest, and a text with no reference.
SIMPLE_RUN = '(<{w}rPr>(?:<[^>]*+(?<=/)>)*+</{w}rPr>)?<{w}t(?: xml:space="preserve")?>([^<&]++)</{w}t>'
CODE = "code"  # the name of an object that is text in a style for code


class RunProperties(NamedTuple):
    appearance: str
    language: str
    is_hidden: bool = False
    is_sub_or_sup: bool = False
    is_code: bool = False


class WordRuns(WordXml, RunPart):
    """Reads runs and fields, and writes runs. A subclass finds the paragraphs."""

    def __init__(self, source: str, options: DocumentOptions, sheet: StyleSheet) -> None:
        self._sheet, self._place = sheet, ""  # the place is that of the paragraph that is being read
        # By their source, which Word repeats for run after run.
        self._run_properties: dict[str | None, RunProperties] = {None: RunProperties("", sheet.language)}
        self._kept_text: list[str] = []  # what the paragraph has hidden or deleted
        super().__init__(source, options)

    def _parse_root(self) -> Node:
        root = super()._parse_root()
        self._simple_run = re.compile(SIMPLE_RUN.format(w=re.escape(self._prefix)))
        return root

    def _read_simple_run(self, run: Node) -> list[StyledPiece]:
        """Do as `_read_run` does, but faster, for a simple run whose properties are known. Return nothing otherwise."""
        if not (match := self._simple_run.fullmatch(self.source, run.inner_start, run.inner_end)):
            return []
        properties = self._run_properties.get(match[1])
        if properties is None or properties.is_hidden or properties.is_sub_or_sup or properties.is_code:
            return []
        opening = self._note_opening(run.start, max(run.inner_start, match.end(1)))
        return [
            (Style(properties.appearance, properties.language, opening), Piece(Role.TEXT, *match.span(2), match[2]))
        ]

    def _read_run(self, run: Node) -> Iterator[StyledPiece]:
        children = list(self._children(run))
        node = children.pop(0) if children and self._word_name(children[0]) == "rPr" else None
        opening, properties = self._note_opening(run.start, node.end if node else run.inner_start), self._read_rpr(node)
        style = Style(properties.appearance, properties.language, opening, properties.is_sub_or_sup)
        for child in children:
            name = self._word_name(child)
            own_run = (opening, (child.start, child.end), (run.inner_end, run.end))
            if properties.is_code and not properties.is_hidden and (name == "t" or name in CHARACTER_ELEMENTS):
                yield None, Piece(Role.OBJECT, child.start, child.end, CODE, own_run)
            elif name == "t" and not properties.is_hidden and not (properties.is_sub_or_sup and self._is_index(child)):
                yield from ((style, piece) for piece in self._read_text(child))
            elif name in CHARACTER_ELEMENTS:
                yield style, Piece(Role.TEXT, child.start, child.end, CHARACTER_ELEMENTS[name])
            elif name not in DROPPED:
                if name == "t" and properties.is_hidden:
                    self._kept_text.append(self._plain_text(child))
                elif name == "ruby":
                    self._skip(self._preview(child), self._place)
                label = self._attribute(child, "fldCharType") or name
                yield None, Piece(ROLES_IN_A_RUN.get(name, Role.MARK), child.start, child.end, label, own_run)

    def _read_rpr(self, properties: Node | None) -> RunProperties:
        """Read a run's `w:rPr`, if it has one."""
        key = self.source[properties.start : properties.end] if properties else None
        if properties and key not in self._run_properties:
            settings = {self._word_name(node): node for node in self._children(properties)}
            visible = (
                self.source[node.start : node.end] for name, node in settings.items() if name not in NOT_APPEARANCE
            )
            self._run_properties[key] = RunProperties(
                FONT_HINT.sub("", "".join(visible)).replace(f"<{self._prefix}rFonts/>", ""),
                spoken_language(self._attribute(settings.get("lang"), "val") or "") or self._sheet.language,
                is_hidden=self._is_on(settings.get("vanish")),
                is_sub_or_sup=self._is_on(settings.get("vertAlign")),
                is_code=self._attribute(settings.get("rStyle"), "val") in self._sheet.code_styles,
            )
        return self._run_properties[key]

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
            self._skip_prose("".join(piece.text for _, piece in items[length:] if piece.role is Role.TEXT))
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

    def _note_kept_text(self, node: Node) -> None:
        """Note the text of runs that stay as they are, such as deleted ones. A text box is read by itself."""
        if "oMath" not in node.name and self.source.find("txbxContent", node.start, node.end) < 0:
            self._kept_text.append(self._preview(node))

    def _skip_prose(self, text: str) -> None:
        if is_prose(text):
            self._skip(text, self._place)

    def _write_run(self, style: Style | None, text: str) -> str:
        opening = self.source[slice(*style.opening)] if style else f"<{self._prefix}r>"
        return opening + self._finish_run(text)

    def _finish_run(self, text: str) -> str:
        return f'<{self._prefix}t xml:space="preserve">{escape_text(text)}</{self._prefix}t></{self._prefix}r>'


def _instruction_length(items: list[StyledPiece]) -> int:
    """Count a field's pieces before its result, which begins after a "separate" mark."""
    for count, (_, piece) in enumerate(items, start=1):
        if piece.role is Role.MARK and piece.text == "separate":
            return count
    return len(items)
