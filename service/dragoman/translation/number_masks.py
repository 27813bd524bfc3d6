"""Protect the numbers that a model has changed, so that a second try only has to copy their labels."""

import re

from dragoman.text.protected import Kind, ProtectedSpan, blank_out, merge_spans
from dragoman.text.quantities import Quantity, find_changed_units, find_quantities, write_number, write_quantity
from dragoman.text.scripts import SPACED
from dragoman.translation.candidate import Candidate
from dragoman.translation.preprocess import PreparedSentence

INSIDE_WORD = re.compile(rf"(?<={SPACED})(?={SPACED})")  # as after the number of "21st"
CHAIN = re.compile(r"(?<![\d.,])\d++(?:[:/–-]\d++)++(?![.,]\d)")  # a date, a time or a range is protected as one


def mask_changed_numbers(candidate: Candidate) -> PreparedSentence | None:
    """Return the sentence with the candidate's changed numbers and units protected, or None if none can be."""
    if not candidate.defects.changed_numbers:
        return None
    sentence, source = candidate.sentence, candidate.model_input.source
    languages, prose = (
        (sentence.pair_model.source, sentence.pair_model.target),
        blank_out(sentence.text, sentence.protected),
    )
    changed = {span for code, span in candidate.warnings if code == "number_changed"}
    changed_units = find_changed_units(*candidate.compared_texts(), languages)
    wrong_units = {source.to_original(quantity.span): wrong for quantity, wrong in changed_units}
    chains, spans = [chain.span() for chain in CHAIN.finditer(prose)], list[ProtectedSpan]()
    for quantity in find_quantities(prose, languages[0]):
        if (wrong := wrong_units.get(quantity.span)) or quantity.number_span in changed:
            chain = next((chain for chain in chains if chain[0] <= quantity.number_span[0] < chain[1]), None)
            start, end = chain or quantity.span
            written = prose[start:end] if chain else _write(prose, quantity, languages, wrong)
            is_free = (not spans or spans[-1].end <= start) and prose[start:end] == sentence.text[start:end]
            if written and is_free and not (INSIDE_WORD.match(prose, start) or INSIDE_WORD.match(prose, end)):
                spans.append(ProtectedSpan(start, end, written, Kind.NUMBER))
    if not spans:
        return None
    masked = sentence.with_protected(merge_spans(sentence.protected, spans))
    return masked if masked.has_words and masked.fits_model else None


def _write(text: str, quantity: Quantity, languages: tuple[str, str], wrong: Quantity | None) -> str:
    """Write a number with its unit if it has one, since a model that changed one of them may change the other."""
    if quantity.units or quantity.powers:
        return write_quantity(text, quantity, languages, wrong)
    return write_number(text[slice(*quantity.span)], languages)
