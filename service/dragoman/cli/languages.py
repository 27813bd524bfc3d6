"""`dragoman languages`: the catalogue, as a table."""

from typing import Annotated

import typer

from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.pairs import PIVOT, LanguagePair, name_pair
from dragoman.catalog.selection import choose_languages
from dragoman.catalog.stand_ins import BUNDLED, STAND_INS, reference_of
from dragoman.settings import Settings

HEADINGS = ("Pair", "Languages", "Model", "chrF", "MB", "Licence", "On disk")


def languages(
    codes: Annotated[list[str] | None, typer.Argument(metavar="LANG", help="List only these languages.")] = None,
) -> None:
    """List the languages that Dragoman can fetch a model for.

    Each direction with English has a line, with the best open model for it. Any other pair goes through English.
    chrF is the model's published score out of 100, which cannot be compared between target languages.

    Examples:
      dragoman languages de ja
    """
    catalogue = load_catalogue()
    chosen = choose_languages(Settings.read(languages=codes or ["all"]), []).named or catalogue.languages

    from dragoman.catalog.records import read_record  # these import PyTorch
    from dragoman_model.checkpoint.hub import find_downloaded

    def describe_disk(model: str, pair: LanguagePair) -> str:
        if find_downloaded(model):
            latest_verdict = [*read_record(model).verdicts_for(pair).values()][-1:]
            return "yes, but it failed its self-test" if any(latest_verdict) else "yes"
        stand_in = STAND_INS.get(pair)
        has_stand_in = stand_in and (stand_in in BUNDLED or find_downloaded(reference_of(stand_in)))
        return f"no, but {stand_in} is" if has_stand_in else "no"

    rows = [HEADINGS]
    entries = catalogue.entries_for(chosen)
    for language in chosen:
        for pair in ((PIVOT, language), (language, PIVOT)):
            entry = entries[pair]
            facts, on_disk = catalogue.models[entry.model], describe_disk(entry.model, pair)
            figures = f"{entry.score:.1f}", str(facts.megabytes)
            rows.append((":".join(pair), name_pair(pair), entry.model, *figures, facts.licence, on_disk))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
