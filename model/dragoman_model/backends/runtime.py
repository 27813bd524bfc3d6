"""Prepare a model for a device and a precision: choose its backends and estimate its memory."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Self

from dragoman_model.alignment.heads import MOST_HEADS, AligningHeads, find_aligning_heads
from dragoman_model.backends.cpu.backend import Int8Backend
from dragoman_model.backends.cpu.product import choose_product
from dragoman_model.backends.cpu.screen import Screen
from dragoman_model.backends.cpu.screen_calibration import is_worth_screening, screen_bytes
from dragoman_model.backends.cpu.weight_cache import find_packed
from dragoman_model.backends.cpu.weights import PackedModel, packed_bytes, unsupported_shape
from dragoman_model.backends.device import Device, UnsupportedRuntimeError, has_bf16
from dragoman_model.backends.ladder import GPU_BACKENDS, Ladder, Rung
from dragoman_model.checkpoint import Checkpoint
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import (
    BLOCK_SIZE,
    ENCODER_TOKENS_PER_ROW,
    MAX_NEXT_TOKENS,
    Capacity,
    SpecialTokens,
)
from dragoman_model.decoding.search import DEFAULT_MARGINS, NO_DROPPING
from dragoman_model.lazy_torch import start_torch

if TYPE_CHECKING:
    from dragoman_model.transformer import Transformer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Blueprint:
    """What a runtime needs to know of a model."""

    name: str
    config: TransformerConfig
    special: SpecialTokens
    build: Callable[[], "Transformer"]  # a new readable model on the host each time. Its matrices may be of any type
    overflows_fp16: bool
    find_heads: Callable[[], AligningHeads]  # called as each backend is built. The first call may take seconds
    digest: str | None = None  # identifies the weights that `build` gives. Without it, nothing is cached on disk
    find_screen: Callable[[PackedModel], Screen | None] = lambda packed: None  # it may take minutes to calibrate one

    @classmethod
    def of(cls, checkpoint: Checkpoint, name: str) -> Self:
        special, find_heads = checkpoint.tokenizer.special, partial(find_aligning_heads, checkpoint)
        return cls(
            name,
            checkpoint.config,
            special,
            checkpoint.mapper(),
            checkpoint.family.overflows_fp16,
            find_heads,
            checkpoint.digest,
        )


@dataclass(frozen=True)
class Runtime:
    """One model on one device. Each worker gets its backend from `ladder`, and no weights are read until then."""

    ladder: Ladder
    device: Device
    precision: str
    weight_bytes: int
    block_bytes: int
    row_bytes: int = 0  # GPU memory for one row's tables and its share of a step's scratch
    release: Callable[[], None] = lambda: None  # frees the weights that the backends share
    calibrate: Callable[[], object] = lambda: None  # fills the disk cache with the screen, if the model gets one


def prepare(
    model: Blueprint, device: Device, precision: str, gpu_backend: str = GPU_BACKENDS[0], *, exact: bool = False
) -> Runtime:
    """Choose a model's backends. `precision` is int8, fp32, bf16, fp16 or auto, which on a CPU prefers int8.

    Unless `exact` is set, int8 screens the vocabulary and drops beams. The other precisions never do.
    """
    config = model.config
    if device.type == "cpu" and precision in ("auto", "int8"):
        obstacle = unsupported_shape(config)
        if obstacle is None:
            return _prepare_int8(model, device, exact=exact)
        if precision == "int8":
            raise UnsupportedRuntimeError(f"{model.name} cannot run in int8: {obstacle}. Use --precision fp32.")
        logger.warning("%s runs in fp32, not int8: %s.", model.name, obstacle)
        precision = "fp32"
    return _prepare_floats(model, device, _float_precision(model, device, precision), gpu_backend)


def _prepare_int8(model: Blueprint, device: Device, *, exact: bool) -> Runtime:
    config, product = model.config, choose_product()
    may_screen, margins = not exact and is_worth_screening(config), NO_DROPPING if exact else DEFAULT_MARGINS
    packed = cache(partial(find_packed, model.build, model.digest, config, model.special, product))
    screen = cache(lambda: model.find_screen(packed()) if may_screen else None)

    def new_backend(capacity: Capacity) -> Int8Backend:
        return Int8Backend(packed(), config, model.special, capacity, model.find_heads(), screen(), margins)

    def release() -> None:
        packed.cache_clear()
        screen.cache_clear()

    ladder = Ladder(model.name, [Rung(f"numba-{product.name}", new_backend)])
    sizes = packed_bytes(config) + (screen_bytes(config) if may_screen else 0), _block_bytes(config, number_bytes=2)
    return Runtime(ladder, device, "int8", *sizes, release=release, calibrate=screen)


def _prepare_floats(model: Blueprint, device: Device, precision: str, gpu_backend: str) -> Runtime:
    start_torch()
    from dragoman_model.backends.float_ladders import FLOAT_TYPES, count_parameters, cpu_ladder, gpu_ladder

    config, dtype = model.config, FLOAT_TYPES[precision]
    sizes = dtype.itemsize * count_parameters(config), _block_bytes(config, dtype.itemsize)
    if device.type == "cpu":
        ladder, release = cpu_ladder(model, dtype)
        return Runtime(ladder, device, precision, *sizes, release=release)
    return Runtime(gpu_ladder(model, dtype, device, gpu_backend), device, precision, *sizes, _row_bytes(config))


def _float_precision(model: Blueprint, device: Device, precision: str) -> str:
    lacks_bf16 = device.type == "cuda" and not has_bf16(device)
    if precision == "auto":
        return ("fp32" if model.overflows_fp16 else "fp16") if lacks_bf16 else "bf16"
    if precision == "bf16" and lacks_bf16:
        raise UnsupportedRuntimeError(f"{device} has no bf16. Use --precision auto.")
    if precision == "fp16" and model.overflows_fp16:
        raise UnsupportedRuntimeError(
            f"The activations of {model.name} may overflow fp16. Use --precision auto, bf16 or fp32."
        )
    return precision


def _block_bytes(config: TransformerConfig, number_bytes: int) -> int:
    """Return a block's memory. A cell has keys and values, a row of attention in bytes, and a log-probability."""
    return BLOCK_SIZE * (number_bytes * config.decoder_layers * 2 * config.attention_width + config.max_length + 4)


def _row_bytes(config: TransformerConfig) -> int:
    """Estimate a row's GPU memory generously: the logits twice, its tables, and the encoder's widest results."""
    tables = (10 + MOST_HEADS) * config.max_length + MAX_NEXT_TOKENS  # with the ancestry and the aligning heads' scores
    widest = 2 * (config.decoder_layers * config.attention_width + 2 * config.encoder_d_ff)
    return 4 * (2 * config.target_vocab_size + tables + ENCODER_TOKENS_PER_ROW * widest)
