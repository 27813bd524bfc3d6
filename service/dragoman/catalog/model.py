"""One model between two languages, and what it can read and write. A pivot has two legs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch

from dragoman.text.alphabet import Alphabet
from dragoman.text.t5_prompts import commands
from dragoman.text.protected import Kept, among, blanked
from dragoman.text.unknown_tokens import Speller
from dragoman_model.alignment.heads import HeadSearch
from dragoman_model.checkpoint import Checkpoint, Direction, Tokenizer
from dragoman_model.transformer import Transformer


@dataclass(frozen=True, eq=False)
class OpenModel:
    """All of a model that requests use outside the engine."""

    name: str
    checkpoint: Checkpoint
    device: torch.device

    @cached_property
    def readable(self) -> Transformer:
        """The model that yields attention maps. It costs no memory until they are asked for."""
        return self.checkpoint.build_model(self.device)

    @cached_property
    def head_search(self) -> HeadSearch:
        return HeadSearch(lambda: self.readable, self.checkpoint.tokenizer)


@dataclass(frozen=True, eq=False)
class Leg:
    model: OpenModel
    source: str
    target: str
    direction: Direction
    alphabet: Alphabet
    speller: Speller

    @classmethod
    def of(cls, model: OpenModel, source: str, target: str, direction: Direction) -> Self:
        """Reads a word list, so it takes a moment."""
        read, written = model.checkpoint.tokenizer.source.reading, model.checkpoint.tokenizer.target.reading
        speller = Speller(target, can_write=lambda letter: written(letter) is not None)
        return cls(model, source, target, direction, Alphabet(read, written, source), speller)

    @property
    def tokenizer(self) -> Tokenizer:
        return self.model.checkpoint.tokenizer

    @property
    def max_length(self) -> int:
        return self.model.checkpoint.config.max_length

    def with_own_spans(self, text: str, kept: list[Kept]) -> list[Kept]:
        """`kept`, and what else must go round this model."""
        if len(self.direction.prefix) > 1:  # a prefix in words, which a text could imitate; a tag is one token
            kept = among(kept, commands(blanked(text, kept)))
        return among(kept, self.alphabet.uncarried(blanked(text, kept)))
