"""Marian (OPUS-MT): the paper's model, except for the layout of its positions, its activation and an output bias."""

import re
from pathlib import Path

from dragoman_model.checkpoint.family import Family, StoredNames, read_token_id
from dragoman_model.checkpoint.files import SAME_MODEL, JsonFile, read_sentencepiece
from dragoman_model.checkpoint.tokenizer import Direction, DirectionSet, Tokenizer, Vocabulary
from dragoman_model.config import Activation, TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens

ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "swish": "silu",
    "silu": "silu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
}
LEARNED_POSITIONS = "learned_positions"  # a key of our own in config.json: Marian has only sinusoids
LANGUAGE_TAG = re.compile(r">>(\w+)<<")


def read_config(file: JsonFile) -> TransformerConfig:
    d_model, heads = file.size("d_model"), file.size("encoder_attention_heads")
    if file.size("decoder_attention_heads") != heads or d_model % heads or d_model % 2:
        raise file.error(
            '"encoder_attention_heads" and "decoder_attention_heads" must be equal and divide an even "d_model". '
            "Use a model of that shape."
        )
    shared = file.get("share_encoder_decoder_embeddings", bool, True)
    vocab_size = file.size("vocab_size")
    return TransformerConfig(
        source_vocab_size=vocab_size,
        target_vocab_size=vocab_size if shared else file.size("decoder_vocab_size", vocab_size),
        d_model=d_model,
        heads=heads,
        head_dim=d_model // heads,
        encoder_layers=file.size("encoder_layers"),
        decoder_layers=file.size("decoder_layers"),
        encoder_d_ff=file.size("encoder_ffn_dim"),
        decoder_d_ff=file.size("decoder_ffn_dim"),
        dropout=file.fraction("dropout", 0.1),
        max_length=file.size("max_position_embeddings", 1024),
        positions="learned" if file.get(LEARNED_POSITIONS, bool, False) else "sinusoidal_halves",
        activation=file.choice("activation_function", ACTIVATIONS, "gelu"),
        output_bias=True,
        scale_embedding=file.get("scale_embedding", bool, False),
        share_embeddings=shared,
        tie_output=file.get("tie_word_embeddings", bool, True),
    )


def stored_names(config: TransformerConfig) -> StoredNames:
    encoder, decoder, head = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight", "lm_head.weight"
    # A tied head comes last. Some conversions stored a wrong one beside the right embeddings.
    tied = (head,) if config.tie_output else ()
    source = (encoder, "model.shared.weight", *((decoder, *tied) if config.share_embeddings else ()))
    target = (decoder, "model.shared.weight", *((encoder,) if config.share_embeddings else ()), *tied)
    names = {
        "encoder.embedding.weight": source,
        "decoder.embedding.weight": target,
        "output.weight": target if tied else (head,),
        "output.bias": ("final_logits_bias",),
    }
    for stack, layers in (("encoder", config.encoder_layers), ("decoder", config.decoder_layers)):
        names[f"{stack}.positions.table"] = (f"model.{stack}.embed_positions.weight",)
        for index in range(layers):
            ours, theirs = f"{stack}.layers.{index}", f"model.{stack}.layers.{index}"
            names[f"{ours}.feed_forward.expand"] = (f"{theirs}.fc1",)
            names[f"{ours}.feed_forward.contract"] = (f"{theirs}.fc2",)
            names[f"{ours}.feed_forward_residual.norm"] = (f"{theirs}.final_layer_norm",)  # not a norm of the stack
            for kind, attention in (("self", "self_attn"), ("cross", "encoder_attn")):
                names[f"{ours}.{kind}_residual.norm"] = (f"{theirs}.{attention}_layer_norm",)
                for part, short in (("query", "q"), ("key", "k"), ("value", "v"), ("output", "out")):
                    names[f"{ours}.{kind}_attention.{part}"] = (f"{theirs}.{attention}.{short}_proj",)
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
    table = JsonFile(table_path)
    for piece, token in table.values.items():
        if type(token) is not int or not 0 <= token < size:
            raise table.error(f"{piece!r} has the id {token!r:.60}, but config.json has {size} tokens. {SAME_MODEL}")
    table.get("</s>", int)
    return Vocabulary(read_sentencepiece(cutter_path), table.values, table.get("<unk>", int))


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
