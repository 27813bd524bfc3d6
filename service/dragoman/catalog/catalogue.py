"""The catalogue: the best open model for each direction with English. `recipes/catalogue.py` writes its data."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel

from dragoman.catalog.pairs import PIVOT, LanguagePair
from dragoman.schemas import Architecture
from dragoman.text.languages import match_language

SECOND_SCRIPTS = {"zh": ["zh-Hant"]}  # a language's model reads these too, unless they are asked for themselves


class ModelFacts(Architecture):
    """What is known of a model before it is downloaded."""

    megabytes: int
    licence: str


class Entry(BaseModel):
    """The best model for one direction. The tags are the model's own codes for the languages, if it needs any."""

    source: str
    target: str
    model: str
    source_tag: str | None
    target_tag: str | None
    metric: str
    score: float


class _DataFile(BaseModel):
    models: dict[str, ModelFacts]
    directions: list[Entry]


class Catalogue:
    def __init__(self, models: dict[str, ModelFacts], entries: list[Entry]) -> None:
        self.models = models
        self._entries = {(entry.source, entry.target): entry for entry in entries}
        self.languages = sorted(target for source, target in self._entries if source == PIVOT)

    def spell(self, pair: LanguagePair) -> LanguagePair:
        """Return a pair in the catalogue's own codes, which have nb for no."""
        return match_language(pair[0], self.languages), match_language(pair[1], self.languages)

    def find(self, pair: LanguagePair) -> Entry | None:
        return self._entries.get(self.spell(pair))

    def entries_for(self, languages: list[str]) -> dict[LanguagePair, Entry]:
        """Return the directions that serve these languages, from English and to English."""
        pairs = [(PIVOT, code) for code in languages] + [(code, PIVOT) for code in languages]
        entries = {pair: self._entries[pair] for pair in pairs}
        for code in languages:
            for script in SECOND_SCRIPTS.get(code, []):
                entries.setdefault((script, PIVOT), entries[code, PIVOT])
        return entries


@cache
def load_catalogue() -> Catalogue:
    data = _DataFile.model_validate_json(Path(__file__).with_name("catalogue.json").read_bytes())
    return Catalogue(data.models, data.directions)
