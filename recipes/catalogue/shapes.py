"""A model's shape and size: read from the hub, or else estimated from its name."""

import json
from dataclasses import dataclass
from typing import Any

from recipes.catalogue.cache import HUB, Cache

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # the first that a model has is the one downloaded
POSITIONS = {"marian": "sinusoidal_halves", "m2m_100": "sinusoidal_fairseq"}
# These stand in for a config.json that is not at hand. OPUS-MT's vocabularies have up to about 65,000 pieces.
BASE_CONFIG = {
    "model_type": "marian",
    "encoder_layers": 6,
    "decoder_layers": 6,
    "encoder_attention_heads": 8,
    "d_model": 512,
    "encoder_ffn_dim": 2048,
    "max_position_embeddings": 512,
    "vocab_size": 60_000,
    "torch_dtype": "float32",
}
BIG_CONFIG = BASE_CONFIG | {
    "encoder_attention_heads": 16,
    "d_model": 1024,
    "encoder_ffn_dim": 4096,
    "max_position_embeddings": 1024,
}
CONFIGS_BY_NAME = {
    "-tc-big-": BIG_CONFIG | {"torch_dtype": "float16"},
    "-tc-bible-big-": BIG_CONFIG,
    "/m2m100_418M": BIG_CONFIG
    | {"model_type": "m2m_100", "encoder_layers": 12, "decoder_layers": 12, "vocab_size": 128_112},
}


@dataclass(frozen=True)
class Shape:
    """A model's layout and size. All fields but `parameters` go into the catalogue."""

    family: str
    encoder_layers: int
    decoder_layers: int
    heads: int
    d_model: int
    d_ff: int
    positions: str
    max_length: int
    megabytes: int
    parameters: int


def read_shape(cache: Cache, name: str) -> Shape:
    """Return the shape in a model's config, or the usual one for such a name if the config is not at hand."""
    text = cache.read(f"{HUB}/{name}/raw/main/config.json")
    usual_config = next((config for part, config in CONFIGS_BY_NAME.items() if part in name), BASE_CONFIG)
    config: dict[str, Any] = json.loads(text) if text else usual_config
    parameters = count_parameters(config)
    estimated_bytes = parameters * (2 if config.get("torch_dtype") == "float16" else 4)
    return Shape(
        family=config["model_type"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        heads=config["encoder_attention_heads"],
        d_model=config["d_model"],
        d_ff=config["encoder_ffn_dim"],
        positions=POSITIONS[config["model_type"]],
        max_length=config["max_position_embeddings"],
        megabytes=round((read_weight_bytes(cache, name) or estimated_bytes) / 1e6),
        parameters=parameters,
    )


def count_parameters(config: dict[str, Any]) -> int:
    """Return the number of weights in the matrices. Biases and norms would add about a thousandth."""
    width = config["d_model"]
    attention, feed_forward = 4 * width * width, 2 * width * config["encoder_ffn_dim"]
    encoder = config["encoder_layers"] * (attention + feed_forward)
    decoder = config["decoder_layers"] * (2 * attention + feed_forward)
    return int(config["vocab_size"] * width + encoder + decoder)


def read_weight_bytes(cache: Cache, name: str) -> int | None:
    """Return the size of a model's weights, or None if its list of files is not at hand."""
    files = json.loads(cache.read(f"{HUB}/api/models/{name}/tree/main") or "[]")
    sizes: dict[str, int] = {file["path"]: file["size"] for file in files}
    return next((sizes[file] for file in WEIGHT_FILES if file in sizes), None)
