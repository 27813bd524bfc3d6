"""Get a glossary's terms into a translation with as little force as works, so that the grammar around them is right.

The model first reads the sentence as it is. A term that it does not use is then written into the source, where the
model can see its gender and copy it. Only if that fails too is the term masked, like a placeholder.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.text.edits import Edit, Edited, Span, spans_overlap
from dragoman.text.inflection import compile_term_pattern
from dragoman.text.protected import Kind, ProtectedSpan, find_protected_spans
from dragoman.text.scripts import compile_whole_words
from dragoman.translation.preprocess import ModelInput, PreparedSentence, spell_for_source
from dragoman_model.alignment.links import Weights, unpack_text_attention
from dragoman_model.decoding.interface import Hypothesis

MIN_ATTENTION_SHARE = 0.5  # a word translates a term if it attends to it this much, relative to any other source token
MAX_OPEN_WORDS = 12  # a model never writes a longer term exactly, so it is masked at once


class TermMatches(NamedTuple):
    found: list[tuple[ProtectedSpan, Span]]  # each term, and where it is in the model's output, with its ending
    missing: list[ProtectedSpan]


def unmask_terms(sentence: PreparedSentence) -> PreparedSentence:
    """Return the sentence with the terms that the model can read left open to it."""

    def unmask(term: ProtectedSpan) -> ProtectedSpan:
        words = sentence.text[term.start : term.end]
        # The model would not write a term in capitals, as for "Close the TICKET".
        is_stressed = (
            term.text.isupper() and not term.lemma.isupper() and words != term.text and not sentence.is_all_caps
        )
        is_ordinary = not is_stressed and len(words.split()) <= MAX_OPEN_WORDS and _can_read(sentence, words)
        return term._replace(kind=Kind.OPEN_TERM) if is_ordinary else term

    if not sentence.has_words or all(span.kind is not Kind.TERM for span in sentence.protected):
        return sentence
    unmasked = sentence.with_protected(
        [unmask(span) if span.kind is Kind.TERM else span for span in sentence.protected]
    )
    return unmasked if unmasked.fits_model else sentence


def press_terms(sentence: PreparedSentence, missing: Collection[ProtectedSpan]) -> PreparedSentence:
    """Return the sentence with each missing term written into it, or masked if that has been tried or cannot be."""

    def press(term: ProtectedSpan) -> ProtectedSpan:
        spelling = spell_for_source(term, sentence.pair_model.source)
        is_new = term.kind is Kind.OPEN_TERM and spelling != sentence.text[term.start : term.end]
        return term._replace(kind=Kind.WRITTEN_TERM if is_new and _can_read(sentence, spelling) else Kind.TERM)

    pressed = sentence.with_protected([press(span) if span in missing else span for span in sentence.protected])
    if pressed.fits_model:
        return pressed
    terms = sentence.unmasked_terms
    return sentence.with_protected(
        [span._replace(kind=Kind.TERM) if span in terms else span for span in sentence.protected]
    )


def correct_plurals(matches: TermMatches, output: str, language: str) -> Iterator[Edit]:
    """Give a plural term its regular form where the model has made one up, as "Vorgangs" for "Vorgänge"."""
    for term, (start, end) in sorted(matches.found, key=lambda found: found[1]):
        written, plural = output[start:end].split(), term.text.split()
        if not term.is_plural or len(written) != len(plural) or term.text == term.lemma:
            continue
        words = [
            # A word that does not change in the plural, or has a case ending on top of that, stays as it was written.
            right if right != singular and _is_other_form(word, singular, right, language) else word
            for word, singular, right in zip(written, term.lemma.split(), plural, strict=True)
        ]
        if words != written:
            text = " ".join(words)
            yield Edit(start, end, text[0].upper() + text[1:] if output[start].isupper() else text)


def _is_other_form(word: str, singular: str, plural: str, language: str) -> bool:
    is_inflected = compile_term_pattern((singular,), language, in_compounds=False).fullmatch(word)
    return bool(is_inflected) and not word.lower().startswith(plural.lower())


def match_terms(
    sentence: PreparedSentence, model_input: ModelInput, hypothesis: Hypothesis, output: Edited
) -> TermMatches:
    """Find each unmasked term in the output. It counts only where it translates the term, and not another word."""
    matches, taken = TermMatches([], []), list[Span]()
    for term in sentence.unmasked_terms:
        spans = [span for span in _find_uses(sentence, term, output.text) if span not in taken]
        if spans and sentence.pair_model.thresholds.trusts_grounding:
            shares = _measure_attention(sentence, model_input, hypothesis, term, list(map(output.to_original, spans)))
            spans = [spans[int(shares.argmax())]] if shares.max() >= MIN_ATTENTION_SHARE else []
        if spans:
            taken.append(spans[0])
            matches.found.append((term, spans[0]))
        else:
            matches.missing.append(term)
    return matches


def _find_uses(sentence: PreparedSentence, term: ProtectedSpan, output: str) -> Iterator[Span]:
    """Yield where the output has the term, with at least the capitals that it has in the glossary."""
    if not term.lemma:  # it is mapped to itself
        pattern = compile_whole_words(term.text, ignore_case=sentence.is_all_caps)
        yield from (found.span() for found in pattern.finditer(output))
        return
    # A longer word of the model's own choice may mean something else. One that it built from the written term does not.
    forms, is_written = (term.lemma, term.text), term.kind is Kind.WRITTEN_TERM
    for found in compile_term_pattern(forms, sentence.pair_model.target, in_compounds=is_written).finditer(output):
        if sentence.is_all_caps or sum(map(str.isupper, found[0])) >= sum(map(str.isupper, term.lemma)):
            yield found.span()


def _measure_attention(
    sentence: PreparedSentence, model_input: ModelInput, hypothesis: Hypothesis, term: ProtectedSpan, spans: list[Span]
) -> Weights:
    """Return how much each span of the decoded text attends to the term, relative to any other source token."""
    tokenizer, direction, source = sentence.pair_model.tokenizer, sentence.pair_model.direction, model_input.source
    offsets = tokenizer.target.decoded_offsets(hypothesis.tokens[len(direction.target_prefix) : -1])
    attention = unpack_text_attention(hypothesis.attention, len(model_input.token_ids), len(offsets), direction)
    in_term = _overlap(tokenizer.source.offsets(source.text), source.to_edited(term.span))
    on_term, on_others = attention[:, in_term].sum(1), attention[:, ~in_term].max(1, initial=1e-6)
    # In a compound, only some of the tokens translate the term, so the best one counts.
    by_token = on_term / on_others
    return np.array([by_token[_overlap(offsets, span)].max(initial=0) for span in spans])


def _overlap(spans: list[Span], other: Span) -> NDArray[np.bool_]:
    return np.array([spans_overlap(span, other) for span in spans], bool)


def _can_read(sentence: PreparedSentence, words: str) -> bool:
    return not sentence.pair_model.add_protected_spans(words, find_protected_spans(words))
