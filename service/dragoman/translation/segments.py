"""Split a text into the segments that are translated one by one, each with the models for its language."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dragoman.catalog.model import PairModel
from dragoman.catalog.routing import Route
from dragoman.schemas import TranslationRequest
from dragoman.text.edits import START, Edited, Span, shift_span
from dragoman.text.glossary import add_terms
from dragoman.text.layout import find_inner_breaks, skip_markers
from dragoman.text.protected import Kind, ProtectedSpan, find_protected_spans, make_outline, merge_spans
from dragoman.text.sentences import split_sentences, trim_span
from dragoman.translation.alignment import SentenceAlignment, align_sentence
from dragoman.translation.postprocess import SentenceTranslation
from dragoman.translation.preprocess import PreparedSentence, prepare_span
from dragoman.translation.steps import Steps
from dragoman.translation.stretches import ForeignModels, RouteModels, split_stretches
from dragoman.translation.tag_pairs import LiftedTags, Retagged, TagPairs


@dataclass(slots=True)
class Segment:
    """A sentence of the text, or a piece of a long one."""

    sentence: PreparedSentence | None  # None for a sentence of a mixed text that is kept as it is
    span: Span  # in the text as it was sent
    clean_start: int  # in the cleaned text
    route: Route  # the text's, or its own if it is foreign
    pair_models: Sequence[PairModel]
    tags: LiftedTags | None = None  # the pairs of tags that were taken out of `sentence`
    steps: Steps[list[SentenceTranslation]] | None = None  # while it is being translated
    translations: list[SentenceTranslation] = field(default_factory=list)  # one for each model, once it is done
    retagged: Retagged | None = None  # once it is done, if it has `tags`
    target_span: Span = (0, 0)  # in the whole translation
    needs_links: bool = False
    _alignment: SentenceAlignment | None = None

    def align(self) -> SentenceAlignment:
        """Return the links and the grounding of a segment that is done. They are computed once."""
        self._alignment = self._alignment or align_sentence(self.translations, self.pair_models)
        return self._alignment

    @property
    def translated_text(self) -> str:
        return self.retagged.target.text if self.retagged else self.translations[-1].text

    def locate_in_source(self, span: Span) -> Span:
        """Map a span of `sentence` to the cleaned text."""
        return shift_span(self.tags.source.to_original(span) if self.tags else span, self.clean_start)

    def locate_in_target(self, span: Span) -> Span:
        """Map a span of the last of `translations` to the whole translation."""
        return shift_span(self.retagged.target.to_edited(span) if self.retagged else span, self.target_span[0])


def split_segments(
    clean: Edited, main: RouteModels, foreign: ForeignModels, request: TranslationRequest
) -> Iterator[Segment]:
    """Find the protected spans and then the sentences, so that a stop inside a URL does not end a sentence."""
    protected = [
        part._replace(text=clean.original[slice(*clean.to_original(part.span))])
        for part in find_protected_spans(clean.text)
    ]
    for (start, end), models in split_stretches(clean, main, foreign):
        text, inside = clean.text[start:end], protected
        if main.route.foreign:
            inside = protected[bisect_left(protected, start, key=START) : bisect_left(protected, end, key=START)]
            inside = [part.shift(-start) for part in inside if part.end <= end]
        for span, sentence, tags in _split_stretch(text, inside, models, request):
            span = shift_span(span, start)
            yield Segment(sentence, clean.to_original(span), span[0], models.route, models.pair_models, tags)


def _split_stretch(
    text: str, protected: list[ProtectedSpan], models: RouteModels, request: TranslationRequest
) -> Iterator[tuple[Span, PreparedSentence | None, LiftedTags | None]]:
    """Yield the sentences of a stretch of text in one language, each as a model is to read it."""
    if not models.pair_models:
        yield from ((span, None, None) for span in split_sentences(make_outline(text, protected), models.route.source))
        return
    pair_model, may_split = models.pair_models[0], request.split_sentences and request.prefix is None
    languages = models.route.source, models.route.target
    if terms := models.glossary.find_terms(text, protected, languages):
        protected = add_terms(protected, terms)
    protected = pair_model.add_protected_spans(text, protected)
    outline = make_outline(text, protected)
    pairs = TagPairs(protected) if protected and request.prefix is None else None  # a prefix has its tags in place
    if may_split:
        spans = split_sentences(outline, pair_model.source)
    else:
        spans = trim_span(outline, skip_markers(outline, 0, len(text)), len(text))
        protected = merge_spans(protected, find_inner_breaks(outline))
    for span in spans:
        for offset, piece in prepare_span(text, protected, span, pair_model).cut_to_fit(may_split=may_split):
            if piece.has_words or any(part.kind not in (Kind.VALUE, Kind.ORNAMENT) for part in piece.protected):
                own = shift_span((0, len(piece.text)), span[0] + offset)
                if pairs and (tags := pairs.lift(text, widened := pairs.widen(own))):
                    yield widened, _drop_tags(piece, tags, own[0] - widened[0]), tags
                else:
                    yield own, piece, None


def _drop_tags(sentence: PreparedSentence, tags: LiftedTags, offset: int) -> PreparedSentence:
    """Prepare a sentence again with no paired tags. It starts at `offset` in the text that they were lifted from."""
    moved = ((tags.source.to_edited(shift_span(part.span, offset)), part) for part in sentence.protected)
    protected = [part._replace(start=start, end=end) for (start, end), part in moved if start < end]
    return sentence.with_protected(protected, tags.source.text)
