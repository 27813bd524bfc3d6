"""Link the words of a text to those of its translation, from the model's attention and the protected spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

from dragoman.catalog.model import PairModel
from dragoman.schemas import Link
from dragoman.text.edits import END, START, Edited, Span, shift_span
from dragoman.text.protected import Kind
from dragoman.text.words import split_words
from dragoman.translation.postprocess import ModelCall, SentenceTranslation
from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.alignment.links import choose_links, token_weights, word_weights

LinkWeights = dict[tuple[Span, Span], float]  # by source word and target word


@dataclass(frozen=True)
class AlignmentUnit:
    """A part of a text that is aligned by itself, with its translation by each model of the route."""

    translations: Sequence[SentenceTranslation]
    source_start: int = 0
    target_start: int = 0
    cleaned: Edited | None = None  # if the source's offsets are in a cleaned text

    @property
    def cost(self) -> int:
        """The number of source tokens that the models must read again to align this unit."""
        return sum(sum(len(call.source_ids) for call in hop.calls) or 1 for hop in self.translations)


def link_words(unit: AlignmentUnit, aligners: Sequence[tuple[PairModel, AligningHeads]]) -> Iterator[Link]:
    """Yield the unit's word links, sorted by source. It runs the fp32 model, so call it on an engine's worker."""
    links_by_model = []
    for index, translation in enumerate(unit.translations):
        links: LinkWeights = {}
        for call in translation.calls:
            links |= _link_by_attention(call, *aligners[index])
        links_by_model.append(_add_protected_links(links, translation))
    for (source, target), weight in sorted(reduce(_chain_links, links_by_model).items()):
        source = shift_span(source, unit.source_start)
        source = unit.cleaned.to_original(source) if unit.cleaned else source
        yield Link(source=source, target=shift_span(target, unit.target_start), weight=max(round(weight, 4), 0.0001))


def _link_by_attention(call: ModelCall, pair_model: PairModel, aligning: AligningHeads) -> LinkWeights:
    """Map the model's tokens onto the caller's words, through the edits on each side, and link the words."""
    tokenizer, transformer = pair_model.tokenizer, pair_model.model.readable
    target_ids = [token for token in call.hypothesis.tokens if token != tokenizer.special.end]
    text_start = len(pair_model.direction.target_prefix)
    target_offsets = call.target_offsets or tokenizer.target.decoded_offsets(target_ids[text_start:])
    source_tokens = [call.source.to_original(span) for span in tokenizer.source.offsets(call.source.text)]
    target_tokens = [call.target.to_edited(span) for span in target_offsets]
    source_words = split_words(call.source.original, {start for start, _ in source_tokens})
    target_words = split_words(call.target.text, {start for start, _ in target_tokens})
    by_token = token_weights(transformer, aligning, call.source_ids, tokenizer.special.start, target_ids)
    by_token = by_token[text_start:, len(pair_model.direction.prefix) : -1]  # without the prefixes and the end token
    by_word = word_weights(by_token, (target_tokens, source_tokens), (target_words, source_words))
    sources = [shift_span(word, call.source_start) for word in source_words]
    targets = [shift_span(word, call.target_start) for word in target_words]
    chosen = zip(*choose_links(by_word).T.nonzero(), strict=True)
    return {(sources[column], targets[row]): float(by_word[row, column]) for column, row in chosen}


def _add_protected_links(by_attention: LinkWeights, translation: SentenceTranslation) -> LinkWeights:
    """Give protected spans exact links: each word to its copy, and each word of a term to all of its translation."""
    placed = [span for span in translation.placed if span.protected.kind is not Kind.BREAK]
    taken = [(protected.span, target_span) for protected, target_span in placed]
    links = {
        (source, target): weight
        for (source, target), weight in by_attention.items()
        if not any(_overlap(source, in_source) or _overlap(target, in_target) for in_source, in_target in taken)
    }
    for protected, (target_start, _) in placed:
        original = translation.source[protected.start : protected.end]
        words = split_words(original, ()), split_words(protected.text, ())
        is_translated = protected.kind is Kind.TERM and original != protected.text
        for source, target in product(*words) if is_translated else zip(*words, strict=False):
            links[shift_span(source, protected.start), shift_span(target, target_start)] = 1
    return links


def _chain_links(to_pivot: LinkWeights, from_pivot: LinkWeights) -> LinkWeights:
    """Link source words to target words through the words of the pivot language."""
    links: LinkWeights = {}
    onward = sorted((*pivot, target, weight) for (pivot, target), weight in from_pivot.items())
    for (source, (start, end)), weight in to_pivot.items():
        overlapping = onward[bisect_right(onward, start, key=END) : bisect_left(onward, end, key=START)]
        for _, _, target, onward_weight in overlapping:
            links[source, target] = max(links.get((source, target), 0), weight * onward_weight)
    return links


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
