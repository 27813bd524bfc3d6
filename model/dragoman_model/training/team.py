"""Data-parallel training over the processes that `torchrun` starts. Each has the whole model and part of each batch."""

import os
from collections.abc import Sequence

import torch
from torch import Tensor, distributed


def own_device(name: str) -> str:
    """Return this process's device. In a team it is the GPU of its rank, never another's, and never a CPU fallback."""
    is_team = int(os.environ.get("WORLD_SIZE", 1)) > 1
    wants_card = name.startswith("cuda") or (name == "auto" and torch.cuda.device_count() > 0)
    return f"cuda:{os.environ['LOCAL_RANK']}" if is_team and wants_card else name


class Team:
    def __init__(self, device: torch.device) -> None:
        self.size, self.rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
        self.device = device
        if self.size > 1:
            if device.type == "cuda":
                torch.cuda.set_device(device)
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")

    @property
    def leads(self) -> bool:
        """Only the leader writes files and reports."""
        return self.rank == 0

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor with its sum over all processes, in one all-reduce."""
        if self.size > 1:
            joined = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(joined)
            for tensor, total in zip(tensors, joined.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(total.view_as(tensor))

    def leaders(self, number: float) -> float:
        """Broadcast the leader's `number` to every process. This also waits for all of them."""
        shared = torch.tensor([number * self.leads], dtype=torch.float64, device=self.device)
        self.add_up([shared])
        return shared.item()
