"""Plain text that holds ICU messages."""

from dragoman.formats.base import TextDocument
from dragoman.formats.messages.dialects import EMPTY_BRACES, Dialect
from dragoman.formats.messages.message_file import MessageFile
from dragoman.formats.passage import Passage
from dragoman.text.edits import Span


class IcuText(MessageFile):
    """A text that is read as one message, however many lines it has."""

    NAME, MARKUP_CHARACTERS = "text", "{}<\n"

    def _find_passages(self) -> None:
        message = self._add_message(0, self.source, Dialect(EMPTY_BRACES))
        self._values.append(((0, len(self.source)), message, str))

    def location(self, passage: Passage, span: Span) -> str:
        return TextDocument.location(self, passage, span)  # the message's offsets are those of the source
