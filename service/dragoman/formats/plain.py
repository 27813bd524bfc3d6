"""Plain text. A line's end always ends a sentence."""

from dragoman.formats.document import TextDocument
from dragoman.formats.passage import Passage, Written


class PlainText(TextDocument):
    NAME = "text"

    def _read(self) -> None:
        for start, line in self._lines():
            self._add_passage(self._text(start, start + len(line)), self._write)

    def _write(self, passage: Passage, written: Written) -> str:
        return self.joined(written, str)
