"""What counts as a word, for alignment."""

import re
import unicodedata
from collections.abc import Collection

from dragoman.text.edits import Span
from dragoman.text.scripts import IS_UNSPACED
from dragoman.text.whitespace import WHITESPACE

SKIN_TONES, FLAG_LETTERS = range(0x1F3FB, 0x1F400), range(0x1F1E6, 0x1F200)
# Over each character's class: a letter, 0 a digit, U and u of an unspaced script, at a token's start or not,
# m a mark, j the joiner of emoji, f half a flag, - and , what may stand inside a word and a number, x any other.
WORD = re.compile(r"[a0](?:[a0mj]|-(?=[a0])|(?<=0),(?=0))*|[Uu][umj]*|(?:ff|[^ ])(?:jx|[mj])*")


def word_spans(text: str, token_starts: Collection[int]) -> list[Span]:
    """Runs of letters and digits, such as "didn't" and "3.5", and each other sign by itself.

    Where a script has no spaces, the model's tokens are its words.
    """
    classes = "".join(_class_of(character, at in token_starts) for at, character in enumerate(text))
    return [word.span() for word in WORD.finditer(classes)]


def _class_of(character: str, starts_token: bool) -> str:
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
