"""The output projection and the cross-entropy with label smoothing (section 5.4), as one operation.

A batch's logits are by far its largest tensor. Their gradient is just the predicted distribution minus the wanted one,
so a few rows at a time are made, scored and turned into gradients, and the whole is never held.
"""

from typing import Any, cast

import torch
from torch import Tensor

# On a CPU they should stay in its cache. A GPU gains more from few, large operations.
LOGITS_AT_ONCE = {"cpu": 2**21, "cuda": 2**27}


def smoothed_loss(
    states: Tensor,  # (tokens, d_model), in the precision of the products
    weight: Tensor,  # (vocabulary, d_model)
    bias: Tensor,  # (vocabulary)
    answers: Tensor,  # (tokens)
    smoothing: float,
) -> Tensor:
    """Return the loss summed over tokens. `smoothing` of each target is spread evenly over the vocabulary."""
    learning = torch.is_grad_enabled()
    loss = _SmoothedLoss.apply(states, weight, bias, answers, smoothing, learning)  # type: ignore[no-untyped-call]
    return cast(Tensor, loss)


class _SmoothedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, answers: Tensor, smoothing: float, learning: bool
    ) -> Tensor:
        to_states, to_weight, to_bias = torch.empty_like(states), torch.zeros_like(weight), torch.zeros_like(bias)
        weight, bias, loss = weight.to(states.dtype), bias.to(states.dtype), to_bias.new_zeros(())
        rows = max(256, LOGITS_AT_ONCE[states.device.type] // len(weight))
        for x, answer, to_x in zip(
            states.split(rows), answers[:, None].split(rows), to_states.split(rows), strict=True
        ):
            log_p = torch.addmm(bias, x, weight.T).log_softmax(dim=1, dtype=loss.dtype)
            right = log_p.gather(1, answer)
            loss -= (1 - smoothing) * right.sum() + smoothing * log_p.sum() / len(weight)
            if learning:
                error = log_p.exp_().scatter_(1, answer, right.exp() - (1 - smoothing)).sub_(smoothing / len(weight))
                to_bias += error.sum(dim=0)
                error = error.to(states.dtype)
                to_x.copy_(error @ weight)
                to_weight += error.T @ x
        ctx.save_for_backward(to_states, to_weight, to_bias)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in ctx.saved_tensors), None, None, None
