"""Decide how many front ends a server has."""

import sys

from dragoman.errors import DragomanError
from dragoman.host import memory_limit, usable_cores
from dragoman.pipeline.memory_plan import FRONT_END_BYTES
from dragoman.settings import ServerSettings
from dragoman_model.backends.device import UnsupportedRuntimeError, choose_device

ENGINE_CORES = 2  # on a GPU: one for the worker, and one for the channels
MAX_DEFAULT_FRONT_ENDS = 16
MAX_MEMORY_SHARE = 0.25  # of a container's limit, which the front ends take by default


def settle_front_ends(settings: ServerSettings) -> ServerSettings:
    """Return the settings with `frontends` set. Its default depends on the device, which is then settled too."""
    if settings.frontends:
        if settings.frontends > 1 and sys.platform != "linux":
            raise DragomanError("invalid_setting", "Several front ends need Linux. Leave out --frontends.")
        return settings
    try:
        device = choose_device(settings.device, settings.precision)
    except UnsupportedRuntimeError as error:
        raise DragomanError("invalid_setting", str(error)) from error
    count = _count_for_gpu(settings) if device.type == "cuda" and sys.platform == "linux" else 1
    return settings.model_copy(update={"frontends": count, "device": str(device)})


def _count_for_gpu(settings: ServerSettings) -> int:
    count = min((settings.threads or usable_cores()) - ENGINE_CORES, MAX_DEFAULT_FRONT_ENDS)
    if limit := memory_limit():
        count = min(count, int(MAX_MEMORY_SHARE * limit / FRONT_END_BYTES))
    return max(1, count)
