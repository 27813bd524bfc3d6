"""Documents in flight."""

import asyncio
import base64
import math
from collections.abc import AsyncIterator, Callable

from dragoman.catalog.routing import Route
from dragoman.engine.workers import Engine
from dragoman.formats.projection import WordLink
from dragoman.pipeline.active_request import Run
from dragoman.pipeline.align import align
from dragoman.pipeline.executor import Preparer
from dragoman.schemas import (
    Delta,
    Progress,
    TranslatedFile,
    TranslationReply,
    TranslationRequest,
    TranslationWarning,
)
from dragoman.translation.document_task import DocumentTask

PROGRESS_SECONDS = 0.25


class DocumentRun(Run):
    """For texts with markup. Each is final only when it is whole, and so has one delta."""

    def __init__(
        self,
        documents: list[DocumentTask],
        request: TranslationRequest,
        engine: Engine,
        loop: asyncio.AbstractEventLoop,
        preparer: Preparer,
    ) -> None:
        super().__init__([draft for each in documents for draft in each.text_tasks], engine, loop, aligned=True)
        self.documents, self._request, self._preparer = documents, request, preparer
        self.links_due = sum(len(each.to_align) for each in documents)
        self._total = self._open_questions + self.links_due
        self._written = 0  # documents

    @property
    def routes(self) -> list[Route]:
        return [document.route for document in self.documents]

    async def deltas(self, patience: float = math.inf) -> AsyncIterator[Delta | None]:
        told = 0
        async for delta in super().deltas(patience):
            if delta is None:
                yield None
            while told < self._written:
                yield self._delta(told)
                told += 1
        for index in range(told, len(self.documents)):
            yield self._delta(index)

    async def progress(self) -> AsyncIterator[Progress]:
        """A few times a second, changed or not. A step is a sentence's translation, or its links."""
        due = 0.0
        yield Progress(done=0, total=self._total)
        async for _ in super().deltas(PROGRESS_SECONDS):
            if (now := self._loop.time()) >= due:
                due = now + PROGRESS_SECONDS / 2
                yield Progress(done=self._total - self._open_questions - self.links_due, total=self._total)
        yield Progress(done=self._total, total=self._total)

    def reply(self) -> TranslationReply:
        translations = list(map(DocumentTask.translation, self.documents, self._request.texts))
        for translation in translations if self._request.alternatives else ():
            translation.alternatives = []
        return TranslationReply(translations=translations)

    def _warning_codes(self) -> list[str]:
        return [code for document in self.documents for code in document.warning_codes()]

    def _delta(self, index: int) -> Delta:
        result = self.documents[index].result
        return Delta(index=index, text=result if isinstance(result, str) else self._request.texts[index])

    async def _conclude(self) -> None:
        for document in self.documents:
            for draft, number in document.to_align:
                await self._until_whole(draft)
                links = await align([draft.alignment_unit(number)], draft.pair_models, self._engine)
                document.links.setdefault(draft, []).extend(
                    WordLink(each.source, each.target, each.weight) for each in links
                )
                self.links_due -= 1
            for draft in document.text_tasks:
                await self._until_whole(draft)
            await self._preparer.run(document.write, [draft.text for draft in document.text_tasks], is_accepted=True)
            self._written += 1


class FileRun:
    """One file in flight. Whoever starts it must close it."""

    def __init__(
        self, run: DocumentRun, original: bytes, encode: Callable[[str], bytes], name: str, media_type: str
    ) -> None:
        self._document, self._original, self._encode = run.documents[0], original, encode
        self.name, self.media_type = name, media_type
        self.progress, self.close = run.progress, run.close

    async def finish(self) -> None:
        try:
            async for _ in self.progress():
                pass
        finally:
            self.close()

    def content(self) -> bytes:
        result = self._document.result
        return self._original if result is None else self._encode(result) if isinstance(result, str) else result

    def warnings(self) -> list[TranslationWarning]:
        return list(self._document.located_warnings())

    def reply(self) -> TranslatedFile:
        route, content = self._document.route, base64.b64encode(self.content()).decode()
        return TranslatedFile(
            filename=self.name,
            content_base64=content,
            source=route.source,
            target=route.target,
            warnings=self.warnings(),
        )
