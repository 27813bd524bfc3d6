"""Tell which line ends of a mail only wrap a paragraph, and which its writer meant.

A program wraps a line when the next word does not fit. So a line that had room for that word was ended on purpose, as
in a greeting, a signature or an address, unless its sentence plainly goes on.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from dragoman.text.layout import skip_markers
from dragoman.text.scripts import IS_UNSPACED

QUOTE_MARKS = re.compile(r"[ \t>]*+\s*+")
MIN_COLUMNS, MAX_COLUMNS = 48, 80  # the width that is assumed if the text does not show its own, and the widest
FULL_SHARE = 0.85  # of the width. People who wrap by hand end their lines a little early
MAX_GREETING_WORDS, MIN_CLAUSE_WORDS = 7, 4
# These may be followed by a word in lower case. A greeting in any other language is known only by its short line.
GREETING = re.compile(
    r"(?:dear|hi|hello|hey|good (?:morning|afternoon|evening)|hallo|liebe[rs]?|sehr geehrter?|guten \w++|beste|hej"
    r"|bonjour|bonsoir|salut|ch[eè]re?s?|madame|monsieur|hola|estimad[oa]s?|querid[oa]s?|ciao|car[oa]|olá)\b"
    r"[^,.!?]*+(?:\.[^,.!?]++){0,2}+,"
    r"|(?:(?:best|kind|warm|many) )?(?:regards|wishes|thanks)[,!]?|(?:best|cheers|sincerely|yours \w++),",
    re.IGNORECASE,
)
FIELD = re.compile(r"[^\W\d][\w-]{0,20}+\.? ?: ")  # as in "Subject: " and "Tel.: "
PLAIN_WORD = re.compile(r"""[("'“‘«]?([^\W\d_]++(?:['’-][^\W\d_]++)*+)[,.;:!?)"'”’»]*+(?!\S)""")
SENTENCE_END = re.compile(r"""[.!?]["'”’»)]?(?!\S)|[。！？]""")


class Line(NamedTuple):
    start: int  # of `text`, in the source
    text: str  # without its quote marks, and the white space around it
    depth: int  # how many quote marks it has
    columns: int  # with the marks. Exact only up to MAX_COLUMNS

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def group_lines(lines: list[Line]) -> Iterator[list[Line]]:
    """Yield the lines that belong together: a paragraph, a list item, or one line that stands by itself."""
    width = _find_width(lines)
    group: list[Line] = []
    signature_depth = None
    for line in lines:
        if group and not _is_wrapped(group, line, width, is_signature=signature_depth == line.depth):
            yield group
            group = []
        if line.text:
            group.append(line)
            signature_depth = line.depth if line.text == "--" else signature_depth
    if group:
        yield group


def read_line(start: int, line: str) -> Line:
    marks = match[0] if (match := QUOTE_MARKS.match(line)) else ""
    line = line.rstrip()
    wide_count = 0 if line.isascii() else len(IS_UNSPACED.findall(line, 0, MAX_COLUMNS))
    return Line(start + len(marks), line[len(marks) :], marks.count(">"), len(line) + wide_count)


def _find_width(lines: list[Line]) -> int:
    """Return the width at which the text was wrapped. Only a sentence that goes on in lower case shows it surely."""
    inner = [(line, after) for line, after in pairwise(lines) if _may_go_on(line, after)]
    is_shown = any(_starts_in_lower_case(after) and not GREETING.fullmatch(line.text) for line, after in inner)
    widest = max((line.columns for pair in inner for line in pair if " " in line.text or not is_shown), default=0)
    return min(widest if is_shown else max(widest, MIN_COLUMNS), MAX_COLUMNS)


def _may_go_on(line: Line, after: Line) -> bool:
    """Return False at a blank line, a rule, a bullet, a list number, and a change in the depth of quotation."""
    has_words = any(map(str.isalnum, line.text)) and any(map(str.isalnum, after.text))
    return has_words and line.depth == after.depth and not skip_markers(after.text, 0, len(after.text))


def _is_wrapped(group: list[Line], after: Line, width: int, *, is_signature: bool) -> bool:
    line = group[-1]
    if not _may_go_on(line, after) or (_is_header(group[0]) and _is_header(after)):
        return False
    if len(group) == 1 and GREETING.fullmatch(line.text) and len(line.text.split()) <= MAX_GREETING_WORDS:
        return False
    if line.columns + 1 + _measure_first_word(after, width) > FULL_SHARE * (
        max(width, MIN_COLUMNS) if is_signature else width
    ):
        return True
    if is_signature:
        return False
    if _starts_in_lower_case(after):
        return not (len(group) == 1 and line.text.endswith(",") and 3 * line.columns <= width)
    return _is_unfinished_sentence(line, after)


def _measure_first_word(line: Line, width: int) -> int:
    """Return the room that a line's first word needs. A long address is no sign that the line before it was full."""
    if IS_UNSPACED.match(line.text):
        return 2
    word = line.text.partition(" ")[0]
    return len(word) if PLAIN_WORD.match(word) else min(len(word), width // 3)


def _is_header(line: Line) -> bool:
    return line.text[0].isupper() and FIELD.match(line.text) is not None


def _starts_in_lower_case(line: Line) -> bool:
    """Return whether a line begins with an ordinary word in lower case, and not with an address or the like."""
    word = PLAIN_WORD.match(line.text)
    return word is not None and word[1].islower() and not FIELD.match(line.text)


def _is_unfinished_sentence(line: Line, after: Line) -> bool:
    """Return whether a short line is prose that goes on with a name, a number or a German noun."""
    if not line.text[-1].isalnum() and line.text[-1] not in ",，、":
        return False
    words = line.text.split()
    if len(words) >= MIN_CLAUSE_WORDS and 2 * sum(map(_has_no_capital, words)) >= len(words):
        return SENTENCE_END.search(after.text) is not None or len(words) > MAX_GREETING_WORDS
    goes_on = line.text[-1].isalpha() and _has_no_capital(words[-1]) and any(map(_has_no_capital, after.text.split()))
    return goes_on and SENTENCE_END.search(after.text) is not None


def _has_no_capital(word: str) -> bool:
    return word == word.lower() and word[0].isalpha()
