"""Reading glossary files: a table with a term and its translation on each line, or a JSON object."""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

from dragoman.errors import DragomanError, quoted
from dragoman.files import read_text
from dragoman.schemas import TranslationRequest
from dragoman.text.encoding import BINARY_CHARACTER
from dragoman.text.glossary import Glossary
from dragoman.text.languages import canonical_language

SEPARATORS = "\t;,"  # a spreadsheet's CSV has semicolons where the comma is the decimal mark


def load_server_glossaries(settings: Iterable[str]) -> dict[tuple[str, ...], Glossary]:
    """Load a glossary for each language pair, from settings such as en:de=terms.tsv. A later file's terms win."""
    terms: dict[tuple[str, ...], dict[str, str]] = {}
    for pair, _, path in (setting.partition("=") for setting in settings):
        languages = tuple(canonical_language(code) or code for code in pair.split(":"))
        terms.setdefault(languages, {}).update(read_glossary(Path(path)))
    return {pair: Glossary(terms[pair]) for pair in terms}


def read_glossary(path: Path) -> dict[str, str]:
    """Read a glossary file, and check its terms as those of a request are checked."""
    text = read_text(path, BINARY_CHARACTER)
    pairs = _parse_json(text, path) if path.suffix.lower() == ".json" else _parse_table(text, path)
    terms: dict[str, str] = {}
    for term, target in pairs:
        if terms.setdefault(term, target) != target:
            raise DragomanError("bad_file", f"{path} has two translations of {quoted(term)}. Keep one.")
    if not terms:
        raise DragomanError("bad_file", f"{path} has no terms. Give at least one term and its translation.")
    try:
        return TranslationRequest.parse({"text": "", "target": "", "glossary": terms}).glossary
    except DragomanError as error:
        raise DragomanError("bad_file", error.message.replace("The field 'glossary'", str(path))) from None


def _parse_json(text: str, path: Path) -> list[tuple[str, str]]:
    try:
        pairs = json.loads(text, object_pairs_hook=tuple)  # a dict would hide a repeated term
    except (ValueError, RecursionError) as error:
        raise DragomanError("bad_file", f"{path} is not valid JSON: {error}.") from None
    if not isinstance(pairs, tuple) or not all(isinstance(target, str) for _, target in pairs):
        raise DragomanError("bad_file", f'{path} must hold one object of strings, such as {{"ticket": "Vorgang"}}.')
    return list(pairs)


def _parse_table(text: str, path: Path) -> list[tuple[str, str]]:
    """Parse TSV or CSV, with the first separator that gives two columns on every line."""
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # Excel may name the separator on the first line
    bad_line = 0  # the furthest that any separator got
    for separator in SEPARATORS:
        reader, pairs = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True), []
        try:
            for row in reader:
                term, target, *others = [cell.strip() for cell in (*row, "", "")]
                if any(others) or bool(term) != bool(target):
                    break
                if term:
                    pairs.append((term, target))
            else:
                return pairs
        except csv.Error:
            pass
        bad_line = max(bad_line, reader.line_num)
    message = f"{path}, line {bad_line}: give just two columns, a term and its translation, and no title."
    raise DragomanError("bad_file", message)
