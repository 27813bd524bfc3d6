"""Find the OPUS-MT model for a pair of languages, by trying likely names on the hub, the most specific first."""

from collections.abc import Iterator
from typing import NamedTuple

from dragoman.text.languages import base_language, canonical_language, short_code, spelling_rank
from dragoman_model.checkpoint import CheckpointError, Direction, Tokenizer, locate
from dragoman_model.checkpoint.card import Card
from dragoman_model.checkpoint.hub import Location, NoSuchModelError, downloaded

PREFIX = "Helsinki-NLP/opus-mt-"
# OPUS-MT names a model for several languages after their group, mostly by ISO 639-5. Narrow groups come first.
GROUPS = {
    "ROMANCE": "an ca co es fr fur gl it la lad lmo mwl nap oc pt rm ro sc scn vec wa",
    "zlw": "cs csb dsb hsb pl",
    "zls": "bg bs hr mk sl sr",
    "zle": "be ru rue uk",
    "sla": "be bg bs cs csb dsb hr hsb mk pl ru sl sr uk",
    "gmq": "da fo is nb nn no sv",
    "gmw": "af de fy gsw lb nds nl sco yi",
    "bat": "lt ltg lv sgs",
    "cel": "br cy ga gd gv kw",
    "fiu": "et fi hu se",
    "trk": "az ba crh cv kk ky sah tk tr tt ug uz",
    "sem": "am ar he mt ti",
    "inc": "as bho bn gu hi mai mr ne or pa sd si ur",
    "iir": "fa ku os ps tg",
    "dra": "kn ml ta te",
    "bnt": "lg ln ny rn rw sn sw ts xh zu",
}
EVERY_LANGUAGE = "mul"
# The hub's copies of these have the wrong vocabulary, and write nonsense.
BROKEN = ("tc-big-en-ko", "tc-big-ko-en")


class OpusModel(NamedTuple):
    location: Location
    is_group: bool  # if so, it serves only the requested pair, since it knows many of its languages poorly


def find(pair: str, *, refresh: bool = False, force: bool = False) -> OpusModel:
    """Return the best model for a pair such as "de:en". If the hub is unreachable, a downloaded one will do."""
    source, target = (canonical_language(code) or code for code in pair.split(":"))
    tried, hub_error = [], None
    for name, is_group in candidate_names(pair):

        def suits(tokenizer: Tokenizer, card: Card, name: str = name) -> bool:
            is_listed = base_language(source) in map(canonical_language, card.languages)
            return find_direction(tokenizer, target) is not None and (is_listed or f"-{EVERY_LANGUAGE}-" not in name)

        if hub_error and not downloaded(name):
            continue
        try:
            return OpusModel(locate(name, refresh=refresh, force=force, suits=suits), is_group)
        except NoSuchModelError:
            tried.append(name.removeprefix(PREFIX))
        except CheckpointError as error:
            if refresh or force or downloaded(name):
                raise
            hub_error = hub_error or error
    if hub_error:
        raise hub_error
    pivot = "" if "en" in (source, target) else f" go through English with --pair {source}:en --pair en:{target}, or"
    raise CheckpointError(
        f"OPUS-MT has no model for {source} to {target}: {PREFIX}{', '.join(tried)} are not on the hub or lack that "
        f"pair. You can{pivot} name another model with --model."
    )


def candidate_names(pair: str) -> Iterator[tuple[str, bool]]:
    """Yield each name to try, and whether it is a group's. Names have no script or region, and keep codes like tl."""
    source, target = map(short_code, pair.split(":"))
    for name in (f"{source}-{target}", f"tc-big-{source}-{target}"):
        if name not in BROKEN:
            yield PREFIX + name, False
    group_names = [f"{source}-{group}" for group in _groups_of(target)]
    group_names += [f"{group}-{target}" for group in _groups_of(source)]
    if target == "en":
        group_names.append(f"{EVERY_LANGUAGE}-en")
    if source == "en":
        group_names.append(f"en-{EVERY_LANGUAGE}")
    yield from ((PREFIX + name, True) for name in group_names)


def find_direction(tokenizer: Tokenizer, target: str) -> Direction | None:
    """Return the model's direction to a canonical target. Of several, it is the one whose code best stands for it."""
    matching = [direction for direction in tokenizer.directions if canonical_language(direction.target) == target]
    return min(matching, key=lambda direction: spelling_rank(direction.target), default=None)


def _groups_of(language: str) -> list[str]:
    return [group for group, members in GROUPS.items() if language in members.split()]
