"""Check and measure a GPU, and write one report. A step that fails does not stop the others."""

import argparse
import os
import resource
import signal
import sys
from pathlib import Path

from benchmarks.first_gpu_run.plan import list_steps
from benchmarks.first_gpu_run.report import ROOT, summarise
from benchmarks.first_gpu_run.runner import LOG_NAME, REPORT_NAME, run_steps

TIME_LIMIT_SECONDS = 540


def parse() -> argparse.Namespace:
    purposes = {step.name: step.purpose for step in list_steps("cuda")}
    parser = argparse.ArgumentParser(
        "make first-gpu-run ARGS=",
        description=__doc__,
        epilog="steps:\n" + "\n".join(f"  {name:11}{purpose}" for name, purpose in purposes.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("steps", nargs="*", metavar="STEP", help="run only these, after host (default: all)")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="cpu makes it a rehearsal")
    parser.add_argument("--time-limit", type=float, default=TIME_LIMIT_SECONDS, help="seconds for each step")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="for the report (default: $OUT, or build/)")
    options = parser.parse_args()
    if unknown := [name for name in options.steps if name not in purposes]:
        parser.error(f"{unknown[0]} is not one of the steps, which are {', '.join(purposes)}")
    if not options.time_limit > 0:
        parser.error("--time-limit must be more than 0")
    return options


def main() -> None:
    options = parse()
    folder = options.out or Path(os.environ.get("OUT") or ROOT / "build")
    steps = [step for step in list_steps(options.device) if not options.steps or step.name in ("host", *options.steps)]
    if options.device == "cpu":
        os.environ["OMP_NUM_THREADS"] = "1"  # a rehearsal runs beside other tests, where PyTorch's threads only spin
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a step that crashes or is stopped would dump gigabytes
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # exit in order, so that the running step ends too
        signal.signal(ending, lambda *_: sys.exit(f"Stopped. The report so far is {folder / REPORT_NAME}."))
    try:
        outcomes = run_steps(steps, options.device, folder, options.time_limit)
    except OSError as error:
        sys.exit(f"The report cannot be written: {error}. Choose another folder with --out.")
    print(f"{summarise(steps, outcomes)}\n\nThe report is {folder / REPORT_NAME}, and {LOG_NAME} has all the output.")
    sys.exit(any(outcome.is_failure for outcome in outcomes))


if __name__ == "__main__":
    main()
