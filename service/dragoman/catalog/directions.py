"""Find which pairs of languages a checkpoint translates, and the tokens that tell it which one is wanted."""

from collections.abc import Iterable, Iterator, Sequence

from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.pairs import LanguagePair, PairSet, name_pair
from dragoman.catalog.stand_ins import FLAN_T5_BASE, STAND_INS
from dragoman.text.languages import canonical_language, match_language, spelling_rank
from dragoman_model.checkpoint import Checkpoint, CheckpointError, Direction


def list_pairs(checkpoint: Checkpoint, name: str = "") -> PairSet:
    """Return the pairs that a checkpoint's files name, and those that we know the model called `name` to have."""
    pairs = PairSet()
    for direction_set in checkpoint.tokenizer.direction_sets:
        # If the source is a group of languages, such as `mul`, the card lists them.
        sources = [*_canonicalise(direction_set.sources)] or _canonicalise(checkpoint.card.languages)
        pairs.add_every_pair(sources, _canonicalise(direction_set.targets))
    if checkpoint.family.name == "marian":  # some of OPUS-MT's files name no language
        catalogue = load_catalogue()
        for pair, entry in catalogue.entries_for(catalogue.languages).items():
            if entry.model == name:
                pairs.add(pair)
    if name == FLAN_T5_BASE:
        pairs.update(PairSet(pair for pair, stand_in in STAND_INS.items() if stand_in == name))
    if not pairs:
        raise CheckpointError(f"{checkpoint.folder} names no pair of languages. {checkpoint.family.languages_hint}")
    return pairs


def find_direction(checkpoint: Checkpoint, pair: LanguagePair, name: str = "") -> Direction:
    """Return the tokens that make the model called `name` translate a pair. Raise if it has none."""
    if name == FLAN_T5_BASE and STAND_INS.get(pair) == name:  # it obeys this prompt, which its config does not list
        return Direction(*pair, tuple(checkpoint.tokenizer.source.encode(f"translate {name_pair(pair)}: ")))
    entry = load_catalogue().find(pair)
    source_tag, target_tag = (entry.source_tag, entry.target_tag) if entry and entry.model == name else (None, None)
    for direction_set in checkpoint.tokenizer.direction_sets:
        sources, targets = direction_set.sources, direction_set.targets
        source = source_tag if source_tag in sources else choose_code(sources, pair[0])
        target = target_tag if target_tag in targets else choose_code(targets, pair[1])
        if checkpoint.family.name == "marian":  # it is never told its source, nor its target if it has only one
            source, target = sources[0], targets[0] if len(targets) == 1 else target
        if source is not None and target is not None:
            return direction_set.make(source, target)
    raise CheckpointError(f"{name or checkpoint.folder} has no language tags for {name_pair(pair)}.")


def choose_code(codes: Sequence[str], language: str) -> str | None:
    """Return the one of a model's own codes that best stands for a canonical language: cmn_Hans for zh."""
    language = match_language(language, [*_canonicalise(codes)])
    return min((code for code in codes if canonical_language(code) == language), key=spelling_rank, default=None)


def _canonicalise(codes: Iterable[str]) -> Iterator[str]:
    return filter(None, map(canonical_language, codes))
