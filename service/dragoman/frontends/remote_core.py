"""The core as a front end sees it. Each method is a call to the engine's process; `pipeline/core.py` describes them."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from dragoman import schemas
from dragoman.attention.inspection import Arrays, Inspection
from dragoman.engine.admission import Backlog
from dragoman.engine.messages import JobFailed, SentenceDecoded
from dragoman.errors import draining, starting
from dragoman.frontends import messages
from dragoman.frontends.connection import Connection
from dragoman.frontends.messages import CutOff, Decoded, Refusal
from dragoman.frontends.remote_catalog import RemoteCatalog
from dragoman.logs import request_id
from dragoman.pipeline.core import ExtendJob, Health, JobSize, Models, OnResult
from dragoman.pipeline.rate_limit import Caller, Charge
from dragoman.settings import ServerSettings
from dragoman_model.decoding.interface import Sentence


class RemoteCore:
    def __init__(self, connection: Connection, settings: ServerSettings) -> None:
        self._connection, self._settings, self._call = connection, settings, connection.call
        self._has_rate_limits = bool(settings.requests_per_minute or settings.characters_per_minute)
        self._catalog = RemoteCatalog(connection, settings)
        self._models: Models | None = None
        self.healthy = True
        connection.on_status = self._update

    async def load(self) -> None:
        """Wait until the engine is ready, and open the tokenizers of its first models."""
        self._models = await self._catalog.load()

    def _update(self, status: messages.Status) -> None:
        self.healthy = status.is_healthy
        self._catalog.update(status)

    async def stop(self) -> None:
        self._connection.fail("draining", draining().message)

    @property
    def models(self) -> Models:
        if self._models is None:
            raise starting()
        return self._models

    async def probe(self) -> Health:
        if self._connection.has_failed:  # the process is about to exit
            return Health(self._models is not None, self.healthy, is_draining=True)
        return await self._call(messages.Probe(), Health)

    async def describe_models(self) -> list[schemas.Model]:
        return list(map(schemas.Model.model_validate, await self._call(messages.DescribeModels(), list[Any])))

    async def render_metrics(self) -> bytes:
        return await self._call(messages.RenderMetrics(), bytes)

    async def check_rate(self, caller: Caller) -> None:
        if self._has_rate_limits:
            await self._call(messages.CheckRate(caller), type(None))

    async def charge(self, caller: Caller, characters: int) -> Charge:
        if self._has_rate_limits:
            return await self._call(messages.ChargeCaller(caller, characters), Charge)
        self._connection.send(messages.ChargeCaller(caller, characters))  # it is only counted, and cannot be refused
        return Charge(0, characters)

    def refund(self, caller: Caller, charge: Charge) -> None:
        self._connection.send(messages.Refund(caller, charge))

    async def count_characters_sent(self, caller: Caller) -> int:
        return await self._call(messages.CountCharactersSent(caller), int)

    async def hold_body(self, size: int, is_known: bool, on_cut_off: Callable[[], object], cleanup: ExitStack) -> int:
        def on_event(event: Decoded | CutOff | Refusal) -> None:
            if isinstance(event, CutOff):
                on_cut_off()

        return await self._connection.hold(messages.HoldBody(size, is_known), cleanup, on_event)

    async def resize_body(self, body: int, size: int, is_whole: bool) -> None:
        await self._call(messages.ResizeBody(body, size, is_whole), type(None))

    async def find_full_models(self, caller: Caller, request: Backlog) -> list[str]:
        return await self._call(messages.FindFullModels(caller, request), list[str])

    async def open_job(
        self, model: str, sentences: Sequence[Sentence], caller: Caller, on_result: OnResult, cleanup: ExitStack
    ) -> ExtendJob:
        def on_event(event: Decoded | CutOff | Refusal) -> None:
            if isinstance(event, Decoded):
                on_result(SentenceDecoded(event.job, event.position, event.hypotheses))
            elif isinstance(event, Refusal):
                on_result(JobFailed(event.id, event.code, event.message))

        job = await self._connection.hold(messages.OpenJob(model, sentences, caller), cleanup, on_event)
        return lambda more: self._connection.send(messages.ExtendJob(job, more))

    def count_reuse(self, jobs: Sequence[JobSize]) -> None:
        self._connection.send(messages.CountReuse(jobs))

    async def join_inspection_queue(self, caller: Caller, cleanup: ExitStack) -> None:
        await self._connection.hold(messages.JoinInspectionQueue(caller), cleanup)

    async def inspect(self, model: str, inspection: Inspection) -> Arrays:
        return await self._call(messages.Inspect(model, inspection, request_id.get()), dict[str, Any])
