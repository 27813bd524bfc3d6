"""A front end's process. It is given the descriptors of its channel and of its ports, and asks for all the rest."""

import asyncio
import json
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress

import uvloop

from dragoman import logs
from dragoman.api.server import Server, copy_listeners, tune_process
from dragoman.errors import DragomanError
from dragoman.frontends import messages
from dragoman.frontends.channel import Channel
from dragoman.frontends.connection import Connection
from dragoman.frontends.metrics import FOLDER_VARIABLE, sum_front_ends
from dragoman.frontends.remote_core import RemoteCore
from dragoman.host import freeze_loaded_objects, return_free_memory
from dragoman.pipeline.service import Pipeline
from dragoman.settings import ServerSettings

ORPHAN_SECONDS = 5  # a front end whose parent has died gets this long to tell its callers


def main() -> None:
    channel, *listeners = (socket.socket(fileno=int(number)) for number in sys.argv[1:])
    tune_process()
    with suppress(DragomanError):  # the engine's process has ended, or is stopping, before this one was ready
        uvloop.run(_serve(channel, listeners))


async def _serve(channel: socket.socket, listeners: list[socket.socket]) -> None:
    connection = Connection(await Channel.open(channel, messages.ToFrontEnd))
    delivery = asyncio.create_task(connection.run())
    delivery.add_done_callback(_end_as_orphan)
    setup = await connection.call(messages.GetSetup(), messages.Setup)
    settings = ServerSettings.read(**json.loads(setup.settings))
    logs.configure(settings.log_format, settings.log_level)
    core = RemoteCore(connection, settings)
    pipeline = Pipeline(settings, core, settings.frontends or 1)
    pipeline.metrics.shown = sum_front_ends()
    server = Server(pipeline, settings, listeners[1].getsockname()[1] if listeners[1:] else None, is_quiet=True)

    def stop_unless_ready(task: asyncio.Task[None]) -> None:
        if task is delivery or task.exception():
            server.drain_timeout, server.should_exit = 0, True  # no request could be finished

    loading = asyncio.create_task(_load(core, connection))
    for task in (delivery, loading):
        task.add_done_callback(stop_unless_ready)
    if setup.is_replacement:  # the others go on serving, so it takes no connection until it can answer
        await loading
    server.catch_signals()
    await server.serve(copy_listeners(listeners))
    if loading.done():
        loading.result()
    os._exit(0)  # without waiting for a thread that is still reading a document


async def _load(core: RemoteCore, connection: Connection) -> None:
    await core.load()
    freeze_loaded_objects()
    return_free_memory()
    connection.send(messages.ReportReady())


def _end_as_orphan(_: object) -> None:
    """Make sure that this process ends soon, whatever it is doing, and remove what its parent would have removed."""
    signal.alarm(ORPHAN_SECONDS)
    shutil.rmtree(os.environ[FOLDER_VARIABLE], ignore_errors=True)
