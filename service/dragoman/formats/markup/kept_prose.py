"""Finding prose among attributes and code, where it is not translated, so that the caller can be warned of it."""

import re
from collections.abc import Iterator

from dragoman.formats.passage import is_prose
from dragoman.text.edits import Span

QUOTED = r"""(?:"(?P<double>[^"]*+)"|'(?P<single>[^']*+)')"""
ATTRIBUTE = re.compile(rf"""\s(?P<name>[^\s="'<>]++)\s*+=\s*+{QUOTED}""")
STRING_OR_JSX_TEXT = re.compile(r""""([^"\n]*+)"|(?<!\w)'([^'\n]*+)'|`([^`]*+)`|>([^<>{}]++)(?=[<{])""")
SIGN_OF_CODE = re.compile(r"[{}=$#\\|]|\w[_/]\w|\w\(|--")
MIN_WORDS_PER_SIGN = 6  # prose has a few of them too, as in "and/or"
MAX_EXAMINED_CHARACTERS = 2000


def reads_as_sentence(text: str) -> bool:
    """Say whether a value is prose, and not a list of names in lower case, as a class is, or a piece of code."""
    text = " ".join(text[:MAX_EXAMINED_CHARACTERS].split())
    if not is_prose(text) or (text.islower() and text[-1] not in ".!?"):
        return False
    return len(SIGN_OF_CODE.findall(text)) * MIN_WORDS_PER_SIGN <= text.count(" ") + 1


def find_prose_attributes(source: str, tag: Span) -> Iterator[tuple[str, Span]]:
    """Yield the name of each attribute of a tag that holds prose, and the span of its value."""
    for attribute in ATTRIBUTE.finditer(source, *tag):
        group = attribute.lastgroup or 0
        if (" " in (value := attribute[group]) or not value.isascii()) and reads_as_sentence(value):
            yield attribute["name"], attribute.span(group)


def find_prose_in_code(source: str, code: Span) -> Iterator[Span]:
    """Yield the span of each string, and of each text between tags, that holds prose."""
    for match in STRING_OR_JSX_TEXT.finditer(source, *code):
        if reads_as_sentence(match[match.lastindex or 0]):
            yield match.span(match.lastindex or 0)
