"""The int8 matrix product: packing weights for it, running its tiles, and choosing the tile for this CPU."""

import logging
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dragoman_model.backends.cpu.arrays import CACHE_LINE, Quantized, aligned_zeros
from dragoman_model.backends.cpu.tiles import FOOTER, GROUP, PANEL, RUNNABLE, Product, tile
from dragoman_model.compiled import Floats, entry_point

logger = logging.getLogger(__name__)

Packed = NDArray[np.int8]  # in the layout that `tiles` describes
STRIP = 4  # panels: the widest tile. Every matrix is padded to whole strips.
TILE_SHAPES = tuple((product.rows, product.panels) for product in RUNNABLE)


def padded(columns: int) -> int:
    return -(-columns // (STRIP * PANEL)) * STRIP * PANEL


def quantize_weights(weights: Floats, product: Product) -> tuple[NDArray[np.int8], Floats]:
    """Quantise (columns, depth) weights to integers that `product` multiplies exactly, with a scale per column."""
    scale = np.maximum(weights.max(axis=1), -weights.min(axis=1)) / np.float32(127)
    if run := product.narrow_run:
        # Weights that share 16 bits may add up to 128 on either side of zero: 128 * 255 just fits. Each may round up.
        runs = weights.reshape(len(weights), -1, run * GROUP)
        for half in range(2):
            sharing = [runs[:, :, index] for index in range(run * GROUP) if index % GROUP // 2 == half]
            heavier_side = (sum(map(np.abs, sharing)) + np.abs(sum(sharing))) / 2
            scale = np.maximum(scale, heavier_side.max(axis=1) / np.float32(128 - run))
    scaled = weights / np.where(scale > 0, scale, 1)[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scale


def pack(weights: NDArray[np.int8], scale: Floats, bias: Floats, padding_bias: float = 0.0) -> Packed:
    """Lay out weights (columns, depth), with their scales and biases (columns), as `tiles.py` describes."""
    columns, depth = weights.shape
    extra, groups = padded(columns) - columns, depth // GROUP
    words = np.pad(weights, ((0, extra), (0, 0))).view(np.int32)  # a word is a group of weights
    footer = (
        np.pad(weights.sum(axis=1, dtype=np.int32), (0, extra)),
        np.pad(scale, (0, extra)).view(np.int32),
        np.pad(bias, (0, extra), constant_values=padding_bias).view(np.int32),
    )
    packed = aligned_zeros((padded(columns) // PANEL, groups + FOOTER, CACHE_LINE), np.int8)
    packed.view(np.int32)[:] = np.column_stack([words, *footer]).reshape(-1, PANEL, groups + FOOTER).transpose(0, 2, 1)
    return packed


@entry_point
def multiply(product: int, x: Quantized, rows: int, matrix: Packed, out: Floats, first: int, end: int) -> None:
    """out[:rows] = x[:rows] @ matrix + bias, in the panels from `first` to `end`, by `RUNNABLE[product]`."""
    height, width = TILE_SHAPES[product]
    # A strip of weights stays in the nearest cache while every row passes it, and each pass fetches its share of the
    # next strip, so that memory is read at an even pace.
    passes, strip_bytes = -(-rows // height), width * matrix.strides[0]
    stride, share = -(-CACHE_LINE // passes), strip_bytes // passes
    for panel in range(first, end, width):
        is_last = panel + width == end
        for index in range(passes):
            row = index * rows // passes  # tiles of even height: a short one does little work for each weight read
            ahead = (0, 0) if is_last else (strip_bytes + index * share, stride)
            tile(product, x, (row, (index + 1) * rows // passes - row), matrix, panel, out, ahead)


@cache
def choose_product() -> Product:
    """Return the fastest product that agrees with the portable one, since a CPU may claim a feature that is broken."""
    *fast, portable = RUNNABLE
    for product in fast:
        if np.array_equal(_probe(product, product), _probe(portable, product)):
            return product
        logger.warning("The %s matrix product gives wrong results on this CPU, so it is not used.", product.name)
    return portable


def _probe(product: Product, rounded_for: Product) -> Floats:
    rows, columns, depth = 11, 2 * STRIP * PANEL, 64
    random = np.random.default_rng(0)
    values = random.integers(0, 256, (rows, depth), np.uint8)
    real = random.standard_normal((columns, depth), np.float32)
    values[0], real[0], real[1] = 255, 1, -1
    weights, _ = quantize_weights(real, rounded_for)
    x = Quantized(values, np.ones(rows, np.float32), random.integers(0, 256, rows, np.int32))
    out = np.zeros((rows, columns), np.float32)
    matrix = pack(weights, np.ones(columns, np.float32), out[0])
    multiply(RUNNABLE.index(product), x, rows, matrix, out, 0, len(matrix))
    return out
