"""Translate one sentence, and retry if the checks show that the model failed. Most sentences are decoded once.

These functions are generators: they yield a `DecodeRequest`, and are sent its hypotheses. So the steps read in order
here, while the engine batches each request with those of other sentences.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dragoman.catalog.model import PairModel
from dragoman.text import casing
from dragoman.text.edits import Edited
from dragoman.text.masks import NAME_LABELS, NUMBER_LABELS, Mask, unused_labels
from dragoman.text.protected import Kind, ProtectedSpan
from dragoman.text.scripts import script_pattern
from dragoman.translation.continuation import decode_from, find_paths
from dragoman.translation.postprocess import Candidate, SentenceTranslation, join_pieces, translate_without_model
from dragoman.translation.prefix import TargetPrefix, UnwritableError, refuse_prefix
from dragoman.translation.preprocess import ModelInput, PreparedSentence, SentencePart
from dragoman.translation.steps import DecodeRequest, Steps
from dragoman_model.decoding.interface import MAX_BEAM, Hypothesis

MIN_TOKENS_TO_CUT = 12
MAX_CAPS_RUNS = 4  # so many runs of capitals in one sentence are translated separately
FAILED_CUT_WARNINGS = ("repetition", "cap_reached", "likely_omission", "empty_translation", "untranslated")
KINDS_AFTER_PIVOT = {Kind.FOREIGN: Kind.VALUE, Kind.TASK_PREFIX: Kind.VALUE}  # so that none is warned of twice

SPARE_PATHS = 4  # beyond one for each alternative, since some lead to the same word or to a faulty translation
NEXT_WORD = re.compile(r"\s*(\w+|\S?)")


class Decoded(NamedTuple):
    best: Candidate
    hypotheses: list[Hypothesis]  # the whole beam


@dataclass(frozen=True)
class SearchOptions:
    beam_size: int
    may_cut: bool
    alternatives: int = 0
    trailer: str = ""  # what is copied from the source after the translation, which a prefix may hold too


def translate(
    sentence: PreparedSentence, later_models: Sequence[PairModel], options: SearchOptions, prefix: str | None = None
) -> Steps[list[SentenceTranslation]]:
    """Return the sentence's translation by each model in turn. Spans stay protected through a pivot language.

    A prefix is for the last model.
    """
    if prefix is not None and not later_models:
        return [(yield from _translate_with_prefix(sentence, options, prefix))]
    translations = [(yield from _translate_with_retries(sentence, options))]
    for pair_model in later_models:
        pivot = translations[-1]
        protected = [
            ProtectedSpan(*target_span, span.text, KINDS_AFTER_PIVOT.get(span.kind, span.kind))
            for span, target_span in pivot.placed
        ]
        sentence = PreparedSentence(pivot.text, pair_model.add_protected_spans(pivot.text, protected), pair_model)
        pieces = list(sentence.cut_to_fit(may_split=options.may_cut))
        if prefix is not None:
            check_single_piece(len(pieces))
            translations.append((yield from _translate_with_prefix(sentence, options, prefix)))
        elif pieces == [(0, sentence)]:
            translations.append((yield from _translate_with_retries(sentence, options)))
        else:
            translations.append((yield from _translate_pieces(sentence, pieces, options)))
    return translations


def check_single_piece(pieces: int) -> None:
    if pieces > 1:
        raise refuse_prefix("needs a text that the model can read at once. Send one sentence at a time")


def _translate_with_prefix(
    sentence: PreparedSentence, options: SearchOptions, prefix: str
) -> Steps[SentenceTranslation]:
    """Return the model's own translation if it begins with the prefix, since nothing beats that. Else force it."""
    translation = yield from _translate_with_retries(sentence, replace(options, alternatives=0))
    if not (translation.text + options.trailer).startswith(prefix):
        if not sentence.has_words:
            raise refuse_prefix("cannot be followed, since the text has no words to translate. Leave it out")
        translation = yield from _translate_with_retries(sentence, replace(options, alternatives=0), prefix)
    can_go_on = sentence.has_words and translation.text.startswith(prefix)
    if options.alternatives and can_go_on and translation.warning_codes.isdisjoint(("repetition", "cap_reached")):
        translation.alternatives.extend((yield from _find_other_ways_on(sentence, options, prefix, translation)))
    return translation


