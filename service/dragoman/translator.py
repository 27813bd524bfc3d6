"""`Translator`: the server's pipeline in your own process."""

import asyncio
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from dragoman.client.base import BaseClient, Fields, OnProgress
from dragoman.errors import DragomanError
from dragoman.pipeline.rate_limit import Caller
from dragoman.pipeline.service import Pipeline
from dragoman.schemas import (
    Attention,
    AttentionRequest,
    Delta,
    FileRequest,
    Language,
    Model,
    TranslatedFile,
    TranslationReply,
    TranslationRequest,
    Upload,
)
from dragoman.settings import Settings

T = TypeVar("T")


class Translator(BaseClient):
    """Loads the models, and translates with no server. Calls from several threads are batched together.

    `model` is one or more hub names or folders. The other settings are the options of `dragoman serve`, such as
    `precision="fp32"` or `threads=2`, and are read from the same `DRAGOMAN_*` variables.
    """

    def __init__(self, model: str | Path | Sequence[str | Path] | None = None, **settings: Any) -> None:
        self._pipeline = Pipeline(Settings.read(model=[model] if isinstance(model, str) else model, **settings))
        self._pipeline.load()
        self._caller = Caller()
        # A loop of its own, so that it also works where the calling thread already runs one, as in a notebook.
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=_run_loop, args=(self._loop,), name="translator", daemon=True)
        thread.start()
        self._shut_down = weakref.finalize(self, _shut_down, self._pipeline, self._loop, thread)

    def languages(self) -> list[Language]:
        return list(self._pipeline.catalog.languages)

    def models(self) -> list[Model]:
        return self._pipeline.models()

    def close(self) -> None:
        """Stop the workers. Calls still in progress fail."""
        self._shut_down()

    def _translate(self, fields: Fields) -> TranslationReply:
        return self._wait(self._pipeline.translate(TranslationRequest.parse(fields), self._caller))

    def _stream(self, fields: Fields) -> Generator[Delta | TranslationReply, None, None]:
        run = self._wait(self._pipeline.start(TranslationRequest.parse(fields), self._caller))
        yield from self._follow(run.deltas(), run.close)
        yield run.reply()

    def _translate_file(self, upload: Upload, fields: Fields, on_progress: OnProgress) -> TranslatedFile:
        run = self._wait(self._pipeline.start_file(upload, FileRequest.parse(fields), self._caller))
        with closing(self._follow(run.progress(), run.close)) as steps:
            for progress, _ in groupby(steps):
                if on_progress:
                    on_progress(progress)
        return run.reply()

    def _follow(self, events: AsyncIterator[T | None], close: Callable[[], None]) -> Generator[T, None, None]:
        """A run's events, on the caller's thread."""

        async def next_event() -> T | None:
            return await anext(events, None)

        try:
            while event := self._wait(next_event()):
                yield event
        finally:
            if self._shut_down.alive:
                self._loop.call_soon_threadsafe(close)

    def _attention(self, fields: Fields) -> Attention:
        return self._wait(self._pipeline.attention(AttentionRequest.parse(fields), self._caller)).to_reply()

    def _picture(self, fields: Fields) -> str:
        return self._wait(self._pipeline.picture(AttentionRequest.parse(fields), self._caller))

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        if not self._shut_down.alive:
            work.close()
            raise DragomanError("closed", "This Translator is closed. Make a new one.")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, so that the work stops too


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


def _shut_down(pipeline: Pipeline, loop: asyncio.AbstractEventLoop, thread: threading.Thread) -> None:
    async def stop() -> None:
        # Closing the engine has failed every call in progress. Their callers must hear of it before the loop ends.
        await asyncio.gather(*(asyncio.all_tasks() - {asyncio.current_task()}), return_exceptions=True)
        loop.call_soon(loop.stop)

    pipeline.close()
    asyncio.run_coroutine_threadsafe(stop(), loop)
    if thread is not threading.current_thread():
        thread.join()
