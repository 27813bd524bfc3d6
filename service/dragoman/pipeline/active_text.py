"""The steps of a request that are particular to plain texts. `active_document.py` changes them for markup and files."""

from collections.abc import Mapping

from dragoman.catalog.model import PairModel
from dragoman.catalog.routing import Route
from dragoman.pipeline import limits
from dragoman.pipeline.active_request import ActiveRequest
from dragoman.pipeline.align import align
from dragoman.pipeline.executor import TextExecutor
from dragoman.schemas import TranslationReply, TranslationRequest
from dragoman.settings import Settings
from dragoman.text.glossary import Glossary
from dragoman.text.warnings import WarningCode
from dragoman.translation.text_task import TextTask

ModelsByRoute = Mapping[Route, list[PairModel]]


class ActiveTexts:
    """The content of a request for plain texts. The pipeline calls these methods in the order in which they stand."""

    def __init__(self, request: TranslationRequest) -> None:
        self.request, self.texts = request, request.texts
        self.tasks: list[TextTask] = []

    def check_options(self, settings: Settings) -> None:
        limits.check_options(settings, self.request, self.request.format)

    async def parse(self, executor: TextExecutor) -> None:
        """Find the text to translate, and put it in `texts`. Plain texts need no parsing."""

    def preprocess(self, routes: list[Route], models: ModelsByRoute, glossaries: Mapping[Route, Glossary]) -> None:
        """Make the `tasks`. It may run on a thread."""
        routed = zip(self.texts, routes, strict=True)
        self.tasks = [TextTask(text, route, models[route], self.request, glossaries[route]) for text, route in routed]

    def count_sentences_to_align(self) -> int:
        return sum(len(task.segments) for task in self.tasks) if self.request.alignment else 0

    async def postprocess(self, active: ActiveRequest, executor: TextExecutor) -> None:
        """Wait for each text's translation, and add its word links while the later texts are still being decoded."""
        active.receive_results(self.tasks, active.context.on_delta)
        for task in self.tasks:
            await active.wait_for(task)
            if self.request.alignment:
                models = task.pair_models if task.segments else ()
                task.alignment = await align(task.alignment_units(), models, active.engine)
                active.links_left -= len(task.segments)

    def warning_codes(self) -> list[WarningCode]:
        return [warning.code for task in self.tasks for warning in task.warnings]

    def reply(self) -> TranslationReply:
        return TranslationReply(translations=[task.translation() for task in self.tasks])
