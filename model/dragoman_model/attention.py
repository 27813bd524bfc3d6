"""Attention (section 3.2 of the paper) and its masks.

A mask is added to the scores: 0 where a query may look, minus infinity where it may not.
"""

import torch
from torch import Tensor, nn

from dragoman_model.config import TransformerConfig


def scaled_dot_product_attention(
    query: Tensor,  # (batch, heads, queries, head_dim)
    key: Tensor,  # (batch, heads, keys, head_dim)
    value: Tensor,  # (batch, heads, keys, head_dim)
    mask: Tensor,  # broadcasts to (batch, heads, queries, keys)
    scale: float,
) -> tuple[Tensor, Tensor]:
    """Equation 1. Returns the mixed values, shaped as `query`, and the weights (batch, heads, queries, keys)."""
    scores = query @ key.transpose(-2, -1) * scale + mask
    weights = scores.softmax(dim=-1, dtype=torch.float32).to(value.dtype)
    # With one key the two are the same, but on a GPU PyTorch 2.13 would need Triton and a C compiler for `@`.
    return (weights * value if key.shape[-2] == 1 else weights @ value), weights


def padding_mask(is_token: Tensor) -> Tensor:
    """Hide padding: (batch, keys) of booleans -> (batch, 1, 1, keys)."""
    return torch.where(is_token, 0.0, -torch.inf)[:, None, None, :]


def causal_mask(length: int, device: torch.device) -> Tensor:
    """Hide the future (section 3.2.3): (queries, keys)."""
    return torch.full((length, length), -torch.inf, device=device).triu(diagonal=1)


class MultiHeadAttention(nn.Module):
    """Section 3.2.2. Keys and values are projected in a call of their own, so that a decoder can keep them."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.scale = config.attention_scale
        self.query = nn.Linear(config.d_model, config.attention_width, bias=config.linear_bias)
        self.key = nn.Linear(config.d_model, config.attention_width, bias=config.linear_bias)
        self.value = nn.Linear(config.d_model, config.attention_width, bias=config.linear_bias)
        self.output = nn.Linear(config.attention_width, config.d_model, bias=config.linear_bias)

    def keys_and_values(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, keys, d_model) -> two of (batch, heads, keys, head_dim)."""
        return self._split_heads(self.key(memory)), self._split_heads(self.value(memory))

    def forward(
        self,
        x: Tensor,  # (batch, queries, d_model)
        key: Tensor,  # (batch, heads, keys, head_dim)
        value: Tensor,  # (batch, heads, keys, head_dim)
        mask: Tensor,  # broadcasts to (batch, heads, queries, keys)
    ) -> tuple[Tensor, Tensor]:
        """Returns the result, shaped as `x`, and the weights (batch, heads, queries, keys)."""
        mixed, weights = scaled_dot_product_attention(self._split_heads(self.query(x)), key, value, mask, self.scale)
        return self.output(mixed.transpose(1, 2).flatten(2)), weights

    def _split_heads(self, x: Tensor) -> Tensor:
        """(batch, length, heads * head_dim) -> (batch, heads, length, head_dim)."""
        return x.reshape(*x.shape[:2], self.heads, -1).transpose(1, 2)
