"""Profile the steps of a full batch at the paper's base size: each kernel's time, and then the host's Python."""

import sys
from collections import Counter

from torch._C._autograd import DeviceType
from torch.profiler import profile, supported_activities

from benchmarks import cuda_host
from benchmarks.first_gpu_run.subject import read_subject
from benchmarks.report import print_row, timed
from benchmarks.served import STEP_CAP, STEP_SOURCE
from benchmarks.shapes import SHAPES, random_model
from dragoman_model.decoding.interface import Backend, Sentence

BEAM_SIZE = 4
BATCHES, REHEARSAL_BATCHES = (1, 128), (1,)  # in sentences
WARM_STEPS, PROFILED_STEPS = 8, 16  # fewer than the sentences' cap, so that none ends
KERNELS_SHOWN, NAME_LENGTH = 12, 70
REHEARSAL_HOST_SENTENCES = 50


def print_profile(backend: Backend, sentences: int, device_type: DeviceType) -> None:
    def take_steps(count: int) -> None:
        for _ in range(count):
            backend.step()

    backend.admit(dict.fromkeys(range(sentences), Sentence(range(2, 2 + STEP_SOURCE), BEAM_SIZE, STEP_CAP)))
    take_steps(WARM_STEPS)
    with profile(activities=supported_activities(), acc_events=True) as profiler:
        seconds, _ = timed(lambda: take_steps(PROFILED_STEPS))
    for ticket in range(sentences):
        backend.release(ticket)
    microseconds, launches = Counter[str](), Counter[str]()
    for event in profiler.events() or []:
        if event.device_type == device_type:
            is_kernel = device_type == DeviceType.CUDA
            microseconds[event.name] += event.time_range.elapsed_us() if is_kernel else event.self_cpu_time_total
            launches[event.name] += 1
    if not (total := microseconds.total()):
        sys.exit("The profiler saw no kernel. It needs CUPTI, which some virtual machines do not allow.")
    busy, whole = total / PROFILED_STEPS, 1e6 * seconds / PROFILED_STEPS
    print(f"\n{sentences} x {BEAM_SIZE} rows: a profiled step takes {whole:,.0f} us, and its kernels {busy:,.0f} us.")
    print_row("Kernel", "Launches a step", "us a step", "Share", header=True)
    for name, time in microseconds.most_common(KERNELS_SHOWN):
        by_step = f"{launches[name] / PROFILED_STEPS:.0f}", f"{time / PROFILED_STEPS:.1f}"
        print_row(name[:NAME_LENGTH], *by_step, f"{time / total:.0%}")


def main() -> None:
    subject = read_subject()
    backend = subject.serve(random_model("base", SHAPES["base"])).backend
    for sentences in REHEARSAL_BATCHES if subject.is_rehearsal else BATCHES:
        fitting = min(sentences, backend.free.rows // BEAM_SIZE)
        print_profile(backend, fitting, DeviceType.CPU if subject.is_rehearsal else DeviceType.CUDA)
    print()
    cuda_host.print_times(REHEARSAL_HOST_SENTENCES if subject.is_rehearsal else cuda_host.SENTENCES)


if __name__ == "__main__":
    main()
