"""Decode a sentence, and choose among the beam's hypotheses. If the model loses a label, try other kinds of label."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.catalog.model import PairModel
from dragoman.text import casing
from dragoman.text.edits import Edited
from dragoman.text.masks import NAME_LABELS, NUMBER_LABELS, Mask, unused_labels
from dragoman.text.protected import Kind
from dragoman.text.scripts import script_pattern
from dragoman.translation.candidate import Candidate
from dragoman.translation.carriers import Carrier
from dragoman.translation.continuation import decode_from, find_paths
from dragoman.translation.prefix import TargetPrefix
from dragoman.translation.preprocess import ModelInput, PreparedSentence
from dragoman.translation.steps import DecodeRequest, Steps
from dragoman_model.decoding.interface import MAX_BEAM, Hypothesis

MAX_CAPS_RUNS = 4  # so many runs of capitals in one sentence are translated separately


class Decoded(NamedTuple):
    best: Candidate
    hypotheses: list[Hypothesis]
    is_whole_beam: bool = True  # false if the backend has dropped some beams


def decode_until_labels_survive(sentence: PreparedSentence, beam_size: int, prefix: str | None) -> Steps[Decoded]:
    """Try one kind of label after another, until the model writes each label exactly once."""
    result = yield from _decode_first(sentence, beam_size, prefix)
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
        retry = yield from decode(sentence, sentence.encode(masks), beam_size, prefix)
        if not retry.best.defects.label_errors:
            return retry
        if retry.best.defects < result.best.defects:
            result = retry
    # A lost label has often been turned into nonsense, so decode once more without the lost ones.
    best_masks, lost = result.best.model_input.masks, set(result.best.labels.lost)
    masks = [Mask(mask.protected, "") if index in lost else mask for index, mask in enumerate(best_masks)]
    if masks == best_masks or not _fits_model(sentence, masks):
        return result
    return (yield from decode(sentence, sentence.encode(masks), beam_size, prefix))


def _decode_first(sentence: PreparedSentence, beam_size: int, prefix: str | None) -> Steps[Decoded]:
    """Let the backend drop the beams that are far behind, which is faster. They are needed only for a faulty result."""
    if prefix is None and beam_size > 1:
        model, to_decode = _make_request(sentence.pair_model, sentence.model_input.token_ids, beam_size)
        hypotheses = yield DecodeRequest(model, replace(to_decode, may_drop_beams=True))
        decoded = _choose_best(sentence, sentence.model_input, hypotheses)
        gets_wider_beam = decoded.best.defects.is_runaway and beam_size < MAX_BEAM
        if len(hypotheses) >= beam_size or gets_wider_beam or not any(decoded.best.defects):
            return decoded._replace(is_whole_beam=len(hypotheses) >= beam_size)
    return (yield from decode(sentence, sentence.model_input, beam_size, prefix))


def decode(sentence: PreparedSentence, model_input: ModelInput, beam_size: int, prefix: str | None) -> Steps[Decoded]:
    """Run the model once, and choose the likeliest of the hypotheses that have the fewest defects."""
    pair_model, source_ids, prepared = sentence.pair_model, model_input.token_ids, None
    if prefix is None:
        hypotheses = yield _make_request(pair_model, source_ids, beam_size)
    else:
        prepared = TargetPrefix(prefix, sentence, model_input.masks, pair_model)
        [path] = yield from find_paths(pair_model, source_ids, prepared)
        hypotheses = yield from decode_from(pair_model, source_ids, prepared, path, beam_size)
    return _choose_best(sentence, model_input, hypotheses, prepared)


def _choose_best(
    sentence: PreparedSentence,
    model_input: ModelInput,
    hypotheses: list[Hypothesis],
    prefix: TargetPrefix | None = None,
) -> Decoded:
    candidates: list[Candidate] = []
    for hypothesis in hypotheses:
        candidates.append(Candidate(sentence, model_input, hypothesis, prefix))
        if not any(candidates[-1].defects):
            return Decoded(candidates[-1], hypotheses)
    return Decoded(min(candidates, key=lambda candidate: candidate.defects), hypotheses)


def decode_in_carrier(candidate: Candidate, carrier: Carrier, beam_size: int) -> Steps[Decoded | None]:
    """Decode a candidate's source again inside a carrier. Return None if no translation can be cut out of that."""
    pair_model = candidate.sentence.pair_model
    source_ids = pair_model.tokenizer.encode_source(carrier.text, pair_model.direction)
    if len(source_ids) > pair_model.max_length:
        return None
    carried = yield _make_request(pair_model, source_ids, beam_size)
    hypotheses = [bare for hypothesis in carried if (bare := carrier.cut_out(hypothesis, pair_model))]
    candidates = [Candidate(candidate.sentence, candidate.model_input, hypothesis) for hypothesis in hypotheses]
    best = min(candidates, key=lambda other: (other.defects, other.is_doubtful), default=None)
    return Decoded(best, hypotheses) if best else None


def _add_transliterations(masks: Sequence[Mask], pair_model: PairModel) -> Steps[list[Mask]]:
    """Ask the model how it writes each name in the target's script, so that the name can be found in its output."""
    result = []
    for mask in masks:
        spelling = (yield from _translate_phrase(mask.label, pair_model)) if mask.label else ""
        result.append(replace(mask, other_spellings=(spelling,)) if len(spelling) > 1 else mask)
    return result


def translate_caps_runs(best: Candidate) -> Steps[str]:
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
