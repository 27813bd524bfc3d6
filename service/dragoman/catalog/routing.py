"""Which models take a text: one for its pair, two through English, or none."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dragoman import schemas
from dragoman.catalog.registry import PIVOT, Catalog, language_of
from dragoman.errors import DragomanError
from dragoman.catalog.served import LanguagePair, ServedModel
from dragoman.text.checks import Fault
from dragoman.text.detection import detect, parts_in


@dataclass(frozen=True)
class Route:
    source: str
    target: str
    models: tuple[ServedModel, ...] = ()
    faults: tuple[Fault, ...] = ()
    chance: float = field(default=1, compare=False)  # that the source is right

    @property
    def hops(self) -> list[tuple[ServedModel, LanguagePair]]:
        pairs = [(self.source, PIVOT), (PIVOT, self.target)] if len(self.models) > 1 else [(self.source, self.target)]
        return list(zip(self.models, pairs, strict=False))


class Router:
    """For one request. It refuses a pair that is not served before any text is read."""

    def __init__(self, catalog: Catalog, request: schemas.Request) -> None:
        self._target = target = language_of(request.target, "target")
        source = None if request.source.lower() == "auto" else language_of(request.source, "source")
        offered: Mapping[LanguagePair, tuple[ServedModel, ...]] = catalog.ways
        self._ways = catalog.ways_to.get(target, {})
        if request.model is not None:
            model = catalog.named(request.model)
            offered = dict.fromkeys(model.directions, (model,))
            self._ways = {read: (model,) for read, written in model.directions if written == target}
        self.stated = Route(source, target, self._ways.get(source, ())) if source else None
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
    def possible_ways(self) -> list[tuple[ServedModel, ...]]:
        return [self.stated.models] if self.stated else list(dict.fromkeys(self._ways.values()))

    def route(self, text: str) -> Route:
        if self.stated:
            return self.stated
        language, chance, is_guess = detect(text, list(self._ways), self._target)
        models, whole = self._ways.get(language, ()), (0, len(text))
        if language == self._target:
            faults = [Fault("untranslated", span) for span in parts_in(text, list(self._ways), language)]
        else:
            faults = [Fault("source_guessed", whole)] * is_guess if models else [Fault("unsupported_source", whole)]
        return Route(language, self._target, models, tuple(faults), chance)
