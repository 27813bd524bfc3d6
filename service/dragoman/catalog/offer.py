"""A model that requests may use, from the time when only its name is known."""

import logging
from dataclasses import asdict
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from dragoman import schemas
from dragoman.catalog.directions import find_direction
from dragoman.catalog.model import ServedModel
from dragoman.catalog.pairs import LanguagePair, PairSet, name_pair
from dragoman.catalog.records import record_download
from dragoman.catalog.self_test import Decode, run_self_test
from dragoman.catalog.stand_ins import find_facts
from dragoman.catalog.verdicts import read_verdict, write_verdict
from dragoman.errors import DragomanError
from dragoman.settings import Settings
from dragoman_model.backends.device import Device, UnsupportedRuntimeError
from dragoman_model.checkpoint import CheckpointError, load_checkpoint, locate
from dragoman_model.checkpoint.hub import DownloadError, Location, find_downloaded

logger = logging.getLogger(__name__)


class Role(Enum):
    """Who chose a model, which decides what its self-test means."""

    OPERATORS = auto()  # it is served even if it fails, with a warning in the log
    CATALOGUES = auto()  # it serves a direction only if it passes
    STAND_IN = auto()  # it takes no test, since it has been run and measured


class OfferState(NamedTuple):
    """What routing needs to know of a model, and what can change while the server runs."""

    is_downloaded: bool
    failure: str
    verdicts: dict[LanguagePair, str]


class Offer:
    """A model on offer. It is downloaded and opened when it is first needed, and `served` is None until then."""

    def __init__(self, name: str, reference: str, role: Role, settings: Settings, device: Device) -> None:
        self.name, self.role, self.facts = name, role, find_facts(name)
        self._reference, self._settings, self._device = reference, settings, device
        self.pairs = PairSet()
        self.served: ServedModel | None = None
        self.is_downloaded, self.is_downloading = Path(reference).is_dir() or bool(find_downloaded(reference)), False
        self.failure = ""  # why it cannot be had at present, as a sentence
        self.cannot_run = False  # with these settings, so there is no use in trying again
        self._verdicts: dict[LanguagePair, str] = {}

    @property
    def state(self) -> OfferState:
        """A front end never opens its own offers. It sets this to what the engine's process has."""
        return OfferState(self.is_downloaded, self.failure, self._verdicts.copy())

    @state.setter
    def state(self, state: OfferState) -> None:
        self.is_downloaded, self.failure, self._verdicts = state

    def open(self, location: Location | None = None, *, refresh: bool = False, force: bool = False) -> ServedModel:
        """Download the model if need be, and check its files. No weights are loaded yet."""
        if self.served is None:
            location = location or self._download(refresh=refresh, force=force)
            self.served = ServedModel(location, load_checkpoint(location.folder), self._device, self._settings)
        return self.served

    def record_failure(self, error: Exception) -> None:
        """Note why the model cannot be had, in words that may be shown to callers. The log gets the whole error."""
        if isinstance(error, DownloadError):
            self.failure = f"{self.name} could not be downloaded ({error.cause})."
        elif isinstance(error, DragomanError | UnsupportedRuntimeError):
            self.failure = f"{self.name} cannot run. {error}"
            self.cannot_run = not isinstance(error, DragomanError) or error.code == "invalid_setting"
        else:  # its message may name the server's files
            logger.error("%s", error, exc_info=not isinstance(error, CheckpointError))
            self.failure = f"The files of {self.name} cannot be used. The log has the cause."

    def recall_verdict(self, pair: LanguagePair) -> bool:
        """Look for the verdict of an earlier self-test, in this run or another. Return whether there is one."""
        if pair not in self._verdicts and (verdict := read_verdict(self.open(), pair)) is not None:
            self._verdicts[pair] = verdict
        return pair in self._verdicts

    def test(self, pair: LanguagePair, decode: Decode) -> None:
        """Run the self-test for a pair, and remember its verdict."""
        checkpoint = self.open().checkpoint
        try:
            direction = find_direction(checkpoint, pair, self.name)
        except CheckpointError:
            verdict = "has no tag for that language"
        else:
            verdict = run_self_test(checkpoint, pair, direction, decode)
        write_verdict(self.open(), pair, verdict)
        self._verdicts[pair] = verdict

    def describe_verdict(self, pair: LanguagePair) -> str:
        """Return a sentence on why the model failed its self-test for a pair, or "" if it has not failed."""
        verdict = self._verdicts.get(pair)
        return f"{self.name} failed its self-test for {name_pair(pair)}: it {verdict}." if verdict else ""

    def has_passed(self, pair: LanguagePair) -> bool:
        return self.role is not Role.CATALOGUES or self._verdicts.get(pair) == ""

    def find_obstacle(self, pair: LanguagePair) -> str:
        """Return a sentence on why the model cannot serve a pair at present, or "" if nothing is known against it."""
        if self.role is Role.CATALOGUES and self._verdicts.get(pair):
            return self.describe_verdict(pair)
        return self.failure

    def describe(self, *, loaded: bool, stands_in_for: list[str]) -> schemas.Model:
        """Return the model's entry in `/models`. Until it is opened, that has only what the catalogue says."""
        served, architecture = self.served, schemas.Architecture.model_fields
        obstacles = [self.failure, *map(self.find_obstacle, list(self._verdicts))]
        shape = {name: getattr(served.config if served else self.facts, name, None) for name in architecture}
        return schemas.Model(
            name=self.name,
            pairs=[schemas.Pair(source=source, target=target) for source, target in self.pairs],
            architecture=schemas.Architecture.model_validate(shape | ({"family": served.family} if served else {})),
            revision=served.revision if served else None,
            device=str(self._device),
            precision=served.runtime.precision if served else self._settings.precision,
            backend=served.runtime.ladder.rung.name if served else "",
            fallbacks=[schemas.Fallback(**asdict(each)) for each in served.runtime.ladder.fallbacks] if served else [],
            loaded=loaded,
            licence=(served and served.card.licence) or (self.facts.licence if self.facts else None),
            note=served.card.note if served else None,
            downloaded=self.is_downloaded,
            downloading=self.is_downloading,
            stands_in_for=stands_in_for,
            problem=" ".join(dict.fromkeys(filter(None, obstacles))) or None,
        )

    def _download(self, *, refresh: bool, force: bool) -> Location:
        self.is_downloading = is_new = not self.is_downloaded
        try:
            location = locate(self._reference, refresh=refresh, force=force, download=not self._settings.no_download)
            self.is_downloaded = True
        finally:
            self.is_downloading = False
        if is_new:
            record_download(self.name)
        return location
