"""A model that is on offer. It takes memory only while it is open, and far more while the engine has it loaded."""

import threading
from dataclasses import asdict, replace

import torch

from dragoman import schemas
from dragoman.catalog.model import Leg, OpenModel
from dragoman.settings import Settings
from dragoman_model.backends.runtime import Blueprint, prepare
from dragoman_model.checkpoint import Checkpoint, Direction

LanguagePair = tuple[str, str]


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
        self._legs: dict[LanguagePair, Leg] = {}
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

    def ready_leg(self, pair: LanguagePair) -> Leg | None:
        return self._legs.get(pair)

    def leg(self, pair: LanguagePair) -> Leg:
        """Blocks, unless it is ready."""
        with self._opening:
            if pair not in self._legs:
                self._legs[pair] = Leg.of(self.open(), *pair, self.directions[pair])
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
