"""What `test_ray.py` runs inside its namespace: a cluster, callers, and the death of a replica."""

import json
import os
import signal
import socket
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from dragoman import Client, DragomanError
from dragoman.catalog.stand_ins import PINNED_T5_SMALL
from tests.support import SENTENCES, wait_until

URL, CALLERS = "http://127.0.0.1:8000", 12


def replicas():
    """The ids of those that serve. The namespace has no process but ours."""
    from ray.serve.context import _get_global_client

    details = _get_global_client().get_serve_details()["applications"]["default"]["deployments"]["dragoman"]
    return [
        each["pid"] for each in details["replicas"] if each["state"] == "RUNNING" and psutil.pid_exists(each["pid"])
    ]


def under_load(client):
    expected, sent, answers, lost = [client.translate(each, "de") for each in SENTENCES], [], [], []
    client._http.event_hooks["request"].append(sent.append)
    enough = threading.Event()

    def call(number):
        while not enough.is_set():
            number = (number + 1) % len(SENTENCES)
            try:
                answers.append(client.translate(SENTENCES[number], "de") == expected[number])
            except DragomanError as error:
                lost.append(error.message)

    def wait_for_answers():
        wanted = len(answers) + 60
        wait_until(lambda: len(answers) >= wanted, 300)

    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(call, number) for number in range(CALLERS)]
        try:
            wait_for_answers()
            before = replicas()
            os.kill(before[0], signal.SIGKILL)
            wait_for_answers()
            wait_until(lambda: threading.Event().wait(1) or len(set(replicas()) - {before[0]}) == 2, 300)
            wait_for_answers()
        finally:
            enough.set()
    for caller in callers:
        caller.result()
    counts = {"sent": len(sent), "answered": len(answers), "wrong": answers.count(False), "lost": lost}
    return counts | {"replicas before": before, "replicas after": replicas()}


def main(report):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Ray may start only where there is just loopback"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray
    from ray import serve

    from dragoman.cluster import app

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        ray.init(
            num_cpus=2,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            _temp_dir=folder,
            object_store_memory=10**8,
        )
        fleet = {"cores": "1", "min_replicas": "2", "max_replicas": "2"}  # strings, as `serve run` gives them
        serve.run(app(fleet | {"model": PINNED_T5_SMALL, "cache_size": "0", "api_key": "key"}))
        with Client(URL, api_key="key") as client:
            found = under_load(client)
            assert client.translate_file(b"Yes.", "de", format="text").content == b"Ja."
        found["statuses"] = {path: httpx.get(URL + path).status_code for path in ("/", "/docs", "/metrics", "/models")}
        Path(report).write_text(json.dumps(found))
        ray.shutdown()


if __name__ == "__main__":
    main(sys.argv[1])
