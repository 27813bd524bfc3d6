"""The innermost loop of the matrix product: one tile of results, summed in registers, for each kind of CPU.

All multiply unsigned bytes (activations) by signed bytes (weights), four to a 32-bit lane, and are exact.
They read the same layout. A packed matrix is (columns / 16, depth / 4 + 3, 64) bytes: a panel of 16 columns has a
cache line for every 4 inputs, holding 16 x 4 weights, and then a line each for its columns' sums, scales and biases.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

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
SPARSE_PANELS = 4  # of a sparse tile, which has one row


def _vnni_dot(code: Builder, sums: Value, activations: Value, weights: Value) -> Value:
    return call(code, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, activations, weights)


def _narrow_dot(code: Builder, sums: Value, activations: Value, weights: Value) -> Value:
    name = "llvm.x86.avx2.pmadd.ub.sw" if sums.type.count == 16 else "llvm.x86.avx512.pmaddubs.w.512"
    return code.add(sums, call(code, name, sums.type, activations, weights))


def _widened(code: Builder, sums: Value) -> Value:
    name = "llvm.x86.avx2.pmadd.wd" if sums.type.count == 16 else "llvm.x86.avx512.pmaddw.d.512"
    return call(code, name, lanes_of(I32, sums.type.count // 2), sums, sums.type([1] * sums.type.count))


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
    dot: Callable[[Builder, Value, Value, Value], Value]
    # Without VNNI, widening to 32 bits costs as much as multiplying. So `dot` sums a run of this many groups in 16
    # bits, the first two inputs of each in one half of a lane and the last two in the other. `quantize_weights`
    # rounds so that those sums cannot overflow.
    narrow_run: int = 0
    max_density: float = 0.4  # the share of groups that are not zero, up to which sparse tiles are the faster


PRODUCTS = (  # the fastest first
    Product(
        "avx512-vnni",
        frozenset({"avx512vnni", "avx512bw"}),
        rows=6,
        panels=4,
        lanes=16,
        dot=_vnni_dot,
        max_density=0.25,
    ),
    Product("avx512", frozenset({"avx512bw"}), rows=6, panels=2, lanes=16, dot=_narrow_dot, narrow_run=4),
    Product("avx2", frozenset({"avx2"}), rows=4, panels=1, lanes=8, dot=_narrow_dot, narrow_run=4),
    Product("portable", frozenset(), rows=2, panels=1, lanes=4, dot=_portable_dot),
)
RUNNABLE = tuple(product for product in PRODUCTS if product.needs <= cpu_features())


@intrinsic  # type: ignore[untyped-decorator]
def tile(_: Any, product: Any, x: Any, rows: Any, matrix: Any, panel: Any, out: Any, ahead: Any) -> Any:
    """out[rows, the tile's columns from `panel`] = x[rows] @ matrix + bias, by the product `RUNNABLE[product]`.

    `rows` is the first row and how many. Meanwhile memory is fetched for a later tile: `ahead` is where that starts,
    in bytes from this tile's first weight, and how far it moves for each line of weights read.
    """
    pair = types.UniTuple(types.int64, 2)

    def generate(context: Any, code: Builder, signature: Any, values: Any) -> Value:
        chosen, operands = values[0], _unpack(context, code, signature, values)
        first_row, row_count = cgutils.unpack_tuple(code, values[2])
        # A tile's shape must be constant for its sums to stay in registers, so there is a copy for each height.
        for index, candidate in enumerate(RUNNABLE):
            for height in range(1, candidate.rows + 1):
                wanted = code.and_(
                    code.icmp_signed("==", chosen, I64(index)), code.icmp_signed("==", row_count, I64(height))
                )
                with code.if_then(wanted):
                    own_rows = [code.add(first_row, I64(row)) for row in range(height)]
                    operands.emit_results(candidate, own_rows, operands.emit_sums(candidate, own_rows))
        return context.get_dummy_value()

    return types.void(types.int64, x, pair, matrix, types.int64, out, pair), generate


@intrinsic  # type: ignore[untyped-decorator]
def sparse_tile(_: Any, product: Any, x: Any, row: Any, matrix: Any, panel: Any, out: Any, ahead: Any) -> Any:
    """Do as `tile` does, for one row and `SPARSE_PANELS` panels, reading only the groups that the row lists.

    `ahead` is where to fetch memory, in bytes from this tile's first weight, and how many lines. If that is 0, the
    lines that are fetched lie as those that are read do.
    """

    def generate(context: Any, code: Builder, signature: Any, values: Any) -> Value:
        chosen, own_row, operands = values[0], values[2], _unpack(context, code, signature, values)
        for index, candidate in enumerate(RUNNABLE):
            with code.if_then(code.icmp_signed("==", chosen, I64(index))):
                shape = replace(candidate, rows=1, panels=SPARSE_PANELS)
                operands.emit_results(shape, [own_row], operands.emit_sparse_sums(shape, own_row))
        return context.get_dummy_value()

    return types.void(types.int64, x, types.int64, matrix, types.int64, out, types.UniTuple(types.int64, 2)), generate


def _unpack(context: Any, code: Builder, signature: Any, values: Any) -> "_Operands":
    def array(kind: Any, value: Value) -> Any:
        return context.make_array(kind)(context, code, value)

    _, x, _, matrix, _, out, _ = signature.args
    _, x_parts, _, matrix_value, first_panel, out_value, to_fetch = values
    bytes_, scale, zero = map(array, x, cgutils.unpack_tuple(code, x_parts))
    arrays = bytes_, scale, zero, array(matrix, matrix_value), array(out, out_value)
    return _Operands(code, *arrays, first_panel, *cgutils.unpack_tuple(code, to_fetch))


@dataclass
class _Operands:
    """The arguments of a tile, as LLVM sees them."""

    code: Builder
    values: Any
    scale: Any
    zero: Any
    matrix: Any
    out: Any
    first_panel: Value
    fetch_start: Value
    fetch_stride: Value

    def emit_sums(self, product: Product, rows: list[Value]) -> list[Value]:
        """The integer sums: for each row in turn, a register for each stretch of its columns."""
        code, lanes, run = self.code, product.lanes, product.narrow_run or 1
        bytes_, lines = lanes_of(I8, lanes * GROUP), self._lines(product)
        inputs, upcoming = [self._row(self.values, row) for row in rows], code.gep(lines[0], [self.fetch_start])
        integers = lanes_of(I32, lanes)
        # Narrow sums take up the registers, so their wide totals wait where the results will go.
        places = [
            code.bitcast(result, integers.as_pointer()) if product.narrow_run else cgutils.alloca_once(code, integers)
            for row in rows
            for result in self._results(product, row)
        ]
        for place in places:
            code.store(integers(None), place, align=1)
        with cgutils.for_range(code, code.udiv(self._groups(), I64(run))) as loop:
            sums = [lanes_of(I16, 2 * lanes)(None) if product.narrow_run else code.load(place) for place in places]
            for within in range(run):
                group = code.add(code.mul(loop.index, I64(run)), I64(within))
                for panel in range(product.panels):
                    lines_read = code.add(code.mul(group, I64(product.panels)), I64(panel))
                    emit_prefetch(code, code.gep(upcoming, [code.mul(lines_read, self.fetch_stride)]))
                weights = [read(code, line, code.mul(group, I64(CACHE_LINE)), bytes_) for line in lines]
                for row, row_input in enumerate(inputs):
                    four = read(code, row_input, code.mul(group, I64(GROUP)), I32)
                    activations = code.bitcast(broadcast(code, four, lanes), bytes_)
                    for index, weight in enumerate(weights, row * len(lines)):
                        sums[index] = product.dot(code, sums[index], activations, weight)
            for place, value in zip(places, sums, strict=True):
                wide = code.add(code.load(place, align=1), _widened(code, value)) if product.narrow_run else value
                code.store(wide, place, align=1)
        return [code.load(place, align=1) for place in places]

    def emit_sparse_sums(self, product: Product, row: Value) -> list[Value]:
        """The integer sums of one row, over the groups that it lists as `sparse.py` describes."""
        code, lanes, lines = self.code, product.lanes, self._lines(product)
        bytes_, integers = lanes_of(I8, lanes * GROUP), lanes_of(I32, lanes)
        words = code.bitcast(self._row(self.values, row), I32.as_pointer())
        listed = code.gep(words, [self._groups()])
        count = code.zext(code.load(listed), I64)
        places = [cgutils.alloca_once(code, integers) for _ in lines]
        for place in places:
            code.store(integers(None), place)
        is_scattered = code.icmp_signed("==", self.fetch_stride, I64(0))
        upcoming = code.gep(lines[0], [self.fetch_start])
        last_line = code.sub(self.fetch_stride, I64(1))
        with cgutils.for_range(code, count) as loop:
            group = code.zext(read(code, listed, code.add(loop.index, I64(1)), I32), I64)
            offset = code.mul(group, I64(CACHE_LINE))
            in_turn = code.select(code.icmp_signed("<", loop.index, last_line), loop.index, last_line)
            with code.if_else(is_scattered) as (scattered, in_order):
                with scattered:
                    for line in lines[:: PANEL // lanes]:
                        emit_prefetch(code, code.gep(line, [code.add(offset, self.fetch_start)]))
                with in_order:
                    emit_prefetch(code, code.gep(upcoming, [code.mul(in_turn, I64(CACHE_LINE))]))
            activations = code.bitcast(broadcast(code, read(code, words, group, I32), lanes), bytes_)
            for line, place in zip(lines, places, strict=True):
                weights, sums = read(code, line, offset, bytes_), code.load(place)
                if product.narrow_run:  # groups of different runs could overflow 16 bits together
                    narrow = product.dot(code, lanes_of(I16, 2 * lanes)(None), activations, weights)
                    code.store(code.add(sums, _widened(code, narrow)), place)
                else:
                    code.store(product.dot(code, sums, activations, weights), place)
        return [code.load(place) for place in places]

    def emit_results(self, product: Product, rows: list[Value], sums: list[Value]) -> None:
        code, lanes, remaining = self.code, product.lanes, iter(sums)
        integers, floats = lanes_of(I32, lanes), lanes_of(F32, lanes)
        footer = [code.mul(code.add(self._groups(), I64(line)), I64(CACHE_LINE)) for line in range(FOOTER)]
        for row in rows:
            zero = broadcast(code, read(code, self.zero.data, row, I32), lanes)
            scale = broadcast(code, read(code, self.scale.data, row, F32), lanes)
            for line, place in zip(self._lines(product), self._results(product, row), strict=True):
                # sum((value - zero) * weight) = sum(value * weight) - zero * sum(weight)
                exact = code.sub(next(remaining), code.mul(zero, read(code, line, footer[0], integers)))
                scaled = code.fmul(code.sitofp(exact, floats), code.fmul(scale, read(code, line, footer[1], floats)))
                write(code, place, I64(0), code.fadd(scaled, read(code, line, footer[2], floats)))

    def _groups(self) -> Value:
        return self.code.sub(self.code.extract_value(self.matrix.shape, 1), I64(FOOTER))

    def _lines(self, product: Product) -> list[Value]:
        """For each register of a row, a pointer to its first weights."""
        code, columns = self.code, range(0, product.panels * PANEL, product.lanes)
        panels = [self._row(self.matrix, code.add(self.first_panel, I64(column // PANEL))) for column in columns]
        return [code.gep(start, [I64(column % PANEL * GROUP)]) for start, column in zip(panels, columns, strict=True)]

    def _results(self, product: Product, row: Value) -> list[Value]:
        """For each register of a row, a pointer to its place in `out`."""
        start = self.code.gep(self._row(self.out, row), [self.code.mul(self.first_panel, I64(PANEL))])
        return [self.code.gep(start, [I64(column)]) for column in range(0, product.panels * PANEL, product.lanes)]

    def _row(self, array: Any, index: Value) -> Value:
        """A pointer to `array[index]`."""
        stride = self.code.extract_value(array.strides, 0)
        start = self.code.gep(self.code.bitcast(array.data, I8.as_pointer()), [self.code.mul(index, stride)])
        return self.code.bitcast(start, array.data.type)
