"""Which models take a text: one for its pair, two through English, or none."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dragoman import schemas
from dragoman.catalog.model import LanguagePair, ServedModel
from dragoman.catalog.registry import PIVOT, Catalog, parse_language
from dragoman.errors import DragomanError
from dragoman.text.detection import detect, parts_in
from dragoman.text.warnings import SpanWarning


@dataclass(frozen=True)
class Route:
    source: str
    target: str
    models: tuple[ServedModel, ...] = ()
    warnings: tuple[SpanWarning, ...] = ()
    probability: float = field(default=1, compare=False)  # that the source is right

    @property
    def hops(self) -> list[tuple[ServedModel, LanguagePair]]:
        pairs = [(self.source, PIVOT), (PIVOT, self.target)] if len(self.models) > 1 else [(self.source, self.target)]
        return list(zip(self.models, pairs, strict=False))


class Router:
    """For one request. It refuses a pair that is not served before any text is read."""

    def __init__(self, catalog: Catalog, request: schemas.Request) -> None:
        self._target = target = parse_language(request.target, "target")
        source = None if request.source.lower() == "auto" else parse_language(request.source, "source")
        offered: Mapping[LanguagePair, tuple[ServedModel, ...]] = catalog.models_by_pair
        self._ways = catalog.models_by_target.get(target, {})
        if request.model is not None:
            model = catalog.find_model(request.model)
            offered = dict.fromkeys(model.directions, (model,))
            self._ways = {read: (model,) for read, written in model.directions if written == target}
        self.stated_route = Route(source, target, self._ways.get(source, ())) if source else None
        needs_no_model = source == target and any(target in pair for pair in offered)
        if not (needs_no_model or source in self._ways or (source is None and self._ways)):
            served = ", ".join(f"{first} to {second}" for first, second in list(offered)[:20])
            raise DragomanError(
                "unsupported_pair",
                f"{request.model or 'This server'} does not translate {f'{source} ' if source else ''}to {target}. "
                f"It has: {served}{', and more in /languages' if len(offered) > 20 else ''}.",
                "source" if self._ways else "target",
            )

    @property
    def candidate_models(self) -> list[tuple[ServedModel, ...]]:
        return [self.stated_route.models] if self.stated_route else list(dict.fromkeys(self._ways.values()))

    def route(self, text: str) -> Route:
        if self.stated_route:
            return self.stated_route
        language, probability, is_guess = detect(text, list(self._ways), self._target)
        models, whole = self._ways.get(language, ()), (0, len(text))
        if language == self._target:
            warnings = [SpanWarning("untranslated", span) for span in parts_in(text, list(self._ways), language)]
        else:
            warnings = (
                [SpanWarning("source_guessed", whole)] * is_guess
                if models
                else [SpanWarning("unsupported_source", whole)]
            )
        return Route(language, self._target, models, tuple(warnings), probability)
