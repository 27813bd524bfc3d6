"""Prepares Multi30k as its papers do: `python -m recipes.multi30k DATA OUTPUT`."""

from pathlib import Path

import typer
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from dragoman.cli.parallel_text import read_pairs

LANGUAGES = ("en", "de")
PARTS = {"train": "train.{}.gz", "valid": "val.{}", "test": "test_2016_flickr.{}"}


def prepare(data: Path, output: Path) -> None:
    """Lower-case the text in DATA/multi30k, normalise and tokenise it by Moses's rules, and write it to OUTPUT."""
    output.mkdir(parents=True, exist_ok=True)
    for part, pattern in PARTS.items():
        pairs = read_pairs([data / "multi30k" / pattern.format(code) for code in LANGUAGES], LANGUAGES, swap=False)
        for code, lines in zip(LANGUAGES, zip(*pairs, strict=True), strict=True):
            normaliser, tokenizer = MosesPunctNormalizer(code), MosesTokenizer(code)
            rows = [tokenizer.tokenize(normaliser.normalize(line.lower()), escape=False) for line in lines]
            (output / f"{part}.{code}").write_text("".join(" ".join(row) + "\n" for row in rows), "utf-8")
            print(f"{part}.{code}: {len(rows):,} lines, {sum(map(len, rows)):,} tokens")


if __name__ == "__main__":
    typer.run(prepare)
