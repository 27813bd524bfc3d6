"""The processes that `torchrun` started, or this one alone. Each has the whole model and a share of every batch."""

import os
from collections.abc import Sequence

import torch
from torch import Tensor, distributed


def own_device(name: str) -> str:
    """Each process of a team takes the card of its rank. It must not so much as try another's, or settle for a CPU."""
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
        """Replace each with its sum over the team, in one message."""
        if self.size > 1:
            joined = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(joined)
            for tensor, total in zip(tensors, joined.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(total.view_as(tensor))

    def leaders(self, number: float) -> float:
        """The leader's number, for everyone. It waits for the whole team."""
        shared = torch.tensor([number * self.leads], dtype=torch.float64, device=self.device)
        self.add_up([shared])
        return shared.item()
