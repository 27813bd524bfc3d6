"""A program's message: its placeholders, tags, wrapped lines and keyboard shortcut."""

import re
from collections.abc import Collection, Iterator

from dragoman.formats.passage import Piece, Role, Written
from dragoman.text.protected import COUNT, NUMBERS, ONES

PRINTF = (
    r"%(?:\d{1,2}\$|\([^()]{1,99}+\)|<(?!PRI)\w{1,20}+>)?[-+#0'FLAGS]{0,5}+(?:\*|\d{0,3})(?:\.(?:\*|\d{0,3}))?"
    r"(?:<PRI\w+>|(?:hh?|ll?|[LqjztI])?[a-zA-Z@])"
)
BRACES = r"\{(?:[^{}]|\{[^{}]{0,99}+\}){0,200}+\}|[{}]"
OTHER_DIRECTIVE = r"%[^\s%]{0,99}+(?:%(?![a-zA-Z(]))?"  # of a dialect that is not printf's, such as Ruby's %{name}
TAG = r"<(?P<slash>/?)(?P<name>[A-Za-z0-9][\w:-]{0,40}+)(?:\s[^<>]{0,500}+)?>"
# A line that wraps inside a sentence, and the mark before the letter that Alt and a key go to.
WRAP = r"(?<=[^\s.!?:])(?P<wrap> ?\n *+)(?=[a-z])"
SHORTCUT = (
    r"(?P<shortcut>(?<![^\s(])_(?=[^\W_]++(?![\w(]))"
    r"|(?<![A-Z&])&(?=[A-Za-z])(?!\w{1,10};)|(?<=\b[A-Z])&(?=[a-z])(?!\w{1,10};))"
)
NOT_PRINTF = ("brace", "qt", "kde", "csharp", "java-format", "lisp", "scheme", "sh-", "rust", "smalltalk", "c++")
NUMBERED = {
    "c-format",
    "objc-format",
    "php-format",
    "perl-format",
    "awk-format",
    "javascript-format",
    "java-printf-format",
}
UNNUMBERED = re.compile(r"%[-+#0' *.\d]*+(?:<PRI\w+>|(?!m)[a-zA-Z@]{1,3})\Z|\{[}:!]")


class Message:
    """Its pieces count from the start of `text`."""

    def __init__(self, text: str, flags: Collection[str], *, is_singular: bool) -> None:
        formats = [flag for flag in flags if flag.endswith("-format") and not flag.startswith("no-")]
        self.text, self._may_number = text, not NUMBERED.isdisjoint(formats)
        self._doubled = "%" * any(not any(other in flag for other in NOT_PRINTF) for flag in formats)
        self._doubled += "{}" * any(flag.startswith(("python-brace", "csharp", "rust", "c++")) for flag in formats)
        self._is_java = "java-format" in formats
        self._doubled += "'" * self._is_java
        self.pieces = list(self._read())
        self.is_reordered = False
        for number, count in enumerate(
            each for each in self.pieces if each.role is Role.OBJECT and COUNT.fullmatch(each.text)
        ):
            count.stand_ins = ONES if is_singular and not number else NUMBERS

    def write(self, written: Written) -> str:
        """A program fills unnumbered placeholders in order. If the translation has another, they are numbered."""
        unnumbered = [each for each in self.pieces if each.role is Role.OBJECT and UNNUMBERED.match(each.text)]
        numbers = {each: number for number, each in enumerate(unnumbered, start=1)}
        now = [each for each in written if each in numbers]
        markup = {each: self.text[each.start : each.end] for each in self.pieces}
        if now != unnumbered and self._may_number and not any("*" in each.text or "{" in each.text for each in now):
            markup |= {each: f"%{numbers[each]}${each.text[1:]}" for each in unnumbered}
        elif now != unnumbered:
            self.is_reordered = True
            markup |= {
                each: original.text for each, original in zip(now, unnumbered, strict=True) if isinstance(each, Piece)
            }
        quoted = {"{": "'{'", "}": "'}'"} if self._is_java else {}
        doubling = str.maketrans({sign: 2 * sign for sign in self._doubled} | quoted)
        return "".join(each.translate(doubling) if isinstance(each, str) else markup[each] for each in written)

    def _read(self) -> Iterator[Piece]:
        text, done = self.text, 0
        # Where no flag says that it is a format, "5% of" is not one.
        printf = (
            f"{PRINTF.replace('FLAGS', ' ')}|{OTHER_DIRECTIVE}"
            if "%" in self._doubled
            else r"(?<![\d%])" + PRINTF.replace("FLAGS", "")
        )
        doubled = "|".join(re.escape(2 * sign) for sign in self._doubled) or "(?!)"
        braces = BRACES if "{" in self._doubled or self._is_java else r"(?<![{$])\{\}"
        closed = set(re.findall(r"</([\w:-]{1,41})>", text))
        has_shortcut = text.count("_") + text.count("&") == 1 and len(text) < 60
        pattern = rf"(?P<doubled>{doubled})|(?P<placeholder>{printf}|{braces})|(?P<tag>{TAG})|{WRAP}|{SHORTCUT}"
        for each in re.finditer(pattern, text):
            if (each["tag"] and each["name"] not in closed) or (each["shortcut"] and not has_shortcut):
                continue
            if done < each.start():
                yield Piece(Role.TEXT, done, each.start(), text[done : each.start()])
            done = each.end()
            if each["tag"]:
                yield Piece(Role.CLOSE if each["slash"] else Role.OPEN, *each.span(), each["name"])
            elif each["doubled"]:
                yield Piece(Role.TEXT, *each.span(), each[0][0])
            else:
                role = Role.OBJECT if each["placeholder"] else Role.SPACE if each["wrap"] else Role.MARK
                yield Piece(role, *each.span(), each[0])
        if done < len(text):
            yield Piece(Role.TEXT, done, len(text), text[done:])
