"""Markdown: CommonMark with GitHub's extensions. The HTML in it is read as HTML."""

import re
import string
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyromark

from dragoman.formats.markup.html import Html
from dragoman.formats.markup.offsets import character_offsets
from dragoman.formats.passage import Passage, Piece, Role, Written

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
# Lines of site generators, such as :::note. The parser is shown a rule in their place, so no paragraph takes them in.
DIRECTIVE = re.compile(
    r"^([ \t]*+)((?::::|!!! |\?\?\?\+? |--8<--)[^\r\n]*+|\{(?:%|\{[<%]|:)[^\r\n]*\})(?=[ \t]*+\r?$)", re.MULTILINE
)
HIGHLIGHTED = re.compile(r"^\{(?:%-?|\{<) *highlight\b(?s:.)*?(?:(?P<end>(?:end|/)highlight\b.*+)|\Z)", re.MULTILINE)
EMPHASES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
LEAVES = {"Code": Role.OBJECT, "InlineMath": Role.OBJECT, "DisplayMath": Role.OBJECT, "FootnoteReference": Role.MARK}
BREAKS = {"SoftBreak": Role.SPACE, "HardBreak": Role.BREAK}
SIGNS = frozenset("\\`*_[]<>&|~$")
BEGINS_A_BLOCK = re.compile(r"[^\w\[(\"'“„«]|\d+[.)]|_|$")
BARE_ADDRESS = re.compile(r"((?:https?://|www\.)[^\s<>|\\]++)")
PUNCTUATION = frozenset(string.punctuation)
MARKUP = "\0"  # in a comparison, for anything but text


class Markdown(Html):
    NAME, SIGNS = "Markdown", "\n\r<>&*_[`|~$\\"

    def _read(self) -> None:
        self._begin()
        self._done = 0  # the end of the last piece
        self._blocks: list[int] = []  # for each open block, how many HTML elements were open before it
        self._around_images: list[list[Piece]] = []
        self._links: list[dict[str, Any]] = []
        self._html_lines: list[tuple[int, int]] = []
        self._is_code = False
        for kind, value, start, end in self._events():
            if kind in ("Start", "End"):
                name, details = (value, None) if isinstance(value, str) else next(iter(value.items()))
                (self._start if kind == "Start" else self._end)(name, details, start, end)
            elif not self._is_code:
                self._leaf(kind, value, start, end)
        self._flush()

    def _events(self) -> Iterator[tuple[str, Any, int, int]]:
        text = re.sub(r"\r(?!\n)", "\n", self.source)
        if front := FRONT_MATTER.match(text):
            text = " " * front.end() + text[front.end() :]
        text = HIGHLIGHTED.sub(lambda code: "*" * len(code[0]) if code["end"] else code[0], text)
        text = DIRECTIVE.sub(_as_a_rule, text)
        offset = character_offsets(text.encode())
        for event, where in pyromark.events_with_range(text, options=EXTENSIONS):
            kind, value = (event, None) if isinstance(event, str) else next(iter(event.items()))
            yield kind, value, offset(where["start"]), offset(where["end"])

    def _start(self, name: str, details: Any, start: int, end: int) -> None:
        self._check_depth(len(self._blocks) + 1, start)
        self._blocks.append(len(self._open))
        if name in EMPHASES:
            self._inline(Piece(Role.OPEN, start, start + self._delimiter(name, start), name))
        elif name == "Link" and details["link_type"] in ("Autolink", "Email"):
            self._inline(Piece(Role.OBJECT, start, end))
            self._is_code = True
        elif name in ("Link", "Image"):
            self._links.append(details)
            if name == "Image":
                self._reach(start)
                self._around_images.append(self._pieces)
                self._pieces = []
            self._inline(Piece(Role.OPEN, start, start + 1 + (name == "Image"), name))
        else:
            self._flush()
            self._is_code = name == "CodeBlock"
            is_one_line = name in ("Heading", "TableCell")
            self._writer = self._write_html if name == "HtmlBlock" else partial(self._write_markdown, is_one_line)

    def _end(self, name: str, details: Any, start: int, end: int) -> None:
        elements = self._blocks.pop()
        if name in EMPHASES:
            self._inline(Piece(Role.CLOSE, end - self._delimiter(name, start), end, name))
        elif name == "Link" and self._is_code:
            self._is_code = False
        elif name in ("Link", "Image"):
            self._end_link(name, start, end)
        else:
            if name == "HtmlBlock":
                self._read_html_block()
            elif name in ("Paragraph", "Heading", "TableCell", "Item", "DefinitionListDefinition"):
                self._close_to(elements, self._done)
            self._flush()
            self._is_code, self._writer = False, partial(self._write_markdown, False)

    def _end_link(self, name: str, start: int, end: int) -> None:
        link = self._links.pop()
        if link["link_type"] == "Collapsed" and not self.source.endswith("[]", start, end):
            end += 2
        closing = Piece(Role.CLOSE, self.source.index("]", self._done), end, name)
        if link["link_type"] in ("Shortcut", "Collapsed"):  # its text was its label
            closing.markup = (f"][{link['id']}]",)
        self._inline(closing)
        if name == "Image":
            kept_from = self._kept_from
            self._flush()
            self._pieces, self._kept_from = self._around_images.pop(), kept_from
            self._add(Piece(Role.FIGURE, start, end))

    def _delimiter(self, name: str, start: int) -> int:
        return 2 if name == "Strong" or self.source.startswith("~~", start) else 1

    def _leaf(self, kind: str, value: Any, start: int, end: int) -> None:
        if kind == "Text":
            if start > self._done and self.source[start - 1] == "\\" and value[:1] in PUNCTUATION:
                self._inline(Piece(Role.TEXT, start - 1, start + 1, value[0]))
                start, value = start + 1, value[1:]
            if value:
                self._inline(
                    Piece(Role.SPACE, start, end) if value in "\r\n\t" else Piece(Role.TEXT, start, end, value)
                )
        elif kind == "Html":
            self._html_lines.append((start, end))
        elif kind == "InlineHtml":
            self._reach(start)
            self._read_markup(start, self.source[start:end])
            self._done = end
        elif kind in BREAKS:
            self._inline(Piece(BREAKS[kind], self._done if self._pieces else start, end, kind))
        elif kind in LEAVES:
            self._inline(Piece(LEAVES[kind], start, end))
        else:
            self._flush()

    def _inline(self, piece: Piece) -> None:
        self._reach(piece.start)
        self._add(piece)
        self._done = piece.end

    def _reach(self, start: int) -> None:
        """The parser passes over the indent and the `>` at the start of a line. They belong to the break before."""
        if self._pieces and not self._is_kept and (last := self._pieces[-1]).end < start:
            if last.text in BREAKS and last.role is not Role.TEXT:
                last.end = start
            else:
                self._add(Piece(Role.MARK, last.end, start))

    def _read_html_block(self) -> None:
        lines, self._html_lines = self._html_lines, []
        parts, done = [], lines[0][0] if lines else 0
        for start, end in lines:
            parts += [" " * (start - done), self.source[start:end]]
            done = end
        self._read_markup(lines[0][0] if lines else 0, "".join(parts).rstrip("\r\n"))

    def _write_markdown(self, is_one_line: bool, passage: Passage, written: Written) -> str:
        """What a sign means depends on its neighbours, so the plainest spelling that reads back right is taken."""
        written = list(self._with_safe_wraps(written))
        own = self.spellings(passage)
        usual = {sign: "\\" + sign for sign in SIGNS} | own
        strict = usual | {sign: "\\" + sign for sign in PUNCTUATION if sign in SIGNS or sign in "#+-=!{}"}
        if is_one_line and usual["|"] == "|" and self.source[passage.span[0] - 2 : passage.span[0]].strip() != "#":
            usual["|"] = strict["|"]
        for delimiters in ("own", "stars", "tags"):
            for escapes in (usual, strict):
                parts = list(self._parts(written, str.maketrans(escapes), delimiters, is_strict=escapes is strict))
                if _reads_back(written, parts, is_one_line):
                    return "".join(parts)
        return "".join(self._parts(written, str.maketrans(strict), "tags", is_strict=True))

    def _with_safe_wraps(self, written: Written) -> Iterator[str | Piece]:
        """A line is not wrapped before what would then begin a list, a quotation or the like."""
        for each, following in zip(written, [*written[1:], ""], strict=True):
            if isinstance(each, Piece) and each.role is Role.SPACE and each.text in BREAKS:
                start = following if isinstance(following, str) else self.markup(following)
                is_span = isinstance(following, Piece) and following.role is not Role.MARK and start[:1] in "*_`!"
                yield " " if BEGINS_A_BLOCK.match(start) and not is_span else each
            else:
                yield each

    def _parts(self, written: Written, escapes: dict[int, str], delimiters: str, *, is_strict: bool) -> Iterator[str]:
        for each in written:
            if isinstance(each, str):
                escaped = "".join(  # many renderers link a bare address, with any backslash that it has
                    part if number % 2 and not is_strict else part.translate(escapes)
                    for number, part in enumerate(BARE_ADDRESS.split(each))
                )
                yield re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped) if is_strict else escaped
            elif each.text in EMPHASES and delimiters == "tags":
                yield f"<{'/' * (each.role is Role.CLOSE)}{EMPHASES[each.text]}>"
            else:
                markup = self.markup(each)
                yield markup.replace("_", "*") if each.text in EMPHASES and delimiters == "stars" else markup


