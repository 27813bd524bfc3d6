"""Describe how a model encodes the order of its tokens, as numbers that can be plotted."""

import torch

from dragoman.catalog.model import OpenModel
from dragoman.schemas import Positions

DECIMALS, MAX_POSITIONS = 4, 64


@torch.inference_mode()
def describe_positions(model: OpenModel) -> Positions:
    """Return the positional encodings or relative biases. It uses the fp32 model, so call it on an engine's worker."""
    config, device = model.checkpoint.config, model.device
    length, tables, axes = min(MAX_POSITIONS, config.max_length), {}, {}
    for name, stack in (("encoder", model.readable.encoder), ("decoder", model.readable.decoder)):
        if stack.relative_bias is not None:
            distances = torch.arange(1 - length, 1 if stack.relative_bias.causal else length, device=device)
            tables[f"{name}_bias"] = stack.relative_bias(distances[None])[:, 0]
            axes[f"{name}_distances"] = distances.tolist()
        elif stack.positions is not None:
            tables[f"{name}_table"] = stack.positions(torch.arange(length, device=device))
    rounded = {name: table.double().round(decimals=DECIMALS).tolist() for name, table in tables.items()}
    return Positions.model_validate({"model": model.name, "positions": config.positions, **rounded, **axes})
