"""Choosing the run of target words that translates a span of the source, or two runs where its words part."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.formats.word_links import LinkedWords
from dragoman.text.edits import Span

MIN_SPLIT_GAIN = 0.3  # how much more two runs must score than one: most of what one whole word scores


class Run(NamedTuple):
    """Neighbouring target words, as the indexes of the first and the last."""

    first: int
    last: int

    def holds(self, word: int | None) -> bool:
        return word is not None and self.first <= word <= self.last


def find_best_run(scores: Sequence[float]) -> Run:
    """Return the run of scores with the greatest sum."""
    return _find_best_runs_so_far(scores)[-1][1]


def find_two_runs(words: LinkedWords, span: Span) -> list[tuple[Run, list[Span]]]:
    """Return two runs for a span, each with the source words that it translates, or nothing if one run does as well.

    A stray link must not break a span. So each run needs the head of one of the span's words, and the head of some
    other word must lie between them.
    """
    scores, inside = words.score_words(span), words.find_source_words(span)
    if len(scores) < 3 or len(inside) < 2:
        return []
    # For each word, the best run that ends before it, and the best that starts after it.
    forward, backward = _find_best_runs_so_far(scores), _find_best_runs_so_far(scores[::-1])[::-1]
    gap = max(range(1, len(scores) - 1), key=lambda word: forward[word - 1][0] + backward[word + 1][0])
    (left_score, left), (right_score, mirrored) = forward[gap - 1], backward[gap + 1]
    right = Run(len(scores) - 1 - mirrored.last, len(scores) - 1 - mirrored.first)
    if left_score + right_score < forward[-1][0] + MIN_SPLIT_GAIN:
        return []
    heads = {word: words.find_head(word) for word in words.source_words if not words.is_source_punctuation(word)}
    own_heads = {heads.pop(word, None) for word in inside}
    between = Run(left.last + 1, right.first - 1)
    has_own_heads = any(map(left.holds, own_heads)) and any(map(right.holds, own_heads))
    if not (has_own_heads and any(map(between.holds, heads.values()))):
        return []
    return _share_source_words(words, inside, (left, right))


def _share_source_words(words: LinkedWords, inside: list[Span], runs: tuple[Run, Run]) -> list[tuple[Run, list[Span]]]:
    """Give each source word to the run with its head. One with no head there goes with the next, as an article does."""
    owners = [next((run for run in runs if run.holds(words.find_head(word))), None) for word in inside]
    owner = next(run for run in reversed(owners) if run)
    shares: dict[Run, list[Span]] = {run: [] for run in runs}
    for word, run in zip(inside[::-1], owners[::-1], strict=True):
        owner = run or owner
        shares[owner].append(word)
    return [(run, share[::-1]) for run, share in shares.items()]


def _find_best_runs_so_far(scores: Sequence[float]) -> list[tuple[float, Run]]:
    """Return, for each index, the sum and the place of the best run that ends there or before (Kadane's algorithm)."""
    best, total, first, found = (scores[0], Run(0, 0)), 0.0, 0, []
    for index, score in enumerate(scores):
        total, first = (total + score, first) if total > 0 else (score, index)
        if total > best[0]:
            best = total, Run(first, index)
        found.append(best)
    return found
