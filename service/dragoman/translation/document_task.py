"""Translating one document: a text task for each passage, whose results are then written back into the document."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from types import MappingProxyType

from dragoman.catalog.model import PairModel
from dragoman.catalog.routing import Route
from dragoman.formats.base import Document, Languages, TextDocument
from dragoman.formats.passage import Passage, Role
from dragoman.formats.placement import Placement
from dragoman.formats.projection import AlignedText, WordLink, sentences_needing_links
from dragoman.formats.writing import WrittenPassage
from dragoman.schemas import Link, SentenceDetails, Translation, TranslationRequest, TranslationWarning
from dragoman.text.edits import Span
from dragoman.text.glossary import Glossary
from dragoman.text.protected import STAND_IN
from dragoman.text.quotations import find_quotations, is_quoted
from dragoman.text.warnings import SpanWarning, WarningCode
from dragoman.translation.stretches import ForeignModels, narrow_route, warning_message_at
from dragoman.translation.text_task import TextTask, build_translation

MAX_EXCERPT_CHARACTERS = 80

DocumentWarning = tuple[WarningCode, Passage | None, Span]  # with no passage, it is about the whole document


def document_text(document: Document) -> str:
    """Join the passages, to detect one language for all of them: a heading alone is too short to tell."""
    return "\n".join(passage.text for passage in document.passages)


def document_quotations(document: Document) -> list[Span]:
    """Return the spans of `document_text` whose passages are quoted, as the earlier message is in a reply."""
    quotations = find_quotations(document.source) if isinstance(document, TextDocument) else []
    if not quotations:
        return []
    spans = zip(passages := document.passages, _locate_passages(passages), strict=True)
    return [span for passage, span in spans if is_quoted(passage.span[0], quotations)]


def _locate_passages(passages: list[Passage]) -> Iterator[Span]:
    """Yield each passage's span in `document_text`."""
    starts = accumulate((len(passage.text) + 1 for passage in passages), initial=0)
    return ((start, start + len(passage.text)) for passage, start in zip(passages, starts, strict=False))


