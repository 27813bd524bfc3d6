"""Documents on their way through the models. All their passages are queued at once, like a list of texts."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from dragoman.catalog.model import PairModel
from dragoman.catalog.routing import Route
from dragoman.formats.base import Document
from dragoman.formats.passage import Passage, Written
from dragoman.formats.placement import Placement
from dragoman.formats.projection import Translated, WordLink, sentences_needing_links
from dragoman.schemas import (
    Translation,
    TranslationRequest,
    TranslationWarning,
)
from dragoman.text.edits import Span
from dragoman.text.glossary import Glossary
from dragoman.text.protected import STAND_IN
from dragoman.text.warnings import WarningCode
from dragoman.translation.text_task import TextTask, described
from dragoman.translation.warning_codes import WARNING_MESSAGES, warning

LONGEST_EXCERPT = 80  # characters

DocumentWarning = tuple[
    WarningCode, Passage | None, Span
]  # a warning's code, and where in a passage's text; or None for all of them


def document_text(document: Document) -> str:
    """A document has one language, since a heading alone is too short to tell."""
    return "\n".join(passage.text for passage in document.passages)


class DocumentTask:
    def __init__(
        self,
        document: Document,
        route: Route,
        legs: Sequence[PairModel],
        request: TranslationRequest,
        glossary: Glossary,
    ) -> None:
        self.document, self.route, self.pair_models, self._passages = document, route, legs, document.passages
        plain_route = replace(route, warnings=())
        self.text_tasks = [TextTask(passage.text, plain_route, legs, request, glossary) for passage in self._passages]
        self.to_align = [
            (draft, number)
            for passage, draft in zip(self._passages, self.text_tasks, strict=True)
            for number in sentences_needing_links(passage, [segment.span for segment in draft.segments])
        ]
        self.links: dict[TextTask, list[WordLink]] = {}
        self.result: str | bytes | None = None  # None for a document that stays as it is
        self._faults = list(self._route_faults())

    def write(self) -> None:
        """Once every draft is whole, and has its links."""
        if not self.pair_models:
            return
        translations: dict[Passage, Written] = {}
        for passage, draft in zip(self._passages, self.text_tasks, strict=True):
            self._faults += [(code, passage, span) for code, span in draft.warnings]
            if (text := draft.written) != passage.text:
                placement = Placement(passage, Translated(text, draft.sentences(), self.links.get(draft, ())))
                translations[passage] = placement.written()
                self._faults += [("markup_guessed", passage, span) for span in sorted(set(placement.guessed))]
        self.result = self.document.write(translations, (self.route.source, self.route.target))
        self._faults += [
            (code, passage, (0, len(passage.text) if passage else 0)) for code, passage in self.document.warnings
        ]

    def translation(self, source: str) -> Translation:
        warnings = [
            warning(code, each.in_source(span) if each else (0, len(source))) for code, each, span in self._faults
        ]
        text = self.result if isinstance(self.result, str) else source
        return described(text, self.route, self.pair_models, self.text_tasks, warnings)

    def warning_codes(self) -> list[WarningCode]:
        return [code for code, _, _ in self._faults]

    def located_warnings(self) -> Iterator[TranslationWarning]:
        for code, passage, span in self._faults:
            found = TranslationWarning(code=code, message=WARNING_MESSAGES[code], location="the file")
            if passage:
                words = re.sub(STAND_IN, "…", " ".join(passage.text[slice(*span)].split()))
                found.location = self.document.location(passage, span)
                found.excerpt = words if len(words) <= LONGEST_EXCERPT else words[:LONGEST_EXCERPT] + "…"
            yield found

    def _route_faults(self) -> Iterator[DocumentWarning]:
        starts = [0, *accumulate(len(passage.text) + 1 for passage in self._passages)]
        for code, (start, end) in self.route.warnings:
            number = bisect_right(starts, start) - 1
            passage = self._passages[number] if code == "untranslated" else None
            yield code, passage, (start - starts[number], min(end, starts[number + 1] - 1) - starts[number])
