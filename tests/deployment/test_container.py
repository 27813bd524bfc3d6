"""What the image and the compose file rely on. Building them takes gigabytes, and is not done here."""

import socket
import subprocess
import sys
from pathlib import Path

import httpx
import yaml

from dragoman.api.server import LAST_REPLIES_SECONDS
from dragoman.pipeline.local_core import LAST_STEPS_SECONDS
from dragoman.settings import ServerSettings

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_compose_waits_for_a_whole_shutdown():
    longest = ServerSettings.model_fields["drain_timeout"].default + 2 * LAST_STEPS_SECONDS + LAST_REPLIES_SECONDS
    assert all(int(SERVICES[name]["stop_grace_period"].removesuffix("s")) > longest for name in ("dragoman", "gpu"))


def test_compose_publishes_on_loopback_by_default():
    ports = [port for service in SERVICES.values() for port in service["ports"]]
    assert all(port.rpartition(":-")[2].startswith("127.0.0.1:") for port in ports)


def test_the_health_check_follows_the_port(server):
    def check(port):
        variables = {"DRAGOMAN_HOST": "0.0.0.0", "DRAGOMAN_PORT": str(port)}
        return subprocess.run([sys.executable, "-I", "-S", ROOT / "deploy/healthcheck.py"], env=variables).returncode

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert (check(httpx.URL(server.url).port), check(closed.getsockname()[1])) == (0, 1)
