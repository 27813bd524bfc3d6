"""The ladders of the backends that compute in floating point, all of which need PyTorch."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

import torch

from dragoman_model.backends.device import Device
from dragoman_model.backends.ladder import GPU_BACKENDS, Ladder, Rung
from dragoman_model.backends.probe import probe
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.backends.pytorch.precision import with_matrices_in
from dragoman_model.checkpoint.weights import skeleton
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import Backend, Capacity

if TYPE_CHECKING:
    from dragoman_model.backends.runtime import Blueprint

FLOAT_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def count_parameters(config: TransformerConfig) -> int:
    return sum(map(torch.numel, skeleton(config).parameters()))


def cpu_ladder(model: "Blueprint", dtype: torch.dtype) -> tuple[Ladder, Callable[[], None]]:
    """Return the PyTorch backend's ladder, and a function that frees the weights which its backends share."""
    shared = cache(lambda: with_matrices_in(model.build(), dtype, torch.device("cpu")))
    rung = Rung("pytorch", lambda capacity: PyTorchBackend(shared(), model.special, capacity, model.find_heads()))
    return Ladder(model.name, [rung]), shared.cache_clear


def gpu_ladder(model: "Blueprint", dtype: torch.dtype, card: torch.device | str, top: str) -> Ladder:
    """Return the GPU backends from `top` down. Nothing is put on the GPU until a backend is built."""
    device = torch.device(card)
    matmul = torch.backends.cuda.matmul  # by default, cuBLAS may keep partial sums in 16 bits
    matmul.allow_bf16_reduced_precision_reduction = matmul.allow_fp16_reduced_precision_reduction = False

    def triton(capacity: Capacity, use_graphs: bool) -> Backend:
        # Imported here, so that a missing or broken Triton causes a fallback like any other failure.
        from dragoman_model.backends.cuda.backend import CudaBackend
        from dragoman_model.backends.cuda.weights import place_weights

        weights = place_weights(model.build(), model.special, dtype, device, model.find_heads())
        return CudaBackend(weights, capacity, use_graphs=use_graphs)

    def pytorch(capacity: Capacity) -> Backend:
        return PyTorchBackend(
            with_matrices_in(model.build(), dtype, device), model.special, capacity, model.find_heads()
        )

    def check(backend: Backend) -> None:
        probe(backend, model.build(), model.special, dtype, model.find_heads())

    makers: list[Callable[[Capacity], Backend]]
    makers = [partial(triton, use_graphs=True), partial(triton, use_graphs=False), pytorch]
    rungs = list(map(Rung, GPU_BACKENDS, makers))[GPU_BACKENDS.index(top) :]
    return Ladder(model.name, rungs, check, Device(device))