class DocumentTask:
    """One document's translation. The caller runs `text_tasks`, and then calls `write`."""

    def __init__(
        self,
        document: Document,
        route: Route,
        models: Sequence[PairModel],
        request: TranslationRequest,
        glossary: Glossary,
        foreign: ForeignModels = MappingProxyType({}),
    ) -> None:
        self.document, self.route, self.pair_models, self._passages = document, route, models, document.passages
        self.text_tasks = [
            TextTask(passage.text, narrow_route(route, span), models, request, glossary, foreign)
            for passage, span in zip(self._passages, _locate_passages(self._passages), strict=True)
        ]
        self._request, self._passage_of = request, dict(zip(self.text_tasks, self._passages, strict=True))
        self._task_of = dict(zip(self._passages, self.text_tasks, strict=True))
        self.result: str | bytes | None = None  # None for a document that stays as it is
        self._placements: dict[Passage, Placement] = {}  # of the passages that changed
        self._written: dict[Passage, WrittenPassage] = {}  # of those that `target_span` was asked about
        self._warnings: list[DocumentWarning] = [(code, None, span) for code, span in route.warnings]

    def ask_for_links(self) -> None:
        """Mark the sentences whose markup is placed by word links, once the tasks have split their texts."""
        for task, passage in self._passage_of.items():
            for index in sentences_needing_links(passage, [segment.span for segment in task.segments]):
                task.segments[index].needs_links = True

    def write(self) -> None:
        """Put the markup into each passage's translation, and set `result` to the translated document."""
        for task, passage in self._passage_of.items():
            self._warnings += [(code, passage, span) for code, span in task.warnings]
            if (text := task.translated_text) != passage.text:
                links = [WordLink(link.source, link.target, link.weight) for link in task.find_needed_links()]
                placement = Placement(passage, AlignedText(text, task.segment_spans(), links))
                self._placements[passage] = placement
                self._warnings += [("markup_guessed", passage, span) for span in sorted(set(placement.guessed))]
        if self.pair_models or self._placements:
            translations = {passage: placement.marked_text() for passage, placement in self._placements.items()}
            self.result = self.document.write(translations, Languages(self.route.source, self.route.target))
        if self.document.guessed_encoding:  # even with no model: a wrong guess may be why the language is not served
            self._warnings.append(("encoding_guessed", None, (0, 0)))
        for code, place in self.document.warnings:
            self._warnings.append((code, place, (0, len(place.text) if place else 0)))

    def translation(self, source: str) -> Translation:
        """Return the reply for a document that was sent as text. Its warnings and links point into `source`."""
        warnings = [
            TranslationWarning(
                code=code,
                message=self._describe(code, passage, span),
                source=passage.source_span(span) if passage else (0, len(source)),
            )
            for code, passage, span in self._warnings
        ]
        text = self.result if isinstance(self.result, str) else source
        translation = build_translation(text, self.route, self.pair_models, self.text_tasks, warnings)
        if self._request.alignment:
            translation.alignment = sorted(self._locate_links(), key=lambda link: (link.source, link.target))
        if self._request.details:
            translation.sentences = sorted(self._locate_sentences(), key=lambda sentence: sentence.source)
        return translation

    def source_span(self, task: TextTask, span: Span) -> Span:
        """Map a span of `task.text` to the document as it was sent, with any tags inside it and none around it."""
        return self._passage_of[task].source_span(span)

    def target_span(self, task: TextTask, span: Span) -> Span:
        """Map a span of `task.translated_text` to the written document, as `source_span` does. Call `write` first.

        It serves the formats that can be sent as text, and so not Word, subtitles or gettext.
        """
        if not isinstance(self.document, TextDocument):
            raise TypeError("A document that is not text has no offsets.")
        passage, splicer = self._passage_of[task], self.document.splicer
        if passage not in self._placements:
            return splicer.locate_copied(passage.source_span(span))
        if passage not in self._written:
            self._written[passage] = WrittenPassage(self._placements[passage].origins(), splicer.locate_parts(passage))
        return self._written[passage].locate(span)

    def warning_codes(self) -> list[WarningCode]:
        return [code for code, _, _ in self._warnings]

    def located_warnings(self) -> Iterator[TranslationWarning]:
        """Yield the warnings of a file, each with a location and an excerpt in place of offsets."""
        for code, passage, span in self._warnings:
            located = TranslationWarning(code=code, message=self._describe(code, passage, span), location="the file")
            if code == "encoding_guessed":
                located.message = located.message.format(self.document.guessed_encoding)
            if passage:
                words = re.sub(STAND_IN, "…", " ".join(passage.text[slice(*span)].split()))
                located.location = self.document.location(passage, span)
                located.excerpt = words[:MAX_EXCERPT_CHARACTERS] + "…" if len(words) > MAX_EXCERPT_CHARACTERS else words
            yield located

    def _locate_links(self) -> Iterator[Link]:
        """Yield the links of every passage, moved into the document. An object, such as an image, is not a word."""
        for task, passage in self._passage_of.items():
            objects = {inline.start for inline in passage.inlines if inline.role is Role.OBJECT}
            for link in task.find_all_links():
                if link.source[0] not in objects:
                    source, target = self.source_span(task, link.source), self.target_span(task, link.target)
                    yield Link(source=source, target=target, weight=link.weight)

    def _locate_sentences(self) -> Iterator[SentenceDetails]:
        """Yield the details of every passage's sentences, moved into the document."""
        for task in self.text_tasks:
            for sentence in task.describe_sentences():
                sentence.source = self.source_span(task, sentence.source)
                sentence.target = self.target_span(task, sentence.target)
                for token in sentence.tokens:
                    token.target = self.target_span(task, token.target)
                yield sentence

    def _describe(self, code: WarningCode, passage: Passage | None, span: Span) -> str:
        return warning_message_at(SpanWarning(code, span), self._task_of[passage].route if passage else self.route)
