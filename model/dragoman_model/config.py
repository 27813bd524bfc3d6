"""One configuration for every model. Its defaults are the paper; a family is a set of differences."""

from dataclasses import dataclass
from typing import Literal

Activation = Literal["relu", "silu", "gelu", "gelu_tanh"]
Positions = Literal["sinusoidal", "sinusoidal_halves", "sinusoidal_fairseq", "learned", "relative"]
Head = tuple[int, int]  # a layer, and a head of it


@dataclass(frozen=True)
class TransformerConfig:
    """The base model of "Attention Is All You Need" (Vaswani et al. 2017, table 3), unless told otherwise."""

    source_vocab_size: int = 37_000
    target_vocab_size: int = 37_000
    d_model: int = 512
    heads: int = 8
    head_dim: int = 64
    encoder_layers: int = 6
    decoder_layers: int = 6
    encoder_d_ff: int = 2048
    decoder_d_ff: int = 2048
    dropout: float = 0.1
    max_length: int = 512  # tokens that either stack can read

    positions: Positions = "sinusoidal"  # Marian: halves. M2M-100: fairseq. T5: relative.
    relative_buckets: int = 32
    relative_max_distance: int = 128

    norm: Literal["layer", "rms"] = "layer"  # T5: rms
    norm_first: bool = False  # T5 and M2M-100 normalise a sub-layer's input, and each stack's output
    norm_eps: float = 1e-5

    activation: Activation = "relu"
    gated: bool = False  # T5 v1.1 multiplies the activation by a second projection
    linear_bias: bool = True  # T5 has none
    output_bias: bool = False  # Marian has one

    scale_embedding: bool = True  # by sqrt(d_model); T5 does not
    scale_attention: bool = True  # by 1 / sqrt(head_dim); T5 does not
    scale_output: bool = False  # by 1 / sqrt(d_model); T5 v1.0 does
    share_embeddings: bool = True  # one table for source and target
    tie_output: bool = True  # the output projection is the target's table

    @property
    def attention_width(self) -> int:
        """The width of all heads side by side. It need not equal `d_model`."""
        return self.heads * self.head_dim

    @property
    def embedding_scale(self) -> float:
        return self.d_model**0.5 if self.scale_embedding else 1.0

    @property
    def attention_scale(self) -> float:
        return self.head_dim**-0.5 if self.scale_attention else 1.0

    @property
    def output_scale(self) -> float:
        return self.d_model**-0.5 if self.scale_output else 1.0
