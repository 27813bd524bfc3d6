"""JSON, and Flutter's ARB. Python's own parser gives no offsets, and refuses the comments that people write."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from dragoman.errors import quoted
from dragoman.formats.base import Languages, is_language
from dragoman.formats.messages.message_file import MessageFile
from dragoman.formats.passage import is_prose
from dragoman.text.edits import Edit, Span

TOKEN = re.compile(
    r"(?:\s++|//[^\r\n]*+|/\*(?s:.*?)\*/)*+"
    r'(?:(?P<string>"(?:[^"\\\r\n]++|\\.)*+")|(?P<mark>[\[\]{}:,])|(?P<end>\Z)'
    r"|(?P<literal>(?:-?(?:\d++(?:\.\d++)?(?:[eE][-+]?\d++)?|Infinity)|true|false|null|NaN)(?![\w.]))|(?P<other>.{1,30}))"
)
CHARACTER_ESCAPE = re.compile(r"\\\\|(\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|\\/)")
NON_ASCII_ESCAPE = re.compile(r"\\u(?!00[0-7])")
EXPECTED = {"value": "a value", "key": "a key in double quotes", ":": "a colon", ",": "a comma", "end": "the end"}


@dataclass(slots=True)
class _Container:
    closing: str
    key: str  # of its current value, or for a list, its own
    is_metadata: bool  # it lies under a key that begins with @


class Json(MessageFile):
    """A JSON file, whose strings are translated at any depth. It may have comments and trailing commas."""

    NAME, MARKUP_CHARACTERS = "JSON", ",:[{\\%<"

    def _find_passages(self) -> None:
        self._locales: list[Span] = []
        stack, expected = [_Container("", "", False)], "value"
        for token in TOKEN.finditer(self.source):
            kind, parent = str(token.lastgroup), stack[-1]
            (start, end), mark = token.span(kind), token["mark"]
            if kind == "string" and expected == "key":
                parent.key, expected = self._unescape(start, end), ":"
            elif mark == expected == ":":
                expected = "value"
            elif mark == expected == ",":
                expected = "key" if parent.closing == "}" else "value"
            elif mark in ("{", "[") and expected == "value":
                self._check_depth(len(stack), start)
                stack.append(_Container("}" if mark == "{" else "]", parent.key, _is_metadata(stack)))
                expected = "key" if mark == "{" else "value"
            elif mark == parent.closing and expected in (",", "key" if mark == "}" else "value"):
                stack.pop()
                expected = "," if len(stack) > 1 else "end"
            elif kind in ("string", "literal") and expected == "value":
                if kind == "string":
                    self._add_string((start, end), stack)
                expected = "," if len(stack) > 1 else "end"
            elif kind == expected == "end":
                return
            else:
                raise self._syntax_error(start, _describe_mistake(expected, self.source[start : min(end, start + 30)]))

    def _add_string(self, span: Span, stack: list[_Container]) -> None:
        text, key = self._unescape(*span), stack[-1].key
        if key == "@@locale":
            self._locales.append((span[0] + 1, span[1] - 1))
        elif _is_metadata(stack):
            return
        elif not key.startswith("@"):
            self._add_value(span, key, text, partial(self._escape, span))
        elif is_prose(text):
            self._report_skipped(span[0] + 1, span[1] - 1)

    def _unescape(self, start: int, end: int) -> str:
        try:
            return str(json.loads(self.source[start:end], strict=False))
        except json.JSONDecodeError as error:
            escape = self.source[start + error.pos - 1 : start + error.pos + 5]
            raise self._syntax_error(start, f"there is a wrong escape in {quoted(escape)}") from None

    def _escape(self, span: Span, text: str) -> str:
        """Write a string. A character that the source's string escaped, such as < or /, is escaped in the same way."""
        own = {json.loads(f'"{escape}"'): escape for escape in CHARACTER_ESCAPE.findall(self.source, *span) if escape}
        spellings = {
            ord(character): own.get(character) or json.dumps(character, ensure_ascii=self._escapes_all)[1:-1]
            for character in set(text)
        }
        return f'"{text.translate(spellings)}"'

    @cached_property
    def _escapes_all(self) -> bool:
        return self.source.isascii() and NON_ASCII_ESCAPE.search(self.source) is not None

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        for start, end in self._locales:
            if is_language(self.source[start:end], languages.source):
                yield Edit(start, end, languages.target.replace("-", "_"))


def _is_metadata(stack: list[_Container]) -> bool:
    """Say whether the current value lies in one of ARB's entries about a message, which stand at the top."""
    return stack[-1].is_metadata or (len(stack) == 2 and stack[-1].key.startswith("@"))


def _describe_mistake(expected: str, found: str) -> str:
    if found.startswith('"') and found.count('"') == 1 and expected in ("key", "value"):
        return f"the string {quoted(found)} is not closed on its line"
    return f"expected {EXPECTED[expected]}, but found {quoted(found) if found else 'the end'}"
