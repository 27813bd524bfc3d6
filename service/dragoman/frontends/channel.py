"""Carry messages between a front end and the engine's process, as MessagePack over a pair of Unix sockets.

The pair has no name and no port, so no other process can connect to it. And when either process ends, however it
ends, the other reads the end of the stream. Messages that are sent in one pass of an event loop share one write.
"""

import asyncio
import io
import socket
import struct
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar

import msgspec
import numpy as np

Incoming = TypeVar("Incoming")
Outgoing = TypeVar("Outgoing")
T = TypeVar("T")
FRAME_LENGTH = struct.Struct("!I")  # it comes before each frame, which is a list of messages
ARRAY_EXTENSION = 1  # MessagePack's number for our one type of extension: an array in NumPy's .npy format


class Channel(Generic[Incoming, Outgoing]):
    """One end of a channel. Messages arrive in the order in which they were sent."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, incoming: Any) -> None:
        self._reader, self._writer, self._loop = reader, writer, asyncio.get_running_loop()
        self._decoder: msgspec.msgpack.Decoder[list[Incoming]] = msgspec.msgpack.Decoder(list[incoming])
        self._outbox: deque[msgspec.Raw] = deque()
        self._is_flush_due = False

    @classmethod
    async def open(cls, end: socket.socket, incoming: Any) -> Self:
        """Take over one socket of a pair. `incoming` is the type of the messages that will arrive."""
        return cls(*await asyncio.open_unix_connection(sock=end), incoming)

    def send(self, message: Outgoing) -> None:
        """Queue a message, from any thread. It never blocks, and once the channel is closed it does nothing."""
        self._outbox.append(encode(message))
        if not self._is_flush_due:
            self._is_flush_due = True
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._flush)

    async def receive(self) -> AsyncIterator[list[Incoming]]:
        """Yield the messages of each frame, until the other end is closed."""
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                (length,) = FRAME_LENGTH.unpack(await self._reader.readexactly(FRAME_LENGTH.size))
                yield self._decoder.decode(await self._reader.readexactly(length))

    def close(self) -> None:
        self._writer.close()

    def _flush(self) -> None:
        self._is_flush_due = False  # first, so that a message from another thread is either taken or flushed anew
        messages = [self._outbox.popleft() for _ in range(len(self._outbox))]
        if messages and not self._writer.is_closing():
            frame = _encoder.encode(messages)
            self._writer.write(FRAME_LENGTH.pack(len(frame)) + frame)


def encode(value: object) -> msgspec.Raw:
    return msgspec.Raw(_encoder.encode(value))


def decode(value: msgspec.Raw, kind: type[T]) -> T:
    return msgspec.msgpack.decode(value, type=kind, ext_hook=_decode_array)


def _encode_array(value: object) -> msgspec.msgpack.Ext:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"A {type(value).__name__} cannot be sent to another process.")
    file = io.BytesIO()
    np.save(file, value, allow_pickle=False)
    return msgspec.msgpack.Ext(ARRAY_EXTENSION, file.getvalue())


def _decode_array(code: int, data: memoryview) -> object:
    return np.load(io.BytesIO(data), allow_pickle=False)


_encoder = msgspec.msgpack.Encoder(enc_hook=_encode_array)
