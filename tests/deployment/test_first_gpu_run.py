"""`make first-gpu-run`, rehearsed on the CPU, so that no time on a GPU is lost to a mistake that needs none."""

import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from benchmarks.first_gpu_run.plan import SKIPPED_STATUS, Step, list_steps
from benchmarks.first_gpu_run.runner import LOG_NAME, REPORT_NAME, run_steps
from tests.support import wait_until

ROOT = Path(__file__).parents[2]
BARE_HOST = ("torch", "triton", "numba", "numpy", "safetensors", "sentencepiece", "huggingface-hub")  # as docs/gpu.md
# Put on the path as `sitecustomize`, this holds for every process of the run.
BARE_SITE = """
import sys

sys.modules.update(dict.fromkeys({blocked!r}))

def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("This host has no network.")

sys.addaudithook(refuse_the_network)
"""
# It takes the real one's options, and runs the command that follows them.
SANITIZER = '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\nexec "$@"\n'

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Triton runs only on Linux")


def normalise(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def list_absent_modules():
    """Return every installed module that the packages of a bare host do not need."""
    needed, waiting = {"dragoman"}, list(BARE_HOST)
    while waiting:
        if (name := normalise(waiting.pop())) not in needed:
            needed.add(name)
            if next(iter(importlib.metadata.distributions(name=name)), None):
                requirements = [line for line in importlib.metadata.requires(name) or [] if "extra ==" not in line]
                waiting += [re.match(r"[\w.-]+", line)[0] for line in requirements]
    owners = importlib.metadata.packages_distributions()
    absent = {module for module, names in owners.items() if needed.isdisjoint(map(normalise, names))}
    return sorted(absent - {"benchmarks", "tests", "sitecustomize", *sys.stdlib_module_names})


def make_first_run(folder, arguments, **variables):
    if not importlib.util.find_spec("triton"):
        pytest.skip("needs the triton extra, which `make test-all` installs")
    command = ["make", "first-gpu-run", f"PYTHON={sys.executable}", f"ARGS={arguments}", "VENV=/dev/null/none"]
    env = os.environ | {"OUT": str(folder), "MAKEFLAGS": ""} | variables
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert (folder / REPORT_NAME).exists(), done.stderr
    return done.returncode, (folder / REPORT_NAME).read_text()


def results_in(report):
    return dict(re.findall(r"^## (\S+): (.+)$", report, re.MULTILINE))


@pytest.mark.slow
def test_every_step_runs_on_a_bare_host(tmp_path):
    blocked = list_absent_modules()
    assert {"fastapi", "pydantic", "wordfreq", "ctranslate2", "pytest"} <= set(blocked)
    (tmp_path / "sitecustomize.py").write_text(BARE_SITE.format(blocked=blocked))
    (tmp_path / "compute-sanitizer").write_text(SANITIZER)
    (tmp_path / "compute-sanitizer").chmod(0o755)
    paths = {"PYTHONPATH": str(tmp_path), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    status, report = make_first_run(tmp_path / "out", "--device cpu", **paths)
    expected = {step.name: "passed" for step in list_steps("cuda")} | {"http": "skipped"}
    assert (status, results_in(report)) == (0, expected), report
    for line in ("says nothing of a GPU", "| zh-en in bf16 | Beam 4 |", "decoded 4 sentences", "Memory grew by"):
        assert line in report


@pytest.mark.slow
def test_one_step_runs_singly_and_measures_over_http_where_it_can(tmp_path):
    status, report = make_first_run(tmp_path, "--device cpu http")
    assert (status, results_in(report)) == (0, {"host": "passed", "http": "passed"}), report
    assert "| Bulk, beam 4 | 1 |" in report


@pytest.mark.slow
def test_with_no_gpu_nothing_passes(tmp_path):
    status, report = make_first_run(tmp_path, "card loads", CUDA_VISIBLE_DEVICES="")
    assert (status != 0, results_in(report)) == (True, dict.fromkeys(("host", "card", "loads"), "FAILED"))
    assert "PyTorch cannot use cuda" in report


@pytest.mark.slow
def test_the_run_goes_on_after_an_error_a_crash_and_a_hang(tmp_path, monkeypatch):
    scripts = {
        "raises": f"print('x' * 10**6); open('{ROOT}/none')",
        "crashes": "import os; os.kill(os.getpid(), 9)",
        "hangs": "import subprocess, time; print(subprocess.Popen(['sleep', '600']).pid); time.sleep(600)",
        "skips": f"raise SystemExit({SKIPPED_STATUS})",
        "reads": f"print(open('{tmp_path / REPORT_NAME}').read().count('not finished'), 'not yet ended')",
    }
    for name, script in scripts.items():
        (tmp_path / f"{name}.py").write_text(
            f"import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n{script}"
        )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    outcomes = run_steps([Step(name, "", name) for name in scripts], "cuda", tmp_path, time_limit=5)
    report = (tmp_path / REPORT_NAME).read_text()
    assert list(results_in(report).values()) == ["FAILED", "FAILED", "TIMED OUT", "skipped", "passed"]
    for line in ("No such file or directory: './none'", "A signal ended it", 'hangs.py", line 2', "1 not yet ended"):
        assert line in report
    assert len(report) < 65_536 < len((tmp_path / LOG_NAME).read_text())
    child = int(outcomes[2].output.split()[0])
    wait_until(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)
