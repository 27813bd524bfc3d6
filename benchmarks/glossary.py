"""What a glossary does to BLEU, and how often its terms are used: `python -m benchmarks.glossary FILE.jsonl --to de`.

Each line of the file is an object with a `text`, its `reference`, and the `glossary` for that text.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.report import bleu
from dragoman import Translator

CALLERS = 16


def main(
    path: Annotated[Path, typer.Argument(metavar="FILE")],
    to: Annotated[str, typer.Option()],
    source: Annotated[str, typer.Option("--from")] = "en",
    model: str = "t5-small",
) -> None:
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    with Translator(model) as translator, ThreadPoolExecutor(CALLERS) as pool:
        for name, field in (("No glossary", None), ("Glossary", "glossary")):
            calls = [
                pool.submit(translator.translate, row["text"], to, source=source, glossary=row.get(field, {}))
                for row in rows
            ]
            texts = [call.result().text for call in calls]
            pairs = zip(rows, texts, strict=True)
            used = [term.lower() in text.lower() for row, text in pairs for term in row["glossary"].values()]
            score = bleu(texts, [row["reference"] for row in rows], to)
            print(f"{name}\tBLEU {score:.2f}\t{sum(used) / len(used):.1%} of {len(used)} terms used")


if __name__ == "__main__":
    typer.run(main)
