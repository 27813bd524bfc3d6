"""Find what a message quotes from an earlier one."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from dragoman.text.edits import START, Span

QUOTE_EDGE = re.compile(
    r"(?P<line>^[ \t]{0,3}>[^\r\n]*+)"
    r"|(?P<open><blockquote\b)|(?P<close></blockquote\b)"
    # Outlook and most forwarded mail have no quote marks. A rule and then a header such as "From:" begin the quotation.
    r"|(?P<rest>^(?:-{2,40}+ ?[^\W\d][^\r\n-]{4,40}+-{2,40}+|_{20,99}+)\s{1,9}+\w{1,20}+ ?[:：])",
    re.MULTILINE | re.IGNORECASE,
)


def find_quotations(text: str) -> list[Span]:
    """Return the lines that begin with ">", HTML's block quotations, and an original message below a reply."""
    spans: list[Span] = []
    depth = start = 0
    for edge in QUOTE_EDGE.finditer(text):
        if edge["open"]:
            depth, start = depth + 1, start if depth else edge.start()
        elif edge["close"] and depth:
            depth -= 1
            if not depth:
                spans.append((start, edge.end()))
        elif edge["line"] and not depth:
            spans.append(edge.span())
        elif edge["rest"] and not depth:
            return [*spans, (edge.start(), len(text))]
    return [*spans, (start, len(text))] if depth else spans


def is_quoted(offset: int, quotations: Sequence[Span]) -> bool:
    index = bisect_right(quotations, offset, key=START)
    return index > 0 and offset < quotations[index - 1][1]
