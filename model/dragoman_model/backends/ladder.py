"""Fall back through the backends of one model, fastest first, until one can be built and passes its check."""

import gc
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dragoman_model.backends.device import UnsupportedRuntimeError, first_line
from dragoman_model.checkpoint import CheckpointError
from dragoman_model.decoding.interface import Backend, Capacity
from dragoman_model.lazy_torch import empty_gpu_cache

logger = logging.getLogger(__name__)

GPU_BACKENDS = ("triton-graphs", "triton", "pytorch")  # a GPU's ladder, from the top


@dataclass(frozen=True)
class Rung:
    """One step of the ladder: a backend's name, and the function that builds it."""

    name: str
    new_backend: Callable[[Capacity], Backend]


@dataclass(frozen=True)
class Fallback:
    backend: str  # the rung that was given up
    cause: str


class Ladder:
    """Builds a model's backends from the fastest rung that works, and records why the faster ones failed."""

    def __init__(self, model: str, rungs: Sequence[Rung], check: Callable[[Backend], object] | None = None) -> None:
        self._model, self._rungs, self._check = model, rungs, check
        self.fallbacks: list[Fallback] = []

    @property
    def rung(self) -> Rung:
        """The fastest rung that has not failed."""
        return self._rungs[len(self.fallbacks)]

    def new_backend(self, capacity: Capacity) -> Backend:
        """Build and check a backend, falling back until one passes.

        Every new backend is checked, since each has CUDA graphs and buffers of its own.
        """
        while True:
            try:
                return self._checked(self.rung.new_backend(capacity))
            except CheckpointError:  # the files are bad, so no other rung would help
                raise
            except Exception as error:
                self._step_down(error)
            # The next rung needs the memory that the failed one held, in allocations of other sizes.
            gc.collect()
            empty_gpu_cache()

    def _checked(self, backend: Backend) -> Backend:
        if self._check:
            self._check(backend)
        return backend

    def _step_down(self, error: Exception) -> None:
        failed = Fallback(self.rung.name, f"{type(error).__name__}: {first_line(error)}")
        if self.rung is self._rungs[-1]:
            causes = "; ".join(f"{each.backend} ({each.cause})" for each in [*self.fallbacks, failed])
            advice = " Try a lower --gpu-backend, another --precision, or --device cpu." if self._check else ""
            raise UnsupportedRuntimeError(f"No backend can run {self._model}: {causes}.{advice}") from error
        self.fallbacks.append(failed)
        logger.warning(
            "%s falls back from %s to %s. %s", self._model, failed.backend, self.rung.name, failed.cause, exc_info=error
        )
