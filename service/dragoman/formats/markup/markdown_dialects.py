"""Rewriting the dialects of Markdown as CommonMark for the parser, with a record of what each rewrite hides.

A line that is no prose becomes a rule, so that no paragraph absorbs it. A directive with a title becomes a heading.
Anything else becomes one punctuation mark. The content of an admonition or a component loses its indent, or it would
be taken for code.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from dragoman.formats.markup import mdx
from dragoman.formats.markup.markdown_directives import HAS_INDENTED_CONTENT, match_directive
from dragoman.formats.passage import is_prose
from dragoman.text.edits import Edit

RULE, HEADING, MASK = "___", "# ", "%"
LINE = re.compile(r"(?P<indent>[ \t]*+)(?P<markers>(?:(?:>|(?:[-+*:]|\d{1,9}[.)])(?=[ \t]))[ \t]*+)*+)(?P<body>.*)")
FENCE = re.compile(r"```++(?!.*`)|~~~++")
# Blocks that hold no Markdown, and may have blank lines.
RAW_HTML = re.compile(r"<(?:!--|(?P<name>script|style|pre|textarea)\b)")
HIGHLIGHTED = re.compile(r"\{(?:%-?|\{[<%]) *+(?P<name>highlight|mermaid|katex)\b")
TEMPLATE_LINE = re.compile(r"\{(?:%|\{[<%]|:| ?[.#]).*\}")  # of Liquid or Hugo, or a block's attributes
TEMPLATE_TAG = re.compile(r"\{\{?[^{}]*+\}\}?")
INLINE = (
    r"(?P<ticks>`++)|(?P<shortcode>\{\{[<%])|(?P<variable>(?<=\]\()\{[{%][^{}]*+\}\}?)|(?P<math>\\\\?[(\[])|\\."
    r"|(?P<attributes>(?<=[)\]`])\{:? ?(?:[.#]|[\w-]++=(?![=>]))[^{}]*+\})"
)
INLINES = {False: re.compile(INLINE), True: re.compile(INLINE + r"|(?P<tag><)|(?P<expression>\{(?![#:.]))")}
IN_PARAGRAPH = r"\n(?![ \t\r>]*+(?:\n|```|~~~))"
CODE_SPAN = re.compile(rf"(`++)(?:[^`\n]++|{IN_PARAGRAPH}|(?!\1(?!`))`++){{0,50}}+\1")
SHORTCODE = re.compile(r"\{\{[<%][^{}]*+\}\}")
MATH = re.compile(rf"\\\\?[(\[](?P<formula>(?:[^\\`\n]++|{IN_PARAGRAPH}|\\(?![()\[\]]))++)\\[)\]]")
TEX = re.compile(r"\\[A-Za-z]{2}|[_^]\{")
OPERATOR = re.compile(r"[=^]|\s[-+<>*/]\s|\A\s*+[A-Za-z](?:_\w)?[\s\\]*+\Z")


class Kind(Enum):
    LINE = auto()  # what became a rule. Its `parts` are the code and tags in it
    TITLE = auto()  # what became the # of a heading
    DIRECTIVE = auto()  # a line for a site generator
    CODE = auto()  # JavaScript
    TAG = auto()  # of JSX
    SHORTCODE = auto()  # of Hugo
    ATTRIBUTES = auto()  # of a link or an image: { .button }
    LITERAL = auto()  # a formula, or a variable in a link's target


class Hidden(NamedTuple):
    kind: Kind
    start: int
    end: int
    tag: mdx.Tag | None = None
    parts: Sequence["Hidden"] = ()


@dataclass
class _Container:
    """A line whose content may be indented further. The parser is shown both at the same column."""

    column: int
    shown_column: int
    max_indent: int | None  # what is indented by more is code
    content_column: int | None = None


class Rewriter:
    """Sets `edits` to the rewrites of a source from `start` on, and `hidden` to what each of them hides."""

    def __init__(self, source: str, start: int, count: Callable[[], None], *, is_mdx: bool) -> None:
        self.edits: list[Edit] = [Edit(0, start, "")] if start else []
        self.hidden: list[Hidden | None] = [None] * len(self.edits)
        self._source, self._is_mdx, self._javascript = source, is_mdx, mdx.JavaScript(source, count)
        self._containers: list[_Container] = []
        self._fence: tuple[str, int, bool] | None = None  # the open one's marks, its column, and whether it is quoted
        self._missing_ends: set[str] = set()
        self._follows_blank = True
        while start < len(source) and (line := LINE.match(source, start)):
            start = self._find_line_end(self._read_line(line)) + 1

    def _read_line(self, line: re.Match[str]) -> int:
        """Rewrite a line, and any further ones that a thing on it takes up. Returns an offset in the last of them."""
        body, markers, start = line["body"].rstrip(), line["markers"], line.start("body")
        end, follows_blank, self._follows_blank = start + len(body), self._follows_blank, not (body or markers)
        if self._follows_blank:
            return end
        column, is_quoted = len(line["indent"].expandtabs(4)), ">" in markers
        if self._fence and not self._containers and (self._fence[2] > is_quoted or column == 0 < self._fence[1] - 3):
            self._fence = None  # the quotation or the list that held it has ended
        shown_column = self._dedent(line, column) + len(markers)
        column += len(markers)
        if self._fence:
            if body.startswith(self._fence[0]) and not body.strip(body[0]) and column < self._fence[1] + 4:
                self._fence, self._follows_blank = None, True
            return end
        if body and markers.startswith(
            ":"
        ):  # the parser knows a definition only after a plain term, but a list anywhere
            self._rewrite(line.start("markers"), line.start("markers") + 1, "-")
        if fence := FENCE.match(body):
            self._fence = fence[0], column, is_quoted
            return end
        if self._is_mdx and follows_blank and not column and mdx.STATEMENT_START.match(self._source, start):
            return self._hide_line([Hidden(Kind.CODE, start, self._javascript.find_statements_end(start))])
        if not body or (raw_end := self._skip_raw_block(start)) is not None:
            return raw_end if body and raw_end else end
        if directive := match_directive(self._source, start, end, is_quoted=is_quoted):
            if body.startswith(HAS_INDENTED_CONTENT) and not is_quoted:
                self._containers.append(_Container(column, shown_column, max_indent=4))
            return self._rewrite_directive(start, end, directive.title)
        if TEMPLATE_LINE.fullmatch(body) and not (body[1] == "{" and is_prose(TEMPLATE_TAG.sub("", body))):
            return self._hide_line([Hidden(Kind.DIRECTIVE, start, end)])
        parts, end = self._find_inlines(start, end)
        if not self._fill_line(parts, start, end):
            return self._mask(parts, end)
        if parts[0].kind is Kind.TAG and not is_quoted:
            self._containers.append(_Container(column, shown_column, max_indent=None))
        return self._hide_line(parts)

    def _dedent(self, line: re.Match[str], column: int) -> int:
        """Take the indent of its containers from a line, and return the column that is left."""
        while self._containers and not self._fence and column <= self._containers[-1].column:
            self._containers.pop()
        if not self._containers:
            return column
        container = self._containers[-1]
        if container.content_column is None:
            container.content_column = min(column, container.column + (container.max_indent or column))
        shown_column = container.shown_column + max(0, column - container.content_column)
        self._rewrite(*line.span("indent"), " " * min(shown_column, max(column, container.column)))
        return shown_column

    def _skip_raw_block(self, start: int) -> int | None:
        """Return the end of a block that holds no Markdown, if one begins here. The parser knows those of HTML."""
        if html := RAW_HTML.match(self._source, start):
            closing = f"</{html['name']}>" if html["name"] else "-->"
        elif code := HIGHLIGHTED.match(self._source, start):
            closing = f"(?:end|/ ?){code['name']}"
        else:
            return None
        if closing in self._missing_ends or not (found := re.compile(closing).search(self._source, start)):
            self._missing_ends.add(closing)
            return None
        return found.end() if html else self._hide_line([Hidden(Kind.LITERAL, start, self._find_line_end(found.end()))])

    def _rewrite_directive(self, start: int, end: int, title: tuple[int, int] | None) -> int:
        if title is None:
            return self._hide_line([Hidden(Kind.DIRECTIVE, start, end)])
        self._rewrite(start, title[0], HEADING, Hidden(Kind.TITLE, start, title[0]))
        self._mask([part for part in self._find_inlines(*title)[0] if part.end <= title[1]], end)
        self._rewrite(title[1], end, "")
        return end

    def _find_inlines(self, start: int, end: int) -> tuple[list[Hidden], int]:
        """Return what must be hidden in a line, and where the line ends: later, if one of those things does."""
        at, parts = start, []
        while match := INLINES[self._is_mdx].search(self._source, at, end):
            part, at = self._read_inline(match, is_first=match.start() == start)
            parts += [part] if part else []
            end = end if at <= end else self._find_line_end(at)
        return parts, end

    def _read_inline(self, match: re.Match[str], *, is_first: bool) -> tuple[Hidden | None, int]:
        """Return the thing to hide that begins with a match, if there is one, and the offset at which to go on."""
        source, start, group = self._source, match.start(), match.lastgroup
        if group == "ticks":
            return None, (CODE_SPAN.match(source, start) or match).end()
        if group in ("variable", "attributes"):
            return Hidden(Kind.LITERAL if group == "variable" else Kind.ATTRIBUTES, *match.span()), match.end()
        if group == "shortcode" and (shortcode := SHORTCODE.match(source, start)):
            return Hidden(Kind.SHORTCODE, *shortcode.span()), shortcode.end()
        if group == "math" and (math := MATH.match(source, start)) and _is_a_formula(math["formula"]):
            return Hidden(Kind.LITERAL, *math.span()), math.end()
        if group == "tag" and (found := self._javascript.read_tag(start)):
            return Hidden(Kind.TAG, start, found[1], found[0]), found[1]
        if group == "expression" and (end := self._javascript.find_expression_end(start, is_in_paragraph=not is_first)):
            return Hidden(Kind.CODE, start, end), end
        return None, match.end()

    def _fill_line(self, parts: list[Hidden], start: int, end: int) -> bool:
        """Say whether a line has only tags and code. A formula that a line wraps before is part of its sentence."""
        for part in parts:
            if part.kind is Kind.LITERAL or self._source[start : part.start].strip():
                return False
            start = part.end
        return bool(parts) and not self._source[start:end].strip()

    def _mask(self, parts: list[Hidden], end: int) -> int:
        for part in parts:
            self._rewrite(part.start, part.end, MASK, part)
        return end

    def _hide_line(self, parts: list[Hidden]) -> int:
        start, end = parts[0].start, parts[-1].end
        self._rewrite(start, end, RULE, Hidden(Kind.LINE, start, end, parts=parts))
        return end

    def _rewrite(self, start: int, end: int, text: str, hidden: Hidden | None = None) -> None:
        if start < end:
            self.edits.append(Edit(start, end, text))
            self.hidden.append(hidden)

    def _find_line_end(self, offset: int) -> int:
        end = self._source.find("\n", offset)
        return len(self._source) if end < 0 else end


def _is_a_formula(text: str) -> bool:
    r"""Say whether what stands between \( and \) is mathematics. Some editors escape every bracket in prose."""
    return bool(TEX.search(text) or (OPERATOR.search(text) and not is_prose(text) and "](" not in text))
