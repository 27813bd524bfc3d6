"""DrawingML, the XML of the text in slides, notes, shapes, SmartArt and charts."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from dragoman.formats.base import DocumentOptions, Languages, Translations
from dragoman.formats.markup.entities import find_attributes
from dragoman.formats.markup.xml_tree import Node, local_name
from dragoman.formats.office.part import ANY_PREFIX, escape_text
from dragoman.formats.office.proofing import (
    REST_OF_SHORT_TAG,
    office_code,
    replace_tags,
    retarget_drawing_tag,
    spoken_language,
)
from dragoman.formats.office.styled_runs import DEFAULT_LANGUAGE, RunPart, Style, StyledPiece
from dragoman.formats.passage import Piece, Role, has_letter

NOT_APPEARANCE = {"lang", "altLang", "dirty", "err", "noProof", "smtClean", "smtId"}
ROLES_BESIDE_RUNS = {"br": Role.BREAK, "fld": Role.OBJECT, "m": Role.OBJECT, "AlternateContent": Role.OBJECT}
LANGUAGE_TAG = re.compile(rf"<{ANY_PREFIX}(?:rPr|defRPr|endParaRPr){REST_OF_SHORT_TAG}")
RUN_OPENING = re.compile(rf"(?P<run><(?P<prefix>{ANY_PREFIX})r[^>]*+>)(?:(?P<name>[^<]*+<[^\s/>]++)(?P<rest>[^>]*+))?")
MISSPELT = re.compile(r"""\serr=["']\w++["']""")  # it would underline the translation too
# The elements of a chart that hold strings. All but `strLit` may have a formula, `f`, that names the strings' cells.
STRING_LISTS = ("strRef", "multiLvlStrRef", "strLit", "datalabelsRange", "dlblFTEntry", "strDim", "txData")


class ChartString(NamedTuple):
    """A label of a chart, such as the name of a series or a category."""

    text: str
    formula: str  # the cells that the labels are copied from, such as Sheet1!$A$2:$A$5, or "" if there are none
    point: int  # its position among those labels, from 0


StringFilter = Callable[[ChartString], bool]


class DrawingPart(RunPart):
    """A part with DrawingML paragraphs. It also translates the alt text of shapes, and the tooltips of links."""

    NAME = "DrawingML"

    def write_in_chunks(self, translations: Translations, languages: Languages) -> Iterator[str]:
        self._target_code = office_code(languages.target)
        chunks = super().write_in_chunks(translations, languages)
        return replace_tags(chunks, LANGUAGE_TAG, partial(retarget_drawing_tag, languages=languages))

    def _find_passages(self) -> None:
        self._root, number = self._parse_root(), 0
        for name, node in self._find_local("p", "cNvPr", "hlinkClick", "oleObj"):
            if name == "p":
                number += 1
                self._add_paragraph(node, f"paragraph {number}")
            elif name == "cNvPr":
                self._add_attributes(node, "alt text", "title", "descr")
            elif name == "hlinkClick":
                self._add_attributes(node, "tooltip", "tooltip")
            else:
                self._skip_embedded(node)

    def _add_paragraph(self, paragraph: Node, place: str) -> None:
        self._max_opening_length = 0
        if nodes := [node for node in self._children(paragraph) if local_name(node) not in ("pPr", "endParaRPr")]:
            items = [item for node in nodes for item in self._read_node(node)]
            self._add_runs(items, (nodes[0].start, nodes[-1].end), place)

    def _read_node(self, node: Node) -> list[StyledPiece]:
        """Read a run, or what stands between runs: a line break, a field or an equation."""
        name = local_name(node)
        children = {local_name(child): child for child in self._children(node)} if name == "r" else {}
        properties, text = children.get("rPr"), children.get("t")
        if text is None:
            return [(None, Piece(ROLES_BESIDE_RUNS.get(name, Role.MARK), node.start, node.end, name))]
        opening = self._note_opening(node.start, text.start)
        style = Style("", DEFAULT_LANGUAGE, opening)
        if properties:
            tag = properties.start, properties.inner_start
            settings = {attribute.name: attribute.value for attribute in find_attributes(self.source, tag)}
            visible = sorted(f" {key}={value}" for key, value in settings.items() if key not in NOT_APPEARANCE)
            appearance = "".join(visible) + self.source[properties.inner_start : properties.inner_end]
            language = spoken_language(settings.get("lang", "")) or DEFAULT_LANGUAGE
            style = Style(appearance, language, opening, settings.get("baseline", "0") not in ("0", "0%"))
        if style.is_sub_or_sup and self._is_index(text):
            return [(None, Piece(Role.MARK, node.start, node.end, name))]
        return [(style, piece) for piece in self._read_text(text)]

    def _write_run(self, style: Style | None, text: str) -> str:
        """Return a run. One that named no language gets the target, since it could inherit the source from a master."""
        opening = self.splicer.splice(style.opening) if style else ""  # which may hold a translated tooltip
        if not (match := RUN_OPENING.match(opening)):
            return ""
        prefix, language = match["prefix"], f' lang="{self._target_code}"'
        if (match["name"] or "").endswith("rPr"):
            rest = MISSPELT.sub("", match["rest"])
            has_language = any(find_attributes(f"<a{rest}>", (0, len(rest) + 3), ("lang",)))
            opening = opening[: match.end("name")] + ("" if has_language else language) + rest + opening[match.end() :]
        elif not match["name"]:
            opening += f"<{prefix}rPr{language}/>"
        return f"{opening}<{prefix}t>{escape_text(text)}</{prefix}t></{prefix}r>"


class ChartPart(DrawingPart):
    """A chart. Its titles are paragraphs, and its labels are strings, most of them copied from a workbook's cells."""

    def __init__(self, source: str, options: DocumentOptions, keeps: StringFilter | None = None) -> None:
        """Read a chart. A string for which `keeps` returns true is not translated, as its cell may not be."""
        self._keeps = keeps
        self.has_labels_from_cells = False  # among its passages
        super().__init__(source, options)

    def _find_passages(self) -> None:
        super()._find_passages()
        done = 0
        for name, node in self._find_local(*STRING_LISTS, "tx", "trendline"):
            if node.start < done:
                continue
            if name in STRING_LISTS:
                formula, done = self._child(node, "f"), node.end
                self._add_strings(node, self._plain_text(formula) if formula else "")
            elif typed := self._child(node, "v" if name == "tx" else "name"):  # a name that no cell holds
                self._add_string(typed, "", 0)

    def _add_strings(self, strings: Node, formula: str) -> None:
        stack = [(strings, 0)]
        while stack:
            node, point = stack.pop()
            if (name := local_name(node)) == "pt":
                index = self._attributes(node, "idx").get("idx", "")
                point = int(index) if index.isdecimal() and len(index) < 10 else 0
            children = list(self._children(node))
            if name == "v" or (name == "pt" and not children):
                self._add_string(node, formula, point)
            else:
                stack += [(child, point) for child in reversed(children)]

    def _add_string(self, node: Node, formula: str, point: int) -> None:
        string = ChartString(self._plain_text(node), formula, point)
        if not (self._keeps and self._keeps(string)):
            self.has_labels_from_cells |= bool(formula) and has_letter(string.text)
            self._add_text(node, "labels")
