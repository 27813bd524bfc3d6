"""A sentence's finished translation, and the ways to make one without a model or from its pieces."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from dragoman.catalog.model import PairModel
from dragoman.text.edits import Edit, Edited, Span, shift_span
from dragoman.text.masks import PlacedSpan
from dragoman.text.sentences import sentence_separator
from dragoman.text.warnings import SpanWarning, WarningCode
from dragoman.translation.preprocess import PreparedSentence
from dragoman_model.decoding.interface import Hypothesis

RUBBISH_WARNINGS: tuple[WarningCode, ...] = ("repetition", "empty_translation", "invented")


@dataclass(frozen=True, slots=True)
class ModelCall:
    """One run of a model, on a sentence or a piece of one, with all that is needed to align it later."""

    source: Edited  # from the piece to the text that the model read
    source_ids: list[int]
    hypothesis: Hypothesis
    target: Edited  # from the model's output to the piece's translation
    source_start: int = 0  # of the piece, in its sentence
    target_start: int = 0
    target_offsets: Sequence[Span] = ()  # of the tokens, if the caller supplied the translation or its start

    def locate_target_tokens(self, pair_model: PairModel) -> list[Span]:
        """Return where each token is in the piece's translation, apart from a language tag and the end token."""
        offsets = self.target_offsets or find_decoded_offsets(self.hypothesis, pair_model)
        return [self.target.to_edited(span) for span in offsets]


@dataclass(frozen=True, slots=True)
class SentenceTranslation:
    """One model's translation of a sentence. The spans of its warnings are in `source`."""

    source: str
    text: str
    placed: list[PlacedSpan]
    calls: list[ModelCall] = field(default_factory=list)
    warnings: list[SpanWarning] = field(default_factory=list)
    alternatives: list["SentenceTranslation"] = field(default_factory=list)
    is_withheld: bool = False  # `text` is the source, and not what the `calls` wrote

    @property
    def is_rubbish(self) -> bool:
        return any(warning.code in RUBBISH_WARNINGS for warning in self.warnings)

    @property
    def warning_codes(self) -> set[WarningCode]:
        return {warning.code for warning in self.warnings}


def translate_without_model(sentence: PreparedSentence) -> SentenceTranslation:
    """Return a sentence in which only the glossary's terms are translated."""
    target = Edited(sentence.text, (Edit(span.start, span.end, span.text) for span in sentence.joined_spans))
    placed = list(map(PlacedSpan, sentence.joined_spans, target.new_spans))
    return SentenceTranslation(sentence.text, target.text, placed, warnings=list(sentence.bypass_warnings()))


def withhold(sentence: PreparedSentence, rubbish: SentenceTranslation) -> SentenceTranslation:
    """Return the sentence itself in place of its translation, with its terms, and the warnings that say why."""
    codes = [code for code in (*RUBBISH_WARNINGS, "cap_reached") if code in rubbish.warning_codes]
    warnings = [SpanWarning(code, (0, len(sentence.text))) for code in codes]
    return replace(translate_without_model(sentence), calls=rubbish.calls, warnings=warnings, is_withheld=True)


def join_pieces(sentence: PreparedSentence, pieces: Iterable[tuple[int, SentenceTranslation]]) -> SentenceTranslation:
    """Join the translations of a sentence's pieces, with whatever lay between the pieces in the source."""
    source, languages = sentence.text, (sentence.pair_model.source, sentence.pair_model.target)
    joined, text, position = SentenceTranslation(source, "", []), "", 0
    for start, piece in pieces:
        gap = source[position:start]
        text += sentence_separator(gap, languages, source[position - 1], text, piece.text) if position else gap
        joined.placed.extend(PlacedSpan(part.shift(start), shift_span(span, len(text))) for part, span in piece.placed)
        joined.warnings.extend(SpanWarning(code, shift_span(span, start)) for code, span in piece.warnings)
        joined.calls.extend(
            replace(call, source_start=call.source_start + start, target_start=call.target_start + len(text))
            for call in piece.calls
        )
        text, position = text + piece.text, start + len(piece.source)
    return replace(joined, text=text + source[position:])


def find_decoded_offsets(hypothesis: Hypothesis, pair_model: PairModel) -> list[Span]:
    tokenizer, tokens = pair_model.tokenizer, hypothesis.tokens[len(pair_model.direction.target_prefix) :]
    return tokenizer.target.decoded_offsets([token for token in tokens if token != tokenizer.special.end])


def compute_confidence(hypotheses: Sequence[Hypothesis]) -> float:
    """Return the geometric mean of the probabilities of their tokens, apart from those that were forced."""
    tokens, log_probability = 0, 0.0
    for hypothesis in hypotheses:
        tokens += len(hypothesis.tokens) - hypothesis.forced
        log_probability += hypothesis.log_probability
    return round(math.exp(log_probability / tokens), 4)
