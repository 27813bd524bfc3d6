"""M2M-100, SMaLL-100 and NLLB-200: one network with norms before its sub-layers, and three ways to name languages.

| Model     | The source begins with | The target is forced to begin with |
| M2M-100   | the source's tag       | the target's tag                   |
| SMaLL-100 | the target's tag       | nothing                            |
| NLLB-200  | the source's tag       | the target's tag                   |
"""

import re
from dataclasses import replace
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from dragoman_model.checkpoint import bart_layout
from dragoman_model.checkpoint.family import Family, StoredNames, read_token_id, read_token_table
from dragoman_model.checkpoint.files import SAME_MODEL, JsonFile, damaged, read_sentencepiece
from dragoman_model.checkpoint.tokenizer import Direction, DirectionSet, Tokenizer, Vocabulary
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens

Ids = dict[str, int]

# No file of M2M-100 gives the ids of its tags. They follow the ids of vocab.json, in this order.
LANGUAGE_LISTS = {
    "m2m100": (
        "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu "
        "hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt "
        "ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu"
    ),
    "wmt21": "en ha is ja cs ru zh de",
}
NLLB_TAG = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
FAIRSEQ_IDS = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3}
SMALL_100_CODE = "tokenization_small100.py"  # only its presence matters: it is never read or run
SMALL_100_LAYERS = (12, 3)  # of the encoder and the decoder


def read_config(file: JsonFile) -> TransformerConfig:
    return replace(
        bart_layout.read_shape(file),
        positions="sinusoidal_fairseq",
        norm_first=True,
        activation=file.choice("activation_function", bart_layout.ACTIVATIONS, "relu"),
        scale_embedding=file.get("scale_embedding", bool, True),
    )


def stored_names(config: TransformerConfig) -> StoredNames:
    names = bart_layout.stored_names(config)
    for stack in ("encoder", "decoder"):
        names[f"{stack}.final_norm"] = (f"model.{stack}.layer_norm",)
        names[f"{stack}.positions.table"] = ()  # always computed: a stored copy has two more rows at its start
    return names


def tokenizer_files(folder: Path) -> tuple[str, ...]:
    return ("tokenizer_config.json", "sentencepiece.bpe.model", "tokenizer.json" if _is_nllb(folder) else "vocab.json")


def read_tokenizer(config_file: JsonFile, config: TransformerConfig) -> Tokenizer:
    folder, size = config_file.path.parent, config.target_vocab_size
    settings = JsonFile(folder / "tokenizer_config.json")
    cutter, is_nllb = read_sentencepiece(folder / "sentencepiece.bpe.model"), _is_nllb(folder)
    table, tags = _read_nllb_ids(settings, cutter) if is_nllb else _read_m2m_100_ids(settings, size)
    if (needed := 1 + max([*table.values(), *tags.values()])) > size:
        raise config_file.error(f'"vocab_size" is {size}, but the tokenizer has {needed} tokens. {SAME_MODEL}')
    controls: Ids = {piece: table.pop(piece) for piece in ("<s>", "<pad>", "</s>") if piece in table}
    controls |= {code if is_nllb else f"__{code}__": token for code, token in tags.items()}
    vocabulary = Vocabulary(cutter, table, table["<unk>"], controls)
    end = read_token_id(config_file, "eos_token_id", size, controls["</s>"])
    special = SpecialTokens(
        start=read_token_id(config_file, "decoder_start_token_id", size, end),
        end=end,
        banned=tuple(sorted(set(range(size)) - {*table.values(), end})),  # <s>, padding, the tags and filler rows
    )
    names_only_target = not is_nllb and _is_small_100(settings, config)

    def make_direction(source: str, target: str) -> Direction:
        if names_only_target:
            return Direction(source, target, (tags[target],))
        return Direction(source, target, (tags[source],), target_prefix=(tags[target],))

    directions = DirectionSet(list(tags), list(tags), make_direction)
    return Tokenizer(vocabulary, vocabulary, controls["</s>"], special, (directions,))


def _is_nllb(folder: Path) -> bool:
    named = JsonFile(folder / "tokenizer_config.json", optional=True).get("tokenizer_class", str, "")
    if named.startswith(("Nllb", "M2M100", "SMALL100")):
        return named.startswith("Nllb")
    return (folder / "tokenizer.json").is_file() and not (folder / "vocab.json").is_file()


def _is_small_100(settings: JsonFile, config: TransformerConfig) -> bool:
    """Recognise SMaLL-100, whose `tokenizer_config.json` on the hub names M2M-100's tokenizer class.

    Its repository holds its own class as a Python file, and a copy saved through that class names it. transformers
    downloads the model without that file, and then only the shallow decoder tells it from M2M-100.
    """
    return (
        settings.get("tokenizer_class", str, "") == "SMALL100Tokenizer"
        or settings.path.with_name(SMALL_100_CODE).is_file()
        or (config.encoder_layers, config.decoder_layers) == SMALL_100_LAYERS
    )


def _read_m2m_100_ids(settings: JsonFile, size: int) -> tuple[Ids, Ids]:
    """Return the id of each piece, and the id of each language's tag by its code."""
    table = read_token_table(settings.path.with_name("vocab.json"), size)
    codes = settings.choice("language_codes", LANGUAGE_LISTS, "m2m100").split()
    return table, {code: len(table) + place for place, code in enumerate(codes)}


def _read_nllb_ids(settings: JsonFile, cutter: SentencePieceProcessor) -> tuple[Ids, Ids]:
    """Return the same for NLLB. fairseq has four special tokens where SentencePiece has three, so ids move up by 1."""
    if settings.get("legacy_behaviour", bool, False):
        raise settings.error(
            '"legacy_behaviour" puts the source\'s language last, which is not supported. '
            "Set it to false, unless the model was fine-tuned that way."
        )
    pieces = cutter.id_to_piece(list(range(len(cutter))))
    table = {piece: index + 1 for index, piece in enumerate(pieces)} | FAIRSEQ_IDS
    file = JsonFile(settings.path.with_name("tokenizer.json"))
    try:
        added = file.get("added_tokens", list)
        tags = {token["content"]: int(token["id"]) for token in added if NLLB_TAG.fullmatch(token["content"])}
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged(file.path, 'each of its "added_tokens" must have a "content" and an "id"') from error
    if tags and min(tags.values()) <= len(pieces):
        raise file.error(f"a language has the id of a piece of sentencepiece.bpe.model. {SAME_MODEL}")
    return table, tags


M2M_100 = Family(
    name="m2m_100",
    tokenizer_files=tokenizer_files,
    read_config=read_config,
    read_tokenizer=read_tokenizer,
    stored_names=stored_names,
    languages_hint='NLLB lists its languages, such as "deu_Latn", under "added_tokens" in its tokenizer.json.',
    overflows_fp16=True,  # transformers clamps the encoder's activations to keep them finite
)
