"""Add & Norm in one pass, in fp32."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from dragoman_model.backends.cuda.kernels.layout import FUSED
from dragoman_model.backends.cuda.weights import Norm
from dragoman_model.config import TransformerConfig

ROWS = tl.constexpr(4)  # in one program, a warp for each


def add_and_norm(config: TransformerConfig, x: Tensor, update: Tensor, norm: Norm) -> Tensor:
    """Add `update` to `x`, both (rows, d_model), and return the normalised sum in the type of `update`.

    `x` is left as that, or with `norm_first` as the plain sum.
    """
    branch = torch.empty_like(update)
    _add_and_norm[(len(x) // ROWS.value,)](
        x, update, norm.gain, norm.shift, branch, config.norm_eps, config.d_model, config.norm_first, **FUSED
    )
    return branch


@triton.jit
def _add_and_norm(
    x: tl.tensor,
    update: tl.tensor,
    gain: tl.tensor,
    shift: "tl.tensor | None",
    branch: tl.tensor,
    eps: tl.tensor,
    D_MODEL: tl.constexpr,
    NORM_FIRST: tl.constexpr,
) -> None:
    columns = tl.arange(0, triton.next_power_of_2(D_MODEL))[None, :]
    real = columns < D_MODEL
    places = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * D_MODEL + columns
    total = tl.load(x + places, real, 0.0) + tl.load(update + places, real, 0.0).to(tl.float32)
    centred = total
    if shift is not None:
        centred = tl.where(real, total - tl.sum(total, 1)[:, None] / D_MODEL, 0.0)
    normed = centred * tl.rsqrt(tl.sum(centred * centred, 1)[:, None] / D_MODEL + eps)
    normed *= tl.load(gain + columns, real, 0.0)
    if shift is not None:
        normed += tl.load(shift + columns, real, 0.0)
    tl.debug_barrier()  # in a narrow model, two warps may read the same place
    tl.store(x + places, total if NORM_FIRST else normed, real)
    tl.store(branch + places, normed, real)
