"""Attention maps of a finished translation. The decoder is causal, so one teacher-forced pass gives them all."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dragoman_model.config import Head
from dragoman_model.transformer import AttentionKind, Observer, Transformer

POSITIONS_AT_ONCE = 32  # since the logits of one take up to a megabyte


@torch.inference_mode()
def watch(
    model: Transformer,
    source: Sequence[Sequence[int]],  # (batch, source)
    decoder_input: Sequence[Sequence[int]],  # (batch, target)
    observe: Observer,
) -> None:
    """Run the model, and pass every attention map to `observe`. A map that it does not keep is freed at once."""
    device = model.output.weight.device
    no_padding = torch.zeros(1, 1, 1, len(source[0]), device=device)
    memory = model.encoder(torch.tensor(source, device=device), no_padding, observe)
    model.decoder(torch.tensor(decoder_input, device=device), memory, no_padding, observe)


def attention_maps(
    model: Transformer,
    source: Sequence[int],
    decoder_input: Sequence[int],
    *,
    kinds: Collection[AttentionKind],
    layers: Collection[int],
    heads: Sequence[int],
) -> dict[AttentionKind, NDArray[np.float32]]:
    """For each kind asked for, the weights (layers, heads, queries, keys)."""
    kept: dict[AttentionKind, list[Tensor]] = {kind: [] for kind in kinds}

    def keep(kind: AttentionKind, layer: int, weights: Tensor) -> None:
        if kind in kept and layer in layers:
            kept[kind].append(weights[0, list(heads)])

    watch(model, [source], [decoder_input], keep)
    return {kind: torch.stack(maps).cpu().numpy() for kind, maps in kept.items()}


@torch.inference_mode()
def next_token_log_probabilities(
    model: Transformer, source: Sequence[int], decoder_input: Sequence[int], banned: Sequence[int]
) -> Iterator[Tensor]:
    """Yield the log-probabilities (target_vocab_size) of the token that follows each decoder position."""
    device = model.output.weight.device
    no_padding = torch.zeros(1, 1, 1, len(source), device=device)
    memory = model.encoder(torch.tensor([source], device=device), no_padding)
    states = model.decoder(torch.tensor([decoder_input], device=device), memory, no_padding)[0]
    banned_ids = torch.tensor(banned, dtype=torch.long, device=device)
    for part in states.split(POSITIONS_AT_ONCE):
        yield from model.project(part).index_fill_(1, banned_ids, -torch.inf).log_softmax(1).cpu()


def mean_map(
    model: Transformer, source: Sequence[int], decoder_input: Sequence[int], kind: AttentionKind, heads: Sequence[Head]
) -> NDArray[np.float32]:
    """The mean weights of some heads: (queries, keys)."""
    sums: list[Tensor] = []

    def add(seen: AttentionKind, layer: int, weights: Tensor) -> None:
        if seen == kind:
            sums.append(weights[0, [head for its_layer, head in heads if its_layer == layer]].sum(0))

    watch(model, [source], [decoder_input], add)
    return (torch.stack(sums).sum(0) / len(heads)).cpu().numpy()


@torch.inference_mode()
def position_tables(model: Transformer, length: int) -> dict[str, NDArray[Any]]:
    """Return how each stack encodes its first `length` positions, under names such as `encoder_table`.

    A stack has either a `table` (positions, d_model), or a `bias` (heads, distances) and its `distances`.
    """
    device, tables = model.output.weight.device, {}
    for name, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        if stack.relative_bias is not None:
            distances = torch.arange(1 - length, 1 if stack.relative_bias.causal else length, device=device)
            tables[f"{name}_bias"] = stack.relative_bias(distances[None])[:, 0].double()
            tables[f"{name}_distances"] = distances
        elif stack.positions is not None:
            tables[f"{name}_table"] = stack.positions(torch.arange(length, device=device)).double()
    return {name: table.cpu().numpy() for name, table in tables.items()}
