"""Find a glossary's terms in a text. The search costs about the same for ten terms as for ten thousand."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from dragoman.text.cleaning import clean_text
from dragoman.text.edits import Edit, Edited, Span
from dragoman.text.inflection import guess_plural, list_singulars
from dragoman.text.protected import Kind, ProtectedSpan
from dragoman.text.scripts import SPACED

CONTRACTION = r"(?<=\w)'(?:t|d|ll|m|re|ve)\b"  # "can't" is one word, but "cat's" and "l'eau" hold a term
TERM_START = re.compile(rf"{SPACED}++(?:{CONTRACTION})?|\S")
INSIDE_WORD = re.compile(rf"(?<={SPACED}){SPACED}|{CONTRACTION}", re.IGNORECASE)
WORD = re.compile(r"[^\W\d_]++")
MAX_PLURAL_WORDS, MAX_PLURAL_CHARACTERS = 6, 220  # a longer term matches only as it is listed
SPACES = re.compile(" {2,}")
LOOK_ALIKES = str.maketrans("’‑‐\xa0\u202fİς", "'--  iσ")  # one character for one, so that offsets do not move
PREFIX_CHARACTERS = 3  # terms are indexed by their first few characters


class Glossary:
    """Terms and their fixed translations. The terms of `fallbacks` apply too, unless this one has the same term.

    A term in lower case matches in any case. A term with a capital matches as it is written, or in all capitals.
    Its regular plural matches too, unless that is a term of its own.
    """

    def __init__(self, terms: Mapping[str, str], *fallbacks: "Glossary") -> None:
        self._fallbacks = fallbacks
        self._translations: dict[str, str] = {}
        self._in_capitals: dict[str, str] = {}  # the terms with a capital, by their spelling in all capitals
        self._lengths_by_prefix: dict[str, set[int]] = {}
        self._word_counts: dict[str, set[int]] = {}  # of the terms that begin with each word, in lower case
        for term, translation in terms.items():
            term = term.strip() if term.isascii() else _fold_look_alikes(clean_text(term).text.strip())
            term = SPACES.sub(" ", term) if "  " in term else term
            self._translations[term] = translation
            if not term.islower():
                self._in_capitals.setdefault(term.upper(), term)
            self._lengths_by_prefix.setdefault(term[:PREFIX_CHARACTERS].lower(), set()).add(len(term))
            if (first := TERM_START.match(term.lower())) and (count := len(WORD.findall(term))) <= MAX_PLURAL_WORDS:
                self._word_counts.setdefault(first[0], set()).add(count)
        self._prefix_sizes = sorted({len(prefix) for prefix in self._lengths_by_prefix})

    def find_terms(
        self, text: str, protected: list[ProtectedSpan], languages: tuple[str, str] = ("", "")
    ) -> list[ProtectedSpan]:
        """Return the terms in order. Of two that overlap the longer wins, and none starts or ends in `protected`."""
        if not (self._translations or self._fallbacks):
            return []
        is_protected = bytearray(len(text) + 1)
        for span in protected:
            is_protected[span.start + 1 : span.end] = b"\1" * (span.end - span.start - 1)
        single_spaced = Edited(text, (Edit(*run.span(), " ") for run in SPACES.finditer(text)))
        glossaries = [glossary for glossary in (self, *self._fallbacks) if glossary._translations]
        matches = (term for glossary in glossaries for term in glossary._match_words(single_spaced.text, languages))
        terms = (_move(term, single_spaced.to_original(term.span)) for term in matches)
        is_taken, chosen = bytearray(len(text)), []
        for term in sorted(terms, key=lambda term: (term.start - term.end, term.is_plural)):
            start, end = term.span
            if not (is_protected[start] or is_protected[end] or is_taken[start] or is_taken[end - 1]):
                is_taken[start:end] = b"\1" * (end - start)
                chosen.append(term)
        return sorted(chosen)

    def _match_words(self, text: str, languages: tuple[str, str]) -> Iterator[ProtectedSpan]:
        folded, (source, target) = _fold_look_alikes(text), languages
        lower = folded.lower()
        for word in TERM_START.finditer(lower):
            start = word.start()
            sizes = (self._lengths_by_prefix.get(lower[start : start + size], ()) for size in self._prefix_sizes)
            lengths = {length for of_size in sizes for length in of_size}
            for end in (start + length for length in lengths):
                if (
                    end <= len(text)
                    and not INSIDE_WORD.match(folded, end)
                    and (term := self._look_up(folded[start:end]))
                ):
                    yield self._make_span(text, (start, end), term, self._translations[term])
            for end, term in self._match_plurals(folded, word, source):
                translation = self._translations[term]
                if plural := (term if translation == term else guess_plural(translation, target)):
                    yield self._make_span(text, (start, end), term, plural, is_plural=True)

    def _match_plurals(self, text: str, first: re.Match[str], language: str) -> Iterator[tuple[int, str]]:
        """Yield the end and the term of each plural that begins with the word `first`, which is in lower case."""
        start, first_words = first.start(), (first[0], first[0].removesuffix("s"), *list_singulars(first[0], language))
        counts = {count for word in first_words for count in self._word_counts.get(word, ())}
        words = WORD.finditer(text, start, start + MAX_PLURAL_CHARACTERS)
        for count, word in enumerate(islice(words, max(counts, default=0)), start=1):
            if count in counts and not INSIDE_WORD.match(text, word.end()):
                terms = (self._look_up(singular) for singular in list_singulars(text[start : word.end()], language))
                yield from ((word.end(), term) for term in islice(filter(None, terms), 1))

    def _look_up(self, words: str) -> str | None:
        """Return the term that these words are, as it is listed."""
        if words in self._translations:
            return words
        return self._in_capitals.get(words) or (words.lower() if words.lower() in self._translations else None)

    def _make_span(
        self, text: str, span: Span, term: str, translation: str, *, is_plural: bool = False
    ) -> ProtectedSpan:
        words, lemma = text[slice(*span)], self._translations[term]
        if _fold_look_alikes(lemma) == term:  # it is to be kept, so it takes no ending but the one that it has
            return ProtectedSpan(*span, words, Kind.TERM)
        if _fold_look_alikes(words) != term:
            translation = _copy_case(words, translation, term)
        return ProtectedSpan(*span, translation, Kind.TERM, lemma, is_plural)


def add_terms(protected: list[ProtectedSpan], terms: list[ProtectedSpan]) -> list[ProtectedSpan]:
    """Merge the two lists in order, and drop the protected spans that lie inside a term."""
    merged: list[ProtectedSpan] = []
    for span in sorted([*terms, *protected], key=lambda span: (span.start, -span.end)):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
    return merged


def _move(term: ProtectedSpan, span: Span) -> ProtectedSpan:
    return term._replace(start=span[0], end=span[1])


def _copy_case(words: str, translation: str, term: str) -> str:
    """Give a translation the capitals that the text's words have, and the glossary's term lacks."""
    if words.isupper() and len(words) > 1 and not term.isupper():
        return translation.upper()
    is_capitalised = words[0].isupper() and term.islower() and translation.islower()
    return translation[0].upper() + translation[1:] if is_capitalised else translation


def _fold_look_alikes(text: str) -> str:
    return text if text.isascii() else text.translate(LOOK_ALIKES)
