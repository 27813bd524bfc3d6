"""Split a text into words, for word alignment."""

import re
import unicodedata
from collections.abc import Collection

from dragoman.text.edits import Span
from dragoman.text.scripts import IS_UNSPACED
from dragoman.text.whitespace import WHITESPACE

SKIN_TONES, FLAG_LETTERS = range(0x1F3FB, 0x1F400), range(0x1F1E6, 0x1F200)
# This is matched against a string of character classes:
#   a letter, 0 digit, U unspaced letter that starts a token, u other unspaced letter, m mark, j emoji joiner,
#   f half of a flag, - sign that may be inside a word, "," sign that may be inside a number, x any other sign.
WORD = re.compile(r"[a0](?:[a0mj]|-(?=[a0])|(?<=0),(?=0))*|[Uu][umj]*|(?:ff|[^ ])(?:jx|[mj])*")


def split_words(text: str, token_starts: Collection[int]) -> list[Span]:
    """Return each run of letters and digits, such as "didn't" or "3.5", and each other sign by itself.

    Where a script has no spaces, the model's tokens are its words.
    """
    classes = "".join(_classify(character, index in token_starts) for index, character in enumerate(text))
    return [word.span() for word in WORD.finditer(classes)]


def _classify(character: str, starts_token: bool) -> str:
    category = unicodedata.category(character)
    if (character in WHITESPACE and character != "\N{SOFT HYPHEN}") or category == "Cc":
        return " "
    if character == "\N{ZERO WIDTH JOINER}":
        return "j"
    if category[0] == "M" or category == "Cf" or ord(character) in SKIN_TONES:
        return "m"
    if ord(character) in FLAG_LETTERS:
        return "f"
    if category[0] in "LN":
        if IS_UNSPACED.match(character):
            return "U" if starts_token else "u"
        return "a" if category[0] == "L" else "0"
    return "-" if character in "-‐‑'’_" else "," if character in ".,:" else "x"
