"""Prepares the text of the bundled models: `python -m recipes.en_zh DATA OUTPUT`."""

import random
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import typer

from dragoman.cli.parallel_text import Pair, read_pairs
from recipes.chinese import folded, simplified, typeset
from recipes.reading import as_read

LANGUAGES = ("en", "zh")
TATOEBA = ("tatoeba-2026-07-11.tsv.gz", "tatoeba-opus-2023-04-12.tsv.gz", "tatoeba-manythings-2022-01-09.tsv")
STORIES, MANUALS = ("storybooks.tsv",), ("python-docs-3.13.tsv.gz", "django-docs-5.1.tsv.gz")
TEST = "tatoeba-challenge-test-2021-08-07.tsv"
NEWS = ("newstest2017.en-zh.en", "newstest2017.en-zh.zh")
VALIDATION_PAIRS, MANUAL_PAIRS, CASUAL_SHARE = 600, 4000, 0.1


def apart_from(pairs: Iterable[Pair], held: Iterable[Pair]) -> list[Pair]:
    """Return the pairs that share neither side with any pair in `held`."""
    taken = {folded(side) for pair in held for side in pair}
    return [pair for pair in pairs if taken.isdisjoint(map(folded, pair))]


def is_prose(pair: Pair) -> bool:
    """Return whether a pair from a manual is one short sentence, with no markup or code."""
    english, chinese = pair
    is_sentence = re.fullmatch(r"[A-Z][\w,'-]*( [\w,'-]+){3,21}[.?:]", english) and "_" not in english
    return bool(is_sentence and not re.search(r"[`*_\\]", chinese))


def casual(pair: Pair, chance: random.Random) -> Pair:
    """Rewrite a pair as people type: no final punctuation, and often no capitals. Tatoeba has almost no such text."""
    english, chinese = pair[0].rstrip(".?!"), pair[1].rstrip("。？！")
    return english.lower() if chance.random() < 0.5 else english, chinese


def chinese_first(pairs: Iterable[Pair]) -> list[Pair]:
    return [(as_read(chinese), english) for english, chinese in pairs]


def prepare(data: Path, output: Path) -> None:
    """Write the training, validation and test files to OUTPUT. For what DATA holds, see recipes/README.md."""

    def read(names: Sequence[str]) -> list[Pair]:
        pairs = (pair for name in names for pair in read_pairs([data / "en-zh" / name], LANGUAGES, swap=False))
        return list(dict.fromkeys((english, typeset(simplified(chinese))) for english, chinese in pairs))

    chance = random.Random(1)
    test = read_pairs([data / "en-zh" / TEST], LANGUAGES, swap=False)
    tests = test + read_pairs([data / "wmt" / name for name in NEWS], LANGUAGES, swap=False)
    everyday = apart_from(read(TATOEBA), tests)
    validation = chance.sample(everyday, VALIDATION_PAIRS)
    # Use only a sample of the manuals, to teach longer sentences: whole, they would outweigh the rest four to one.
    formal = chance.sample(list(filter(is_prose, read(MANUALS))), MANUAL_PAIRS)
    pairs = apart_from(everyday + read(STORIES) + formal, tests + validation)
    typed = [(pair, casual(pair, chance)) for pair in pairs if chance.random() < CASUAL_SHARE]
    # A model should read English with no capitals, but not write it.
    unmarked = [(english.rstrip(".?!"), chinese) for (english, _), (_, chinese) in typed]
    files = {
        "en-zh/train": pairs + [pair for _, pair in typed],
        "en-zh/valid": validation,
        "en-zh/test": [(english, simplified(chinese)) for english, chinese in test],
        "zh-en/train": chinese_first(pairs + unmarked),
        "zh-en/valid": chinese_first(validation),
        "zh-en/test": [(chinese, english) for english, chinese in test],  # in both scripts, as it was written
    }
    for name, rows in files.items():
        (path := output / f"{name}.tsv").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join("\t".join(row) + "\n" for row in [path.parent.name.split("-"), *rows]), "utf-8")
        print(f"{name}.tsv: {len(rows):,} pairs")


if __name__ == "__main__":
    typer.run(prepare)
