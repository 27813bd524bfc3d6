"""Find a glossary's terms in a text. The search costs about the same for ten terms as for ten thousand."""

import re
from collections.abc import Iterator, Mapping

from dragoman.text.cleaning import clean_text
from dragoman.text.edits import Edit, Edited
from dragoman.text.protected import Kind, ProtectedSpan
from dragoman.text.scripts import SPACED

CONTRACTION = r"(?<=\w)'(?:t|d|ll|m|re|ve)\b"  # "can't" is one word, but "cat's" and "l'eau" hold a term
TERM_START = re.compile(rf"{SPACED}++(?:{CONTRACTION})?|\S")
INSIDE_WORD = re.compile(rf"(?<={SPACED}){SPACED}|{CONTRACTION}", re.IGNORECASE)
SPACES = re.compile(" {2,}")
LOOK_ALIKES = str.maketrans("’‑‐\xa0\u202fİς", "'--  iσ")  # one character for one, so that offsets do not move
PREFIX_CHARACTERS = 3  # terms are indexed by their first few characters


class Glossary:
    """Terms and their fixed translations. The terms of `fallbacks` apply too, unless this one has the same term.

    A term in lower case matches in any case. A term with a capital matches as it is written, or in all capitals.
    """

    def __init__(self, terms: Mapping[str, str], *fallbacks: "Glossary") -> None:
        self._fallbacks = fallbacks
        self._translations: dict[str, str] = {}
        self._lengths_by_prefix: dict[str, set[int]] = {}
        for term, translation in terms.items():
            term = term.strip() if term.isascii() else _fold_look_alikes(clean_text(term).text.strip())
            term = SPACES.sub(" ", term) if "  " in term else term
            self._translations[term] = translation
            if not term.islower():
                self._translations.setdefault(term.upper(), translation.upper())
            self._lengths_by_prefix.setdefault(term[:PREFIX_CHARACTERS].lower(), set()).add(len(term))
        self._prefix_sizes = sorted({len(prefix) for prefix in self._lengths_by_prefix})

    def find_terms(self, text: str, protected: list[ProtectedSpan]) -> list[ProtectedSpan]:
        """Return the terms in order. Of two that overlap the longer wins, and none starts or ends in `protected`."""
        if not (self._translations or self._fallbacks):
            return []
        is_protected = bytearray(len(text) + 1)
        for span in protected:
            is_protected[span.start + 1 : span.end] = b"\1" * (span.end - span.start - 1)
        single_spaced = Edited(text, (Edit(*run.span(), " ") for run in SPACES.finditer(text)))
        glossaries = [glossary for glossary in (self, *self._fallbacks) if glossary._translations]
        matches = (term for glossary in glossaries for term in glossary._match_words(single_spaced.text))
        terms = (ProtectedSpan(*single_spaced.to_original(term.span), term.text, term.kind) for term in matches)
        is_taken, chosen = bytearray(len(text)), []
        for term in sorted(terms, key=lambda term: term.end - term.start, reverse=True):
            start, end = term.span
            if not (is_protected[start] or is_protected[end] or is_taken[start] or is_taken[end - 1]):
                is_taken[start:end] = b"\1" * (end - start)
                chosen.append(term)
        return sorted(chosen)

    def _match_words(self, text: str) -> Iterator[ProtectedSpan]:
        folded = _fold_look_alikes(text)
        lower = folded.lower()
        for word in TERM_START.finditer(lower):
            start = word.start()
            for size in self._prefix_sizes:
                for length in self._lengths_by_prefix.get(lower[start : start + size], ()):
                    end = start + length
                    if end > len(text) or INSIDE_WORD.match(folded, end):
                        continue
                    if translation := self._translations.get(folded[start:end]):
                        yield ProtectedSpan(start, end, translation, Kind.TERM)
                    elif translation := self._translations.get(lower[start:end]):
                        yield ProtectedSpan(start, end, _copy_case(text[start:end], translation), Kind.TERM)


def add_terms(protected: list[ProtectedSpan], terms: list[ProtectedSpan]) -> list[ProtectedSpan]:
    """Merge the two lists in order, and drop the protected spans that lie inside a term."""
    merged: list[ProtectedSpan] = []
    for span in sorted([*terms, *protected], key=lambda span: (span.start, -span.end)):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
    return merged


def _copy_case(term: str, translation: str) -> str:
    if term.lower() == translation:
        return term
    if term.isupper() and len(term) > 1:
        return translation.upper()
    return translation[0].upper() + translation[1:] if term[0].isupper() and translation.islower() else translation


def _fold_look_alikes(text: str) -> str:
    return text if text.isascii() else text.translate(LOOK_ALIKES)
