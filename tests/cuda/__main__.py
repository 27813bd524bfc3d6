"""Run the groups of checks whose names contain one of the arguments, or all of them.

Each gets its own process, since Triton decides on import whether to use its interpreter. `--rehearse` runs the checks
that need a GPU on a stand-in for one, at a small size.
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
    ("check_loading", True),
    ("check_compile", False),
    ("check_capture", False),
]
CARD_CHECKS = [f"check_card.{name}" for name in ("Marian", "T5", "GatedT5", "M2M100", "FullSize", "Rules")]
ON_A_CARD = [(name, False) for name in [*CARD_CHECKS, "check_kernels"]]


def name_of(group):
    return f"{group[0]} on the card" if group in ON_A_CARD else group[0]


def run(group):
    """Run a group, and return whether it passed."""
    name, interpreted = group
    env = os.environ | {"TRITON_INTERPRET": str(int(interpreted)), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    started = time.monotonic()
    command = [sys.executable, "-m", "unittest", "--verbose", *(f"tests.cuda.{part}" for part in name.split())]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    title = f"{name}, interpreted" if interpreted else name_of(group)
    print(f"== {title} ({time.monotonic() - started:.0f} s)\n{done.stdout}", flush=True)
    return done.returncode == 0


def main(wanted):
    has_card = torch.cuda.is_available() and wanted != ["--rehearse"]
    groups = ON_A_CARD + GROUPS if has_card else GROUPS
    if wanted == ["--rehearse"]:
        groups = [(" ".join(CARD_CHECKS), True)]
    elif wanted:
        groups = [group for group in groups if any(word.lower() in name_of(group).lower() for word in wanted)]
    if not groups:
        sys.exit(f"No check that can run here has {' or '.join(wanted)} in its name.")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passes = list(pool.map(run, groups))
    failed = [name_of(group) for group, passed in zip(groups, passes, strict=True) if not passed]
    print(f"The card is {torch.cuda.get_device_name()}." if has_card else "Nothing ran on a GPU.")
    print(f"FAILED: {', '.join(failed)}" if failed else f"All {len(groups)} groups passed.")
    sys.exit(bool(failed))


main(sys.argv[1:])
