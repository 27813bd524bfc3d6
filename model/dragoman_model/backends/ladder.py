"""Ways to run one model, fastest first. One that cannot be built, or fails its check, gives way to the next."""

import gc
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from dragoman_model.backends.device import UnsupportedRuntimeError, first_line
from dragoman_model.checkpoint import CheckpointError
from dragoman_model.decoding.interface import Backend, Capacity

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rung:
    name: str
    new_backend: Callable[[Capacity], Backend]


@dataclass(frozen=True)
class Fallback:
    backend: str  # the rung that was given up
    cause: str


class Ladder:
    def __init__(self, model: str, rungs: Sequence[Rung], check: Callable[[Backend], object] | None = None) -> None:
        self._model, self._rungs, self._check = model, rungs, check
        self.fallbacks: list[Fallback] = []

    @property
    def rung(self) -> Rung:
        """The highest that has not failed."""
        return self._rungs[len(self.fallbacks)]

    def new_backend(self, capacity: Capacity) -> Backend:
        """The very backend that was checked, since another would have graphs and buffers of its own."""
        while True:
            try:
                return self._checked(self.rung.new_backend(capacity))
            except CheckpointError:  # no fault of the rung's
                raise
            except Exception as error:
                self._step_down(error)
            # The next rung needs the failed one's memory, and in pieces of other sizes.
            gc.collect()
            torch.cuda.empty_cache()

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
            "%s steps down from %s to %s. %s", self._model, failed.backend, self.rung.name, failed.cause, exc_info=error
        )
