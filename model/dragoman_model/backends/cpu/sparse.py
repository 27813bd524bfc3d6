"""A matrix product that skips inputs which are zero, as most are after a ReLU. Its result is the dense one's exactly.

It reads the same packed weights, which have a cache line for each group of four inputs. So it skips whole groups. Each
row of `Quantized.values` lists its own after its values, in 32-bit words: how many groups are not all zero, then which.
"""

import numpy as np

from dragoman_model.backends.cpu.arrays import CACHE_LINE, Quantized
from dragoman_model.backends.cpu.product import Packed
from dragoman_model.backends.cpu.tiles import GROUP, RUNNABLE, SPARSE_PANELS, sparse_tile
from dragoman_model.compiled import Floats, kernel

MAX_DENSITIES = tuple(product.max_density for product in RUNNABLE)
# A few rows leave most of the weights unread, and many are bound by arithmetic. In between, the dense product is
# faster, since it reads memory in order.
FEW_ROWS, MANY_ROWS = 3, 12


def width_with_list(depth: int) -> int:
    """Return the bytes of a row that holds `depth` values and the list of their groups."""
    return depth + 4 * (1 + depth // GROUP)


@kernel
def list_nonzero_groups(product: int, x: Quantized, rows: int, depth: int) -> bool:
    """Return whether `multiply_sparse` is the faster product for these rows. If so, their lists are written."""
    if FEW_ROWS < rows < MANY_ROWS:
        return False
    groups, listed = depth // GROUP, 0
    for row in range(rows):
        words, end = x.values[row].view(np.uint32), np.uint64(groups + 1)
        for group in range(groups):  # it has no branch, since the CPU could not predict one
            words[end] = group
            end += np.uint64(words[np.uint64(group)] != 0)
        words[groups] = np.int64(end) - groups - 1
        listed += words[groups]
    return listed <= MAX_DENSITIES[product] * rows * groups


@kernel
def multiply_sparse(product: int, x: Quantized, rows: int, matrix: Packed, out: Floats, first: int, end: int) -> None:
    """Do as `multiply` does, for rows that have their lists."""
    strip_bytes = SPARSE_PANELS * matrix.strides[0]
    share = -(-strip_bytes // (rows * CACHE_LINE))  # lines of the next strip that each of many rows fetches
    for panel in range(first, end, SPARSE_PANELS):
        is_last = panel + SPARSE_PANELS == end
        for row in range(rows):
            if is_last:
                ahead = (0, 0)
            elif rows <= FEW_ROWS:
                ahead = (strip_bytes, 0)
            else:
                ahead = (strip_bytes + row * share * CACHE_LINE, share)
            sparse_tile(product, x, row, matrix, panel, out, ahead)
