"""Markdown: CommonMark with GitHub's extensions, MDX, and the admonitions and tabs of site generators."""

import re
import string
from functools import partial
from typing import Any

from dragoman.formats.markup import front_matter
from dragoman.formats.markup.kept_prose import reads_as_sentence
from dragoman.formats.markup.markdown_dialects import MASK, Kind, Rewriter
from dragoman.formats.markup.markdown_events import BREAKS, EMPHASES, LEAVES, read_events, unpack
from dragoman.formats.markup.markdown_headings import MarkdownHeadings
from dragoman.formats.markup.markdown_size import count_implied_markup
from dragoman.formats.markup.markdown_writing import MarkdownWriter
from dragoman.formats.markup.mdx import is_mdx
from dragoman.formats.passage import MarkedText, Passage, Piece, Role, is_prose
from dragoman.formats.writing import Spelling

PUNCTUATION = frozenset(string.punctuation)
# The kinds of fenced block that hold prose: the admonitions of MyST and of Obsidian's plugin, and Docusaurus's MDX.
PROSE_FENCE = re.compile(
    r"\{(?:note|tip|hint|warning|caution|danger|important|admonition|seealso)\}|ad-|mdx-code-block"
)
FENCE_TITLE = re.compile(r'\btitle="([^"]*+)"')


