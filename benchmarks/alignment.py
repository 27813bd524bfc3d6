"""Alignment error rates against gold links: `python -m benchmarks.alignment STEM --to fr [--model NAME]`."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from dragoman import Translator
from dragoman.client.base import BaseClient

Links = set[tuple[int, int]]  # a source word and a target word, counted from 1


@dataclass(frozen=True)
class GoldPair:
    source: str
    target: str
    sure: Links
    possible: Links  # which include the sure links


def read_gold(stem: Path, source: str, target: str) -> list[GoldPair]:
    """Read words from STEM.SOURCE and STEM.TARGET, and links from STEM.gold, in the language order that ends STEM."""
    order = 1 if stem.name.endswith(f"{source}-{target}") else -1
    files = (Path(f"{stem}.{suffix}").read_text("utf-8").splitlines() for suffix in (source, target, "gold"))
    pairs = []
    for text, translation, gold in zip(*files, strict=True):
        links = [(mark, (int(i), int(j))[::order]) for i, mark, j in re.findall(r"(\d+)([-p])(\d+)", gold)]
        sure = {(link[0], link[1]) for mark, link in links if mark == "-"}
        pairs.append(GoldPair(text, translation, sure, {(link[0], link[1]) for _, link in links}))
    return pairs


def error_rate(translator: BaseClient, pairs: Iterable[GoldPair], source: str, target: str) -> float:
    """Return the alignment error rate of Och and Ney (2003), in percent."""
    right = total = 0
    for pair in pairs:
        links = translator.attention(
            pair.source, target, source=source, translation=pair.target, kind="cross", layer=0, head=0
        ).alignment
        found = {
            (len(pair.source[: link.source[1]].split()), len(pair.target[: link.target[1]].split())) for link in links
        }
        right += len(found & pair.sure) + len(found & pair.possible)
        total += len(found) + len(pair.sure)
    return 100 * (1 - right / total)


def main(
    stem: Path,
    to: Annotated[str, typer.Option()],
    source: Annotated[str, typer.Option("--from")] = "en",
    model: str | None = None,
) -> None:
    pairs = read_gold(stem, source, to)
    with Translator(model, cache_size=0) as translator:
        started = time.perf_counter()
        heads = translator.attention("Yes", to, source=source, translation="").alignment_heads
        print(f"Heads\t{len(heads)}\tfound in {time.perf_counter() - started:.1f} s")
        print(f"AER\t{error_rate(translator, pairs, source, to):.1f}\t{len(pairs)} sentences")


if __name__ == "__main__":
    typer.run(main)
