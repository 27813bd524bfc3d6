"""The rules by which one model is chosen for each direction."""

import math
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

from recipes.catalogue.candidates import Candidate

# The languages to look for. Each one that gets into the catalogue needs a line in check_sentences.json.
LANGUAGES = """
    af am ar az be bg bn bs ca ceb cs cy da de el eo es et eu fa fi fil fr ga gl gu ha he hi hr ht hu hy id is it ja
    jv ka kk km kn ko lb lo lt lv mk ml mn mr ms mt my nb ne nl nn pa pl ps pt ro ru si sk sl so sq sr sv sw ta te tg
    th tr uk ur uz vi xh yo zh zh-Hant zu
"""
# Scores are compared only within one of these groups, and the first with a usable model decides. FLORES-101 and
# FLORES-200 have the same sentences. NTREX serves the few languages that have no usable score on them.
TEST_SETS = (("flores200-devtest", "flores101-devtest"), ("ntrex128",))
MIN_CHRF = 45.0
# chrF counts runs of characters, so it is lower where a character says more, and for Thai. Traditional Chinese is
# lower again on FLORES: opus-mt-en-zh is 12 points worse in it than in Simplified there, but only 2 on Tatoeba.
MIN_CHRF_BY_TARGET = {"ja": 25.0, "ko": 25.0, "zh": 25.0, "zh-Hant": 15.0, "th": 35.0}
CHRF_PER_TRIPLING = 2.5  # what a model must gain to be chosen over one a third of its size
COMMERCIAL_LICENCES = ("apache-2.0", "cc-by-4.0", "mit")
EXCLUSIONS = {
    "*/opus-mt-en-jap": "It was trained on the Bible.",
    "*/opus-mt-jap-en": "It was trained on the Bible.",
    "*/opus-tatoeba-en-ja": "It is reported to translate badly.",
    "*/opus-mt-en-hi": "It is reported to translate badly.",
    "*/opus-mt-tc-big-en-ko": "The hub's copy has the wrong vocabulary.",
    "*/opus-mt-tc-big-ko-en": "The hub's copy has the wrong vocabulary.",
    "*/opus-mt-tc-big-zh-ja": "The hub's copy has the wrong vocabulary.",
    "*/opus-mt_tiny_*": "The layout of these small students has not been checked against our loader.",
}


def choose_directions(candidates: Iterable[Candidate]) -> tuple[list[Candidate], dict[str, str]]:
    """Return the chosen models of the languages that are usable both ways, and why each other language is left out."""
    allowed: defaultdict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for candidate in filter(is_allowed, candidates):
        allowed[candidate.source, candidate.target].append(candidate)
    chosen, left_out = [], {}
    for language in LANGUAGES.split():
        winners = {pair: choose_model(allowed[pair]) for pair in (("en", language), (language, "en"))}
        if failures := [_describe_failure(pair, allowed[pair]) for pair, winner in winners.items() if not winner]:
            left_out[language] = "; ".join(failures)
        else:
            chosen += [winner for winner in winners.values() if winner]
    return chosen, left_out


def is_allowed(candidate: Candidate) -> bool:
    """Return whether the model may be offered, and was scored on a test set that counts."""
    is_excluded = any(fnmatchcase(candidate.model, pattern) for pattern in EXCLUSIONS)
    is_comparable = any(candidate.test_set in group for group in TEST_SETS)
    return candidate.licence in COMMERCIAL_LICENCES and is_comparable and not is_excluded


def choose_model(candidates: list[Candidate]) -> Candidate | None:
    """Return the best for its size of one direction's candidates, or None if none reaches the floor."""
    usable = [candidate for candidate in candidates if candidate.score >= find_floor(candidate.target)]
    for group in TEST_SETS:
        if comparable := [candidate for candidate in usable if candidate.test_set in group]:
            return max(comparable, key=lambda candidate: (discount_score(candidate), candidate.test_set))
    return None


def find_floor(target: str) -> float:
    """Return the lowest chrF at which a translation into the target is of use."""
    return MIN_CHRF_BY_TARGET.get(target, MIN_CHRF)


def discount_score(candidate: Candidate) -> float:
    """Return the score, less a fixed amount for each tripling of the model's size.

    Parameters cost time and memory, and megabytes cost a wait, so the size is the geometric mean of the two.
    """
    size = math.sqrt(candidate.shape.parameters * candidate.shape.megabytes)
    return candidate.score - CHRF_PER_TRIPLING * math.log(size, 3)


def _describe_failure(pair: tuple[str, str], candidates: list[Candidate]) -> str:
    direction = " to ".join(pair)
    if not candidates:
        return f"{direction} has no score"
    best = max(candidate.score for candidate in candidates)
    return f"{direction} scores {best:.1f}, under {find_floor(pair[1]):.0f}"
