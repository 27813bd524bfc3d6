"""Which characters one model can carry from a text to its translation. The rest must go round it."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

import regex

from dragoman.text.edits import Edit
from dragoman.text.protected import Kind, ProtectedSpan
from dragoman.text.scripts import IS_UNSPACED, letters_of

Reader = Callable[[str], str | None]
"""What a vocabulary makes of a text, or None if some of it is unknown."""

UNKNOWN_MARKS = "⁇\ufffd"
PLAIN_FORMS = {
    **dict.fromkeys("‘’‚‛ʼ", "'"),
    **dict.fromkeys("“”„‟«»", '"'),
    **dict.fromkeys("‐‑‒–—―", "-"),
    "…": "...",
}
SHARED_SCRIPTS = regex.compile(r"[\p{sc=Zyyy}\p{sc=Zinh}]")
LATIN = regex.compile(r"\p{sc=Latn}")
# Over each character's class: a carried letter, 0 a carried digit, L a letter or mark that is lost, U one of an
# unspaced script, s a sign that is lost, and . what may stand inside a number. l is a Latin letter in a language of
# another script: three make a foreign word, but fewer may be part of one of its own, as in T恤.
UNCARRIED = re.compile(
    r"(?P<word>(?<![a0l])(?:[a0l]*+L[a0lL]*+|0*+l{3}[l0L]*+)|U++)"
    r"|(?:(?<![a0l])(?:0++(?:\.0++)*+)?[al]{0,2}+)?s++(?:0++(?:\.0++)*+|[al]{1,2}+(?![al])|s)*+"
)


class Alphabet:
    def __init__(self, read: Reader, written: Reader, language: str) -> None:
        self.read, self.written = read, written
        self._own = letters_of(language)
        self._class_of = lru_cache(maxsize=20_000)(self._classify)

    def uncarried(self, text: str) -> Iterator[ProtectedSpan]:
        """Whole words with a letter that is lost, and lost signs with the short unit or the number that they touch."""
        classes = {ord(character): self._class_of(character) for character in set(text)}
        if {"L", "U", "s", "l"}.isdisjoint(classes.values()):
            return
        for each in UNCARRIED.finditer(text.translate(classes)):
            found = text[each.start() : each.end()]
            is_sign = not any(map(str.isalnum, found))
            yield ProtectedSpan(
                *each.span(), found, Kind.ORNAMENT if is_sign else Kind.FOREIGN if each["word"] else Kind.VALUE
            )

    def plain_forms(self, text: str) -> Iterator[Edit]:
        """Typewriter punctuation and plain spaces, for a model that lacks the typographer's."""
        if not text.isascii() or not text.isprintable():
            for at, character in enumerate(text):
                if self._class_of(character) == "p":
                    yield Edit(at, at + 1, PLAIN_FORMS.get(character, " "))

    def is_ordinary_word(self, word: str) -> bool:
        """Whether it is likelier a word of the text's language than a name, and so wanted translating."""
        return bool(self._own.match(word)) and not word[0].isupper()

    def _classify(self, character: str) -> str:
        category, read = unicodedata.category(character), self.read(character)
        if character.isspace():
            return " " if read == "" else "p"
        if character in PLAIN_FORMS and read is None and self.read(PLAIN_FORMS[character]):
            return "p"
        is_letter = category[0] in "LM" or character in "\u200c\u200d"
        is_carried = (
            read is not None
            and character not in UNKNOWN_MARKS
            and (read == character or _is_same_sign(character, read))
            and (category[0] != "S" or self.written(character) == read)
        )
        if is_letter and is_carried and not (SHARED_SCRIPTS.match(character) or self._own.match(character)):
            if LATIN.match(character):
                return "l"
            is_carried = False
        if is_letter:
            if IS_UNSPACED.match(character):
                return " " if is_carried else "U"
            is_raised = unicodedata.decomposition(character).startswith("<su")
            return "a" if is_carried else "s" if is_raised else "L"
        if not is_carried:
            return "s"
        return "0" if category == "Nd" else "." if character in ".," else " "


def _is_same_sign(character: str, read: str) -> bool:
    """Whether a normaliser's change loses nothing: “ to ", Ａ to A, or 兩 to 两; but not ² to 2."""
    if character in "\u200c\u200d":  # they only shape the letters around them
        return True
    if not read:
        return False
    if unicodedata.category(character)[0] == "P":
        return all(unicodedata.category(each)[0] == "P" for each in read)
    form = unicodedata.decomposition(character).partition(" ")[0]
    is_shape = form in ("<wide>", "<narrow>", "<initial>", "<medial>", "<final>", "<isolated>")
    return is_shape or (character.isalpha() and form in ("", "<compat>"))
