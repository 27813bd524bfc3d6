"""Run word alignment on the engine's workers, in tasks so short that decoding goes on between them."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from dragoman.catalog.model import OpenModel, PairModel
from dragoman.engine.workers import Engine
from dragoman.schemas import Link
from dragoman.translation.alignment import AlignmentUnit, link_words
from dragoman_model.alignment.heads import AligningHeads

T = TypeVar("T")
TOKENS_PER_TASK = 100


async def run_on_worker(engine: Engine, task: Callable[[], T]) -> T:
    return await asyncio.wrap_future(engine.run_in_background(task))


async def find_aligning_heads(model: OpenModel, engine: Engine) -> AligningHeads:
    """Return the attention heads that align words in this model. The first call searches for them."""
    while not model.head_search.found:
        await run_on_worker(engine, model.head_search.advance)
    return model.head_search.found


async def align(units: Iterable[AlignmentUnit], models: Sequence[PairModel], engine: Engine) -> list[Link]:
    """Return the word links of all units. Each is aligned alone, so its links do not depend on its neighbours."""
    aligners = [(pair_model, await find_aligning_heads(pair_model.model, engine)) for pair_model in models]
    waiting, links = iter(units), list[Link]()

    def align_next_units() -> bool:
        tokens = 0
        for unit in waiting:
            links.extend(link_words(unit, aligners))
            if (tokens := tokens + unit.cost) >= TOKENS_PER_TASK:
                return True
        return False

    may_have_more = True
    while may_have_more:
        may_have_more = await run_on_worker(engine, align_next_units)
    return links
