"""The same three sentences in every language of the catalogue. Each has a number and a name.

The translations were written by a language model.
"""

import json
import re
from functools import cache
from pathlib import Path

from dragoman.text.languages import base_language, match_language

NAME = re.compile(r"\[(.+?)\]")  # as the data file marks it


def find_sentences(language: str) -> list[str]:
    """Return the sentences in a language, or nothing if it has none."""
    return [NAME.sub(r"\1", sentence) for sentence in _find_marked_sentences(language)]


def find_names(language: str) -> list[str]:
    """Return the name in each sentence, as the language spells it."""
    return NAME.findall(" ".join(_find_marked_sentences(language)))


def _find_marked_sentences(language: str) -> list[str]:
    sentences = _load_sentences()
    return sentences.get(match_language(language, sentences)) or sentences.get(base_language(language), [])


@cache
def _load_sentences() -> dict[str, list[str]]:
    sentences: dict[str, list[str]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return sentences
