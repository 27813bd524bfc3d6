"""Prepare a sentence for a model: restore normal case, mask the protected spans, tokenise, and cut it if too long."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dragoman.catalog.model import PairModel
from dragoman.errors import DragomanError
from dragoman.text import casing
from dragoman.text.edits import START, Edit, Edited, Span
from dragoman.text.masks import Mask, apply_masks, choose_labels, join_adjacent
from dragoman.text.protected import Kind, ProtectedSpan, blank_out, make_outline, merge_spans
from dragoman.text.repetition import find_repeat_starts
from dragoman.text.sentences import cut_span, find_middle_cut, trim_span
from dragoman.text.warnings import SpanWarning

# Models are trained on sentences, and silently leave out parts of input that is much longer, well before their limit.
MAX_TRANSLATION_TOKENS, MAX_PIECE_TOKENS = 128, 64

UNMASKED_KINDS = (Kind.OPEN_TERM, Kind.WRITTEN_TERM)

SentencePart = tuple[int, "PreparedSentence"]  # where a part of a sentence starts, and that part


class ModelInput(NamedTuple):
    masks: Sequence[Mask]
    source: Edited  # from the sentence to the text that the model reads
    token_ids: list[int]


class PreparedSentence:
    """A sentence and its protected spans, ready for one model. `model_input` is what that reads on the first try."""

    def __init__(self, text: str, protected: Sequence[ProtectedSpan], pair_model: PairModel) -> None:
        self.text, self.protected, self.pair_model = text, protected, pair_model
        self.follows_cut = self.precedes_cut = False  # for a piece of a sentence
        self.unmasked_terms = [span for span in protected if span.kind in UNMASKED_KINDS]
        masked = [span for span in protected if span.kind not in UNMASKED_KINDS]
        self.prose = blank_out(text, masked)
        self.has_words = any(map(str.isalpha, self.prose))
        cost = pair_model.tokenizer.source.cost
        self.is_all_caps = casing.is_all_caps(self.prose, cost)
        self.caps_runs = [] if self.is_all_caps else list(casing.find_caps_runs(self.prose, cost))
        self._edits = self._normalise_prose(cost)
        self.joined_spans = join_adjacent(text, masked) if masked else []
        self.model_input = self.encode(self.make_masks(choose_labels(self.joined_spans, text)) if masked else [])

    @property
    def fits_model(self) -> bool:
        return len(self.model_input.token_ids) <= self.pair_model.max_length

    def with_protected(self, protected: Sequence[ProtectedSpan], text: str | None = None) -> "PreparedSentence":
        """Prepare the sentence again with other protected spans, and with another text if they are in that."""
        other = PreparedSentence(text or self.text, protected, self.pair_model)
        other.follows_cut, other.precedes_cut = self.follows_cut, self.precedes_cut
        return other

    def make_masks(self, labels: Sequence[str]) -> list[Mask]:
        """Give each span but the breaks the next label that the model can read, or none if the labels run out."""
        readable = (label for label in labels if self.pair_model.alphabet.source_round_trip(label) == label)
        return [Mask(span, "" if span.kind is Kind.BREAK else next(readable, "")) for span in self.joined_spans]

    def encode(self, masks: Sequence[Mask]) -> ModelInput:
        source = Edited(self.text, sorted([*self._edits, *apply_masks(self.text, masks)], key=START))
        token_ids = self.pair_model.tokenizer.encode_source(source.text, self.pair_model.direction)
        return ModelInput(masks, source, token_ids)

    def bypass_warnings(self) -> Iterator[SpanWarning]:
        """Warn of words that should be translated, but have to bypass the model."""
        is_ordinary_word = self.pair_model.alphabet.is_ordinary_word
        for protected in self.joined_spans:
            if protected.kind is Kind.TASK_PREFIX:
                yield SpanWarning("untranslated", protected.span)
            if protected.kind is Kind.FOREIGN and (not self.has_words or is_ordinary_word(protected.text)):
                yield SpanWarning("unreadable_source", protected.span)

    def cut_to_fit(self, *, may_split: bool) -> Iterator[SentencePart]:
        """Yield the sentence, or its pieces if it is long or loops. Unless `may_split`, cut only if it cannot fit."""
        if not may_split:
            return self._cut_if_longer(self.pair_model.max_length, 0)
        max_tokens = self._count_source_tokens(MAX_TRANSLATION_TOKENS)
        outline = make_outline(self.text, self.joined_spans)
        if not (cuts := list(find_repeat_starts(outline))):
            return self._cut_if_longer(max_tokens, 0)
        spans = (span for edges in pairwise([0, *cuts, len(outline)]) for span in trim_span(outline, *edges))
        return (piece for start, part in self._prepare_parts(spans) for piece in part._cut_if_longer(max_tokens, start))

    def _cut(self, max_tokens: int) -> Iterator[SentencePart]:
        source, outline = self.model_input.source, make_outline(self.text, self.joined_spans)
        token_starts = [source.to_original(span)[0] for span in self.pair_model.tokenizer.source.offsets(source.text)]
        return self._prepare_parts(cut_span(outline, (0, len(self.text)), token_starts, max_tokens))

    def cut_in_two(self) -> Iterator[SentencePart]:
        """Yield the two halves, or the whole if it is one span. A half of a span would still stand for all of it."""
        spans = merge_spans(self.joined_spans, self.unmasked_terms)
        cut = find_middle_cut(outline := make_outline(self.text, spans))
        cut = next((span.start or span.end for span in spans if span.start < cut < span.end), cut)
        return self._prepare_parts([*trim_span(outline, 0, cut), *trim_span(outline, cut, len(outline))])

    def _normalise_prose(self, cost: casing.TokenCost) -> list[Edit]:
        """Return the edits that give the prose normal case, punctuation that the model can read, and its terms."""
        simplify = self.pair_model.alphabet.simplify_punctuation
        if not (self.unmasked_terms or self.caps_runs or self.is_all_caps):
            return list(simplify(self.prose))
        written = (term for term in self.unmasked_terms if term.kind is Kind.WRITTEN_TERM)
        terms = [Edit(*term.span, spell_for_source(term, self.pair_model.source)) for term in written]
        prose = blank_out(self.prose, terms)
        runs = [(start, end) for start, end in self.caps_runs if not casing.may_be_acronym(prose[start:end])]
        if self.is_all_caps:
            runs = [(0, len(prose))]
        recased = [edit for run in runs for edit in casing.truecase(prose, run, cost, self.pair_model.source)]
        # Edits must not overlap, so a word's own edit also simplifies its apostrophe.
        words = [Edit(start, end, Edited(word, simplify(word)).text) for start, end, word in recased]
        return sorted([*terms, *words, *simplify(blank_out(prose, recased))])

    def _count_source_tokens(self, target_tokens: int) -> int:
        """Return how long the model's input is when its translation is likely to have so many tokens."""
        pair_model = self.pair_model
        tokens = len(pair_model.direction.prefix) + int(target_tokens * pair_model.source_tokens_per_target_token)
        return min(pair_model.max_length, tokens)

    def _cut_if_longer(self, max_tokens: int, offset: int) -> Iterator[SentencePart]:
        if not self.has_words or len(self.model_input.token_ids) <= max_tokens:
            yield offset, self
            return
        for start, piece in self._cut(max(1, min(MAX_PIECE_TOKENS, self.pair_model.max_length // 4))):
            if len(piece.text) == len(self.text):
                message = "The text has a word that is too long for the model. Shorten it, or break it with spaces."
                raise DragomanError("text_too_long", message, "text")
            yield from piece._cut_if_longer(max_tokens, offset + start)

    def _prepare_parts(self, spans: Iterable[Span]) -> Iterator[SentencePart]:
        for start, end in spans:
            piece = prepare_span(self.text, self.protected, (start, end), self.pair_model)
            piece.follows_cut = self.follows_cut or start > 0
            piece.precedes_cut = self.precedes_cut or end < len(self.text)
            yield start, piece


def spell_for_source(term: ProtectedSpan, language: str) -> str:
    """Return a term's translation as it is written into a source text.

    An English plural gets an s, even on a foreign word, since that is how the model tells that the verb must agree.
    """
    if term.is_plural and language == "en" and not term.lemma.endswith("s"):
        return term.lemma + "s"
    return term.lemma if term.text.isupper() and term.lemma else term.text


def prepare_span(text: str, protected: Sequence[ProtectedSpan], span: Span, pair_model: PairModel) -> PreparedSentence:
    """Prepare one span of a text, with the protected spans that start inside it."""
    start, end = span
    inside = protected[bisect_left(protected, start, key=START) : bisect_left(protected, end, key=START)]
    return PreparedSentence(text[start:end], [part.shift(-start) for part in inside], pair_model)
