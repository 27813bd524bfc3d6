"""One sentence's way through its models, with a second try where the first is seen to have failed.

These are generators: they yield each question for a model, and are sent its answer. So the steps read in order here,
while the engine batches every question with everybody else's. Most sentences ask once.
"""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from dragoman.catalog.model import PairModel
from dragoman.text import casing
from dragoman.text.edits import Edited
from dragoman.text.masks import NAMES, NUMBERS, Mask, unused
from dragoman.text.protected import Kind, ProtectedSpan
from dragoman.text.scripts import letters_of
from dragoman.translation.postprocess import Candidate, SentenceTranslation, put_together, without_model
from dragoman.translation.preprocess import PreparedSentence
from dragoman_model.decoding.interface import MAX_BEAM, Hypothesis, Sentence, length_cap

FEWEST_TO_CUT = 12  # tokens
MOST_SHOUTED_RUNS = 4  # to look up in one sentence
ON_SECOND_LEG = {Kind.FOREIGN: Kind.VALUE, Kind.COMMAND: Kind.VALUE}  # the first has judged them


class DecodeRequest(NamedTuple):
    model: str
    sentence: Sentence


T = TypeVar("T")
Steps = Generator[DecodeRequest, list[Hypothesis], T]


@dataclass(frozen=True)
class Search:
    beam_size: int
    may_cut: bool
    wants_alternatives: bool = False


def translate(
    reading: PreparedSentence, later_legs: Sequence[PairModel], search: Search
) -> Steps[list[SentenceTranslation]]:
    """A rendering for each leg. What the first has kept, the second keeps too."""
    renderings = [(yield from _render(reading, search))]
    for leg in later_legs:
        text = renderings[-1].text
        kept = [
            ProtectedSpan(*span, each.text, ON_SECOND_LEG.get(each.kind, each.kind))
            for each, span in renderings[-1].placed
        ]
        reading = PreparedSentence(text, leg.with_own_spans(text, kept), leg)
        pieces = list(reading.fitted(is_sentence=search.may_cut))
        steps = _render(reading, search) if pieces == [(0, reading)] else _render_pieces(reading, pieces, search)
        renderings.append((yield from steps))
    return renderings


