"""Read sentence pairs from a TSV or from two aligned files, in the forms that people save them in."""

import re
from collections.abc import Sequence
from pathlib import Path

import typer

from dragoman.errors import DragomanError
from dragoman.files import read_text
from dragoman.text.languages import canonical_language, language_name

Pair = tuple[str, str]
SOURCE_HEADINGS = {"source", "src", "original", "input", "text"}
TARGET_HEADINGS = {"target", "tgt", "trg", "translation", "reference", "output"}
# How a spreadsheet saves a cell with a quotation mark in it. A sentence that is merely quoted has no doubled mark.
SPREADSHEET_CELL = re.compile(r'"((?:[^"]*"")+[^"]*)"')
QUOTED_CELL = re.compile(r'"(.*)"')


def read_pairs(files: Sequence[Path], languages: Pair, *, swap: bool = False) -> list[Pair]:
    """Return the pairs that have text on either side. In a TSV, a line with no tab has an empty target."""
    if len(files) > 2 or (swap and len(files) == 2):
        raise typer.BadParameter("give one TSV, or two aligned files with the source file first and no --swap.")
    pairs = _read_table(files[0], languages, swap=swap) if len(files) == 1 else _read_aligned(*files)
    if not (pairs := [pair for pair in pairs if "".join(pair).strip()]):
        raise DragomanError("bad_file", f"{files[0]} has no sentences.")
    return pairs


def _read_lines(path: Path) -> list[str]:
    """Split at line feeds only, unless there are none. A stray carriage return would shift one side of a corpus."""
    text = read_text(path)
    lines = [line.rstrip("\r") for line in text.split("\n" if "\n" in text else "\r")]
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _read_aligned(source: Path, target: Path) -> list[Pair]:
    sources, targets = _read_lines(source), _read_lines(target)
    if len(sources) != len(targets):
        longer, line = source if len(sources) > len(targets) else target, min(len(sources), len(targets)) + 1
        counts = f"{source} has {len(sources):,} lines and {target} has {len(targets):,}"
        advice = "Each line must translate the same line of the other file."
        raise DragomanError("bad_file", f"{counts}, so {longer}, line {line}, has no partner. {advice}")
    return list(zip(sources, targets, strict=True))


def _read_table(path: Path, languages: Pair, *, swap: bool) -> list[Pair]:
    rows = [line.split("\t") for line in _read_lines(path) if line.strip()]
    is_all_quoted = all(QUOTED_CELL.fullmatch(cell) for row in rows for cell in row if cell)
    quoting = QUOTED_CELL if is_all_quoted else SPREADSHEET_CELL
    rows = [[_unquote(cell, quoting) for cell in row] for row in rows]
    if not rows:
        return []
    if sum(len(row) > 1 for row in rows) <= len(rows) / 2:
        raise DragomanError("bad_file", f"{path} is not a TSV: most lines have no tab. Give a TSV, or two files.")
    # The header, if any, is the first row with two filled cells. A title may stand above it.
    top = next((index for index, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    header = _parse_header(rows[top], languages, swap=swap)
    source_column, target_column = columns = header or ((1, 0) if swap else (0, 1))
    if not header and (problem := _find_column_problem(rows[top:], languages, columns)):
        advice = f"Name the columns in its first row, as {' and '.join(languages)}."
        raise DragomanError("bad_file", f"{path}: {problem}. {advice}")
    padded_rows = (row + [""] * max(columns) for row in rows[top + 1 if header else 0 :])
    return [(row[source_column], row[target_column]) for row in padded_rows]


def _unquote(cell: str, quoting: re.Pattern[str]) -> str:
    return match[1].replace('""', '"') if (match := quoting.fullmatch(cell)) else cell


def _parse_header(row: Sequence[str], languages: Pair, *, swap: bool) -> tuple[int, int] | None:
    """Return the source's and the target's columns, if this row names them by language or else by role."""
    roles = (TARGET_HEADINGS, SOURCE_HEADINGS) if swap else (SOURCE_HEADINGS, TARGET_HEADINGS)
    columns = []
    for language, headings in zip(languages, roles, strict=True):
        by_role = [column for column, cell in enumerate(row) if cell.strip(' "').lower() in headings]
        if candidates := _find_language_columns(language, row) + by_role:
            columns.append(candidates[0])
    return (columns[0], columns[1]) if len(set(columns)) == 2 else None


def _find_language_columns(language: str, row: Sequence[str]) -> list[int]:
    """Return the columns headed with the language's name or code, then those of its other scripts and varieties."""
    cells, base_name = [cell.strip(' "').lower() for cell in row], language_name(language.partition("-")[0]).lower()
    names = [language_name(code).lower() if (code := canonical_language(cell)) else cell for cell in cells]
    exact = [column for column, name in enumerate(names) if name == language_name(language).lower()]
    return exact + [column for column, name in enumerate(names) if name.partition(" (")[0] == base_name]


def _find_column_problem(rows: Sequence[Sequence[str]], languages: Pair, columns: tuple[int, int]) -> str | None:
    """Return a reason to doubt that these are the right columns, in a table whose header was not recognised."""
    for language, column in zip(languages, columns, strict=True):
        if (named := _find_language_columns(language, rows[0])) and column not in named:
            return f"column {named[0] + 1} is headed {rows[0][named[0]]!r}, but the other language's column is unclear"
        if sum(len(row) > 2 and row[column].strip().isdigit() for row in rows) > len(rows) / 2:
            return f"column {column + 1} holds numbers, not sentences"
    return None


def parse_language_pair(source: str, target: str) -> Pair:
    source_code, target_code = canonical_language(source), canonical_language(target)
    if not (source_code and target_code):
        raise typer.BadParameter(f"{target if source_code else source!r} is not a language code. Use one such as de.")
    return source_code, target_code
