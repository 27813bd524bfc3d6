"""T5 v1.0, v1.1, Flan and MADLAD-400: relative positions, RMS norm before each sub-layer, and no biases."""

import re
from pathlib import Path

from dragoman_model.checkpoint.family import Family, StoredNames, read_token_id
from dragoman_model.checkpoint.files import MAX_LAYERS, MAX_VOCABULARY, SAME_MODEL, JsonFile, read_sentencepiece
from dragoman_model.checkpoint.madlad import LANGUAGE_TAG, MadladVocabulary
from dragoman_model.checkpoint.tokenizer import Direction, DirectionSet, Tokenizer, Vocabulary
from dragoman_model.config import Activation, TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens

FEED_FORWARDS: dict[str, tuple[Activation, bool]] = {  # the activation, and whether it is gated
    "relu": ("relu", False),
    "gelu": ("gelu", False),
    "gated-gelu": ("gelu_tanh", True),
    "gated-relu": ("relu", True),
    "gated-silu": ("silu", True),
}
TRANSLATION_TASK = re.compile(r"translation_(.+)_to_(.+)")


def read_config(file: JsonFile) -> TransformerConfig:
    activation, gated = file.choice("feed_forward_proj", FEED_FORWARDS, "relu")
    # transformers 5 always writes tie_word_embeddings as true, and keeps its old meaning in scale_decoder_outputs.
    tied = file.get("tie_word_embeddings", bool, True)
    scaled = file.get("scale_decoder_outputs", bool, tied)
    return TransformerConfig(
        source_vocab_size=file.size("vocab_size", highest=MAX_VOCABULARY),
        target_vocab_size=file.size("vocab_size", highest=MAX_VOCABULARY),
        d_model=file.size("d_model"),
        heads=file.size("num_heads"),
        head_dim=file.size("d_kv"),
        encoder_layers=file.size("num_layers", highest=MAX_LAYERS),
        decoder_layers=file.size("num_decoder_layers", file.size("num_layers", highest=MAX_LAYERS), MAX_LAYERS),
        encoder_d_ff=file.size("d_ff"),
        decoder_d_ff=file.size("d_ff"),
        dropout=file.fraction("dropout_rate", 0.1),
        positions="relative",
        relative_buckets=file.size("relative_attention_num_buckets", 32),
        relative_max_distance=file.size("relative_attention_max_distance", 128),
        norm="rms",
        norm_first=True,
        norm_eps=file.fraction("layer_norm_epsilon", 1e-6),
        activation=activation,
        gated=gated,
        linear_bias=False,
        scale_embedding=False,
        scale_attention=False,
        scale_output=scaled,
        tie_output=tied,
    )


def stored_names(config: TransformerConfig) -> StoredNames:
    encoder, decoder, head = "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"
    shared = ("shared.weight", encoder, decoder)
    names = {
        "encoder.embedding.weight": (encoder, *shared, *((head,) if config.scale_output else ())),
        "decoder.embedding.weight": (decoder, *shared, *((head,) if config.scale_output else ())),
        "output.weight": (head, *(shared if config.tie_output else ())),
    }
    stacks = (
        ("encoder", config.encoder_layers, [("self", "SelfAttention")]),
        ("decoder", config.decoder_layers, [("self", "SelfAttention"), ("cross", "EncDecAttention")]),
    )
    for stack, layers, attentions in stacks:
        names[f"{stack}.final_norm"] = (f"{stack}.final_layer_norm",)
        # Only the first block has the table; the others reuse it.
        names[f"{stack}.relative_bias.table"] = (
            f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
        )
        for index in range(layers):
            ours, block = f"{stack}.layers.{index}", f"{stack}.block.{index}.layer"
            for place, (kind, attention) in enumerate(attentions):
                names[f"{ours}.{kind}_residual.norm"] = (f"{block}.{place}.layer_norm",)
                for part in ("query", "key", "value", "output"):
                    names[f"{ours}.{kind}_attention.{part}"] = (f"{block}.{place}.{attention}.{part[0]}",)
            last = f"{block}.{len(attentions)}"
            names[f"{ours}.feed_forward_residual.norm"] = (f"{last}.layer_norm",)
            for part, short in (("expand", "wi_0" if config.gated else "wi"), ("gate", "wi_1"), ("contract", "wo")):
                names[f"{ours}.feed_forward.{part}"] = (f"{last}.DenseReluDense.{short}",)
    return names


def read_tokenizer(config_file: JsonFile, config: TransformerConfig) -> Tokenizer:
    cutter = read_sentencepiece(config_file.path.with_name("spiece.model"))
    pieces, size = cutter.get_piece_size(), config.target_vocab_size
    if pieces > size:
        raise config_file.error(f'"vocab_size" is {size}, but spiece.model has {pieces} pieces. {SAME_MODEL}')
    ids = {piece: token for token, piece in enumerate(cutter.id_to_piece(list(range(pieces))))}
    if any(map(LANGUAGE_TAG.fullmatch, ids)):
        return _madlad_tokenizer(config_file, MadladVocabulary(cutter, ids), size)
    vocabulary = Vocabulary(cutter, ids, cutter.unk_id())
    pad = read_token_id(config_file, "pad_token_id", size, 0)
    special = SpecialTokens(
        start=read_token_id(config_file, "decoder_start_token_id", size, pad),
        end=read_token_id(config_file, "eos_token_id", size, 1),
        banned=(pad, *range(pieces, size)),  # the rows past the pieces are pre-training's sentinels, and filler
    )
    directions = []
    for task, parameters in config_file.get("task_specific_params", dict, {}).items():
        if pair := TRANSLATION_TASK.fullmatch(task):
            prefix = parameters.get("prefix", "") if isinstance(parameters, dict) else None
            if not isinstance(prefix, str):
                raise config_file.error(f'"{task}" must be an object whose "prefix" is a string. Correct it.')
            directions.append(Direction(pair[1], pair[2], tuple(vocabulary.encode(prefix))))
    return Tokenizer(vocabulary, vocabulary, special.end, special, tuple(map(DirectionSet.of, directions)))


def _madlad_tokenizer(config_file: JsonFile, vocabulary: MadladVocabulary, size: int) -> Tokenizer:
    end = read_token_id(config_file, "eos_token_id", size, vocabulary.controls.get("</s>"))
    special = SpecialTokens(
        start=read_token_id(config_file, "decoder_start_token_id", size, 0),  # not padding, unlike in other T5 models
        end=end,
        banned=tuple(sorted(set(range(size)) - {*vocabulary.ids.values(), end})),  # padding, the tags and filler rows
    )
    return Tokenizer(vocabulary, vocabulary, end, special, (vocabulary.directions(),))


def tokenizer_files(folder: Path) -> tuple[str, ...]:
    return ("spiece.model",)


T5 = Family(
    name="t5",
    tokenizer_files=tokenizer_files,
    read_config=read_config,
    read_tokenizer=read_tokenizer,
    stored_names=stored_names,
    languages_hint=(
        'Add to its config.json, for example, "task_specific_params": '
        '{"translation_en_to_de": {"prefix": "translate English to German: "}}.'
    ),
    overflows_fp16=True,
)
