"""Find the characters that a model cannot carry from a text to its translation, so that they can be protected."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import filterfalse

import regex

from dragoman.text.edits import Edit
from dragoman.text.protected import Kind, ProtectedSpan
from dragoman.text.scripts import IS_UNSPACED, script_pattern
from dragoman.text.word_frequency import is_own_letter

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
PRINTABLE_ASCII = [chr(code) for code in range(ord(" "), ord("~") + 1)]
NOT_PRINTABLE_ASCII = re.compile("[^ -~]")
OPENING_MARKS = {"es": "¿¡"}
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
    """The characters that one model can carry, for one source language.

    T5 was trained on much text that its vocabulary cannot spell, and knows "año" with the unknown token for its ñ.
    For such a model, `knows_words_with_gaps` lets the language's own letters through.
    """

    def __init__(
        self,
        source_round_trip: RoundTrip,
        target_round_trip: RoundTrip,
        language: str,
        *,
        knows_words_with_gaps: bool = False,
    ) -> None:
        self._language, self._knows_words_with_gaps = language, knows_words_with_gaps
        self.source_round_trip, self._target_round_trip = source_round_trip, target_round_trip
        self._native_script = script_pattern(language)
        self._class_of = lru_cache(maxsize=20_000)(self._classify)
        self._carried_ascii = frozenset(sign for sign in PRINTABLE_ASCII if self._class_of(sign) in "a0. ")

    def find_unsupported(self, text: str) -> Iterator[ProtectedSpan]:
        """Yield each word that has a lost letter, and each lost sign with the number or short unit that it touches."""
        if {"L", "U", "s", "l"}.isdisjoint(map(self._class_of, set(text) - self._carried_ascii)):
            return
        classes = {ord(character): self._class_of(character) for character in set(text)}
        for match in UNSUPPORTED.finditer(text.translate(classes)):
            part = text[match.start() : match.end()]
            kind = Kind.FOREIGN if match["word"] else Kind.VALUE
            yield ProtectedSpan(*match.span(), part, kind if any(map(str.isalnum, part)) else Kind.ORNAMENT)

    def simplify_punctuation(self, text: str) -> Iterator[Edit]:
        """Replace the curly quotes, dashes and special spaces that the model lacks with their ASCII forms."""
        for match in NOT_PRINTABLE_ASCII.finditer(text):
            if self._class_of(match[0]) == "p":
                yield Edit(*match.span(), PLAIN_FORMS.get(match[0], " "))

    def is_ordinary_word(self, word: str) -> bool:
        """Return whether the word looks like one of the source language, which needs translating, and not a name."""
        return bool(self._native_script.match(word)) and not word[0].isupper()

    def can_read(self, text: str) -> bool:
        """Tell whether the vocabulary has all of a text, apart from the letters that the model can do without."""
        return self.source_round_trip("".join(filterfalse(self._is_known_gap, text))) is not None

    def _is_known_gap(self, character: str) -> bool:
        if not self._knows_words_with_gaps or character.isascii() or self.source_round_trip(character) is not None:
            return False
        is_opening_mark = character in OPENING_MARKS.get(self._language, "")
        return is_opening_mark or (bool(LATIN.match(character)) and is_own_letter(character, self._language))

    def _classify(self, character: str) -> str:
        """Return the character's class, as listed above `UNSUPPORTED`."""
        category, decoded = unicodedata.category(character), self.source_round_trip(character)
        if character.isspace():
            return " " if decoded == "" else "p"
        if self._is_known_gap(character):
            return "a" if category[0] == "L" else " "
        if character in PLAIN_FORMS and decoded is None and self.source_round_trip(PLAIN_FORMS[character]):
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
