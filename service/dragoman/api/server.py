"""Run the server: open the port, load the models in the background, and on a signal, drain before stopping."""

import ipaddress
import logging
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from functools import partial

import uvicorn

from dragoman.api.app import create_app
from dragoman.api.uvicorn_protocol import GuardedProtocol
from dragoman.errors import DragomanError
from dragoman.host import freeze_loaded_objects, rare_collections, return_free_memory, yield_to_other_threads
from dragoman.pipeline.service import Pipeline
from dragoman.settings import ServerSettings

logger = logging.getLogger(__name__)

KEEP_ALIVE_SECONDS = 75  # longer than the usual load balancers' idle time, so that they close connections first
ACCEPTS_AT_ONCE = 16  # copies of each socket: uvloop accepts one connection from each in a pass of its loop
MAX_OPEN_FILES = 65_536
LAST_REPLIES_SECONDS = 5
UNHEALTHY_SECONDS = 30  # until a failed server exits, since Docker restarts only a container that has stopped
# How long a worker may wait for the GIL while the event loop is busy. Python's 5 ms is longer than many a step.
GIL_SWITCH_SECONDS = 0.0002


class Server(uvicorn.Server):
    """A uvicorn server that drains the pipeline as it shuts down, and exits if the engine has failed."""

    def __init__(self, pipeline: Pipeline, settings: ServerSettings, second_port: int | None = None) -> None:
        config = uvicorn.Config(
            create_app(pipeline, settings, second_port),
            log_config=None,
            access_log=False,  # a query may hold the user's text and key
            http=partial(GuardedProtocol, client_timeout=settings.client_timeout),  # type: ignore[arg-type]
            ws="none",
            proxy_headers=False,
            lifespan="off",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )
        super().__init__(config)
        self._pipeline, self._drain_timeout = pipeline, settings.drain_timeout
        self._healthy_at = time.monotonic()

    async def on_tick(self, counter: int) -> bool:
        if self._pipeline.healthy:
            self._healthy_at = time.monotonic()
        return await super().on_tick(counter) or time.monotonic() - self._healthy_at > UNHEALTHY_SECONDS

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Drain while the port is open, so that probes still answer. uvicorn's own wait could not end early."""
        logger.info("Shutting down. Accepted requests have %g s to finish.", self._drain_timeout)
        self.server_state.lame_duck = True  # each reply now ends its connection, so that the next finds another replica
        for connection in self.server_state.connections:
            connection.retire(within=0)
        deadline = time.monotonic() + self._drain_timeout
        await self._pipeline.drain(self._drain_timeout, should_stop=lambda: self.force_exit)
        # Replies that are still being sent get the rest of the drain timeout too.
        self.config.timeout_graceful_shutdown = LAST_REPLIES_SECONDS + max(0, int(deadline - time.monotonic()))
        await super().shutdown(sockets)


def serve(settings: ServerSettings) -> None:
    """Serve until a signal comes. Raise if the port cannot be opened or a model cannot be loaded."""
    listeners = [_listen(settings.host, settings.port, "--port")]
    if settings.libretranslate_port is not None:
        listeners.append(_listen(settings.host, settings.libretranslate_port, "--libretranslate-port"))
    (address, port), *second = (listener.getsockname()[:2] for listener in listeners)
    sys.setswitchinterval(GIL_SWITCH_SECONDS)
    _raise_open_file_limit()
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"http://{host}:{port}"
    pipeline = Pipeline(settings)
    server = Server(pipeline, settings, second[0][1] if second else None)
    failures: list[Exception] = []

    def load() -> None:
        started = time.monotonic()
        try:
            yield_to_other_threads()
            with rare_collections():
                pipeline.load()
            freeze_loaded_objects()
            return_free_memory()  # compiling and packing leave much of it
            logger.info("Ready after %.1f s. Try it at %s/", time.monotonic() - started, url)
        except Exception as error:
            failures.append(error)
            server.should_exit = True

    # uvicorn raises the signal again once it has stopped, which would turn a clean stop into a failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    logger.info("Listening on %s, and loading the models. A first start also downloads them.", url)
    if second:
        logger.info("LibreTranslate's API is also at http://%s:%d/", host, second[0][1])
    warn_if_open(address, settings)
    threading.Thread(target=load, name="loader", daemon=True).start()
    copies = [listener.dup() for listener in listeners for _ in range(ACCEPTS_AT_ONCE - 1)]
    server.run([*listeners, *copies])
    if failures:
        raise failures[0]
    if not pipeline.healthy:
        raise DragomanError("unhealthy", "The engine has failed, as the log above shows. Start the server again.")


def warn_if_open(address: str, settings: ServerSettings) -> None:
    if not (settings.api_key or settings.api_key_file or ipaddress.ip_address(address).is_loopback):
        logger.warning("There is no key, so anybody who can reach %s may use this server. Set --api-key.", address)


def _raise_open_file_limit() -> None:
    """Allow more connections than the usual limit of 1,024 open files, which is less than the queue holds."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MAX_OPEN_FILES if hard < 0 else min(hard, MAX_OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        message = f"Cannot listen on {host}:{port}: {cause}. Try another {option} or --host."
        raise DragomanError("cannot_listen", message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
