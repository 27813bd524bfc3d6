"""The self-test, which a model takes before it serves a direction.

It finds a model that is broken, as by a wrong vocabulary or language tag. It does not measure quality: the bundled
models pass it, though they often lose a digit.
"""

from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher

from dragoman.catalog.check_sentences import find_names, find_sentences
from dragoman.catalog.model import ServedModel
from dragoman.catalog.pairs import LanguagePair
from dragoman.text.detection import (
    HIGH_PROBABILITY,
    MODERATE_PROBABILITY,
    find_relatives,
    language_probabilities,
)
from dragoman.text.languages import base_language, language_name
from dragoman.text.numbers import find_changed_numbers
from dragoman.text.scripts import latin_length, script_pattern
from dragoman_model.checkpoint import Checkpoint, Direction
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import MAX_BEAM, Capacity, Hypothesis, Sentence, most_blocks

Decode = Callable[[list[Sentence]], list[list[Hypothesis]]]

BEAM_SIZE = 4
MIN_PIECES_IN_VOCABULARY = 0.9  # as a share of the tokenizer's pieces
MIN_TARGET_PROBABILITY = 0.25  # low, since a right translation may look much like a neighbouring language
# The bundled models share 0.38 to 0.51 with the references. Nonsense that keeps names and numbers shares up to 0.19.
MIN_SHARED_RUNS = 0.25
MIN_NAME_LIKENESS = 0.6  # a name may be declined or transliterated: Madrid, Madryt, Madri


def run_self_test(checkpoint: Checkpoint, pair: LanguagePair, direction: Direction, decode: Decode) -> str:
    """Return why a model is unfit for a pair, as the end of a sentence about it, or "" if it is fit."""
    tokenizer, max_length = checkpoint.tokenizer, checkpoint.config.max_length
    if (share := tokenizer.source.share_of_pieces_with_ids()) < MIN_PIECES_IN_VOCABULARY:
        return f"has only {share:.0%} of its tokenizer's pieces in its vocabulary"
    sources, references = map(find_sentences, pair)
    texts = sources or find_sentences("en")
    inputs = [tokenizer.encode_source(text, direction)[:max_length] for text in texts]
    results = decode([direction.make_sentence(ids, BEAM_SIZE, max_length) for ids in inputs])
    if any(best.capped for best, *_ in results):
        return "does not finish translating a short sentence"
    if not (sources and references):  # there is nothing to compare its translations with
        return ""
    return judge_translations([tokenizer.decode_target(best.tokens) for best, *_ in results], pair)


def decode_alone(model: ServedModel, sentences: list[Sentence]) -> list[list[Hypothesis]]:
    """Decode on a backend of its own, where there is no engine."""
    capacity = Capacity(MAX_BEAM * 2, most_blocks(model.config.max_length))
    return decode_all(model.runtime.ladder.new_backend(capacity), sentences)


def judge_translations(translations: list[str], pair: LanguagePair) -> str:
    """Return what is wrong with these translations of the built-in sentences, or "" if nothing is."""
    sources, references = map(find_sentences, pair)
    if not _is_in_target_language(" ".join(translations), pair, " ".join(references)):
        return f"does not write {language_name(pair[1])}"
    if not any(map(_keeps_number, sources, translations)):
        return "loses every number"
    if not any(map(_keeps_name, find_names(pair[1]), find_names("en"), translations)):
        return "loses every name"
    if not _resembles(" ".join(translations), " ".join(references)):
        return "writes something other than a translation"
    return ""


def _is_in_target_language(text: str, pair: LanguagePair, reference: str) -> bool:
    """Ask the language identifier. If it is unsure even of the reference, ask only whether the text was copied."""
    source, target = map(base_language, pair)
    probabilities = language_probabilities(text)
    if not script_pattern(pair[1]).search(text):
        return False
    if language_probabilities(reference)[target] < HIGH_PROBABILITY:
        return probabilities[source] < MODERATE_PROBABILITY
    return sum(probabilities[code] for code in {target, *find_relatives(target)}) >= MIN_TARGET_PROBABILITY


def _resembles(text: str, reference: str) -> bool:
    """Compare runs of characters, as chrF does: four letters, or two characters of a dense script such as Chinese."""
    length = 2 if latin_length(reference) > len(reference) else 4
    ours, theirs = (
        Counter(whole[start : start + length] for start in range(len(whole) - length + 1))
        for whole in (text.casefold(), reference.casefold())
    )
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total()) >= MIN_SHARED_RUNS


def _keeps_number(source: str, translation: str) -> bool:
    return any(map(str.isdigit, translation)) and not any(find_changed_numbers(source, translation))


def _keeps_name(in_target: str, in_english: str, translation: str) -> bool:
    """Tell whether a translation has something like the name, as the target language or as English spells it."""
    return any(
        SequenceMatcher(None, name, translation[start : start + len(name)]).ratio() >= MIN_NAME_LIKENESS
        for name in (in_target, in_english)
        for start in range(len(translation))
    )
