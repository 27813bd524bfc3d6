"""Link the words of a text to those of its translation, from the model's attention and the protected spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import product
from statistics import fmean
from typing import NamedTuple

from dragoman.catalog.model import PairModel
from dragoman.schemas import Link
from dragoman.text.edits import END, START, Edit, Edited, Span, shift_span, spans_overlap
from dragoman.text.protected import Kind
from dragoman.text.words import split_words
from dragoman.translation.postprocess import ModelCall, SentenceTranslation
from dragoman_model.alignment.grounding import Grounding
from dragoman_model.alignment.links import choose_links, unpack_text_attention, word_weights

LinkWeights = dict[tuple[Span, Span], float]  # by source word and target word
MAX_WORDS_LINKED_TO_ALL = 3  # in a term, or in its translation


class SentenceAlignment(NamedTuple):
    links: LinkWeights  # in the sentence and its translation
    grounding: float | None


def align_sentence(translations: Sequence[SentenceTranslation], models: Sequence[PairModel]) -> SentenceAlignment:
    """Link a sentence's words through its translation by each model. Of two groundings, the lower one counts."""
    pairs = list(zip(translations, models, strict=True))
    if translations[0].is_withheld:
        links = _link_withheld(translations[0])
    else:
        links = reduce(_chain_links, (_link_words(*pair) for pair in pairs))
    groundings = [_measure_grounding(translation, pair_model) for translation, pair_model in pairs if translation.calls]
    is_known = groundings and all(pair_model.aligning.is_reliable for pair_model in models)
    return SentenceAlignment(links, round(min(groundings), 4) if is_known else None)


def _link_words(translation: SentenceTranslation, pair_model: PairModel) -> LinkWeights:
    """Link the words of one model's translation to those of its source."""
    links: LinkWeights = {}
    for call in translation.calls:
        links |= _link_by_attention(call, pair_model)
    return _add_protected_links(links, translation)


def link_copy(text: str) -> LinkWeights:
    """Link each word of a text that was copied to itself."""
    return {(word, word): 1 for word in split_words(text, ())}


def locate_links(links: LinkWeights, source_start: int, target_start: int, cleaned: Edited | None = None) -> list[Link]:
    """Move a sentence's links to their place in the whole text, sorted by source. `source_start` is in `cleaned`."""
    located = []
    for (source, target), weight in sorted(links.items()):
        source = shift_span(source, source_start)
        source = cleaned.to_original(source) if cleaned else source
        located.append(Link(source=source, target=shift_span(target, target_start), weight=max(round(weight, 4), 1e-4)))
    return located


def _link_withheld(translation: SentenceTranslation) -> LinkWeights:
    """Link the words of a sentence that came back as it was, apart from its terms."""
    edited = Edited(translation.source, (Edit(*span.span, span.text) for span, _ in translation.placed))
    links: LinkWeights = {(word, edited.to_edited(word)): 1 for word in split_words(translation.source, ())}
    return _add_protected_links(links, translation)


def _measure_grounding(translation: SentenceTranslation, pair_model: PairModel) -> float:
    """Return the mean grounding of a translation's pieces, weighted by their length."""
    tokenizer, direction = pair_model.tokenizer, pair_model.direction
    pieces = [Grounding.of(call.hypothesis, call.source_ids, tokenizer, direction) for call in translation.calls]
    return fmean([piece.mean() for piece in pieces], [max(1, piece.letter_counts[1]) for piece in pieces])


def _link_by_attention(call: ModelCall, pair_model: PairModel) -> LinkWeights:
    """Map the model's tokens onto the caller's words, through the edits on each side, and link the words."""
    tokenizer, direction = pair_model.tokenizer, pair_model.direction
    source_tokens = [call.source.to_original(span) for span in tokenizer.source.offsets(call.source.text)]
    target_tokens = call.locate_target_tokens(pair_model)
    source_words = split_words(call.source.original, {start for start, _ in source_tokens})
    target_words = split_words(call.target.text, {start for start, _ in target_tokens})
    by_token = unpack_text_attention(call.hypothesis.attention, len(call.source_ids), len(target_tokens), direction)
    by_word = word_weights(by_token, (target_tokens, source_tokens), (target_words, source_words))
    sources = [shift_span(word, call.source_start) for word in source_words]
    targets = [shift_span(word, call.target_start) for word in target_words]
    chosen = zip(*choose_links(by_word).T.nonzero(), strict=True)
    return {(sources[column], targets[row]): min(float(by_word[row, column]), 1) for column, row in chosen}


def _add_protected_links(by_attention: LinkWeights, translation: SentenceTranslation) -> LinkWeights:
    """Give protected spans exact links: each word to its copy, and the words of a term to those of its translation."""
    placed = [span for span in translation.placed if span.protected.kind is not Kind.BREAK]
    taken = [(protected.span, target_span) for protected, target_span in placed]
    links = {
        (source, target): weight
        for (source, target), weight in by_attention.items()
        if not any(
            spans_overlap(source, in_source) or spans_overlap(target, in_target) for in_source, in_target in taken
        )
    }
    for protected, (target_start, _) in placed:
        original = translation.source[protected.start : protected.end]
        words = split_words(original, ()), split_words(protected.text, ())
        is_translated = protected.kind is Kind.TERM and original != protected.text
        for source, target in _pair_term_words(*words) if is_translated else zip(*words, strict=False):
            links[shift_span(source, protected.start), shift_span(target, target_start)] = 1
    return links


def _pair_term_words(source: Sequence[Span], target: Sequence[Span]) -> Iterable[tuple[Span, Span]]:
    """Link each word of a short term to all, and those of a long one in order, so that links grow with the words."""
    if min(len(source), len(target)) <= MAX_WORDS_LINKED_TO_ALL:
        return product(source, target)
    count = max(len(source), len(target))
    return ((source[step * len(source) // count], target[step * len(target) // count]) for step in range(count))


def _chain_links(to_pivot: LinkWeights, from_pivot: LinkWeights) -> LinkWeights:
    """Link source words to target words through the words of the pivot language."""
    links: LinkWeights = {}
    onward = sorted((*pivot, target, weight) for (pivot, target), weight in from_pivot.items())
    for (source, (start, end)), weight in to_pivot.items():
        overlapping = onward[bisect_right(onward, start, key=END) : bisect_left(onward, end, key=START)]
        for _, _, target, onward_weight in overlapping:
            links[source, target] = max(links.get((source, target), 0), weight * onward_weight)
    return links
