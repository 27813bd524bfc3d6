"""Quantise the readable model's weights, and lay them out as `weights.py` describes.

Only one layer's matrix, or one block of a table's rows, is in fp32 at a time.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dragoman_model.backends.cpu.arrays import CACHE_LINE, BFloats, aligned_zeros
from dragoman_model.backends.cpu.attention import HIDDEN
from dragoman_model.backends.cpu.product import Packed, pack, padded, quantize_weights
from dragoman_model.backends.cpu.rowwise import ACTIVATIONS
from dragoman_model.backends.cpu.simd import LANES
from dragoman_model.backends.cpu.tiles import FOOTER, GROUP, PANEL, RUNNABLE, Product
from dragoman_model.backends.cpu.weights import CrossWeights, PackedModel, StackWeights, Switches
from dragoman_model.compiled import Floats
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.streaming import join_rows, row_blocks
from dragoman_model.transformer import Decoder, Encoder, Residual, Transformer


@torch.inference_mode()
def pack_model(model: Transformer, special: SpecialTokens, product: Product) -> PackedModel:
    packer = _Packer(model.config, product)
    attentions = [layer.cross_attention for layer in model.decoder.layers]
    cross = CrossWeights(
        query=packer.stacked(([attention.query] for attention in attentions), model.config.attention_scale),
        key_value=packer.stacked([attention.key, attention.value] for attention in attentions),
        output=packer.stacked([attention.output] for attention in attentions),
    )
    encoder, decoder = packer.stack(model.encoder), packer.stack(model.decoder)
    projection, spread = _pack_projection(model, special, product)
    decoder.norms[-1] *= spread  # only the projection reads the last norm
    return PackedModel(encoder, decoder, cross, projection)


def _pack_projection(model: Transformer, special: SpecialTokens, product: Product) -> tuple[Packed, Floats]:
    """Return the packed output projection, and the factors (d_model) that its input must be multiplied by.

    A few of T5's output dimensions are huge, and have nearly the same weight for every token. They would use up the
    range of 8 bits and decide nothing. So the mean over tokens is taken out, which a softmax cannot see, and each
    dimension's spread moves from the weights to the input. Neither changes the exact result.
    """
    table = model.output.weight
    mean = _mean_of_rows(_floats(block) for _, block in row_blocks(table))
    variance = _mean_of_rows(np.square(_floats(block) - mean) for _, block in row_blocks(table))
    spread = np.maximum(np.sqrt(variance), np.float32(1e-12))
    bias = _bias(model.output)
    bias[list(special.banned)] = HIDDEN
    packed = aligned_zeros(_packed_shape([model.output]), np.int8)
    for rows, block in row_blocks(table):
        integers, scale = quantize_weights((_floats(block) - mean) / spread, product)
        panels = pack(integers, scale * np.float32(model.config.output_scale), bias[rows], padding_bias=HIDDEN)
        packed[rows.start // PANEL :][: len(panels)] = panels
    return packed, spread


def _mean_of_rows(blocks: Iterator[Floats]) -> Floats:
    """Return the mean (width) of blocks (rows, width). Rows are added in order, so the blocks' size changes no bit."""
    first = next(blocks)
    total, count = first.sum(axis=0), len(first)
    for block in blocks:
        total, count = np.vstack([total, block]).sum(axis=0), count + len(block)
    mean: Floats = total / np.float32(count)
    return mean


def _packed_shape(linears: Sequence[nn.Linear]) -> tuple[int, int, int]:
    """Return the shape that `pack` gives to linear maps side by side."""
    columns = sum(linear.out_features for linear in linears)
    return padded(columns) // PANEL, linears[0].in_features // GROUP + FOOTER, CACHE_LINE


class _Packer:
    def __init__(self, config: TransformerConfig, product: Product) -> None:
        self.config, self.product = config, product
        self.embeddings: dict[int, BFloats] = {}  # by address, so that a shared table is converted once

    def stack(self, stack: Encoder | Decoder) -> StackWeights:
        config = self.config
        attentions = [layer.self_attention for layer in stack.layers]
        networks = [layer.feed_forward for layer in stack.layers]
        positions = np.zeros((config.max_length, config.d_model), np.float32)
        position_bias = np.zeros((config.heads, 2 * config.max_length + LANES), np.float32)
        if stack.positions is not None:
            positions[:] = _floats(stack.positions.table)
        if stack.relative_bias is not None:
            offsets = torch.arange(position_bias.shape[1]) - (config.max_length - 1)
            position_bias[:] = _floats(stack.relative_bias(offsets[None])[:, 0])
        return StackWeights(
            switches=self._switches(),
            d_ff=networks[0].expand.out_features,
            embedding=self._embedding(stack.embedding.weight),
            positions=positions,
            position_bias=position_bias,
            norms=self._norms(stack),
            query_key_value=self.stacked(([a.query, a.key, a.value] for a in attentions), config.attention_scale),
            attention_output=self.stacked([attention.output] for attention in attentions),
            expand=self.stacked([network.expand, *([network.gate] if network.gate else [])] for network in networks),
            contract=self.stacked([network.contract] for network in networks),
        )

    def stacked(self, layers: Iterable[Sequence[nn.Linear]], first_scale: float = 1.0) -> Packed:
        """Pack one matrix for each layer, with its linear maps side by side. `first_scale` scales the first map."""
        by_layer = list(layers)
        matrices: Packed = aligned_zeros((len(by_layer), *_packed_shape(by_layer[0])), np.int8)
        for matrix, linears in zip(matrices, by_layer, strict=True):
            weights = join_rows((linear.weight for linear in linears), torch.float32).numpy()
            bias = np.concatenate([_bias(linear) for linear in linears])
            for array in (weights, bias):
                array[: linears[0].out_features] *= first_scale
            matrix[:] = pack(*quantize_weights(weights, self.product), bias)
        return matrices

    def _switches(self) -> Switches:
        return Switches(
            product=RUNNABLE.index(self.product),
            embedding_scale=self.config.embedding_scale,
            norm_first=self.config.norm_first,
            norm_centred=self.config.norm == "layer",
            norm_eps=float(self.config.norm_eps),
            activation=ACTIVATIONS.index(self.config.activation),
            gated=self.config.gated,
        )

    def _embedding(self, table: Tensor) -> BFloats:
        if table.data_ptr() not in self.embeddings:
            self.embeddings[table.data_ptr()] = join_rows([table], torch.bfloat16).view(torch.uint16).numpy()
        return self.embeddings[table.data_ptr()]

    def _norms(self, stack: Encoder | Decoder) -> Floats:
        """Stack the norms' gains and biases. Pre-norm and post-norm models give the same list, shifted by one."""
        norms: list[nn.Module] = []
        for layer in stack.layers:
            residuals = (getattr(layer, f"{kind}_residual", None) for kind in ("self", "cross", "feed_forward"))
            norms += [residual.norm for residual in residuals if isinstance(residual, Residual)]
        norms.insert(len(norms) if self.config.norm_first else 0, stack.final_norm)
        table: Floats = aligned_zeros((len(norms), 2, self.config.d_model), np.float32)
        for row, norm in zip(table, norms, strict=True):
            for index, parameter in enumerate(norm.parameters()):
                row[index] = _floats(parameter)
        return table


def _floats(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(tensor.detach().float().numpy())


def _bias(linear: nn.Linear) -> Floats:
    return np.zeros(linear.out_features, np.float32) if linear.bias is None else _floats(linear.bias).copy()
