"""A trained model in Hugging Face's Marian layout, which transformers and CTranslate2's converter open too."""

import json
import re
from pathlib import Path

import torch
from safetensors.torch import save

from dragoman_model.checkpoint import bart_layout, marian
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.training.state import Weights, replacing
from dragoman_model.transformer import Transformer

NEVER = -1e4  # a bias that bans a token in any tool, and fits in fp16


def write_config(config: TransformerConfig, special: SpecialTokens, pad: int, folder: Path) -> None:
    tokens = {"decoder_start_token_id": special.start, "eos_token_id": special.end, "pad_token_id": pad}
    settings = {
        "architectures": ["MarianMTModel"],
        "model_type": "marian",
        "vocab_size": config.source_vocab_size,
        "decoder_vocab_size": config.target_vocab_size,
        "d_model": config.d_model,
        "encoder_layers": config.encoder_layers,
        "decoder_layers": config.decoder_layers,
        "encoder_attention_heads": config.heads,
        "decoder_attention_heads": config.heads,
        "encoder_ffn_dim": config.encoder_d_ff,
        "decoder_ffn_dim": config.decoder_d_ff,
        "activation_function": next(
            name for name, kind in bart_layout.ACTIVATIONS.items() if kind == config.activation
        ),
        "dropout": config.dropout,
        "max_position_embeddings": config.max_length,
        "scale_embedding": config.scale_embedding,
        "share_encoder_decoder_embeddings": config.share_embeddings,
        "tie_word_embeddings": config.tie_output,
        "forced_eos_token_id": None,
        **tokens,
        **({marian.LEARNED_POSITIONS: True} if config.positions == "learned" else {}),
    }
    (folder / "config.json").write_text(json.dumps(settings, indent=2))
    search = {"num_beams": 4, "max_length": config.max_length}
    (folder / "generation_config.json").write_text(json.dumps(tokens | search, indent=2))


def export(model: Transformer, special: SpecialTokens, template: Path, folder: Path, dtype: torch.dtype) -> None:
    """Write the weights and copy the other files from `template`. config.json goes last: it marks a model's folder."""
    with replacing(folder / "model.safetensors") as draft:
        stored = {name: tensor.to(dtype).contiguous() for name, tensor in _marian_weights(model, special).items()}
        draft.write_bytes(save(stored, {"format": "pt"}))
    for file in sorted(template.iterdir(), key=lambda file: file.name == "config.json"):
        with replacing(folder / file.name) as draft:
            draft.write_bytes(file.read_bytes())


def _marian_weights(model: Transformer, special: SpecialTokens) -> Weights:
    config = model.config
    weights = {name: tensor.detach().cpu().clone() for name, tensor in model.named_parameters()}  # tied ones once
    if config.positions == "sinusoidal":
        weights = _sines_first(weights, config.d_model)
    bias = weights.pop("output.bias", torch.zeros(config.target_vocab_size))
    bias[list(special.banned)] = NEVER
    stored, names = {"final_logits_bias": bias[None]}, marian.stored_names(config)
    for name, tensor in weights.items():
        module, _, leaf = name.rpartition(".")
        stored[names[name][0] if name in names else f"{names[module][0]}.{leaf}"] = tensor
    if config.share_embeddings:
        stored["model.shared.weight"] = stored.pop(names["encoder.embedding.weight"][0])
    return stored


def _sines_first(weights: Weights, d_model: int) -> Weights:
    """Renumber the dimensions of the residual stream, from the paper's sine, cosine, sine... to Marian's halves.

    Whatever writes to the stream has its outputs reordered, and whatever reads it its inputs. The function is the same.
    """
    order, renumbered = torch.arange(d_model).view(-1, 2).T.flatten(), {}
    for name, tensor in weights.items():
        if re.search(r"\.(norm|output|contract)\.", name):
            tensor = tensor[order]
        elif name.endswith(".weight"):
            tensor = tensor[:, order]
        renumbered[name] = tensor
    return renumbered
