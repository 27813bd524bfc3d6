"""The innermost loop of the matrix product: one tile of results, summed in registers, for each kind of CPU.

All three multiply unsigned bytes (activations) by signed bytes (weights), four to a 32-bit lane, and are exact.
They read the same layout. A packed matrix is (columns / 16, depth / 4 + 3, 64) bytes: a panel of 16 columns has a
cache line for every 4 inputs, holding 16 x 4 weights, and then a line each for its columns' sums, scales and biases.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dragoman_model.backends.cpu.arrays import CACHE_LINE
from dragoman_model.backends.cpu.simd import (
    F32,
    I8,
    I16,
    I32,
    I64,
    Builder,
    Value,
    broadcast,
    call,
    emit_prefetch,
    lanes_of,
    pick,
    read,
    write,
)
from dragoman_model.compiled import cpu_features

PANEL = 16  # columns
GROUP = 4  # inputs that one lane multiplies and sums at once
FOOTER = 3  # lines after a panel's weights


def _vnni_dot(code: Builder, sums: Value, activations: Value, weights: Value) -> Value:
    return call(code, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, activations, weights)


def _avx2_dot(code: Builder, sums: Value, activations: Value, weights: Value) -> Value:
    # The sum of each pair is held in 16 bits and would saturate in silence, so the weights have only 7.
    pairs = call(code, "llvm.x86.avx2.pmadd.ub.sw", lanes_of(I16, 16), activations, weights)
    return code.add(sums, call(code, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, ir.Constant(pairs.type, [1] * 16)))


def _portable_dot(code: Builder, sums: Value, activations: Value, weights: Value) -> Value:
    # Widening multiplies of 16-bit numbers, added in pairs: a pattern that every vector unit has instructions for.
    count = 2 * sums.type.count
    halves, wide = lanes_of(I16, count), lanes_of(I32, count)
    activations, weights, eight = code.bitcast(activations, halves), code.bitcast(weights, halves), halves([8] * count)
    for activation, weight in ((code.shl(activations, eight), code.shl(weights, eight)), (activations, weights)):
        products = code.mul(code.sext(code.lshr(activation, eight), wide), code.sext(code.ashr(weight, eight), wide))
        sums = code.add(
            sums, code.add(pick(code, products, range(0, count, 2)), pick(code, products, range(1, count, 2)))
        )
    return sums


@dataclass(frozen=True)
class Product:
    name: str
    needs: frozenset[str]  # CPU features
    rows: int  # of a tile: as many sums as leave registers for the operands
    panels: int
    lanes: int  # 32-bit sums in one register
    weight_limit: int
    dot: Callable[[Builder, Value, Value, Value], Value]


PRODUCTS = (  # the fastest first
    Product(
        "avx512-vnni",
        frozenset({"avx512vnni", "avx512bw"}),
        rows=6,
        panels=4,
        lanes=16,
        weight_limit=127,
        dot=_vnni_dot,
    ),
    Product("avx2", frozenset({"avx2"}), rows=4, panels=1, lanes=8, weight_limit=63, dot=_avx2_dot),
    Product("portable", frozenset(), rows=2, panels=1, lanes=4, weight_limit=127, dot=_portable_dot),
)
RUNNABLE = tuple(product for product in PRODUCTS if product.needs <= cpu_features())


@intrinsic  # type: ignore[untyped-decorator]
def tile(_: Any, product: Any, x: Any, rows: Any, matrix: Any, panel: Any, out: Any, ahead: Any) -> Any:
    """out[rows, the tile's columns from `panel`] = x[rows] @ matrix + bias, by the product `RUNNABLE[product]`.

    `rows` is the first row and how many. Meanwhile the panel `ahead` is fetched from memory for a later tile.
    """

    def generate(context: Any, code: Builder, signature: Any, values: Any) -> Value:
        def array(kind: Any, value: Value) -> Any:
            return context.make_array(kind)(context, code, value)

        chosen, x_parts, row_range, matrix_value, first_panel, out_value, panel_ahead = values
        first_row, row_count = cgutils.unpack_tuple(code, row_range)
        bytes_, scale, zero = map(array, x, cgutils.unpack_tuple(code, x_parts))
        operands = _Operands(code, bytes_, scale, zero, array(matrix, matrix_value), array(out, out_value))
        # A tile's shape must be constant for its sums to stay in registers, so there is a copy for each height.
        for index, candidate in enumerate(RUNNABLE):
            for height in range(1, candidate.rows + 1):
                wanted = code.and_(
                    code.icmp_signed("==", chosen, I64(index)), code.icmp_signed("==", row_count, I64(height))
                )
                with code.if_then(wanted):
                    operands.emit_tile(
                        candidate, [code.add(first_row, I64(row)) for row in range(height)], first_panel, panel_ahead
                    )
        return context.get_dummy_value()

    return types.void(types.int64, x, types.UniTuple(types.int64, 2), matrix, types.int64, out, types.int64), generate


@dataclass
class _Operands:
    """The arrays of a product, as LLVM sees them."""

    code: Builder
    values: Any
    scale: Any
    zero: Any
    matrix: Any
    out: Any

    def emit_tile(self, product: Product, rows: list[Value], first_panel: Value, ahead: Value) -> None:
        code, lanes = self.code, product.lanes
        integers, floats, bytes_ = lanes_of(I32, lanes), lanes_of(F32, lanes), lanes_of(I8, lanes * GROUP)
        columns = range(0, product.panels * PANEL, lanes)  # where each register of a row starts
        panels = [self._row(self.matrix, code.add(first_panel, I64(column // PANEL))) for column in columns]
        lines = [code.gep(start, [I64(column % PANEL * GROUP)]) for start, column in zip(panels, columns, strict=True)]
        inputs, upcoming = [self._row(self.values, row) for row in rows], self._row(self.matrix, ahead)
        sums = [[cgutils.alloca_once_value(code, integers([0] * lanes)) for _ in columns] for _ in rows]
        groups = code.sub(code.extract_value(self.matrix.shape, 1), I64(FOOTER))

        with cgutils.for_range(code, groups) as loop:
            offset = code.mul(loop.index, I64(CACHE_LINE))
            emit_prefetch(code, code.gep(upcoming, [offset]))
            weights = [read(code, line, offset, bytes_) for line in lines]
            for row_input, row_sums in zip(inputs, sums, strict=True):
                four = read(code, row_input, code.mul(loop.index, I64(GROUP)), I32)
                activations = code.bitcast(broadcast(code, four, lanes), bytes_)
                for weight, place in zip(weights, row_sums, strict=True):
                    code.store(product.dot(code, code.load(place), activations, weight), place)

        footer = [code.mul(code.add(groups, I64(line)), I64(CACHE_LINE)) for line in range(FOOTER)]
        for row, row_sums in zip(rows, sums, strict=True):
            zero = broadcast(code, read(code, self.zero.data, row, I32), lanes)
            scale = broadcast(code, read(code, self.scale.data, row, F32), lanes)
            for column, line, place in zip(columns, lines, row_sums, strict=True):
                # sum((value - zero) * weight) = sum(value * weight) - zero * sum(weight)
                exact = code.sub(code.load(place), code.mul(zero, read(code, line, footer[0], integers)))
                scaled = code.fmul(code.sitofp(exact, floats), code.fmul(scale, read(code, line, footer[1], floats)))
                start = code.add(code.mul(first_panel, I64(PANEL)), I64(column))
                write(code, self._row(self.out, row), start, code.fadd(scaled, read(code, line, footer[2], floats)))

    def _row(self, array: Any, index: Value) -> Value:
        """A pointer to `array[index]`."""
        stride = self.code.extract_value(array.strides, 0)
        start = self.code.gep(self.code.bitcast(array.data, I8.as_pointer()), [self.code.mul(index, stride)])
        return self.code.bitcast(start, array.data.type)
