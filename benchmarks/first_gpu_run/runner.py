"""Run steps one after another, each in a process of its own, so that a crash or a hang costs only that step."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchmarks.first_gpu_run.plan import SKIPPED_STATUS, Step
from benchmarks.first_gpu_run.report import ROOT, Outcome, Status, write_report

REPORT_NAME, LOG_NAME = "first-gpu-run.md", "first-gpu-run.log"
TRACEBACK_SECONDS = 3  # for a step that is out of time to print where its threads are
# A step prints at once, shows a traceback even after a crash in C, and never tries the network.
ENVIRONMENT = {"PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1", "PYTHONUTF8": "1", "HF_HUB_OFFLINE": "1"}


def run_steps(steps: Sequence[Step], device: str, folder: Path, time_limit: float) -> list[Outcome]:
    """Run every step, whatever the others did. The report is written after each, in case the run is cut off."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LOG_NAME).write_bytes(b"")
    outcomes: list[Outcome] = []
    write_report(folder / REPORT_NAME, device, steps, outcomes)
    for step in steps:
        print(f"{step.name}: {step.purpose}...", flush=True)
        outcomes.append(outcome := _run_step(step, folder / LOG_NAME, time_limit))
        write_report(folder / REPORT_NAME, device, steps, outcomes)
        print(f"{outcome.output.rstrip()}\n{step.name}: {outcome.status} in {outcome.seconds:.0f} s\n", flush=True)
    return outcomes


def _run_step(step: Step, log: Path, time_limit: float) -> Outcome:
    started, command = time.monotonic(), [sys.executable, "-m", step.module, *step.arguments]
    with log.open("a+b", buffering=0) as file:
        file.write(f"\n==== {step.name}\n".encode())
        beginning = file.tell()
        exit_status = _run_process(command, file.fileno(), time_limit)
        file.seek(beginning)
        output = file.read().decode(errors="replace")
    status: Status = "passed" if exit_status == 0 else "skipped" if exit_status == SKIPPED_STATUS else "FAILED"
    if exit_status is None:
        status, output = "TIMED OUT", f"{output}\nIt was stopped after {time_limit:g} s. --time-limit allows more."
    elif exit_status < 0:
        output += f"\nA signal ended it: {signal.strsignal(-exit_status)}."
    return Outcome(step, status, time.monotonic() - started, output)


def _run_process(command: Sequence[str], output: int, time_limit: float) -> int | None:
    """Return a command's exit status, or None if it ran out of time. None of its processes is left running."""
    process = subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    try:
        return process.wait(time_limit)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGABRT)  # Python's fault handler then prints every thread's traceback
        with suppress(subprocess.TimeoutExpired):
            process.wait(TRACEBACK_SECONDS)
        return None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
