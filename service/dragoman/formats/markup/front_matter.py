"""The front matter of a Markdown page, in YAML or TOML. Its title and description are translated."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from dragoman.formats.markup.kept_prose import reads_as_sentence
from dragoman.formats.messages.yaml_scalars import YamlError, find_scalars, write_scalar
from dragoman.formats.passage import MarkedText, Passage, is_prose
from dragoman.formats.writing import Spelling
from dragoman.text.edits import Edit, Edited

FRONT_MATTER = re.compile(
    r"(?:---|\+\+\+)[ \t]*+\r?\n(?=\S|\s*+[\w-]++ ?[:=])(?P<content>(?:.*+\n)*?)(?:---|\+\+\+|\.\.\.)[ \t]*+\r?$",
    re.MULTILINE,
)
TRANSLATED_KEYS = ("title", "description")
NAME_KEYS = ("author", "authors", "name")
TOML_STRING = (
    r'"""(?:[^"\\]++|\\(?s:.)|"(?!""))*+(?:"{3,5})?|"(?:[^"\\\n]|\\.)*+"?' + r"|'''(?s:.*?)(?:'{3,5}|\Z)|'[^'\n]*+'?"
)
TOML_TOKEN = re.compile(
    rf"""#.*+|^[ \t]*+(?P<table>\[)(?=\[?[\w. "'-]++\]\]?[ \t]*+(?:#|\r?$))"""
    rf"|(?:^[ \t]*+(?P<key>[\w-]++)[ \t]*+=[ \t]*+)?(?P<string>{TOML_STRING})",
    re.MULTILINE,
)
FITS_SINGLE_QUOTES = re.compile(r"[^'\x00-\x1f\x7f]*+")


class Value(NamedTuple):
    start: int
    end: int
    text: str
    write: Callable[[str], str] | None  # writes another text in its place. None for prose that is not translated


def read_front_matter(source: str, max_depth: int, count: Callable[[], None]) -> tuple[list[Value], int]:
    """Return the values with prose, and the offset at which the front matter ends. `count` is called for each value."""
    if not (match := FRONT_MATTER.match(source)):
        return [], 0
    content, offset, values = match["content"], match.start("content"), []
    try:
        for key, is_top, value in _read_toml(content) if source[0] == "+" else _read_yaml(content, max_depth):
            count()
            if is_top and key.lower() in TRANSLATED_KEYS:
                values.append(value)
            elif key not in NAME_KEYS and reads_as_sentence(value.text):
                values.append(value._replace(write=None))
    except (YamlError, tomllib.TOMLDecodeError):  # the page may be a template, or may only begin with a rule
        values = [Value(0, len(content), content, None)] if is_prose(content) else []
    return [value._replace(start=value.start + offset, end=value.end + offset) for value in values], match.end()


def write_value(write: Callable[[str], str], passage: Passage, translation: MarkedText) -> Spelling:
    """Write a translation with `write`. If that needs escapes, the place of each word is that of the whole value."""
    text = "".join(map(str, translation))
    written = write(text)
    before, found, after = written.partition(text) if text else ("", "", "")
    edits = [Edit(0, 0, before), Edit(len(text), len(text), after)] if found else [Edit(0, len(text), written)]
    return Spelling([Edited(text, edits)])


def _read_yaml(content: str, max_depth: int) -> Iterator[tuple[str, bool, Value]]:
    """Yield each string with its key, and whether that is one of the top level."""
    for scalar in find_scalars(content, max_depth):
        if scalar.is_string and not scalar.is_key:
            value = Value(scalar.start, scalar.end, scalar.text, partial(write_scalar, scalar))
            yield scalar.key, scalar.depth == 1, value


def _read_toml(content: str) -> Iterator[tuple[str, bool, Value]]:
    """Do as `_read_yaml` does. Python's parser gives no offsets, so it only decodes each string."""
    is_top = True
    for token in TOML_TOKEN.finditer(content):
        is_top = is_top and not token["table"]
        if literal := token["string"]:
            text = tomllib.loads(f"value = {literal}")["value"]
            yield token["key"] or "", is_top, Value(*token.span("string"), text, partial(_write_toml, literal, text))


def _write_toml(literal: str, old_text: str, text: str) -> str:
    if text == old_text:
        return literal
    if literal[0] == "'" and FITS_SINGLE_QUOTES.fullmatch(text):
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007F")  # TOML has all of JSON's escapes
