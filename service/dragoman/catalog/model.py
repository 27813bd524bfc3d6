"""One model between two languages, and what it can read and write. A pivot has two legs."""

import threading
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import torch

from dragoman import schemas
from dragoman.settings import Settings
from dragoman.text.alphabet import Alphabet
from dragoman.text.protected import ProtectedSpan, among, blanked
from dragoman.text.t5_prompts import commands
from dragoman.text.unknown_tokens import UnknownTokenRepairer
from dragoman_model.alignment.heads import HeadSearch
from dragoman_model.backends.runtime import Blueprint, prepare
from dragoman_model.checkpoint import Checkpoint, Direction, Tokenizer
from dragoman_model.transformer import Transformer

LanguagePair = tuple[str, str]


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
class PairModel:
    model: OpenModel
    source: str
    target: str
    direction: Direction
    alphabet: Alphabet
    speller: UnknownTokenRepairer

    @classmethod
    def of(cls, model: OpenModel, source: str, target: str, direction: Direction) -> Self:
        """Reads a word list, so it takes a moment."""
        read, written = model.checkpoint.tokenizer.source.reading, model.checkpoint.tokenizer.target.reading
        speller = UnknownTokenRepairer(target, can_write=lambda letter: written(letter) is not None)
        return cls(model, source, target, direction, Alphabet(read, written, source), speller)

    @property
    def tokenizer(self) -> Tokenizer:
        return self.model.checkpoint.tokenizer

    @property
    def max_length(self) -> int:
        return self.model.checkpoint.config.max_length

    def with_own_spans(self, text: str, kept: list[ProtectedSpan]) -> list[ProtectedSpan]:
        """`kept`, and what else must go round this model."""
        if len(self.direction.prefix) > 1:  # a prefix in words, which a text could imitate; a tag is one token
            kept = among(kept, commands(blanked(text, kept)))
        return among(kept, self.alphabet.uncarried(blanked(text, kept)))


class ServedModel:
    def __init__(
        self,
        name: str,
        revision: str | None,
        checkpoint: Checkpoint,
        directions: dict[LanguagePair, Direction],
        device: torch.device,
        settings: Settings,
    ) -> None:
        self.name, self.revision, self.directions = name, revision, directions
        self.config, self._family, self._card = checkpoint.config, checkpoint.family.name, checkpoint.card
        blueprint = replace(Blueprint.of(checkpoint, name), build=lambda: self.open().checkpoint.build_model())
        self.runtime = prepare(blueprint, device, settings.precision, settings.gpu_backend)
        self._reopen = checkpoint.reopener()
        self._open: OpenModel | None = OpenModel(name, checkpoint, device)
        self._legs: dict[LanguagePair, PairModel] = {}
        self._opening = threading.RLock()

    def open(self) -> OpenModel:
        """Reads its files, if it was closed."""
        with self._opening:
            self._open = self._open or OpenModel(self.name, self._reopen(), self.runtime.device)
            return self._open

    def close(self) -> None:
        """Requests in flight keep what they hold."""
        with self._opening:
            self._open, self._legs = None, {}
            self.runtime.release()

    def cached_pair_model(self, pair: LanguagePair) -> PairModel | None:
        return self._legs.get(pair)

    def pair_model(self, pair: LanguagePair) -> PairModel:
        """Blocks, unless it is ready."""
        with self._opening:
            if pair not in self._legs:
                self._legs[pair] = PairModel.of(self.open(), *pair, self.directions[pair])
            return self._legs[pair]

    def describe(self, *, loaded: bool) -> schemas.Model:
        shape = {name: getattr(self.config, name, None) for name in schemas.Architecture.model_fields}
        return schemas.Model(
            name=self.name,
            pairs=[schemas.Pair(source=source, target=target) for source, target in self.directions],
            architecture=schemas.Architecture.model_validate(shape | {"family": self._family}),
            revision=self.revision,
            device=str(self.runtime.device),
            precision=self.runtime.precision,
            backend=self.runtime.ladder.rung.name,
            fallbacks=[schemas.Fallback(**asdict(fallback)) for fallback in self.runtime.ladder.fallbacks],
            loaded=loaded,
            licence=self._card.licence,
            note=self._card.note,
        )
