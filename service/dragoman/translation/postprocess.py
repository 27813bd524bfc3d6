"""Turn a model's output into a translation: repair its letters, check it, and restore capitals and protected spans."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dragoman.catalog.model import PairModel
from dragoman.text import casing, checks, punctuation
from dragoman.text.edits import Edit, Edited, Span, shift_span
from dragoman.text.masks import LabelMatches, PlacedSpan, restore_spans
from dragoman.text.protected import Kind
from dragoman.text.quantities import find_changed_units
from dragoman.text.sentences import sentence_separator
from dragoman.text.warnings import SpanWarning, WarningCode
from dragoman.translation.attention_checks import Verdict, judge_attention
from dragoman.translation.prefix import TargetPrefix
from dragoman.translation.preprocess import ModelInput, PreparedSentence
from dragoman.translation.terms import correct_plurals, match_terms
from dragoman_model.alignment.grounding import Grounding
from dragoman_model.decoding.interface import Hypothesis

RUBBISH_WARNINGS: tuple[WarningCode, ...] = ("repetition", "empty_translation", "invented")


@dataclass(frozen=True)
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
        offsets = self.target_offsets or _find_decoded_offsets(self.hypothesis, pair_model)
        return [self.target.to_edited(span) for span in offsets]


@dataclass(frozen=True)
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


class Defects(NamedTuple):
    """What is plainly wrong with a candidate, worst first, so that a smaller tuple is a better candidate.

    Omissions and copies are not here: a hypothesis that is a little longer, or less of a copy, has not mended them.
    """

    is_runaway: bool
    is_empty: bool
    is_invented: bool
    label_errors: int
    missing_terms: int
    changed_numbers: int  # with changed units

    @property
    def is_rubbish(self) -> bool:
        return self.is_runaway or self.is_empty or self.is_invented


class Candidate:
    """A hypothesis for a sentence, decoded to text and checked. With a prefix, `output` is only what follows it."""

    def __init__(
        self,
        sentence: PreparedSentence,
        model_input: ModelInput,
        hypothesis: Hypothesis,
        prefix: TargetPrefix | None = None,
    ) -> None:
        self.sentence, self.model_input, self.hypothesis, self.prefix = sentence, model_input, hypothesis, prefix
        pair_model, (masks, source, source_ids) = sentence.pair_model, model_input
        decoded = pair_model.tokenizer.decode_target(hypothesis.tokens)
        self._covered = prefix.count_covered(decoded) if prefix else 0
        decoded = decoded[self._covered :]
        repairs = list(pair_model.repairer.find_repairs(decoded, sentence.text))
        self.output = self._tidy(Edited(decoded, (repair.edit for repair in repairs)))
        self.labels = LabelMatches(self.output.text, masks, prefix.placed if prefix else None)
        self.terms = match_terms(sentence, model_input, hypothesis, self.output)

        self.grounding = Grounding.of(hypothesis, source_ids, pair_model.tokenizer, pair_model.direction)
        self.warnings, verdict = self._compare_with_source(), self._judge_attention()
        codes = [warning.code for warning in self.warnings]
        is_runaway, is_empty = "repetition" in codes or hypothesis.capped, "empty_translation" in codes
        has_unknown = pair_model.tokenizer.source.unknown_id in source_ids
        conditions: dict[WarningCode, bool] = {
            "invented": verdict.is_invented and not (is_runaway or is_empty),
            "cut_short": verdict.is_cut_short and not (is_runaway or is_empty),
            "likely_omission": verdict.skips_words and "likely_omission" not in codes,
            "cap_reached": hypothesis.capped,
            "unwritable_character": not all(repair.is_sure for repair in repairs),
            "unreadable_source": has_unknown and not pair_model.alphabet.can_read(source.text),
            "low_confidence": compute_confidence([hypothesis]) < pair_model.thresholds.confidence,
        }
        self.warnings += [SpanWarning(code, (0, len(sentence.text))) for code, holds in conditions.items() if holds]

        changed_numbers = codes.count("number_changed") + codes.count("unit_changed")
        counts = self.labels.error_count, len(self.terms.missing), changed_numbers
        self.defects = Defects(is_runaway, is_empty, verdict.is_invented, *counts)
        is_copy = "untranslated" in codes
        self.is_doubtful = verdict.is_doubtful or self.defects.is_rubbish or is_copy
        self.is_partial = verdict.is_cut_short or verdict.skips_words or is_copy or "likely_omission" in codes

    def improves_on(self, failed: "Candidate") -> bool:
        """Return whether this second try should replace a doubtful one. Only rubbish gives way to another in doubt."""
        if self.defects.is_rubbish or (self.is_partial and not failed.defects.is_rubbish):
            return False
        if failed.defects.is_rubbish:
            return True
        return self.defects <= failed.defects and not self.is_doubtful

    def is_no_worse_placed_than(self, other: "Candidate") -> bool:
        """Return whether this one leaves out no more of the sentence, and guesses the place of no more spans."""
        guesses, other_guesses = (len(each.labels.needed) - len(each.labels.found) for each in (self, other))
        return guesses <= other_guesses and self.is_partial <= other.is_partial

    def _tidy(self, output: Edited) -> Edited:
        """Mend stray signs, the plurals of terms, and the capital and stop that a model gives a sentence's piece."""
        sentence, source, pair_model = self.sentence, self.model_input.source.text, self.sentence.pair_model
        if strays := list(punctuation.remove_stray_signs(source, output.text, is_whole=not self._covered)):
            output = output.edit_again(strays)
        if plurals := list(correct_plurals(sentence, output.text)):
            output = output.edit_again(plurals)
        if sentence.follows_cut and source[:1].islower():
            cost = pair_model.tokenizer.target.cost
            output = output.edit_again(casing.lowercase_first_word(output.text, cost, pair_model.target))
        if sentence.precedes_cut:
            output = output.edit_again(punctuation.remove_early_stop(source, output.text))
        return output

    def _compare_with_source(self) -> list[SpanWarning]:
        """Run the checks that read only the two texts, and note which units were changed in `wrong_units`."""
        pair_model, (masks, source, _) = self.sentence.pair_model, self.model_input
        source_prose = LabelMatches(source.text, masks).blank_out_labels()
        target_prose = (self.prefix.prose if self.prefix else "") + self.labels.blank_out_labels()
        texts, languages = (source_prose, target_prose), (pair_model.source, pair_model.target)
        changed_units = find_changed_units(*texts, languages)
        self.wrong_units = {source.to_original(quantity.span): wrong for quantity, wrong in changed_units}
        warnings = [
            SpanWarning(code, source.to_original(span)) for code, span in checks.check_translation(*texts, languages)
        ]
        return warnings + [SpanWarning("unit_changed", span) for span in self.wrong_units]

    def _judge_attention(self) -> Verdict:
        pair_model, whole = self.sentence.pair_model, (self.prefix.text if self.prefix else "") + self.output.text
        loses_mark = punctuation.loses_final_mark(self.model_input.source.text, whole, pair_model.target)
        first_token = max(0, self.hypothesis.forced - len(pair_model.direction.target_prefix))
        return judge_attention(self.grounding, pair_model.thresholds, first_token, loses_mark=loses_mark)

    def finish(self, caps_words: str) -> SentenceTranslation:
        """Restore the capitals and the protected spans. `caps_words` are the translated words to put in capitals."""
        sentence, output, labels = self.sentence, self.output, self.labels
        masks, source, source_ids = self.model_input
        language, capitals = sentence.pair_model.target, list[Edit]()
        if sentence.is_all_caps:
            capitals += casing.uppercase_all(output.text, language, sentence.prose)
        elif caps_words:
            capitals += casing.uppercase_words(output.text, language, caps_words)
        if self.prefix:
            capitals = self.prefix.match_last_word(output.text, capitals, language)
        if capitals:  # offsets may move, as when ß becomes SS
            output = output.edit_again(capitals)
            labels = LabelMatches(output.text, masks, self.prefix.placed if self.prefix else None)
        target, placed = restore_spans(sentence.text, output, labels)
        for term, span in self.terms.found:
            span = target.to_edited(self.output.to_original(span))
            placed.append(PlacedSpan(term._replace(text=target.text[slice(*span)], kind=Kind.TERM), span))
        warnings = [*sentence.bypass_warnings(), *self.warnings]
        for index in labels.needed:
            if masks[index].protected.kind is not Kind.BREAK and (labels.strays or index not in labels.found):
                warnings.append(SpanWarning("placement_guessed", masks[index].protected.span))
        call = ModelCall(source, source_ids, self.hypothesis, target)
        if self.prefix:
            placed = [PlacedSpan(protected, shift_span(span, len(self.prefix.text))) for protected, span in placed]
            call, placed = self._put_prefix_before(call, self.prefix), [*self.prefix.placed.values(), *placed]
        return SentenceTranslation(sentence.text, call.target.text, placed, [call], warnings)

    def _put_prefix_before(self, call: ModelCall, prefix: TargetPrefix) -> ModelCall:
        """Join the prefix and the rest. They were edited apart, so a token may start in one and end in the other."""
        covered, offsets = self._covered, []
        for index, (start, end) in enumerate(_find_decoded_offsets(self.hypothesis, self.sentence.pair_model)):
            in_prefix = prefix.locate_token(index, (start, end))
            in_rest = shift_span(call.target.to_edited((max(0, start - covered), end - covered)), len(prefix.text))
            if end <= covered:
                offsets.append(in_prefix)
            else:
                offsets.append((in_prefix[0], in_rest[1]) if start < len(prefix.model_text) else in_rest)
        return replace(call, target=Edited(prefix.text + call.target.text), target_offsets=offsets)


