"""Two replicas on a local Ray cluster. Ray asks cloud metadata addresses as it starts, so it gets only loopback."""

import importlib.util
import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from dragoman import DragomanError
from dragoman_model.backends.device import Device

# Namespaces for processes too, so that none of the cluster's outlives the test.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture
def cluster():
    """Importing Ray and building an application start nothing."""
    if not importlib.util.find_spec("ray"):
        pytest.skip("needs the ray extra, which `make test-all` installs")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Ray's own
        yield importlib.import_module("dragoman.cluster")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gpu", "share", "in_flight"),
    [("true", 1, 256), (True, 1, 256), ("1", 1, 256), ("0.25", 0.25, 64), ("false", 0, 32)],
)
def test_a_replica_asks_for_its_share_of_a_gpu(cluster, gpu, share, in_flight):
    deployment = cluster.app({"gpu": gpu})._bound_deployment
    options, gpu_share = deployment.init_args
    assert (deployment.ray_actor_options["num_gpus"], gpu_share) == (share, share)
    assert options["device"] == ("cuda" if share else "cpu")
    assert deployment._deployment_config.autoscaling_config.target_ongoing_requests == in_flight


@pytest.mark.slow
@pytest.mark.parametrize("gpu", ["1.5", -0.5, "nan", "half"])
def test_any_other_share_is_refused(cluster, gpu):
    with pytest.raises(DragomanError, match="gpu"):
        cluster.app({"gpu": gpu})


@pytest.mark.slow
def test_replicas_that_share_a_gpu_divide_its_memory(cluster, monkeypatch):
    monkeypatch.setattr(cluster, "choose_device", lambda name, precision: Device("cuda:0"))
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda card: (30 * 10**9, 80 * 10**9))  # others have started
    assert [cluster.read_settings({}, share).memory for share in (0.25, 1, 0)] == [15 * 10**9, None, None]
    assert cluster.read_settings({"memory": "2GB"}, 0.25).memory == 2 * 10**9


@pytest.mark.slow
def test_clients_lose_nothing_when_a_replica_is_killed(tmp_path, cluster, server):
    """`server` has downloaded the model and compiled the kernels."""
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
