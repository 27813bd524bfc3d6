"""Get the models that a request's routes need, and find another way for a language whose model cannot be had."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from dragoman.catalog.model import ModelFiles, PairModel
from dragoman.catalog.pairs import PIVOT, LanguagePair, name_pair
from dragoman.catalog.registry import Choices
from dragoman.catalog.routing import ForeignPart, Route, Router, keep_part, list_routes
from dragoman.errors import DragomanError
from dragoman.pipeline.active_request import RequestContext
from dragoman.pipeline.core import Provider
from dragoman.pipeline.executor import TextExecutor
from dragoman_model.checkpoint import CheckpointError
from dragoman_model.checkpoint.digests import ModelChangedError

logger = logging.getLogger(__name__)

T = TypeVar("T")
ModelsByRoute = dict[Route, list[PairModel]]


class ModelWaiter:
    """Waits for models on behalf of one request. The first request to need one waits for its download and its test."""

    def __init__(self, provider: Provider, executor: TextExecutor, context: RequestContext) -> None:
        self._provider, self._executor, self._context = provider, executor, context
        self._pair_models: dict[LanguagePair, PairModel] = {}

    async def avoid_unavailable_sources(self, router: Router, routes: list[Route], texts: Sequence[str]) -> list[Route]:
        """Route around a detected language that has no model at present, so that one line cannot fail a whole list.

        If that leaves nothing to translate, the request fails after all.
        """
        if router.stated_route:
            return routes
        errors = {}
        pairs = dict.fromkeys(route.hops[0] for route in routes if route.hops and route.source != PIVOT)
        self._provider.start({pair: router.choices_for(pair) for pair in pairs})
        for pair in pairs:
            try:
                await self.wait_for(router.choices_for(pair), pair)
            except DragomanError as error:
                if error.code != "model_unavailable":
                    raise
                errors[pair[0]] = error
                self._context.awaited_pairs.clear()
        if not errors:
            return routes

        def reroute(route: Route, text: str) -> Route:
            return router.route_around(route, text, errors[route.source].message) if route.source in errors else route

        routes = await self._executor.run(lambda: list(map(reroute, routes, texts)), texts)
        if not any(route.hops for route in list_routes(routes)):
            raise next(iter(errors.values()))
        return routes

    async def get_models(self, router: Router, routes: list[Route]) -> ModelsByRoute:
        """Return the models for each text's own language."""
        choices = {pair: router.choices_for(pair) for route in dict.fromkeys(routes) for pair in route.hops}
        self._provider.start(choices)
        return {
            route: [await self._open(choices[pair], pair) for pair in route.hops] for route in dict.fromkeys(routes)
        }

    async def add_foreign_models(self, router: Router, routes: list[Route], models: ModelsByRoute) -> list[Route]:
        """Add the models for foreign sentences to `models`. Return the routes, where a sentence with none is kept.

        Only models on disk are tried, since one sentence is no reason for a download.
        """
        causes = {}
        for route in [route for route in list_routes(routes) if route not in models]:
            try:
                models[route] = [await self._open(router.choices_on_disk(pair), pair) for pair in route.hops]
            except DragomanError as error:
                if error.code != "model_unavailable":
                    raise
                causes[route] = error.message
                self._context.awaited_pairs.clear()
        if not causes:
            return routes

        def keep_if_unavailable(part: ForeignPart) -> ForeignPart:
            return keep_part(part, causes[part.route]) if part.route in causes else part

        return [replace(route, foreign=tuple(map(keep_if_unavailable, route.foreign))) for route in routes]

    async def wait_for(self, choices: Choices, pair: LanguagePair) -> ModelFiles:
        if model := self._provider.poll(choices, pair):
            return model
        self._context.awaited_pairs[:] = [name_pair(pair)]
        model = await self._provider.wait_for(choices, pair)
        self._context.awaited_pairs.clear()  # not on cancellation, so that a timeout can tell what it was waiting for
        return model

    async def _open(self, choices: Choices, pair: LanguagePair) -> PairModel:
        if pair not in self._pair_models:
            model = await self.wait_for(choices, pair)
            self._pair_models[pair] = await open_pair_model(model, pair)
        return self._pair_models[pair]


async def open_pair_model(model: ModelFiles, pair: LanguagePair) -> PairModel:
    return model.cached_pair_model(pair) or await read_model(model.name, partial(model.pair_model, pair))


async def read_model(name: str, read: Callable[[], T]) -> T:
    """Read a model's files on a thread."""
    try:
        return await asyncio.to_thread(read)
    except CheckpointError as error:
        logger.error("%s", error)
        unreadable = f"The files of the model {name} cannot be read. The server's log has the cause."
        message = error.describe(name) if isinstance(error, ModelChangedError) else unreadable
        raise DragomanError("engine_fault", message) from None