def translate_without_model(sentence: PreparedSentence) -> SentenceTranslation:
    """Translate a sentence that has only protected spans and signs. Only its glossary terms change."""
    target = Edited(sentence.text, (Edit(span.start, span.end, span.text) for span in sentence.joined_spans))
    placed = list(map(PlacedSpan, sentence.joined_spans, target.new_spans))
    return SentenceTranslation(sentence.text, target.text, placed, warnings=list(sentence.bypass_warnings()))


def withhold(sentence: PreparedSentence, rubbish: SentenceTranslation) -> SentenceTranslation:
    """Return the sentence itself in place of its translation, with the warnings that say why."""
    codes = [code for code in (*RUBBISH_WARNINGS, "cap_reached") if code in rubbish.warning_codes]
    warnings = [SpanWarning(code, (0, len(sentence.text))) for code in codes]
    return SentenceTranslation(sentence.text, sentence.text, [], rubbish.calls, warnings, is_withheld=True)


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


def _find_decoded_offsets(hypothesis: Hypothesis, pair_model: PairModel) -> list[Span]:
    tokenizer, tokens = pair_model.tokenizer, hypothesis.tokens[len(pair_model.direction.target_prefix) :]
    return tokenizer.target.decoded_offsets([token for token in tokens if token != tokenizer.special.end])


def compute_confidence(hypotheses: Sequence[Hypothesis]) -> float:
    """Return the geometric mean of the probabilities of their tokens, apart from those that were forced."""
    tokens = sum(len(hypothesis.tokens) - hypothesis.forced for hypothesis in hypotheses)
    return round(math.exp(sum(hypothesis.log_probability for hypothesis in hypotheses) / tokens), 4)
