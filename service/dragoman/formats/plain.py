"""Plain text, with one paragraph on each line or with hard-wrapped paragraphs."""

from dragoman.formats.base import TextDocument
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Spelling
from dragoman.text.edits import Edited
from dragoman.text.layout import skip_markers


class PlainText(TextDocument):
    """Text in which each line is a passage."""

    NAME = "text"

    def _find_passages(self) -> None:
        for start, line in self._lines():
            self._add_passage(self._literal_text(start, start + len(line)), self._write)

    def _write(self, passage: Passage, translation: MarkedText) -> Spelling:
        return self._spell_parts(translation, Edited)


class WrappedText(PlainText):
    """Text as in mail: a line end is a space, unless a blank line, a bullet or a list number follows."""

    def _find_passages(self) -> None:
        pieces: list[Piece] = []
        for start, line in self._lines():
            if not line.strip() or skip_markers(line, 0, len(line)):
                self._add_passage(pieces, self._write)
                pieces = []
            if words := self._literal_text(start + len(line) - len(line.lstrip()), start + len(line.rstrip())):
                pieces += [Piece(Role.SPACE, pieces[-1].end, words[0].start), *words] if pieces else words
        self._add_passage(pieces, self._write)
