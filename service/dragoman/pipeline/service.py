"""The one way from a request to its reply. Every front door calls this, and nothing here blocks its event loop."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from dragoman.attention.positions import describe_positions
from dragoman.attention.query import AttentionQuery, AttentionResult, check_single_model
from dragoman.catalog.model import PairModel, ServedModel
from dragoman.catalog.registry import Catalog
from dragoman.catalog.routing import Route, Router
from dragoman.engine.admission import PATIENCE, Backlog, Leave, PassQueue
from dragoman.engine.workers import Engine
from dragoman.errors import DragomanError, draining, queue_full
from dragoman.formats.base import NO_HINTS, Document, Hints
from dragoman.formats.names import FORMATS, require_format, translated_name
from dragoman.formats.registry import open_file, open_texts
from dragoman.pipeline.active_document import DocumentRun, FileRun
from dragoman.pipeline.active_request import Run
from dragoman.pipeline.align import align, find_aligning_heads
from dragoman.pipeline.executor import Preparer
from dragoman.pipeline.limits import check_options, check_size, document_options
from dragoman.pipeline.metrics import Metrics
from dragoman.pipeline.rate_limit import Caller
from dragoman.pipeline.startup import Started, start_engine
from dragoman.schemas import (
    AttentionRequest,
    FileRequest,
    Model,
    Positions,
    PositionsRequest,
    Request,
    TranslationReply,
    TranslationRequest,
    Upload,
)
from dragoman.settings import Settings
from dragoman.text.detection import Detection, detect_candidates
from dragoman.text.glossary import Glossary
from dragoman.translation.document_task import DocumentTask, document_text
from dragoman.translation.glossary_files import load_server_glossaries
from dragoman.translation.text_task import TextTask
from dragoman_model.checkpoint import CheckpointError

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R", bound=Run)
PACKING = 20  # about how many times larger a file may be unpacked, to judge how long reading it takes
CHARACTERS_PER_TOKEN = 4
LAST_STEPS_SECONDS = 2
MOST_MAP_REQUESTS = 64  # a reply may be tens of megabytes
Vet = Callable[[list[Route]], None]


class Ticket(NamedTuple):
    """Who waits for a request, and until when on the loop's clock."""

    caller: Caller
    deadline: float


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._fixed_terms = load_server_glossaries(settings.glossary)
        self._loaded: Started | None = None
        self._preparer = Preparer(settings.max_queued_requests)
        self._maps = PassQueue(MOST_MAP_REQUESTS, PATIENCE * settings.timeout)
        self._links = PassQueue(settings.max_queued_requests, PATIENCE * settings.timeout)
        self.metrics = Metrics()
        self.is_draining = False
        self._in_flight = 0

    def load(self) -> None:
        """Blocks until the models are downloaded, loaded and warm."""
        self._loaded = start_engine(self.settings)
        self.metrics.batchers = self._loaded.engine.batchers
        for pair in self._fixed_terms.keys() - self.catalog.models_by_pair.keys():
            logger.warning("There is a glossary from %s to %s, but that pair is not served.", *pair)

    @property
    def healthy(self) -> bool:
        return self._loaded is None or self._loaded.engine.healthy

    @property
    def catalog(self) -> Catalog:
        return self._parts().catalog

    def models(self) -> list[Model]:
        catalog, _, loader = self._parts()
        return [model.describe(loaded=name in loader.loaded) for name, model in catalog.models.items()]

    def check_health(self) -> None:
        if not self.healthy:
            message = "A worker is dead or stuck, or the GPU is lost. Restart; the log has the cause."
            raise DragomanError("unhealthy", message)

    def check_ready(self) -> None:
        self._parts()
        self.check_health()
        if self.is_draining:
            raise draining()

    def check_room(self, request: TranslationRequest, caller: Caller) -> None:
        """The quickest refusal, for a door to ask before it sets anything up. `start` would refuse too."""
        texts = request.texts if request.format == "text" else [""]
        self._check_room(self._admit(request, texts).candidate_models, texts, caller, request.beam_size)

    async def start(
        self,
        request: TranslationRequest,
        caller: Caller,
        deadline: float = math.inf,
        vet: Vet = lambda routes: None,
        hints: Hints = NO_HINTS,
    ) -> Run:
        """Queue a translation, or refuse it, as `vet` may too once it sees the routes. The run must be closed."""
        check_options(self.settings, request, request.format)
        is_plain = request.format == "text"
        if request.alignment and not is_plain:
            message = f"Word links are given only for plain text. Leave out 'alignment' with {request.format}."
            raise DragomanError("invalid_field", message, "alignment")
        # In a document only the text to translate counts, and reading it tells how much that is.
        router = self._admit(request, request.texts if is_plain else [""] * len(request.texts))
        async with self.time_limit() as own_deadline:
            with self._counted():
                ticket = Ticket(caller, min(deadline, own_deadline))
                if not is_plain:
                    read = partial(
                        open_texts,
                        request.texts,
                        request.format,
                        replace(document_options(self.settings, request), hints=hints),
                    )
                    documents = await self._preparer.run(read, request.texts)
                    return await self._start_documents(request, documents, router, ticket, vet)
                with caller.charged(sum(map(len, request.texts))):
                    vet(routes := await self._routes(router, request.texts, caller, request.beam_size))
                    return await self._start(request, routes, ticket)

    async def start_file(
        self, upload: Upload, request: FileRequest, caller: Caller, deadline: float = math.inf
    ) -> FileRun:
        """Queue a file's translation, or refuse it. The run must be closed."""
        kind = request.format or require_format(upload.filename)
        check_options(self.settings, request, kind)
        router = self._admit(request, [])
        async with self.time_limit() as own_deadline:
            with self._counted():
                read = partial(open_file, upload.content, kind, document_options(self.settings, request))
                document, encode = await self._preparer.run(read, [], more=PACKING * len(upload.content))
                fields = {name: getattr(request, name) for name in ("target", "beam_size", "glossary")}
                whole, ticket = (
                    TranslationRequest.model_construct(text=[], **fields),
                    Ticket(caller, min(deadline, own_deadline)),
                )
                run = await self._start_documents(whole, [document], router, ticket, lambda routes: None)
        name = translated_name(upload.filename, kind, run.documents[0].route.target)
        return FileRun(run, upload.content, encode, name, FORMATS[kind].media_type)

    async def translate(self, request: TranslationRequest, caller: Caller) -> TranslationReply:
        return await (await self.start(request, caller)).finish()

    async def detect(self, texts: Sequence[str], caller: Caller) -> list[Detection]:
        """The likeliest languages of all the texts together."""
        check_size(self.settings, texts)
        self.check_ready()
        with caller.charged(sum(map(len, texts))):
            return await self._preparer.run(lambda: detect_candidates("\n".join(texts)), texts)

    async def attention(self, request: AttentionRequest, caller: Caller) -> AttentionResult:
        async with self._inquiry(request, caller) as (inquiry, engine):
            aligning = await find_aligning_heads(inquiry.pair_model.model, engine)
            links = await align(inquiry.alignment_units(), [inquiry.pair_model], engine)
            return await asyncio.wrap_future(engine.run(lambda: inquiry.compute_maps(aligning, links)))

    async def picture(self, request: AttentionRequest, caller: Caller) -> str:
        """The request's attention as SVG."""
        async with self._inquiry(request, caller) as (inquiry, engine):
            aligning = None if inquiry.is_narrowed else await find_aligning_heads(inquiry.pair_model.model, engine)
            return await asyncio.wrap_future(engine.run(lambda: inquiry.heat_map(aligning).svg()))

    async def positions(self, request: PositionsRequest) -> Positions:
        catalog, engine, _ = self._parts()
        served = catalog.find_model(request.model)
        async with self.time_limit():
            with self._counted(self._join(self._maps, None, lambda: 1)):
                model = await _from_files(served.open)
                return await asyncio.wrap_future(engine.run(lambda: describe_positions(model)))

    @asynccontextmanager
    async def _inquiry(self, request: AttentionRequest, caller: Caller) -> AsyncIterator[tuple[AttentionQuery, Engine]]:
        """Checked and translated. The block counts as part of the request."""
        texts = [request.text, request.translation or ""]
        router = self._admit(request, ["".join(texts)])
        async with self.time_limit() as deadline:
            with self._counted(self._join(self._maps, caller, lambda: 1)), caller.charged(sum(map(len, texts))):
                [route] = await self._routes(router, [request.text], caller, request.beam_size)
                check_single_model(route)
                [leg] = await _legs(route)
                inquiry = await self._preparer.run(
                    lambda: AttentionQuery(request, route, leg, self.settings.max_attention_numbers), texts
                )
                if request.translation is None:
                    whole = TranslationRequest(
                        text=request.text, target=route.target, beam_size=request.beam_size, split_sentences=False
                    )
                    run = await self._start(whole, [route], Ticket(caller, deadline))
                    await run.finish()
                    inquiry.use_translation(run.text_tasks[0])
                yield inquiry, self._parts().engine

    async def drain(self, seconds: float, hurry: Callable[[], bool]) -> None:
        """Refuse new requests, give those accepted this long to finish unless told to hurry, and fail the rest."""
        self.is_draining = True
        deadline = time.monotonic() + seconds
        while self._in_flight and time.monotonic() < deadline and not hurry():  # noqa: ASYNC110 - `hurry` has no event
            await asyncio.sleep(0.02)
        await asyncio.to_thread(self.close, LAST_STEPS_SECONDS)

    def close(self, patience: float = 120) -> None:
        """Fail every request in flight. Blocks until the workers and then the loader end, up to so long for each."""
        self._preparer.close()
        if self._loaded:
            self._loaded.engine.close(patience)
            self._loaded.loader.join(patience)

    @asynccontextmanager
    async def time_limit(self) -> AsyncIterator[float]:
        """Ends what it encloses after `--timeout`. Yields that moment on the loop's clock."""
        deadline = asyncio.get_running_loop().time() + self.settings.timeout
        try:
            async with asyncio.timeout_at(deadline):
                yield deadline
        except TimeoutError:
            raise self._timeout_error() from None

    def _parts(self) -> Started:
        if self._loaded is None:
            raise DragomanError("starting", "The models are still loading. Wait until /ready answers 200.")
        return self._loaded

    def _admit(self, request: Request, texts: Sequence[str]) -> Router:
        check_size(self.settings, texts)
        self.check_ready()
        return Router(self.catalog, request)

    async def _routes(self, router: Router, texts: Sequence[str], caller: Caller, beam_size: int) -> list[Route]:
        self._check_room(router.candidate_models, texts, caller, beam_size)
        if router.stated_route:
            return [router.stated_route] * len(texts)
        routes = await self._preparer.run(lambda: list(map(router.route, texts)), texts)
        second_legs = {model for route in routes for model in route.models[1:]}  # which are never refused later
        self._check_room([second_legs], texts, caller, beam_size)
        return routes

    def _check_room(
        self, ways: Sequence[Iterable[ServedModel]], texts: Sequence[str], caller: Caller, beam_size: int
    ) -> None:
        """Refuses if every way has a full queue. It goes by the texts' length, so that they need not be read first."""
        engine, size = self._parts().engine, Backlog.of(sum(map(len, texts)) // CHARACTERS_PER_TOKEN, beam_size)
        if texts and ways and all(any(engine.is_full_for(model.name, caller, size) for model in way) for way in ways):
            raise queue_full()

    async def _start(self, request: TranslationRequest, routes: list[Route], ticket: Ticket) -> Run:
        engine, loop = self._parts().engine, asyncio.get_running_loop()
        legs = {route: await _legs(route) for route in dict.fromkeys(routes)}

        def prepare() -> Run:
            terms, texts = self._glossaries(request, legs), zip(request.texts, routes, strict=True)
            drafts = [TextTask(text, route, legs[route], request, terms[route]) for text, route in texts]
            return Run(drafts, engine, loop, aligned=request.alignment)

        return self._submit(await self._preparer.run(prepare, request.texts, more=len(request.glossary)), ticket)

    async def _start_documents(
        self, request: TranslationRequest, documents: Sequence[Document], router: Router, ticket: Ticket, vet: Vet
    ) -> DocumentRun:
        engine, loop, texts = self._parts().engine, asyncio.get_running_loop(), list(map(document_text, documents))

        def prepare() -> DocumentRun:
            terms, routed = self._glossaries(request, legs), zip(documents, routes, strict=True)
            by_passage = request.model_copy(update={"alternatives": 0})
            drafts = [DocumentTask(each, route, legs[route], by_passage, terms[route]) for each, route in routed]
            return DocumentRun(drafts, request, engine, loop, self._preparer)

        with ticket.caller.charged(sum(map(len, texts))):
            vet(routes := await self._routes(router, texts, ticket.caller, request.beam_size))
            legs = {route: await _legs(route) for route in dict.fromkeys(routes)}
            return self._submit(await self._preparer.run(prepare, texts, more=len(request.glossary)), ticket)

    def _glossaries(self, request: TranslationRequest, routes: Iterable[Route]) -> dict[Route, Glossary]:
        """The request's own terms, and then the server's for each route's pair."""
        own, fixed = Glossary(request.glossary), self._fixed_terms
        pairs = {route: (route.source, route.target) for route in routes}
        return {route: Glossary({}, own, fixed[pair]) if pair in fixed else own for route, pair in pairs.items()}

    def _submit(self, run: R, ticket: Ticket) -> R:
        place = self._join(self._links, ticket.caller, lambda: run.links_due) if run.links_due else None
        self._in_flight += 1
        run.submit(*ticket, self._timeout_error(), partial(self._leave, place), self.metrics)
        return run

    def _join(self, queue: PassQueue, caller: Caller | None, due: Callable[[], int]) -> Leave:
        return queue.join(caller, due, self._parts().engine.chore_pace.per_second)

    @contextmanager
    def _counted(self, place: Leave | None = None) -> Iterator[None]:
        self._in_flight += 1
        try:
            yield
        finally:
            self._leave(place)

    def _leave(self, place: Leave | None) -> None:
        self._in_flight -= 1
        if place:
            place()

    def _timeout_error(self) -> DragomanError:
        message = f"The request took more than {self.settings.timeout:g} s. Send less at once, or raise --timeout."
        return DragomanError("timeout", message)


async def _legs(route: Route) -> list[PairModel]:
    return [
        model.cached_pair_model(pair) or await _from_files(partial(model.pair_model, pair))
        for model, pair in route.hops
    ]


async def _from_files(read: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(read)
    except CheckpointError as error:
        logger.error("%s", error)
        raise DragomanError("engine_fault", "A model's files cannot be read. The server's log has the cause.") from None
