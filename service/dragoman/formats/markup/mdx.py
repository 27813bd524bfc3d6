"""The JavaScript in MDX: statements, expressions and JSX tags. This only finds where each ends, and runs nothing."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dragoman.formats.markup.entities import QUOTES, Attribute

STATEMENT = (
    r"""import(?: type)?\s++(?:["'{*]|[\w$]++\s*+(?:,\s*+[{*]|from\s*+["']))"""
    r"|export\s++(?:[{*]|(?:const|let|var)\s++(?:[{\[]|[\w$]++\s*+[=:])|(?:async )?function\b|class [A-Z]|default\s)"
)
STATEMENT_START = re.compile(STATEMENT)
COMPONENT = r"(?!(?i:br|hr|img|center|div|font|summary)\b)[A-Z]++[a-z][\w.]*+"  # people also write HTML with capitals
# The unnamed branches pass over code, which may show MDX without being it.
SIGN_OF_MDX = re.compile(
    r"^[ \t>]*+(?P<fence>```++(?![^\n]*`)|~~~++)(?s:.*?)(?:^[ \t>]*+(?P=fence)|\Z)|^(?: {4}|\t).*+|`[^`\n]*+`"
    rf"|(?P<sign>^(?:{STATEMENT})|\{{/\*|</{COMPONENT}>|<{COMPONENT}[^<>]*+(?<=/)>|<[A-Za-z][^<>{{]*+(?<==)\{{(?![{{%]))",
    re.MULTILINE,
)
# Everything up to the next bracket or blank line that is outside strings and comments. JSX text may have apostrophes.
UP_TO_BRACKET = re.compile(
    r"""(?:[^(){}\[\]"'`/\\\n]++|\\.|"(?:[^"\\\n]|\\.)*+"|(?<!\w)'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\(?s:.))*+`?"""
    r"""|/\*(?s:.*?)(?:\*/|\Z)|(?<![:\w])//.*+|["'/\\]|\n(?![ \t\r]*+\n))*+"""
)
TAG_START = re.compile(r"<(?P<slash>/?)(?P<name>[A-Za-z_$][\w$.:-]*+(?=[\s/>])|(?=>))")
TAG_PART = re.compile(
    r"""\s*+(?:(?P<end>/?>)|(?P<name>[^\s=<>/{}"'`,;]++)"""
    r"""(?:\s*+=\s*+(?:"(?P<double>[^"]*+)"|'(?P<single>[^']*+)'|(?=\{)|[^\s"'<>{}]++))?|(?=\{))"""
)
BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")


class Tag(NamedTuple):
    name: str
    is_end: bool
    is_empty: bool
    attributes: list[Attribute]  # those whose value is a string
    expressions: list[tuple[int, int]]


def is_mdx(source: str) -> bool:
    """Say whether Markdown has JavaScript or components outside its code. A text has no file name to tell by."""
    return any(match["sign"] for match in SIGN_OF_MDX.finditer(source))


class JavaScript:
    """Finds the ends of things in one source. `count` is called for each bracket, so that a caller can limit them."""

    def __init__(self, source: str, count: Callable[[], None]) -> None:
        self._source, self._count = source, count
        # How far to read in vain. Valid MDX needs none of it, and without it the time could grow with the square.
        self._spare_characters = 2 * len(source) + 10_000

    def find_statements_end(self, start: int) -> int:
        """Return the end of some imports and exports, which go on to the first blank line outside brackets."""
        at, depth = start, 0
        while self._spare_characters > 0:
            at, sign = self._find_bracket(at)
            if sign in ("", "\n") and depth <= 0:
                return start + len(self._source[start:at].rstrip())
            if not sign:
                self._spare_characters -= at - start
                break
            at, depth = at + 1, depth + (sign in "([{") - (sign in ")]}")
        blank = BLANK_LINE.search(self._source, start)
        return start + len(self._source[start : blank.start() if blank else None].rstrip())

    def find_expression_end(self, start: int, *, is_in_paragraph: bool = False) -> int | None:
        """Return the offset after the brace that closes the one at `start`, if there is one."""
        at, depth = start, 0
        while self._spare_characters > 0:
            at, sign = self._find_bracket(at)
            if not sign or (sign == "\n" and is_in_paragraph):
                break
            at, depth = at + 1, depth + (sign == "{") - (sign == "}")
            if not depth:
                return at
        self._spare_characters -= at - start
        return None

    def read_tag(self, start: int) -> tuple[Tag, int] | None:
        """Return the tag that begins at `start` and its end, if there is one."""
        if not (opening := TAG_START.match(self._source, start)):
            return None
        at, attributes, expressions = opening.end(), list[Attribute](), list[tuple[int, int]]()
        while self._spare_characters > 0 and (part := TAG_PART.match(self._source, at)):
            at = part.end()
            self._count()
            if part["end"]:
                return Tag(opening["name"], bool(opening["slash"]), part["end"] == "/>", attributes, expressions), at
            if (group := part.lastgroup) in QUOTES:
                attributes.append(Attribute(part["name"], part[group], part.span(group), QUOTES[group]))
            elif self._source.startswith("{", at):
                if (end := self.find_expression_end(at)) is None:
                    break
                expressions.append((at, end))
                at = end
        self._spare_characters -= at - start
        return None

    def _find_bracket(self, start: int) -> tuple[int, str]:
        self._count()
        match = UP_TO_BRACKET.match(self._source, start)
        at = match.end() if match else start
        return at, self._source[at : at + 1]
