"""The steps of a request that are particular to documents. All their passages are queued at once, as a list is."""

import asyncio
import base64
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from dragoman import schemas
from dragoman.catalog.routing import Route, Router
from dragoman.formats.base import NO_HINTS, Document, DocumentOptions, Hints
from dragoman.formats.names import FORMATS, FileFormat, require_format, translated_name
from dragoman.formats.registry import open_file, open_texts
from dragoman.pipeline.active_request import ActiveRequest, FirstSentence
from dragoman.pipeline.active_text import TextContent
from dragoman.pipeline.executor import TextExecutor
from dragoman.settings import Settings
from dragoman.text.warnings import WarningCode
from dragoman.translation.document_task import DocumentTask, document_quotations, document_text
from dragoman.translation.stretches import RouteModels

PROGRESS_SECONDS = 0.25
UNPACKING_FACTOR = 20  # about how many times larger a file can be once unpacked, to estimate the cost of parsing it


class DocumentContent(TextContent):
    """The content of a request whose texts have markup. Each is final only when it is whole, so it has one delta."""

    def __init__(self, request: schemas.TranslationRequest, settings: Settings, hints: Hints = NO_HINTS) -> None:
        super().__init__(request)
        self.texts = [""] * len(request.texts)  # markup does not count as text, so the parser checks their length
        sizes = settings.max_characters, settings.max_depth, settings.max_markup, settings.max_unpacked
        self._options = DocumentOptions(*sizes, set(request.ignore_tags), hints)
        self._parsed: list[Document] = []
        self._documents: list[DocumentTask] = []

    async def parse(self, executor: TextExecutor) -> None:
        """Find the passages to translate, and put the text of each document in `texts`."""
        sources = self.request.texts
        self._parsed = [*await executor.run(partial(open_texts, sources, self.request.format, self._options), sources)]
        self.texts = list(map(document_text, self._parsed))

    def route(self, router: Router) -> list[Route]:
        quotations = (() if router.stated_route else document_quotations(document) for document in self._parsed)
        return list(map(router.route, self.texts, quotations))

    def preprocess(self, routes: list[Route], models: Mapping[Route, RouteModels]) -> None:
        request = self.request.model_copy(update={"alternatives": 0})
        for parsed, route in zip(self._parsed, routes, strict=True):
            _, pair_models, glossary = models[route]
            self._documents.append(DocumentTask(parsed, route, pair_models, request, glossary, models))
        self.tasks = [task for document in self._documents for task in document.text_tasks]

    def first_sentences(self) -> Iterator[FirstSentence]:
        yield from super().first_sentences()
        for document in self._documents:
            document.ask_for_links()

    async def decode_and_postprocess(self, active: ActiveRequest, executor: TextExecutor) -> None:
        """Write each document once its sentences are translated."""
        active.receive_results(self.tasks)
        if active.context.on_progress:
            _report_progress(active, active.context.on_progress)
        for index, document in enumerate(self._documents):
            for task in document.text_tasks:
                await active.wait_for(task)
            await executor.run(document.write, [task.text for task in document.text_tasks], is_accepted=True)
            if active.context.on_delta:
                text = document.result if isinstance(document.result, str) else self.request.texts[index]
                active.context.on_delta(schemas.Delta(index=index, text=text))

    def warning_codes(self) -> list[WarningCode]:
        return [code for document in self._documents for code in document.warning_codes()]

    def _build_reply(self) -> schemas.TranslationReply:
        translations = list(map(DocumentTask.translation, self._documents, self.request.texts))
        for translation in translations if self.request.alternatives else ():
            translation.alternatives = []  # a document has none, but the field is sent whenever it is asked for
        return schemas.TranslationReply(translations=translations)


class FileResult(NamedTuple):
    """A translated file. Its content stays as bytes, since only a JSON reply needs it in base64."""

    filename: str
    media_type: str
    content: bytes
    source: str
    target: str
    warnings: list[schemas.TranslationWarning]

    def to_reply(self) -> schemas.TranslatedFile:
        fields = self._asdict() | {"content_base64": base64.b64encode(self.content).decode()}
        return schemas.TranslatedFile(**{name: fields[name] for name in schemas.TranslatedFile.model_fields})


class FileContent(DocumentContent):
    """The content of a request for a file: one document, which comes as bytes and goes back as bytes."""

    def __init__(self, upload: schemas.Upload, request: schemas.FileRequest, settings: Settings) -> None:
        fields = {name: value for name, value in request if name != "format"}
        super().__init__(schemas.TranslationRequest.model_construct(text="", **fields), settings)
        self._upload = upload
        self.format: FileFormat = request.format or require_format(upload.filename)

    async def parse(self, executor: TextExecutor) -> None:
        parse = partial(open_file, self._upload.content, self.format, self._options)
        document, self._encode = await executor.run(parse, [], extra_cost=UNPACKING_FACTOR * len(self._upload.content))
        self._parsed, self.texts = [document], [document_text(document)]

    def result(self) -> FileResult:
        [document] = self._documents
        route, content = document.route, self._upload.content if document.result is None else document.result
        name = translated_name(self._upload.filename, self.format, route.target)
        content = self._encode(content) if isinstance(content, str) else content
        warnings = list(document.located_warnings())
        return FileResult(name, FORMATS[self.format].media_type, content, route.source, route.target, warnings)


def _report_progress(active: ActiveRequest, on_progress: Callable[[schemas.Progress], object]) -> None:
    """Report progress now, as the request ends, and a few times a second in between, whenever it has changed."""
    total, reported = active.sentences_left, None

    def report() -> None:
        nonlocal reported
        if (done := total - active.sentences_left) != reported:
            on_progress(schemas.Progress(done=done, total=total))
            reported = done

    async def keep_reporting() -> None:
        while True:
            await asyncio.sleep(PROGRESS_SECONDS)
            report()

    report()
    active.cleanup.callback(report)
    active.cleanup.callback(asyncio.create_task(keep_reporting()).cancel)
