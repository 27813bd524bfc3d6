"""Run the groups of checks whose names contain one of the arguments, or all of them.

Each gets its own process, since Triton decides on import whether to use its interpreter.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch

# The longest first. Each is a name for unittest, and whether its kernels are interpreted.
GROUPS = [
    ("check_interpreted.Slow", True),
    ("check_interpreted.QuickMarian", True),
    ("check_interpreted.QuickT5", True),
    ("check_ladder", True),
    ("check_kernels", True),
    ("check_compile", False),
    ("check_capture", False),
]
ON_A_CARD = [("check_card", False), ("check_kernels", False)]


def run(group):
    name, interpreted = group
    env = os.environ | {"TRITON_INTERPRET": str(int(interpreted)), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    started = time.monotonic()
    command = [sys.executable, "-m", "unittest", "--verbose", f"tests.cuda.{name}"]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    title = f"{name}, interpreted" if interpreted else name
    print(f"== {title} ({time.monotonic() - started:.0f} s)\n{done.stdout}", flush=True)
    return done.returncode == 0


def main(wanted):
    has_card = torch.cuda.is_available()
    groups = ON_A_CARD + GROUPS if has_card else GROUPS
    if wanted:
        groups = [(name, interpreted) for name, interpreted in groups if any(w.lower() in name.lower() for w in wanted)]
    if not groups:
        sys.exit(f"No check that can run here has {' or '.join(wanted)} in its name.")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = [name for (name, _), passed in zip(groups, list(pool.map(run, groups)), strict=True) if not passed]
    print(f"The card is {torch.cuda.get_device_name()}." if has_card else "There is no GPU, so nothing ran on one.")
    print(f"FAILED: {', '.join(failed)}" if failed else f"All {len(groups)} groups passed.")
    sys.exit(bool(failed))


main(sys.argv[1:])
