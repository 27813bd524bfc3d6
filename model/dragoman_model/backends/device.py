"""Which device to use, what it can do, and what its errors mean."""

import logging
import re
import shutil

import torch

logger = logging.getLogger(__name__)


class UnsupportedRuntimeError(Exception):
    """This machine or this model cannot run on the device or in the precision that was asked for."""


def choose_device(name: str, precision: str) -> torch.device:
    """`name` is auto, cpu, cuda or cuda:N. Only auto may settle for the CPU, and it says so if there is a card."""
    if name == "cpu" or (name, precision) == ("auto", "int8"):
        return torch.device("cpu")
    if precision == "int8":
        raise UnsupportedRuntimeError("int8 runs only on the CPU. Use --device cpu, or another --precision.")
    index = int(name.partition(":")[2] or 0)
    obstacle = _obstacle(index)
    if obstacle is None:
        return torch.device("cuda", index)
    if name != "auto":
        raise UnsupportedRuntimeError(f"PyTorch cannot use {name}: {obstacle}. Check its install, or use --device cpu.")
    if torch.cuda.device_count() or shutil.which("nvidia-smi"):
        logger.warning("Running on the CPU. There seems to be a GPU, but PyTorch cannot use it: %s.", obstacle)
    return torch.device("cpu")


def has_bf16(card: torch.device) -> bool:
    """From Ampere on. PyTorch's own test also counts cards that only emulate it."""
    return torch.cuda.get_device_capability(card)[0] >= 8


def free_memory(card: torch.device) -> int:
    """Bytes, counting those that PyTorch holds and does not use."""
    return torch.cuda.mem_get_info(card)[0] + torch.cuda.memory_reserved(card) - torch.cuda.memory_allocated(card)


def is_out_of_memory(error: BaseException) -> bool:
    """Only PyTorch's own allocator has a type for it. The driver, cuBLAS and Triton say it in words."""
    said = isinstance(error, RuntimeError) and re.search("out of memory|ALLOC_FAILED|can't allocate memory", str(error))
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(said)


def is_lost(device: torch.device) -> bool:
    """After some errors, such as an illegal address, every CUDA call fails until the process ends."""
    if device.type == "cuda":
        try:
            torch.cuda.synchronize(device)
        except RuntimeError:
            return True
    return False


def first_line(error: BaseException) -> str:
    """CUDA's errors go on with lines of general advice."""
    return str(error).strip().partition("\n")[0].rstrip(".")[:300]


def _obstacle(index: int) -> str | None:
    if not torch.backends.cuda.is_built():
        return "it was built without CUDA"
    if 0 < (cards := torch.cuda.device_count()) <= index:
        return f"it sees {cards} GPU(s), numbered from 0"
    try:
        # Only running something shows a missing driver, a card that is taken, or one that this build has no code for.
        torch.ones(1, device=torch.device("cuda", index)).item()
    except RuntimeError as error:
        return first_line(error)
    return None
