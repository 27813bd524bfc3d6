"""Lets a model that learned Simplified Chinese read Traditional too: `python -m recipes.traditional MODEL`.

The conversion becomes rules of the source's SentencePiece normaliser. So it travels with the model into any tool, keeps
offsets into the caller's text, and takes no pieces of the vocabulary. The model must have learned from text that went
through the same rules, by `as_read`.
"""

import json
import re
from functools import cache
from pathlib import Path

import typer
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec

from dragoman_model.training.vocabulary import WHITE_SPACE, normaliser
from recipes.chinese import simplified


@cache
def rules() -> dict[str, str]:
    """They see no context, so 著 is always read as 着. The model learns from its neighbours which was meant."""
    found = {character: simplified(character) for character in map(chr, range(0x3400, 0xA000))}
    found |= dict(zip("著「」『』,?!", "着“”‘’，？！", strict=True))
    found = {old: found.get(new, new) for old, new in found.items()}  # a few take two steps
    return {"甚麼": "什么", "甚么": "什么"} | {old: new for old, new in found.items() if old != new}


def as_read(text: str) -> str:
    return re.sub("甚[麼么]|.", lambda found: rules().get(found[0], found[0]), text)


def teach(model: Path) -> None:
    """Rewrites source.spm and tokenizer_config.json in the folder MODEL."""
    cutter = ModelProto.FromString((model / "source.spm").read_bytes())
    compiled = NormalizerSpec.FromString(normaliser(WHITE_SPACE | rules()).serialized_normalizer_spec())
    cutter.normalizer_spec.precompiled_charsmap = compiled.precompiled_charsmap
    (model / "source.spm").write_bytes(cutter.SerializeToString())
    settings = model / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"source_lang": "zh+zh-Hant"}, indent=2))


if __name__ == "__main__":
    typer.run(teach)
