"""A sentence as a model is to read it: in normal case, with masks, and short enough."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import pairwise

from dragoman.catalog.model import PairModel
from dragoman.errors import DragomanError
from dragoman.text import casing
from dragoman.text.edits import START, Edited, Span
from dragoman.text.masks import Mask, joined, labels, masking
from dragoman.text.protected import Kind, ProtectedSpan, blanked, shadow
from dragoman.text.repetition import repeat_starts
from dragoman.text.sentences import cut_span, translatable
from dragoman.text.warnings import SpanWarning

# Models are trained on sentences, and silently leave out parts of input that is much longer, well before their limit.
LONG_SENTENCE_TOKENS, PIECE_TOKENS = 128, 64


class PreparedSentence:
    def __init__(self, text: str, kept: Sequence[ProtectedSpan], leg: PairModel) -> None:
        self.text, self.kept, self.leg = text, kept, leg
        self.prose = prose = blanked(text, kept)
        cost = leg.tokenizer.source.cost
        self.has_words = any(map(str.isalpha, prose))
        self.is_shouted = casing.is_shouted(prose, cost)
        self.shouted_runs = [] if self.is_shouted else list(casing.shouted_runs(prose, cost))
        calm = [run for run in self.shouted_runs if not casing.may_be_acronym(prose[slice(*run)])]
        runs = [(0, len(text))] if self.is_shouted else calm
        cased = [edit for run in runs for edit in casing.calmed(prose, run, cost, leg.source)]
        # A word's edit takes in that of its apostrophe, since edits must not overlap.
        plain = leg.alphabet.plain_forms
        self._edits = sorted(
            [
                *(each._replace(text=Edited(each.text, plain(each.text)).text) for each in cased),
                *plain(blanked(prose, cased)),
            ]
        )
        self.spans = joined(text, kept)
        self.masks = self.labelled(labels(self.spans, text))
        self.first = self.masked(self.masks)

    def labelled(self, names: Sequence[str]) -> list[Mask]:
        """A span gets no label if the names run out, or the model cannot read its name."""
        left = (name for name in names if self.leg.alphabet.read(name) == name)
        return [Mask(span, "" if span.kind is Kind.BREAK else next(left, "")) for span in self.spans]

    def masked(self, masks: Sequence[Mask]) -> tuple[Edited, list[int]]:
        """The text that the model reads, and its tokens."""
        source = Edited(self.text, merge(self._edits, masking(self.text, masks), key=START))
        return source, self.leg.tokenizer.encode_source(source.text, self.leg.direction)

    def faults(self) -> Iterator[SpanWarning]:
        """The words that wanted translating, and go round the model."""
        for span in self.spans:
            if span.kind is Kind.COMMAND:
                yield SpanWarning("untranslated", span[:2])
            if span.kind is Kind.FOREIGN and (not self.has_words or self.leg.alphabet.is_ordinary_word(span.text)):
                yield SpanWarning("unreadable_source", span[:2])

    def fitted(self, *, is_sentence: bool) -> Iterator[tuple[int, "PreparedSentence"]]:
        """Itself or its pieces, each with where it starts. A sentence is cut sooner than a text to keep whole."""
        if not is_sentence:
            return self._within(self.leg.max_length, 0)
        outline, longest = shadow(self.text, self.spans), min(self.leg.max_length, LONG_SENTENCE_TOKENS)
        if not (cuts := list(repeat_starts(outline))):
            return self._within(longest, 0)
        spans = (span for edges in pairwise([0, *cuts, len(outline)]) for span in translatable(outline, *edges))
        return (fitted for start, part in self._parts(spans) for fitted in part._within(longest, start))

    def pieces(self, tokens: int) -> Iterator[tuple[int, "PreparedSentence"]]:
        source = self.first[0]
        starts = [source.back(span)[0] for span in self.leg.tokenizer.source.offsets(source.text)]
        return self._parts(cut_span(shadow(self.text, self.spans), (0, len(self.text)), starts, tokens))

    def _within(self, longest: int, start: int) -> Iterator[tuple[int, "PreparedSentence"]]:
        if not self.has_words or len(self.first[1]) <= longest:
            yield start, self
            return
        for at, piece in self.pieces(max(1, min(PIECE_TOKENS, self.leg.max_length // 4))):
            if len(piece.text) == len(self.text):
                raise DragomanError("text_too_long", "A word of the text cannot be cut to the model's length.", "text")
            yield from piece._within(longest, start + at)

    def _parts(self, spans: Iterable[Span]) -> Iterator[tuple[int, "PreparedSentence"]]:
        for span in spans:
            yield span[0], PreparedSentence(self.text[slice(*span)], within(self.kept, span), self.leg)


def within(kept: Sequence[ProtectedSpan], span: Span) -> list[ProtectedSpan]:
    """Those in the span, counted from its start."""
    first, last = (bisect_left(kept, edge, key=START) for edge in span)
    return [each.shifted(-span[0]) for each in kept[first:last]]