class Markdown(MarkdownHeadings):
    """A Markdown document. It extends `Html`, because Markdown may hold HTML."""

    NAME, MARKUP_CHARACTERS = "Markdown", "\n\r<>&*_[{`|~$\\"
    ENCODING_DECLARATION = None

    @classmethod
    def count_markup(cls, source: str) -> int:
        """Also count each closing bracket that has no opening one, since the parser makes a node of it."""
        return super().count_markup(source) + max(0, source.count("]") - source.count("["))

    def _read_source(self) -> None:
        self._done = 0  # the end of the last piece
        self._html_depths: list[int] = []  # for each open Markdown element, how many HTML elements were open before it
        self._outer_pieces: list[list[Piece]] = []  # set aside while an image's text is read as a passage of its own
        self._links: list[dict[str, Any]] = []  # the open links and images
        self._html_lines: list[tuple[int, int]] = []
        self._is_code = False
        self._prepare_for_headings()
        self._count_markup(count_implied_markup(line for _, line in self._lines()))
        text = re.sub(r"\r(?!\n)", "\n", self.source)
        self._is_mdx = is_mdx(text)
        rewriter = Rewriter(text, self._read_front_matter(text), self._count_markup, is_mdx=self._is_mdx)
        for kind, value, start, end in read_events(text, rewriter):
            if kind == "Start":
                self._start_element(value[0], value[1], start, end)
            elif kind == "End":
                self._end_element(value[0], start, end)
            elif not self._is_code:
                self._read_leaf(kind, value, start, end)

    def _read_front_matter(self, text: str) -> int:
        """Add the title and the description, and return where the Markdown begins."""
        values, end = front_matter.read_front_matter(text, self.options.max_depth, self._count_markup)
        for value in values:
            if value.write:
                pieces = [Piece(Role.TEXT, value.start, value.end, value.text)]
                self._add_passage(pieces, partial(front_matter.write_value, value.write))
            else:
                self._report_skipped(value.start, value.end, value.text)
        return end

    def _start_element(self, name: str, details: Any, start: int, end: int) -> None:
        self._check_depth(len(self._html_depths) + 1, start)
        self._html_depths.append(len(self._stack))
        if name in EMPHASES:
            delimiter_end = start + self._delimiter_length(name, start)
            self._add_inline(Piece(Role.OPEN, start, delimiter_end, name, is_plain_formatting=True))
        elif name == "Link" and details["link_type"] in ("Autolink", "Email"):
            self._add_inline(Piece(Role.OBJECT, start, end))
            self._is_code = True
        elif name in ("Link", "Image"):
            self._links.append(details)
            if is_prose(details["title"]) and not self._is_skipping:
                self._report_skipped(start, end, details["title"])
            if name == "Image":
                self._cover_gap_before(start)
                self._outer_pieces.append(self._pieces)
                self._pieces = []
            self._add_inline(Piece(Role.OPEN, start, start + len("![" if name == "Image" else "["), name))
        else:
            self._end_passage()
            self._is_code = name == "CodeBlock"
            if self._is_code and not self._is_skipping:
                self._report_code_block(unpack(details)[1], start, end)
            self._writer = self._write_html if name == "HtmlBlock" else partial(self._write_markdown, name)

    def _report_code_block(self, language: str | None, start: int, end: int) -> None:
        """Warn of prose in what only looks like code. In MDX, an indent does not mark code."""
        if language is None:
            holds_prose = self._is_mdx and reads_as_sentence(self.source[start:end])
        else:
            holds_prose = bool(PROSE_FENCE.match(language))
            if title := FENCE_TITLE.search(language):
                self._report_markup(start, end, title[1])
        if holds_prose:
            self._report_markup(start, end, self.source[start:end])

    def _end_element(self, name: str, start: int, end: int) -> None:
        html_depth = self._html_depths.pop()
        if name in EMPHASES:
            self._add_inline(Piece(Role.CLOSE, end - self._delimiter_length(name, start), end, name))
        elif name == "Link" and self._is_code:
            self._is_code = False
        elif name in ("Link", "Image"):
            self._end_link(name, start, end)
        else:
            if name == "HtmlBlock":
                self._read_html_block()
            elif name in ("Paragraph", "Heading", "Title", "TableCell", "DefinitionListDefinition", "Item"):
                self._close_to(html_depth, self._done)
            if name == "Heading":
                self._end_heading(start, end)
            self._end_passage()
            self._is_code, self._writer = False, partial(self._write_markdown, "Paragraph")

    def _end_link(self, name: str, start: int, end: int) -> None:
        link = self._links.pop()
        if link["link_type"] == "Collapsed" and not self.source.endswith("[]", start, end):
            end += len("[]")
        closing = Piece(Role.CLOSE, self.source.index("]", self._done), end, name)
        if link["link_type"] in ("Shortcut", "Collapsed"):  # its text was also its label, which must not change
            label = self.source[self.source.index("[", start) + 1 : closing.start] if MASK in link["id"] else link["id"]
            closing.markup = (f"][{label}]",)
        self._add_inline(closing)
        if name == "Image":
            skipped_inline = self._skipped_inline
            self._end_passage()
            self._pieces, self._skipped_inline = self._outer_pieces.pop(), skipped_inline
            self._add(Piece(Role.FIGURE, start, end))

    def _delimiter_length(self, name: str, start: int) -> int:
        return 2 if name == "Strong" or self.source.startswith("~~", start) else 1

    def _read_leaf(self, kind: str, value: Any, start: int, end: int) -> None:
        if kind == "Text":
            if start > self._done and self.source[start - 1] == "\\" and value[:1] in PUNCTUATION:
                self._add_inline(Piece(Role.TEXT, start - 1, start + 1, value[0]))
                start, value = start + 1, value[1:]
            if value:
                is_space = value in "\r\n\t"
                self._add_inline(Piece(Role.SPACE, start, end) if is_space else Piece(Role.TEXT, start, end, value))
        elif kind == "Html":
            follows_last = bool(self._html_lines) and self._html_lines[-1][1] == start
            self._html_lines.append((self._html_lines.pop()[0] if follows_last else start, end))
        elif kind == "Hidden":
            if value.kind is not Kind.LINE:
                self._cover_gap_before(start)
            self._read_hidden(value)
            self._done = end
        elif kind == "InlineHtml":
            self._cover_gap_before(start)
            self._read_html(start, self.source[start:end])
            self._done = end
        elif kind in BREAKS:
            self._add_inline(Piece(BREAKS[kind], self._done if self._pieces else start, end, kind))
        elif kind in LEAVES:
            self._add_inline(Piece(LEAVES[kind], start, end))
        else:
            self._end_passage()

    def _add_inline(self, piece: Piece) -> None:
        self._cover_gap_before(piece.start)
        self._add(piece)
        self._done = piece.end

    def _cover_gap_before(self, start: int) -> None:
        """Keep what the parser skipped, such as a line's indent or `>`, with the break before it or as a mark."""
        if self._pieces and not self._is_skipping and (last := self._pieces[-1]).end < start:
            if last.text in BREAKS and last.role is not Role.TEXT:
                last.end = start
            else:
                self._add(Piece(Role.MARK, last.end, start))

    def _read_html_block(self) -> None:
        """Read the collected lines as HTML, with spaces in place of the Markdown between them, such as `>`."""
        lines, self._html_lines = self._html_lines, []
        block_start = lines[0][0] if lines else 0
        parts, done = [], block_start
        for start, end in lines:
            parts += [" " * (start - done), self.source[start:end]]
            done = end
        self._read_html(block_start, "".join(parts).rstrip("\r\n"))

    def _write_markdown(self, block: str, passage: Passage, translation: MarkedText) -> Spelling:
        writer = MarkdownWriter(self._markup_of, is_mdx=self._is_mdx)
        spelling = writer.write(translation, self._spellings(passage), block)
        return spelling._replace(suffix=self._suffixes.get(passage, ""))
