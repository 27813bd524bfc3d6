"""Choose the device, ask what it supports, and classify its errors. Only questions about a GPU import PyTorch."""

import ctypes
import importlib.metadata
import logging
import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dragoman_model.lazy_torch import start_torch

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)

CUDA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
NVIDIA_DEVICE_FILE, AMD_DEVICE_FILE = Path("/dev/nvidiactl"), Path("/dev/kfd")
MIN_DRIVERS = {12: 525, 13: 580}  # the oldest of NVIDIA's drivers that runs each major version of CUDA
OLDER_BUILD = "use PyTorch's build for CUDA 12.6 (TORCH_BUILD=cu126 for make or the image)"


class Device(str):
    """A device's name, `cpu` or `cuda:N`. PyTorch takes it wherever it takes a `torch.device`."""

    @property
    def type(self) -> str:
        return self.partition(":")[0]


CPU = Device("cpu")


class UnsupportedRuntimeError(Exception):
    """This machine or this model cannot run on the device or in the precision that was asked for."""


class DeviceLostError(UnsupportedRuntimeError):
    """An error has broken the CUDA context, and only a new process can use the GPU again."""


class NotEnoughMemoryError(UnsupportedRuntimeError):
    """Memory ran out while a model was loaded. The same load may succeed later."""


class Obstacle(NamedTuple):
    """Why PyTorch cannot use a GPU, and what to do about it."""

    cause: str
    advice: str = "Check the GPU's driver and PyTorch's build, or use --device cpu"


def choose_device(name: str, precision: str) -> Device:
    """Resolve auto, cpu, cuda or cuda:N. Only auto may fall back to the CPU, with a warning if a GPU is present."""
    if name == "cpu" or (name, precision) == ("auto", "int8"):
        return CPU
    if precision == "int8":
        raise UnsupportedRuntimeError("int8 runs only on the CPU. Use --device cpu, or another --precision.")
    if name == "auto" and not may_have_gpu():
        return CPU
    start_torch()
    import torch

    index = int(name.partition(":")[2] or 0)
    obstacle = _find_obstacle(index)
    if obstacle is None:
        return Device(f"cuda:{index}")
    if name != "auto":
        raise UnsupportedRuntimeError(f"PyTorch cannot use {name}: {obstacle.cause}. {obstacle.advice}.")
    if torch.cuda.device_count() or shutil.which("nvidia-smi"):
        logger.warning("Running on the CPU. There seems to be a GPU, but PyTorch cannot use it: %s. %s.", *obstacle)
    return CPU


def may_have_gpu() -> bool:
    """Return False if there is surely no GPU, which the absence of a driver tells far sooner than PyTorch could."""
    if "torch" in sys.modules or NVIDIA_DEVICE_FILE.exists() or shutil.which("nvidia-smi"):
        return True
    if AMD_DEVICE_FILE.exists() and "rocm" in importlib.metadata.version("torch"):  # that build calls its GPUs cuda
        return True
    try:
        ctypes.CDLL(CUDA_DRIVER)  # as CUDA's runtime loads it
    except OSError:
        return False
    return True


def has_bf16(card: "torch.device | str") -> bool:
    """Return whether the GPU has native bf16 (Ampere or newer). PyTorch's own test also counts emulation."""
    import torch

    return torch.cuda.get_device_capability(card)[0] >= 8


def free_memory(card: "torch.device | str") -> int:
    """Return the GPU's free memory in bytes, including what PyTorch has reserved but is not using."""
    import torch

    return torch.cuda.mem_get_info(card)[0] + torch.cuda.memory_reserved(card) - torch.cuda.memory_allocated(card)


def total_memory(card: "torch.device | str") -> int:
    import torch

    return torch.cuda.mem_get_info(card)[1]


def is_out_of_memory(error: BaseException) -> bool:
    """Recognise an out-of-memory error. The driver, cuBLAS and Triton have no type for it, so match their messages."""
    said = isinstance(error, RuntimeError) and re.search("out of memory|ALLOC_FAILED|can't allocate memory", str(error))
    torch_error = getattr(sys.modules.get("torch"), "OutOfMemoryError", MemoryError)
    return isinstance(error, (MemoryError, torch_error)) or bool(said)


def is_lost(device: Device) -> bool:
    """Return whether the CUDA context is broken. After an illegal address, say, every call fails until a restart."""
    if device.type == "cuda":
        import torch

        try:
            # Waiting for the whole device would fail, and spoil the capture, while another thread captures a graph.
            torch.cuda.current_stream(device).synchronize()
        except RuntimeError:
            return True
    return False


def first_line(error: BaseException) -> str:
    """Return the first line of an error's message, without the general advice that CUDA appends."""
    return str(error).strip().partition("\n")[0].rstrip(".")[:300]


def _find_obstacle(index: int) -> Obstacle | None:
    import torch

    if not torch.backends.cuda.is_built():
        return Obstacle("it was built without CUDA")
    if 0 < (cards := torch.cuda.device_count()) <= index:
        return Obstacle(f"it sees {cards} GPU(s), numbered from 0")
    try:
        # Only running something shows a missing driver, a card that is taken, or one that this build has no code for.
        torch.ones(1, device=torch.device("cuda", index)).item()
    except RuntimeError as error:
        return _find_old_driver() or _find_old_card(index) or Obstacle(first_line(error))
    return None


def _find_old_driver() -> Obstacle | None:
    import torch

    needed, found = int((torch.version.cuda or "0").partition(".")[0]), _driver_cuda_version()
    if found is None or found[0] >= needed:  # any driver of the same major version will do
        return None
    cause = f"it was built for CUDA {torch.version.cuda}, and the GPU's driver supports only {found[0]}.{found[1]}"
    update = f"Update the driver to {MIN_DRIVERS[needed]} or newer" if needed in MIN_DRIVERS else "Update the driver"
    return Obstacle(cause, f"{update}, or {OLDER_BUILD}" if found[0] == 12 else update)


def _find_old_card(index: int) -> Obstacle | None:
    import torch

    try:
        major, minor = torch.cuda.get_device_capability(index)
    except RuntimeError:  # CUDA cannot start at all
        return None
    oldest = min(map(int, re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))), default=0)
    if 10 * major + minor >= oldest:
        return None
    cause = f"it was built for compute capability {oldest / 10} or newer, and the GPU has {major}.{minor}"
    return Obstacle(cause, f"Use a newer GPU, or {OLDER_BUILD}" if major >= 5 and oldest > 50 else "Use a newer GPU")


def _driver_cuda_version() -> tuple[int, int] | None:
    """Return the newest version of CUDA that the driver supports, or None if there is no driver."""
    version = ctypes.c_int()
    try:
        status = ctypes.CDLL(CUDA_DRIVER).cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return None if status else (version.value // 1000, version.value % 1000 // 10)
