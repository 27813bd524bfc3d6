"""The steps of a first run, in order. Nothing here imports PyTorch, so a broken installation still gets a report."""

from typing import NamedTuple

SKIPPED_STATUS = 77  # a step exits with this if the host lacks something that it needs, as in Automake's tests
REHEARSAL_BENCHMARK = ("--precision", "fp32", "--sentences", "1", "--no-goals")
SMALL_MODEL = ("--model", "checkpoints/en-zh")


class Step(NamedTuple):
    name: str
    purpose: str
    module: str
    arguments: tuple[str, ...] = ()


def list_steps(device: str) -> list[Step]:
    """Return the steps for a device. On the CPU they are a rehearsal, which runs the same code at a small size."""
    on_device, is_rehearsal = ("--device", device), device == "cpu"

    def own(name: str, purpose: str) -> Step:
        return Step(name, purpose, f"{__package__}.{name}", on_device)

    def benchmark(part: str, purpose: str, rehearsal_model: tuple[str, ...] = ()) -> Step:
        size = (*REHEARSAL_BENCHMARK, *rehearsal_model) if is_rehearsal else ()
        return Step(part, purpose, "benchmarks.gpu", (*on_device, "--only", part, *size))

    checks = ("--rehearse",) if is_rehearsal else ("card",)
    return [
        own("host", "The GPU, its driver and the packages"),
        Step("card", "Every backend and kernel against its reference, in fp32 and 16 bits", "tests.cuda", checks),
        own("parity", "The bundled models in 16 bits against the CPU's fp32"),
        own("repeat", "The same bits twice, and the same translation alone as in a batch"),
        own("sanitizer", "The kernels under compute-sanitizer"),
        own("loads", "Loads and unloads under traffic, and the memory that they leave"),
        benchmark("steps", "The time of a step by batch size, at the paper's base size", SMALL_MODEL),
        benchmark("bulk", "Bulk throughput at the paper's base size"),
        own("profile", "Where the time of a step goes"),
        benchmark("http", "What callers get over HTTP"),
    ]
