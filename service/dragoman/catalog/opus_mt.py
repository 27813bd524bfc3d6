"""From a pair of languages to the OPUS-MT model for it. The hub is asked by name, the most specific first."""

from collections.abc import Iterator
from typing import NamedTuple

from dragoman.text.languages import canonical_language, short_code, specificity
from dragoman_model.checkpoint import CheckpointError, Direction, Tokenizer, locate
from dragoman_model.checkpoint.card import Card
from dragoman_model.checkpoint.hub import Location, NoSuchModelError, downloaded

PREFIX = "Helsinki-NLP/opus-mt-"
# OPUS-MT names a model for several languages by their group: mostly its code in ISO 639-5. Narrow groups come first.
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


class Found(NamedTuple):
    location: Location
    is_group: bool  # then it is served for the pair alone, since it knows many of its languages only a little


def find(pair: str, *, refresh: bool = False, force: bool = False) -> Found:
    """A model that is already downloaded needs no network, though the hub is asked for a better one."""
    source, target = (canonical_language(code) or code for code in pair.split(":"))
    tried, failure = [], None
    for name, is_group in candidates(pair):

        def suits(tokenizer: Tokenizer, card: Card, name: str = name) -> bool:
            is_listed = source.partition("-")[0] in map(canonical_language, card.languages)
            return direction_to(tokenizer, target) is not None and (is_listed or f"-{EVERY_LANGUAGE}-" not in name)

        if failure and not downloaded(name):
            continue
        try:
            return Found(locate(name, refresh=refresh, force=force, suits=suits), is_group)
        except NoSuchModelError:
            tried.append(name.removeprefix(PREFIX))
        except CheckpointError as error:
            if refresh or force or downloaded(name):
                raise
            failure = failure or error
    if failure:
        raise failure
    through_english = (
        "" if "en" in (source, target) else f" go through English with --pair {source}:en --pair en:{target}, or"
    )
    raise CheckpointError(
        f"OPUS-MT has no model for {source} to {target}: {PREFIX}{', '.join(tried)} are not on the hub or lack that "
        f"pair. You can{through_english} name another model with --model."
    )


def candidates(pair: str) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is a group's. Names have no script or region, and some codes that are not canonical."""
    source, target = map(short_code, pair.split(":"))
    sides = [(source, target)]
    sides += [(source, group) for group in _groups(target)] + [(group, target) for group in _groups(source)]
    if target == "en":
        sides.append((EVERY_LANGUAGE, target))
    if source == "en":
        sides.append((source, EVERY_LANGUAGE))
    for number, (read, written) in enumerate(sides):
        for name in (f"{read}-{written}", f"tc-big-{read}-{written}")[: 1 if number else 2]:
            if name not in BROKEN:
                yield PREFIX + name, number > 0


def direction_to(tokenizer: Tokenizer, target: str) -> Direction | None:
    fitting = [each for each in tokenizer.directions if canonical_language(each.target) == target]
    return min(fitting, key=lambda direction: specificity(direction.target), default=None)


def _groups(language: str) -> list[str]:
    return [group for group, members in GROUPS.items() if language in members.split()]
