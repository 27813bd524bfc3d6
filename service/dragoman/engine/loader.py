"""Load a model when sentences wait for it, and unload others to stay within the memory budget.

Requests never pin a model in memory: sentences queue for it whether it is loaded or not. So no request can block
another's model, and a request that needs more models than fit at once gets them one after another.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from dragoman.engine.workers import Engine, Failure, ModelBackends
from dragoman.host import collect_all_garbage, return_free_memory
from dragoman_model.backends.device import is_out_of_memory
from dragoman_model.lazy_torch import empty_gpu_cache, limit_threads

logger = logging.getLogger(__name__)

MIN_LOADED_SECONDS = 10.0  # a busy model stays this long while another waits, since loading takes a second or two
POLL_SECONDS = 0.02  # between two looks for a model to unload


@dataclass(frozen=True)
class Loadable:
    size: int  # bytes of weights and caches
    load: Callable[[], ModelBackends]
    close: Callable[[], None]


class Loader(threading.Thread):
    """The thread that loads and unloads models. It ends when the engine is closed."""

    def __init__(self, engine: Engine, budget: int) -> None:
        super().__init__(name="loader", daemon=True)
        self._engine, self._budget = engine, budget
        self._models: dict[str, Loadable] = {}
        self._lock = threading.Lock()  # held while a model is loaded or unloaded
        self.loaded: dict[str, float] = {}  # when each model was loaded

    def register(self, name: str, model: Loadable) -> None:
        self._models[name] = model

    def load_if_room(self, name: str) -> bool:
        """Load a model on the calling thread, if it fits beside the loaded ones. Return whether it is loaded."""
        with self._lock:
            if name in self.loaded:
                return True
            if self.loaded and sum(self._models[model].size for model in [name, *self.loaded]) > self._budget:
                return False
            backends = self._models[name].load()
            self.loaded[name] = time.monotonic()
            self._engine.add_model(name, backends)
            return True

    def unload(self, name: str, making_room_for: str | None = None) -> None:
        """Free a model's memory, and that of the models which were opened only for attention maps."""
        with self._lock:
            if name in self.loaded:
                self._engine.remove_model(name)
                del self.loaded[name]
            for other in self._models.keys() - {*self.loaded, making_room_for}:
                self._models[other].close()
            collect_all_garbage()
            empty_gpu_cache()
            return_free_memory()

    def run(self) -> None:
        limit_threads(1)  # the other cores go on translating
        while name := self._engine.next_to_load():
            try:
                if self.load_if_room(name):
                    continue
                if evicted := self._choose_eviction():
                    self.unload(evicted, making_room_for=name)
                    logger.info("Unloaded %s to make room for %s.", evicted, name)
                else:
                    time.sleep(POLL_SECONDS)
            except Exception as error:
                logger.exception("%s could not be loaded.", name)
                self._models[name].close()
                self._engine.fail_jobs(name, self._engine.stop_if_device_lost() or _diagnose(name, error))

    def _choose_eviction(self) -> str | None:
        """Choose the model that has been idle longest, or if all are busy, one that has been loaded long enough."""
        if idle := self._engine.idle_models():
            return idle[0]
        loaded_before = time.monotonic() - MIN_LOADED_SECONDS
        return next((name for name, loaded_at in list(self.loaded.items()) if loaded_at <= loaded_before), None)


def _diagnose(name: str, error: Exception) -> Failure:
    if is_out_of_memory(error) or (isinstance(error.__cause__, Exception) and is_out_of_memory(error.__cause__)):
        return "out_of_memory", f"The server ran out of memory while it loaded {name}. Try again shortly."
    return "engine_fault", f"The model {name} could not be loaded. The server's log has the cause."
