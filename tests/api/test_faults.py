"""A server that is told to stop, whose engine fails, or whose files and hub let it down."""

import json
import shutil
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse

import httpx
import pytest

from benchmarks.server import ServerProcess
from dragoman import Client, DragomanError, Translator
from dragoman.api import server as server_module
from dragoman.engine import workers
from dragoman_model import compiled
from dragoman_model.checkpoint import locate
from tests.support import wait_until, without_word_lists
from tests.support.hub import stand_in


@pytest.mark.slow
def test_sigterm_finishes_what_it_can_refuses_the_rest_and_exits_cleanly(folder_of):
    limits = {
        "DRAGOMAN_CLIENT_TIMEOUT": "600",
        "DRAGOMAN_DRAIN_TIMEOUT": "30",
        "DRAGOMAN_TIMEOUT": "1e6",
        "DRAGOMAN_THREADS": "1",
    }
    with (
        ServerProcess("--model", str(folder_of("marian-endless")), "--device", "cpu", env=limits) as server,
        httpx.Client(base_url=server.wait_until_ready().url, timeout=60) as http,
        ThreadPoolExecutor() as pool,
        socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60) as half_sent,
    ):

        def post(count, words, **fields):
            body = {"text": ["the " * words] * count, "source": "en", "target": "de", "beam_size": 8, **fields}
            return pool.submit(http.post, "/translate", json=body)

        def wait_for_turns(count):
            counted = f'dragoman_queue_wait_seconds_count{{model="marian-endless"}} {count}'
            wait_until(lambda: time.sleep(0.05) or counted in http.get("/metrics").text, 300)

        long, streamed = post(2500, 40), post(2500, 40, stream=True)
        wait_for_turns(2)
        short = post(10, 40)
        wait_for_turns(3)
        half_sent.sendall(b"POST /translate HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: http.get("/ready").status_code == 503)
        assert http.get("/health").status_code == 200
        late = post(1, 1).result()
        assert (late.json()["error"]["code"], late.headers["Connection"]) == ("draining", "close")
        assert len(short.result().json()["translations"]) == 10
        assert (long.result().status_code, long.result().headers["Retry-After"]) == (503, "1")
        assert '"code":"draining"' in streamed.result().text.splitlines()[-2]
        assert half_sent.recv(12) == b"HTTP/1.1 503"
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log


@pytest.mark.parametrize("fault", ["dead", "stuck"])
def test_a_failed_worker_fails_health_and_its_callers_and_then_ends_the_server(start, monkeypatch, fault):
    def step():
        if fault == "dead":
            raise SystemExit
        free.wait()

    monkeypatch.setattr(workers, "STUCK_SECONDS", 0.5)
    rig, free = start(), threading.Event()
    rig.stack.callback(free.set)
    rig.backend.step = step
    with HTTPResponse(rig.send("/translate", text=["the"] * 500)) as reply:
        reply.begin()
        assert (reply.status, json.loads(reply.read())["error"]["code"]) == (500, "engine_fault")
    assert [rig.http.get(probe).status_code for probe in ("/health", "/ready")] == [503, 503]
    assert rig.http.post("/translate", json={"text": "a", "target": "de"}).status_code == 503  # so it goes elsewhere
    monkeypatch.setattr(server_module, "UNHEALTHY_SECONDS", 0)
    wait_until(lambda: not rig.thread.is_alive())


def test_an_exception_in_a_step_spares_those_who_wait_and_the_pool(start):
    def step():
        go_on.wait(60)
        rig.backend.step = sound_step
        raise ValueError("A fault")

    rig, go_on = start(), threading.Event()
    sound_step, rig.backend.step = rig.backend.step, step
    rig.run_freely()
    stepped = rig.send("/translate", text="the")
    wait_until(lambda: rig.scheduler.batches[0].running)
    waiting = rig.send("/translate", text="house")
    rig.wait_for_jobs(2)
    go_on.set()
    assert (stepped.recv(12), waiting.recv(12)) == (b"HTTP/1.1 500", b"HTTP/1.1 200")
    assert (rig.backend.free, rig.metric("pool_blocks_used")) == (rig.capacity, 0)


@pytest.fixture
def hub(tmp_path, monkeypatch, folder_of):
    with stand_in(tmp_path, monkeypatch) as server:
        shutil.copytree(folder_of("marian"), server.root / "marian")
        yield server


def attempt(cache, hub=None, **variables):
    """Start with a model of the hub. Gives its translation, or the last line of a start that failed."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = hub.server_port if hub else closed.getsockname()[1]
        variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HUB_CACHE": str(cache)}
        with ServerProcess("--model", "acme/marian", "--device", "cpu", env=variables) as server:
            wait_until(lambda: "Ready after" in server.log or server.process.poll() is not None, 600)
            assert "Traceback" not in server.log
            if server.process.returncode is None:
                with Client(server.url) as client:
                    return client.translate("the house", "de")
            assert server.process.returncode == 1
            return server.log.splitlines()[-1]


def test_each_start_recovers_from_what_stopped_the_last(hub):
    def translate():
        with without_word_lists(), Translator("acme/marian", device="cpu", threads=1) as translator:
            return translator.translate("the house", "de")

    hub.cuts = "model.safetensors"
    with pytest.raises(DragomanError, match=r"model\.safetensors could not be downloaded"):
        translate()
    hub.cuts = None
    sound = translate()
    weights = locate("acme/marian").folder / "model.safetensors"
    content = weights.read_bytes()
    weights.write_bytes(content[:-4] + bytes([content[-4] ^ 1]) + content[-3:])  # it would still load
    assert (translate(), weights.read_bytes()) == (sound, content)


@pytest.mark.slow
def test_a_server_says_what_stopped_it_and_the_next_one_recovers(hub, tmp_path):
    cache = tmp_path / "models"
    assert "could not be downloaded" in attempt(cache)
    hub.cuts = "model.safetensors"
    assert "model.safetensors could not be downloaded" in attempt(cache, hub)
    hub.cuts = None
    sound = attempt(cache, hub)
    assert sound.model == "acme/marian"

    [weights] = cache.glob("*/snapshots/*/model.safetensors")
    content = weights.read_bytes()
    weights.write_bytes(content[:-4] + bytes([content[-4] ^ 1]) + content[-3:])  # it would still load
    assert "model.safetensors is damaged" in attempt(cache)
    assert attempt(cache, hub) == sound
    assert weights.read_bytes() == content


@pytest.mark.slow
def test_folders_that_cannot_be_written(hub, tmp_path):
    """They lie under a file, which stops root too."""
    (tmp_path / "file").touch()
    barred = tmp_path / "file" / "cache"
    assert "writable folder" in attempt(barred, hub)
    baked = locate("acme/marian").folder.parents[2]
    served = attempt(barred, DRAGOMAN_BAKED_MODELS=str(baked), DRAGOMAN_KERNEL_CACHE=str(barred))
    assert served.model == "acme/marian"


def add_one(number):
    return number + 1


def test_a_kernel_whose_cache_is_damaged_or_unwritable_still_runs(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(compiled, "cache_folder", compiled.cache_folder.__wrapped__)
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path))
    assert compiled.entry_point(add_one)(1) == 2
    [kernel] = tmp_path.rglob("*.nbc")
    kernel.write_bytes(kernel.read_bytes()[:100])
    assert (compiled.entry_point(add_one)(1), "damaged" in caplog.text) == (2, True)
    kernel.write_bytes(kernel.read_bytes().replace(b"GNU-stack", b"GNU-stuck"))  # it could still be unpickled
    assert (compiled.entry_point(add_one)(1), caplog.text.count("damaged")) == (2, 2)
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(kernel / "under-a-file"))
    assert (compiled.entry_point(add_one)(1), "DRAGOMAN_KERNEL_CACHE" in caplog.text) == (2, True)


@pytest.mark.slow
def test_a_server_compiles_damaged_kernels_again(hub, tmp_path):
    kernels = tmp_path / "kernels"
    sound = attempt(tmp_path / "models", hub, DRAGOMAN_KERNEL_CACHE=str(kernels))
    for file in [*kernels.rglob("*.nbc"), next(kernels.rglob("*.nbi"))]:
        file.write_bytes(file.read_bytes()[:100])
    assert attempt(tmp_path / "models", DRAGOMAN_KERNEL_CACHE=str(kernels)) == sound