def _find_other_ways_on(
    sentence: PreparedSentence, options: SearchOptions, prefix: str, best: SentenceTranslation
) -> Steps[list[SentenceTranslation]]:
    """Return translations that begin with the prefix, and each have another word after it. The likeliest is first."""
    pair_model, model_input = sentence.pair_model, sentence.model_input
    try:
        prepared = TargetPrefix(prefix, sentence, model_input.masks, pair_model)
    except UnwritableError:  # the model's own translation has that character, by another way
        return []
    count, ids = options.alternatives + 1 + SPARE_PATHS, model_input.token_ids
    by_next_word = {_find_next_word(best.text, prefix): best}
    for path in (yield from find_paths(pair_model, ids, prepared, count, go_beyond=True)):
        hypotheses = yield from decode_from(pair_model, ids, prepared, path, options.beam_size)
        candidates = [Candidate(sentence, model_input, hypothesis, prepared) for hypothesis in hypotheses]
        caps_words = yield from _translate_caps_runs(candidates[0])
        if other := next(_finish_faultless(candidates, best, caps_words), None):
            by_next_word.setdefault(_find_next_word(other.text, prefix), other)
        if len(by_next_word) > options.alternatives:
            break
    return list(by_next_word.values())[1:]


def _find_next_word(text: str, prefix: str) -> str:
    return "".join(NEXT_WORD.findall(text, len(prefix))[:1])


def _finish_faultless(
    candidates: Iterable[Candidate], best: SentenceTranslation, caps_words: str
) -> Iterator[SentenceTranslation]:
    """An alternative carries no warnings of its own, so one that would need any is left out."""
    others = (candidate.finish(caps_words) for candidate in candidates if not any(candidate.defects))
    return (other for other in others if other.warning_codes <= best.warning_codes | {"low_confidence"})


