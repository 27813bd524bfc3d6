"""The one way from a request to its reply. Every front door calls this, and nothing here blocks its event loop."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

from dragoman.aligner import align, aligning_heads
from dragoman.catalog import Catalog, Route
from dragoman.draft import Draft
from dragoman.engine import Engine
from dragoman.errors import DragomanError, draining
from dragoman.explanation import Explanation, Inquiry
from dragoman.positions import describe_positions
from dragoman.preparer import Preparer
from dragoman.run import Run
from dragoman.schemas import AttentionRequest, Positions, PositionsRequest, TranslationReply, TranslationRequest
from dragoman.settings import Settings
from dragoman.startup import start_engine


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._loaded: tuple[Catalog, Engine] | None = None
        self._preparer = Preparer(settings.max_queued_requests)
        self._draining = False
        self._in_flight = 0

    def load(self) -> None:
        """Blocks until the models are downloaded, loaded and warm."""
        self._loaded = start_engine(self.settings)

    @property
    def healthy(self) -> bool:
        return self._loaded is None or self._loaded[1].healthy

    @property
    def catalog(self) -> Catalog:
        return self._parts()[0]

    def check_ready(self) -> None:
        self._parts()
        if self._draining:
            raise draining()

    async def start(self, request: TranslationRequest, deadline: float = math.inf) -> Run:
        """Queue a translation, or refuse it. The caller must close the run."""
        route = self._admit(request, request.texts)
        async with self.time_limit() as own_deadline:
            with self._counted():
                return await self._start(request, route, min(deadline, own_deadline))

    async def translate(self, request: TranslationRequest) -> TranslationReply:
        return await (await self.start(request)).finish()

    async def attention(self, request: AttentionRequest) -> Explanation:
        async with self._inquiry(request) as (inquiry, engine):
            aligning = await aligning_heads(inquiry.route.model, engine)
            links = await align(inquiry.passages(), inquiry.route, engine)
            return await asyncio.wrap_future(engine.run(lambda: inquiry.explain(aligning, links)))

    async def picture(self, request: AttentionRequest) -> str:
        """The request's attention as SVG."""
        async with self._inquiry(request) as (inquiry, engine):
            aligning = None if inquiry.is_narrowed else await aligning_heads(inquiry.route.model, engine)
            return await asyncio.wrap_future(engine.run(lambda: inquiry.heat_map(aligning).svg()))

    async def positions(self, request: PositionsRequest) -> Positions:
        catalog, engine = self._parts()
        model = catalog.named(request.model)
        async with self.time_limit():
            return await asyncio.wrap_future(engine.run(lambda: describe_positions(model)))

    @asynccontextmanager
    async def _inquiry(self, request: AttentionRequest) -> AsyncIterator[tuple[Inquiry, Engine]]:
        """Checked and translated. The block counts as part of the request."""
        texts = [request.text, request.translation or ""]
        route = self._admit(request, ["".join(texts)])
        async with self.time_limit() as deadline:
            with self._counted():
                inquiry = await self._preparer.run(
                    lambda: Inquiry(request, route, self.settings.max_attention_numbers), texts
                )
                if request.translation is None:
                    whole = TranslationRequest(
                        text=request.text, target=route.target, beam_size=request.beam_size, split_sentences=False
                    )
                    run = await self._start(whole, route, deadline)
                    await run.finish()
                    inquiry.adopt(run.drafts[0])
                yield inquiry, self._parts()[1]

    async def drain(self, seconds: float, hurry: Callable[[], bool]) -> None:
        """Refuse new requests, give those accepted this long to finish unless told to hurry, and fail the rest."""
        self._draining = True
        deadline = time.monotonic() + seconds
        while self._in_flight and time.monotonic() < deadline and not hurry():  # noqa: ASYNC110 - `hurry` has no event
            await asyncio.sleep(0.02)
        await asyncio.to_thread(self.close)

    def close(self) -> None:
        """Fail every request in flight. Blocks until the workers have ended."""
        if self._loaded:
            self._loaded[1].close()
        self._preparer.close()

    @asynccontextmanager
    async def time_limit(self) -> AsyncIterator[float]:
        """Ends what it encloses after `--timeout`. Yields that moment on the loop's clock."""
        deadline = asyncio.get_running_loop().time() + self.settings.timeout
        try:
            async with asyncio.timeout_at(deadline):
                yield deadline
        except TimeoutError:
            raise self._timeout_error() from None

    def _parts(self) -> tuple[Catalog, Engine]:
        if self._loaded is None:
            raise DragomanError("starting", "The models are still loading. Wait until /ready answers 200.")
        return self._loaded

    def _admit(self, request: TranslationRequest | AttentionRequest, texts: Sequence[str]) -> Route:
        limits = self.settings
        if len(texts) > limits.max_texts:
            message = f"There are {len(texts):,} texts, and the limit is {limits.max_texts:,}. Send them in parts."
            raise DragomanError("too_many_texts", message, "text")
        if (characters := sum(map(len, texts))) > limits.max_characters:
            message = (
                f"The text has {characters:,} characters, and the limit is {limits.max_characters:,}. Send it in parts."
            )
            raise DragomanError("text_too_long", message, "text")
        self.check_ready()
        return self.catalog.route(request)

    async def _start(self, request: TranslationRequest, route: Route, deadline: float) -> Run:
        engine, loop = self._parts()[1], asyncio.get_running_loop()

        def prepare() -> Run:
            drafts = [Draft(text, route, request) for text in request.texts]
            return Run(drafts, route.model.name, engine, loop, aligned=request.alignment)

        run = await self._preparer.run(prepare, request.texts)
        run.submit(deadline, self._timeout_error(), on_close=self._leave)
        self._in_flight += 1
        return run

    @contextmanager
    def _counted(self) -> Iterator[None]:
        self._in_flight += 1
        try:
            yield
        finally:
            self._leave()

    def _leave(self) -> None:
        self._in_flight -= 1

    def _timeout_error(self) -> DragomanError:
        message = f"The request took more than {self.settings.timeout:g} s. Send less at once, or raise --timeout."
        return DragomanError("timeout", message)
