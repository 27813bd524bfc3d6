"""The state that a run saves to disk, so that it can resume after being killed.

`state.pt` has the progress and the optimiser, and names the snapshots of the weights that belong to it. It is replaced
last and atomically, so the snapshots that it names are complete, whenever the run dies.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from dragoman_model.training import TrainingError

VERSION = 1
Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Validation:
    step: int
    seconds: float
    training_loss: float  # since the last one, with dropout and smoothing
    loss: float
    bleu: float


@dataclass
class State:
    identity: dict[str, Any]  # the options and the text, which must match for the run to resume
    step: int = 0
    seconds: float = 0.0
    snapshots: list[int] = field(default_factory=list)  # their steps
    history: list[Validation] = field(default_factory=list)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and then move it over `path` atomically."""
    draft = path.with_name(f".{path.name}.part")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(folder: Path, state: State, weights: Weights, optimizer: dict[str, Any]) -> None:
    with replacing(_snapshot(folder, state.step)) as draft, draft.open("wb") as file:
        torch.save(weights, file)
    with replacing(folder / "state.pt") as draft, draft.open("wb") as file:
        torch.save({"version": VERSION, "state": asdict(state), "optimizer": optimizer}, file)
    for path in set(folder.glob("weights-*.pt")) - {_snapshot(folder, step) for step in state.snapshots}:
        path.unlink()


def load(folder: Path) -> tuple[State, dict[str, Any]] | None:
    """Load the run's state and the optimiser's, or return None if nothing was saved."""
    if not (path := folder / "state.pt").exists():
        return None
    stored = _read(path)
    if stored.get("version") != VERSION:
        raise TrainingError(
            f"{path} has format version {stored.get('version')}, but this release reads version {VERSION}. "
            "Upgrade Dragoman, or train into another folder."
        )
    history = [Validation(**each) for each in stored["state"]["history"]]
    return State(**stored["state"] | {"history": history}), stored["optimizer"]


def average(folder: Path, steps: list[int]) -> Weights:
    """Average the snapshots of some steps, which translates better than any one of them (section 6.1)."""
    totals = {name: tensor.double() for name, tensor in _read(_snapshot(folder, steps[0])).items()}
    for step in steps[1:]:
        for name, tensor in _read(_snapshot(folder, step)).items():
            totals[name] += tensor
    return {name: (total / len(steps)).float() for name, total in totals.items()}


def _snapshot(folder: Path, step: int) -> Path:
    return folder / f"weights-{step}.pt"


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # the reader raises many kinds on a damaged file
        raise TrainingError(f"{path} is missing or damaged. Restore it, or train into another folder.") from error
