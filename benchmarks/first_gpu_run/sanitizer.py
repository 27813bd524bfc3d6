"""Decode under NVIDIA's compute-sanitizer, which finds a kernel that reads or writes outside a tensor."""

import os
import shutil
import subprocess
import sys

from benchmarks.first_gpu_run.plan import SKIPPED_STATUS
from benchmarks.first_gpu_run.subject import BundledModel, read_subject
from dragoman_model.backends.runtime import prepare
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity

TOOLKIT_PROGRAMS = "/usr/local/cuda/bin"
# Without its cache, PyTorch gives each tensor an allocation of its own, whose ends the sanitizer knows.
NO_CACHE = "PYTORCH_NO_CUDA_MEMORY_CACHING"
IS_INSIDE = "DRAGOMAN_UNDER_SANITIZER"
SENTENCES = 8


def decode_a_batch() -> None:
    """Launch every kernel, one by one, since a capture needs PyTorch's cache. The probe would take too long here."""
    subject, model = read_subject(), BundledModel("en-zh")
    sentences = model.encode_with_every_option(subject.english_lines()[-SENTENCES:])
    rung = prepare(model.blueprint, subject.device, subject.precision, "triton").ladder.rung
    capacity = Capacity(sum(each.beam_size for each in sentences), sum(each.blocks for each in sentences))  # no spare
    results = decode_all(rung.new_backend(capacity), sentences)
    print(f"{rung.name} decoded {len(results)} sentences. The first is: {model.decode(results)[0]}")


def run_under_sanitizer() -> int:
    program = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=TOOLKIT_PROGRAMS)
    if program is None:
        print("compute-sanitizer is not installed. It comes with the CUDA toolkit.")
        return SKIPPED_STATUS
    options = ["--tool=memcheck", "--error-exitcode=1", "--print-limit=10", "--report-api-errors=no"]
    command = [program, *options, sys.executable, "-m", __spec__.name, *sys.argv[1:]]
    return subprocess.run(command, env=os.environ | {NO_CACHE: "1", IS_INSIDE: "1"}, check=False).returncode


if __name__ == "__main__":
    if os.environ.get(IS_INSIDE):
        decode_a_batch()
    else:
        sys.exit(run_under_sanitizer())
