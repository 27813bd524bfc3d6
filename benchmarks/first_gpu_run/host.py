"""Describe the host, and fail if PyTorch cannot use its GPU."""

import importlib.metadata
import os
import platform
import shutil
import subprocess
import sysconfig
from pathlib import Path

from dragoman import __version__
from dragoman.host import usable_cores

PACKAGES = ("torch", "triton", "numpy", "numba", "safetensors", "sentencepiece", "transformers", "fastapi")
GPU_FIELDS = "name,driver_version,compute_cap,memory.total,memory.used"


def find_version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "absent"


def ask(*command: str) -> str:
    """Return what a program prints, or why it printed nothing."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"unknown ({type(error).__name__})"
    return done.stdout.strip() or f"unknown (status {done.returncode})"


def main() -> None:
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    print(f"Dragoman {__version__}, commit {ask('git', 'describe', '--always', '--dirty')}")
    print(f"{platform.platform()}, {usable_cores()} cores, Python {platform.python_version()}")
    print(", ".join(f"{package} {find_version(package)}" for package in PACKAGES))
    print(f"For Triton: C compiler {compiler or 'ABSENT'}, Python.h {'present' if has_headers else 'ABSENT'}")
    print(f"GPUs ({GPU_FIELDS}): {ask('nvidia-smi', f'--query-gpu={GPU_FIELDS}', '--format=csv,noheader')}")
    # Imported only now, so that the lines above are in the report even if PyTorch is broken.
    import torch

    from benchmarks.first_gpu_run.subject import read_subject

    print(f"PyTorch {torch.__version__}, built for CUDA {torch.version.cuda}")
    print(f"It can use {read_subject().device}.")


if __name__ == "__main__":
    main()
