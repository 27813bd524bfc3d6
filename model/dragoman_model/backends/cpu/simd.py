"""A vector of sixteen floats for kernels to compute with. LLVM splits it into whatever registers the CPU has.

Vectors are explicit, so that the order of every sum is in the source and cannot change with the batch.
Arrays passed to these functions are one contiguous row, and an index counts its elements.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
UPPER_HALF = -1 << 16
I8, I16, I32, I64, F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()

Vector = Any  # exists only in compiled code
Value = Any  # an LLVM value
Builder = Any  # llvmlite's IRBuilder


def lanes_of(element: Any, count: int = LANES) -> Any:
    return ir.VectorType(element, count)


class VectorType(types.Type):  # type: ignore[misc]
    pass


vector = VectorType("Vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, lanes_of(F32)))


def call(code: Builder, name: str, result: Any, *arguments: Value) -> Value:
    """Call one of LLVM's intrinsic functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return code.call(cgutils.get_or_insert_function(code.module, kind, name), arguments)


def pick(code: Builder, value: Value, lanes: Any) -> Value:
    """The vector of those lanes of `value`."""
    return code.shuffle_vector(value, value, ir.Constant(lanes_of(I32, len(lanes)), list(lanes)))


def broadcast(code: Builder, scalar: Value, count: int = LANES) -> Value:
    single = code.insert_element(ir.Constant(lanes_of(scalar.type, 1), ir.Undefined), scalar, I32(0))
    return pick(code, single, [0] * count)


def read(code: Builder, pointer: Value, index: Value, kind: Any) -> Value:
    return code.load(code.bitcast(code.gep(pointer, [index]), kind.as_pointer()), align=1)


def write(code: Builder, pointer: Value, index: Value, value: Value) -> None:
    code.store(value, code.bitcast(code.gep(pointer, [index]), value.type.as_pointer()), align=1)


def instruction(result: Any) -> Callable[[Callable[..., Value]], Callable[..., Any]]:
    """Let kernels call a function that emits LLVM code. Arrays reach it as pointers, and floats as vectors."""

    def define(emit: Callable[..., Value]) -> Any:
        def generate(context: Any, code: Builder, signature: Any, values: Any) -> Value:
            operands = (_operand(context, code, *pair) for pair in zip(signature.args, values, strict=True))
            value = emit(code, *operands)
            return context.get_dummy_value() if value is None else value

        return intrinsic(wraps(emit)(lambda _, *kinds: (result(*kinds), generate)))

    return define


def _operand(context: Any, code: Builder, kind: Any, value: Value) -> Value:
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, code, value).data
    if isinstance(kind, types.Integer):
        return context.cast(code, value, kind, types.int64)
    if isinstance(kind, types.Float):
        return broadcast(code, context.cast(code, value, kind, types.float32))
    return value


def _define_operator(symbol: Any, name: str) -> None:
    """Let `symbol` combine a vector with a vector or a float."""

    def result(left: Any, right: Any) -> Any:
        fits = vector in (left, right) and all(isinstance(kind, VectorType | types.Float) for kind in (left, right))
        return vector if fits else None

    def generate(context: Any, code: Builder, signature: Any, values: Any) -> Value:
        return getattr(code, name)(
            *(_operand(context, code, *pair) for pair in zip(signature.args, values, strict=True))
        )

    type_callable(symbol)(lambda context: result)
    for operands in ((VectorType, VectorType), (VectorType, types.Float), (types.Float, VectorType)):
        lower_builtin(symbol, *operands)(generate)


for _symbol, _name in {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}.items():
    _define_operator(_symbol, _name)


def _integers(value: int) -> Value:
    return ir.Constant(lanes_of(I32), [value] * LANES)


def _choose(code: Builder, comparison: str, left: Value, right: Value) -> Value:
    return code.select(code.fcmp_ordered(comparison, left, right), left, right)


