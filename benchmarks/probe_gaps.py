"""Show what the GPU backends' probe measures for a sound model in bf16, and for a broken one. It needs no GPU.

The `pytorch` backend rounds weights, activations and the cache in the same places as the kernels.
"""

import argparse
import math
from unittest import mock

import torch

from benchmarks.report import print_row
from dragoman_model.backends import probe
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.backends.pytorch.precision import with_matrices_in
from dragoman_model.backends.runtime import Blueprint
from dragoman_model.checkpoint import load_checkpoint, locate
from dragoman_model.decoding.interface import Capacity

MODELS = ("checkpoints/en-zh", "google-t5/t5-small", "google/flan-t5-small", "google/flan-t5-base")


def measure_gaps(model: Blueprint) -> tuple[float, float]:
    """Return the probe's largest gap, and the same with the last layer's cross-attention left out."""
    rounded, heads = with_matrices_in(model.build(), torch.bfloat16, torch.device("cpu")), model.find_heads()
    backend = PyTorchBackend(rounded, model.special, Capacity(8, 40), heads)
    sound = probe.probe(backend, model.build(), model.special, torch.bfloat16, heads)
    rounded.decoder.layers[-1].cross_attention.output.weight.data.zero_()
    with mock.patch.multiple(probe, TOLERANCES={torch.bfloat16: math.inf}, MAX_MISPLACED_ATTENTION=math.inf):
        return sound, probe.probe(backend, model.build(), model.special, torch.bfloat16, heads)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.probe_gaps", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, metavar="MODEL", help="a folder or a hub name")
    print_row("Model", "In bf16", "With one cross-attention left out", header=True)
    for name in parser.parse_args().models:
        sound, broken = measure_gaps(Blueprint.of(load_checkpoint(locate(name).folder), name))
        print_row(f"`{name.rpartition('/')[2]}`", f"{sound:.3f}", f"{broken:.2f}")


if __name__ == "__main__":
    main()
