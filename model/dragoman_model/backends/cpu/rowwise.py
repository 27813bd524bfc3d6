"""What happens to one row between two matrix products: residuals, norms, activations and quantising."""

from typing import get_args

import numpy as np

from dragoman_model.backends.cpu.arrays import BFloats, Quantized
from dragoman_model.backends.cpu.simd import (
    LANES,
    Vector,
    largest,
    load,
    load_bfloat16,
    low_bits_as_exponent,
    maximum,
    minimum,
    multiply_add,
    smallest,
    splat,
    store,
    store_bytes,
    total,
)
from dragoman_model.compiled import Floats, kernel
from dragoman_model.config import Activation

ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
RELU, SILU = ACTIVATIONS.index("relu"), ACTIVATIONS.index("silu")
ROUNDER = 1.5 * 2**23  # adding this to a float rounds it, and leaves the integer in its lowest bits


@kernel
def exp(x: Vector) -> Vector:
    """e^x = 2^n * e^r, with a Taylor series for the small remainder. Clamped, since denormal results are slow."""
    x = minimum(maximum(x, -60.0), 60.0)
    rounded = multiply_add(x, 1.4426950408889634, ROUNDER)
    r = multiply_add(rounded - ROUNDER, -0.6931471805599453, x)
    series = multiply_add(multiply_add(multiply_add(r, 1 / 120, 1 / 24), r, 1 / 6), r, 1 / 2)
    return multiply_add(multiply_add(series, r, 1.0), r, 1.0) * low_bits_as_exponent(rounded)


@kernel
def quantize(x: Floats, width: int, out: Quantized, row: int) -> None:
    """Quantise a row by mapping its range to 0..255. After a ReLU, that is twice as precise as a symmetric range."""
    low = high = splat(0.0)
    for index in range(0, width, LANES):
        low, high = minimum(load(x, index), low), maximum(load(x, index), high)
    # 254 steps leave room for the zero to be rounded, so that no value needs clamping.
    scale = max((largest(high) - smallest(low)) / np.float32(254), np.float32(1e-20))
    zero = np.int32(np.float32(0.999) - smallest(low) / scale)
    out.scale[row], out.zero[row] = scale, zero
    values = out.values[row]
    for index in range(0, width, LANES):
        store_bytes(values, index, multiply_add(load(x, index), 1 / scale, zero + 0.5))


@kernel
def embed(embedding: BFloats, scale: float, position: Floats, x: Floats) -> None:
    for index in range(0, len(x), LANES):
        store(x, index, multiply_add(load_bfloat16(embedding, index), scale, load(position, index)))


@kernel
def add(x: Floats, update: Floats) -> None:
    for index in range(0, len(x), LANES):
        store(x, index, load(x, index) + load(update, index))


@kernel
def normalize(x: Floats, norm: Floats, centred: bool, eps: float, out: Floats) -> None:
    """Layer norm if `centred`, or else RMS norm. `norm` is (gain or bias, d_model), and `out` may be `x`."""
    width, mean = len(x), np.float32(0)
    if centred:
        sums = splat(0.0)
        for index in range(0, width, LANES):
            sums = sums + load(x, index)
        mean = total(sums) / np.float32(width)
    squares = splat(0.0)
    for index in range(0, width, LANES):
        deviation = load(x, index) - mean
        squares = multiply_add(deviation, deviation, squares)
    factor, gain, bias = 1 / np.sqrt(total(squares) / width + eps), norm[0], norm[1]
    for index in range(0, width, LANES):
        store(out, index, multiply_add((load(x, index) - mean) * factor, load(gain, index), load(bias, index)))


@kernel
def activate(hidden: Floats, width: int, activation: int, gated: bool) -> None:
    """Apply the activation in place. If `gated`, the gate's values follow the first `width` values."""
    for index in range(0, width, LANES):
        x = load(hidden, index)
        if activation == RELU:
            x = maximum(x, 0.0)
        elif activation == SILU:
            x = x / (1.0 + exp(0.0 - x))
        else:  # GELU in its tanh form, which is within 0.0005 of the exact one
            x = x / (1.0 + exp(x * multiply_add(x * x, -0.07135481627, -1.59576912161)))
        store(hidden, index, x * load(hidden, width + index) if gated else x)
