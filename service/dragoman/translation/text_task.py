"""One text on its way through the models: cut into segments before, and put together again after."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dragoman.catalog.model import PairModel
from dragoman.catalog.routing import Route
from dragoman.errors import DragomanError
from dragoman.schemas import Alternative, Link, Translation, TranslationRequest, TranslationWarning, Via
from dragoman.text.cleaning import cleaned
from dragoman.text.edits import Edited, Span, shifted
from dragoman.text.glossary import Glossary, with_terms
from dragoman.text.layout import after_markers, inner_breaks
from dragoman.text.masks import Placed
from dragoman.text.protected import Kind, ProtectedSpan, among, protected_spans, shadow
from dragoman.text.sentences import sentence_separator, sentence_spans, translatable
from dragoman.text.warnings import SpanWarning
from dragoman.text.whitespace import WHITESPACE
from dragoman.translation import strategy
from dragoman.translation.alignment import AlignmentUnit
from dragoman.translation.postprocess import SentenceTranslation, confidence
from dragoman.translation.preprocess import PreparedSentence, within
from dragoman.translation.strategy import DecodeRequest, Search, Steps
from dragoman.translation.warning_codes import warning
from dragoman_model.decoding.interface import Hypothesis


@dataclass(slots=True)
class Segment:
    start: int  # in the cleaned text
    span: Span  # in the text as it was sent
    reading: PreparedSentence
    steps: Steps[list[SentenceTranslation]] | None = None
    renderings: list[SentenceTranslation] | None = None  # one for each leg, once it is done
    written_at: int = 0
    written_end: int = 0


class TextTask:
    def __init__(
        self, text: str, route: Route, legs: Sequence[PairModel], request: TranslationRequest, glossary: Glossary
    ) -> None:
        self.text, self.route, self.pair_models, self._request = text, route, legs, request
        self._clean = cleaned(text) if legs else Edited(text)
        self.segments = list(self._segments(glossary)) if legs else []
        self.alignment: list[Link] | None = None
        self._parts: list[str] = [] if self.segments else [text]  # one for each segment that is final
        self._written = self._told = 0
        self.warnings = list(route.warnings)

    def first_requests(self) -> Iterator[tuple[int, DecodeRequest]]:
        """The first question of each segment that needs a model, with the segment's number."""
        alternatives = self._request.alternatives if len(self.segments) == 1 else 0
        search = Search(max(self._request.beam_size, alternatives + 1), self._request.split_sentences, alternatives > 0)
        for number, segment in enumerate(self.segments):
            segment.steps = strategy.translate(segment.reading, self.pair_models[1:], search)
            if question := self.receive(number, None):
                yield number, question

    def receive(self, number: int, hypotheses: list[Hypothesis] | None) -> DecodeRequest | None:
        """Give a segment the answer to its question. Returns its next one, if it has any."""
        if hypotheses and not math.isfinite(hypotheses[0].log_probability):
            raise DragomanError("engine_fault", "The model's arithmetic overflowed. Try serving with --precision fp32.")
        segment = self.segments[number]
        try:
            return segment.steps.send(hypotheses)  # type: ignore[union-attr, arg-type]
        except StopIteration as end:
            segment.steps, segment.renderings = None, end.value
        while len(self._parts) < len(self.segments) and (done := self.segments[len(self._parts)].renderings):
            self._append(done)
        return None

    def take_new_parts(self) -> list[str]:
        """The parts of the translation that have become final since the last call."""
        told, self._told = self._told, len(self._parts)
        return [part for part in self._parts[told:] if part]

    @property
    def is_complete(self) -> bool:
        return len(self._parts) >= len(self.segments)

    @property
    def written(self) -> str:
        return "".join(self._parts)

    def sentences(self) -> list[tuple[Span, Span]]:
        """Each segment in the text, and in the whole translation."""
        return [(each.span, (each.written_at, each.written_end)) for each in self.segments]

    def translation(self) -> Translation:
        result = described(
            self.written, self.route, self.pair_models, [self], [warning(*each) for each in self.warnings]
        )
        by_segment = [segment.renderings or [] for segment in self.segments]
        if self._request.alternatives:
            result.alternatives = self._other_translations(by_segment[0]) if len(by_segment) == 1 else []
        if self.alignment is not None:
            result.alignment = self.alignment
        return result

    def alignment_units(self) -> Iterator[AlignmentUnit]:
        """What to align, once the translation is whole: each segment, and what came back as it is."""
        read = written = 0
        for number, segment in enumerate(self.segments):
            yield from self._copied(read, segment.span[0], written)
            yield self.alignment_unit(number)
            read, written = segment.span[1], segment.written_end
        yield from self._copied(read, len(self.text), written)

    def alignment_unit(self, number: int) -> AlignmentUnit:
        segment = self.segments[number]
        return AlignmentUnit(segment.renderings or [], segment.start, segment.written_at, self._clean)

    def _segments(self, glossary: Glossary) -> Iterator[Segment]:
        clean, leg, split = self._clean, self.pair_models[0], self._request.split_sentences
        text = clean.text
        protected = [span._replace(text=self.text[slice(*clean.back(span[:2]))]) for span in protected_spans(text)]
        kept = leg.with_own_spans(text, with_terms(protected, glossary.find(text, protected)))
        outline = shadow(text, kept)
        if split:
            spans = sentence_spans(outline, leg.source)
        else:
            spans = translatable(outline, after_markers(outline, 0, len(text)), len(text))
            kept = among(kept, inner_breaks(outline))
        for span in spans:
            for start, reading in PreparedSentence(text[slice(*span)], within(kept, span), leg).fitted(
                is_sentence=split
            ):
                if reading.has_words or any(each.kind not in (Kind.VALUE, Kind.ORNAMENT) for each in reading.kept):
                    start += span[0]
                    yield Segment(start, clean.back((start, start + len(reading.text))), reading)

    def _append(self, renderings: list[SentenceTranslation]) -> None:
        number, written = len(self._parts), renderings[-1].text
        segment = self.segments[number]
        start, end = segment.span
        gap = self.text[self.segments[number - 1].span[1] if number else 0 : start]
        if number and written != self.text[start:end]:
            gap = sentence_separator(
                gap, (self.route.source, self.route.target), self.text[start - 1], self._parts[-1], written
            )
        self._parts.append(gap + written + (self.text[end:] if number == len(self.segments) - 1 else ""))
        segment.written_at = self._written + len(gap)
        segment.written_end = segment.written_at + len(written)
        self._written += len(self._parts[-1])
        self.warnings += self._warnings_of(segment, renderings)

    def _warnings_of(self, segment: Segment, renderings: list[SentenceTranslation]) -> list[SpanWarning]:
        """The offsets of a second leg are in a text that the caller never sees, so its faults get the segment's."""
        first, *later = renderings
        faults = [(code, self._clean.back(shifted(span, segment.start))) for code, span in first.faults]
        faults += [(fault.code, segment.span) for rendering in later for fault in rendering.faults]
        return [SpanWarning(code, span) for code, span in dict.fromkeys(faults)]

    def _copied(self, start: int, end: int, written: int) -> Iterator[AlignmentUnit]:
        if (text := self.text[start:end]).strip(WHITESPACE):
            whole = (0, len(text))
            yield AlignmentUnit(
                [SentenceTranslation(text, text, [Placed(ProtectedSpan(*whole, text, Kind.VALUE), whole)])],
                start,
                written,
            )

    def _other_translations(self, renderings: list[SentenceTranslation]) -> list[Alternative]:
        (start, end), (*earlier, last) = self.segments[0].span, renderings
        others: dict[str, float] = {}
        for other in last.alternatives:
            hypotheses = [each.hypothesis for rendering in [*earlier, other] for each in rendering.passes]
            others.setdefault(other.text, confidence(hypotheses))
        others.pop(last.text, None)
        found = [
            Alternative(text=self.text[:start] + text + self.text[end:], confidence=others[text]) for text in others
        ]
        return found[: self._request.alternatives]


def described(
    text: str, route: Route, legs: Sequence[PairModel], drafts: Sequence[TextTask], warnings: list[TranslationWarning]
) -> Translation:
    """A translation, with which models made its drafts and how sure they were."""
    renderings = (leg for draft in drafts for segment in draft.segments for leg in segment.renderings or [])
    hypotheses = [each.hypothesis for leg in renderings for each in leg.passes]
    result = Translation(
        text=text,
        source=route.source,
        target=route.target,
        model=legs[-1].model.name if hypotheses else None,
        confidence=confidence(hypotheses) if hypotheses else None,
        warnings=warnings,
    )
    if hypotheses and len(legs) > 1:
        result.via = Via(language=legs[0].target, model=legs[0].model.name)
    return result
