"""Mixed precision for the readable model, rounded in the same places as in the GPU's kernels."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman_model.streaming import join_rows, linear_in_fp32
from dragoman_model.transformer import Transformer


def with_matrices_in(model: Transformer, dtype: torch.dtype, device: torch.device) -> Transformer:
    """Cast a model's matrices to `dtype` in place and move it. Norms, positions, softmax and the residual stay fp32."""
    for weight in {module.weight for module in model.modules() if isinstance(module, nn.Linear | nn.Embedding)}:
        weight.data = join_rows([weight], dtype, device)  # always a copy, since the user's file may change
    for module in model.modules():
        if isinstance(module, nn.Linear | nn.Embedding) and module is not model.output:
            module.to(dtype).register_forward_hook(lambda _module, _inputs, output: output.float())
            if isinstance(module, nn.Linear):
                module.register_forward_pre_hook(lambda _module, inputs: inputs[0].to(dtype))
    return model.to(device)


def exact_logits(model: Transformer, x: Tensor) -> Tensor:
    """Compute `Transformer.project` with fp32 sums, since bf16 would round a logit of 40 to the nearest quarter."""
    weight = model.output.weight
    linear = functional.linear if weight.dtype == torch.float32 else linear_in_fp32
    return linear(x.to(weight.dtype).float() * model.config.output_scale, weight, model.output.bias)
