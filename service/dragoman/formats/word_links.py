"""The words of one sentence and of its translation, and the links between them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from dragoman.text.edits import END, START, Span
from dragoman.text.protected import STAND_IN
from dragoman.text.words import split_words

WORD_START = re.compile(rf"\w|{STAND_IN}")
PAUSES = ",;:.!?–—，；：。！？、"
MIN_LINK_SHARE = 0.45  # a target word belongs to a span if more than this share of its links' weight comes from it
UNLINKED_SCORE = -0.05  # the score of a target word with no link
OBJECT_WEIGHT = 10  # an object's link is certain, so it counts for more


class WordLink(NamedTuple):
    source: Span
    target: Span
    weight: float


class LinkedWords:
    """One sentence's links, by word. A source word is a span, and a target word is an index into `target_words`.

    A punctuation mark counts as a word.
    """

    def __init__(self, texts: tuple[str, str], spans: tuple[Span, Span], links: Iterable[WordLink]) -> None:
        self.source, self.target = texts
        self.source_words, self.target_words = map(_split_words, texts, spans)
        self.links: list[list[WordLink]] = [[] for _ in self.target_words]  # of each target word
        for link in links:
            for word in _overlapping(self.target_words, link.target):
                self.links[word].append(link)

    @cached_property
    def weights(self) -> dict[Span, dict[int, float]]:
        """For each source word, the weight of its link to each target word that it has one to."""
        weights: dict[Span, dict[int, float]] = {word: {} for word in self.source_words}
        for word, links in enumerate(self.links):
            for link in links:
                for index in _overlapping(self.source_words, link.source):
                    weights[self.source_words[index]][word] = link.weight
        return weights

    def find_head(self, source_word: Span) -> int | None:
        """Return a source word's head: the target word that it is most strongly linked to."""
        weights = self.weights.get(source_word, {})
        return max(weights, key=weights.__getitem__, default=None)

    def find_source_words(self, span: Span) -> list[Span]:
        return [word for word in self.source_words if mostly_overlap(word, span)] or [span]

    def score_words(self, span: Span) -> list[float]:
        """Score each target word: above 0 if it translates this span of the source, and below 0 if not."""
        scores = []
        for (offset, _), links in zip(self.target_words, self.links, strict=True):
            total = sum(link.weight for link in links)
            inside = sum(link.weight for link in links if mostly_overlap(link.source, span))
            weight = OBJECT_WEIGHT if re.match(STAND_IN, self.target[offset]) else 1
            scores.append((inside / total - MIN_LINK_SHARE) * weight if links else UNLINKED_SCORE)
        return scores

    def target_text(self, word: int) -> str:
        return self.target[slice(*self.target_words[word])]

    def is_punctuation(self, word: int) -> bool:
        return not WORD_START.match(self.target, *self.target_words[word])

    def is_source_punctuation(self, source_word: Span) -> bool:
        return not WORD_START.match(self.source, *source_word)

    def is_pause(self, word: int) -> bool:
        return self.target[self.target_words[word][0]] in PAUSES


def mostly_overlap(one: Span, other: Span) -> bool:
    """Say whether two spans share at least half of the shorter one."""
    return 2 * (min(one[1], other[1]) - max(one[0], other[0])) >= min(one[1] - one[0], other[1] - other[0]) > 0


def _split_words(text: str, span: Span) -> list[Span]:
    start, end = span
    return [(start + first, start + last) for first, last in split_words(text[start:end], range(end - start))]


def _overlapping(words: list[Span], span: Span) -> range:
    return range(bisect_right(words, span[0], key=END), bisect_left(words, span[1], key=START))
