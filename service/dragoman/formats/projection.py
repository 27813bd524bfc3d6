"""From a place in a passage's text to the same place in its translation, by the links between their words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from dragoman.formats.passage import Passage, Role
from dragoman.text.edits import END, START, Span
from dragoman.text.protected import STAND_IN
from dragoman.text.scripts import IS_UNSPACED, SPACED
from dragoman.text.words import word_spans

WORDS = re.compile(rf"(?:\w|{STAND_IN})(?:.*(?:\w|{STAND_IN}))?", re.DOTALL)
ONLY_OBJECTS = re.compile(rf"(?:{STAND_IN}|\s)+")
WORD_PART = re.compile(SPACED)
PAUSE = ",;:.!?–—，；：。！？、"
LONGEST_SENTENCE = 3000  # characters. A longer one is mostly protected spans, and is laid out in proportion
ENOUGH, UNLINKED = 0.45, -0.05  # the share of a word's links that draws it into a span; and what one with none costs
OBJECT_WEIGHT = 10
LONGEST_INITIAL = 2  # letters, as of a drop capital


class WordLink(NamedTuple):
    source: Span
    target: Span
    weight: float


class Translated(NamedTuple):
    text: str
    sentences: Sequence[tuple[Span, Span]]  # each in the passage's text, and in this. What lies between them is copied
    links: Sequence[WordLink] = ()  # sorted by source


def sentences_needing_links(passage: Passage, sentences: Sequence[Span]) -> Iterator[int]:
    """The numbers of the sentences in which markup begins or ends among the words. Links cost time."""
    edges: list[int] = []
    for inline in passage.inlines:
        if inline.role in (Role.OPEN, Role.MARK) and not ONLY_OBJECTS.fullmatch(passage.text, inline.start, inline.end):
            edges += stripped(passage.text, (inline.start, inline.end))
    edges.sort()
    for number, sentence in enumerate(sentences if edges else ()):
        start, end = _core(passage.text, sentence)
        if bisect_right(edges, start) < bisect_left(edges, end):
            yield number


def stripped(text: str, span: Span) -> Span:
    part = text[slice(*span)]
    start = span[1] - len(part.lstrip())
    return start, max(start, span[0] + len(part.rstrip()))


class Projection:
    """`objects` has the place of each object in the source, and in the translation."""

    def __init__(self, source: str, translated: Translated, objects: dict[int, int]) -> None:
        self.source, self.target, self.translated, self.objects = source, translated.text, translated, objects
        self._sentences = [_Sentence(self, *spans) for spans in translated.sentences]
        self._starts = [sentence.start for sentence in self._sentences]

    def span(self, span: Span) -> tuple[Span, bool]:
        """The translation of these words, and whether that is a guess."""
        start, end = stripped(self.source, span)
        first, last = self._around(start), self._around(end)
        if (sentence := first or last) is None:
            return (self._copied(span[0]), self._copied(span[1])), False
        if start == end:
            return (self.mark(span[0]),) * 2, False
        if sentence.start <= start and end <= sentence.end:
            (left, right), is_guess = sentence.span(start, end)
            # What it holds beside the sentence, as the space after an icon, stays in it.
            left = self._copied(span[0]) if not first and left == sentence.written[0] else left
            return (left, self._copied(span[1]) if not last and right == sentence.written[1] else right), is_guess
        left = first.tail(start) if first else self._copied(span[0])
        return (left, last.head(end) if last else self._copied(span[1])), False

    def mark(self, at: int) -> int:
        """Beside the translation of the word that it touches, or else before that of the next."""
        sentence = self._around(at)
        return sentence.mark(at) if sentence else self._copied(at)

    def gap(self, at: int, *, is_space: bool) -> int | None:
        """A place between two words that is about as far along its sentence. If `is_space`, that of a space."""
        if sentence := self._around(at):
            return sentence.gap(at, is_space=is_space)
        at = self._copied(at)
        return None if is_space and self.target[at : at + 1] != " " else at

    def _around(self, at: int) -> "_Sentence | None":
        number = bisect_left(self._starts, at) - 1
        return self._sentences[number] if number >= 0 and at < self._sentences[number].end else None

    def _copied(self, at: int) -> int:
        """For a place that is not inside a sentence. Chinese may have lost or gained a space there."""
        number = bisect_right(self._starts, at)
        if number and at == self._starts[number - 1]:
            return self._sentences[number - 1].written[0]
        limit = self._sentences[number].written[0] if number < len(self._starts) else len(self.target)
        before = self._sentences[number - 1] if number else None
        return min(limit, before.written[1] + at - before.end if before else at)


class _Sentence:
    def __init__(self, whole: Projection, read: Span, written: Span) -> None:
        self._source, self._target, self._objects = whole.source, whole.target, whole.objects
        self._all_links = whole.translated.links
        (self.start, self.end), self.written = read, written
        self._is_long = max(self.end - self.start, written[1] - written[0]) > LONGEST_SENTENCE

    def span(self, start: int, end: int) -> tuple[Span, bool]:
        first, last = self._cores[0]
        if (start <= first or last <= start) and (end <= first or last <= end):  # all of the words, or none
            return (self._among_signs(start), self._among_signs(end)), False
        if ONLY_OBJECTS.fullmatch(self._source, start, end):
            places = [self._objects[at] for at in range(start, end) if at in self._objects]
            if places:
                return (min(places), max(places) + 1), False
        if self._is_long or not self._words:
            return (self._along(start), self._along(end)), True
        return self._verbatim(start, end) or self._linked(start, end)

    def head(self, end: int) -> int:
        """Where the translation ends of all that comes before `end`."""
        if end <= self._cores[0][0] or end >= self._cores[0][1] or self._is_long or not self._words:
            return self.mark(end)
        sums = list(accumulate(self._scores(self.start, end)))
        return self._words[sums.index(max(sums))][1]

    def tail(self, start: int) -> int:
        if start <= self._cores[0][0] or start >= self._cores[0][1] or self._is_long or not self._words:
            return self.mark(start)
        sums = list(accumulate(reversed(self._scores(start, self.end))))
        return self._words[-1 - sums.index(max(sums))][0]

    def mark(self, at: int) -> int:
        if not self._cores[0][0] < at < self._cores[0][1]:
            return self._among_signs(at)
        if self._is_long or not self._words:
            return self._along(at)
        if verbatim := self._verbatim(at, at):
            return verbatim[0][0]
        before = self._source_words[max(0, bisect_right(self._source_words, at, key=END) - 1)]
        if before[1] == at and self._source[at - 1] not in "([“„‘«":
            return self.span(*before)[0][1]
        word = self._source_words[bisect_right(self._source_words, at, key=END)]
        start = self.span(*word)[0][0]
        return start + max(0, at - word[0]) * self._target.startswith(self._source[word[0] : at], start)

    def gap(self, at: int, *, is_space: bool) -> int | None:
        """A pause is worth going a little further for."""
        goal, (start, end), text = self._along(at), self.written, self._target
        near = range(max(start + 1, goal - 40), min(end, goal + 40))
        places = [each for each in near if (text[each] == " " or (not is_space and _may_part(text, each)))]
        if not places:
            return None if is_space else end
        worth = (
            0 if is_space else (16 if self._source[at - 1] in PAUSE else 6) * (end - start) / (self.end - self.start)
        )
        return min(places, key=lambda place: abs(place - goal) - worth * (text[place - 1] in PAUSE))

    @cached_property
    def _cores(self) -> tuple[Span, Span]:
        return _core(self._source, (self.start, self.end)), _core(self._target, self.written)

    @cached_property
    def _source_words(self) -> list[Span]:
        return _words(self._source, (self.start, self.end))

    @cached_property
    def _words(self) -> list[Span]:
        return _words(self._target, self.written)

    @cached_property
    def _links(self) -> list[list[WordLink]]:
        """For each of the translation's words."""
        first, last = (
            bisect_left(self._all_links, at, key=lambda link: link.source[0]) for at in (self.start, self.end)
        )
        objects = [(at, self._objects[at]) for at in range(self.start, self.end) if at in self._objects]
        by_word: list[list[WordLink]] = [[] for _ in self._words]
        for link in [*self._all_links[first:last], *(WordLink((a, a + 1), (b, b + 1), 1) for a, b in objects)]:
            start, end = link.target
            for word in range(bisect_right(self._words, start, key=END), bisect_left(self._words, end, key=START)):
                by_word[word].append(link)
        return by_word

    def _scores(self, start: int, end: int) -> list[float]:
        """For each of the translation's words: above 0 if it comes from this part of the source, and below if not."""
        scores = []
        for (at, _), links in zip(self._words, self._links, strict=True):
            total = sum(link.weight for link in links)
            inside = sum(link.weight for link in links if _mostly_overlap(link.source, (start, end)))
            is_object = re.match(STAND_IN, self._target[at])
            scores.append((inside / total - ENOUGH) * (OBJECT_WEIGHT if is_object else 1) if links else UNLINKED)
        return scores

    def _verbatim(self, start: int, end: int) -> tuple[Span, bool] | None:
        """Names and numbers come back as they were, and then even a part of a word has its place."""
        first, last = start, end
        while first > self.start and WORD_PART.match(self._source, first - 1):
            first -= 1
        while last < self.end and WORD_PART.match(self._source, last):
            last += 1
        words = self._source[first:last]
        if (
            len(words) < 2
            or (words.islower() and len(words) < 5)
            or self._source.count(words, self.start, self.end) > 1
        ):
            return None
        pattern = re.compile(rf"(?<!{SPACED}){re.escape(words)}(?!{SPACED})")
        found = [each.start() for each in pattern.finditer(self._target, *self.written)]
        return ((found[0] + start - first, found[0] + end - first), False) if len(found) == 1 else None

    def _linked(self, start: int, end: int) -> tuple[Span, bool]:
        scores = self._scores(start, end)
        first, last = _best_run(scores)
        is_guess = scores[first] <= 0
        if is_guess:
            first, last, is_guess = self._least_wrong(start, end, scores)
        first, last = self._with_edges(start, end, first, last)
        left, right = self._words[first][0], self._words[last][1]
        if end - start <= LONGEST_INITIAL and WORD_PART.match(self._source, end) and self._source[start].isupper():
            left = self._cores[1][0] if start == self._cores[0][0] else left
            return (left, left + end - start), False
        return (left, right), is_guess

    def _least_wrong(self, start: int, end: int, scores: list[float]) -> tuple[int, int, bool]:
        """No word is the span's alone. It takes one that it shares, as a compound; or else one near its neighbours'."""
        shared = [
            word
            for word, links in enumerate(self._links)
            if any(_mostly_overlap(link.source, (start, end)) for link in links)
        ]
        if shared:
            best = max(shared, key=scores.__getitem__)
            return best, best, False
        linked = [(link.source, word) for word, links in enumerate(self._links) for link in links]
        before = max(((source, word + 1) for source, word in linked if source[1] <= start), default=(None, 0))[1]
        goal = before if linked else bisect_right(self._words, self._along(start), key=END)

        def cost(word: int) -> float:
            is_sign = not WORDS.match(self._target, *self._words[word])
            return abs(word - goal) + 2.5 * bool(self._links[word]) + 5 * is_sign - scores[word] / 2

        best = min(range(len(self._words)), key=cost)
        return best, best, True

    def _with_edges(self, start: int, end: int, first: int, last: int) -> tuple[int, int]:
        """Articles and quotation marks often have no link. The span begins and ends as its source does."""
        inside = [word for word in self._source_words if _mostly_overlap(word, (start, end))] or [(start, end)]
        sources = [link.source for links in self._links for link in links]

        def is_word(word: int) -> bool:
            return WORDS.match(self._target, *self._words[word]) is not None

        def is_stop(word: int) -> bool:
            return self._target[self._words[word][0]] in PAUSE

        def settled(edge: int, other: int, step: int, source: Span) -> int:
            wants_word = WORDS.match(self._source, *source) is not None
            wants_stop = self._source[source[0]] in PAUSE
            while edge != other and not is_word(edge) and (wants_word or (is_stop(edge) and not wants_stop)):
                edge -= step
            if 0 <= edge + step < len(self._words) and not self._links[edge + step]:
                is_loose = len(inside) > 1 and not any(_mostly_overlap(source, each) for each in sources)
                return edge + step * (
                    is_loose and (is_word(edge + step), is_stop(edge + step)) == (wants_word, wants_stop)
                )
            return edge

        first = settled(first, last, -1, inside[0])
        return first, settled(last, first, 1, inside[-1])

    def _among_signs(self, at: int) -> int:
        """For a place before the sentence's first word, or after its last."""
        (first, last), (written_first, written_last) = self._cores
        if at in (self.start, self.end):
            return self.written[at == self.end]
        if at <= first:
            return max(self.written[0], written_first - (first - at))
        return min(self.written[1], written_last + (at - last))

    def _along(self, at: int) -> int:
        start, end = self.written
        return start + round((at - self.start) * (end - start) / (self.end - self.start))


def _core(text: str, span: Span) -> Span:
    """From the first word to the last."""
    words = WORDS.search(text, *span)
    return words.span() if words else span


def _words(text: str, span: Span) -> list[Span]:
    start, end = span
    return [(start + first, start + last) for first, last in word_spans(text[start:end], range(end - start))]


def _may_part(text: str, at: int) -> bool:
    return IS_UNSPACED.match(text, at) is not None and not text[at - 1].isspace()


def _mostly_overlap(one: Span, other: Span) -> bool:
    return 2 * (min(one[1], other[1]) - max(one[0], other[0])) >= min(one[1] - one[0], other[1] - other[0]) > 0


def _best_run(scores: Sequence[float]) -> tuple[int, int]:
    """The first and last of the neighbouring words whose scores have the greatest sum (Kadane's algorithm)."""
    best, total, start = (scores[0], 0, 0), 0.0, 0
    for word, score in enumerate(scores):
        total, start = (total + score, start) if total > 0 else (score, word)
        if total > best[0]:
            best = (total, start, word)
    return best[1], best[2]
