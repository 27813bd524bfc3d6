"""Glossaries as files: a term and its translation on each line, or a JSON object."""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

from dragoman.errors import DragomanError, quoted
from dragoman.files import read_bytes
from dragoman.formats.encoding import decode
from dragoman.schemas import TranslationRequest
from dragoman.text.glossary import Glossary
from dragoman.text.languages import canonical_language

SEPARATORS = "\t;,"  # a spreadsheet's CSV has semicolons where the comma is the decimal mark


def load_server_glossaries(settings: Iterable[str]) -> dict[tuple[str | None, ...], Glossary]:
    """By pair, from settings such as en:de=terms.tsv. Of two files for one pair, the later wins a term."""
    terms: dict[tuple[str | None, ...], dict[str, str]] = {}
    for pair, _, path in (each.partition("=") for each in settings):
        terms.setdefault(tuple(map(canonical_language, pair.split(":"))), {}).update(read_glossary(Path(path)))
    return {pair: Glossary(terms[pair]) for pair in terms}


def read_glossary(path: Path) -> dict[str, str]:
    data = read_bytes(path)
    try:
        text = decode(data).text
    except DragomanError as error:
        raise DragomanError("bad_file", f"{path}: {error}") from None
    pairs = _from_json(text, path) if path.suffix.lower() == ".json" else _from_table(text, path)
    terms: dict[str, str] = {}
    for term, target in pairs:
        if terms.setdefault(term, target) != target:
            raise DragomanError("bad_file", f"{path} has two translations of {quoted(term)}. Keep one.")
    if not terms:
        raise DragomanError("bad_file", f"{path} has no terms.")
    try:
        return TranslationRequest.parse({"text": "", "target": "", "glossary": terms}).glossary
    except DragomanError as error:
        raise DragomanError("bad_file", error.message.replace("The field 'glossary'", str(path))) from None


def _from_json(text: str, path: Path) -> list[tuple[str, str]]:
    try:
        pairs = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise DragomanError("bad_file", f"{path} is not valid JSON: {error}.") from None
    if not isinstance(pairs, tuple) or not all(isinstance(target, str) for _, target in pairs):
        raise DragomanError("bad_file", f'{path} must hold one object of strings, such as {{"ticket": "Vorgang"}}.')
    return list(pairs)


def _from_table(text: str, path: Path) -> list[tuple[str, str]]:
    """With the first separator that gives two columns throughout."""
    furthest, text = 0, re.sub(r"\Asep=.(?=[\r\n])", "", text)  # Excel's hint
    for separator in SEPARATORS:
        reader, pairs = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True), []
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells[2:]) or 0 < sum(map(bool, cells)) < 2:
                    break
                pairs += [(cells[0], cells[1])] if any(cells) else []
            else:
                return pairs
        except csv.Error:
            pass
        furthest = max(furthest, reader.line_num)
    message = f"{path}, line {furthest}: give just two columns, a term and its translation, and no title."
    raise DragomanError("bad_file", message)
