"""Deciding exactly where a span's translation starts and ends, once its run of words is known.

A translation has small words that its source lacks: "measures" becomes "les mesures". The model links such a word to
the noun that called for it, so it falls into that noun's run. No list of words is needed to tell it from a part of the
term: in any language it is short, and its link is weaker than the noun's.
"""

import re

from dragoman.formats.runs import Run
from dragoman.formats.word_links import PAUSES, LinkedWords, mostly_overlap
from dragoman.text.edits import Span
from dragoman.text.scripts import IS_UNSPACED

MAX_TERM_WORDS = 3  # a longer span is a phrase or a clause, and keeps the small words that its grammar needs
MAX_SMALL_WORD_LETTERS = 4
MAX_ADDED_WORD_SHARE = 2 / 3  # of its source word's strongest link. A fixed phrase shares the weight more evenly
# A small word that an apostrophe joins to the next one. Outside the Latin script, an apostrophe may be a mere letter.
ELISION = re.compile(rf"([A-Za-z]{{1,{MAX_SMALL_WORD_LETTERS}}})['’](\w{{3,}})")


def fit_edges(words: LinkedWords, run: Run, source_words: list[Span], *, is_term: bool) -> Span:
    """Return the span of the translation that stands for `source_words`, whose links point to `run`."""
    may_grow = len(source_words) > 1
    first = _match_edge(words, run.first, run.last, -1, source_words[0], may_grow=may_grow)
    last = _match_edge(words, run.last, first, 1, source_words[-1], may_grow=may_grow)
    start, end = words.target_words[first][0], words.target_words[last][1]
    if not (is_term and _each_has_its_own_head(words, source_words, Run(first, last))):
        return start, end
    while first < last and _is_added_word(words, first, -1, source_words):
        first += 1
    while first < last and _is_added_word(words, last, 1, source_words):
        last -= 1
    before = _measure_elision(words, first, source_words) or _measure_other_part(words, first, 0, source_words)
    after = _measure_other_part(words, last, -1, source_words)
    start, end = words.target_words[first][0], words.target_words[last][1]
    return (start + before, end - after) if start + before < end - after else (start, end)


def is_a_term(words: LinkedWords, source_words: list[Span]) -> bool:
    """Say whether some source words are a term: one word, or a few that do not fill a clause from pause to pause."""
    if len(source_words) == 1 or len(source_words) > MAX_TERM_WORDS:
        return len(source_words) == 1
    before = [word for word in words.source_words if word < source_words[0]][-1:]
    after = [word for word in words.source_words if word > source_words[-1]][:1]
    return not all(map(words.is_source_punctuation, before + after))


def _match_edge(
    words: LinkedWords, edge: int, other_edge: int, outward: int, source_word: Span, *, may_grow: bool
) -> int:
    """Move one end of a run of words to match `source_word`, since articles and quotes often have no link."""
    wants_punctuation = words.is_source_punctuation(source_word)
    wants_pause = words.source[source_word[0]] in PAUSES
    while edge != other_edge and words.is_punctuation(edge):
        if wants_punctuation and (wants_pause or not words.is_pause(edge)):
            break
        edge -= outward
    beyond = edge + outward
    if not (may_grow and 0 <= beyond < len(words.target_words)) or words.links[beyond]:
        return edge
    is_linked = any(mostly_overlap(source_word, link.source) for links in words.links for link in links)
    is_alike = words.is_punctuation(beyond) == wants_punctuation and words.is_pause(beyond) == wants_pause
    return beyond if is_alike and not is_linked else edge


def _each_has_its_own_head(words: LinkedWords, source_words: list[Span], run: Run) -> bool:
    """Say whether every source word is accounted for. If one is not, a small word may be its translation."""
    heads = [words.find_head(word) for word in source_words]
    return all(map(run.holds, heads)) and len(set(heads)) == len(heads)


def _is_added_word(words: LinkedWords, edge: int, outward: int, source_words: list[Span]) -> bool:
    """Say whether the word at one end of a run is a small word that only accompanies the translation of a term."""
    text = words.target_text(edge)
    if len(text) > MAX_SMALL_WORD_LETTERS or not text.isalpha() or IS_UNSPACED.match(text):
        return False
    may_be_a_name = text != text.lower() and not (text.istitle() and all(map(words.is_punctuation, range(edge))))
    if may_be_a_name or words.is_punctuation(edge - outward) or edge in map(words.find_head, source_words):
        return False
    if len(source_words) > 1 and outward < 0 and edge in words.weights[source_words[0]]:
        return False  # the term may begin with a preposition, which became several words: "à travers l'Europe"
    # Two words that change places often need a third to join them: "budget deficit" becomes "déficit du budget".
    beyond = words.links[edge + outward] if 0 <= edge + outward < len(words.links) else []
    if beyond and all((link.source < source_words[0]) == (outward > 0) for link in beyond):
        return True
    all_weights = [words.weights[source_word] for source_word in source_words]
    return all(weights.get(edge, 0) <= MAX_ADDED_WORD_SHARE * max(weights.values()) for weights in all_weights)


def _measure_elision(words: LinkedWords, word: int, source_words: list[Span]) -> int:
    """Return the length of an added word that is elided into the start of `word`, as in "l'enfant", or else 0."""
    elision = ELISION.match(words.target_text(word))
    if not elision or len(elision[1]) >= len(elision[2]):
        return 0
    own = [source_word for source_word in source_words if word in words.weights[source_word]]
    if len(own) != 1 or re.search("['’]", words.source[slice(*own[0])]):
        return 0
    # The elided word may be the span's own translation, if the rest comes from a later or a longer word outside it.
    start, end = own[0]
    sharers = (link.source for link in words.links[word] if not mostly_overlap(link.source, own[0]))
    if any(other_start > start or other_end - other_start > end - start for other_start, other_end in sharers):
        return 0
    return elision.start(2)


def _measure_other_part(words: LinkedWords, word: int, side: int, source_words: list[Span]) -> int:
    """Return the length of a compound's first or last part, with its hyphen, if it stands for a word outside the term.

    Links do not reach inside a word, so the part must look like that word: the same, or both of them abbreviations.
    The tag on "delegation" thus leaves out the start of "EU-Delegation".
    """
    parts = words.target_text(word).split("-")
    if len(parts) == 1 or not parts[side]:
        return 0
    part, has_own_capitals = parts[side], any(words.source[slice(*own)].isupper() for own in source_words)
    for link in words.links[word]:
        other = words.source[slice(*link.source)]
        are_abbreviations = other.isupper() and part.isupper() and not has_own_capitals
        if link.source not in source_words and (other.lower() == part.lower() or are_abbreviations):
            return len(part) + 1
    return 0
