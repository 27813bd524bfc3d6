"""Random weights that show mistakes."""

import torch


def randomize(model, seed=0):
    """Freshly made models have zero biases and unit gains, which would hide a loader that skipped them."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            noise = torch.randn(parameter.shape, generator=generator)
            if "embed_positions" in name:
                continue
            if parameter.dim() == 1:
                parameter.copy_(0.2 * noise + ("bias" not in name))
            elif "relative" in name or "positions" in name:
                parameter.copy_(noise)
            else:
                # T5 does not scale its attention, so its queries start small.
                parameter.copy_(noise * parameter.shape[1] ** -0.5 * (0.25 if name.endswith(".q.weight") else 1))
    return model.eval()
