"""Teach a trained model to accept spellings that it was not trained on: `python -m recipes.reading MODEL`.

The spellings become rules of the source's SentencePiece normaliser. So they work in any tool that loads the model,
preserve offsets into the caller's text, and need no new pieces in the vocabulary.
"""

import json
import re
from functools import cache
from pathlib import Path

import typer
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec

from dragoman_model.training.vocabulary import WHITE_SPACE, normaliser
from recipes.chinese import simplified

ENGLISH_RULES = dict(zip("‘’“”", "''\"\"", strict=True))  # phones type these, and Tatoeba has few


@cache
def chinese_rules() -> dict[str, str]:
    """Map Traditional characters to Simplified. Rules have no context, so 著 is always 着; the model tells which."""
    found = {character: simplified(character) for character in map(chr, range(0x3400, 0xA000))}
    found |= dict(zip("著「」『』,?!", "着“”‘’，？！", strict=True))
    found = {old: found.get(new, new) for old, new in found.items()}  # a few take two steps
    return {"甚麼": "什么", "甚么": "什么"} | {old: new for old, new in found.items() if old != new}


def as_read(chinese: str) -> str:
    """Apply the rules to training text, so that the model learns from what its tokenizer will give it."""
    return re.sub("甚[麼么]|.", lambda found: chinese_rules().get(found[0], found[0]), chinese)


def teach(model: Path) -> None:
    """Rewrites source.spm and tokenizer_config.json in the folder MODEL, whose source is English or Chinese."""
    settings = json.loads((model / "tokenizer_config.json").read_text())
    if settings["source_lang"] == "en":
        rules = ENGLISH_RULES
    else:
        rules, settings["source_lang"] = chinese_rules(), "zh+zh-Hant"
    cutter = ModelProto.FromString((model / "source.spm").read_bytes())
    compiled = NormalizerSpec.FromString(normaliser(WHITE_SPACE | rules).serialized_normalizer_spec())
    cutter.normalizer_spec.precompiled_charsmap = compiled.precompiled_charsmap
    for folder in filter(Path.is_dir, (model, model / "training/template")):  # a later export copies the template
        (folder / "source.spm").write_bytes(cutter.SerializeToString())
        (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2))


if __name__ == "__main__":
    typer.run(teach)
