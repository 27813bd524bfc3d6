"""A front end's connection to the engine's process: it sends calls, and hands each answer to whoever waits for it."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

import msgspec

from dragoman.errors import DragomanError, ErrorCode
from dragoman.frontends.channel import Channel, decode
from dragoman.frontends.messages import CutOff, Decoded, Refusal, Release, Reply, Status, ToEngine, ToFrontEnd

T = TypeVar("T")
OnEvent = Callable[[Decoded | CutOff | Refusal], object]


class Connection:
    def __init__(self, channel: Channel[ToFrontEnd, ToEngine]) -> None:
        self._channel, self._ids = channel, itertools.count(1)
        self._waiting: dict[int, asyncio.Future[msgspec.Raw]] = {}  # for a reply, by the call's id
        self._holding: dict[int, OnEvent] = {}  # by the call's id
        self._failure: tuple[ErrorCode, str] | None = None
        self.on_status: Callable[[Status], object] = lambda status: None

    def send(self, call: ToEngine) -> None:
        """Send a call that needs no reply."""
        self._channel.send(call)

    async def call(self, call: ToEngine, kind: type[T]) -> T:
        """Send a call, and return its reply or raise its refusal. If this is cancelled, so is the call."""
        if self._failure:
            raise DragomanError(*self._failure)
        call.id = call.id or next(self._ids)
        self._channel.send(call)
        self._waiting[call.id] = reply = asyncio.get_running_loop().create_future()
        try:
            return decode(await reply, kind)
        except asyncio.CancelledError:
            self._channel.send(Release(call.id))
            raise
        finally:
            self._waiting.pop(call.id, None)

    async def hold(self, call: ToEngine, cleanup: ExitStack, on_event: OnEvent = lambda event: None) -> int:
        """Make a call that holds something until the cleanup. Return its id. `on_event` gets what else it is sent."""
        call.id = next(self._ids)
        self._holding[call.id] = on_event
        cleanup.callback(self._release, call.id)
        await self.call(call, type(None))
        return call.id

    async def run(self) -> None:
        """Deliver the messages that arrive, until the engine's process ends."""
        try:
            async for messages in self._channel.receive():
                for message in messages:
                    self._deliver(message)
        finally:
            self.fail("engine_fault", "The engine's process has ended. Start the server again.")

    def fail(self, code: ErrorCode, message: str) -> None:
        """Refuse every call that waits or holds something, and all later ones."""
        self._failure = self._failure or (code, message)
        for call in {*self._waiting, *self._holding}:
            self._deliver(Refusal(call, code, message))

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    def _release(self, call: int) -> None:
        del self._holding[call]
        self._channel.send(Release(call))

    def _deliver(self, message: ToFrontEnd) -> None:
        """Hand on a message, unless it is for a call that has been cancelled or released meanwhile."""
        match message:
            case Status():
                self.on_status(message)
            case Reply() | Refusal() if (reply := self._waiting.pop(message.id, None)) and not reply.cancelled():
                if isinstance(message, Reply):
                    reply.set_result(message.value)
                else:
                    error = DragomanError(message.code, message.message, message.field, retry_after=message.retry_after)
                    reply.set_exception(error)
            case Decoded(call) | CutOff(call) | Refusal(call) if call in self._holding:
                self._holding[call](message)
