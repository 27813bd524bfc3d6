"""Links between the words of a text and of its translation, made on the engine's workers a little at a time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

from dragoman.catalog.model import PairModel
from dragoman.schemas import Link
from dragoman.text.edits import END, START, Edited, Span, shifted
from dragoman.text.protected import Kind
from dragoman.text.words import word_spans
from dragoman.translation.postprocess import ModelCall, SentenceTranslation
from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.alignment.links import choose_links, token_weights, word_weights

Weights = dict[tuple[Span, Span], float]  # by a source word and a target word


@dataclass(frozen=True)
class AlignmentUnit:
    """Part of a text, and what each leg made of it."""

    renderings: Sequence[SentenceTranslation]
    source_start: int = 0
    target_start: int = 0
    cleaned: Edited | None = None  # if the source's offsets are in a cleaned text

    @property
    def cost(self) -> int:
        """The number of source tokens that the models must read again to align this unit."""
        return sum(sum(len(call.read) for call in rendering.passes) or 1 for rendering in self.renderings)


def link_words(unit: AlignmentUnit, aligners: Sequence[tuple[PairModel, AligningHeads]]) -> Iterator[Link]:
    """Yield the unit's word links, sorted by source. It runs the fp32 model, so call it on an engine's worker."""
    by_leg = []
    for number, rendering in enumerate(unit.renderings):
        read = {pair: weight for each in rendering.passes for pair, weight in _attended(each, *aligners[number])}
        by_leg.append(_add_protected_links(read, rendering))
    for (source, target), weight in sorted(reduce(_chained, by_leg).items()):
        source = shifted(source, unit.source_start)
        source = unit.cleaned.back(source) if unit.cleaned else source
        yield Link(source=source, target=shifted(target, unit.target_start), weight=max(round(weight, 4), 0.0001))


def _attended(each: ModelCall, leg: PairModel, aligning: AligningHeads) -> Iterator[tuple[tuple[Span, Span], float]]:
    """The model's tokens are laid over the caller's own words, through the edits on each side."""
    tokenizer = leg.tokenizer
    written = [token for token in each.hypothesis.tokens if token != tokenizer.special.end]
    source_tokens = [each.source.back(span) for span in tokenizer.source.offsets(each.source.text)]
    target_tokens = [
        each.target.forward(span) for span in each.written_offsets or tokenizer.target.decoded_offsets(written)
    ]
    source_words = word_spans(each.source.original, {start for start, _ in source_tokens})
    target_words = word_spans(each.target.text, {start for start, _ in target_tokens})
    by_token = token_weights(leg.model.readable, aligning, each.read, tokenizer.special.start, written)
    weights = word_weights(
        by_token[:, len(leg.direction.prefix) : -1], (target_tokens, source_tokens), (target_words, source_words)
    )
    for column, row in zip(*choose_links(weights).T.nonzero(), strict=True):
        pair = shifted(source_words[column], each.source_start), shifted(target_words[row], each.target_start)
        yield pair, float(weights[row, column])


def _add_protected_links(attended: Weights, rendering: SentenceTranslation) -> Weights:
    """Where a kept span went is known, so its words link to themselves, or a term's to all of its translation."""
    placed = [each for each in rendering.placed if each.kept.kind is not Kind.BREAK]
    weights = {
        (source, target): weight
        for (source, target), weight in attended.items()
        if not any(_overlap(source, kept[:2]) or _overlap(target, span) for kept, span in placed)
    }
    for kept, (start, _) in placed:
        original = rendering.source[kept.start : kept.end]
        words = word_spans(original, ()), word_spans(kept.text, ())
        is_term = kept.kind is Kind.TERM and original != kept.text
        for source, target in product(*words) if is_term else zip(*words, strict=False):
            weights[shifted(source, kept.start), shifted(target, start)] = 1
    return weights


def _chained(first: Weights, second: Weights) -> Weights:
    """Through the words of the pivot language."""
    weights: Weights = {}
    onward = sorted((*read, target, weight) for (read, target), weight in second.items())
    for (source, (start, end)), weight in first.items():
        overlapping = onward[bisect_right(onward, start, key=END) : bisect_left(onward, end, key=START)]
        for _, _, target, further in overlapping:
            weights[source, target] = max(weights.get((source, target), 0), weight * further)
    return weights


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
