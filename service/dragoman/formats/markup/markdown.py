"""Markdown: CommonMark with GitHub's extensions."""

import re
import string
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyromark

from dragoman.formats.base import check_markup
from dragoman.formats.markup.html import Html
from dragoman.formats.markup.markdown_size import count_implied_markup
from dragoman.formats.markup.offsets import make_offset_converter
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Spelling, respell, spelled
from dragoman.text.edits import Edited

EXTENSIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_HEADING_ATTRIBUTES
    | pyromark.Options.ENABLE_MATH
    | pyromark.Options.ENABLE_GFM
    | pyromark.Options.ENABLE_DEFINITION_LIST
)
FRONT_MATTER = re.compile(
    r"(?:---|\+\+\+)[ \t]*+\r?\n(?=\S|\s*+[\w-]++ ?[:=])(?:.*+\n)*?(?:---|\+\+\+|\.\.\.)[ \t]*+\r?$", re.MULTILINE
)
DIRECTIVE = re.compile(  # a line for a site generator, such as :::note
    r"^([ \t]*+)((?::::|!!! |\?\?\?\+? |--8<--)[^\r\n]*+|\{(?:%|\{[<%]|:)[^\r\n]*\})(?=[ \t]*+\r?$)", re.MULTILINE
)
HIGHLIGHTED = re.compile(r"^\{(?:%-?|\{<) *highlight\b(?s:.)*?(?:(?P<end>(?:end|/)highlight\b.*+)|\Z)", re.MULTILINE)
# The parser's names for inline markup.
EMPHASES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
LEAVES = {"Code": Role.OBJECT, "InlineMath": Role.OBJECT, "DisplayMath": Role.OBJECT, "FootnoteReference": Role.MARK}
BREAKS = {"SoftBreak": Role.SPACE, "HardBreak": Role.BREAK}
INLINE_SYNTAX, BLOCK_SYNTAX = "\\`*_[]<>&|~$", "#+-=!{}"  # the characters that may need a backslash
MAY_BEGIN_A_BLOCK = re.compile(r"[^\w\[(\"'“„«]|\d+[.)]|_|$")
LIST_NUMBER = re.compile(r"\d+([.)])(?= |$)")
BARE_URL = re.compile(r"(?:https?://|www\.)[^\s<>|\\]++")
PUNCTUATION = frozenset(string.punctuation)
ANY_MARKUP = "\0"  # stands for anything but text when two parses are compared


class Markdown(Html):
    """A Markdown document. It extends `Html`, because Markdown may hold HTML."""

    NAME, MARKUP_CHARACTERS = "Markdown", "\n\r<>&*_[`|~$\\"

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
        self.markup_count += count_implied_markup(line for _, line in self._lines())
        check_markup(self.markup_count, self.options)
        text = _prepare_for_parser(self.source)
        to_characters = make_offset_converter(text.encode())
        for event, byte_range in pyromark.events_with_range(text, options=EXTENSIONS):
            kind, value = _unpack(event)
            if self._is_code and kind == "Text":
                continue
            start, end = to_characters(byte_range["start"]), to_characters(byte_range["end"])
            if kind == "Start":
                self._start_element(*_unpack(value), start, end)
            elif kind == "End":
                self._end_element(_unpack(value)[0], start, end)
            elif not self._is_code:
                self._read_leaf(kind, value, start, end)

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
            if name == "Image":
                self._cover_gap_before(start)
                self._outer_pieces.append(self._pieces)
                self._pieces = []
            self._add_inline(Piece(Role.OPEN, start, start + len("![" if name == "Image" else "["), name))
        else:
            self._end_passage()
            self._is_code = name == "CodeBlock"
            is_one_line = name in ("Heading", "TableCell")
            self._writer = self._write_html if name == "HtmlBlock" else partial(self._write_markdown, is_one_line)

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
            elif name in ("Paragraph", "Heading", "TableCell", "Item", "DefinitionListDefinition"):
                self._close_to(html_depth, self._done)
            self._end_passage()
            self._is_code, self._writer = False, partial(self._write_markdown, False)

    def _end_link(self, name: str, start: int, end: int) -> None:
        link = self._links.pop()
        if link["link_type"] == "Collapsed" and not self.source.endswith("[]", start, end):
            end += len("[]")
        closing = Piece(Role.CLOSE, self.source.index("]", self._done), end, name)
        if link["link_type"] in ("Shortcut", "Collapsed"):  # its text was also its label, which must not change
            closing.markup = (f"][{link['id']}]",)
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

    def _write_markdown(self, is_one_line: bool, passage: Passage, translation: MarkedText) -> Spelling:
        """Write the plainest Markdown that parses as meant, since what a character means depends on its neighbours."""
        translation = list(self._drop_unsafe_wraps(translation))
        usual = {character: "\\" + character for character in INLINE_SYNTAX} | self._spellings(passage)
        strict = usual | {character: "\\" + character for character in INLINE_SYNTAX + BLOCK_SYNTAX}
        if is_one_line and usual["|"] == "|" and self.source[passage.span[0] - 2 : passage.span[0]].strip() != "#":
            usual["|"] = strict["|"]  # a bare | would end a table's cell
        for style in ("source", "stars", "tags"):
            for escapes in (usual, strict):
                parts = list(self._spell(translation, escapes, style, is_strict=escapes is strict))
                if _parses_as_meant(translation, list(map(spelled, parts)), is_one_line):
                    return Spelling(parts)
        return Spelling(parts)  # the last and safest spelling

    def _drop_unsafe_wraps(self, translation: MarkedText) -> Iterator[str | Piece]:
        """Replace a soft line break with a space if the next line would begin a list, a quotation or the like."""
        for part, following in zip(translation, [*translation[1:], ""], strict=True):
            if isinstance(part, Piece) and part.role is Role.SPACE and part.text in BREAKS:
                line = following if isinstance(following, str) else self._markup_of(following)
                is_inline = isinstance(following, Piece) and following.role is not Role.MARK and line[:1] in "*_`!"
                yield " " if MAY_BEGIN_A_BLOCK.match(line) and not is_inline else part
            else:
                yield part

    def _spell(
        self, translation: MarkedText, escapes: dict[str, str], style: str, *, is_strict: bool
    ) -> Iterator[Edited | str]:
        """Yield the Markdown of each part. Emphasis is written in `style`: as in the source, with stars, or as tags."""
        for part in translation:
            if isinstance(part, str):
                yield _escape(part, escapes, is_strict=is_strict)
            elif part.text in EMPHASES and style == "tags":
                yield f"</{EMPHASES[part.text]}>" if part.role is Role.CLOSE else f"<{EMPHASES[part.text]}>"
            else:
                markup = self._markup_of(part)
                yield markup.replace("_", "*") if part.text in EMPHASES and style == "stars" else markup


