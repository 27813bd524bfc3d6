"""Compare a translation's punctuation with its source's: find a lost final mark, and remove signs that a model adds."""

import re
from collections.abc import Iterator

import regex

from dragoman.text.edits import Edit
from dragoman.text.languages import base_language

CLOSERS = r"""[\s"'\p{Pi}\p{Pf}\p{Pe}]*\Z"""
FINAL_MARK = regex.compile(rf"(?r)[\p{{Sentence_Terminal}}…]{CLOSERS}")
# A translation may end with a colon in place of a stop, and Greek asks with a semicolon.
ANY_FINAL_MARK = regex.compile(rf"(?r)[\p{{Sentence_Terminal}}…:;;：]{CLOSERS}")
ABBREVIATION = regex.compile(r"(?r)(?:\.\p{L}{1,2}|\b\p{Lu}\p{Ll}{0,3}|\betc)\.\Z")  # its stop may not end a sentence
LANGUAGES_WITHOUT_MARKS = ("th", "lo")
CLAUSE_MARKS, WIDE_CLAUSE_MARKS = ",;:", "，；："
TO_WIDE, TO_NARROW = str.maketrans(CLAUSE_MARKS, WIDE_CLAUSE_MARKS), str.maketrans(WIDE_CLAUSE_MARKS, CLAUSE_MARKS)
EARLY_STOP = regex.compile(r"(?r)(?<!\.\p{L}?)[.。]\Z")
STRAY_START = regex.compile(r"[-–—,;:.)\]]++\s*+(?=\p{L})")
STRAY_END = regex.compile(r"(?r)(?<=[\p{L}\d])\s*[-–—]\Z")
# French puts a space before some marks, but no language has one before a stop or a comma, or just inside brackets.
STRAY_SPACE = regex.compile(r"(?<=[^\s.]) ++(?=[.,](?![.\w])|[)\]])|(?<=[(\[]) ++")
SPACE_AT_SIGN = re.compile(r" (?:[.,)\]]|(?<=[(\[] ))")  # a much quicker search, which finds at least those


def has_final_mark(text: str) -> bool:
    return FINAL_MARK.search(text) is not None


def loses_final_mark(source: str, translation: str, target_language: str) -> bool:
    """Return whether the source ends with a full stop, a question mark or the like, and the translation does not."""
    if ANY_FINAL_MARK.search(translation) or base_language(target_language) in LANGUAGES_WITHOUT_MARKS:
        return False
    return has_final_mark(source) and not ABBREVIATION.search(source)


def remove_early_stop(source: str, translation: str) -> Iterator[Edit]:
    """Replace the stop that a model puts after a piece of a sentence, with the comma or the like of the source."""
    if (stop := EARLY_STOP.search(translation)) and not has_final_mark(source):
        mark = source[-1] if source[-1] in CLAUSE_MARKS + WIDE_CLAUSE_MARKS else ""
        yield Edit(*stop.span(), mark.translate(TO_WIDE if stop[0] == "。" else TO_NARROW))


def remove_stray_signs(source: str, translation: str, *, is_whole: bool = True) -> Iterator[Edit]:
    """Delete a hyphen or a comma at an edge, and a space before a stop, unless the source has such a thing too.

    A translation that is not whole goes on from a prefix, so it may begin with any sign.
    """
    if is_whole and source[:1].isalnum() and (stray := STRAY_START.match(translation)):
        yield Edit(*stray.span(), "")
    if SPACE_AT_SIGN.search(translation) and not STRAY_SPACE.search(source):
        yield from (Edit(*space.span(), "") for space in STRAY_SPACE.finditer(translation))
    if source[-1:].isalnum() and (stray := STRAY_END.search(translation)):
        yield Edit(*stray.span(), "")
