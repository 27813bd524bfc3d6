"""One model behind the real scheduler and engine, with no web stack."""

import itertools
import queue
import statistics
import time
from collections.abc import Sequence

import torch

from dragoman.engine.admission import QueueLimits
from dragoman.engine.memory_budget import Footprint, batching_policy, divide_gpu_memory, divide_memory
from dragoman.engine.messages import Event, Job, JobFailed, SentenceDecoded
from dragoman.engine.workers import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman_model.backends.device import Device, free_memory
from dragoman_model.backends.runtime import Blueprint, prepare
from dragoman_model.decoding.interface import Hypothesis, Sentence

# Enough for every row of an ordinary batch, and little enough to leave room for the peers and a second precision.
GPU_MEMORY = 6 * 10**9
STEP_SOURCE, STEP_CAP = 30, 32

_job_ids = itertools.count(-1, -1)  # the pipeline's are never negative


def decode(engine: Engine, model: str, sentences: Sequence[Sentence]) -> list[list[Hypothesis]]:
    """Run one job on the engine, and return each sentence's hypotheses."""
    events: queue.SimpleQueue[Event] = queue.SimpleQueue()
    job = Job(next(_job_ids), model, sentences)
    engine.submit(job, events.put)
    results: dict[int, list[Hypothesis]] = {}
    while len(results) < len(sentences):
        if isinstance(event := events.get(), JobFailed):
            raise DragomanError(event.code, event.message)
        if isinstance(event, SentenceDecoded):
            results[event.position] = event.hypotheses
    engine.cancel(job.id)
    return [results[position] for position in range(len(sentences))]


class Served:
    def __init__(self, model: Blueprint, device: Device, precision: str, gpu_backend: str) -> None:
        self.runtime = prepare(model, device, precision, gpu_backend)
        footprints = [Footprint.of(self.runtime, model.config.max_length)]
        if device.type == "cuda":
            free = free_memory(device)
            [self.capacity] = divide_gpu_memory(footprints, min(GPU_MEMORY, free // 3), free)
        else:
            [self.capacity] = divide_memory(footprints, 1, None)
        self.backend = self.runtime.ladder.new_backend(self.capacity)

    def translate(self, sentences: Sequence[Sentence]) -> list[list[Hypothesis]]:
        """Decode the sentences as one job."""
        model = ModelBackends(self.capacity, [self.backend], batching_policy(self.capacity, self.backend, cache_size=0))
        engine = Engine({"model": model}, QueueLimits(1, 1), torch.get_num_threads(), self.runtime.device)
        try:
            return decode(engine, "model", sentences)
        finally:
            engine.close()

    def step_seconds(self, sentences: int, beam_size: int) -> float | None:
        """The median time from one step to the next, the host's part included, or None if so many do not fit.

        The model must not be able to write the end token, or the batch would shrink.
        """
        batch = dict.fromkeys(range(sentences), Sentence(range(2, 2 + STEP_SOURCE), beam_size, STEP_CAP))
        if sentences * beam_size > self.capacity.rows or sentences * batch[0].blocks > self.capacity.blocks:
            return None
        self.backend.admit(batch)
        times = []
        while not self.backend.step():
            times.append(time.perf_counter())
        return statistics.median(later - earlier for earlier, later in itertools.pairwise(times[2:]))
