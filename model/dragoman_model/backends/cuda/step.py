"""The encoder's pass and the decoder's step, as CUDA graphs capture them. They follow `transformer.py`.

Neither reads a result back from the GPU, and everything that varies is in the tables. So each makes the same launches
on the same addresses every time. `x`, the residual stream, is fp32; `branch`, a sub-layer's input, has the weights'
type.
"""

import torch
from torch import Tensor
from torch.nn.functional import linear

from dragoman_model.backends.cuda.kernels.alignment import keep_attention, new_head_scores
from dragoman_model.backends.cuda.kernels.attention import attend_to_self, attend_to_source, attend_within_sources
from dragoman_model.backends.cuda.kernels.norm import add_and_norm
from dragoman_model.backends.cuda.kernels.search import advance, list_rows
from dragoman_model.backends.cuda.kernels.vocabulary import best_tokens
from dragoman_model.backends.cuda.tables import Rows, Sources, Tables
from dragoman_model.backends.cuda.weights import StackWeights, SubLayer, Weights
from dragoman_model.config import TransformerConfig
from dragoman_model.transformer import ACTIVATIONS


def encode(weights: Weights, tables: Tables, sources: Sources) -> None:
    """Run the encoder, and write the keys and values for cross-attention to the sources' cells."""
    config, stack = weights.config, weights.encoder
    x, branch = _embed(config, stack, sources.token, sources.position)
    for attention, network in stack.layers:
        mixed = attend_within_sources(config, linear(branch, *attention.read), sources, stack.position_bias)
        branch = _join(config, attention, x, mixed)
        branch = _transform(config, network, x, branch)
    tables.cache.flatten(1).index_copy_(0, sources.cell, linear(branch, *weights.source_cells))


def decode(weights: Weights, tables: Tables, rows: Rows) -> None:
    """Extend every live sentence by a token, and leave the report in `rows`."""
    config, stack = weights.config, weights.decoder
    list_rows(tables, rows, weights.special.start)
    x, branch = _embed(config, stack, rows.token, rows.position)
    mixed = branch.new_zeros(len(x), config.attention_width)  # attention skips the rows that are padding
    head_scores = new_head_scores(weights, len(x))
    for layer, (own, cross, network) in enumerate(stack.layers):
        attend_to_self(config, linear(branch, *own.read), tables, layer, rows, stack.position_bias, mixed)
        branch = _join(config, own, x, mixed)
        attend_to_source(
            config, linear(branch, *cross.read), tables, layer, rows, weights.head_places, head_scores, mixed
        )
        branch = _join(config, cross, x, mixed)
        branch = _transform(config, network, x, branch)
    keep_attention(head_scores, tables, rows)
    advance(tables, rows, best_tokens(weights, branch, tables.slots, rows), weights.special.end)


def _embed(config: TransformerConfig, stack: StackWeights, tokens: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """Two of (rows) -> `x` and the first `branch`, each (rows, d_model)."""
    x = stack.embedding.index_select(0, tokens).float()
    if config.scale_embedding:
        x *= config.embedding_scale
    if stack.positions is not None:
        x += stack.positions.index_select(0, positions)
    if stack.first_norm is None:
        return x, x.to(stack.embedding.dtype)
    return x, add_and_norm(config, x, torch.zeros_like(x, dtype=stack.embedding.dtype), stack.first_norm)


def _transform(config: TransformerConfig, network: SubLayer, x: Tensor, branch: Tensor) -> Tensor:
    """The feed-forward sub-layer. `x` and `branch` are (rows, d_model); returns as `_join` does."""
    hidden, activation = linear(branch, *network.read), ACTIVATIONS[config.activation]
    if config.gated:
        hidden, gate = hidden.chunk(2, dim=1)
        return _join(config, network, x, activation(hidden) * gate)
    return _join(config, network, x, activation(hidden))


def _join(config: TransformerConfig, sub_layer: SubLayer, x: Tensor, inner: Tensor) -> Tensor:
    """Add the sub-layer's output, made from `inner` (rows, any), to `x` in place. Returns the next `branch`."""
    return add_and_norm(config, x, linear(inner, *sub_layer.write), sub_layer.norm)
