"""Load a `Checkpoint` from a folder in Hugging Face's layout. PyTorch is imported only to read the weights."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dragoman_model.array_file import Arrays
from dragoman_model.checkpoint.card import Card, read_card
from dragoman_model.checkpoint.digests import Hashes, check_unchanged, combine_hashes, hash_files
from dragoman_model.checkpoint.family import Family
from dragoman_model.checkpoint.files import JsonFile, weight_files
from dragoman_model.checkpoint.m2m_100 import M2M_100
from dragoman_model.checkpoint.marian import MARIAN
from dragoman_model.checkpoint.t5 import T5
from dragoman_model.checkpoint.tokenizer import Tokenizer
from dragoman_model.child_process import Library
from dragoman_model.config import TransformerConfig
from dragoman_model.disk_cache import ArrayCache
from dragoman_model.lazy_torch import start_torch

if TYPE_CHECKING:
    import torch

    from dragoman_model.checkpoint.weights import StoredWeights
    from dragoman_model.transformer import Transformer

logger = logging.getLogger(__name__)

FAMILIES = {family.name: family for family in (MARIAN, T5, M2M_100)}
SETTINGS_FILES = ("config.json", "generation_config.json", "tokenizer_config.json")
WEIGHT_CHECKS = ArrayCache("weight checks", sources=("*.py", "checkpoint/*.py"), is_portable=True)
MIN_EMBEDDING_NUMBERS_FOR_CHILD = 500_000


@dataclass(frozen=True)
class Checkpoint:
    """A model's folder, validated. It holds no weights: each model that it builds reads them from disk."""

    folder: Path
    family: Family
    config: TransformerConfig
    tokenizer: Tokenizer
    card: Card
    weight_hashes: Hashes
    other_hashes: Hashes  # of the config and the tokenizer

    @property
    def digest(self) -> str:
        """A hash of the content of the weights, the config and the tokenizer. It keys the disk cache."""
        return combine_hashes(self.weight_hashes | self.other_hashes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it as the way to load it again."""
        return Summary.reopen, (self.summarise(),)

    def build_model(self, device: "torch.device | str | None" = None) -> "Transformer":
        """Build the readable model in fp32. It maps no file, so nothing that happens to them later can harm it."""
        check_unchanged(self.folder, self.weight_hashes)
        model = _open_weights(self.folder, self.family, self.config, is_mapped=False).build_model(device)
        check_unchanged(self.folder, self.weight_hashes)  # while they were read
        return model

    def map_model(self) -> "Transformer":
        """Build the readable model for a backend to convert, with no matrix read yet. Its weights must not be changed.

        Matrices and embeddings stay memory-mapped in their stored type, so it runs only under `StreamedFp32`. Norms,
        biases and positions are in fp32. Do not keep it: a write to its file would change it, or end the process.
        """
        return self.mapper()()

    def mapper(self) -> Callable[[], "Transformer"]:
        """Return `map_model` as a function that can be pickled, and that does not keep the tokenizer alive."""
        return partial(_map_model, self.folder, self.family, self.config, self.weight_hashes)

    def summarise(self) -> "Summary":
        hashes = self.weight_hashes, self.other_hashes
        return Summary(os.fsencode(self.folder), self.family.name, self.config, self.card, *hashes)


@dataclass(frozen=True)
class Summary:
    """A checkpoint without its tokenizer. It is small, and plain data, so it can be kept or sent to another process."""

    folder: bytes  # a path need not be valid Unicode
    family: str
    config: TransformerConfig
    card: Card
    weight_hashes: Hashes
    other_hashes: Hashes

    def reopen(self) -> Checkpoint:
        """Load the checkpoint again. Its weights are not needed for that, and are checked when they are read."""
        folder, family = Path(os.fsdecode(self.folder)), FAMILIES[self.family]
        check_unchanged(folder, self.other_hashes)
        tokenizer = family.read_tokenizer(JsonFile(folder / "config.json"), self.config)
        return Checkpoint(folder, family, self.config, tokenizer, self.card, self.weight_hashes, self.other_hashes)


def choose_child(config: TransformerConfig, library: Library) -> Library | None:
    """Return the `in_child` argument for what the disk cache computes from a model. A toy is not worth a child."""
    return library if config.target_vocab_size * config.d_model >= MIN_EMBEDDING_NUMBERS_FOR_CHILD else None


def read_family(config_file: JsonFile) -> Family:
    return config_file.choice("model_type", FAMILIES)


def load_checkpoint(folder: Path) -> Checkpoint:
    config_file = JsonFile(folder / "config.json")
    family = read_family(config_file)
    config = family.read_config(config_file)
    tokenizer = family.read_tokenizer(config_file, config)
    weight_hashes = hash_files(folder, (file.name for file in weight_files(folder)))
    other_hashes = hash_files(folder, (*SETTINGS_FILES, *family.tokenizer_files(folder)))
    config = _check_weights(folder, family, config, combine_hashes(weight_hashes | other_hashes))
    return Checkpoint(folder.absolute(), family, config, tokenizer, read_card(folder), weight_hashes, other_hashes)


def _check_weights(folder: Path, family: Family, config: TransformerConfig, digest: str) -> TransformerConfig:
    """Check the weights, unless the same files have passed before. Return the config without ties that do not hold."""
    findings = WEIGHT_CHECKS.get(digest, partial(_run_checks, folder, family, config), choose_child(config, "pytorch"))
    for name in findings["ignored"].tolist():
        logger.warning(
            "%s: %s is ignored, because config.json ties it to an embedding table that differs.", folder, name
        )
    share_embeddings, tie_output = findings["ties"].tolist()
    return replace(config, share_embeddings=share_embeddings, tie_output=tie_output)


def _run_checks(folder: Path, family: Family, config: TransformerConfig) -> Arrays:
    checked, ignored = _open_weights(folder, family, config).stream().check()
    return {"ties": np.array([checked.share_embeddings, checked.tie_output]), "ignored": np.array(ignored, str)}


def _map_model(folder: Path, family: Family, config: TransformerConfig, hashes: Hashes) -> "Transformer":
    check_unchanged(folder, hashes)
    return _open_weights(folder, family, config).map_model()


def _open_weights(
    folder: Path, family: Family, config: TransformerConfig, *, is_mapped: bool = True
) -> "StoredWeights":
    start_torch()
    from dragoman_model.checkpoint.weights import StoredWeights

    return StoredWeights(folder, family, config, is_mapped=is_mapped)
