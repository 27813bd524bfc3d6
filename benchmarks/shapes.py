"""The shapes of well-known models, for timing and compiling without their weights."""

from dataclasses import replace
from pathlib import Path

import torch

from benchmarks.peers import quiet_transformers
from dragoman_model.alignment.heads import MOST_HEADS, AligningHeads
from dragoman_model.backends.runtime import Blueprint
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.transformer import Transformer

END = 0  # as in Marian, which starts with its last token
TABLE_RANK = 48  # of a saved model's embeddings, which is well under the rank of any screen for these shapes

_BASE = TransformerConfig(positions="sinusoidal_halves", output_bias=True)  # the paper's, as Marian stores it
_BIG = replace(_BASE, d_model=1024, heads=16, encoder_d_ff=4096, decoder_d_ff=4096)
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
    "big": _BIG,
    "opus-mt": replace(_BASE, source_vocab_size=58_101, target_vocab_size=58_101, activation="silu"),
    "tc-big": replace(_BIG, source_vocab_size=53_017, target_vocab_size=53_017),
    "t5-small": _T5,
    "t5-base": replace(
        _T5, d_model=768, heads=12, encoder_layers=12, decoder_layers=12, encoder_d_ff=3072, decoder_d_ff=3072
    ),
}


def random_model(name: str, config: TransformerConfig) -> Blueprint:
    """Make a model with random weights. It may not write the end token, so every sentence runs to its cap."""

    def build() -> Transformer:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return Transformer(config).eval()

    start = config.target_vocab_size - 1
    special = SpecialTokens(start, END, (start, END))
    # As many heads as any model gets, spread over the layers, so that keeping their attention costs the most.
    heads = {
        (index % config.decoder_layers, index // config.decoder_layers % config.heads) for index in range(MOST_HEADS)
    }
    aligning = AligningHeads(tuple(sorted(heads)), "input", is_reliable=False)
    return Blueprint(name, config, special, build, config.positions == "relative", lambda: aligning)


def save_random_model(config: TransformerConfig, folder: Path) -> None:
    """Save one of `SHAPES` with random weights. With forced lengths, their values hardly change the time.

    No screen can approximate a random output projection, so this one has a low rank. It then passes the calibration
    like a trained model, and gets a screen of the same size. That times screening, but says nothing of its accuracy.
    Random weights also leave few zeros to skip after a ReLU. With beam 4 they are as quick as with greedy search, which
    no trained model is.
    """
    import transformers

    quiet_transformers()
    common = {"vocab_size": config.target_vocab_size, "d_model": config.d_model, "eos_token_id": END}
    common |= dict.fromkeys(("pad_token_id", "decoder_start_token_id"), config.target_vocab_size - 1)
    if config.positions == "relative":
        theirs = transformers.T5Config(
            **common,
            d_kv=config.head_dim,
            num_heads=config.heads,
            d_ff=config.decoder_d_ff,
            num_layers=config.encoder_layers,
        )
    else:
        theirs = transformers.MarianConfig(
            **common,
            encoder_layers=config.encoder_layers,
            decoder_layers=config.decoder_layers,
            encoder_attention_heads=config.heads,
            decoder_attention_heads=config.heads,
            encoder_ffn_dim=config.encoder_d_ff,
            decoder_ffn_dim=config.decoder_d_ff,
            max_position_embeddings=config.max_length,
            activation_function=config.activation.replace("silu", "swish"),
            scale_embedding=True,
            forced_eos_token_id=None,
        )
    model = transformers.AutoModelForSeq2SeqLM.from_config(theirs)
    with torch.no_grad():
        table = model.get_input_embeddings().weight
        factors = torch.randn(len(table), TABLE_RANK) @ torch.randn(TABLE_RANK, config.d_model)
        table.copy_(factors * (table.std() / factors.std()))
    if config.output_bias:
        model.final_logits_bias[0, END] = -100
    model.save_pretrained(folder)
