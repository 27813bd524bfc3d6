"""Plain text, with one paragraph on each line or with hard-wrapped paragraphs."""

from dragoman.formats.base import TextDocument
from dragoman.formats.mail import Line, group_lines, read_line
from dragoman.formats.passage import MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Spelling
from dragoman.text.edits import Edited


class PlainText(TextDocument):
    """Text in which each line is a passage."""

    NAME = "text"

    def _find_passages(self) -> None:
        for start, line in self._lines():
            self._add_passage(self._literal_text(start, start + len(line)), self._write)

    def _write(self, passage: Passage, translation: MarkedText) -> Spelling:
        return self._spell_parts(translation, Edited)


class WholeText(PlainText):
    """Text that is one passage, so that it is translated just as if it were no document."""

    def _find_passages(self) -> None:
        self._add_passage(self._literal_text(0, len(self.source)), self._write)


class WrappedText(PlainText):
    """Text as in mail. A line end that only wraps a paragraph is a space, together with the quote marks after it."""

    def _find_passages(self) -> None:
        all_lines: list[Line] = []
        for start, text in self._lines():
            line = read_line(start, text)
            self._count_early(Piece(Role.TEXT, line.start, line.end, line.text))
            if line.text or (all_lines and all_lines[-1].text):  # one blank line does as well as many
                all_lines.append(line)
        for lines in group_lines(all_lines):
            pieces: list[Piece] = []
            for line in lines:
                if pieces:
                    pieces.append(Piece(Role.SPACE, pieces[-1].end, line.start))
                pieces += self._literal_text(line.start, line.end)
            self._add_passage(pieces, self._write)
