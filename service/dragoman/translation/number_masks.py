"""Protect the numbers that a model has changed, so that a second try only has to copy their labels."""

import re

from dragoman.text.protected import Kind, ProtectedSpan, merge_spans
from dragoman.text.quantities import Quantity, find_quantities, write_number, write_quantity
from dragoman.text.scripts import SPACED
from dragoman.translation.postprocess import Candidate
from dragoman.translation.preprocess import PreparedSentence

INSIDE_WORD = re.compile(rf"(?<={SPACED})(?={SPACED})")


def mask_changed_numbers(candidate: Candidate) -> PreparedSentence | None:
    """Return the sentence with the candidate's changed numbers and units protected, or None if none can be."""
    if not candidate.defects.changed_numbers:
        return None
    sentence, pair_model = candidate.sentence, candidate.sentence.pair_model
    changed = {span for code, span in candidate.warnings if code == "number_changed"}
    spans: list[ProtectedSpan] = []
    for quantity in find_quantities(sentence.prose, pair_model.source):
        wrong = candidate.wrong_units.get(quantity.span)
        is_free = not spans or spans[-1].end <= quantity.span[0]
        if is_free and (wrong or quantity.number_span in changed) and (span := _protect(sentence, quantity, wrong)):
            spans.append(span)
    if not spans:
        return None
    masked = sentence.with_protected(merge_spans(sentence.protected, spans))
    return masked if masked.has_words and len(masked.model_input.token_ids) <= pair_model.max_length else None


def _protect(sentence: PreparedSentence, quantity: Quantity, wrong: Quantity | None) -> ProtectedSpan | None:
    """Protect a number with its unit if it has one, since a model that changed one of them may change the other."""
    text, languages = sentence.text, (sentence.pair_model.source, sentence.pair_model.target)
    (start, end), has_unit = quantity.span, bool(quantity.units or quantity.powers)
    if INSIDE_WORD.match(text, start) or INSIDE_WORD.match(text, end) or text[start:end] != sentence.prose[start:end]:
        return None  # it is a part of a word, as in "21st", or a protected span lies inside it
    written = write_quantity(text, quantity, languages, wrong) if has_unit else write_number(text[start:end], languages)
    return ProtectedSpan(start, end, written, Kind.NUMBER) if written else None
