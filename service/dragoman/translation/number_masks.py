"""Protect the numbers that a model has changed, so that a second try only has to copy their labels."""

import re

from dragoman.text.protected import Kind, ProtectedSpan, blank_out, merge_spans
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
    prose, spans = blank_out(sentence.text, sentence.protected), list[ProtectedSpan]()
    for quantity in find_quantities(prose, pair_model.source):
        wrong = candidate.wrong_units.get(quantity.span)
        start, end = quantity.span
        is_free = (not spans or spans[-1].end <= start) and prose[start:end] == sentence.text[start:end]
        if is_free and (wrong or quantity.number_span in changed) and (span := _protect(sentence, quantity, wrong)):
            spans.append(span)
    if not spans:
        return None
    masked = sentence.with_protected(merge_spans(sentence.protected, spans))
    return masked if masked.has_words and masked.fits_model else None


def _protect(sentence: PreparedSentence, quantity: Quantity, wrong: Quantity | None) -> ProtectedSpan | None:
    """Protect a number with its unit if it has one, since a model that changed one of them may change the other."""
    text, languages = sentence.text, (sentence.pair_model.source, sentence.pair_model.target)
    (start, end), has_unit = quantity.span, bool(quantity.units or quantity.powers)
    if INSIDE_WORD.match(text, start) or INSIDE_WORD.match(text, end):
        return None  # it is a part of a word, as in "21st"
    written = write_quantity(text, quantity, languages, wrong) if has_unit else write_number(text[start:end], languages)
    return ProtectedSpan(start, end, written, Kind.NUMBER) if written else None
