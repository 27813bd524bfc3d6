"""A folder in Hugging Face's layout -> a `Checkpoint`."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from dragoman_model.checkpoint.family import Family
from dragoman_model.checkpoint.files import RESTORE, CheckpointError, JsonFile, read_tensors, weight_files
from dragoman_model.checkpoint.marian import MARIAN
from dragoman_model.checkpoint.t5 import T5
from dragoman_model.checkpoint.tokenizer import Tokenizer
from dragoman_model.config import TransformerConfig
from dragoman_model.transformer import Transformer

logger = logging.getLogger(__name__)

FAMILIES = {family.name: family for family in (MARIAN, T5)}
TABLES = ("encoder.embedding.weight", "decoder.embedding.weight", "output.weight")


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    family: Family
    config: TransformerConfig
    tokenizer: Tokenizer
    licence: str | None
    weights: dict[str, Tensor]  # under the names of `Transformer`, memory-mapped, in the type they were stored in

    def build_model(self, dtype: torch.dtype = torch.float32, device: torch.device | None = None) -> Transformer:
        """The readable model. Weights that need no cast or move stay memory-mapped."""
        model = _skeleton(self.config)
        distinct = {id(tensor): tensor for tensor in self.weights.values()}
        converted = {key: tensor.to(device, dtype) for key, tensor in distinct.items()}
        model.load_state_dict({name: converted[id(tensor)] for name, tensor in self.weights.items()}, assign=True)
        model.tie_weights()
        return model.eval()

    def remapped(self) -> "Checkpoint":
        """The same checkpoint over a new mapping, of which no page is resident yet."""
        weights, _ = _read_weights(self.folder, self.family, self.config)
        return replace(self, weights=weights)


def read_family(config_file: JsonFile) -> Family:
    return config_file.choice("model_type", FAMILIES)


def load_checkpoint(folder: Path) -> Checkpoint:
    config_file = JsonFile(folder / "config.json")
    family = read_family(config_file)
    stated = family.read_config(config_file)
    tokenizer = family.read_tokenizer(config_file, stated)
    weights, config = _read_weights(folder, family, stated)
    _refuse_non_numbers(folder, weights)
    # An unscaled T5 is meant to have a head of its own, whatever transformers 5 wrote in its config.
    meant_tied = stated.tie_output and (stated.scale_output or family is not T5)
    if config.share_embeddings != stated.share_embeddings or (meant_tied and not config.tie_output):
        logger.warning("%s: tables that config.json ties differ in the weights; each is used as stored.", folder)
    return Checkpoint(folder, family, config, tokenizer, _read_licence(folder), weights)


class _NoInitialisation(TorchFunctionMode):
    """Drawing normal numbers, even for a tensor with no storage, imports PyTorch's compiler: seconds of every start."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return None if func is torch.nn.init.normal_ else func(*args, **(kwargs or {}))


def _skeleton(config: TransformerConfig) -> Transformer:
    """A model whose learned weights have shapes and no storage."""
    with torch.device("meta"), _NoInitialisation():
        return Transformer(config)


def _read_weights(
    folder: Path, family: Family, config: TransformerConfig
) -> tuple[dict[str, Tensor], TransformerConfig]:
    """The weights under our names, and the config with only those ties that the weights bear out."""
    files = weight_files(folder)
    where = files[0] if len(files) == 1 else f"{files[0]} (with the other shards)"
    stored = {name: tensor for file in files for name, tensor in read_tensors(file).items()}
    names = family.stored_names(config)
    weights = {}
    for name, expected in _skeleton(config).state_dict().items():
        module, _, leaf = name.rpartition(".")
        aliases = names.get(name) or [f"{alias}.{leaf}" for alias in names[module]]
        alias = next((alias for alias in aliases if alias in stored), None)
        if alias is not None:
            weights[name] = stored[alias].flatten() if name == "output.bias" else stored[alias]
        elif name == "output.bias":
            weights[name] = torch.zeros(expected.shape)
        elif not expected.is_meta:  # a table that is computed, not learned
            weights[name] = expected
        else:
            raise CheckpointError(f"{where} lacks the tensor {aliases[0]}, which config.json calls for. {RESTORE}")
        if weights[name].shape != expected.shape or not weights[name].is_floating_point():
            raise CheckpointError(
                f"{where}: {alias} is {weights[name].dtype} of shape {tuple(weights[name].shape)}, but config.json "
                f"calls for floats of shape {tuple(expected.shape)}. Use the unquantised files of one model."
            )
    _refuse_unused_layers(stored, family, config, where)
    source, target, output = (weights[name] for name in TABLES)
    return weights, replace(
        config,
        share_embeddings=config.share_embeddings and _same(source, target),
        tie_output=config.tie_output and _same(target, output),
    )


def _refuse_unused_layers(stored: dict[str, Tensor], family: Family, config: TransformerConfig, where: object) -> None:
    """A config with too few layers would load without complaint, and translate badly."""
    deeper = replace(config, encoder_layers=config.encoder_layers + 1, decoder_layers=config.decoder_layers + 1)
    known = family.stored_names(config)
    for name, aliases in family.stored_names(deeper).items():
        if name not in known and f"{aliases[0]}.weight" in stored:
            raise CheckpointError(
                f"{where} holds {aliases[0]}, past the layers of config.json. Use the files of one model."
            )


def _refuse_non_numbers(folder: Path, weights: dict[str, Tensor]) -> None:
    """Rounding to int8 would turn a NaN into an ordinary number, and the model would write nonsense in silence."""
    for name, tensor in weights.items():
        low, high = tensor.aminmax()
        # An output bias of minus infinity is one way to ban a token.
        if not (high.isfinite() and (low.isfinite() or name == "output.bias")):
            raise CheckpointError(f"{weight_files(folder)[0]}: {name} holds values that are not numbers. {RESTORE}")


def _same(first: Tensor, second: Tensor) -> bool:
    return first.data_ptr() == second.data_ptr() or torch.equal(first, second)


def _read_licence(folder: Path) -> str | None:
    """The licence in the front matter of the model card."""
    try:
        card = (folder / "README.md").read_text("utf-8-sig", errors="replace")
    except OSError:
        return None
    front_matter = card.split("\n---")[0] if card.startswith("---") else ""
    found = re.search(r"""^license:[\s-]*["']?([\w.+-]+)""", front_matter, re.MULTILINE)
    return found[1] if found else None
