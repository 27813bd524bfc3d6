"""Sets of language pairs, and the way from one language to another through English."""

from collections.abc import Collection, Iterable, Iterator
from itertools import product

from dragoman.text.languages import base_language, language_name

PIVOT = "en"
LanguagePair = tuple[str, str]
Hops = tuple[LanguagePair, ...]  # the pair that each model of a route translates


class PairSet(Collection[LanguagePair]):
    """Language pairs, in the order of adding. They are kept as sources times targets, since NLLB has 40,000."""

    def __init__(self, pairs: Iterable[LanguagePair] = ()) -> None:
        self._grids: list[tuple[dict[str, None], dict[str, None]]] = []  # a dict is a set that keeps its order
        for pair in pairs:
            self.add(pair)

    def add(self, pair: LanguagePair) -> None:
        if pair not in self:
            self.add_every_pair([pair[0]], [pair[1]])

    def add_every_pair(self, sources: Iterable[str], targets: Iterable[str]) -> None:
        self._grids.append((dict.fromkeys(sources), dict.fromkeys(targets)))

    def update(self, other: "PairSet") -> None:
        self._grids += other._grids

    def list_grids(self) -> list[tuple[list[str], list[str]]]:
        """Return the arguments of the calls to `add_every_pair` that would make this set again."""
        return [(list(sources), list(targets)) for sources, targets in self._grids]

    def sources_for(self, target: str) -> list[str]:
        found = (source for sources, targets in self._grids if target in targets for source in sources)
        return [source for source in dict.fromkeys(found) if source != target]

    def languages(self) -> set[str]:
        return {code for sources, targets in self._grids if sources and targets for code in (*sources, *targets)}

    def hops_to(self, target: str, *, may_pivot: bool) -> dict[str, Hops]:
        """Return the way to `target` from each language that has one: directly, or else through English."""
        hops: dict[str, Hops] = {source: ((source, target),) for source in self.sources_for(target)}
        if may_pivot and PIVOT in hops:
            for source in self.sources_for(PIVOT):
                if base_language(source) != base_language(target):  # a change of script should not go through English
                    hops.setdefault(source, ((source, PIVOT), (PIVOT, target)))
        return hops

    def __contains__(self, pair: object) -> bool:
        if not isinstance(pair, tuple) or pair[0] == pair[1]:
            return False
        return any(pair[0] in sources and pair[1] in targets for sources, targets in self._grids)

    def __iter__(self) -> Iterator[LanguagePair]:
        seen: set[LanguagePair] = set()
        for sources, targets in self._grids:
            for pair in product(sources, targets):
                if pair[0] != pair[1] and pair not in seen:
                    seen.add(pair)
                    yield pair

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)


def name_pair(pair: LanguagePair) -> str:
    """Return a pair in words, such as "German to English"."""
    return " to ".join(map(language_name, pair))
