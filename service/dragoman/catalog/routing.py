"""Choose the models that translate a text: one for its pair, two through English, or none."""

from collections.abc import Collection
from dataclasses import dataclass, field

from dragoman import schemas
from dragoman.catalog.model import LanguagePair, ServedModel
from dragoman.catalog.registry import PIVOT, Catalog, parse_language
from dragoman.errors import DragomanError
from dragoman.text.detection import detect_language, find_source_sentences
from dragoman.text.warnings import SpanWarning

MAX_PAIRS_IN_MESSAGE = 20


@dataclass(frozen=True)
class Route:
    """A text's languages and the models between them. With no models, the text comes back unchanged."""

    source: str
    target: str
    models: tuple[ServedModel, ...] = ()
    warnings: tuple[SpanWarning, ...] = ()
    probability: float = field(default=1, compare=False)  # how likely it is that `source` is right

    @property
    def hops(self) -> list[tuple[ServedModel, LanguagePair]]:
        """Each model, with the pair that it translates."""
        pairs = [(self.source, PIVOT), (PIVOT, self.target)] if len(self.models) > 1 else [(self.source, self.target)]
        return list(zip(self.models, pairs, strict=False))


class Router:
    """Routes the texts of one request. Making one refuses a pair that is not served, before any text is read."""

    def __init__(self, catalog: Catalog, request: schemas.Request) -> None:
        self._target = target = parse_language(request.target, "target")
        source = None if request.source.lower() == "auto" else parse_language(request.source, "source")
        pairs: Collection[LanguagePair] = catalog.models_by_pair
        self._models_by_source = catalog.models_by_target.get(target, {})
        if request.model is not None:
            model = catalog.find_model(request.model)
            pairs = model.directions
            self._models_by_source = {language: (model,) for language, into in pairs if into == target}
        self.stated_route = Route(source, target, self._models_by_source.get(source, ())) if source else None
        has_model = source in self._models_by_source if source else bool(self._models_by_source)
        if not (has_model or (source == target and any(target in pair for pair in pairs))):
            subject = f"The model {request.model} does not translate" if request.model else "No model here translates"
            asked = f"{source} to {target}" if source else f"to {target}"
            message = f"{subject} {asked}. Choose from: {_list_pairs(pairs)}."
            raise DragomanError("unsupported_pair", message, "source" if self._models_by_source else "target")

    @property
    def candidate_models(self) -> list[tuple[ServedModel, ...]]:
        """The models of each route that a text could take."""
        return [self.stated_route.models] if self.stated_route else list(dict.fromkeys(self._models_by_source.values()))

    def route(self, text: str) -> Route:
        """Return the text's route. Its language is detected, unless the request states it."""
        if self.stated_route:
            return self.stated_route
        sources = list(self._models_by_source)
        language, probability, is_guess = detect_language(text, sources, self._target)
        models, warnings = self._models_by_source.get(language, ()), []
        if language == self._target:
            warnings = [SpanWarning("untranslated", span) for span in find_source_sentences(text, sources, language)]
        elif is_guess or not models:
            warnings = [SpanWarning("source_guessed" if models else "unsupported_source", (0, len(text)))]
        return Route(language, self._target, models, tuple(warnings), probability)


def _list_pairs(pairs: Collection[LanguagePair]) -> str:
    listed = ", ".join(f"{source} to {target}" for source, target in list(pairs)[:MAX_PAIRS_IN_MESSAGE])
    return f"{listed}, and {len(pairs) - MAX_PAIRS_IN_MESSAGE} more" if len(pairs) > MAX_PAIRS_IN_MESSAGE else listed
