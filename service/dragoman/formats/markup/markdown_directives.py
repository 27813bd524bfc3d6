"""The lines with which site generators and note apps open an admonition, a callout or a content tab."""

import re
from typing import NamedTuple

from dragoman.text.edits import Span

KINDS = "note|tip|info|warning|caution|danger|details|important|success|hint"
# Each pattern is for a whole line, without the white space at its ends. The first that matches counts.
TITLED = [
    re.compile(pattern)
    for pattern in (
        r'(?:!!!|\?\?\?\+?) ?[\w -]*+"(?P<title>.*)"',  # MkDocs
        r'===[!+]{0,2} ++"(?P<label>.*)"',
        r"///++ *+tab *+\| *+(?P<label>.*)",
        r"///++ *+[\w-]++ *+\| *+(?P<title>.*)",
        r":::++ ?[\w-]++\[(?P<title>.*)\](?:\{[^{}]*+\})?",  # Docusaurus and Starlight
        rf":::++ *+(?:{KINDS}|\{{(?:{KINDS}|admonition|dropdown)\}}) ++"
        rf"(?P<title>[^{{}}:][^{{}}]*+)(?:\{{[^{{}}]*+\}})?",
        r":::++ *+(?:tab|\{tab-item\}) ++(?P<label>[^{}=]++)",
        r":::++ *+[\w-]++ ++(?P<title>[A-Z][^{}=]*+)",
    )
]
UNTITLED = re.compile(r"(?::::|!!! |\?\?\?\+? |--8<--).*|///++(?: *+[\w-]++)?")
CALLOUT = re.compile(r"\[![A-Za-z][^\[\]]*+\](?![(\[])[+-]?[ \t]*+(?P<title>.*)")  # GitHub and Obsidian
HAS_INDENTED_CONTENT = ("!!!", "???", "===")


class Directive(NamedTuple):
    title: Span | None  # if it has one to translate


def match_directive(source: str, start: int, end: int, *, is_quoted: bool) -> Directive | None:
    """Return the directive that fills this part of a line, if it is one."""
    if source[start] not in "!?=/:-[":
        return None
    for pattern in [CALLOUT, *TITLED] if is_quoted else TITLED:
        if match := pattern.fullmatch(source, start, end):
            group = match.lastgroup or 0
            is_translated = match[group].strip() and (group == "title" or not is_a_name(match[group]))
            return Directive(match.span(group) if is_translated else None)
    return Directive(None) if UNTITLED.fullmatch(source, start, end) else None


def is_a_name(label: str) -> bool:
    """Say whether a tab's label is taken for a name. One of a single word mostly is: Windows, Rust, Go."""
    return len(label.split()) < 2 and label.isascii()
