"""Finding what to translate. The result is spans of the caller's text, so all that lies between them can be kept."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

import sentencex

from dragoman.text.edits import Span
from dragoman.text.layout import cells
from dragoman.text.whitespace import WHITESPACE

AS_SPACES = dict.fromkeys(map(ord, WHITESPACE), " ")
ENCLOSURE = re.compile(r"""["“”„«»()\[\]{}「」『』《》（）]|(?<!\w)['‘’]|['‘’](?!\w)""")
CLOSERS = re.compile(r"""["'”’“«»)\]}]+(?= |$)|[”’」』》）]+| »(?= |$)""")
UNSPACED = ("zh", "yue", "wuu", "lzh", "ja")
LONG_QUOTATION = 160  # characters
WINDOW, MARGIN = 2000, 100  # characters
# Where a sentence that is too long may be cut, from the best kind of place to the worst.
CUTS = (
    re.compile(r"""[.!?…]["'”’»)\]]*\s|[。！？]"""),
    re.compile(r"[;:]\s|[；：]|\s[-–—]\s"),
    re.compile(r"[,)،]\s|[，、]"),
    re.compile(r"\s"),
)


def sentence_spans(text: str, language: str) -> Iterator[Span]:
    """The sentences, without the white space around them. The end of a line or a column always ends one."""
    for first, last in cells(text):
        for start, end in _split(text[first:last].translate(AS_SPACES), language.partition("-")[0]):
            yield from translatable(text, first + start, first + end)


def translatable(text: str, start: int, end: int) -> Iterator[Span]:
    """The span without the white space around it; or nothing if it has no letter, and so nothing to translate."""
    part = text[start:end]
    if any(map(str.isalpha, part)):
        yield end - len(part.lstrip(WHITESPACE)), start + len(part.rstrip(WHITESPACE))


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


def sentence_separator(gap: str, languages: tuple[str, str], source_before: str, before: str, after: str) -> str:
    """What stands between two translated sentences, `before` and `after`, whose sources had `gap` between them.

    That is the same, but that Chinese and Japanese put no space there, and other languages need one.
    """
    from_unspaced, to_unspaced = (language.partition("-")[0] in UNSPACED for language in languages)
    edges = before[-1:] + after[:1]
    if len(edges) < 2:
        return gap
    if to_unspaced and not edges.isascii():
        return "" if gap in (" ", "  ") else gap  # anything wider is layout
    return gap or " " * (from_unspaced or _is_wide(source_before[-1]))


def _split(line: str, language: str) -> Iterator[Span]:
    """sentencex keeps quotations whole, but a model that is given many sentences drops some.

    So the sentences are found with quotes and brackets blanked out, and put together again where a quotation is short.
    """
    bare = ENCLOSURE.sub(" ", line)
    ends = [_after_closers(line, _before_spaces(bare, start)) for start in _sentence_starts(bare, language)]
    ends = [end for end in ends if not _goes_on(line, end)]
    outside_quotes = (
        {_before_spaces(line, start) for start in _sentence_starts(line, language)} if bare != line else set(ends)
    )
    edges = [0]
    for end in [*ends, len(line)]:
        edges.append(end)
        if end in outside_quotes or end == len(line):
            yield from pairwise(edges) if end - edges[0] > LONG_QUOTATION else [(edges[0], end)]
            edges = [end]


def _sentence_starts(line: str, language: str) -> Iterator[int]:
    """Of all but the first. A window at a time, since sentencex holds the GIL and is quadratic on some text."""
    start = 0
    while start < len(line):
        window, is_last = line[start : start + WINDOW], start + WINDOW >= len(line)
        try:
            ends = [sentence["end_index"] for sentence in sentencex.get_sentence_boundaries(language, window)[:-1]]
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # how a fault in its Rust arrives; the class has no module
                raise
            ends = []
        # A stop with no space after it is part of a name, as in System.Console, unless the script has no spaces.
        ends = [
            end
            for end in ends
            if " " in window[end - 1 : end + 1] or not window[end - 1].isascii() or _is_wide(window[end])
        ]
        ends = [end for end in ends if is_last or end <= WINDOW - MARGIN]  # what follows a stop is evidence too
        yield from (start + end for end in ends)
        start += WINDOW if is_last else max(ends, default=WINDOW - 2 * MARGIN)


def _goes_on(line: str, end: int) -> bool:
    """Whether a stop is only that of an initial (M. Dupont), or of a quotation inside a sentence ("Why?" he asked)."""
    before, after = line[max(0, end - 3) : end].rjust(3), line[end : end + 3].lstrip()
    is_initial = before[2] == "." and before[1].isupper() and not before[0].isalnum()
    return is_initial or (after[:1].islower() and CLOSERS.match(line, end - 1) is not None)


def _after_closers(line: str, index: int) -> int:
    closers = CLOSERS.match(line, index)
    return closers.end() if closers else index


def _before_spaces(text: str, index: int) -> int:
    while index and text[index - 1] == " ":
        index -= 1
    return index


def _last_cut(text: str, earliest: int, latest: int) -> int:
    for pattern in CUTS:
        if matches := list(pattern.finditer(text, earliest, latest + 1)):
            return matches[-1].end()
    return latest


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")
