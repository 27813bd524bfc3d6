"""Finding what to translate. The result is spans of the caller's text, so all that lies between them can be kept."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import sentencex

Span = tuple[int, int]

LINE = re.compile(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
# Where a sentence that is too long may be cut, from the best kind of place to the worst.
CUTS = (
    re.compile(r"""[.!?…]["'”’»)\]]*\s|[。！？]"""),
    re.compile(r"[;:]\s|[；：]|\s[-–—]\s"),
    re.compile(r"[,)،]\s|[，、]"),
    re.compile(r"\s"),
)


def sentence_spans(text: str, language: str) -> Iterator[Span]:
    """The sentences, without the white space around them. A line break always ends one."""
    for line in LINE.finditer(text):
        start = line.start()
        for sentence in sentencex.get_sentence_boundaries(language.partition("-")[0], line[0])[:-1]:
            end = line.start() + sentence["end_index"]
            yield from translatable(text, start, end)
            start = end
        yield from translatable(text, start, line.end())


def translatable(text: str, start: int, end: int) -> Iterator[Span]:
    """The span without the white space around it; or nothing if it has no letter, and so nothing to translate."""
    part = text[start:end]
    if any(map(str.isalpha, part)):
        yield end - len(part.lstrip()), start + len(part.rstrip())


def cut_span(text: str, span: Span, token_starts: Sequence[int], limit: int) -> Iterator[Span]:
    """Cut a span into pieces of about `limit` tokens at most: at clause edges, or else between words or tokens."""
    start, end = span
    first = 0
    while len(token_starts) - first > limit:
        # Not in the first quarter, so that one early comma does not leave a scrap.
        earliest, latest = (max(token_starts[first + count], start + 1) for count in (limit // 4, limit))
        cut = _last_cut(text, earliest, latest)
        yield from translatable(text, start, cut)
        start = cut
        while first < len(token_starts) and token_starts[first] < cut:
            first += 1
    yield from translatable(text, start, end)


def needs_space(source_before: str, translation_before: str, translation_after: str) -> bool:
    """Chinese and Japanese put no space between sentences, but their translations into other scripts need one."""
    edges = translation_before[-1:] + translation_after[:1]
    return _is_wide(source_before[-1]) and len(edges) == 2 and not any(map(_is_wide, edges))


def _last_cut(text: str, earliest: int, latest: int) -> int:
    for pattern in CUTS:
        if matches := list(pattern.finditer(text, earliest, latest + 1)):
            return matches[-1].end()
    return latest


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")
