"""Plain text: with a paragraph on each line, or wrapped, as in mail."""

from dragoman.formats.base import TextDocument
from dragoman.formats.passage import Passage, Piece, Role, Written
from dragoman.text.layout import after_markers


class PlainText(TextDocument):
    NAME = "text"

    def _read(self) -> None:
        for start, line in self._lines():
            self._add_passage(self._text(start, start + len(line)), self._write)

    def _write(self, passage: Passage, written: Written) -> str:
        return self.joined(written, str)


class WrappedText(PlainText):
    """A line's end is a space, unless a blank line, a bullet or a list's number follows."""

    def _read(self) -> None:
        pieces: list[Piece] = []
        for start, line in self._lines():
            if not line.strip() or after_markers(line, 0, len(line)):
                self._add_passage(pieces, self._write)
                pieces = []
            if words := self._text(start + len(line) - len(line.lstrip()), start + len(line.rstrip())):
                pieces += [Piece(Role.SPACE, pieces[-1].end, words[0].start), *words] if pieces else words
        self._add_passage(pieces, self._write)
