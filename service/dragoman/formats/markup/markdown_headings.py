"""The headings of a Markdown document, which keep their anchors when they are translated."""

import re
from collections.abc import Iterable, Iterator
from html import unescape
from typing import NamedTuple

from dragoman.formats.base import Languages, Translations
from dragoman.formats.markup import entities
from dragoman.formats.markup.anchors import Heading, write_anchors
from dragoman.formats.markup.html_names import HEADINGS
from dragoman.formats.markup.markdown_events import BREAKS, EMPHASES
from dragoman.formats.markup.markdown_tags import MarkdownTags
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Spelling
from dragoman.text.edits import Edit, Span

EXPLICIT_ID = re.compile(r"(?:\{:?|\{/\*|<!--)(?:\s*+\.[\w-]++)*+\s*+#(?P<id>[^\s{}*]++)[^{}`]*+[}>]\s*+\Z")
MAX_ID_CHARACTERS = 300  # with the other attributes, and the line under the heading
NOT_SHOWN = re.compile(r"<(?![a-z]++://)[^<>]*+>|\{\{?[^{}]*+\}\}?|\[\^[^\[\]]*+\]")  # tags, code and footnotes
LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")
SIGN_OF_HUGO = re.compile(r"\A\+\+\+|\{\{[<%]")


class _Found(NamedTuple):
    text: str
    passage: Passage | None
    end: int  # of its content
    is_html: bool


class MarkdownHeadings(MarkdownTags):
    """The base class of `Markdown`. It notes each heading that has no id, and adds its old anchors to it."""

    def _prepare_for_headings(self) -> None:
        self._headings: list[_Found] = []
        self._ids: set[str] = set()  # that the author gave to anything
        self._has_id_attributes = self._is_in_html_heading = False
        self._anchors: dict[_Found, str] = {}
        self._suffixes: dict[Passage | None, str] = {}  # the same, by passage

    def write_in_chunks(self, translations: Translations, languages: Languages) -> Iterator[str]:
        # Hugo leaves out all HTML unless it is told otherwise, and GitHub shows {#id} as text.
        self._translations, is_hugo = translations, SIGN_OF_HUGO.search(self.source) is not None
        headings = [self._describe(found, is_hugo or self._has_id_attributes) for found in self._headings]
        anchors = write_anchors(headings, self._ids, allows_html=not is_hugo)
        self._anchors = {found: anchor for found, anchor in zip(self._headings, anchors, strict=True) if anchor}
        self._suffixes = {found.passage: anchor for found, anchor in self._anchors.items()}
        return super().write_in_chunks(translations, languages)

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        yield from super()._metadata_edits(languages)
        for found, anchor in self._anchors.items():
            if found.passage not in self._translations:
                yield Edit(found.end, found.end, anchor)

    def _describe(self, found: _Found, knows_attributes: bool) -> Heading:
        passage, ends_line = found.passage, not found.is_html and LINE_END.match(self.source, found.end) is not None
        new = self._plain_text(self._translations[passage]) if passage and self._is_changed(passage) else None
        return Heading(found.text, new, takes_attribute=knows_attributes and ends_line)

    def _end_heading(self, start: int, end: int) -> None:
        pieces, explicit = self._pieces, EXPLICIT_ID.search(self.source, max(start, end - MAX_ID_CHARACTERS), end)
        passage = self._end_passage()
        if explicit:
            self._ids.add(explicit["id"])
            self._has_id_attributes |= explicit[0].startswith("{#")
        elif pieces:
            self._headings.append(_Found(self._plain_text(pieces), passage, pieces[-1].end, is_html=False))

    def _start_tag(self, name: str, tag: Span, attributes: list[entities.Attribute], *, is_empty: bool) -> None:
        super()._start_tag(name, tag, attributes, is_empty=is_empty)
        ids = entities.find_attributes(self.source, tag, ("id", "name") if name == "a" else ("id",))
        self._ids.update(attribute.value for attribute in ids)
        self._is_in_html_heading |= name in HEADINGS  # GitHub gives these an anchor too

    def _end_passage(self) -> Passage | None:
        if not (self._is_in_html_heading and self._pieces):
            return super()._end_passage()
        pieces, passage = self._pieces, super()._end_passage()
        self._headings.append(_Found(" ".join(self._plain_text(pieces).split()), passage, pieces[-1].end, is_html=True))
        self._is_in_html_heading = False
        return passage

    def _end_tag(self, name: str, start: int, end: int) -> None:
        super()._end_tag(name, start, end)
        self._is_in_html_heading &= name not in HEADINGS

    def _plain_text(self, parts: Iterable[str | Piece]) -> str:
        """Return the text that a renderer shows for a heading, from which it makes the anchor."""
        return "".join(part if isinstance(part, str) else self._shown_text(part) for part in parts)

    def _shown_text(self, piece: Piece) -> str:
        if piece.role is Role.TEXT:
            return piece.text
        if piece.role is Role.SPACE or piece.text in BREAKS:
            return " "
        if piece.role is Role.FIGURE or piece.text in (*EMPHASES, "Link"):
            return ""
        markup = self.source[piece.start : piece.end]
        return markup.strip("`").strip() if markup.startswith("`") else unescape(NOT_SHOWN.sub("", markup))

    def _write_html(self, passage: Passage, translation: MarkedText) -> Spelling:
        return super()._write_html(passage, translation)._replace(suffix=self._suffixes.get(passage, ""))
