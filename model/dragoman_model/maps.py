"""Attention maps of a finished translation. The decoder is causal, so one teacher-forced pass gives them all."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman_model.transformer import AttentionKind, Transformer


@torch.inference_mode()
def attention_maps(
    model: Transformer,
    source: Sequence[int],
    decoder_input: Sequence[int],
    *,
    kinds: Collection[AttentionKind],
    layers: Collection[int],
    heads: Sequence[int],
) -> dict[AttentionKind, NDArray[np.float32]]:
    """For each kind asked for, the weights (layers, heads, queries, keys). Other maps are dropped as they are made."""
    kept: dict[AttentionKind, list[Tensor]] = {kind: [] for kind in kinds}

    def keep(kind: AttentionKind, layer: int, weights: Tensor) -> None:
        if kind in kept and layer in layers:
            kept[kind].append(weights[0, list(heads)])

    device = model.output.weight.device
    no_padding = torch.zeros(1, 1, 1, len(source), device=device)
    memory = model.encoder(torch.tensor([source], device=device), no_padding, keep)
    model.decoder(torch.tensor([decoder_input], device=device), memory, no_padding, keep)
    return {kind: torch.stack(maps).float().cpu().numpy() for kind, maps in kept.items()}
