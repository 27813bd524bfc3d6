"""The Transformer of "Attention Is All You Need" (Vaswani et al. 2017). Section numbers are the paper's.

This is the "readable model": it yields the attention maps, and is the reference that the backends are tested against.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman_model.attention import MultiHeadAttention, causal_mask, padding_mask
from dragoman_model.config import Activation, TransformerConfig
from dragoman_model.positions import AbsolutePositions, RelativeBias

AttentionKind = Literal["encoder", "decoder", "cross"]
Observer = Callable[[AttentionKind, int, Tensor], None]
"""Called with each attention map as it is made: its kind, its layer, and the weights (batch, heads, queries, keys)."""

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
}


def make_norm(config: TransformerConfig) -> nn.LayerNorm | nn.RMSNorm:
    kind = nn.LayerNorm if config.norm == "layer" else nn.RMSNorm
    return kind(config.d_model, eps=config.norm_eps)


class FeedForward(nn.Module):
    """Section 3.3: the same two-layer network at every position."""

    def __init__(self, config: TransformerConfig, d_ff: int) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[config.activation]
        self.expand = nn.Linear(config.d_model, d_ff, bias=config.linear_bias)
        self.gate = nn.Linear(config.d_model, d_ff, bias=config.linear_bias) if config.gated else None
        self.contract = nn.Linear(d_ff, config.d_model, bias=config.linear_bias)

    def forward(self, x: Tensor) -> Tensor:
        """(..., d_model) -> the same."""
        hidden = self.activation(self.expand(x))
        if self.gate is not None:
            hidden = hidden * self.gate(x)
        result: Tensor = self.contract(hidden)
        return result


class Residual(nn.Module):
    """Section 3.1, "Add & Norm": LayerNorm(x + Sublayer(x)), or with `norm_first`, x + Sublayer(Norm(x))."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.norm_first = config.norm_first
        self.norm = make_norm(config)
        self.dropout = nn.Dropout(config.dropout)

    def branch(self, x: Tensor) -> Tensor:
        """What the sub-layer reads: (..., d_model) -> the same."""
        branch: Tensor = self.norm(x) if self.norm_first else x
        return branch

    def join(self, x: Tensor, update: Tensor) -> Tensor:
        """Add what the sub-layer wrote: two of (..., d_model) -> the same."""
        x = x + self.dropout(update)
        joined: Tensor = x if self.norm_first else self.norm(x)
        return joined