def _escape(text: str, escapes: dict[str, str], *, is_strict: bool) -> Edited:
    if is_strict:
        number = LIST_NUMBER.match(text)
        return respell(text, escapes, {number.start(1): "\\" + number[1]} if number else {})
    # Many renderers link a bare URL, and would take a backslash as part of it.
    return respell(text, escapes, {at: text[at] for url in BARE_URL.finditer(text) for at in range(*url.span())})


def _unpack(event: Any) -> tuple[str, Any]:
    """Return the name and details of one of the parser's events or tags, which is a name or {name: details}."""
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _prepare_for_parser(source: str) -> str:
    """Hide what is not prose, keeping all offsets. A directive becomes a rule (***), so no paragraph absorbs it."""

    def as_rule(directive: re.Match[str]) -> str:
        # A MkDocs admonition also becomes a list item, so that its indented text is not taken for code.
        is_admonition = directive[2][0] in "!?" and len(directive[2]) > 6
        return directive[1] + ("-   " if is_admonition else "").ljust(len(directive[2]), "*")

    text = re.sub(r"\r(?!\n)", "\n", source)
    if front_matter := FRONT_MATTER.match(text):
        text = " " * front_matter.end() + text[front_matter.end() :]
    text = HIGHLIGHTED.sub(lambda code: "*" * len(code[0]) if code["end"] else code[0], text)
    return DIRECTIVE.sub(as_rule, text)


def _parses_as_meant(translation: MarkedText, spellings: list[str], is_one_line: bool) -> bool:
    """Say whether the parser finds the same text and emphasis again. Other markup is replaced by a simple stand-in."""
    markdown, expected = ["# " if is_one_line else ""], [ANY_MARKUP]
    for part, spelling in zip(translation, spellings, strict=True):
        if isinstance(part, str):
            markdown.append(spelling)
            expected.append(part)
        elif part.text in EMPHASES:
            markdown.append(spelling)
            expected.append(ANY_MARKUP if spelling.startswith("<") else ANY_MARKUP + part.text)
        elif part.text in ("Link", "Image"):
            markdown.append(spelling if part.role is Role.OPEN else "](u)")
            expected.append(ANY_MARKUP)
        elif not spelling.strip(" \t\r\n>\\"):
            markdown.append("\n" if "\n" in spelling and not is_one_line else " " if spelling else "")
        else:  # a footnote keeps its brackets, because it would change its meaning after ! or before (
            markdown.append("[^x]" if spelling.startswith("[^") else "<aa:>")
            expected.append(ANY_MARKUP if spelling.startswith("[^") else f"{ANY_MARKUP}aa:{ANY_MARKUP}")
    events, parsed = list(pyromark.events("".join(markdown) + "\n\n[^x]:", options=EXTENSIONS)), []
    for kind, value in map(_unpack, events[:-2]):  # the last two are the footnote's definition
        emphasis = value if kind in ("Start", "End") and isinstance(value, str) and value in EMPHASES else ""
        parsed.append(str(value) if kind == "Text" else "" if kind in BREAKS else ANY_MARKUP + emphasis)
    return "".join("".join(parsed).split()) == "".join("".join([*expected, ANY_MARKUP]).split())
