"""What the kernels share: constants in the form that Triton wants, and the way from a sentence to its cells."""

import triton
import triton.language as tl

from dragoman_model.backends.cuda import tables
from dragoman_model.decoding import interface

BEAMS = tl.constexpr(interface.MAX_BEAM)
BLOCK_SIZE = tl.constexpr(interface.BLOCK_SIZE)
NEXT_TOKENS = tl.constexpr(interface.MAX_NEXT_TOKENS)
PADDING = tl.constexpr(tables.PADDING)
# For each row. One beam may supply all of a step's survivors and an end token, and a tile's side is a power of two.
CANDIDATES = tl.constexpr(2 * interface.MAX_BEAM)
# Stands for minus infinity wherever it may be subtracted from itself.
LOWEST = tl.constexpr(-1e30)
# For every launch. Triton 3.9 warns that it will stop fusing multiplies with adds unless asked.
FUSED = {"enable_fp_fusion": True}


@triton.jit
def find_cell(blocks: tl.tensor, index: tl.tensor, wanted: tl.tensor, SLOTS: tl.constexpr) -> tl.tensor:
    """Return the number of a sentence's cell `index` in the cache. `blocks` points to the top of its slot's column."""
    return tl.load(blocks + index // BLOCK_SIZE * SLOTS, wanted, 0) * BLOCK_SIZE + index % BLOCK_SIZE


@triton.jit
def count_blocks(source_length: tl.tensor, width: tl.tensor, cap: tl.tensor) -> tl.tensor:
    """Return `Sentence.blocks`, which is how far down its slot's column a sentence's target prefix begins."""
    return (source_length + width * cap + BLOCK_SIZE - 1) // BLOCK_SIZE
