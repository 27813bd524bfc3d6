"""Let idle workers help with a busy worker's step, which with few rows is limited by one core's memory bandwidth.

The step's owner posts each matrix product on a shared board, split into parts by columns. Any free thread takes a part,
the owner included. So the owner never waits for a helper to arrive, and no result depends on who took which part.
"""

import numpy as np
from numpy.typing import NDArray

from dragoman_model.backends.cpu.arrays import Quantized, aligned_zeros
from dragoman_model.backends.cpu.atomics import give_way, increase, observe, pin, pinned, publish
from dragoman_model.backends.cpu.product import STRIP, Packed, multiply
from dragoman_model.backends.cpu.sparse import list_nonzero_groups, multiply_sparse
from dragoman_model.backends.cpu.tiles import FOOTER, GROUP
from dragoman_model.compiled import Floats, entry_point, kernel

Board = NDArray[np.int64]
# Its fields. Each group has cache lines of its own, since different threads write them.
UNTAKEN, PARTS, ROWS, IS_SPARSE, MATRIX = range(5)
UNFINISHED = 16
HELPERS, SHIFT = 32, 33  # helpers leave when the shift changes
PATIENCE = 4096  # polls of the board before yielding the core: a few microseconds


def new_board() -> Board:
    return aligned_zeros((48,), np.int64)


@kernel
def multiply_together(board: Board, product: int, x: Quantized, rows: int, matrix: Packed, out: Floats) -> None:
    """out[:rows] = x[:rows] @ matrix + bias. The helpers must have been given the same `x` and `out`."""
    parts = min(1 + observe(board, HELPERS), len(matrix) // STRIP)
    if parts == 1:
        _multiply_part(board, product, x, rows, matrix, out, parts - 1, parts)
        return
    board[PARTS], board[ROWS], board[UNFINISHED] = parts, rows, parts
    pin(board, MATRIX, matrix)
    publish(board, UNTAKEN, parts)
    looks = 0
    while observe(board, UNFINISHED):
        looks = 0 if _take_part(board, product, x, out) else _look_again(looks)


@kernel
def multiply_sparse_together(board: Board, product: int, x: Quantized, rows: int, matrix: Packed, out: Floats) -> None:
    """Do as `multiply_together` does, but skip the zeros in `x` if there are enough of them."""
    board[IS_SPARSE] = list_nonzero_groups(product, x, rows, (matrix.shape[1] - FOOTER) * GROUP)
    multiply_together(board, product, x, rows, matrix, out)
    board[IS_SPARSE] = False


@entry_point
def help_out(board: Board, shift: int, product: int, x: Quantized, out: Floats) -> None:
    """Compute parts of the owner's products until the board's shift number changes."""
    increase(board, HELPERS, 1)
    looks = 0
    while observe(board, SHIFT) == shift:
        looks = 0 if _take_part(board, product, x, out) else _look_again(looks)
    increase(board, HELPERS, -1)


@kernel
def _take_part(board: Board, product: int, x: Quantized, out: Floats) -> bool:
    """Compute one part, if any is left. The posted product cannot change meanwhile, as the owner waits for the part."""
    part = increase(board, UNTAKEN, -1) - 1 if observe(board, UNTAKEN) > 0 else -1
    if part < 0:
        return False
    _multiply_part(board, product, x, board[ROWS], pinned(board, MATRIX), out, part, board[PARTS])
    increase(board, UNFINISHED, -1)
    return True


@kernel
def _multiply_part(
    board: Board, product: int, x: Quantized, rows: int, matrix: Packed, out: Floats, part: int, parts: int
) -> None:
    strips = len(matrix) // STRIP
    first, end = strips * part // parts * STRIP, strips * (part + 1) // parts * STRIP
    if board[IS_SPARSE]:
        multiply_sparse(product, x, rows, matrix, out, first, end)
    else:
        multiply(product, x, rows, matrix, out, first, end)


@kernel
def _look_again(looks: int) -> int:
    """Count a poll, and yield the core now and then. Spinning beats a wake-up, but must not starve a busy thread."""
    if looks == PATIENCE:
        give_way()
    return looks % PATIENCE + 1
