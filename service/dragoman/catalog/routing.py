"""Choose the way that a text takes: one model for its pair, two through English, or none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from dragoman import schemas
from dragoman.catalog.offer import Offer
from dragoman.catalog.pairs import PIVOT, Hops, LanguagePair
from dragoman.catalog.registry import Choices, Registry, current_choice
from dragoman.errors import DragomanError, quoted
from dragoman.text.detection import detect_language, find_source_sentences
from dragoman.text.languages import canonical_language, match_language
from dragoman.text.warnings import SpanWarning

MAX_PAIRS_IN_MESSAGE = 20


@dataclass(frozen=True)
class Route:
    """A text's languages, and the pair that each model between them translates. With no hops, it stays unchanged."""

    source: str
    target: str
    hops: Hops = ()
    warnings: tuple[SpanWarning, ...] = ()
    probability: float = field(default=1, compare=False)  # how likely it is that `source` is right
    advice: str = field(default="", compare=False)  # if `source` is not served, how the operator can add it


class Router:
    """Routes the texts of one request. Making one refuses a pair that is not served, before any text is read."""

    def __init__(self, registry: Registry, request: schemas.Request) -> None:
        self._registry = registry
        self._target = target = self._parse_language(request.target, "target")
        source = None if request.source.lower() == "auto" else self._parse_language(request.source, "source")
        self._named = named = None if request.model is None else registry.find_offer(request.model)
        self._hops_by_source = named.pairs.hops_to(target, may_pivot=False) if named else registry.hops_to(target)
        self.stated_route = Route(source, target, self._hops_by_source.get(source, ())) if source else None
        has_model = source in self._hops_by_source if source else bool(self._hops_by_source)
        if not (has_model or (source == target and target in (named.pairs.languages() if named else registry.codes))):
            subject = f"The model {request.model} does not translate" if named else "No model here translates"
            asked = f"{source} to {target}" if source else f"to {target}"
            listed = f"Choose from: {_list_pairs((named or registry).pairs)}."
            message = " ".join(filter(None, [f"{subject} {asked}.", self._advise(source or PIVOT), listed]))
            raise DragomanError("unsupported_pair", message, "source" if self._hops_by_source else "target")

    @property
    def possible_hops(self) -> Iterable[Hops]:
        """The hops of each route that a text could take."""
        return [self.stated_route.hops] if self.stated_route else self._hops_by_source.values()

    def choices_for(self, pair: LanguagePair) -> Choices:
        """Return the models for one hop. A model that the request names has no stand-in."""
        return [self._named] if self._named else self._registry.choices_for(pair)

    def likely_model(self, pair: LanguagePair) -> Offer:
        return current_choice(self.choices_for(pair), pair)

    def route(self, text: str) -> Route:
        """Return the text's route. Its language is detected, unless the request states it."""
        if self.stated_route:
            return self.stated_route
        sources, whole = list(self._hops_by_source), (0, len(text))
        language, probability, is_guess = detect_language(text, sources, self._target)
        hops, warnings, advice = self._hops_by_source.get(language, ()), [], ""
        if language == self._target:
            warnings = [SpanWarning("untranslated", span) for span in find_source_sentences(text, sources, language)]
        elif not hops:
            warnings, advice = [SpanWarning("unsupported_source", whole)], self._advise(language)
        if is_guess:
            warnings.append(SpanWarning("source_guessed", whole))
        return Route(language, self._target, hops, tuple(warnings), probability, advice)

    def route_around(self, route: Route, text: str, cause: str) -> Route:
        """Return a route for a text whose detected language has no model at present: as English, if it may be that."""
        whole = (0, len(text))
        if PIVOT in self._hops_by_source and detect_language(text, [PIVOT], self._target).language == PIVOT:
            return Route(PIVOT, self._target, self._hops_by_source[PIVOT], (SpanWarning("source_guessed", whole),))
        warning = SpanWarning("unsupported_source", whole)
        return Route(route.source, self._target, (), (warning,), route.probability, cause)

    def _parse_language(self, code: str, field: str) -> str:
        """Return a caller's language code as it is served, or refuse it as an invalid `field`."""
        language = canonical_language(code)
        if language is None:
            message = f"{quoted(code)} is not a language code. Use one such as de, fr or zh-Hant."
            raise DragomanError("invalid_field", message, field)
        return match_language(language, self._registry.codes)

    def _advise(self, source: str) -> str:
        """Say how the operator can add the way from `source` to the target, unless the request names its model."""
        hops: Sequence[LanguagePair] = (source, PIVOT), (PIVOT, self._target)
        missing = [pair for pair in hops if pair != (PIVOT, PIVOT) and pair not in self._registry.pairs]
        return self._registry.advise(missing) if missing and not self._named else ""


def _list_pairs(pairs: Iterable[LanguagePair]) -> str:
    first = [" to ".join(pair) for pair in islice(pairs, MAX_PAIRS_IN_MESSAGE + 1)]
    return ", ".join(first[:MAX_PAIRS_IN_MESSAGE]) + (", and more" if len(first) > MAX_PAIRS_IN_MESSAGE else "")