def _translate_with_retries(
    sentence: PreparedSentence, options: SearchOptions, prefix: str | None = None
) -> Steps[SentenceTranslation]:
    """Decode the sentence. If it loops, try a wider beam. If it still loops or is incomplete, try it in two parts."""
    if not sentence.has_words:
        return translate_without_model(sentence)
    best, hypotheses = yield from _decode_until_labels_survive(sentence, options.beam_size, prefix)
    if best.defects.is_runaway and options.beam_size < MAX_BEAM:
        wider = yield from _decode(sentence, best.model_input, MAX_BEAM, prefix)
        if wider.best.defects < best.defects:
            best, hypotheses = wider
    tokens = len(best.model_input.token_ids)
    if (best.defects.is_runaway or best.is_partial) and options.may_cut and tokens >= MIN_TOKENS_TO_CUT:
        parts = sentence.cut(2 * (tokens - len(sentence.pair_model.direction.prefix)) // 3)
        in_parts = yield from _translate_pieces(sentence, parts, SearchOptions(options.beam_size, may_cut=False))
        if in_parts.warning_codes.isdisjoint(FAILED_CUT_WARNINGS):
            return in_parts
    caps_words = yield from _translate_caps_runs(best)
    translation = best.finish(caps_words)
    if options.alternatives:
        candidates = (Candidate(sentence, best.model_input, hypothesis) for hypothesis in hypotheses)
        translation.alternatives.extend(_finish_faultless(candidates, translation, caps_words))
    return translation


def _translate_pieces(
    sentence: PreparedSentence, pieces: Iterable[SentencePart], options: SearchOptions
) -> Steps[SentenceTranslation]:
    translated = []
    for start, piece in pieces:
        translated.append((start, (yield from _translate_with_retries(piece, options))))
    return join_pieces(sentence, translated)


def _decode_until_labels_survive(sentence: PreparedSentence, beam_size: int, prefix: str | None) -> Steps[Decoded]:
    """Try one kind of label after another, until the model writes each label exactly once."""
    result = yield from _decode(sentence, sentence.model_input, beam_size, prefix)
    if not result.best.defects.label_errors:
        return result
    pair_model, first_masks = sentence.pair_model, sentence.model_input.masks
    has_counts = any(mask.label.isdecimal() for mask in first_masks)
    for labels in (NUMBER_LABELS, NAME_LABELS) if has_counts else (NAME_LABELS, NUMBER_LABELS):
        masks = sentence.make_masks(unused_labels(labels, sentence.text))
        if _count_unlabelled(masks) > _count_unlabelled(first_masks) or not _fits_model(sentence, masks):
            continue
        if labels is NAME_LABELS and not script_pattern(pair_model.target).match(NAME_LABELS[0]):
            masks = yield from _add_transliterations(masks, pair_model)
        retry = yield from _decode(sentence, sentence.encode(masks), beam_size, prefix)
        if not retry.best.defects.label_errors:
            return retry
        if retry.best.defects < result.best.defects:
            result = retry
    # A lost label has often been turned into nonsense, so decode once more without the lost ones.
    best_masks, lost = result.best.model_input.masks, set(result.best.labels.lost)
    masks = [Mask(mask.protected, "") if index in lost else mask for index, mask in enumerate(best_masks)]
    if masks == best_masks or not _fits_model(sentence, masks):
        return result
    return (yield from _decode(sentence, sentence.encode(masks), beam_size, prefix))


def _decode(sentence: PreparedSentence, model_input: ModelInput, beam_size: int, prefix: str | None) -> Steps[Decoded]:
    """Run the model once, and choose the likeliest of the hypotheses that have the fewest defects."""
    pair_model, source_ids, prepared = sentence.pair_model, model_input.token_ids, None
    if prefix is None:
        hypotheses = yield _make_request(pair_model, source_ids, beam_size)
    else:
        prepared = TargetPrefix(prefix, sentence, model_input.masks, pair_model)
        [path] = yield from find_paths(pair_model, source_ids, prepared)
        hypotheses = yield from decode_from(pair_model, source_ids, prepared, path, beam_size)
    candidates: list[Candidate] = []
    for hypothesis in hypotheses:
        candidates.append(Candidate(sentence, model_input, hypothesis, prepared))
        if not any(candidates[-1].defects):
            break
    return Decoded(min(candidates, key=lambda candidate: candidate.defects), hypotheses)


def _add_transliterations(masks: Sequence[Mask], pair_model: PairModel) -> Steps[list[Mask]]:
    """Ask the model how it writes each name in the target's script, so that the name can be found in its output."""
    result = []
    for mask in masks:
        spelling = (yield from _translate_phrase(mask.label, pair_model)) if mask.label else ""
        result.append(replace(mask, other_spellings=(spelling,)) if len(spelling) > 1 else mask)
    return result


def _translate_caps_runs(best: Candidate) -> Steps[str]:
    """Translate each run of capitals by itself, to learn which words to put in capitals: NICHT for "Do NOT go"."""
    sentence, source, pair_model = best.sentence, best.model_input.source, best.sentence.pair_model
    if not sentence.caps_runs:
        return ""
    if not any(map(str.islower, script_pattern(pair_model.target).findall(best.output.text.lower()))):
        return ""  # the target's script has no capitals
    in_source, in_output, phrases = casing.find_acronyms(sentence.text), casing.find_acronyms(best.output.text), []
    for start, end in sentence.caps_runs[:MAX_CAPS_RUNS]:
        run = sentence.text[start:end]
        if casing.may_be_acronym(run) and (run in in_output or in_output - in_source):
            continue  # the model has copied it as an acronym, or translated it as one
        phrases.append((yield from _translate_phrase(source.text[slice(*source.to_edited((start, end)))], pair_model)))
    return " ".join(phrases)


def _translate_phrase(phrase: str, pair_model: PairModel) -> Steps[str]:
    """Translate a few words greedily, with no masks and no checks."""
    token_ids = pair_model.tokenizer.encode_source(phrase.lower() if phrase.isupper() else phrase, pair_model.direction)
    hypotheses = yield _make_request(pair_model, token_ids[: pair_model.max_length], beam_size=1)
    output = pair_model.tokenizer.decode_target(hypotheses[0].tokens)
    repaired = Edited(output, (repair.edit for repair in pair_model.repairer.find_repairs(output, phrase)))
    return repaired.text.strip(".!?。！？ ")


def _make_request(pair_model: PairModel, token_ids: list[int], beam_size: int) -> DecodeRequest:
    sentence = pair_model.direction.make_sentence(token_ids, beam_size, pair_model.max_length)
    return DecodeRequest(pair_model.model.name, sentence)


def _count_unlabelled(masks: Iterable[Mask]) -> int:
    return sum(not mask.label and mask.protected.kind is not Kind.BREAK for mask in masks)


def _fits_model(sentence: PreparedSentence, masks: Sequence[Mask]) -> bool:
    return len(sentence.encode(masks).token_ids) <= sentence.pair_model.max_length
