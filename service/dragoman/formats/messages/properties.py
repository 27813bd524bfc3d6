"""Java's .properties files."""

import re
from functools import cached_property, partial

from dragoman.formats.messages import backslashes
from dragoman.formats.messages.dialects import Dialect, choose_java_dialect
from dragoman.formats.messages.inline_codes import InlineCode, InlineCodes
from dragoman.formats.messages.message_file import MessageFile
from dragoman.formats.passage import Role

CONTINUATION = r"\\(?:\r\n?|\n)[ \t\f]*+"
SPACE = rf"(?:[ \t\f]++|{CONTINUATION})*+"
ENTRY = re.compile(
    rf"(?:\s++|[#!][^\r\n]*+)*+(?P<key>(?:[^\\=: \t\f\r\n]++|{CONTINUATION}|\\.)*+){SPACE}[=:]?{SPACE}"
    rf"(?P<value>(?:[^\\\r\n]++|{CONTINUATION}|\\.)*+)\\?"
)
VALUE_PART = re.compile(rf"(?P<layout> ?{CONTINUATION})|(?:(?! ?{CONTINUATION})(?:\\.|.))++")
WRONG_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*+\\u(?![0-9a-fA-F]{4})")


class Properties(MessageFile):
    """A file of keys and values. A value that is continued over several lines is continued in its translation too."""

    NAME, MARKUP_CHARACTERS = "Java properties", "\n\r\\%{<"

    def _choose_dialect(self, text: str) -> Dialect:
        return choose_java_dialect(text)

    def _find_passages(self) -> None:
        for entry in ENTRY.finditer(self.source):
            (start, end), codes = entry.span("value"), InlineCodes()
            if wrong := WRONG_ESCAPE.search(self.source, start, end):
                raise self._syntax_error(wrong.start(), "\\u needs four hexadecimal digits. Write a backslash as \\\\")
            text = "".join(_read_part(part, codes) for part in VALUE_PART.finditer(self.source, start, end))
            is_after_space = self.source[entry.end("key") : start].strip() == ""
            self._add_value((start, end), entry["key"], text, partial(self._write, codes, is_after_space), codes)

    def _write(self, codes: InlineCodes, is_after_space: bool, text: str) -> str:
        written = codes.write(text, self._escape)
        return "\\" + written if is_after_space and written.startswith(("=", ":")) else written

    def _escape(self, text: str, code_before: InlineCode | None) -> str:
        escaped = backslashes.escape(text, "", max_code=self._max_code)
        return "\\" + escaped if escaped.startswith(" ") else escaped  # Java skips the spaces at the start of a line

    @cached_property
    def _max_code(self) -> int:
        """The last character that needs no escape. A file in ASCII stays so, since every Java reads that alike."""
        if self.encoding == "utf-8" and self.source.isascii():
            return 0x7F
        return 0xFF if self.encoding == "latin-1" else 0x10FFFF


def _read_part(part: re.Match[str], codes: InlineCodes) -> str:
    if part["layout"]:
        return codes.add(Role.SPACE if part[0].startswith(" ") else Role.MARK, part[0], is_layout=True)
    return codes.add_text(backslashes.unescape(part[0]))
