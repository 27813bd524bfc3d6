"""Load a `Checkpoint` from a folder in Hugging Face's layout."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from dragoman_model.checkpoint.card import Card, read_card
from dragoman_model.checkpoint.digests import hash_files
from dragoman_model.checkpoint.family import Family
from dragoman_model.checkpoint.files import CheckpointError, JsonFile, weight_files
from dragoman_model.checkpoint.m2m_100 import M2M_100
from dragoman_model.checkpoint.marian import MARIAN
from dragoman_model.checkpoint.t5 import T5
from dragoman_model.checkpoint.tokenizer import Tokenizer
from dragoman_model.checkpoint.weights import StoredWeights, skeleton
from dragoman_model.config import TransformerConfig
from dragoman_model.streaming import join_rows
from dragoman_model.transformer import Transformer

FAMILIES = {family.name: family for family in (MARIAN, T5, M2M_100)}
SETTINGS_FILES = ("config.json", "generation_config.json", "tokenizer_config.json")


@dataclass(frozen=True)
class Checkpoint:
    """A model's folder, validated. It holds no weights: each model that it builds reads them from disk."""

    folder: Path
    family: Family
    config: TransformerConfig
    tokenizer: Tokenizer
    card: Card
    written: list[int]  # the modification time of each file of weights
    digest: str  # a hash of the content of the weights, the config and the tokenizer. It keys the disk cache

    def build_model(self, device: torch.device | None = None) -> Transformer:
        """Build the readable model in fp32. Weights that need no cast or move stay memory-mapped."""
        _check_unchanged(self.folder, self.written)
        weights = StoredWeights(self.folder, self.family, self.config).by_name
        distinct = {id(tensor): tensor for tensor in weights.values()}
        converted = {key: tensor.to(device, torch.float32) for key, tensor in distinct.items()}
        return self._assemble({name: converted[id(tensor)] for name, tensor in weights.items()})

    def map_model(self) -> Transformer:
        """Build the readable model for a backend to convert, with no matrix read yet. Its weights must not be changed.

        Matrices and embeddings stay memory-mapped in their stored type, so it runs only under `StreamedFp32`. Norms,
        biases and positions are in fp32.
        """
        _check_unchanged(self.folder, self.written)
        weights = StoredWeights(self.folder, self.family, self.config).stream().by_name
        for name, tensor in weights.items():
            if tensor.dim() == 1 or name.endswith(".table"):
                weights[name] = join_rows([tensor], torch.float32)
        return self._assemble(weights)

    def _assemble(self, weights: dict[str, torch.Tensor]) -> Transformer:
        model = skeleton(self.config)
        model.load_state_dict(weights, assign=True)
        model.tie_weights()
        return model.eval()

    def reopener(self) -> Callable[[], "Checkpoint"]:
        """Return a function that loads this checkpoint again, so that the caller need not keep the tokenizer alive."""
        return partial(_reopen, self.folder, self.family, self.config, self.card, self.written, self.digest)


def read_family(config_file: JsonFile) -> Family:
    return config_file.choice("model_type", FAMILIES)


def load_checkpoint(folder: Path) -> Checkpoint:
    config_file = JsonFile(folder / "config.json")
    family = read_family(config_file)
    config = family.read_config(config_file)
    tokenizer = family.read_tokenizer(config_file, config)
    written, small_files = _written(folder), (*SETTINGS_FILES, *family.tokenizer_files(folder))
    digest = hash_files([*weight_files(folder), *(folder / name for name in small_files)])
    config = StoredWeights(folder, family, config).stream().check()
    return Checkpoint(folder.absolute(), family, config, tokenizer, read_card(folder), written, digest)


def _reopen(
    folder: Path, family: Family, config: TransformerConfig, card: Card, written: list[int], digest: str
) -> Checkpoint:
    _check_unchanged(folder, written)
    return Checkpoint(
        folder, family, config, family.read_tokenizer(JsonFile(folder / "config.json"), config), card, written, digest
    )


def _check_unchanged(folder: Path, written: list[int]) -> None:
    if _written(folder) != written:
        raise CheckpointError(f"The weights in {folder} have changed since they were loaded. Restart Dragoman.")


def _written(folder: Path) -> list[int]:
    return [file.stat().st_mtime_ns for file in weight_files(folder)]
