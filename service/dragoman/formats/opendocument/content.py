"""Finding the text in a part of an OpenDocument file, wherever it lies: in lists, tables, frames, notes or slides."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote, unquote

from dragoman.formats.base import Languages, Translations
from dragoman.formats.markup.entities import find_attributes
from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.proofing import office_code
from dragoman.formats.opendocument.sheets import Placed, SheetSource
from dragoman.formats.passage import Passage
from dragoman.text.edits import Edit, Span

PARAGRAPHS = {"text:p", "text:h"}
# Elements that hold only text, and the names of their places.
PLAIN_TEXTS = dict.fromkeys(("svg:title", "svg:desc", "table:title", "table:desc"), "alt text") | {
    "text:index-title-template": "index",
    "presentation:header-decl": "header",
    "presentation:footer-decl": "footer",
    "dc:title": "title",
    "dc:subject": "subject",
    "dc:description": "description",
}
TRANSLATED_ATTRIBUTES = {
    **dict.fromkeys(("form:button", "form:checkbox", "form:radio", "form:fixed-text", "form:frame"), "form:label"),
    **dict.fromkeys(("table:help-message", "table:error-message"), "table:title"),
    **dict.fromkeys(("text:toc-mark", "text:alphabetical-index-mark", "text:user-index-mark"), "text:string-value"),
    "draw:a": "office:title",
}
KEPT_ATTRIBUTES = {
    "form:text": "form:current-value",
    "form:textarea": "form:current-value",
    "form:option": "form:label",
}
PLACES = {
    "text:note": "note",
    "office:annotation": "comment",
    "officeooo:annotation": "comment",
    "presentation:notes": "notes",
}
HEADER = re.compile(r"(?:style|loext):(header|footer)(?:-left|-first)?")
NO_TEXT = {"office:font-face-decls", "office:scripts", "office:binary-data", "table:table-column", "office:change-info"}
PROMPTS = ("title", "subtitle", "outline", "notes")  # the placeholders of a master slide, which are never shown
HEADING_LINK = re.compile(r"#([0-9.]*+)(.*)\|outline", re.DOTALL)


class OdfPart(SheetSource):
    """The content or the styles of a text, a presentation, a spreadsheet or a chart, or the file's properties."""

    def write_in_chunks(self, translations: Translations, languages: Languages) -> Iterator[str]:
        self._translations = translations
        return super().write_in_chunks(translations, languages)

    def _find_passages(self) -> None:
        self.labels: list[Passage] = []  # the texts in a chart's own table of data
        self._headings: dict[str, Passage] = {}
        self._heading_links: list[tuple[Span, str, str]] = []  # each with its heading's number and text
        self._declared_languages: list[Node] = []
        self._counts: Counter[str] = Counter()  # of the paragraphs in each place, and of slides
        self._is_chart = self._is_master = False
        stack = [self._place_children(self._parse_root(), "")]
        while stack:
            if placed := next(stack[-1], None):
                stack.append(self._visit(*placed))
            else:
                stack.pop()

    def _place_children(self, node: Node, place: str) -> Iterator[Placed]:
        return ((child, place) for child in self._children(node))

    def _visit(self, node: Node, place: str) -> Iterator[Placed]:
        """Add a node's own text, and yield the nodes inside it that may have more."""
        name = self._name(node)
        if name in TRANSLATED_ATTRIBUTES:
            self._add_attributes(node, place or "label", self._spell(TRANSLATED_ATTRIBUTES[name]))
        elif name in KEPT_ATTRIBUTES:
            self._skip_prose(self._get(node, KEPT_ATTRIBUTES[name]), _join(place, "control"))
        if name in PARAGRAPHS:
            yield from self._visit_paragraph(node, place)
        elif name in PLAIN_TEXTS:
            if place != "labels" and not any(self._children(node)):  # in a chart's table, this has a range's address
                self._add_text(node, _join(place, PLAIN_TEXTS[name]))
        elif name in ("office:styles", "office:automatic-styles"):
            self._read_styles(node)
        elif name == "office:spreadsheet" and not place and not self.workbook.sheets.names:
            yield from self._read_spreadsheet(node)
        elif name in ("text:deletion", "draw:object-ole") or self._is_a_value(node, name):
            self._skip_prose(self._preview(node), _join(place, "deletion" if name == "text:deletion" else "table"))
        elif name == "dc:language":
            self._declared_languages.append(node)
        elif name not in NO_TEXT and not (self._is_master and self._get(node, "presentation:class") in PROMPTS):
            yield from self._place_children(node, self._enter(node, name, place))

    def _visit_paragraph(self, node: Node, place: str) -> Iterator[Placed]:
        self._counts[place] += 1
        is_numbered = place != "labels" and not place.endswith(("comment", "note", "validation"))
        own_place = _join(place, f"paragraph {self._counts[place]}") if is_numbered else place
        if passage := self._add_paragraph(node, own_place):
            if place == "labels":
                self.labels.append(passage)
            elif self._name(node) == "text:h":
                self._headings.setdefault(passage.text.strip(), passage)
        # Only the paragraphs of the body lend their numbers, so that places stay short however deep they nest.
        yield from ((nested, place or own_place) for nested in self._nested)

    def _is_a_value(self, node: Node, name: str) -> bool:
        """Say whether a node is a cell with a number, a date or the like, in a table that is no sheet."""
        return name == "table:table-cell" and self._get(node, "office:value-type") not in ("", "string", "void")

    def _enter(self, node: Node, name: str, place: str) -> str:
        """Return the place of what is inside a node."""
        self._is_chart |= name == "office:chart"
        self._is_master = name == "office:master-styles" or (self._is_master and name != "office:body")
        if name == "draw:page":
            self._counts["\n"] += 1
            return f"slide {self._counts[chr(10)]}"
        if name == "table:table" and self._is_chart:
            return "labels"
        if header := HEADER.fullmatch(name):
            return header[1]
        if name == "office:master-styles":
            return "master page"
        return _join(place[:200], PLACES[name]) if name in PLACES else place

    def _note_link(self, link: Node) -> None:
        for attribute in find_attributes(self.source, (link.start, link.inner_start), (self._spell("xlink:href"),)):
            if target := HEADING_LINK.fullmatch(unquote(self._get(link, "xlink:href"))):
                self._heading_links.append((attribute.span, target[1], target[2].strip()))

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        """Also set the file's language, and mend the links that name a heading by its text."""
        yield from super()._metadata_edits(languages)
        for node in self._declared_languages:
            if node.inner_start < node.inner_end:
                yield Edit(node.inner_start, node.inner_end, office_code(languages.target))
        for span, number, text in self._heading_links:
            if (heading := self._headings.get(text)) and heading in self._translations:
                new = "".join(part for part in self._translations[heading] if isinstance(part, str)).strip()
                if new != text:
                    yield Edit(*span, f"#{number}{quote(new)}|outline")


def _join(*places: str) -> str:
    return ", ".join(filter(None, places))
