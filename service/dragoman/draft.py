"""One text on its way through the model: cut into segments before, and put together again after."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from dragoman.aligner import Passage, Side
from dragoman.catalog import Route
from dragoman.errors import DragomanError
from dragoman.schemas import Alternative, Link, Translation, TranslationRequest, TranslationWarning
from dragoman.text.sentences import BLANKS, Span, cut_span, joint, sentence_spans, translatable
from dragoman_model.checkpoint.tokenizer import UNKNOWN_MARK
from dragoman_model.decoding.interface import Hypothesis, Sentence, length_cap

# Models are trained on sentences, and silently leave out parts of input that is much longer, well before their limit.
LONG_SENTENCE_TOKENS, PIECE_TOKENS = 128, 64

WARNINGS = {
    "cap_reached": "The translation reached its length cap, so its end may be missing. Try shorter sentences.",
    "unreadable_source": "The model's vocabulary lacks some of these characters, so they may be missing or changed.",
    "unwritable_character": f"The model cannot write a character of the translation; {UNKNOWN_MARK} stands for it.",
    "empty_translation": "The model wrote nothing for this text.",
    "source_guessed": "Several served languages reach this target, and the first was assumed. Set 'source'.",
}


@dataclass(frozen=True, slots=True)
class Segment:
    span: Span
    source: list[int]


def warning(code: str, span: Span) -> TranslationWarning:
    return TranslationWarning(code=code, message=WARNINGS[code], source=span)


class Draft:
    def __init__(self, text: str, route: Route, request: TranslationRequest) -> None:
        self.text = text
        self.route = route
        self._tokenizer = route.model.checkpoint.tokenizer
        self._max_length = route.model.checkpoint.config.max_length
        self._longest = min(self._max_length, LONG_SENTENCE_TOKENS) if request.split_sentences else self._max_length
        self._alternatives = request.alternatives
        spans = sentence_spans(text, route.source) if request.split_sentences else translatable(text, 0, len(text))
        self.segments = [segment for span in spans for segment in self._fitted(span)]
        self._beam_size = max(request.beam_size, request.alternatives + 1 if len(self.segments) == 1 else 1)
        self.hypotheses: list[Hypothesis] = []  # for each segment that is final, the best
        self.alignment: list[Link] | None = None
        self._runners_up: list[Hypothesis] = []
        self._gaps: list[int] = []  # the length of what stands before each segment's translation
        self._early: dict[int, list[Hypothesis]] = {}  # results that wait for an earlier segment's
        self._parts: list[str] = [] if self.segments else [text]
        self._warnings = [warning("source_guessed", (0, len(text)))] if route.source_is_guess and self.segments else []

    def sentences(self) -> Iterator[Sentence]:
        for segment in self.segments:
            yield Sentence(segment.source, self._beam_size, length_cap(len(segment.source), self._max_length))

    def take(self, number: int, hypotheses: list[Hypothesis]) -> list[str]:
        """Take one segment's result, and return the parts of the translation that are final because of it."""
        if not math.isfinite(hypotheses[0].log_probability):
            raise DragomanError("engine_fault", "The model's arithmetic overflowed. Try serving with --precision fp32.")
        self._early[number] = hypotheses
        known = len(self._parts)
        while len(self.hypotheses) in self._early:
            best, *self._runners_up = self._early.pop(len(self.hypotheses))
            self._append(best)
        return self._parts[known:]

    def translation(self) -> Translation:
        result = Translation(
            text="".join(self._parts),
            source=self.route.source,
            target=self.route.target,
            model=self.route.model.name if self.segments else None,
            confidence=_confidence(self.hypotheses) if self.segments else None,
            warnings=self._warnings,
        )
        if self._alternatives:
            result.alternatives = self._other_translations(result.text) if len(self.segments) == 1 else []
        if self.alignment is not None:
            result.alignment = self.alignment
        return result

    def passages(self) -> Iterator[Passage]:
        """What to align, once the translation is whole: each segment, and what came back as it is."""
        source, target, end = self._tokenizer.source, self._tokenizer.target, self._tokenizer.special.end
        read = written = 0
        for segment, best, gap in zip(self.segments, self.hypotheses, self._gaps, strict=True):
            start, stop = segment.span
            yield from self._copied(read, start, written)
            translated = Side.written(target, [token for token in best.tokens if token != end], written + gap)
            yield Passage(Side.read(source, self.text[start:stop], start), translated)
            read, written = stop, translated.start + len(translated.text)
        yield from self._copied(read, len(self.text), written)

    def _copied(self, start: int, stop: int, written: int) -> Iterator[Passage]:
        if self.text[start:stop].strip(BLANKS):
            yield Passage(Side(start, self.text[start:stop], (), ()), written)

    def _fitted(self, span: Span) -> Iterator[Segment]:
        """A sentence as one segment, or if it is too long, as several."""
        start, end = span
        source = self._tokenizer.encode_source(self.text[start:end], self.route.direction)
        if len(source) <= self._longest:
            yield Segment(span, source)
            return
        token_starts = [start + offset for offset, _ in self._tokenizer.source.offsets(self.text[start:end])]
        for piece in cut_span(self.text, span, token_starts, max(1, min(PIECE_TOKENS, self._max_length // 4))):
            if piece == span:
                raise DragomanError(
                    "text_too_long", f"The text at offset {start} cannot be cut to the model's length.", "text"
                )
            yield from self._fitted(piece)

    def _append(self, best: Hypothesis) -> None:
        number = len(self.hypotheses)
        segment, written = self.segments[number], self._tokenizer.decode_target(best.tokens)
        start, end = segment.span
        previous_end = self.segments[number - 1].span[1] if number else 0
        gap = self.text[previous_end:start]
        if number:
            gap = joint(gap, (self.route.source, self.route.target), self.text[start - 1], self._parts[-1], written)
        self._parts.append(gap + written + (self.text[end:] if number == len(self.segments) - 1 else ""))
        self.hypotheses.append(best)
        self._gaps.append(len(gap))
        faults = {
            "unreadable_source": self._tokenizer.source.unknown_id in segment.source,
            "unwritable_character": self._tokenizer.target.unknown_id in best.tokens,
            "cap_reached": best.capped,
            "empty_translation": not written,
        }
        self._warnings += [warning(code, segment.span) for code, found in faults.items() if found]

    def _other_translations(self, best_text: str) -> list[Alternative]:
        """An alternative has no warnings of its own, so one that would need a warning is left out."""
        start, end = self.segments[0].span
        others: dict[str, float] = {}
        for hypothesis in self._runners_up:
            written = self._tokenizer.decode_target(hypothesis.tokens)
            if written and not hypothesis.capped and self._tokenizer.target.unknown_id not in hypothesis.tokens:
                others.setdefault(self.text[:start] + written + self.text[end:], _confidence([hypothesis]))
        others.pop(best_text, None)
        return [Alternative(text=text, confidence=value) for text, value in others.items()][: self._alternatives]


def _confidence(hypotheses: list[Hypothesis]) -> float:
    tokens = sum(len(hypothesis.tokens) for hypothesis in hypotheses)
    return round(math.exp(sum(hypothesis.log_probability for hypothesis in hypotheses) / tokens), 4)