def _fold(code: Builder, value: Value, combine: Callable[[Value, Value], Value], lanes: int = 1) -> Value:
    """Combine the two halves of a vector repeatedly, until `lanes` are left."""
    while (half := value.type.count // 2) >= lanes:
        value = combine(pick(code, value, range(half)), pick(code, value, range(half, 2 * half)))
    return code.extract_element(value, I32(0)) if lanes == 1 else value


@instruction(vector)
def splat(code: Builder, number: Value) -> Value:
    return number


@instruction(vector)
def load(code: Builder, floats: Value, index: Value) -> Value:
    return read(code, floats, index, lanes_of(F32))


@instruction(types.void)
def store(code: Builder, floats: Value, index: Value, value: Value) -> None:
    write(code, floats, index, value)


@instruction(vector)
def load_bfloat16(code: Builder, halves: Value, index: Value) -> Value:
    """Load bfloat16s as floats. Each is the upper half of a float, so any CPU can convert it without overflow."""
    bits = code.zext(read(code, halves, index, lanes_of(I16)), lanes_of(I32))
    return code.bitcast(code.shl(bits, _integers(16)), lanes_of(F32))


@instruction(vector)
def load_first(code: Builder, pairs: Value, index: Value) -> Value:
    return code.bitcast(code.and_(read(code, pairs, index, lanes_of(I32)), _integers(UPPER_HALF)), lanes_of(F32))


@instruction(vector)
def load_second(code: Builder, pairs: Value, index: Value) -> Value:
    return code.bitcast(code.shl(read(code, pairs, index, lanes_of(I32)), _integers(16)), lanes_of(F32))


@instruction(types.void)
def store_pairs(code: Builder, pairs: Value, index: Value, first: Value, second: Value) -> None:
    first, second = (code.add(code.bitcast(value, lanes_of(I32)), _integers(0x8000)) for value in (first, second))
    write(code, pairs, index, code.or_(code.and_(first, _integers(UPPER_HALF)), code.lshr(second, _integers(16))))


@instruction(types.void)
def store_bytes(code: Builder, row: Value, index: Value, value: Value) -> None:
    """Round down floats that lie between 0 and 256."""
    write(code, row, index, code.trunc(code.fptosi(value, lanes_of(I32)), lanes_of(I8)))


@instruction(types.void)
def prefetch(code: Builder, row: Value, index: Value) -> None:
    emit_prefetch(code, code.gep(row, [index]))


def emit_prefetch(code: Builder, pointer: Value) -> None:
    """Start to fetch a cache line. Any address is safe."""
    call(code, "llvm.prefetch.p0", ir.VoidType(), code.bitcast(pointer, I8.as_pointer()), I32(0), I32(2), I32(1))


@instruction(vector)
def multiply_add(code: Builder, left: Value, right: Value, addend: Value) -> Value:
    return call(code, f"llvm.fmuladd.v{LANES}f32", lanes_of(F32), left, right, addend)


@instruction(vector)
def maximum(code: Builder, left: Value, right: Value) -> Value:
    return _choose(code, ">", left, right)


@instruction(vector)
def minimum(code: Builder, left: Value, right: Value) -> Value:
    return _choose(code, "<", left, right)


@instruction(types.float32)
def total(code: Builder, value: Value) -> Value:
    return _fold(code, value, code.fadd)


@instruction(types.void)
def store_totals(code: Builder, floats: Value, index: Value, a: Value, b: Value, c: Value, d: Value) -> None:
    """Store the sums of four vectors side by side. Lanes are first shuffled within groups of four, which is cheap."""

    def interleave_and_add(left: Value, right: Value, lanes: tuple[int, ...]) -> Value:
        low = [group + lane for group in range(0, LANES, 4) for lane in lanes]
        halves = (lanes_of(I32)([lane + shift for lane in low]) for shift in (0, 2))
        return code.fadd(*(code.shuffle_vector(left, right, half) for half in halves))

    pairs = (interleave_and_add(*pair, (0, LANES, 1, LANES + 1)) for pair in ((a, b), (c, d)))
    quarters = interleave_and_add(next(pairs), next(pairs), (0, 1, LANES, LANES + 1))
    write(code, floats, index, _fold(code, quarters, code.fadd, 4))


@instruction(types.boolean)
def any_above(code: Builder, value: Value, limit: Value) -> Value:
    bits = code.bitcast(code.fcmp_ordered(">", value, limit), ir.IntType(LANES))
    return code.icmp_unsigned("!=", bits, bits.type(0))


@instruction(types.int64)
def lanes_above(code: Builder, value: Value, limit: Value) -> Value:
    """A bit for each lane that is above the limit, from the lowest bit up."""
    return code.zext(code.bitcast(code.fcmp_ordered(">", value, limit), ir.IntType(LANES)), I64)


@instruction(types.int64)
def lowest_bit(code: Builder, bits: Value) -> Value:
    """The index of the lowest bit that is set. One must be."""
    return code.cttz(bits, ir.IntType(1)(1))


@instruction(vector)
def where_above(code: Builder, value: Value, limit: Value, above: Value, otherwise: Value) -> Value:
    return code.select(code.fcmp_ordered(">", value, limit), above, otherwise)


@instruction(types.int32)
def integer_dot(code: Builder, shorts: Value, bytes_: Value, length: Value) -> Value:
    """The exact dot product of 16-bit integers and signed bytes. `length` is a multiple of `LANES`."""
    wide, sums = lanes_of(I32), cgutils.alloca_once_value(code, lanes_of(I32, LANES // 2)(None))
    with cgutils.for_range(code, code.udiv(length, I64(LANES))) as loop:
        index = code.mul(loop.index, I64(LANES))
        left, right = read(code, shorts, index, lanes_of(I16)), read(code, bytes_, index, lanes_of(I8))
        products = code.mul(code.sext(left, wide), code.sext(right, wide))
        pairs = code.add(pick(code, products, range(0, LANES, 2)), pick(code, products, range(1, LANES, 2)))
        code.store(code.add(code.load(sums), pairs), sums)
    return _fold(code, code.load(sums), code.add)


@instruction(types.float32)
def largest(code: Builder, value: Value) -> Value:
    return _fold(code, value, lambda left, right: _choose(code, ">", left, right))


@instruction(types.float32)
def smallest(code: Builder, value: Value) -> Value:
    return _fold(code, value, lambda left, right: _choose(code, "<", left, right))


@instruction(vector)
def low_bits_as_exponent(code: Builder, value: Value) -> Value:
    """2 to the power of the signed integer that each float holds in its lowest bits."""
    exponent = code.add(code.bitcast(value, lanes_of(I32)), _integers(127))
    return code.bitcast(code.shl(exponent, _integers(23)), lanes_of(F32))
