"""Plain text that holds ICU messages."""

import re
from collections.abc import Iterator
from itertools import pairwise

from dragoman.formats.base import TextDocument
from dragoman.formats.messages.dialects import EMPTY_BRACES, Dialect
from dragoman.formats.messages.icu import has_selector
from dragoman.formats.messages.message_file import MessageFile
from dragoman.formats.passage import Passage
from dragoman.text.edits import Span

BRACE_OR_LINE_END = re.compile(r"[{}\n]")


class IcuText(MessageFile):
    """A text in which each line with branches is a message of its own, so that a mistake in one spares the rest."""

    NAME, MARKUP_CHARACTERS = "text", "{}<\n"

    def _find_passages(self) -> None:
        cuts = {0, len(self.source)}
        for start, end in _find_whole_lines(self.source):
            if has_selector(self.source[start:end]):
                cuts |= {start, end}
        for start, end in pairwise(sorted(cuts)):
            message = self._add_message(start, self.source[start:end], Dialect(EMPTY_BRACES))
            self._values.append(((start, end), message, str))

    def location(self, passage: Passage, span: Span) -> str:
        return TextDocument.location(self, passage, span)  # a text has no escapes, so the very line can be told


def _find_whole_lines(text: str) -> Iterator[Span]:
    """Return the spans of a text's lines. A line end inside a pair of braces does not count."""
    starts, open_braces = [0], []
    for mark in BRACE_OR_LINE_END.finditer(text):
        if mark[0] == "\n":
            starts.append(mark.end())
        elif mark[0] == "{":
            open_braces.append(len(starts))
        elif open_braces:
            del starts[open_braces.pop() :]
    return pairwise([*starts, len(text)])
