"""How a server with several front ends starts and stops."""

import re
import signal

import psutil
import pytest

from benchmarks.server import ServerProcess
from dragoman.frontends import count
from dragoman.settings import ServerSettings
from dragoman_model.backends.device import Device
from tests.support import wait_until


def request_of(sentences):
    return {"text": [f"他买了{number}本书。" for number in range(sentences)], "source": "zh", "target": "en"}


@pytest.mark.parametrize(
    ("device", "cores", "memory", "options", "expected"),
    [
        ("cpu", 16, None, {}, 1),
        ("cpu", 16, None, {"frontends": 3}, 3),
        ("cuda:0", 2, None, {}, 1),
        ("cuda:0", 16, None, {}, 14),
        ("cuda:0", 96, None, {}, 16),
        ("cuda:0", 96, None, {"threads": 6}, 4),
        ("cuda:0", 96, 4 * 10**9, {}, 3),
    ],
)
def test_the_default_is_one_on_a_cpu_and_follows_the_cores_on_a_gpu(
    monkeypatch, device, cores, memory, options, expected
):
    monkeypatch.setattr(count, "choose_device", lambda *_: Device(device))
    monkeypatch.setattr(count, "usable_cores", lambda: cores)
    monkeypatch.setattr(count, "memory_limit", lambda: memory)
    assert count.settle_front_ends(ServerSettings.read(**options)).frontends == expected


@pytest.mark.slow
@pytest.mark.parametrize(("drain_timeout", "sentences", "status"), [("60", 400, 200), ("0.5", 1500, 503)])
def test_sigterm_drains_every_front_end(start_fleet, drain_timeout, sentences, status):
    fleet = start_fleet("--model", "zh-en", "--threads", "1", "--timeout", "9000", "--drain-timeout", drain_timeout)
    front_ends, lines, watcher = fleet.front_ends, fleet.connect_to_each(), fleet.connect(fleet.front_ends[0])
    for line in lines:
        line.tell("/translate", request_of(sentences))
    wait_until(lambda: watcher.metric("dragoman_queue_sentences") > sentences)
    fleet.parent.send_signal(signal.SIGTERM)
    assert [line.hear()[0] for line in lines] == [status] * 2
    assert fleet.server.process.wait(60) == 0
    assert not any(map(psutil.Process.is_running, front_ends))
    assert fleet.server.log.count("Shutting down") == 1
    assert not re.search("ERROR|Traceback", fleet.server.log)


@pytest.mark.slow
def test_a_model_that_cannot_be_loaded_stops_every_process(tmp_path):
    with ServerProcess("--frontends", "2", "--model", str(tmp_path)) as server:
        assert server.process.wait(60) == 1
        assert "config.json" in server.log.splitlines()[-1]
        assert "Traceback" not in server.log
