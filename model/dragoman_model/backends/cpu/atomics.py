"""Atomic operations that let kernels on different threads cooperate. Counters are elements of an int64 array."""

import os
from typing import Any

from numba import types
from numba.extending import intrinsic

from dragoman_model.backends.cpu.simd import I32, Builder, Value, call, instruction, read, write

MATRIX = types.Array(types.int8, 3, "C")


@instruction(types.int64)
def observe(code: Builder, counters: Value, index: Value) -> Value:
    """Read a counter with acquire ordering, so that whatever was written before it changed is visible too."""
    return code.load_atomic(code.gep(counters, [index]), "acquire", 8)


@instruction(types.void)
def publish(code: Builder, counters: Value, index: Value, value: Value) -> None:
    code.store_atomic(value, code.gep(counters, [index]), "release", 8)


@instruction(types.int64)
def increase(code: Builder, counters: Value, index: Value, amount: Value) -> Value:
    """Add to a counter atomically, and return its previous value."""
    return code.atomic_rmw("add", code.gep(counters, [index]), amount, "acq_rel")


@instruction(types.void)
def give_way(code: Builder) -> None:
    """Yield this core to any thread that is waiting for it."""
    call(code, "SwitchToThread" if os.name == "nt" else "sched_yield", I32)


@intrinsic  # type: ignore[untyped-decorator]
def pin(_: Any, counters: Any, index: Any, matrix: Any) -> Any:
    """Store the address and shape of a packed matrix in the eleven counters from `index`, for `pinned` to read."""

    def generate(context: Any, code: Builder, signature: Any, values: Any) -> Value:
        write(code, context.make_array(counters)(context, code, values[0]).data, values[1], values[2])
        return context.get_dummy_value()

    return types.void(counters, types.int64, MATRIX), generate


@intrinsic  # type: ignore[untyped-decorator]
def pinned(_: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, code: Builder, signature: Any, values: Any) -> Value:
        start = context.make_array(counters)(context, code, values[0]).data
        return read(code, start, values[1], context.get_value_type(MATRIX))

    return MATRIX(counters, types.int64), generate
