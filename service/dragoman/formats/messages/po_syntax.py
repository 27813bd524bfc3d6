"""The entries of a gettext catalogue, with their places. The usual parsers give no offsets, and wrap lines anew."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from dragoman.errors import quoted
from dragoman.formats.base import TextDocument
from dragoman.text.edits import Span

STRING = r'"((?:[^"\\]++|\\.)*+)"'
STATEMENT = re.compile(
    rf"\s*+(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\[\d{{1,2}}\])?)?\s*+(?P<strings>(?:{STRING}\s*+)*+)(?:#.*)?"
)
ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v", '"': '"', "\\": "\\"}
SPELLED = str.maketrans({character: f"\\{letter}" for letter, character in ESCAPES.items()})
MAY_FOLLOW = {
    "": ("msgctxt", "msgid"),
    "msgctxt": ("msgid",),
    "msgid": ("msgid_plural", "msgstr"),
    "msgid_plural": ("msgstr[0]",),
}


@dataclass
class Field:
    start: int
    end: int
    strings: list[tuple[Span, str]] = field(default_factory=list)  # each with its quotes, and what it says

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.strings)


@dataclass
class Entry:
    fields: dict[str, Field] = field(default_factory=dict)
    flag_lines: list[Span] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    comments_end: int | None = None  # where a line of flags belongs

    @property
    def translations(self) -> list[Field]:
        return [each for keyword, each in self.fields.items() if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return not self.fields["msgid"].text and "msgctxt" not in self.fields

    @property
    def is_empty(self) -> bool:
        return not any(each.text for each in self.translations)


class PoSource(TextDocument):
    NAME, SIGNS = "gettext", "\n\r\\%{<"

    def _entries(self) -> Iterator[Entry]:
        entry, last = Entry(), ""
        for start, line in self._lines():
            if not (text := line.strip()):
                continue
            statement = STATEMENT.fullmatch(line)
            if not statement:
                cause = "has a string that is not closed" if '"' in line else "is not a comment, a keyword or a string"
                raise self._damaged(start, f"{quoted(text)} {cause}")
            keyword, is_comment = statement["keyword"], text.startswith("#")
            if last.startswith("msgstr") and (is_comment or keyword in MAY_FOLLOW[""]):
                yield self._whole(entry)
                entry, last = Entry(), ""
            if is_comment:
                entry = self._with_comment(entry, start, line)
                continue
            due = MAY_FOLLOW.get(last) or ((f"msgstr[{len(entry.translations)}]",) if "[" in last else MAY_FOLLOW[""])
            if keyword not in due and (keyword or not last):
                raise self._damaged(start, f"{due[-1]} is due, and there is {quoted(text)}")
            if keyword:
                entry.fields[last := keyword] = Field(start, start)
                entry.comments_end = start if entry.comments_end is None else entry.comments_end
            entry.fields[last].end = start + len(line[: statement.end("strings")].rstrip())
            for each in re.compile(STRING).finditer(line, *statement.span("strings")):
                entry.fields[last].strings.append(
                    ((start + each.start(), start + each.end()), self._said(each[1], start))
                )
        if last and not last.startswith("msgstr"):
            raise self._damaged(entry.fields[last].start, "the entry has no msgstr")
        if last:
            yield self._whole(entry)

    def _whole(self, entry: Entry) -> Entry:
        for keyword, each in entry.fields.items():
            if not each.strings:
                raise self._damaged(each.start, f"{keyword} has no string")
        return entry

    def _with_comment(self, entry: Entry, start: int, line: str) -> Entry:
        text = line.strip()
        if text.startswith("#~") and not entry.fields:  # the comments so far were an obsolete entry's
            return Entry()
        if text.startswith("#,"):
            entry.flag_lines.append((start + line.index("#"), start + len(line)))
            entry.flags |= {flag.strip() for flag in text[2:].split(",")}
        elif text.startswith("#|") and entry.comments_end is None:
            entry.comments_end = start
        return entry

    def _said(self, string: str, at: int) -> str:
        def character(escape: re.Match[str]) -> str:
            if escape[3] is None:
                return chr(int(escape[1], 8) if escape[1] else int(escape[2], 16))
            if escape[3] not in ESCAPES:
                raise self._damaged(at, f"\\{escape[3]} is not an escape")
            return ESCAPES[escape[3]]

        return ESCAPE.sub(character, string)

    def _strings(self, text: str) -> str:
        """As gettext writes them: a text of several lines begins on a line of its own."""
        lines = [line.translate(SPELLED) for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
        lines = [re.sub("[\x00-\x1f]", lambda each: f"\\{ord(each[0]):03o}", line) for line in lines]
        return self.line_end.join(f'"{line}"' for line in (lines if len(lines) == 1 else ["", *lines]))
