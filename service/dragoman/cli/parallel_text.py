"""Sentence pairs from a TSV or from two aligned files, as people save them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from dragoman.errors import DragomanError
from dragoman.files import read_text
from dragoman.text.languages import canonical_language, language_name

Pair = tuple[str, str]
Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="A TSV, or the sources' file and the targets'. Gzip is read too."),
]
Swap = Annotated[bool, typer.Option("--swap", help="A TSV has the target first, or calls it the source.")]

ROLES = ({"source", "src", "original", "input", "text"}, {"target", "tgt", "trg", "translation", "reference", "output"})
# How a spreadsheet saves a cell with a quotation mark in it. A sentence that is merely quoted has no doubled mark.
SPREADSHEET_CELL = re.compile(r'"((?:[^"]*"")+[^"]*)"')
QUOTED_CELL = re.compile(r'"(.*)"')


def read_pairs(files: Sequence[Path], languages: Pair, *, swap: bool = False) -> list[Pair]:
    """Lines that are empty on both sides are left out. A TSV's line with no tab has an empty target."""
    if len(files) > 2 or (swap and len(files) == 2):
        raise typer.BadParameter("give one TSV, or two aligned files with the sources' first and no --swap.")
    pairs = _table(files[0], languages, swap=swap) if len(files) == 1 else _aligned(*files)
    if not (pairs := [pair for pair in pairs if "".join(pair).strip()]):
        raise DragomanError("bad_file", f"{files[0]} has no sentences.")
    return pairs


def _lines(path: Path) -> list[str]:
    """Only line feeds end a line, unless there are none: corpora have stray returns, which would shift one side."""
    text = read_text(path)
    lines = [line.rstrip("\r") for line in text.split("\n" if "\n" in text else "\r")]
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _aligned(source: Path, target: Path) -> list[Pair]:
    sources, targets = _lines(source), _lines(target)
    if len(sources) != len(targets):
        longer, line = source if len(sources) > len(targets) else target, min(len(sources), len(targets)) + 1
        raise DragomanError(
            "bad_file",
            f"{source} has {len(sources):,} lines and {target} has {len(targets):,}, so {longer}, line {line}, has no "
            "partner. Each line must translate the same line of the other file.",
        )
    return list(zip(sources, targets, strict=True))


def _table(path: Path, languages: Pair, *, swap: bool) -> list[Pair]:
    rows = [line.split("\t") for line in _lines(path) if line.strip()]
    is_all_quoted = all(QUOTED_CELL.fullmatch(cell) for row in rows for cell in row if cell)
    rows = [[_unquoted(cell, QUOTED_CELL if is_all_quoted else SPREADSHEET_CELL) for cell in row] for row in rows]
    if rows and 2 * sum(len(row) > 1 for row in rows) <= len(rows):
        raise DragomanError("bad_file", f"{path} is not a TSV: most lines have no tab. Give a TSV, or two files.")
    top = next((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)  # a title may stand above a header
    header = _header(rows[top], languages, swap=swap) if rows else None
    first, second = header or ((1, 0) if swap else (0, 1))
    if rows and not header and (doubt := _doubt(rows[top:], languages, (first, second))):
        raise DragomanError(
            "bad_file", f"{path}: {doubt}. Name the columns in its first row, as {languages[0]} and {languages[1]}."
        )
    padded = (row + [""] * max(first, second) for row in rows[top + 1 if header else 0 :])
    return [(row[first], row[second]) for row in padded]


def _unquoted(cell: str, quoting: re.Pattern[str]) -> str:
    return found[1].replace('""', '"') if (found := quoting.fullmatch(cell)) else cell


def _header(row: Sequence[str], languages: Pair, *, swap: bool) -> tuple[int, int] | None:
    """The columns of the source and the target, if this row names them: by language, or else by role."""
    columns = []
    for language, role in zip(languages, ROLES[::-1] if swap else ROLES, strict=True):
        by_role = [at for at, cell in enumerate(row) if cell.strip(' "').lower() in role]
        columns += (_named_for(language, row) + by_role)[:1]
    return (columns[0], columns[1]) if len(set(columns)) == 2 else None


def _named_for(language: str, row: Sequence[str]) -> list[int]:
    """The columns with the language's name or code, and after them those of its other scripts and varieties."""
    cells, base = [cell.strip(' "').lower() for cell in row], language.partition("-")[0]
    names = [language_name(code).lower() if (code := canonical_language(cell)) else cell for cell in cells]
    exact = [at for at, name in enumerate(names) if name == language_name(language).lower()]
    return exact + [at for at, name in enumerate(names) if name.partition(" (")[0] == language_name(base).lower()]


def _doubt(rows: Sequence[Sequence[str]], languages: Pair, columns: tuple[int, int]) -> str | None:
    """Why these may not be the columns that are meant, in a table with no header that we understand."""
    for language, column in zip(languages, columns, strict=True):
        if (named := _named_for(language, rows[0])) and column not in named:
            return f"column {named[0] + 1} is headed {rows[0][named[0]]!r}, but no other is plainly its partner"
        if 2 * sum(len(row) > 2 and row[column].strip().isdigit() for row in rows) > len(rows):
            return f"column {column + 1} holds numbers, not sentences"
    return None


def language_pair(source: str, target: str) -> Pair:
    codes = [canonical_language(code) for code in (source, target)]
    if not (codes[0] and codes[1]):
        raise typer.BadParameter(f"{target if codes[0] else source!r} is not a language code, such as de.")
    return codes[0], codes[1]
