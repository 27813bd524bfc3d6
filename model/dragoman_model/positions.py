"""How a model learns the order of its tokens (section 3.5 of the paper)."""

import math

import torch
from torch import Tensor, nn

from dragoman_model.config import TransformerConfig


def sinusoidal_table(length: int, d_model: int, *, interleaved: bool = True) -> Tensor:
    """(length, d_model). The paper alternates sine and cosine; Marian puts all the sines first."""
    position = torch.arange(length, dtype=torch.float64, device="cpu")[:, None]
    dimension = torch.arange(0, d_model, 2, dtype=torch.float64, device="cpu")
    angle = position / 10_000 ** (dimension / d_model)
    return torch.stack([angle.sin(), angle.cos()], dim=2 if interleaved else 1).flatten(1).float()


def fairseq_table(length: int, d_model: int) -> Tensor:
    """(length, d_model). M2M-100 puts the sines first too, but counts from 2, and its slowest wave reaches 1/10,000."""
    position = torch.arange(2, length + 2, dtype=torch.float64, device="cpu")[:, None]
    angle = position / 10_000 ** torch.linspace(0, 1, d_model // 2, dtype=torch.float64, device="cpu")
    return torch.cat([angle.sin(), angle.cos()], dim=1).float()


class AbsolutePositions(nn.Module):
    """A vector for each position, added to the token's embedding."""

    table: Tensor  # (max_length, d_model)

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        if config.positions == "learned":
            self.table = nn.Parameter(torch.randn(config.max_length, config.d_model))
        elif config.positions == "sinusoidal_fairseq":
            self.register_buffer("table", fairseq_table(config.max_length, config.d_model))
        else:
            interleaved = config.positions == "sinusoidal"
            self.register_buffer("table", sinusoidal_table(config.max_length, config.d_model, interleaved=interleaved))

    def forward(self, positions: Tensor) -> Tensor:
        """(...) -> (..., d_model)."""
        return self.table[positions]


class RelativeBias(nn.Module):
    """T5's relative positions (Raffel et al. 2020, section 2.1): each head adds a learned bias for the distance."""

    def __init__(self, config: TransformerConfig, *, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        self.max_distance = config.relative_max_distance
        self.table = nn.Parameter(torch.zeros(config.relative_buckets, config.heads))

    def forward(self, offsets: Tensor) -> Tensor:
        """The key's position minus the query's, (..., queries, keys) -> (..., heads, queries, keys)."""
        buckets = len(self.table)
        if self.causal:
            bucket = self._bucket((-offsets).clamp(min=0), buckets)
        else:
            bucket = self._bucket(offsets.abs(), buckets // 2) + (offsets > 0) * (buckets // 2)
        return self.table[bucket].movedim(-1, -3)

    def _bucket(self, distance: Tensor, buckets: int) -> Tensor:
        """Half the buckets hold one distance each; the rest widen logarithmically up to `max_distance`."""
        exact = buckets // 2
        share = torch.log(distance.clamp(min=exact) / exact) / math.log(self.max_distance / exact)
        far = (exact + (share * (buckets - exact)).long()).clamp(max=buckets - 1)
        return torch.where(distance < exact, distance, far)
