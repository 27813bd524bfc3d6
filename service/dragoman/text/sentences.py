"""Split a text into sentences. They are spans of the caller's text, so all that lies between them can be kept."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

import sentencex

from dragoman.text.edits import Span
from dragoman.text.languages import base_language
from dragoman.text.layout import split_cells
from dragoman.text.whitespace import WHITESPACE

TO_PLAIN_SPACES = dict.fromkeys(map(ord, WHITESPACE), " ")
QUOTE_OR_BRACKET = re.compile(r"""["“”„«»()\[\]{}「」『』《》（）]|(?<!\w)['‘’]|['‘’](?!\w)""")
# A line of Latin letters and harmless signs, with no stop before its end, is one sentence in any language.
PLAIN_SENTENCE = re.compile(r"""[A-Za-zÀ-ÿ0-9 ,'"’“”()$%&/–-]++[.!?]?""")
CLOSERS = re.compile(r"""["'”’“«»)\]}]+(?= |$)|[”’」』》）]+| »(?= |$)""")
UNSPACED_LANGUAGES = ("zh", "yue", "wuu", "lzh", "ja")  # these put no space between sentences
MAX_QUOTATION_CHARACTERS = 160  # a quotation up to this long is not split into sentences
WINDOW_CHARACTERS, MARGIN_CHARACTERS = 2000, 100
IDEAL_SHARE, MIN_SHARE = 0.55, 0.12  # of a sentence that is cut in two: for the first part, and for either part
# Where a sentence that is too long may be cut, from the best kind of place to the worst.
CUT_POINTS = (
    re.compile(r"""[.!?…]["'”’»)\]]*\s|[。！？]"""),
    re.compile(r"[;:]\s|[；：]|\s[-–—]\s"),
    re.compile(r"[,)،]\s|[，、]"),
    re.compile(r"\s"),
)


def split_sentences(text: str, language: str) -> Iterator[Span]:
    """Yield the sentences, without the white space around them. The end of a line or a column always ends one."""
    for cell_start, cell_end in split_cells(text):
        if PLAIN_SENTENCE.fullmatch(text, cell_start, cell_end):
            yield from trim_span(text, cell_start, cell_end)
            continue
        for start, end in _split_line(text[cell_start:cell_end].translate(TO_PLAIN_SPACES), base_language(language)):
            yield from trim_span(text, cell_start + start, cell_start + end)


def trim_span(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the span without the white space around it. Yield nothing if it has no letter to translate."""
    part = text[start:end]
    if any(map(str.isalpha, part)):
        yield end - len(part.lstrip(WHITESPACE)), start + len(part.rstrip(WHITESPACE))


def cut_span(text: str, span: Span, token_starts: Sequence[int], max_tokens: int) -> Iterator[Span]:
    """Cut a span into pieces of about `max_tokens` at most: at clause edges, or else between words or tokens."""
    start, end = span
    token = 0  # the first of the current piece
    while len(token_starts) - token > max_tokens:
        # Not in the first quarter, so that one early comma does not leave a scrap.
        earliest, latest = (max(token_starts[token + count], start + 1) for count in (max_tokens // 4, max_tokens))
        cut = _find_best_cut(text, earliest, latest)
        yield from trim_span(text, start, cut)
        start = cut
        while token < len(token_starts) and token_starts[token] < cut:
            token += 1
    yield from trim_span(text, start, end)


def find_middle_cut(outline: str) -> int:
    """Return the offset of the best kind of place that leaves no scrap, and among those the one nearest the middle."""
    margin, ideal = int(MIN_SHARE * len(outline)), int(IDEAL_SHARE * len(outline))
    for pattern in CUT_POINTS:
        if cuts := [match.end() for match in pattern.finditer(outline, margin, len(outline) - margin)]:
            return min(cuts, key=lambda cut: abs(cut - ideal))
    return ideal


def sentence_separator(gap: str, languages: tuple[str, str], source_before: str, before: str, after: str) -> str:
    """Return what goes between two translated sentences, `before` and `after`, whose sources had `gap` between them.

    It is the same gap, except that Chinese and Japanese put no space there, and other languages need one.
    """
    from_unspaced, to_unspaced = (base_language(language) in UNSPACED_LANGUAGES for language in languages)
    if not (before and after):
        return gap
    if to_unspaced and not (before[-1] + after[0]).isascii():
        return "" if gap in (" ", "  ") else gap  # anything wider is layout
    return " " if not gap and (from_unspaced or is_wide(source_before[-1])) else gap


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def _split_line(line: str, language: str) -> Iterator[Span]:
    """Split a line into sentences, inside long quotations too, since a model that is given many sentences drops some.

    sentencex keeps quotations whole. So it reads the line with quotes and brackets blanked out, and the sentences of a
    short quotation are then joined again.
    """
    unquoted = QUOTE_OR_BRACKET.sub(" ", line)
    ends = [_skip_closers(line, _skip_spaces_back(unquoted, start)) for start in _find_boundaries(unquoted, language)]
    ends = [end for end in ends if not _is_false_stop(line, end)]
    ends_outside_quotes = set(ends)
    if ends and unquoted != line:
        ends_outside_quotes = {_skip_spaces_back(line, start) for start in _find_boundaries(line, language)}
    edges = [0]
    for end in [*ends, len(line)]:
        edges.append(end)
        if end in ends_outside_quotes or end == len(line):
            yield from pairwise(edges) if end - edges[0] > MAX_QUOTATION_CHARACTERS else [(edges[0], end)]
            edges = [end]


def _find_boundaries(line: str, language: str) -> Iterator[int]:
    """Yield the offsets between sentences. sentencex reads windows, since it holds the GIL and can be quadratic."""
    start = 0
    while start < len(line):
        window, is_last = line[start : start + WINDOW_CHARACTERS], start + WINDOW_CHARACTERS >= len(line)
        try:
            ends = [sentence["end_index"] for sentence in sentencex.get_sentence_boundaries(language, window)[:-1]]
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # how a panic in its Rust arrives; it cannot be imported
                raise
            ends = []
        # A stop near the window's end is left to the next window, which sees what follows it.
        ends = [
            end for end in ends if _is_set_apart(window, end) and (is_last or end <= len(window) - MARGIN_CHARACTERS)
        ]
        yield from (start + end for end in ends)
        start += WINDOW_CHARACTERS if is_last else max(ends, default=WINDOW_CHARACTERS - 2 * MARGIN_CHARACTERS)


def _is_set_apart(text: str, end: int) -> bool:
    """Return False for a stop inside a name, as in System.Console: one with no space, in a script that has spaces."""
    return " " in text[end - 1 : end + 1] or not text[end - 1].isascii() or is_wide(text[end])


def _is_false_stop(line: str, end: int) -> bool:
    """Return whether a stop only ends an initial (M. Dupont), or a quotation inside a sentence ("Why?" he asked)."""
    before, after = line[max(0, end - 3) : end].rjust(3), line[end : end + 3].lstrip()
    is_initial = before[2] == "." and before[1].isupper() and not before[0].isalnum()
    return is_initial or (after[:1].islower() and CLOSERS.match(line, end - 1) is not None)


def _skip_closers(line: str, index: int) -> int:
    closers = CLOSERS.match(line, index)
    return closers.end() if closers else index


def _skip_spaces_back(text: str, index: int) -> int:
    while index and text[index - 1] == " ":
        index -= 1
    return index


def _find_best_cut(text: str, earliest: int, latest: int) -> int:
    for pattern in CUT_POINTS:
        if matches := list(pattern.finditer(text, earliest, latest + 1)):
            return matches[-1].end()
    return latest