def _render(reading: PreparedSentence, search: Search) -> Steps[SentenceTranslation]:
    if not reading.has_words:
        return without_model(reading)
    best, hypotheses = yield from _with_masks_kept(reading, search.beam_size)
    if best.runs_away and search.beam_size < MAX_BEAM:
        wider = yield from _ask(reading, best.masks, MAX_BEAM)
        best, hypotheses = wider if wider[0].demerits < best.demerits else (best, hypotheses)
    if (best.runs_away or best.is_partial) and search.may_cut and len(best.read) >= FEWEST_TO_CUT:
        halves = reading.pieces(2 * (len(best.read) - len(reading.leg.direction.prefix)) // 3)
        cut = yield from _render_pieces(reading, halves, Search(search.beam_size, may_cut=False))
        if cut.codes.isdisjoint(("repetition", "cap_reached", "likely_omission", "empty_translation", "untranslated")):
            return cut
    shouted_words = yield from _shouted_words(best)
    rendering = best.rendering(shouted_words)
    if search.wants_alternatives:
        others = [Candidate(reading, best.masks, best.source, best.read, each) for each in hypotheses]
        # An alternative has no warnings of its own, so one that would need any is left out.
        sound = [other.rendering(shouted_words) for other in others if not any(other.demerits)]
        rendering.alternatives.extend(each for each in sound if each.codes - {"low_confidence"} <= rendering.codes)
    return rendering


def _render_pieces(
    reading: PreparedSentence, pieces: Iterable[tuple[int, PreparedSentence]], search: Search
) -> Steps[SentenceTranslation]:
    rendered = []
    for start, piece in pieces:
        rendered.append((start, (yield from _render(piece, search))))
    return put_together(reading, rendered)


def _with_masks_kept(reading: PreparedSentence, beam_size: int) -> Steps[tuple[Candidate, list[Hypothesis]]]:
    """Tries one kind of label after another, until the model writes each once."""
    result = yield from _ask(reading, reading.masks, beam_size)
    if not result[0].seen.errors:
        return result
    has_counts = any(mask.label.isdecimal() for mask in reading.masks)
    for choices in (NUMBERS, NAMES) if has_counts else (NAMES, NUMBERS):
        masks = reading.labelled(unused(choices, reading.text))
        if _unlabelled(masks) > _unlabelled(reading.masks) or not _fits(reading, masks):
            continue
        if choices is NAMES and not letters_of(reading.leg.target).match(NAMES[0]):
            masks = yield from _as_written(masks, reading.leg)
        other = yield from _ask(reading, masks, beam_size)
        if not other[0].seen.errors:
            return other
        result = other if other[0].demerits < result[0].demerits else result
    # A label that is lost has often become nonsense, so the model is asked once more without those.
    best = result[0]
    masks = [mask if number in best.seen.found else Mask(mask.kept, "") for number, mask in enumerate(best.masks)]
    if masks == best.masks or not _fits(reading, masks):
        return result
    return (yield from _ask(reading, masks, beam_size))


def _ask(reading: PreparedSentence, masks: Sequence[Mask], beam_size: int) -> Steps[tuple[Candidate, list[Hypothesis]]]:
    """The likeliest of the hypotheses with the fewest demerits, and all of them."""
    source, read = reading.first if masks is reading.masks else reading.masked(masks)
    hypotheses = yield _question(reading.leg, read, beam_size)
    candidates: list[Candidate] = []
    for hypothesis in hypotheses:
        candidates.append(Candidate(reading, masks, source, read, hypothesis))
        if not any(candidates[-1].demerits):
            break
    return min(candidates, key=lambda candidate: candidate.demerits), hypotheses


def _as_written(masks: Sequence[Mask], leg: PairModel) -> Steps[list[Mask]]:
    """With each name as the model writes it in the target's script."""
    result = []
    for mask in masks:
        written = (yield from _alone(mask.label, leg)) if mask.label else ""
        result.append(replace(mask, written=(written,)) if len(written) > 1 else mask)
    return result


def _shouted_words(best: Candidate) -> Steps[str]:
    """The translations of the words that were shouted in an otherwise calm sentence."""
    reading, words = best.reading, []
    if reading.shouted_runs and any(
        map(str.islower, letters_of(reading.leg.target).findall(best.written.text.lower()))
    ):
        written, read = casing.acronyms(best.written.text), casing.acronyms(reading.text)
        for start, end in reading.shouted_runs[:MOST_SHOUTED_RUNS]:
            run = reading.text[start:end]
            if not (casing.may_be_acronym(run) and (run in written or written - read)):
                words.append(
                    (yield from _alone(best.source.text[slice(*best.source.forward((start, end)))], reading.leg))
                )
    return " ".join(words)


def _alone(words: str, leg: PairModel) -> Steps[str]:
    read = leg.tokenizer.encode_source(words.lower() if words.isupper() else words, leg.direction)[: leg.max_length]
    hypotheses = yield _question(leg, read, 1)
    written = leg.tokenizer.decode_target(hypotheses[0].tokens)
    return Edited(written, (repair.edit for repair in leg.speller.repairs(written, words))).text.strip(".!?。！？ ")


def _question(leg: PairModel, read: list[int], beam_size: int) -> DecodeRequest:
    direction = f"{leg.direction.source}:{leg.direction.target}"
    return DecodeRequest(leg.model.name, Sentence(read, beam_size, length_cap(len(read), leg.max_length), direction))


def _unlabelled(masks: Iterable[Mask]) -> int:
    return sum(not mask.label and mask.kept.kind is not Kind.BREAK for mask in masks)


def _fits(reading: PreparedSentence, masks: Sequence[Mask]) -> bool:
    return len(reading.masked(masks)[1]) <= reading.leg.max_length
