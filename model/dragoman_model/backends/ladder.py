"""Fall back through the backends of one model, fastest first, until one can be built and passes its check.

Only a rung that cannot work is given up. Running out of memory or losing the GPU says nothing against a rung.
"""

import gc
import logging
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dragoman_model.backends.device import (
    CPU,
    Device,
    DeviceLostError,
    NotEnoughMemoryError,
    UnsupportedRuntimeError,
    first_line,
    is_lost,
    is_out_of_memory,
)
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

    def __init__(
        self, model: str, rungs: Sequence[Rung], check: Callable[[Backend], object] | None = None, device: Device = CPU
    ) -> None:
        self._model, self._rungs, self._check, self._device = model, rungs, check, device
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
                if is_lost(self._device):
                    raise DeviceLostError(self._describe_loss(error)) from error
                _free_memory_held_by(error)
                if is_out_of_memory(error):
                    raise NotEnoughMemoryError(self._describe_shortage(error)) from error
                self._step_down(error)

    def _checked(self, backend: Backend) -> Backend:
        if self._check:
            self._check(backend)
        return backend

    def _describe_loss(self, error: Exception) -> str:
        advice = "Restart Dragoman"
        if lower := self._rungs[len(self.fallbacks) + 1 :]:
            advice += f", and if this happens again, use --gpu-backend {lower[0].name}"
        return f"{self._device} was lost while {self.rung.name} loaded {self._model}: {first_line(error)}. {advice}."

    def _describe_shortage(self, error: Exception) -> str:
        cause = first_line(error) or type(error).__name__
        return f"Memory ran out on {self._device} while {self._model} loaded: {cause}. Free some, or lower --memory."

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


def _free_memory_held_by(error: Exception) -> None:
    """Free a failed backend's weights, cache and graphs, which the frames of the error's traceback still refer to."""
    traceback.clear_frames(error.__traceback__)
    gc.collect()
    empty_gpu_cache()
