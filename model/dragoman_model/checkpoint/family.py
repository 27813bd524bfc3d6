"""What the loader needs to know about a family of checkpoints, such as Marian or T5."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from dragoman_model.checkpoint.files import SAME_MODEL, JsonFile
from dragoman_model.checkpoint.tokenizer import Tokenizer
from dragoman_model.config import TransformerConfig

StoredNames = Mapping[str, tuple[str, ...]]
"""For each weight or module of `Transformer`, the names it may be stored under, in order of preference."""


@dataclass(frozen=True)
class Family:
    name: str
    tokenizer_files: Callable[[Path], tuple[str, ...]]
    read_config: Callable[[JsonFile], TransformerConfig]
    read_tokenizer: Callable[[JsonFile, TransformerConfig], Tokenizer]
    stored_names: Callable[[TransformerConfig], StoredNames]
    languages_hint: str  # where a checkpoint of this family names its languages
    overflows_fp16: bool = False  # its activations may pass the largest number of fp16


def read_token_id(config_file: JsonFile, key: str, vocab_size: int, default: int | None = None) -> int:
    """A special token's id: from `generation_config.json`, or else from `config.json`."""
    generation = JsonFile(config_file.path.with_name("generation_config.json"), optional=True)
    file = generation if generation.values.get(key) is not None else config_file
    listed = file.values.get(key)
    if isinstance(listed, list) and len(listed) == 1:  # transformers' trainer saves the end token as a list
        file.values[key] = listed[0]
    token = file.get(key, int, default)
    if not 0 <= token < vocab_size:
        raise file.error(f'"{key}" is {token}, but the vocabulary has {vocab_size} tokens. Correct it.')
    return token


def read_token_table(path: Path, vocab_size: int) -> dict[str, int]:
    """Read a JSON table of each piece's id, such as `vocab.json`. It must have the end token and the unknown token."""
    table = JsonFile(path)
    for piece, token in table.values.items():
        if type(token) is not int or not 0 <= token < vocab_size:
            raise table.error(
                f"{piece!r} has the id {token!r:.60}, but config.json has {vocab_size} tokens. {SAME_MODEL}"
            )
    for piece in ("</s>", "<unk>"):
        table.get(piece, int)
    return table.values
