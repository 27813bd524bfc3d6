"""The shapes of well-known models, for timing and compiling without their weights."""

from dataclasses import replace

import torch

from dragoman_model.backends.runtime import Blueprint
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.transformer import Transformer

START, END = 0, 1

_BASE = TransformerConfig(positions="sinusoidal_halves", output_bias=True)  # the paper's, as Marian stores it
_T5 = TransformerConfig(
    source_vocab_size=32_128,
    target_vocab_size=32_128,
    positions="relative",
    norm="rms",
    norm_first=True,
    norm_eps=1e-6,
    linear_bias=False,
    scale_embedding=False,
    scale_attention=False,
    scale_output=True,
)
SHAPES = {
    "base": _BASE,
    "big": replace(_BASE, d_model=1024, heads=16, encoder_d_ff=4096, decoder_d_ff=4096),
    "opus-mt": replace(_BASE, source_vocab_size=58_101, target_vocab_size=58_101, activation="silu"),
    "t5-small": _T5,
    "t5-base": replace(
        _T5, d_model=768, heads=12, encoder_layers=12, decoder_layers=12, encoder_d_ff=3072, decoder_d_ff=3072
    ),
}


def random_model(name: str, config: TransformerConfig) -> Blueprint:
    """It may not write the end token, so every sentence runs to its cap."""

    def build() -> Transformer:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return Transformer(config).eval()

    return Blueprint(name, config, SpecialTokens(START, END, (START, END)), build, config.positions == "relative")
