"""From a device and a precision to a model that is ready to make backends."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from dragoman_model.backends.cpu.backend import Int8Backend
from dragoman_model.backends.cpu.product import choose_product
from dragoman_model.backends.cpu.weights import pack_model, unsupported_shape
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.checkpoint import Checkpoint
from dragoman_model.decoding.interface import BLOCK_SIZE, Backend, Capacity

logger = logging.getLogger(__name__)

FLOAT_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class UnsupportedRuntimeError(Exception):
    """This machine or this model cannot run on the device or in the precision that was asked for."""


@dataclass(frozen=True)
class Runtime:
    """One model's weights on one device. Each worker makes a backend of its own over them."""

    backend: str
    device: str
    precision: str
    weight_bytes: int
    block_bytes: int
    new_backend: Callable[[Capacity], Backend]


def choose_device(name: str, precision: str) -> torch.device:
    """`name` is auto, cpu, cuda or cuda:N."""
    if name == "auto":
        name = "cuda" if precision != "int8" and torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device(name)
    if precision == "int8":
        raise UnsupportedRuntimeError("int8 runs only on the CPU. Use --device cpu, or another --precision.")
    index, cards = int(name.partition(":")[2] or 0), torch.cuda.device_count()
    if index >= cards:
        cause = f"it sees {cards} GPUs" if torch.version.cuda else "it was built without CUDA"
        raise UnsupportedRuntimeError(f"PyTorch cannot use {name}: {cause}. Check its install, or use --device cpu.")
    return torch.device("cuda", index)


def prepare(checkpoint: Checkpoint, device: torch.device, precision: str) -> Runtime:
    """`precision` is auto, int8, fp32, bf16 or fp16. On the CPU, auto is int8 if the kernels can run the model."""
    config, special = checkpoint.config, checkpoint.tokenizer.special
    numbers_in_block = BLOCK_SIZE * config.decoder_layers * 2 * config.attention_width
    if device.type == "cpu" and precision in ("auto", "int8"):
        obstacle = unsupported_shape(config)
        if obstacle is None:
            product = choose_product()
            packed = pack_model(checkpoint.build_model(), special, product)
            new_int8 = partial(Int8Backend, packed, config, special)
            return Runtime(f"numba-{product.name}", "cpu", "int8", _bytes(packed), 2 * numbers_in_block, new_int8)
        if precision == "int8":
            raise UnsupportedRuntimeError(f"{checkpoint.folder} cannot run in int8: {obstacle}. Use --precision fp32.")
        logger.warning("%s runs in fp32, not int8: %s.", checkpoint.folder, obstacle)
    if precision == "fp16" and checkpoint.family.name == "t5":
        raise UnsupportedRuntimeError("T5's activations overflow fp16. Use --precision bf16 or fp32.")
    precision = "fp32" if precision == "auto" else precision
    dtype = FLOAT_TYPES[precision]
    model = checkpoint.build_model(dtype, device)
    weight_bytes = sum(parameter.nbytes for parameter in model.parameters())
    new_pytorch = partial(PyTorchBackend, model, special)
    return Runtime("pytorch", str(device), precision, weight_bytes, dtype.itemsize * numbers_in_block, new_pytorch)


def _bytes(nested: tuple[object, ...]) -> int:
    """The size of the distinct arrays in nested tuples."""
    sizes, pending = {}, list(nested)
    while pending:
        item = pending.pop()
        if isinstance(item, tuple):
            pending += item
        elif isinstance(item, np.ndarray):
            sizes[id(item)] = item.nbytes
    return sum(sizes.values())
