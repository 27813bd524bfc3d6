"""Read a checkpoint's files, with errors that name the file and say how to fix it."""

import json
from pathlib import Path
from typing import Any, TypeVar

from sentencepiece import SentencePieceProcessor

T = TypeVar("T")

WEIGHT_FILES = (  # in order of preference
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
RESTORE = "Copy the file again from where you got the model. For a hub model, run `dragoman pull --force NAME`."
SAME_MODEL = "Make sure that all the files come from the same model."
# The largest sizes that a config may name. They are far past any real model's, and keep a wrong one from taking
# minutes or gigabytes before its weights can show that it is wrong.
MAX_LAYERS, MAX_WIDTH, MAX_POSITIONS, MAX_VOCABULARY = 256, 2**17, 2**14, 2**21


class CheckpointError(Exception):
    """A checkpoint is missing, partial, damaged or of a kind that is not supported."""


def require(path: Path) -> Path:
    if not path.is_file():
        raise CheckpointError(f"{path} is missing. {RESTORE}")
    return path


def damaged(path: Path, cause: object) -> CheckpointError:
    first_line = str(cause).strip().partition("\n")[0]
    return CheckpointError(f"{path} cannot be read: {first_line.rstrip('.')}. {RESTORE}")


class JsonFile:
    """A JSON object whose values are checked as they are asked for."""

    def __init__(self, path: Path, *, optional: bool = False) -> None:
        self.path = path
        self.values: dict[str, Any] = {}
        if optional and not path.exists():
            return
        try:
            self.values = json.loads(require(path).read_bytes())  # from bytes, so that a BOM or UTF-16 is understood
        except (OSError, ValueError, RecursionError) as error:
            raise damaged(path, error) from error
        if not isinstance(self.values, dict):
            raise damaged(path, "it does not hold a JSON object")

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        """The value of `key`. Without a default, it is required."""
        value = self.values.get(key)
        if value is None:
            value = default
        if value is None:
            raise self.error(f'"{key}" is missing. Add it.')
        if type(value) is not kind and not (kind is float and type(value) is int):
            raise self.error(f'"{key}" is {value!r:.60}, but must be of type {kind.__name__}. Correct it.')
        return value  # type: ignore[return-value]

    def size(self, key: str, default: int | None = None, highest: int = MAX_WIDTH) -> int:
        value = self.get(key, int, default)
        if not 1 <= value <= highest:
            raise self.error(f'"{key}" is {value!r:.60}, but must be from 1 to {highest:,}. Correct it.')
        return value

    def fraction(self, key: str, default: float) -> float:
        value = self.get(key, float, default)
        if not 0 <= value < 1:
            raise self.error(f'"{key}" is {value}, but must be from 0 up to 1. Correct it.')
        return value

    def choice(self, key: str, choices: dict[str, T], default: str | None = None) -> T:
        value = self.get(key, str, default)
        if value not in choices:
            raise self.error(
                f'"{key}" is {value!r:.60}, which is not supported. Use a model with: {", ".join(choices)}.'
            )
        return choices[value]

    def error(self, problem: str) -> CheckpointError:
        return CheckpointError(f"{self.path}: {problem}")


def read_sentencepiece(path: Path) -> SentencePieceProcessor:
    try:
        pieces = SentencePieceProcessor()
        pieces.LoadFromSerializedProto(require(path).read_bytes())
    except (OSError, RuntimeError, ValueError) as error:
        raise damaged(path, "it is not a complete SentencePiece model") from error
    return pieces


def weight_files(folder: Path) -> list[Path]:
    """The one file that holds the weights, or the shards that its index lists."""
    path = next((folder / name for name in WEIGHT_FILES if (folder / name).is_file()), None)
    if path is None:
        raise CheckpointError(f"{folder / WEIGHT_FILES[0]} is missing, and so is pytorch_model.bin. {RESTORE}")
    return [require(folder / name) for name in shard_names(path)] if path.suffix == ".json" else [path]


def shard_names(index_path: Path) -> list[str]:
    names = JsonFile(index_path).get("weight_map", dict).values()
    if not names or any(not isinstance(name, str) or Path(name).name != name for name in names):
        raise damaged(index_path, "its shards must be files in the same folder")
    return sorted(set(names))
