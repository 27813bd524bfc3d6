"""The way from a request to its reply, which every protocol shares. `Pipeline._translate` shows all of it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from itertools import islice

from dragoman import schemas
from dragoman.attention.positions import describe_positions
from dragoman.attention.query import AttentionQuery, AttentionResult, check_single_model
from dragoman.catalog.pairs import Hops, LanguagePair
from dragoman.catalog.registry import Registry
from dragoman.catalog.routing import Route, Router, list_routes
from dragoman.engine.admission import MAX_WAIT_SHARE, BackgroundQueue, Backlog, estimate_work
from dragoman.errors import DragomanError, draining, queue_full
from dragoman.formats.base import NO_HINTS, Hints
from dragoman.pipeline import limits
from dragoman.pipeline.active_document import DocumentContent, FileContent, FileResult
from dragoman.pipeline.active_request import ActiveRequest, FirstSentence, RequestContext, time_limit
from dragoman.pipeline.active_text import TextContent
from dragoman.pipeline.executor import TextExecutor
from dragoman.pipeline.metrics import Metrics
from dragoman.pipeline.model_waiter import ModelsByRoute, ModelWaiter, read_model
from dragoman.pipeline.rate_limit import Caller
from dragoman.pipeline.startup import Started, start_engine
from dragoman.schemas import FileRequest, TranslationRequest, Upload
from dragoman.settings import Settings
from dragoman.text.detection import Detection, detect_candidates
from dragoman.text.glossary import Glossary
from dragoman.text.languages import match_language
from dragoman.translation.glossary_files import load_server_glossaries
from dragoman.translation.stretches import RouteModels

logger = logging.getLogger(__name__)

CHARACTERS_PER_TOKEN = 4  # to estimate a request's size before it is tokenised
MAX_ATTENTION_REQUESTS = 64  # so many may wait at once, since a reply can be tens of megabytes
FIRST_PORTION_SENTENCES, PORTION_SENTENCES = 64, 512  # of a long request, as they are prepared
LAST_STEPS_SECONDS = 2  # after a drain, the workers get this long to end their steps
OnRoutes = Callable[[list[Route]], object] | None


class Pipeline:
    """Runs requests from start to end. Only `load` and `close` block; call the rest on one event loop."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.metrics, self.is_draining = settings, Metrics(), False
        self._glossaries = load_server_glossaries(settings.glossary)
        self._executor = TextExecutor(settings.max_queued_requests)
        self._attention_queue = BackgroundQueue(MAX_ATTENTION_REQUESTS, MAX_WAIT_SHARE * settings.timeout)
        self._started: Started | None = None
        self._in_flight = 0

    async def translate(
        self, request: TranslationRequest, context: RequestContext, hints: Hints = NO_HINTS, on_routes: OnRoutes = None
    ) -> schemas.TranslationReply:
        """Translate texts, with or without markup. `on_routes` sees each text's languages, and may refuse them."""
        content = TextContent(request) if request.format == "text" else DocumentContent(request, self.settings, hints)
        await self._translate(content, context, on_routes)
        return content.reply()

    async def translate_file(self, upload: Upload, request: FileRequest, context: RequestContext) -> FileResult:
        await self._translate(content := FileContent(upload, request, self.settings), context)
        return content.result()

    async def _translate(self, content: TextContent, context: RequestContext, on_routes: OnRoutes = None) -> None:
        """Run a request from admission to its result. `content` has the steps that differ for documents."""
        request = content.request
        router = self._admit(request, content.texts, context.caller)
        limits.check_options(self.settings, request, content.format)
        async with self._open(context) as active:
            if isinstance(content, DocumentContent):  # only parsing tells how much text a document has
                await content.parse(self._executor)
                self._check_room(router, router.possible_hops, content.texts, request.beam_size, context.caller)
            active.charge(content.texts)
            routes, waiter = await self._route(router, content, context.caller), self._model_waiter(context)
            routes = await waiter.avoid_unavailable_sources(router, routes, content.texts)
            if on_routes:
                on_routes(routes)
            models = await waiter.get_models(router, routes)
            routes = await waiter.add_foreign_models(router, routes, models)
            await self._preprocess_and_submit(active, content, routes, models)
            active.accept()
            await content.decode_and_postprocess(active, self._executor)
            if request.alignment or request.details:
                await self._executor.run(content.reply, content.texts, is_accepted=True)
            self.metrics.count_warnings(content.warning_codes())

    async def attention(self, request: schemas.AttentionRequest, context: RequestContext) -> AttentionResult | str:
        """Return the attention maps of one sentence's translation, or for the format `svg`, a picture of one."""
        texts = [request.text + (request.translation or "")]
        router = self._admit(request, texts, context.caller)
        async with self._open(context) as active:
            active.join(self._attention_queue)
            active.charge(texts)
            fields = request.model_dump(include={"text", "target", "beam_size", "prefix"})
            content = TextContent(TranslationRequest.model_construct(**fields, split_sentences=False, alignment=True))
            [route] = await self._route(router, content, context.caller)
            check_single_model(route)
            models = await self._model_waiter(context).get_models(router, [route])
            [model] = models[route]
            max_numbers = self.settings.max_attention_numbers
            query = await self._executor.run(partial(AttentionQuery, request, route, model, max_numbers), texts)
            if request.translation is None:
                await self._preprocess_and_submit(active, content, [route], models)
                await content.decode_and_postprocess(active, self._executor)
                self.metrics.count_warnings(content.warning_codes())
                query.use_translation(content.tasks[0])
            elif request.format == "json":  # its links come from the fast step too
                query.use_forced_decoding(await active.decode(model.model.name, query.forced_sentence()))
            if request.format == "svg":
                query.check_focus()
                return await active.run_on_worker(query.draw)
            return await active.run_on_worker(query.compute_maps)

    async def positions(self, request: schemas.PositionsRequest, context: RequestContext) -> schemas.Positions:
        named = None if request.model is None else self.registry.find_offer(request.model)
        pair = next(iter((named or self.registry).pairs))
        async with self._open(context) as active:
            served = await self._model_waiter(context).wait_for(
                [named] if named else self.registry.choices_for(pair), pair
            )
            active.join(self._attention_queue)
            return await active.run_on_worker(partial(describe_positions, await read_model(served.open)))

    async def detect(self, texts: Sequence[str], context: RequestContext) -> list[Detection]:
        """Return the likeliest languages of all the texts together."""
        limits.check_size(self.settings, texts)
        self.check_ready()
        async with self._open(context) as active:
            active.charge(texts)
            return await self._executor.run(lambda: detect_candidates("\n".join(texts)), texts)

    def _admit(self, request: schemas.Request, texts: Sequence[str], caller: Caller) -> Router:
        """Make the cheap refusals, before anything is set up: for size, readiness, languages and room in the queue."""
        limits.check_size(self.settings, texts)
        self.check_ready()
        router = Router(self.registry, request)
        self._check_room(router, router.possible_hops, texts, request.beam_size, caller)
        return router

    def _check_room(
        self, router: Router, ways: Iterable[Hops], texts: Sequence[str], beam_size: int, caller: Caller
    ) -> None:
        """Raise 503 if each of the ways has a model with a full queue. It estimates the tokens from the length."""
        engine, tokens = self._require_started().engine, sum(map(len, texts)) // CHARACTERS_PER_TOKEN
        size = Backlog(1, tokens, estimate_work(tokens, beam_size))

        def is_full(pair: LanguagePair) -> bool:
            return engine.is_full_for(router.likely_model(pair).name, caller.id, size)

        if texts and ways and all(any(map(is_full, hops)) for hops in ways):
            raise queue_full()

    @asynccontextmanager
    async def _open(self, context: RequestContext) -> AsyncIterator[ActiveRequest]:
        """Count a request as in flight, end it at its deadline, and free what it holds even if it is cancelled."""
        self._in_flight += 1
        try:
            async with time_limit(self.settings.timeout, context.started, context.awaited_pairs):
                with ExitStack() as cleanup:
                    yield ActiveRequest(context, self._require_started().engine, self.metrics, cleanup)
        finally:
            self._in_flight -= 1

    async def _route(self, router: Router, content: TextContent, caller: Caller) -> list[Route]:
        """Choose the models for each text and each foreign sentence, detecting a language that was not stated."""
        routes = await self._executor.run(partial(content.route, router), content.texts)
        if not router.stated_route:
            # Until now the languages were unknown, and so was the queue. A pivot's second model may not refuse later.
            pairs = tuple({pair for route in list_routes(routes) for pair in route.hops})
            self._check_room(router, [pairs], content.texts, content.request.beam_size, caller)
        return routes

    def _model_waiter(self, context: RequestContext) -> ModelWaiter:
        return ModelWaiter(self._require_started().provider, self._executor, context)

    async def _preprocess_and_submit(
        self, active: ActiveRequest, content: TextContent, routes: list[Route], models: ModelsByRoute
    ) -> None:
        """Split, mask and tokenise the texts, and queue their sentences.

        If the queue is sure to take them, it gets them in portions, so that the engine need not wait for the last.
        Otherwise it gets them all at once, and decides by their exact size.
        """

        def preprocess() -> Iterator[FirstSentence]:
            own_terms = Glossary(content.request.glossary)
            by_route = {
                route: RouteModels(route, models[route], self._add_server_terms(own_terms, route)) for route in models
            }
            content.preprocess(routes, by_route)
            yield from content.first_sentences()

        sentences, extra_cost = preprocess(), len(content.request.glossary) + len(content.request.prefix or "")

        async def take(count: int | None, *, is_accepted: bool = True) -> list[FirstSentence]:
            work = partial(list[FirstSentence], islice(sentences, count))
            return await self._executor.run(work, content.texts, extra_cost, is_accepted=is_accepted)

        portion = await take(size := FIRST_PORTION_SENTENCES, is_accepted=False)
        while len(portion) == size and active.is_sure_of_room(portion):
            active.submit(portion)
            portion = await take(size := PORTION_SENTENCES)
        active.submit(portion + await take(None) if len(portion) == size else portion)

    def _add_server_terms(self, own_terms: Glossary, route: Route) -> Glossary:
        server_terms = self._glossaries.get((route.source, route.target))
        return Glossary({}, own_terms, server_terms) if server_terms else own_terms

    def load(self, *, is_server: bool = True) -> None:
        """Block until the first models are downloaded, loaded and warm."""
        started = start_engine(self.settings, is_server=is_server)
        for pair in list(self._glossaries):
            source, target = (match_language(code, started.registry.codes) for code in pair)
            self._glossaries[source, target] = self._glossaries[pair]
            if source not in started.registry.hops_to(target):
                logger.warning("There is a glossary from %s to %s, but that pair is not served.", *pair)
        self._started, self.metrics.schedulers = started, started.engine.schedulers

    def _require_started(self) -> Started:
        if self._started is None:
            raise DragomanError("starting", "The server is still loading its models. Try again shortly.")
        return self._started

    @property
    def registry(self) -> Registry:
        return self._require_started().registry

    @property
    def healthy(self) -> bool:
        return self._started is None or self._started.engine.healthy

    def describe_models(self) -> list[schemas.Model]:
        return self.registry.describe_models(loaded=self._require_started().loader.loaded)

    def check_health(self) -> None:
        if not self.healthy:
            message = "A worker is dead or stuck, or the GPU is lost. Restart the server; its log has the cause."
            raise DragomanError("unhealthy", message)

    def check_ready(self) -> None:
        """Raise 503 if the server is still loading, has failed, or is shutting down."""
        self._require_started()
        self.check_health()
        if self.is_draining:
            raise draining()

    async def drain(self, seconds: float, should_stop: Callable[[], bool]) -> None:
        """Refuse new requests, give those in flight up to `seconds` to finish, and fail the rest."""
        self.is_draining = True
        deadline = time.monotonic() + seconds
        while self._in_flight and time.monotonic() < deadline and not should_stop():  # noqa: ASYNC110 - it has no event
            await asyncio.sleep(0.02)
        await asyncio.to_thread(self.close, LAST_STEPS_SECONDS)

    def close(self, timeout: float = 120) -> None:
        """Fail every request in flight. Block until the engine's threads end, up to `timeout` for each kind."""
        self._executor.close()
        if self._started:
            self._started.close(timeout)
