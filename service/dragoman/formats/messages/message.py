"""The syntax inside one of a program's messages: placeholders, tags, wrapped lines and a keyboard shortcut."""

import re
from collections.abc import Collection, Iterator

from dragoman.formats.passage import MarkedText, Piece, Role
from dragoman.text.protected import COUNT_PLACEHOLDER, NUMBER_STAND_INS, ONE_STAND_INS

PRINTF = (  # SPACE is replaced by " " where the space flag is allowed
    r"%(?:\d{1,2}\$|\([^()]{1,99}+\)|<(?!PRI)\w{1,20}+>)?[-+#0'SPACE]{0,5}+(?:\*|\d{0,3})(?:\.(?:\*|\d{0,3}))?"
    r"(?:<PRI\w+>|(?:hh?|ll?|[LqjztI])?[a-zA-Z@])"
)
BRACES = r"\{(?:[^{}]|\{[^{}]{0,99}+\}){0,200}+\}|[{}]"
OTHER_DIRECTIVE = r"%[^\s%]{0,99}+(?:%(?![a-zA-Z(]))?"  # of a dialect that is not printf's, such as Ruby's %{name}
TAG = r"<(?P<slash>/?)(?P<name>[A-Za-z0-9][\w:-]{0,40}+)(?:\s[^<>]{0,500}+)?>"
WRAP = r"(?<=[^\s.!?:])(?P<wrap> ?\n *+)(?=[a-z])"  # a line break inside a sentence
SHORTCUT = (  # the mark before the letter of a keyboard shortcut, as in _Open or E&xit
    r"(?P<shortcut>(?<![^\s(])_(?=[^\W_]++(?![\w(]))"
    r"|(?<![A-Z&])&(?=[A-Za-z])(?!\w{1,10};)|(?<=\b[A-Z])&(?=[a-z])(?!\w{1,10};))"
)
MAY_BEGIN_SYNTAX = r"(?=[%{}<'\n]| \n)"  # passes over plain text quickly
UNNUMBERED = re.compile(r"%[-+#0' *.\d]*+(?:<PRI\w+>|(?!m)[a-zA-Z@]{1,3})\Z|\{[}:!]")
# gettext's flags name the dialect of a message's placeholders, as in "c-format".
NOT_PRINTF = ("brace", "qt", "kde", "csharp", "java-format", "lisp", "scheme", "sh-", "rust", "smalltalk", "c++")
DOUBLES_BRACES = ("python-brace", "csharp", "rust", "c++")
ALLOWS_NUMBERING = {f"{name}-format" for name in ("c", "objc", "php", "perl", "awk", "javascript", "java-printf")}


class Message:
    """One message, split into pieces whose offsets count from the start of `text`."""

    def __init__(self, text: str, flags: Collection[str], *, is_singular: bool) -> None:
        dialects = [flag for flag in flags if flag.endswith("-format") and not flag.startswith("no-")]
        self.text, self._allows_numbering = text, not ALLOWS_NUMBERING.isdisjoint(dialects)
        self._is_java = "java-format" in dialects
        self._doubled = "'" if self._is_java else ""  # the characters that are escaped by doubling
        if any(not any(name in dialect for name in NOT_PRINTF) for dialect in dialects):
            self._doubled += "%"
        if any(dialect.startswith(DOUBLES_BRACES) for dialect in dialects):
            self._doubled += "{}"
        self.pieces = list(self._parse())
        self.needs_reordering = False  # set by `write` if the placeholders could not follow the translation's order
        # The model is shown a count as a number, so that the noun agrees with it: one in a singular, or else many.
        counts = [
            piece for piece in self.pieces if piece.role is Role.OBJECT and COUNT_PLACEHOLDER.fullmatch(piece.text)
        ]
        for index, count in enumerate(counts):
            count.stand_ins = ONE_STAND_INS if is_singular and index == 0 else NUMBER_STAND_INS

    def write(self, translation: MarkedText) -> str:
        """Write a translation. A program fills unnumbered placeholders in order, so number them if they moved."""
        unnumbered = [piece for piece in self.pieces if piece.role is Role.OBJECT and UNNUMBERED.match(piece.text)]
        numbers = {piece: number for number, piece in enumerate(unnumbered, start=1)}
        new_order = [part for part in translation if isinstance(part, Piece) and part in numbers]
        markup = {piece: self.text[piece.start : piece.end] for piece in self.pieces}
        if new_order != unnumbered:
            if self._allows_numbering and not any("*" in piece.text or "{" in piece.text for piece in new_order):
                markup |= {piece: f"%{number}${piece.text[1:]}" for piece, number in numbers.items()}
            else:
                self.needs_reordering = True
                markup |= {piece: original.text for piece, original in zip(new_order, unnumbered, strict=True)}
        java_escapes = {"{": "'{'", "}": "'}'"} if self._is_java else {}
        escapes = str.maketrans({character: 2 * character for character in self._doubled} | java_escapes)
        return "".join(part.translate(escapes) if isinstance(part, str) else markup[part] for part in translation)

    def _parse(self) -> Iterator[Piece]:
        text, done = self.text, 0
        if "%" in self._doubled:
            printf = f"{PRINTF.replace('SPACE', ' ')}|{OTHER_DIRECTIVE}"
        else:  # no flag says that this is a format string, so "5% of" holds no placeholder
            printf = r"(?<![\d%])" + PRINTF.replace("SPACE", "")
        doubled = "|".join(re.escape(2 * character) for character in self._doubled) or "(?!)"
        braces = BRACES if "{" in self._doubled or self._is_java else r"(?<![{$])\{\}"
        closed_tags = set(re.findall(r"</([\w:-]{1,41})>", text))
        has_shortcut = text.count("_") + text.count("&") == 1 and len(text) < 60
        syntax = rf"(?P<doubled>{doubled})|(?P<placeholder>{printf}|{braces})|(?P<tag>{TAG})|{WRAP}"
        pattern = rf"{syntax}|{SHORTCUT}" if has_shortcut else rf"{MAY_BEGIN_SYNTAX}(?:{syntax})"
        for match in re.finditer(pattern, text):
            if match["tag"] and match["name"] not in closed_tags:
                continue
            if done < match.start():
                yield Piece(Role.TEXT, done, match.start(), text[done : match.start()])
            done = match.end()
            if match["tag"]:
                yield Piece(Role.CLOSE if match["slash"] else Role.OPEN, *match.span(), match["name"])
            elif match["doubled"]:
                yield Piece(Role.TEXT, *match.span(), match[0][0])
            else:
                role = Role.OBJECT if match["placeholder"] else Role.SPACE if match["wrap"] else Role.MARK
                yield Piece(role, *match.span(), match[0])
        if done < len(text):
            yield Piece(Role.TEXT, done, len(text), text[done:])
