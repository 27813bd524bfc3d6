"""Translating one document: a text task for each passage, whose results are then written back into the document."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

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
from dragoman.text.warnings import WarningCode
from dragoman.translation.text_task import TextTask, build_translation
from dragoman.translation.warning_codes import make_warning, warning_message

MAX_EXCERPT_CHARACTERS = 80

DocumentWarning = tuple[WarningCode, Passage | None, Span]  # with no passage, it is about the whole document


def document_text(document: Document) -> str:
    """Join the passages, to detect one language for all of them: a heading alone is too short to tell."""
    return "\n".join(passage.text for passage in document.passages)


class DocumentTask:
    """One document's translation. The caller runs `text_tasks`, fills `links` for `to_align`, and calls `write`."""

    def __init__(
        self, document: Document, route: Route, models: list[PairModel], request: TranslationRequest, glossary: Glossary
    ) -> None:
        self.document, self.route, self.pair_models, self._passages = document, route, models, document.passages
        quiet_route = replace(route, warnings=())  # its warnings are given once, and not for every passage
        self.text_tasks = [TextTask(passage.text, quiet_route, models, request, glossary) for passage in self._passages]
        self._request, self._passage_of = request, dict(zip(self.text_tasks, self._passages, strict=True))
        self.to_align = [  # the sentences that need word links, each as its task and its index in the task
            (task, index)
            for passage, task in zip(self._passages, self.text_tasks, strict=True)
            for index in sentences_needing_links(passage, [segment.span for segment in task.segments])
        ]
        self.links: dict[TextTask, list[WordLink]] = {}
        self.result: str | bytes | None = None  # None for a document that stays as it is
        self._placements: dict[Passage, Placement] = {}  # of the passages that changed
        self._written: dict[Passage, WrittenPassage] = {}  # of those that `target_span` was asked about
        self._warnings = list(self._route_warnings())

    def write(self) -> None:
        """Put the markup into each passage's translation, and set `result` to the translated document."""
        if self.pair_models:
            for passage, task in zip(self._passages, self.text_tasks, strict=True):
                self._warnings += [(code, passage, span) for code, span in task.warnings]
                if (text := task.translated_text) != passage.text:
                    placement = Placement(passage, AlignedText(text, task.segment_spans(), self.links.get(task, ())))
                    self._placements[passage] = placement
                    self._warnings += [("markup_guessed", passage, span) for span in sorted(set(placement.guessed))]
            translations = {passage: placement.marked_text() for passage, placement in self._placements.items()}
            self.result = self.document.write(translations, Languages(self.route.source, self.route.target))
        if self.document.guessed_encoding:  # even with no model: a wrong guess may be why the language is not served
            self._warnings.append(("encoding_guessed", None, (0, 0)))
        for code, place in self.document.warnings:
            self._warnings.append((code, place, (0, len(place.text) if place else 0)))

    def translation(self, source: str) -> Translation:
        """Return the reply for a document that was sent as text. Its warnings and links point into `source`."""
        warnings = [
            make_warning(code, passage.source_span(span) if passage else (0, len(source)), self.route)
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
            located = TranslationWarning(code=code, message=warning_message(code, self.route), location="the file")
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

    def _route_warnings(self) -> Iterator[DocumentWarning]:
        """Yield the route's warnings, with their spans moved from `document_text` into a passage."""
        starts = [0, *accumulate(len(passage.text) + 1 for passage in self._passages)]
        for code, (start, end) in self.route.warnings:
            index = bisect_right(starts, start) - 1
            passage = self._passages[index] if code == "untranslated" else None
            yield code, passage, (start - starts[index], min(end, starts[index + 1] - 1) - starts[index])
