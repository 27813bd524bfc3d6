"""Remove differences that a reader cannot see, so that they do not change a translation."""

import re
import unicodedata

import regex

from dragoman.text.edits import Edit, Edited

# The soft hyphen, the spaces of no width, the byte order mark, and the marks of direction.
INVISIBLE = "\xad\u200b\u2060\ufeff\u200e\u200f"
LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆ"  # as in text that is copied from a PDF
PLAIN = dict.fromkeys(map(ord, INVISIBLE), "") | {ord(sign): unicodedata.normalize("NFKC", sign) for sign in LIGATURES}
INVISIBLE_OR_LIGATURE = re.compile(f"[{INVISIBLE}{LIGATURES}]")
MAX_MARKS = 30  # on one letter, as in Unicode's stream-safe form: sorting more takes quadratic time
CLEANABLE = regex.compile(
    rf"[{INVISIBLE}]+|[^{INVISIBLE}\s][\p{{M}}\u1160-\u11ff]{{1,{MAX_MARKS}}}|[{LIGATURES}\p{{NFC_QC=N}}]"
)
UNCOMPOSED = regex.compile(r"\P{NFC_QC=Y}")


def clean_text(text: str) -> Edited:
    """Compose accents (NFC), spell out ligatures, and drop invisible characters."""
    if text.isascii() or not (INVISIBLE_OR_LIGATURE.search(text) or UNCOMPOSED.search(text)):
        return Edited(text)
    parts = ((part, unicodedata.normalize("NFC", part[0].translate(PLAIN))) for part in CLEANABLE.finditer(text))
    return Edited(text, (Edit(*part.span(), clean) for part, clean in parts if clean != part[0]))
