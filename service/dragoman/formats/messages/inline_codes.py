"""A file's own markup inside a message, such as a tag of XLIFF. While the message is read, each is one character."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.formats.passage import Role

# Private-use characters. Those for layout count as white space in the syntax of a message.
MARKUP_CODES, LAYOUT_CODES = range(0xF0000, 0xF8000), range(0xF8000, 0xFFFFE)
CODE = f"[{chr(MARKUP_CODES[0])}-{chr(LAYOUT_CODES[-1])}]"
LAYOUT_CODE = f"{chr(LAYOUT_CODES[0])}-{chr(LAYOUT_CODES[-1])}"  # for use inside a set of characters


class InlineCode(NamedTuple):
    role: Role
    markup: str  # as the file has it
    name: str = ""  # what pairs a start with its end. For an object, the placeholder that it holds, if any


class InlineCodes(dict[str, InlineCode]):
    """The inline codes of one message, by the character that stands for each."""

    def add(self, role: Role, markup: str, name: str = "", *, is_layout: bool = False) -> str:
        """Return the character to put in the message's text for this markup."""
        characters = LAYOUT_CODES if is_layout else MARKUP_CODES
        if len(self) >= len(characters):
            message = f"A message has more than {len(characters):,} tags or continued lines. Split it up."
            raise DragomanError("document_too_large", message)
        character = chr(characters[len(self)])
        self[character] = InlineCode(role, markup, name)
        return character

    def add_text(self, text: str) -> str:
        """Return a text for the message. A character of its own that looks like a code becomes one."""
        return text if text.isascii() else re.sub(CODE, lambda match: self.add(Role.MARK, match[0]), text)

    def write(self, text: str, escape: Callable[[str, InlineCode | None], str]) -> str:
        """Put the markup back into a message. `escape` gets each stretch of text, and the code just before it."""
        first, *rest = re.split(f"({CODE})", text)
        parts = [escape(first, None)]
        for character, following in zip(rest[::2], rest[1::2], strict=True):
            code = self.get(character, InlineCode(Role.MARK, character))
            parts += [code.markup, escape(following, code)]
        return "".join(parts)
