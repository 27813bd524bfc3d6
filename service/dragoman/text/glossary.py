"""The caller's own translations of terms. Finding them costs about the same for ten terms as for ten thousand."""

import re
from collections.abc import Iterator, Mapping

from dragoman.text.cleaning import cleaned
from dragoman.text.edits import Edit, Edited
from dragoman.text.protected import Kind, ProtectedSpan
from dragoman.text.scripts import SPACED

CONTRACTION = r"(?<=\w)'(?:t|d|ll|m|re|ve)\b"  # "can't" is one word, but "cat's" and "l'eau" hold a term
TERM_START = re.compile(rf"{SPACED}++(?:{CONTRACTION})?|\S")
INSIDE_WORD = re.compile(rf"(?<={SPACED}){SPACED}|{CONTRACTION}", re.IGNORECASE)
SPACES = re.compile(" {2,}")
# One character for each, so that offsets hold.
LOOK_ALIKES = str.maketrans("’‑‐\xa0\u202fİς", "'--  iσ")
KEY = 3  # characters, by which terms are indexed


class Glossary:
    """A term in small letters matches in any case. One with a capital matches as it is written, or shouted."""

    def __init__(self, terms: Mapping[str, str], *others: "Glossary") -> None:
        """`others` hold too, but for the same words its own terms win."""
        self._others = others
        self._targets: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}
        for written, target in terms.items():
            term = written.strip() if written.isascii() else _plain(cleaned(written).text.strip())
            term = SPACES.sub(" ", term) if "  " in term else term
            self._targets[term] = target
            if not term.islower():
                self._targets.setdefault(term.upper(), target.upper())
            self._lengths.setdefault(term[:KEY].lower(), set()).add(len(term))
        self._key_sizes = sorted({len(key) for key in self._lengths})

    def find(self, text: str, protected: list[ProtectedSpan]) -> list[ProtectedSpan]:
        """Whole words, in order. Of terms that overlap, the longest wins. None starts or ends in a protected span."""
        if not (self._targets or self._others):
            return []
        inside = bytearray(len(text) + 1)
        for span in protected:
            inside[span.start + 1 : span.end] = b"\1" * (span.end - span.start - 1)
        squeezed = Edited(text, (Edit(*run.span(), " ") for run in SPACES.finditer(text)))
        in_squeezed = (term for each in (self, *self._others) if each._targets for term in each._matches(squeezed.text))
        matches = (ProtectedSpan(*squeezed.back(term[:2]), term.text, term.kind) for term in in_squeezed)
        found = [term for term in matches if not (inside[term.start] or inside[term.end])]
        taken, chosen = bytearray(len(text)), []
        for term in sorted(found, key=lambda term: term.start - term.end):
            if not (taken[term.start] or taken[term.end - 1]):
                taken[term.start : term.end] = b"\1" * (term.end - term.start)
                chosen.append(term)
        return sorted(chosen)

    def _matches(self, text: str) -> Iterator[ProtectedSpan]:
        plain = _plain(text)
        small = plain.lower()
        for word in TERM_START.finditer(small):
            start = word.start()
            for length in [
                each for size in self._key_sizes for each in self._lengths.get(small[start : start + size], ())
            ]:
                end = start + length
                if end > len(text) or INSIDE_WORD.match(plain, end):
                    continue
                if target := self._targets.get(plain[start:end]):
                    yield ProtectedSpan(start, end, target, Kind.TERM)
                elif target := self._targets.get(small[start:end]):
                    yield ProtectedSpan(start, end, _in_case_of(text[start:end], target), Kind.TERM)


def with_terms(protected: list[ProtectedSpan], terms: list[ProtectedSpan]) -> list[ProtectedSpan]:
    """Both in order, without the protected spans that lie inside a term."""
    kept: list[ProtectedSpan] = []
    for span in sorted([*terms, *protected], key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return kept


def _in_case_of(found: str, target: str) -> str:
    if found.lower() == target:
        return found
    if found.isupper() and len(found) > 1:
        return target.upper()
    return target[0].upper() + target[1:] if found[0].isupper() and target.islower() else target


def _plain(text: str) -> str:
    return text if text.isascii() else text.translate(LOOK_ALIKES)
