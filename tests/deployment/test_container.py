"""What the image and the compose file rely on. Building them takes gigabytes, and is not done here."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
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


def test_the_gpu_image_finds_a_driver_that_kubernetes_mounts():
    stage = re.search(r"FROM runtime AS cuda\n(.*?)\nFROM", (ROOT / "Dockerfile").read_text(), re.DOTALL)[1]
    assert re.search(r"^ENV .*\bLD_LIBRARY_PATH=/usr/local/nvidia/lib64\b", stage, re.MULTILINE)


def test_compose_passes_every_build_argument():
    declared = set(re.findall(r"^ARG (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE))
    assert set(SERVICES["gpu"]["build"]["args"]) == declared


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has several builds")
@pytest.mark.parametrize(
    ("gpu", "wanted", "requirement"),
    [
        (None, [], r"torch==[\d.]+\+cpu"),
        ("580.65.06, 9.0", [], r"torch===[\d.]+"),
        ("590.44.01, 12.0", [], r"torch===[\d.]+"),
        ("550.54.15, 9.0", [], r"torch==[\d.]+\+cu126"),
        ("580.65.06, 7.0", [], r"torch==[\d.]+\+cu126"),
        ("550.54.15, 9.0", ["cuda"], r"torch===[\d.]+"),
        (None, ["cu126"], r"torch==[\d.]+\+cu126"),
        (None, ["cu12.6"], ""),
    ],
)
def test_the_build_of_pytorch_suits_the_driver_and_the_gpu(tmp_path, gpu, wanted, requirement):
    scripts = {"nvidia-smi": f"echo {gpu}" if gpu else "exit 9", "python": f'echo "$@" >> {tmp_path}/installs'}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "installs").touch()
    command = ["sh", ROOT / "deploy/install-torch.sh", tmp_path / "python", *wanted]
    done = subprocess.run(command, env={"PATH": f"{tmp_path}:{os.defpath}"}, capture_output=True)
    assert (done.returncode == 0) == bool(requirement)
    assert re.fullmatch(requirement, (tmp_path / "installs").read_text().strip().rpartition(" ")[2])


def test_the_health_check_follows_the_port(server):
    def check(port):
        variables = {"DRAGOMAN_HOST": "0.0.0.0", "DRAGOMAN_PORT": str(port)}
        return subprocess.run([sys.executable, "-I", "-S", ROOT / "deploy/healthcheck.py"], env=variables).returncode

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert (check(httpx.URL(server.url).port), check(closed.getsockname()[1])) == (0, 1)
