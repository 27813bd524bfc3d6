"""The thread that loads a model when sentences wait for it, and makes room for it within the memory budget.

Nobody holds a model: sentences queue for it whether it is loaded or not. So no request can block another's model, and
one that needs more models than fit at once gets them in turn.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch

from dragoman.engine.workers import Engine, ModelBackends
from dragoman.errors import DragomanError
from dragoman.host import collect_all_garbage, return_free_memory
from dragoman_model.backends.device import is_out_of_memory

logger = logging.getLogger(__name__)

TURN_SECONDS = 10.0  # for which a busy model stays while another waits; loading takes a second or two
PATIENCE = 0.02  # seconds between two looks for an idle model


@dataclass(frozen=True)
class Loadable:
    size: int  # bytes of weights and caches
    load: Callable[[], ModelBackends]
    close: Callable[[], None]


class Loader:
    def __init__(self, engine: Engine, models: Mapping[str, Loadable], budget: int) -> None:
        self._engine, self._models, self._budget = engine, models, budget
        self.loaded: dict[str, float] = {}  # since when
        self._thread = threading.Thread(target=self._work, name="loader", daemon=True)

    def has_room(self, name: str) -> bool:
        return not self.loaded or sum(self._models[each].size for each in [name, *self.loaded]) <= self._budget

    def load(self, name: str) -> None:
        backends = self._models[name].load()
        self.loaded[name] = time.monotonic()
        self._engine.install(name, backends)

    def start(self) -> None:
        """The thread ends when the engine is closed."""
        self._thread.start()

    def join(self, patience: float) -> None:
        self._thread.join(patience)

    def _work(self) -> None:
        torch.set_num_threads(1)  # the other cores go on translating
        while name := self._engine.next_to_load():
            try:
                if self.has_room(name):
                    self.load(name)
                elif leaver := self._leaver():
                    self._unload(leaver, making_way_for=name)
                else:
                    time.sleep(PATIENCE)
            except Exception as error:
                logger.exception("%s could not be loaded.", name)
                self._models[name].close()
                self._engine.fail(name, _explain(name, error))

    def _leaver(self) -> str | None:
        """The model that has been idle longest; or if all are busy, one that has had its turn."""
        if idle := self._engine.idle_models():
            return idle[0]
        name, since = next(iter(self.loaded.items()))
        return name if time.monotonic() - since >= TURN_SECONDS else None

    def _unload(self, name: str, making_way_for: str) -> None:
        self._engine.remove(name)
        del self.loaded[name]
        for other in self._models.keys() - {*self.loaded, making_way_for}:  # some were opened only for their maps
            self._models[other].close()
        collect_all_garbage()
        torch.cuda.empty_cache()
        return_free_memory()
        logger.info("Unloaded %s, to make room.", name)


def _explain(name: str, error: Exception) -> DragomanError:
    if is_out_of_memory(error) or (isinstance(error.__cause__, Exception) and is_out_of_memory(error.__cause__)):
        return DragomanError("out_of_memory", f"The server ran out of memory as it loaded {name}. Try again shortly.")
    return DragomanError("engine_fault", f"The model {name} could not be loaded. The server's log has the cause.")
