"""Find BBCode's tags. Forums make up their own names, so a word in brackets is a tag if the text also closes it."""

import re
from collections.abc import Iterator

from dragoman.text.edits import Span

_NAME = r"[A-Za-z][\w-]{0,39}+"
_SETTINGS = rf"(?: {_NAME})?=[^\[\]\n]{{1,500}}+"
_COMMON_NAMES = r"b|i|u|s|url|img|code|quote|color|size|spoiler|list|center|hr|t[dhr]|\*"
# These need no partner: an end tag, a tag with a setting, and the common tags, whose end may be on another line.
TAGS = (
    r"\[(?P<bbcode_literal>(?i:code|noparse|php|img|youtube))(?:=[^\[\]\n]{1,99}+)?\]"
    r"(?:[^\[]++|\[(?!/?(?P=bbcode_literal)[\]=]))*+\[/(?P=bbcode_literal)\]",
    rf"\[(?:/{_NAME}|/\*|{_NAME}{_SETTINGS}|{_COMMON_NAMES})\]",
)
END_TAG = re.compile(rf"\[/({_NAME})\]")
ANY_TAG = re.compile(rf"\[(?P<slash>/?)(?P<name>{_NAME})(?:[ =][^\[\]]*+)?\]")
START_TAG = re.compile(rf"\[({_NAME})(?: [^\[\]\n]{{1,500}}+)?\]")


def find_paired_start_tags(text: str) -> Iterator[Span]:
    """Yield each start tag that has an end tag of its name after it."""
    if "[/" in text:
        last_end = {tag[1].lower(): tag.start() for tag in END_TAG.finditer(text)}
        yield from (tag.span() for tag in START_TAG.finditer(text) if tag.start() < last_end.get(tag[1].lower(), 0))
