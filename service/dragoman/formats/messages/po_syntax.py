"""Parsing a gettext catalogue into entries with offsets. The usual libraries give none, and re-wrap what they save."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from dragoman.errors import quoted
from dragoman.formats.messages.message_file import MessageFile
from dragoman.text.edits import Span, shift_span

STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
STATEMENT = re.compile(
    rf"\s*+(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\[\d{{1,2}}\])?)?\s*+"
    rf"(?P<strings>(?:{STRING.pattern}\s*+)*+)(?:#.*)?"
)
ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v", '"': '"', "\\": "\\"}
ESCAPE_TABLE = {code: f"\\{code:03o}" for code in range(32)} | {ord(ESCAPES[key]): f"\\{key}" for key in ESCAPES}
USED_FLAG = re.compile(r"(?<![^,])(?:\s*+fuzzy|[^,]*-format)\s*+(?![^,])")
FIRST_KEYWORDS = ("msgctxt", "msgid")
NEXT_KEYWORDS = {"msgctxt": ("msgid",), "msgid": ("msgid_plural", "msgstr"), "msgid_plural": ("msgstr[0]",)}


@dataclass(slots=True)
class Field:
    """A keyword, such as msgid, and its strings."""

    start: int
    end: int
    strings: list[tuple[Span, str]] = field(default_factory=list)  # each one's span with its quotes, and its value

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.strings)


@dataclass(slots=True)
class Entry:
    """One message of a catalogue, with its fields by keyword."""

    fields: dict[str, Field] = field(default_factory=dict)
    flags: set[str] = field(default_factory=set)  # only "fuzzy", and those that name a dialect of placeholders
    flags_start: int | None = None  # just after the last `#,`, since gettext reads only the last line of flags
    comments_end: int | None = None  # where a new line of flags belongs

    @property
    def translations(self) -> list[Field]:
        return [self.fields[keyword] for keyword in self.fields if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return not self.fields["msgid"].text and "msgctxt" not in self.fields

    @property
    def is_empty(self) -> bool:
        return not any(text for translation in self.translations for _, text in translation.strings)


class PoSource(MessageFile):
    """The base class of `Po`, which reads and writes the catalogue's syntax."""

    NAME, MARKUP_CHARACTERS = "gettext", "\n\r\\%{<"

    @classmethod
    def count_markup(cls, source: str) -> int:
        """Count at least one for each string and each closing brace, since a line may hold any number of them."""
        return max(super().count_markup(source), source.count('"') // 2, source.count("}"))

    def _parse_entries(self) -> Iterator[Entry]:
        entry, last_keyword = Entry(), ""
        for start, line in self._lines():
            if not (text := line.strip()):
                continue
            if not (statement := STATEMENT.fullmatch(line)):
                cause = "has a string that is not closed" if '"' in line else "is not a comment, a keyword or a string"
                raise self._syntax_error(start, f"{quoted(text)} {cause}")
            keyword, is_comment = statement["keyword"], text.startswith("#")
            if last_keyword.startswith("msgstr") and (is_comment or keyword in FIRST_KEYWORDS):
                yield self._check_entry(entry)
                entry, last_keyword = Entry(), ""
            if is_comment:
                entry = _add_comment(entry, start, line)
                continue
            allowed = NEXT_KEYWORDS.get(last_keyword, FIRST_KEYWORDS)
            if last_keyword.startswith("msgstr["):
                allowed = (f"msgstr[{len(entry.translations)}]",)
            if keyword not in allowed and (keyword or not last_keyword):
                raise self._syntax_error(start, f"expected {allowed[-1]}, but found {quoted(text)}")
            if keyword:
                entry.fields[keyword], last_keyword = Field(start, start), keyword
                entry.comments_end = start if entry.comments_end is None else entry.comments_end
            current = entry.fields[last_keyword]
            current.end = start + len(line[: statement.end("strings")].rstrip())
            for string in STRING.finditer(line, *statement.span("strings")):
                current.strings.append((shift_span(string.span(), start), self._unescape(string[1], start)))
        if last_keyword and not last_keyword.startswith("msgstr"):
            raise self._syntax_error(entry.fields[last_keyword].start, "the entry has no msgstr")
        if last_keyword:
            yield self._check_entry(entry)

    def _check_entry(self, entry: Entry) -> Entry:
        for keyword, value in entry.fields.items():
            if not value.strings:
                raise self._syntax_error(value.start, f"{keyword} has no string")
        return entry

    def _unescape(self, string: str, offset: int) -> str:
        def to_character(escape: re.Match[str]) -> str:
            octal, hexadecimal, letter = escape.groups()
            if letter is None:
                return chr(int(octal, 8) if octal else int(hexadecimal, 16))
            if letter not in ESCAPES:
                raise self._syntax_error(offset, f"\\{letter} is not an escape")
            return ESCAPES[letter]

        return ESCAPE.sub(to_character, string) if "\\" in string else string

    def _quote(self, text: str) -> str:
        """Write text as gettext does: one string for each line, after an empty one if there are several."""
        lines = [line.translate(ESCAPE_TABLE) for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
        return self._line_end.join(f'"{line}"' for line in (lines if len(lines) == 1 else ["", *lines]))


def _add_comment(entry: Entry, start: int, line: str) -> Entry:
    """Record a comment line, and return the entry to go on with."""
    text = line.strip()
    if text.startswith("#~") and not entry.fields:  # the comments so far belonged to an obsolete entry
        return Entry()
    if text.startswith("#,"):
        entry.flags_start = start + line.index("#,") + len("#,")
        entry.flags |= {flag[0].strip() for flag in USED_FLAG.finditer(text.removeprefix("#,"))}
    elif text.startswith("#|") and entry.comments_end is None:  # flags go before the previous msgid
        entry.comments_end = start
    return entry
