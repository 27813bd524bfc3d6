"""Writes the catalogue, with one model or direction to a line so that its diffs read well."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import httpx
import typer

from recipes.catalogue.cache import Cache
from recipes.catalogue.candidates import SCORE_SOURCES, Candidate, collect_candidates
from recipes.catalogue.rules import choose_directions

VERSION = 1
CATALOGUE = Path(__file__).parents[2] / "service/dragoman/catalog/catalogue.json"
TIMEOUT_SECONDS = 60


def rebuild(cache: Path, output: Path = CATALOGUE, offline: bool = False) -> None:
    """Choose a model for each direction from published scores. Downloads are kept in CACHE; --offline makes none."""
    with httpx.Client(timeout=TIMEOUT_SECONDS, follow_redirects=True) as client:
        candidates = collect_candidates(Cache(cache, None if offline else client))
    chosen, left_out = choose_directions(candidates)
    for language, reason in left_out.items():
        print(f"Left out {language}: {reason}.")
    if not chosen:
        raise SystemExit(f"No language has usable scores in {cache}, so {output} was not written.")
    output.write_text(format_catalogue(chosen), "utf-8")
    scored, used = ({candidate.model for candidate in group} for group in (candidates, chosen))
    print(f"Wrote {len(chosen) // 2} languages to {output}, with {len(used)} of the {len(scored)} scored models.")


def format_catalogue(chosen: list[Candidate]) -> str:
    """Return the text of catalogue.json."""
    models = {candidate.model: _describe_model(candidate) for candidate in chosen}
    source_lines = [f"{json.dumps(name)}: {json.dumps(url)}" for name, url in SCORE_SOURCES.items()]
    model_lines = [f"{json.dumps(name)}: {json.dumps(models[name])}" for name in sorted(models)]
    direction_lines = [json.dumps(_describe_direction(candidate)) for candidate in chosen]
    sections = [
        f'"version": {VERSION}',
        f'"score_sources": {{{_indent(source_lines)}}}',
        f'"models": {{{_indent(model_lines)}}}',
        f'"directions": [{_indent(direction_lines)}]',
    ]
    return "{\n " + ",\n ".join(sections) + "\n}\n"


def _indent(lines: list[str]) -> str:
    return "\n  " + ",\n  ".join(lines) + "\n "


def _describe_model(candidate: Candidate) -> dict[str, Any]:
    shape = asdict(candidate.shape)
    del shape["parameters"]
    return shape | {"licence": candidate.licence}


def _describe_direction(candidate: Candidate) -> dict[str, Any]:
    return {
        "source": candidate.source,
        "target": candidate.target,
        "model": candidate.model,
        "source_tag": candidate.source_tag,
        "target_tag": candidate.target_tag,
        "metric": "chrF",
        "score": round(candidate.score, 1),
        "test_set": candidate.test_set,
        "score_source": candidate.score_source,
    }


if __name__ == "__main__":
    typer.run(rebuild)
