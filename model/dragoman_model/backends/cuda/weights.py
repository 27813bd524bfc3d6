"""The readable model's weights as the step reads them: products that share an input are joined into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dragoman_model.alignment.heads import FIRST_HEAD, AligningHeads
from dragoman_model.attention import MultiHeadAttention
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.streaming import join_rows
from dragoman_model.transformer import Decoder, DecoderLayer, Encoder, Layer, Transformer


class Product(NamedTuple):
    weight: Tensor  # (outputs, inputs)
    bias: Tensor | None


class Norm(NamedTuple):
    """In fp32, whatever the precision."""

    gain: Tensor
    shift: Tensor | None  # None for an RMS norm


class SubLayer(NamedTuple):
    """Attention and the feed-forward network alike are a product, something in between, and another product."""

    read: Product
    write: Product
    norm: Norm  # the next that the residual stream meets: this sub-layer's own, or with `norm_first`, the next one's


class StackWeights(NamedTuple):
    embedding: Tensor  # (vocabulary, d_model)
    positions: Tensor | None  # (max_length, d_model), fp32
    position_bias: Tensor | None  # (heads, 2 * max_length - 1), fp32: by key minus query, with 0 in the middle
    first_norm: Norm | None
    layers: list[list[SubLayer]]  # self-attention, in the decoder cross-attention, and the feed-forward network


@dataclass(frozen=True)
class Weights:
    config: TransformerConfig
    special: SpecialTokens
    encoder: StackWeights
    decoder: StackWeights
    source_cells: Product  # the encoder's output -> cross-attention's keys and values, for all layers at once
    output: Tensor  # (vocabulary, d_model)
    output_bias: Tensor  # (vocabulary), fp32; minus infinity for a token that is never written
    aligning: AligningHeads
    head_places: Tensor  # (layers, heads), int32: each head's place among the aligning heads, or -1


@torch.no_grad()
def place_weights(
    model: Transformer,
    special: SpecialTokens,
    dtype: torch.dtype,
    device: torch.device,
    aligning: AligningHeads = FIRST_HEAD,
) -> Weights:
    """Copy a model from the host, with its matrices in `dtype`. They are converted one block of rows at a time."""
    config, place = model.config, _Placer(model.config, dtype, device)
    bias = torch.zeros(config.target_vocab_size) if model.output.bias is None else model.output.bias.clone()
    bias[list(special.banned)] = -torch.inf
    cross = [layer.cross_attention for layer in model.decoder.layers]
    head_places = torch.full((config.decoder_layers, config.heads), -1, dtype=torch.int32)
    for index, head in enumerate(aligning.heads):
        head_places[head] = index
    return Weights(
        config,
        special,
        place.stack(model.encoder),
        place.stack(model.decoder),
        source_cells=place.product([linear for attention in cross for linear in (attention.key, attention.value)]),
        output=place.table(model.output.weight),
        output_bias=place.exact(bias),
        aligning=aligning,
        head_places=place.exact(head_places),
    )


class _Placer:
    def __init__(self, config: TransformerConfig, dtype: torch.dtype, device: torch.device) -> None:
        self._config, self._dtype, self._device = config, dtype, device
        self._tables: dict[int, Tensor] = {}

    def exact(self, tensor: Tensor) -> Tensor:
        return tensor.detach().contiguous().to(self._device)

    def table(self, weight: Tensor) -> Tensor:
        """Copy an embedding table to the device once, so that tied tables stay shared."""
        if id(weight) not in self._tables:
            self._tables[id(weight)] = join_rows([weight], self._dtype, self._device)
        return self._tables[id(weight)]

    def product(self, linears: Sequence[nn.Linear]) -> Product:
        def joined(name: str) -> Tensor:
            return join_rows((getattr(linear, name) for linear in linears), self._dtype, self._device)

        return Product(joined("weight"), joined("bias") if self._config.linear_bias else None)

    def stack(self, stack: Encoder | Decoder) -> StackWeights:
        parts = [_parts(layer) for layer in stack.layers]
        modules = [norm for layer in parts for _, _, norm in layer] + [stack.final_norm] * self._config.norm_first
        norms = map(self._norm, modules)
        first_norm = next(norms) if self._config.norm_first else None
        offsets = torch.arange(1 - self._config.max_length, self._config.max_length)
        return StackWeights(
            self.table(stack.embedding.weight),
            self.exact(stack.positions.table) if stack.positions else None,
            self.exact(stack.relative_bias(offsets[None])[:, 0]) if stack.relative_bias else None,
            first_norm,
            [
                [SubLayer(self.product(read), self.product([write]), next(norms)) for read, write, _ in layer]
                for layer in parts
            ],
        )

    def _norm(self, norm: nn.Module) -> Norm:
        shift = self.exact(norm.bias) if isinstance(norm, nn.LayerNorm) else None
        return Norm(self.exact(norm.get_parameter("weight")), shift)


def _parts(layer: Layer) -> list[tuple[list[nn.Linear], nn.Linear, nn.Module]]:
    """For each sub-layer, the products that read its input, the one that writes its output, and its own norm."""
    own: MultiHeadAttention = layer.self_attention
    network = layer.feed_forward
    parts: list[tuple[list[nn.Linear], nn.Linear, nn.Module]]
    parts = [([own.query, own.key, own.value], own.output, layer.self_residual.norm)]
    if isinstance(layer, DecoderLayer):
        parts.append(([layer.cross_attention.query], layer.cross_attention.output, layer.cross_residual.norm))
    expand = [network.expand] if network.gate is None else [network.expand, network.gate]
    return [*parts, (expand, network.contract, layer.feed_forward_residual.norm)]
