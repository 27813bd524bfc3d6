"""Map a checkpoint's stored tensors to the weights of a `Transformer`, and check them against its config."""

import pickle
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.overrides import TorchFunctionMode

from dragoman_model.checkpoint.family import Family
from dragoman_model.checkpoint.files import RESTORE, SAME_MODEL, CheckpointError, damaged, weight_files
from dragoman_model.config import TransformerConfig
from dragoman_model.streaming import allow_page_release, join_rows, row_blocks
from dragoman_model.transformer import Transformer

TABLES = ("encoder.embedding.weight", "decoder.embedding.weight", "output.weight")


class _NoInitialisation(TorchFunctionMode):
    """Skips random initialisation, which even without storage imports PyTorch's compiler and so takes seconds."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return None if func is torch.nn.init.normal_ else func(*args, **(kwargs or {}))


def skeleton(config: TransformerConfig) -> Transformer:
    """A model whose learned weights have shapes and no storage."""
    with torch.device("meta"), _NoInitialisation():
        return Transformer(config)


class StoredWeights:
    """A folder's weights in the type that they were stored in, either memory-mapped or read whole."""

    def __init__(self, folder: Path, family: Family, config: TransformerConfig, *, is_mapped: bool = True) -> None:
        files = weight_files(folder)
        self._where = str(files[0]) if len(files) == 1 else f"{files[0]} (with the other shards)"
        self._family, self._config, self._names = family, config, family.stored_names(config)
        by_file = (read_tensors(file, is_mapped=is_mapped) for file in files)
        self._stored = {name: tensor for tensors in by_file for name, tensor in tensors.items()}
        self.by_name = {name: self._find(name, blank) for name, blank in skeleton(config).state_dict().items()}

    def stream(self) -> Self:
        """Keep these weights from staying in memory once `row_blocks` has read them. They must not be changed."""
        allow_page_release(self._stored.values())
        return self

    def build_model(self, device: torch.device | str | None) -> Transformer:
        """Build the readable model in fp32."""
        distinct = {id(tensor): tensor for tensor in self.by_name.values()}
        converted = {key: tensor.to(device, torch.float32) for key, tensor in distinct.items()}
        return self._assemble({name: converted[id(tensor)] for name, tensor in self.by_name.items()})

    def map_model(self) -> Transformer:
        """Build the readable model with its matrices as they are stored, and only its small tensors in fp32."""
        weights = dict(self.stream().by_name)
        for name, tensor in weights.items():
            if tensor.dim() == 1 or name.endswith(".table"):
                weights[name] = join_rows([tensor], torch.float32)
        return self._assemble(weights)

    def check(self) -> tuple[TransformerConfig, list[str]]:
        """Reject weights that would load silently but be wrong.

        Returns the config, without ties that do not hold, and the names of the stored tensors that a tie overrules.
        """
        self._refuse_unused_layers()
        self._refuse_non_numbers()
        source, target, output = tables = [self.by_name[name] for name in TABLES]
        heads = sorted(self._stored.keys() & self._names["output.weight"])
        ignored = [alias for alias in heads if not any(_same(self._stored[alias], table) for table in tables)]
        is_shared = self._config.share_embeddings and _same(source, target)
        is_tied = self._config.tie_output and _same(target, output)
        return replace(self._config, share_embeddings=is_shared, tie_output=is_tied), ignored

    def _assemble(self, weights: dict[str, Tensor]) -> Transformer:
        model = skeleton(self._config)
        model.load_state_dict(weights, assign=True)
        model.tie_weights()
        return model.eval()

    def _find(self, name: str, blank: Tensor) -> Tensor:
        module, _, leaf = name.rpartition(".")
        aliases = self._names[name] if name in self._names else [f"{alias}.{leaf}" for alias in self._names[module]]
        alias = next((alias for alias in aliases if alias in self._stored), None)
        if alias is None:
            if name == "output.bias":
                return torch.zeros(blank.shape)
            if not blank.is_meta:  # a table that is computed, not learned
                return blank
            raise CheckpointError(
                f"{self._where} lacks the tensor {aliases[0]}, which config.json calls for. {RESTORE}"
            )
        tensor = self._stored[alias].flatten() if name == "output.bias" else self._stored[alias]
        if tensor.shape != blank.shape or not tensor.is_floating_point():
            raise CheckpointError(
                f"{self._where}: {alias} is {tensor.dtype} of shape {tuple(tensor.shape)}, but config.json calls for "
                f"floats of shape {tuple(blank.shape)}. Use unquantised weights, from the same model as config.json."
            )
        return tensor

    def _refuse_unused_layers(self) -> None:
        config = self._config
        deeper = replace(config, encoder_layers=config.encoder_layers + 1, decoder_layers=config.decoder_layers + 1)
        for name, aliases in self._family.stored_names(deeper).items():
            if name not in self._names and f"{aliases[0]}.weight" in self._stored:
                raise CheckpointError(
                    f"{self._where} holds {aliases[0]}, but config.json has fewer layers. {SAME_MODEL}"
                )

    def _refuse_non_numbers(self) -> None:
        """Reject NaN and infinity. Rounding to int8 would hide them, and the model would write nonsense."""
        first_names = {id(tensor): name for name, tensor in reversed(self.by_name.items())}  # tied ones are read once
        for name in first_names.values():
            extremes = torch.tensor([list(block.aminmax()) for _, block in row_blocks(self.by_name[name])])
            low, high = extremes.aminmax()
            # An output bias of minus infinity is one way to ban a token.
            if not (high.isfinite() and (low.isfinite() or name == "output.bias")):
                raise CheckpointError(f"{self._where}: {name} holds NaN or infinite values. {RESTORE}")


def read_tensors(path: Path, *, is_mapped: bool = True) -> dict[str, Tensor]:
    """Read a file of weights. If it `is_mapped`, its pages are read only when they are used."""
    try:
        with path.open("rb") as file:
            if file.read(23) == b"version https://git-lfs":
                raise CheckpointError(
                    f"{path} is a Git LFS pointer, not the weights. Run `git lfs pull` in its folder."
                )
        if path.suffix == ".safetensors":
            return load_file(path) if is_mapped else load_file(path, backend="pread")
        # weights_only builds tensors and nothing else. Files from before torch 1.6 are not zips and cannot be mapped.
        tensors = torch.load(path, map_location="cpu", weights_only=True, mmap=is_mapped and zipfile.is_zipfile(path))
    except CheckpointError:
        raise
    except pickle.UnpicklingError as error:
        raise damaged(path, "it is damaged, or holds objects other than tensors, which could run code") from error
    except Exception as error:  # both readers raise many kinds on a damaged file
        raise damaged(path, str(error) or "it ends too early") from error
    if not isinstance(tensors, dict) or not all(isinstance(tensor, Tensor) for tensor in tensors.values()):
        raise damaged(path, "it is not a dictionary of tensors")
    return tensors


def _same(first: Tensor, second: Tensor) -> bool:
    if first.data_ptr() == second.data_ptr():
        return True
    blocks = zip(row_blocks(first), row_blocks(second), strict=True)
    return first.shape == second.shape and all(torch.equal(one, other) for (_, one), (_, other) in blocks)