class Layer(nn.Module):
    """What the layers of both stacks have: self-attention first, and the feed-forward network last."""

    def __init__(self, config: TransformerConfig, d_ff: int) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(config)
        self.self_residual = Residual(config)
        self.feed_forward = FeedForward(config, d_ff)
        self.feed_forward_residual = Residual(config)

    def attend_to_self(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """`x` is (batch, length, d_model), and `mask` broadcasts to the weights (batch, heads, length, length)."""
        branch = self.self_residual.branch(x)
        update, weights = self.self_attention(branch, *self.self_attention.keys_and_values(branch), mask)
        return self.self_residual.join(x, update), weights

    def transform(self, x: Tensor) -> Tensor:
        """(..., d_model) -> the same."""
        return self.feed_forward_residual.join(x, self.feed_forward(self.feed_forward_residual.branch(x)))


class DecoderLayer(Layer):
    """Adds attention to the encoder's output, between self-attention and the feed-forward network."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, config.decoder_d_ff)
        self.cross_attention = MultiHeadAttention(config)
        self.cross_residual = Residual(config)

    def attend_to_source(
        self,
        x: Tensor,  # (batch, target, d_model)
        key: Tensor,  # (batch, heads, source, head_dim)
        value: Tensor,  # (batch, heads, source, head_dim)
        mask: Tensor,  # (batch, 1, 1, source)
    ) -> tuple[Tensor, Tensor]:
        update, weights = self.cross_attention(self.cross_residual.branch(x), key, value, mask)
        return self.cross_residual.join(x, update), weights


class Stack(nn.Module):
    """What surrounds the layers of both stacks: embeddings (section 3.4) and positions (section 3.5)."""

    def __init__(self, config: TransformerConfig, vocab_size: int, *, causal: bool) -> None:
        super().__init__()
        relative = config.positions == "relative"
        self.embedding_scale = config.embedding_scale
        self.embedding = nn.Embedding(vocab_size, config.d_model)
        nn.init.normal_(self.embedding.weight, std=config.d_model**-0.5)  # of unit size once scaled
        self.positions = None if relative else AbsolutePositions(config)
        self.relative_bias = RelativeBias(config, causal=causal) if relative else None
        self.dropout = nn.Dropout(config.dropout)
        self.final_norm = make_norm(config) if config.norm_first else nn.Identity()

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """`tokens` is (batch, length), and `positions` broadcasts to it -> (batch, length, d_model)."""
        x: Tensor = self.embedding(tokens) * self.embedding_scale
        if self.positions is not None:
            x = x + self.positions(positions)
        embedded: Tensor = self.dropout(x)
        return embedded

    def with_position_bias(self, mask: Tensor, query_positions: Tensor, key_positions: Tensor) -> Tensor:
        """Add the relative bias, if there is one, to a mask. The positions are (..., queries) and (keys)."""
        if self.relative_bias is not None:
            mask = mask + self.relative_bias(key_positions - query_positions[..., None])
        return mask


class Encoder(Stack):
    """Section 3.1, the left half of figure 1."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, config.source_vocab_size, causal=False)
        layers = nn.ModuleList(Layer(config, config.encoder_d_ff) for _ in range(config.encoder_layers))
        self.layers = cast(Sequence[Layer], layers)

    def forward(self, source: Tensor, source_mask: Tensor, observe: Observer | None = None) -> Tensor:
        """(batch, source) and its mask (batch, 1, 1, source) -> (batch, source, d_model)."""
        positions = torch.arange(source.shape[1], device=source.device)
        mask = self.with_position_bias(source_mask, positions, positions)
        x = self.embed(source, positions)
        for index, layer in enumerate(self.layers):
            x, weights = layer.attend_to_self(x, mask)
            x = layer.transform(x)
            if observe:
                observe("encoder", index, weights)
        memory: Tensor = self.final_norm(x)
        return memory


class Decoder(Stack):
    """Section 3.1, the right half of figure 1."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, config.target_vocab_size, causal=True)
        layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.layers = cast(Sequence[DecoderLayer], layers)

    def forward(
        self,
        target: Tensor,  # (batch, target)
        memory: Tensor,  # (batch, source, d_model)
        source_mask: Tensor,  # (batch, 1, 1, source)
        observe: Observer | None = None,
    ) -> Tensor:
        """Returns (batch, target, d_model). Padding comes last in `target`, so the causal mask hides it too."""
        positions = torch.arange(target.shape[1], device=target.device)
        mask = self.with_position_bias(causal_mask(len(positions), target.device), positions, positions)
        x = self.embed(target, positions)
        for index, layer in enumerate(self.layers):
            x, self_weights = layer.attend_to_self(x, mask)
            x, cross_weights = layer.attend_to_source(x, *layer.cross_attention.keys_and_values(memory), source_mask)
            x = layer.transform(x)
            if observe:
                observe("decoder", index, self_weights)
                observe("cross", index, cross_weights)
        states: Tensor = self.final_norm(x)
        return states


class Transformer(nn.Module):
    """Figure 1: an encoder, a decoder, and a projection onto the vocabulary."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)
        self.output = nn.Linear(config.d_model, config.target_vocab_size, bias=config.output_bias)
        self.tie_weights()

    def tie_weights(self) -> None:
        """Section 3.4: one matrix serves both embeddings and the output projection."""
        if self.config.share_embeddings:
            self.decoder.embedding.weight = self.encoder.embedding.weight
        if self.config.tie_output:
            self.output.weight = self.decoder.embedding.weight

    def project(self, x: Tensor) -> Tensor:
        """(..., d_model) -> logits (..., target_vocab_size)."""
        logits: Tensor = self.output(x * self.config.output_scale)
        return logits

    def forward(
        self,
        source: Tensor,  # (batch, source)
        target: Tensor,  # (batch, target), beginning with the start token
        is_source_token: Tensor | None = None,  # (batch, source), false at padding
    ) -> Tensor:
        """The logits of the token that follows each target position: (batch, target, target_vocab_size)."""
        if is_source_token is None:
            is_source_token = torch.ones_like(source, dtype=torch.bool)
        source_mask = padding_mask(is_source_token)
        memory = self.encoder(source, source_mask)
        return self.project(self.decoder(target, memory, source_mask))
