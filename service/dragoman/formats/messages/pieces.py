"""Splitting a message into pieces: words, placeholders, tags, wrapped lines and a keyboard shortcut."""

import re
from collections.abc import Iterator

from dragoman.formats.messages.dialects import BRACES, Dialect
from dragoman.formats.messages.inline_codes import CODE, InlineCodes
from dragoman.formats.passage import Piece, Role
from dragoman.text.edits import Span

TAG = r"<(?P<slash>/?)(?P<name>[A-Za-z0-9][\w:-]{0,40}+)(?:\s[^<>]{0,500}+)?>"
CODE_ELEMENT = r"<(?P<element>code|kbd|samp|var|tt)>[^<>]{1,500}+</(?P=element)>"
WRAP = r"(?<=[^\s.!?:])(?P<wrap> ?\n *+)(?=[a-z])"  # a line break inside a sentence
PIPE = r"(?<![\s|])(?P<pipe> ?\| ?)(?![\s|])"
SHORTCUT = (  # the mark before the letter of a keyboard shortcut, as in _Open or E&xit
    r"(?P<shortcut>(?<![^\s(])_(?=[^\W_]++(?![\w(]))"
    r"|(?<![A-Z&])(?!(?<=[a-z])&[A-Z])&(?=[A-Za-z])(?!\w{1,10};)|(?<=\b[A-Z])&(?=[a-z])(?!\w{1,10};))"
)
MAY_BEGIN_SYNTAX = rf"(?=[%{{}}<'\n$@#|:]| [\n|]|{CODE})"  # passes over plain text quickly
ICU_QUOTATION = r"'[{}#](?:[^']|'')*+'"  # syntax between apostrophes is plain text
MAX_SHORTCUT_CHARACTERS = 60  # a longer message is no label


class PieceReader:
    """Reads the pieces of one message. Their offsets count from the start of its text."""

    def __init__(self, text: str, dialect: Dialect, codes: InlineCodes, *, is_icu: bool = False) -> None:
        self._text, self._dialect, self._codes, self._is_icu = text, dialect, codes, is_icu
        self._closed_tags = set(re.findall(r"</([\w:-]{1,41})>", text))

    def read(self, span: Span, *, is_in_plural: bool = False) -> Iterator[Piece]:
        text, (done, end) = self._text, span
        for match in self._compile(is_in_plural=is_in_plural).finditer(text, done, end):
            if piece := self._make_piece(match):
                if done < piece.start:
                    yield Piece(Role.TEXT, done, piece.start, text[done : piece.start])
                yield piece
                done = piece.end
        if done < end:
            yield Piece(Role.TEXT, done, end, text[done:end])

    def _compile(self, *, is_in_plural: bool) -> re.Pattern[str]:
        dialect, text = self._dialect, self._text
        placeholders, doubled = dialect.placeholders, dialect.doubled
        if self._is_icu:
            count = "#|" if is_in_plural else ""
            placeholders, doubled = f"{ICU_QUOTATION}|{count}{BRACES}|{placeholders}", "'"
        escapes = "|".join(re.escape(2 * character) for character in doubled) or "(?!)"
        syntax = rf"(?P<doubled>{escapes})|(?P<placeholder>{placeholders})|(?P<snippet>{CODE_ELEMENT})|(?P<tag>{TAG})"
        syntax += rf"|(?P<code>{CODE})|{WRAP}"
        if dialect.has_pipes:
            syntax += f"|{PIPE}"
        has_shortcut = len(text) < MAX_SHORTCUT_CHARACTERS and text.count("_") + text.count("&") == 1
        return re.compile(rf"{syntax}|{SHORTCUT}" if has_shortcut else rf"{MAY_BEGIN_SYNTAX}(?:{syntax})")

    def _make_piece(self, match: re.Match[str]) -> Piece | None:
        """Return the piece for some syntax, or None if it is to stay in the text, where it is protected."""
        kind, span = match.lastgroup, match.span()
        if kind == "code":
            code = self._codes.get(match[0])
            return Piece(code.role, *span, code.name) if code else None
        if kind == "snippet":
            return Piece(Role.OBJECT, *span)
        if kind == "doubled":
            return Piece(Role.TEXT, *span, match[0][0])
        if kind == "tag" and match["name"] in self._closed_tags:
            return Piece(Role.CLOSE if match["slash"] else Role.OPEN, *span, match["name"])
        if kind == "tag":  # in ICU, a tag may hold an argument, which must not be escaped as text is
            return Piece(Role.FIGURE, *span) if self._is_icu and re.search("[{#']", match[0]) else None
        roles = {"placeholder": Role.OBJECT, "wrap": Role.SPACE, "pipe": Role.BOUNDARY, "shortcut": Role.MARK}
        return Piece(roles[str(kind)], *span, match[0])
