"""Differences that a reader cannot see, and that must not change a translation."""

import re
import unicodedata

import regex

from dragoman.text.edits import Edit, Edited

# The soft hyphen, the spaces of no width, the byte order mark, and the marks of direction.
INVISIBLE = "\xad\u200b\u2060\ufeff\u200e\u200f"
LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆ"  # as in text that is copied from a PDF
PLAIN = dict.fromkeys(map(ord, INVISIBLE), "") | {ord(each): unicodedata.normalize("NFKC", each) for each in LIGATURES}
ODD = re.compile(f"[{INVISIBLE}{LIGATURES}]")
MOST_MARKS = 30  # on one letter, as in Unicode's stream-safe form: sorting more takes quadratic time
COMPOSABLE = regex.compile(
    rf"[{INVISIBLE}]+|[^{INVISIBLE}\s][\p{{M}}\u1160-\u11ff]{{1,{MOST_MARKS}}}|[{LIGATURES}\p{{NFC_QC=N}}]"
)
UNCOMPOSED = regex.compile(r"\P{NFC_QC=Y}")


def cleaned(text: str) -> Edited:
    """With accents composed, ligatures spelled out, and no invisible character."""
    if text.isascii() or not (ODD.search(text) or UNCOMPOSED.search(text)):
        return Edited(text)
    found = ((each, unicodedata.normalize("NFC", each[0].translate(PLAIN))) for each in COMPOSABLE.finditer(text))
    return Edited(text, (Edit(*each.span(), clean) for each, clean in found if clean != each[0]))
