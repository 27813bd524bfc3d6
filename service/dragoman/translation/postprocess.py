"""What a model wrote for a sentence, made into its translation: spelled out, checked, shouted and unmasked."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from dragoman.text import casing, checks
from dragoman.text.edits import Edit, Edited, Span, shifted
from dragoman.text.masks import Mask, Placed, Sightings, restored
from dragoman.text.protected import Kind
from dragoman.text.sentences import sentence_separator
from dragoman.text.warnings import SpanWarning, WarningCode
from dragoman.translation.preprocess import PreparedSentence
from dragoman_model.decoding.interface import Hypothesis

LOW_CONFIDENCE = 0.35


@dataclass(frozen=True)
class ModelCall:
    """One run of a model over a stretch of the sentence."""

    source: Edited  # from that stretch to what the model read
    read: list[int]
    hypothesis: Hypothesis
    target: Edited  # from what the model wrote to its translation
    source_start: int = 0
    target_start: int = 0
    written_offsets: Sequence[Span] = ()  # of the tokens, if the caller wrote the translation


@dataclass(frozen=True)
class SentenceTranslation:
    source: str
    text: str
    placed: list[Placed]
    passes: list[ModelCall] = field(default_factory=list)
    faults: list[SpanWarning] = field(default_factory=list)
    alternatives: list["SentenceTranslation"] = field(default_factory=list)

    @property
    def codes(self) -> set[WarningCode]:
        return {fault.code for fault in self.faults}


class Candidate:
    """A hypothesis, and what is wrong with it."""

    def __init__(
        self, reading: PreparedSentence, masks: Sequence[Mask], source: Edited, read: list[int], hypothesis: Hypothesis
    ) -> None:
        self.reading, self.masks, self.source, self.read, self.hypothesis = reading, masks, source, read, hypothesis
        leg, whole = reading.leg, (0, len(reading.text))
        written = leg.tokenizer.decode_target(hypothesis.tokens)
        repairs = list(leg.speller.repairs(written, reading.text))
        self.written = Edited(written, (repair.edit for repair in repairs))
        self.seen = Sightings(self.written.text, masks)
        prose = Sightings(source.text, masks).blanked(source.text), self.seen.blanked(self.written.text)
        found: dict[WarningCode, bool] = {
            "cap_reached": hypothesis.capped,
            "unwritable_character": not all(repair.is_sure for repair in repairs),
            "unreadable_source": leg.tokenizer.source.unknown_id in read,
            "low_confidence": confidence([hypothesis]) < LOW_CONFIDENCE,
        }
        self.faults = [
            SpanWarning(code, source.back(span))
            for code, span in checks.check_translation(*prose, (leg.source, leg.target))
        ]
        self.faults += [SpanWarning(code, whole) for code, is_found in found.items() if is_found]
        codes = [fault.code for fault in self.faults]
        self.runs_away = "repetition" in codes or hypothesis.capped
        self.is_partial = "likely_omission" in codes or "untranslated" in codes
        # What another hypothesis can be seen to have mended. One that is a little longer or less of a copy has not.
        self.demerits = (self.runs_away, "empty_translation" in codes, self.seen.errors, codes.count("number_changed"))

    def rendering(self, shouted_words: str = "") -> SentenceTranslation:
        reading, written, seen = self.reading, self.written, self.seen
        if reading.is_shouted or shouted_words:
            shout = casing.shouted if reading.is_shouted else casing.shouted_in_part
            written = written.then(shout(written.text, reading.leg.target, shouted_words or reading.prose))
            seen = Sightings(written.text, self.masks)
        target, placed = restored(reading.text, written, seen)
        guessed = [
            SpanWarning("placement_guessed", mask.kept[:2])
            for number, mask in enumerate(self.masks)
            if mask.kept.kind is not Kind.BREAK and (seen.strays or number not in seen.found)
        ]
        passes = [ModelCall(self.source, self.read, self.hypothesis, target)]
        return SentenceTranslation(
            reading.text, target.text, placed, passes, [*reading.faults(), *self.faults, *guessed]
        )


def without_model(reading: PreparedSentence) -> SentenceTranslation:
    """For a sentence that is all kept spans and signs."""
    target = Edited(reading.text, (Edit(*span[:3]) for span in reading.spans))
    placed = list(map(Placed, reading.spans, target.written))
    return SentenceTranslation(reading.text, target.text, placed, faults=list(reading.faults()))


def put_together(reading: PreparedSentence, pieces: Iterable[tuple[int, SentenceTranslation]]) -> SentenceTranslation:
    """The renderings of a sentence's pieces as one, with what lay between the pieces."""
    whole, source, done = SentenceTranslation(reading.text, "", []), reading.text, 0
    text, languages = "", (reading.leg.source, reading.leg.target)
    for start, piece in pieces:
        gap = source[done:start]
        text += sentence_separator(gap, languages, source[done - 1], text, piece.text) if done else gap
        whole.placed.extend(Placed(kept.shifted(start), shifted(span, len(text))) for kept, span in piece.placed)
        whole.faults.extend(SpanWarning(code, shifted(span, start)) for code, span in piece.faults)
        whole.passes.extend(
            replace(each, source_start=each.source_start + start, target_start=each.target_start + len(text))
            for each in piece.passes
        )
        text, done = text + piece.text, start + len(piece.source)
    return replace(whole, text=text + source[done:])


def confidence(hypotheses: Sequence[Hypothesis]) -> float:
    tokens = sum(len(hypothesis.tokens) for hypothesis in hypotheses)
    return round(math.exp(sum(hypothesis.log_probability for hypothesis in hypotheses) / tokens), 4)
