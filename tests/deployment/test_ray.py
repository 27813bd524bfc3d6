"""Two replicas on a local Ray cluster. Ray asks cloud metadata addresses as it starts, so it gets only loopback."""

import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Namespaces for processes too, so that none of the cluster's outlives the test.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.mark.slow
def test_clients_lose_nothing_when_a_replica_is_killed(tmp_path, server):
    """`server` has downloaded the model and compiled the kernels."""
    if not importlib.util.find_spec("ray"):
        pytest.skip("needs the ray extra, which `make test-all` installs")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, *LOOPBACK, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace, made with `unshare` and `ip`")
    command = [*ISOLATED, *LOOPBACK, sys.executable, "-m", "tests.deployment.ray_cluster", tmp_path / "report"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=900)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-6000:]
    report = json.loads((tmp_path / "report").read_text())
    print(report)
    assert (report["wrong"], report["lost"]) == (0, [])
    assert report["sent"] > report["answered"] > 100  # so some were in the replica, and were sent again
    assert len(set(report["replicas before"]) & set(report["replicas after"])) == 1
    assert report["statuses"] == {"/": 200, "/docs": 200, "/metrics": 200, "/models": 401}
