"""A model's weights as the kernels read them. `packing.py` makes them, and `weight_cache.py` keeps them on disk.

Each kind of matrix is stacked over the layers in one array, so that every model has the same types and one compiled
step serves them all. A field is an array, a number, or a named tuple of those, which is what the cache can store.
"""

from typing import NamedTuple

from dragoman_model.backends.cpu.arrays import BFloats
from dragoman_model.backends.cpu.product import Packed
from dragoman_model.backends.cpu.simd import LANES
from dragoman_model.compiled import Floats
from dragoman_model.config import TransformerConfig


class Switches(NamedTuple):
    """The part of the config that kernels need."""

    product: int  # an index into RUNNABLE
    embedding_scale: float
    norm_first: bool
    norm_centred: bool
    norm_eps: float
    activation: int  # an index into ACTIVATIONS
    gated: bool


class StackWeights(NamedTuple):
    switches: Switches
    d_ff: int
    embedding: BFloats  # (vocabulary, d_model)
    positions: Floats  # (max_length, d_model); zero in a model with a relative bias
    position_bias: Floats  # (heads, offsets): for key - query + max_length - 1; zero in a model with positions
    norms: Floats  # (sub-layers + 1, gain or bias, d_model): number n comes between sub-layers n - 1 and n
    # Each of these is (layers, ...packed).
    query_key_value: Packed
    attention_output: Packed
    expand: Packed  # followed by the gate, if there is one
    contract: Packed


class CrossWeights(NamedTuple):
    """Each is (layers, ...packed)."""

    query: Packed
    key_value: Packed
    output: Packed


class PackedModel(NamedTuple):
    encoder: StackWeights
    decoder: StackWeights
    cross: CrossWeights
    projection: Packed


def unsupported_shape(config: TransformerConfig) -> str | None:
    """Return why the int8 kernels cannot run this model, or None if they can."""
    for name in ("d_model", "head_dim", "encoder_d_ff", "decoder_d_ff"):
        if getattr(config, name) % LANES:
            return f"its {name} is {getattr(config, name)}, not a multiple of {LANES}"
    return None


def packed_bytes(config: TransformerConfig) -> int:
    """Estimate the bytes of a `PackedModel`, within a few percent."""
    d_model, width = config.d_model, config.attention_width

    def matrix(inputs: int, outputs: int) -> int:
        return outputs * (inputs + 12)  # each column also has a sum, a scale and a bias

    def feed_forward(d_ff: int) -> int:
        return matrix(d_model, d_ff * (1 + config.gated)) + matrix(d_ff, d_model)

    attention = matrix(d_model, 3 * width) + matrix(width, d_model)
    encoder = config.encoder_layers * (attention + feed_forward(config.encoder_d_ff))
    decoder = config.decoder_layers * (2 * attention + feed_forward(config.decoder_d_ff))
    table_rows = config.source_vocab_size + config.target_vocab_size * (not config.share_embeddings)
    embeddings, positions = 2 * d_model * table_rows, 2 * 4 * d_model * config.max_length
    return encoder + decoder + matrix(d_model, config.target_vocab_size) + embeddings + positions
