"""What makes training on a CPU quicker."""

import ctypes
import platform

import numpy as np
import torch
from torch import Tensor, nn

from dragoman_model.compiled import cpu_features

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


class QuickDropout(nn.Dropout):
    """Faster dropout. PyTorch draws a double per element on one thread; this draws 16 bits each, in bulk with NumPy."""

    def forward(self, x: Tensor) -> Tensor:
        """(...) -> the same."""
        if not (self.training and self.p):
            return x
        seed = int(torch.randint(2**62, ()))  # so that `torch.manual_seed` still decides
        draws = np.random.SFC64(seed).random_raw(-(-x.numel() // 4)).view(np.uint16)[: x.numel()]
        kept = torch.from_numpy((draws >= round(self.p * 2**16)).view(np.uint8)).view(x.shape)
        return x * kept.to(x.dtype) * (1 / (1 - self.p))


def use_quick_dropout(model: nn.Module) -> None:
    for module in list(model.modules()):
        if isinstance(dropout := getattr(module, "dropout", None), nn.Dropout):
            module.dropout = QuickDropout(dropout.p)


def keep_freed_memory() -> None:
    """Stop glibc from returning freed memory to the system, which each step would fault in again. Process-wide."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def multiplies_bf16() -> bool:
    """Return whether the CPU has bf16 products, which are twice as fast as fp32. Emulated bf16 is slower than fp32."""
    return "avx512bf16" in cpu_features()
