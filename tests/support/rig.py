"""A server in this process, whose steps are let through one by one."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from prometheus_client.parser import text_string_to_metric_families

from dragoman import Client
from dragoman.api.server import Server
from dragoman.pipeline.local_core import LocalCore
from dragoman.pipeline.service import Pipeline
from dragoman.settings import ServerSettings
from tests.support import wait_until, without_word_lists


def posted(path, **fields):
    body = json.dumps({"target": "de", **fields}).encode()
    return b"POST %s HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s" % (path.encode(), len(body), body)


class Rig:
    """One worker, and a model that always writes up to its cap."""

    def __init__(self, stack, model, load, **options):
        settings = ServerSettings.read(
            model=model, device="cpu", threads=1, **{"cache_size": 0, "drain_timeout": 60, **options}
        )
        self.stack, self.core = stack, LocalCore(settings)
        self.pipeline = Pipeline(settings, self.core)
        self.server, listener = Server(self.pipeline, settings), socket.create_server(("127.0.0.1", 0))
        self.address, self.steps, self.allowed = listener.getsockname(), 0, 0
        self.pool = stack.enter_context(ThreadPoolExecutor(4))
        url = f"http://127.0.0.1:{self.address[1]}"
        self.http = stack.enter_context(httpx.Client(base_url=url, timeout=60))
        self.client = stack.enter_context(Client(url, api_key="key", retry_for=0))
        self.thread = threading.Thread(target=self.server.run, args=([listener],))
        self.thread.start()
        stack.callback(self.stop)
        if load:
            self.load()

    def load(self):
        with without_word_lists():
            self.core.load()
        engine = self.core.started.engine
        (self.scheduler,), (model,) = engine.schedulers.values(), engine._models.values()
        self.backend, self.capacity, step = model.backends[0], model.capacity, model.backends[0].step

        def gated_step():
            wait_until(lambda: self.steps < self.allowed)
            results = step()
            self.steps += 1
            return results

        self.backend.step = gated_step

    def allow(self, steps):
        self.allowed += steps
        wait_until(lambda: self.steps == self.allowed)

    def run_freely(self):
        self.allowed = float("inf")

    def connect(self, sent=b""):
        connection = self.stack.enter_context(socket.create_connection(self.address, timeout=60))
        connection.sendall(sent)
        return connection

    def send(self, path, **fields):
        return self.connect(posted(path, **fields))

    def metric(self, name, **labels):
        samples = (
            each for family in text_string_to_metric_families(self.http.get("/metrics").text) for each in family.samples
        )
        return sum(
            each.value for each in samples if each.name == f"dragoman_{name}" and labels.items() <= each.labels.items()
        )

    def wait_for_jobs(self, count):
        def jobs():
            with self.core.started.engine._lock:
                return len(self.scheduler.jobs())

        wait_until(lambda: jobs() == count)

    def stop(self):
        self.run_freely()
        self.server.drain_timeout, self.server.should_exit = 0, True
        self.thread.join()