def _as_a_rule(directive: re.Match[str]) -> str:
    """For MkDocs's admonitions it is in a list's item, so that their indented text is not taken for code."""
    item = "-   " * (directive[2][0] in "!?" and len(directive[2]) > 6)
    return directive[1] + item.ljust(len(directive[2]), "*")


def _reads_back(written: Written, parts: list[str], is_one_line: bool) -> bool:
    """Whether the parser finds the same text and emphasis. Other markup has a simple stand-in, which ends alike."""
    shown, expected = ["# " * is_one_line], [MARKUP]
    for each, part in zip(written, parts, strict=True):
        if isinstance(each, str):
            shown.append(part)
            expected.append(each)
        elif each.text in EMPHASES or (each.role is Role.OPEN and each.text in ("Link", "Image")):
            shown.append(part)
            expected.append(MARKUP + each.text * (not part.startswith("<") and each.text in EMPHASES))
        elif each.text in ("Link", "Image"):
            shown.append("](u)")
            expected.append(MARKUP)
        elif not part.strip(" \t\r\n>\\"):
            shown.append("\n" if "\n" in part and not is_one_line else " " * bool(part))
        else:
            # An image or a footnote would change its meaning after ! or before (
            shown.append("[^x]" if part.startswith("[^") else "<aa:>")
            expected.append(MARKUP if part.startswith("[^") else f"{MARKUP}aa:{MARKUP}")
    found = []
    for event in list(pyromark.events("".join(shown) + "\n\n[^x]:", options=EXTENSIONS))[:-2]:
        kind, value = (event, None) if isinstance(event, str) else next(iter(event.items()))
        name = value if kind in ("Start", "End") and isinstance(value, str) and value in EMPHASES else ""
        found.append(str(value) if kind == "Text" else "" if kind in BREAKS else MARKUP + name)
    return "".join("".join(found).split()) == "".join("".join([*expected, MARKUP]).split())
