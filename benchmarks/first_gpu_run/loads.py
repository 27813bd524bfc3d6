"""Load and unload models through the engine and its loader while another one serves, and watch the memory."""

import mmap
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch

from benchmarks.first_gpu_run.subject import BundledModel, count_same_translations, read_subject, require_top_rung
from benchmarks.report import print_row
from benchmarks.served import decode
from dragoman.engine.admission import QueueLimits
from dragoman.engine.loader import Loadable, Loader
from dragoman.engine.memory_budget import GPU_ROWS, batching_policy
from dragoman.engine.scheduler import Policy
from dragoman.engine.workers import Engine, ModelBackends
from dragoman_model.backends.device import Device
from dragoman_model.backends.ladder import Ladder
from dragoman_model.backends.runtime import prepare
from dragoman_model.decoding.interface import Capacity

LOADS, REHEARSAL_LOADS = 40, 4
CAPACITY = Capacity(GPU_ROWS, blocks=4096)
MAX_GROWTH_BYTES = 200 * 10**6  # one cuBLAS workspace left behind by each load would be 300 MB or more
MIN_SAME_SHARE = 0.75  # a sentence may get other rows, and so other rounding, than it had the first time
NAMES = ("first", "second")  # two copies of one model, so that every result can be compared


def host_memory() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def device_memory(device: Device) -> int:
    """Return the bytes in use, as the driver counts them. So they include graphs, and what other processes use."""
    if device.type == "cpu":
        return host_memory()
    free, total = torch.cuda.mem_get_info(device)
    return total - free


def load(ladder: Ladder) -> ModelBackends:
    backend = ladder.new_backend(CAPACITY)
    return ModelBackends(CAPACITY, [backend], batching_policy(CAPACITY, backend, cache_size=0))


def main() -> None:
    subject, model = read_subject(), BundledModel("en-zh")
    sentences = model.encode_with_every_option(subject.english_lines())
    engine = Engine({}, QueueLimits(10, 10**6), device=subject.device, workers=1)
    loader = Loader(engine, budget=len(NAMES))
    ladders = {name: prepare(model.blueprint, subject.device, subject.precision).ladder for name in NAMES}
    for name, ladder in ladders.items():
        loader.register(name, Loadable(1, partial(load, ladder), close=lambda: None))
        engine.register(name, CAPACITY, Policy())
    loader.start()

    def translate(name: str) -> None:
        if (same := count_same_translations(decode(engine, name, sentences), expected)) < MIN_SAME_SHARE * len(
            expected
        ):
            raise RuntimeError(f"Only {same} of {len(expected)} translations are as they were before the loads.")

    def replace_under_traffic(old: str, new: str) -> int:
        """Load one model while the other serves, and then unload that one while the first serves. Counts the jobs."""
        jobs = 0
        for serving, change in ((old, partial(translate, new)), (new, partial(loader.unload, old))):
            changing, is_done = background.submit(change), False
            while not is_done:  # the last job starts after the change
                is_done, jobs = changing.done(), jobs + 1
                translate(serving)
            changing.result()
        require_top_rung(ladders[new])
        return jobs

    used = []
    with ThreadPoolExecutor(1) as background:
        try:
            expected = decode(engine, NAMES[0], sentences)
            print_row("Load", "Seconds", "Jobs served meanwhile", f"MB on {subject.device}", "Host's MB", header=True)
            for number in range(REHEARSAL_LOADS if subject.is_rehearsal else LOADS):
                started = time.monotonic()
                jobs = replace_under_traffic(NAMES[number % 2], NAMES[1 - number % 2])
                used.append(device_memory(subject.device))
                print_row(
                    number + 1, f"{time.monotonic() - started:.1f}", jobs, used[-1] // 10**6, host_memory() // 10**6
                )
        finally:
            engine.close()
            loader.join()
    growth = min(used[-2:]) - max(used[:2])
    print(f"\nMemory grew by {growth // 10**6} MB, and the limit is {MAX_GROWTH_BYTES // 10**6} MB.")
    sys.exit(growth > MAX_GROWTH_BYTES)


if __name__ == "__main__":
    main()
