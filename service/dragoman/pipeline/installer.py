"""Make an opened model known to the engine, which loads its weights when sentences wait for it."""

import logging
import threading
from contextlib import nullcontext
from functools import partial
from queue import SimpleQueue

from dragoman.catalog.offer import Offer, Role
from dragoman.engine import memory_budget
from dragoman.engine.loader import Loadable, Loader
from dragoman.engine.memory_budget import Footprint
from dragoman.engine.messages import Event, Job, JobFailed, SentenceDecoded, job_ids
from dragoman.engine.scheduler import Policy
from dragoman.engine.workers import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman.pipeline.memory_plan import MemoryPlan
from dragoman_model.backends.cpu.backend import Int8Backend
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Backend, Capacity, Helpable, Hypothesis, Sentence

logger = logging.getLogger(__name__)

SELF_TEST_CALLER = -1  # self-tests take their turns in the queue as one more caller
WARM_UP_TOKENS = 4


class Installer:
    def __init__(self, engine: Engine, loader: Loader, plan: MemoryPlan, cache_size: int) -> None:
        self._engine, self._loader, self._plan, self._cache_size = engine, loader, plan, cache_size
        self._float_loading = threading.Lock()  # such models load in turn, since CUDA captures one graph at a time

    def is_installed(self, offer: Offer) -> bool:
        return offer.name in self._engine.schedulers

    def install(self, offer: Offer) -> None:
        """Download and open a model if need be, and give it a queue in the engine."""
        if self.is_installed(offer):
            return
        model = offer.open()
        footprint = Footprint.of(model.runtime, model.config.max_length)
        capacity = self._plan.capacity(footprint)
        size = footprint.size(self._plan.workers, capacity)
        self._loader.register(offer.name, Loadable(size, partial(self._load, offer, capacity), model.close))
        self._engine.register(offer.name, capacity, Policy(cache_size=self._cache_size))

    def unload(self, offer: Offer) -> None:
        self._loader.unload(offer.name)

    def decode(self, offer: Offer, sentences: list[Sentence]) -> list[list[Hypothesis]]:
        """Decode some sentences in the shared batch, and block until they are done."""
        job, events = Job(next(job_ids), offer.name, sentences, SELF_TEST_CALLER), SimpleQueue[Event]()
        results: dict[int, list[Hypothesis]] = {}
        self._engine.submit(job, events.put)
        try:
            while len(results) < len(sentences):
                event = events.get()
                if isinstance(event, JobFailed):
                    raise DragomanError(event.code, event.message)
                if isinstance(event, SentenceDecoded):
                    results[event.position] = event.hypotheses
        finally:
            self._engine.cancel(job.id)
        return [results[position] for position in range(len(sentences))]

    def _load(self, offer: Offer, capacity: Capacity) -> ModelBackends:
        runtime, workers = offer.open().runtime, self._plan.workers
        with nullcontext() if runtime.precision == "int8" else self._float_loading:
            backends = [runtime.ladder.new_backend(capacity) for _ in range(workers)]
            _warm_up(offer, backends[0])
        how = f"{runtime.precision} on {runtime.device} ({runtime.ladder.rung.name})"
        rows, megabytes = workers * capacity.rows, workers * capacity.blocks * runtime.block_bytes // 10**6
        logger.info("Loaded %s: %s, with %d rows and %d MB of cache.", offer.name, how, rows, megabytes)
        return ModelBackends(capacity, backends, memory_budget.batching_policy(capacity, backends[0], self._cache_size))


def _warm_up(offer: Offer, backend: Backend) -> None:
    """Compile or load the kernels by decoding a little. A model of the operator's takes its self-test here."""
    if isinstance(backend, Helpable):
        help_until_dismissed = backend.recruit()
        backend.dismiss()
        help_until_dismissed()
    end = offer.open().checkpoint.tokenizer.source_end
    # In any other direction than a screened one, the step would read the whole output projection into memory.
    direction = min(backend.screened_directions, default="") if isinstance(backend, Int8Backend) else ""
    decode_all(backend, [Sentence([end], beam_size=2, cap=WARM_UP_TOKENS, direction=direction)])
    if offer.role is Role.OPERATORS:
        pair = next(iter(offer.pairs))
        if not offer.recall_verdict(pair):
            offer.test(pair, partial(decode_all, backend))
        if failure := offer.describe_verdict(pair):
            logger.warning("%s Its weights may be untrained or wrong, but it is served as you asked.", failure)
