"""Collects every published score of a model on the hub, with the model's licence and language tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.text.languages import canonical_language, spelling_rank
from recipes.catalogue.cache import GITHUB, HUB, Cache
from recipes.catalogue.shapes import Shape, read_shape

OWNER = "Helsinki-NLP"
SCORE_SOURCES = {
    "opus-mt-leaderboard": "https://github.com/Helsinki-NLP/OPUS-MT-leaderboard",
    "external-mt-leaderboard": "https://github.com/Helsinki-NLP/External-MT-leaderboard",
    "model-card": f"{HUB}/{OWNER}",
}
OPUS_SCORES = f"{GITHUB}/{OWNER}/OPUS-MT-leaderboard/master/models/{{}}.chrf-scores.txt"
EXTERNAL_SCORES = f"{GITHUB}/{OWNER}/External-MT-leaderboard/master/models/huggingface/{{}}.chrf-scores.txt"
# The releases that OPUS-MT converted for the hub in 2024, and the licence that its recipe wrote on their cards.
RELEASES_2024 = f"{GITHUB}/{OWNER}/Opus-MT/master/hf/opus-mt-releases-2024-10-10.txt"
LICENCE_2024 = "apache-2.0"
# The next size of M2M-100 is a download of 5 GB, which is too much for a request to wait for.
M2M_100, M2M_100_LICENCE = "facebook/m2m100_418M", "mit"
M2M_100_CODES = {"fil": "tl", "nb": "no"}  # its other codes are the canonical ones
# Dari's canonical code is Persian's, but its scores are against a different translation.
IGNORED_CODES = ("prs",)

LICENCE = re.compile(r"^license: *(\S+)", re.MULTILINE)
RELEASE_LINK = re.compile(r"https://object\.pouta\.csc\.fi/([^\s)]+)\.zip")
TARGET_LIST = re.compile(r"^[ *-]*target language(?:s|\(s\)): *(.*)", re.MULTILINE | re.IGNORECASE)
EXAMPLE = re.compile(r"^src_text = \[\s*\"(.*)", re.MULTILINE)
CARD_SCORE = re.compile(r"^\| (\w+-\w+) \| ([\w-]+) \| (0\.\d+) \|", re.MULTILINE)


class Score(NamedTuple):
    """One published score. The languages are spelled as its source spells them."""

    source: str
    target: str
    test_set: str
    chrf: float  # from 0 to 100


class Card(NamedTuple):
    """What a Marian model's card says."""

    release: str  # the archive that the model was converted from, under which the leaderboard lists it
    licence: str
    takes_tag: bool
    targets: tuple[str, ...] = ()
    scores: tuple[Score, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A model that could serve one direction, with its score on one test set."""

    source: str
    target: str
    model: str
    source_tag: str | None
    target_tag: str | None
    score: float
    test_set: str
    score_source: str
    licence: str
    shape: Shape


def collect_candidates(cache: Cache) -> list[Candidate]:
    """Return a candidate for each published score of OPUS-MT or M2M-100, to or from English."""
    return [*_collect_opus_mt(cache), *_collect_m2m_100(cache)]


def parse_scores(text: str) -> list[Score]:
    """Return the scores in a leaderboard's file, which has a pair, a test set and a chrF on each line."""
    rows = (line.split("\t") for line in text.splitlines())
    return [_make_score(*row) for row in rows if len(row) == 3 and row[0].count("-") == 1 and row[2]]


def parse_card(text: str) -> Card | None:
    """Return the facts on a model's card, or None if it names no release or no licence."""
    release, licence = RELEASE_LINK.search(text), LICENCE.search(text)
    if not release or not licence:
        return None
    # Several cards list one target and mention no tag, yet their example needs one. So an example decides.
    example = EXAMPLE.search(text)
    takes_tag = example[1].startswith(">>") if example else "initial language token" in text
    listed = TARGET_LIST.search(text)
    targets = tuple(listed[1].replace(",", " ").split()) if listed else ()
    scores = tuple(_make_score(*row) for row in CARD_SCORE.findall(text))
    return Card(release[1], licence[1].lower(), takes_tag, targets, scores)


def infer_cards(releases: str) -> dict[str, Card]:
    """Return the cards of the releases of 2024 by hub name, as OPUS-MT's conversion recipe names them."""
    cards = {}
    for release in releases.split():
        source, target = ("en" if side == "eng" else side for side in release.split("/")[1].split("-"))
        name = f"{OWNER}/opus-mt-tc-bible-big-{source}-{target}".replace("+", "_")
        cards[name] = Card(release, LICENCE_2024, takes_tag=target != "en")  # every other target is a group
    return cards


def choose_tag(card: Card, scored_code: str) -> str | None:
    """Return the model's tag for a target: the code that it was scored under, unless its card spells that otherwise."""
    if not card.takes_tag:
        return None
    if scored_code in card.targets:
        return scored_code
    spellings = [code for code in card.targets if canonical_language(code) == canonical_language(scored_code)]
    return min(spellings, key=spelling_rank, default=scored_code)


def _collect_opus_mt(cache: Cache) -> Iterator[Candidate]:
    inferred_cards = infer_cards(cache.read(RELEASES_2024) or "")
    for name in cache.list_models(OWNER):
        text = cache.read(f"{HUB}/{name}/raw/main/README.md")
        card = parse_card(text) if text else inferred_cards.get(name)
        if card is None:
            continue
        published = cache.read(OPUS_SCORES.format(card.release))
        scores = list(_select_english(parse_scores(published) if published else list(card.scores)))
        if not scores:
            continue
        origin, shape = "opus-mt-leaderboard" if published else "model-card", read_shape(cache, name)
        for source, target, score in scores:
            tag = choose_tag(card, score.target)
            yield Candidate(source, target, name, None, tag, score.chrf, score.test_set, origin, card.licence, shape)


def _collect_m2m_100(cache: Cache) -> Iterator[Candidate]:
    shape, origin = read_shape(cache, M2M_100), "external-mt-leaderboard"
    stated = LICENCE.search(cache.read(f"{HUB}/{M2M_100}/raw/main/README.md") or "")
    licence = stated[1].lower() if stated else M2M_100_LICENCE
    for source, target, score in _select_english(parse_scores(cache.read(EXTERNAL_SCORES.format(M2M_100)) or "")):
        if "-" not in source + target:  # it has one code for a language, and none for a second script
            tags = M2M_100_CODES.get(source, source), M2M_100_CODES.get(target, target)
            yield Candidate(source, target, M2M_100, *tags, score.chrf, score.test_set, origin, licence, shape)


def _select_english(scores: list[Score]) -> Iterator[tuple[str, str, Score]]:
    """Yield the scores to or from English, each after its canonical source and target."""
    for score in scores:
        source, target = canonical_language(score.source), canonical_language(score.target)
        is_ignored = score.source in IGNORED_CODES or score.target in IGNORED_CODES
        if source and target and (source == "en") != (target == "en") and not is_ignored:
            yield source, target, score


def _make_score(pair: str, test_set: str, chrf: str) -> Score:
    source, target = pair.split("-")
    return Score(source, target, test_set, 100 * float(chrf))
