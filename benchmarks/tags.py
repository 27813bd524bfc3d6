"""How often a tag holds exactly its term: `python -m benchmarks.tags SOURCE REFERENCE --to fr [--model NAME]`.

Both files have one segment of XML a line, with `<g id="1">` tags around terms (Hanneman and Dinu 2020).
"""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from dragoman import Translator

TAGGED = re.compile(r"<g\b[^>]*>(.*?)</g>")
TAG = re.compile(r"<[^>]*>")
LINES_PER_REQUEST = 32


class Term(NamedTuple):
    """A tagged term of the reference that the translation uses too."""

    text: str
    is_exact: bool  # a tag of the translation holds it, and nothing else
    translation: str


def judge_terms(translation: str, reference: str) -> Iterator[Term]:
    """Yield the reference's terms that the translation has as whole words, in any case.

    Ids count from the start of each line, so they do not say which tags belong together. Each tag of the translation
    therefore counts for any one term with its text.
    """
    held, words = [_plain(text) for text in TAGGED.findall(translation)], _plain(translation)
    terms = [_plain(text) for text in TAGGED.findall(reference)]
    for term in dict.fromkeys(terms):
        uses = len(re.findall(rf"(?<!\w){re.escape(term)}(?!\w)", words))
        for number in range(min(uses, terms.count(term))):
            yield Term(term, number < held.count(term), translation)


def judge_lines(translations: Iterable[str], references: Iterable[str]) -> list[Term]:
    return [term for pair in zip(translations, references, strict=True) for term in judge_terms(*pair)]


def _plain(markup: str) -> str:
    return html.unescape(TAG.sub("", markup)).casefold().replace("’", "'")


def main(
    text: Annotated[Path, typer.Argument(metavar="SOURCE")],
    reference: Path,
    to: Annotated[str, typer.Option()],
    source: Annotated[str, typer.Option("--from")] = "en",
    model: str = "t5-small",
    threads: int | None = None,
    misses: Annotated[bool, typer.Option(help="Print each term that no tag holds exactly.")] = False,
) -> None:
    lines, references = (path.read_text("utf-8").splitlines() for path in (text, reference))
    translations: list[str] = []
    with Translator(model, threads=threads) as translator:
        for first in range(0, len(lines), LINES_PER_REQUEST):
            results = translator.translate(lines[first : first + LINES_PER_REQUEST], to, source=source, format="xml")
            translations += [result.text for result in results]
    terms = judge_lines(translations, references)
    for term in terms:
        if misses and not term.is_exact:
            print(f"{term.text}\t{term.translation}")
    exact = sum(term.is_exact for term in terms)
    print(f"Exact\t{exact / max(1, len(terms)):.1%}\t{exact} of {len(terms)} terms")


if __name__ == "__main__":
    typer.run(main)
