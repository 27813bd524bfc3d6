"""Find the characters that a model cannot carry from a text to its translation, so that they can be protected."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

import regex

from dragoman.text.edits import Edit
from dragoman.text.protected import Kind, ProtectedSpan
from dragoman.text.respelling import Respeller
from dragoman.text.scripts import IS_UNSPACED, script_pattern

RoundTrip = Callable[[str], str | None]
"""Encodes a text with a vocabulary and decodes it again. Returns None if any of it is unknown."""

UNKNOWN_MARKS = "⁇\ufffd"
JOINERS = "\u200c\u200d"  # these only shape the letters around them
PLAIN_FORMS = {
    **dict.fromkeys("‘’‚‛ʼ", "'"),
    **dict.fromkeys("“”„‟«»", '"'),
    **dict.fromkeys("‐‑‒–—―", "-"),
    "…": "...",
}
OPENING_MARKS = {"es": {"¿": "", "¡": ""}}  # the closing mark says the same
SHARED_SCRIPTS = regex.compile(r"[\p{sc=Zyyy}\p{sc=Zinh}]")
LATIN = regex.compile(r"\p{sc=Latn}")
# This is matched against a string of character classes, in which a space is any character of no interest.
#   Carried: a letter, 0 digit, . separator inside a number, p punctuation or space that needs its plain form.
#   Lost: L letter or mark, U letter of an unspaced script, s sign.
#   l is a Latin letter in a language of another script. Three make a foreign word; fewer may be native, as in T恤.
UNSUPPORTED = re.compile(
    r"(?P<word>(?<![a0l])(?:[a0l]*+L[a0lL]*+|0*+l{3}[l0L]*+)|U++)"
    r"|(?:(?<![a0l])(?:0++(?:\.0++)*+)?[al]{0,2}+)?s++(?:0++(?:\.0++)*+|[al]{1,2}+(?![al])|s)*+"
)


class Alphabet:
    """The characters that one model can carry, for one source language."""

    def __init__(self, source_round_trip: RoundTrip, target_round_trip: RoundTrip, language: str) -> None:
        self.source_round_trip, self._target_round_trip = source_round_trip, target_round_trip
        self._native_script = script_pattern(language)
        self._class_of = lru_cache(maxsize=20_000)(self._classify)
        self._plain_forms = PLAIN_FORMS | OPENING_MARKS.get(language, {})
        self.respeller = Respeller(language, can_read=lambda letter: self._class_of(letter) not in "LU")

    def find_unsupported(self, text: str) -> Iterator[ProtectedSpan]:
        """Yield each word that has a lost letter, and each lost sign with the number or short unit that it touches."""
        classes = {ord(character): self._class_of(character) for character in set(text)}
        if {"L", "U", "s", "l"}.isdisjoint(classes.values()):
            return
        for match in UNSUPPORTED.finditer(text.translate(classes)):
            part = text[match.start() : match.end()]
            if match["word"] and self.respeller.find_edits(part):
                continue
            kind = Kind.FOREIGN if match["word"] else Kind.VALUE
            yield ProtectedSpan(*match.span(), part, kind if any(map(str.isalnum, part)) else Kind.ORNAMENT)

    def make_readable(self, text: str) -> list[Edit]:
        """Return the edits, in order, for the punctuation and the letters that the model reads in another form."""
        return sorted([*self.simplify_punctuation(text), *self.respeller.respell(text)])

    def simplify_punctuation(self, text: str) -> Iterator[Edit]:
        """Replace the curly quotes, dashes and special spaces that the model lacks with their ASCII forms."""
        if not text.isascii() or not text.isprintable():
            for index, character in enumerate(text):
                if self._class_of(character) == "p":
                    yield Edit(index, index + 1, self._plain_forms.get(character, " "))

    def is_ordinary_word(self, word: str) -> bool:
        """Return whether the word looks like one of the source language, which needs translating, and not a name."""
        return bool(self._native_script.match(word)) and not word[0].isupper()

    def _classify(self, character: str) -> str:
        """Return the character's class, as listed above `UNSUPPORTED`."""
        category, decoded = unicodedata.category(character), self.source_round_trip(character)
        if character.isspace():
            return " " if decoded == "" else "p"
        plain = self._plain_forms.get(character)
        if plain is not None and decoded is None and self.source_round_trip(plain) == plain:
            return "p"
        is_carried = (
            decoded is not None
            and character not in UNKNOWN_MARKS
            and (decoded == character or _is_harmless_change(character, decoded))
            and (category[0] != "S" or self._target_round_trip(character) == decoded)  # a symbol must be copied
        )
        if category[0] not in "LM" and character not in JOINERS:
            if not is_carried:
                return "s"
            return "0" if category == "Nd" else "." if character in ".," else " "
        if is_carried and not (SHARED_SCRIPTS.match(character) or self._native_script.match(character)):
            if LATIN.match(character):
                return "l"
            is_carried = False
        if IS_UNSPACED.match(character):
            return " " if is_carried else "U"
        is_super_or_subscript = unicodedata.decomposition(character).startswith("<su")
        return "a" if is_carried else "s" if is_super_or_subscript else "L"


def _is_harmless_change(character: str, normalised: str) -> bool:
    """Return whether a normaliser's change loses nothing: “ to ", Ａ to A, or 兩 to 两; but not ² to 2."""
    if character in JOINERS:
        return True
    if not normalised:
        return False
    if unicodedata.category(character)[0] == "P":
        return all(unicodedata.category(sign)[0] == "P" for sign in normalised)
    form = unicodedata.decomposition(character).partition(" ")[0]
    is_shape = form in ("<wide>", "<narrow>", "<initial>", "<medial>", "<final>", "<isolated>")
    return is_shape or (character.isalpha() and form in ("", "<compat>"))
