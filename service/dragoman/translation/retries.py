"""Translate a sentence with one model, and try again if the checks show that it failed. Most are decoded once."""

from collections.abc import Iterable
from dataclasses import dataclass

from dragoman.translation.candidate import Candidate
from dragoman.translation.carriers import list_carriers
from dragoman.translation.decoding import (
    Decoded,
    decode,
    decode_in_carrier,
    decode_until_labels_survive,
    translate_caps_runs,
)
from dragoman.translation.finishing import finish, finish_faultless
from dragoman.translation.number_masks import mask_changed_numbers
from dragoman.translation.postprocess import (
    RUBBISH_WARNINGS,
    SentenceTranslation,
    join_pieces,
    translate_without_model,
)
from dragoman.translation.preprocess import PreparedSentence, SentencePart
from dragoman.translation.steps import Steps
from dragoman.translation.terms import press_terms
from dragoman_model.decoding.interface import MAX_BEAM

MIN_TOKENS_TO_CUT, MIN_TOKENS_TO_CUT_AGAIN = 12, 64
MAX_TOKENS_TO_DOUBT = 32  # a model has learnt only short sentences by heart
WIDER_BEAMS = (4, MAX_BEAM)  # a beam of 4 ends most loops of a greedy search, at half the cost
MAX_NUMBER_RETRIES = 2  # since mending one number may break another
FAILED_CUT_WARNINGS = (*RUBBISH_WARNINGS, "cap_reached", "cut_short")
PARTIAL_WARNINGS = ("likely_omission", "untranslated")


@dataclass(frozen=True)
class SearchOptions:
    beam_size: int
    may_cut: bool
    alternatives: int = 0
    trailer: str = ""  # what is copied from the source after the translation, which a prefix may hold too


def translate_with_retries(
    sentence: PreparedSentence, options: SearchOptions, prefix: str | None = None
) -> Steps[SentenceTranslation]:
    """Decode the sentence, and give each kind of fault the second try that suits it."""
    if not sentence.has_words:
        return translate_without_model(sentence)
    decoded = yield from _decode_until_sound(sentence, options.beam_size, prefix)
    if options.may_cut and (in_parts := (yield from _retry_in_parts(decoded.best, options.beam_size))):
        return in_parts
    if missing := decoded.best.terms.missing:  # never after a prefix, where all terms are masked
        return (yield from translate_with_retries(press_terms(sentence, missing), options))
    if decoded.best.defects.changed_numbers:
        decoded = yield from _retry_with_numbers_masked(decoded, options.beam_size, prefix)
    best, hypotheses, is_whole_beam = decoded
    caps_words = yield from translate_caps_runs(best)
    translation = finish(best, caps_words)
    if options.alternatives:
        if not is_whole_beam:  # a search of their own, so that asking for them never changes the translation
            hypotheses = (yield from decode(best.sentence, best.model_input, options.beam_size, None)).hypotheses
        candidates = (Candidate(best.sentence, best.model_input, hypothesis) for hypothesis in hypotheses)
        translation.alternatives.extend(finish_faultless(candidates, translation, caps_words))
    return translation


def translate_pieces(
    sentence: PreparedSentence, pieces: Iterable[SentencePart], options: SearchOptions
) -> Steps[SentenceTranslation]:
    translated = []
    for start, piece in pieces:
        translated.append((start, (yield from translate_with_retries(piece, options))))
    return join_pieces(sentence, translated)


def _decode_until_sound(sentence: PreparedSentence, beam_size: int, prefix: str | None) -> Steps[Decoded]:
    """Try a wider beam for a loop. Then try carriers for a loop, an empty result, an invention or a copy."""
    decoded = yield from decode_until_labels_survive(sentence, beam_size, prefix)
    if decoded.best.defects.is_runaway:
        decoded = yield from _retry_with_wider_beams(decoded, beam_size, prefix)
    if prefix is not None or not decoded.best.is_doubtful:
        return decoded
    carriers = list(list_carriers(decoded.best.model_input.source.text, sentence.pair_model))
    if not (decoded.best.defects.is_rubbish or decoded.best.is_copy):  # it is probably right, so spend little on it
        carriers = carriers[:1] if len(decoded.best.model_input.token_ids) <= MAX_TOKENS_TO_DOUBT else []
    for carrier in carriers:
        retry = yield from decode_in_carrier(decoded.best, carrier, beam_size)
        if retry and retry.best.improves_on(decoded.best):
            decoded = retry
            if not retry.best.is_doubtful:
                break
    if carriers:
        decoded.best.warn_unless_confident()
    return decoded


def _retry_with_wider_beams(decoded: Decoded, beam_size: int, prefix: str | None) -> Steps[Decoded]:
    """Widen the beam until a hypothesis has no defect. Return the result with the fewest."""
    for wider_size in WIDER_BEAMS:
        if wider_size > beam_size and any(decoded.best.defects):
            wider = yield from decode(decoded.best.sentence, decoded.best.model_input, wider_size, prefix)
            if wider.best.defects < decoded.best.defects:
                decoded = wider
    return decoded


def _retry_in_parts(failed: Candidate, beam_size: int) -> Steps[SentenceTranslation | None]:
    """If a translation is rubbish or incomplete, cut the sentence at a clause. Return the result if it is better."""
    sentence, tokens = failed.sentence, len(failed.model_input.token_ids)
    if not (failed.defects.is_rubbish or failed.is_partial) or tokens < MIN_TOKENS_TO_CUT:
        return None
    if len(parts := list(sentence.cut_in_two())) < 2:
        return None
    options = SearchOptions(beam_size, may_cut=tokens >= MIN_TOKENS_TO_CUT_AGAIN)
    has_lost_end = any(warning.code == "cut_short" for warning in failed.warnings)
    unacceptable = FAILED_CUT_WARNINGS if has_lost_end else (*FAILED_CUT_WARNINGS, *PARTIAL_WARNINGS)
    translated = []
    for start, part in parts:
        translation = yield from translate_with_retries(part, options)
        if not translation.warning_codes.isdisjoint(unacceptable):
            return None  # and the other part need not be decoded
        translated.append((start, translation))
    return join_pieces(sentence, translated)


def _retry_with_numbers_masked(decoded: Decoded, beam_size: int, prefix: str | None) -> Steps[Decoded]:
    """Hide the numbers that the model changed, with their units, so that they are copied."""
    if prefix and any(map(str.isdigit, prefix)):  # the caller may have written the number, so it must not come twice
        return decoded
    latest = decoded
    for _ in range(MAX_NUMBER_RETRIES):
        if latest.best.defects.is_rubbish or not (masked := mask_changed_numbers(latest.best)):
            break
        latest = yield from decode_until_labels_survive(masked, beam_size, prefix)
        if latest.best.defects < decoded.best.defects and latest.best.is_no_worse_placed_than(decoded.best):
            decoded = latest
    return decoded
