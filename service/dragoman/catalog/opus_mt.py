"""Find an OPUS-MT model for a pair of languages that the catalogue lacks, by trying likely names on the hub."""

from collections.abc import Iterator

from dragoman.catalog.directions import choose_code
from dragoman.text.languages import base_language, canonical_language, short_code
from dragoman_model.checkpoint import CheckpointError, Tokenizer, locate
from dragoman_model.checkpoint.card import Card
from dragoman_model.checkpoint.hub import Location, NoSuchModelError, find_downloaded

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
BROKEN = ("tc-big-en-ko", "tc-big-ko-en", "tc-big-zh-ja")


def find(pair: str, *, refresh: bool = False, force: bool = False, download: bool = True) -> Location:
    """Return the likeliest model for a pair such as "de:fr". If the hub is unreachable, a downloaded one will do."""
    source, target = (canonical_language(code) or code for code in pair.split(":"))
    tried, hub_error = [], None
    for name in candidate_names(pair):

        def suits(tokenizer: Tokenizer, card: Card, name: str = name) -> bool:
            is_listed = base_language(source) in map(canonical_language, card.languages)
            return _writes(tokenizer, target) and (is_listed or f"-{EVERY_LANGUAGE}-" not in name)

        if hub_error and not find_downloaded(name):
            continue
        try:
            return locate(name, refresh=refresh, force=force, suits=suits, download=download)
        except NoSuchModelError:
            tried.append(name.removeprefix(PREFIX))
        except CheckpointError as error:
            if refresh or force or find_downloaded(name):
                raise
            hub_error = hub_error or error
    if hub_error:
        raise hub_error
    pivot = "" if "en" in (source, target) else f" go through English with --pair {source}:en --pair en:{target}, or"
    raise CheckpointError(
        f"OPUS-MT has no model for {source} to {target}: {PREFIX}{', '.join(tried)} are not on the hub or lack that "
        f"pair. You can{pivot} name another model with --model."
    )


def candidate_names(pair: str) -> Iterator[str]:
    """Yield each name to try, the most specific first. Names have no script or region, and keep codes like tl."""
    source, target = map(short_code, pair.split(":"))
    names = [f"tc-big-{source}-{target}", f"{source}-{target}"]
    names += [f"{source}-{group}" for group in _groups_of(target)]
    names += [f"{group}-{target}" for group in _groups_of(source)]
    if target == "en":
        names.append(f"{EVERY_LANGUAGE}-en")
    if source == "en":
        names.append(f"en-{EVERY_LANGUAGE}")
    return (PREFIX + name for name in names if name not in BROKEN)


def is_for_one_pair(name: str, pair: str) -> bool:
    """Tell whether a model is named for this very pair. A group's model knows many of its languages poorly."""
    return name.replace("tc-big-", "") == PREFIX + "-".join(map(short_code, pair.split(":")))


def _writes(tokenizer: Tokenizer, target: str) -> bool:
    """Tell whether a model writes the target. If its files name none, as ROMANCE-en's do not, its name is believed."""
    codes = [code for direction_set in tokenizer.direction_sets for code in direction_set.targets]
    return codes == [""] or choose_code(codes, target) is not None


def _groups_of(language: str) -> list[str]:
    return [group for group, members in GROUPS.items() if language in members.split()]
