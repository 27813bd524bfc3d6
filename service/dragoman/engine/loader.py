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
from dragoman_model.checkpoint.digests import ModelChangedError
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
    """The thread that decides which models are loaded. It ends when the engine is closed.

    Each model is loaded on a thread of its own, since a first load may calibrate a screen for a minute. Its room in
    the budget is reserved beforehand.
    """

    def __init__(self, engine: Engine, budget: int) -> None:
        super().__init__(name="loader", daemon=True)
        self._engine, self._budget = engine, budget
        self._models: dict[str, Loadable] = {}
        self._changed = threading.Condition()  # guards the two tables below, and is held while a model is unloaded
        self._loading: set[str] = set()
        self.loaded: dict[str, float] = {}  # when each model was loaded

    def register(self, name: str, model: Loadable) -> None:
        self._models[name] = model

    def load_if_room(self, name: str) -> bool:
        """Load a model on the calling thread, if it fits beside the loaded ones. Return whether it is loaded."""
        with self._changed:
            self._changed.wait_for(lambda: name not in self._loading)
            if not self._reserve(name):
                return name in self.loaded
        self._load_reserved(name)
        return True

    def unload(self, name: str, making_room_for: str | None = None) -> None:
        """Free a model's memory, and that of the models which were opened only for attention maps."""
        with self._changed:
            self._changed.wait_for(lambda: name not in self._loading)
            if name in self.loaded:
                self._engine.remove_model(name)
                del self.loaded[name]
            self._close_unloaded(except_for=making_room_for)

    def unload_all(self) -> None:
        """Free every model's memory, once the engine has stopped."""
        with self._changed:
            while self.loaded:
                self._engine.remove_model(self.loaded.popitem()[0])
            self._close_unloaded()

    def _close_unloaded(self, except_for: str | None = None) -> None:
        for other in self._models.keys() - {*self.loaded, *self._loading, except_for}:
            self._models[other].close()
        collect_all_garbage()
        empty_gpu_cache()
        return_free_memory()

    def run(self) -> None:
        threads: list[threading.Thread] = []
        while name := self._engine.next_to_load(self._loading):
            try:
                if self._reserve_or_make_room(name):
                    thread = threading.Thread(target=self._load_on_demand, args=(name,), name="load", daemon=True)
                    threads = [*filter(threading.Thread.is_alive, threads), thread]
                    thread.start()
            except Exception as error:
                self._end_loading(name)
                self._report_failure(name, error)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()

    def _reserve(self, name: str) -> bool:
        """Count a model as loading, if it fits and is neither loaded nor loading. Return whether it now has to load."""
        with self._changed:
            others = [*self.loaded, *self._loading]
            if name in others or (others and sum(self._models[model].size for model in [name, *others]) > self._budget):
                return False
            self._loading.add(name)
            return True

    def _reserve_or_make_room(self, name: str) -> bool:
        """Reserve a model's room and return True. Or else unload one other model, or wait a moment until one may go."""
        with self._changed:
            if name in self.loaded or name in self._loading:  # another thread came first
                return False
            if self._reserve(name):
                return True
        if evicted := self._choose_eviction():
            self.unload(evicted, making_room_for=name)
            logger.info("Unloaded %s to make room for %s.", evicted, name)
        else:
            time.sleep(POLL_SECONDS)
        return False

    def _load_reserved(self, name: str) -> None:
        try:
            backends = self._models[name].load()
            with self._changed:
                self.loaded[name] = time.monotonic()
                self._engine.add_model(name, backends)
                self._end_loading(name)
        except BaseException:
            self._models[name].close()
            self._end_loading(name)
            raise

    def _end_loading(self, name: str) -> None:
        with self._changed:
            self._loading.discard(name)
            self._changed.notify_all()

    def _load_on_demand(self, name: str) -> None:
        limit_threads(1)  # the other cores go on translating
        try:
            self._load_reserved(name)
        except Exception as error:
            self._report_failure(name, error)

    def _report_failure(self, name: str, error: Exception) -> None:
        logger.error("%s could not be loaded.", name, exc_info=error)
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
    if isinstance(error, ModelChangedError):
        return "engine_fault", error.describe(name)
    return "engine_fault", f"The model {name} could not be loaded. The server's log has the cause."
