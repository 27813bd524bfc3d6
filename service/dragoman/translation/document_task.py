"""Documents on their way through the models. All their passages are queued at once, like a list of texts."""

import asyncio
import base64
import math
import re
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from dragoman.translation.alignment import align
from dragoman.translation.warning_codes import MESSAGES, warning
from dragoman.translation.text_task import Draft, described
from dragoman.engine.workers import Engine
from dragoman.formats.base import Document
from dragoman.formats.passage import Passage, Written
from dragoman.formats.placement import Placement
from dragoman.formats.projection import Translated, WordLink, needing_links
from dragoman.catalog.model import Leg
from dragoman.pipeline.executor import Preparer
from dragoman.catalog.routing import Route
from dragoman.pipeline.active_request import Run
from dragoman.schemas import (
    Delta,
    Progress,
    TranslatedFile,
    Translation,
    TranslationReply,
    TranslationRequest,
    TranslationWarning,
)
from dragoman.text.edits import Span
from dragoman.text.glossary import Glossary
from dragoman.text.protected import STAND_IN

LONGEST_EXCERPT = 80  # characters
PROGRESS_SECONDS = 0.25

Fault = tuple[str, Passage | None, Span]  # a warning's code, and where in a passage's text; or None for all of them


def prose_of(document: Document) -> str:
    """A document has one language, since a heading alone is too short to tell."""
    return "\n".join(passage.text for passage in document.passages)


class DocumentDraft:
    def __init__(
        self, document: Document, route: Route, legs: Sequence[Leg], request: TranslationRequest, glossary: Glossary
    ) -> None:
        self.document, self.route, self.legs, self._passages = document, route, legs, document.passages
        plain_route = replace(route, faults=())
        self.drafts = [Draft(passage.text, plain_route, legs, request, glossary) for passage in self._passages]
        self.to_align = [
            (draft, number)
            for passage, draft in zip(self._passages, self.drafts, strict=True)
            for number in needing_links(passage, [segment.span for segment in draft.segments])
        ]
        self.links: dict[Draft, list[WordLink]] = {}
        self.result: str | bytes | None = None  # None for a document that stays as it is
        self._faults = list(self._route_faults())

    def write(self) -> None:
        """Once every draft is whole, and has its links."""
        if not self.legs:
            return
        translations: dict[Passage, Written] = {}
        for passage, draft in zip(self._passages, self.drafts, strict=True):
            self._faults += [(each.code, passage, each.source or (0, 0)) for each in draft.warnings]
            if (text := draft.written) != passage.text:
                placement = Placement(passage, Translated(text, draft.sentences(), self.links.get(draft, ())))
                translations[passage] = placement.written()
                self._faults += [("markup_guessed", passage, span) for span in sorted(set(placement.guessed))]
        self.result = self.document.write(translations, (self.route.source, self.route.target))
        self._faults += [
            (code, passage, (0, len(passage.text) if passage else 0)) for code, passage in self.document.faults
        ]

    def translation(self, source: str) -> Translation:
        warnings = [
            warning(code, each.in_source(span) if each else (0, len(source))) for code, each, span in self._faults
        ]
        text = self.result if isinstance(self.result, str) else source
        return described(text, self.route, self.legs, self.drafts, warnings)

    def warning_codes(self) -> list[str]:
        return [code for code, _, _ in self._faults]

    def located_warnings(self) -> Iterator[TranslationWarning]:
        for code, passage, span in self._faults:
            found = TranslationWarning(code=code, message=MESSAGES[code], location="the file")
            if passage:
                words = re.sub(STAND_IN, "…", " ".join(passage.text[slice(*span)].split()))
                found.location = self.document.location(passage, span)
                found.excerpt = words if len(words) <= LONGEST_EXCERPT else words[:LONGEST_EXCERPT] + "…"
            yield found

    def _route_faults(self) -> Iterator[Fault]:
        starts = [0, *accumulate(len(passage.text) + 1 for passage in self._passages)]
        for code, (start, end) in self.route.faults:
            number = bisect_right(starts, start) - 1
            passage = self._passages[number] if code == "untranslated" else None
            yield code, passage, (start - starts[number], min(end, starts[number + 1] - 1) - starts[number])


class DocumentRun(Run):
    """For texts with markup. Each is final only when it is whole, and so has one delta."""

    def __init__(
        self,
        documents: list[DocumentDraft],
        request: TranslationRequest,
        engine: Engine,
        loop: asyncio.AbstractEventLoop,
        preparer: Preparer,
    ) -> None:
        super().__init__([draft for each in documents for draft in each.drafts], engine, loop, aligned=True)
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
        translations = list(map(DocumentDraft.translation, self.documents, self._request.texts))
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
                links = await align([draft.stretch(number)], draft.legs, self._engine)
                document.links.setdefault(draft, []).extend(
                    WordLink(each.source, each.target, each.weight) for each in links
                )
                self.links_due -= 1
            for draft in document.drafts:
                await self._until_whole(draft)
            await self._preparer.run(document.write, [draft.text for draft in document.drafts], is_accepted=True)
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
