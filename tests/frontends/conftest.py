import http.client
import json
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.server import ServerProcess
from tests.support import wait_until


class Line(http.client.HTTPConnection):
    """One connection, which stays with the front end that accepted it."""

    def ask(self, path, fields=None, key="first"):
        self.tell(path, fields, key)
        return self.hear()

    def tell(self, path, fields=None, key="first"):
        body = None if fields is None else json.dumps(fields)
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self.request("GET" if body is None else "POST", path, body, headers)

    def hear(self):
        reply = self.getresponse()
        content = reply.read()
        return reply.status, json.loads(content) if "json" in reply.headers["content-type"] else content.decode()

    def metric(self, name, **labels):
        samples = [one for family in text_string_to_metric_families(self.ask("/metrics")[1]) for one in family.samples]
        return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())


class Fleet:
    """`dragoman serve --frontends 2`, with a way to reach each front end."""

    def __init__(self, stack, *arguments, **options):
        self.stack = stack
        self.server = stack.enter_context(ServerProcess("--frontends", "2", "--device", "cpu", *arguments, **options))
        self.parent = psutil.Process(self.server.wait_until_ready().process.pid)

    @property
    def front_ends(self):
        return sorted(self.parent.children(), key=psutil.Process.create_time)

    def connect(self, front_end):
        """Connect again and again, until Linux chooses this front end."""
        line = Line(urlsplit(self.server.url).netloc, timeout=60)

        def has_reached_it():
            line.close()
            line.ask("/health")
            return any(peer.raddr == line.sock.getsockname() for peer in front_end.net_connections())

        wait_until(has_reached_it)
        self.stack.callback(line.close)
        return line

    def connect_to_each(self):
        return [self.connect(front_end) for front_end in self.front_ends]


@pytest.fixture(scope="module")
def start_fleet():
    with ExitStack() as stack:
        yield lambda *arguments, **options: Fleet(stack, *arguments, **options)
