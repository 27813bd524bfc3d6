"""Marian (OPUS-MT): the paper's model, except for the layout of its positions, its activation and an output bias."""

import re
from dataclasses import replace
from pathlib import Path

from dragoman_model.checkpoint import bart_layout
from dragoman_model.checkpoint.family import Family, StoredNames, read_token_id, read_token_table
from dragoman_model.checkpoint.files import MAX_VOCABULARY, JsonFile, read_sentencepiece
from dragoman_model.checkpoint.tokenizer import Direction, DirectionSet, Tokenizer, Vocabulary
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens

LEARNED_POSITIONS = "learned_positions"  # a key of our own in config.json: Marian has only sinusoids
LANGUAGE_TAG = re.compile(r">>(\w+)<<")


def read_config(file: JsonFile) -> TransformerConfig:
    shape, shared = bart_layout.read_shape(file), file.get("share_encoder_decoder_embeddings", bool, True)
    vocab_size = shape.source_vocab_size
    return replace(
        shape,
        target_vocab_size=vocab_size if shared else file.size("decoder_vocab_size", vocab_size, MAX_VOCABULARY),
        positions="learned" if file.get(LEARNED_POSITIONS, bool, False) else "sinusoidal_halves",
        activation=file.choice("activation_function", bart_layout.ACTIVATIONS, "gelu"),
        output_bias=True,
        scale_embedding=file.get("scale_embedding", bool, False),
        share_embeddings=shared,
    )


def stored_names(config: TransformerConfig) -> StoredNames:
    names = bart_layout.stored_names(config)
    names["output.bias"] = ("final_logits_bias",)
    for stack in ("encoder", "decoder"):
        names[f"{stack}.positions.table"] = (f"model.{stack}.embed_positions.weight",)
    return names


def tokenizer_files(folder: Path) -> tuple[str, ...]:
    separate = JsonFile(folder / "tokenizer_config.json", optional=True).get("separate_vocabs", bool, False)
    return ("tokenizer_config.json", "source.spm", "target.spm", "vocab.json", *(["target_vocab.json"] * separate))


def read_tokenizer(config_file: JsonFile, config: TransformerConfig) -> Tokenizer:
    folder, size = config_file.path.parent, config.target_vocab_size
    settings = JsonFile(folder / "tokenizer_config.json")
    target_table = "target_vocab.json" if settings.get("separate_vocabs", bool, False) else "vocab.json"
    source = _read_vocabulary(folder / "source.spm", folder / "vocab.json", config.source_vocab_size)
    target = _read_vocabulary(folder / "target.spm", folder / target_table, size)
    pad = read_token_id(config_file, "pad_token_id", config.source_vocab_size)
    # The model gives padding a high score. It must go before the softmax, or it takes probability from real tokens.
    banned = {target.ids.get("<pad>", pad), *(set(range(size)) - target.pieces.keys())}
    special = SpecialTokens(
        start=read_token_id(config_file, "decoder_start_token_id", size, pad),
        end=read_token_id(config_file, "eos_token_id", size),
        banned=tuple(sorted(token for token in banned if token < size)),
    )
    return Tokenizer(source, target, source.ids["</s>"], special, (_directions(settings, source),))


def _read_vocabulary(cutter_path: Path, table_path: Path, size: int) -> Vocabulary:
    """Read one side's vocabulary. Token ids come from the JSON table; SentencePiece's own ids are unrelated."""
    table = read_token_table(table_path, size)
    return Vocabulary(read_sentencepiece(cutter_path), table, table["<unk>"])


def _directions(settings: JsonFile, source: Vocabulary) -> DirectionSet:
    """List the language pairs. A model with several targets picks one by a leading tag, such as `>>fra<<`."""
    tagged: dict[str, tuple[int, ...]]
    tagged = {tag[1]: (token,) for piece, token in source.ids.items() if (tag := LANGUAGE_TAG.fullmatch(piece))}
    targets = tagged or {settings.get("target_lang", str, ""): ()}
    sources = settings.get("source_lang", str, "").split("+")
    return DirectionSet(sources, list(targets), lambda source, target: Direction(source, target, targets[target]))


MARIAN = Family(
    name="marian",
    tokenizer_files=tokenizer_files,
    read_config=read_config,
    read_tokenizer=read_tokenizer,
    stored_names=stored_names,
    languages_hint=(
        'Set "source_lang" and "target_lang" in its tokenizer_config.json to codes such as "en" and "de". '
        'For a group of sources, list its languages there ("fr+it"), or under "language:" in its README.md.'
    ),
)
