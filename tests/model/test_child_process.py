"""The child process that does a first start's work. Each test has a parent of its own, since this one has PyTorch."""

import os
import signal
import subprocess
import sys
import textwrap

import psutil
import pytest

from tests.support import wait_until

TASKS = """
import logging, os, signal, time, warnings
from pathlib import Path

class StubbornError(Exception):
    def __init__(self, one, other):
        super().__init__(f"{one} and {other}")

def note_process(name):
    Path(name).write_text(str(os.getpid()))

def talk():
    print("This is no reply.")
    logging.getLogger("loud").info("%d%% done", 50)
    logging.getLogger("quiet").info("unwanted")
    warnings.warn("take care")

def fail(kind, *arguments):
    raise kind(*arguments)

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def wait_for(name):
    print(os.getpid(), file=open("waiting", "w"), flush=True)
    while not Path(name).exists():
        time.sleep(0.01)

def name_process():
    import numpy
    return {"process": numpy.array(os.getpid())}
"""
PROLOGUE = """
import logging, os, sys, threading, time
from functools import partial
from pathlib import Path
sys.path.append("library")
import tasks
from dragoman_model import child_process
from dragoman_model.child_process import run_in_child
"""


@pytest.fixture
def start(tmp_path):
    """Start a script with no guard for `__main__`, whose tasks are found only through its own `sys.path`."""

    def start(script):
        (tmp_path / "library").mkdir()
        (tmp_path / "library/tasks.py").write_text(TASKS)
        (tmp_path / "script.py").write_text(PROLOGUE + textwrap.dedent(script))
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        env = os.environ | {"PYTHONPATH": paths, "DRAGOMAN_KERNEL_CACHE": str(tmp_path / "cache")}
        command = [sys.executable, "-X", "dev", "script.py"]
        return subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True)

    return start


@pytest.fixture
def run(start):
    """Run a script to its end, and return what it wrote to standard error."""

    def run(script):
        with start(script) as process:
            _, errors = process.communicate()
        assert process.returncode == 0, errors
        return errors

    return run


def has_ended(process):
    try:
        return psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_child_serves_one_library_and_ends_when_it_is_idle(run):
    errors = run("""
        def find_process(library):
            assert run_in_child(library, partial(tasks.note_process, "process"))
            return int(Path("process").read_text())

        child_process.IDLE_SECONDS = 600
        first, again, other = map(find_process, ("numba", "numba", "pytorch"))
        assert os.getpid() != first == again != other

        import psutil
        assert [child.pid for child in psutil.Process().children()] == [other]
        child_process.IDLE_SECONDS = 0.01
        find_process("pytorch")
        from tests.support import wait_until
        wait_until(lambda: not psutil.Process().children())
    """)
    assert errors == ""


def test_log_lines_warnings_and_errors_reach_the_parent(run):
    errors = run("""
        logging.basicConfig(format="%(name)s: %(message)s")
        logging.getLogger("loud").setLevel("INFO")
        run_in_child("numba", tasks.talk)
        failures = [partial(tasks.fail, ValueError, "bad"), partial(tasks.fail, tasks.StubbornError, 1, 2), tasks.die]
        for task in failures:
            try:
                run_in_child("numba", task)
            except Exception as error:
                print(repr(error), "in fail" in str(error.__cause__), file=sys.stderr)
        assert run_in_child("numba", int)
    """)
    assert errors.startswith("loud: 50% done\npy.warnings: ")
    assert "take care" in errors
    assert "unwanted" not in errors
    value_error, stubborn, killed = errors.splitlines()[-3:]
    assert (value_error, stubborn) == ("ValueError('bad') True", "RuntimeError('StubbornError: 1 and 2') True")
    assert killed.startswith("MemoryError")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_child_does_not_outlive_its_parent(start, tmp_path, number):
    note = tmp_path / "waiting"
    script = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
        run_in_child("numba", partial(tasks.wait_for, "never"))
    """
    with start(script) as parent:
        wait_until(lambda: note.exists() and note.read_text())
        parent.send_signal(number)
    wait_until(lambda: has_ended(int(note.read_text())))


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "is_held_up"), [(None, False), (10**9, True)])
def test_a_long_task_holds_up_another_only_under_a_low_memory_limit(run, limit, is_held_up):
    run(f"""
        from tests.support import wait_until
        child_process.fit_children_to_memory({limit})
        long = threading.Thread(target=run_in_child, args=("numba", partial(tasks.wait_for, "go")), daemon=True)
        short = threading.Thread(target=run_in_child, args=("numba", int), daemon=True)
        long.start()
        wait_until(Path("waiting").exists)
        short.start()
        short.join({2 if is_held_up else 60})
        assert short.is_alive() == {is_held_up}
        Path("go").touch()
        short.join()
    """)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("obstacle", "warning"),
    [
        ("", None),
        ("Path('cache').touch()", "cannot be cached"),
        ("sys.executable = '/missing/python'", "cannot be started"),
        ("sys.path[:] = []", "cannot be started"),
        ("sys.executable = '/opt/frozen-application'", None),
    ],
)
def test_the_cache_has_a_child_compute_its_arrays_unless_that_is_impossible(run, obstacle, warning):
    errors = run(f"""
        import numpy
        from dragoman_model.disk_cache import ArrayCache
        {obstacle}
        arrays = ArrayCache("results").get("key", tasks.name_process, in_child="numba")
        assert (arrays["process"] == os.getpid()) == {bool(obstacle)}
    """)
    assert errors.count(warning) == 1 if warning else errors == ""
