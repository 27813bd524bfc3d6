"""A model on disk (`ModelFiles`, `ServedModel`), its open files (`OpenModel`), and its use for a pair (`PairModel`)."""

import sys
import threading
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from dragoman.catalog.calibration_words import list_test_words
from dragoman.catalog.check_sentences import find_sentences
from dragoman.catalog.directions import find_direction
from dragoman.catalog.pairs import LanguagePair
from dragoman.catalog.screening import choose_screened_directions
from dragoman.catalog.word_cache import load_or_index
from dragoman.settings import Settings
from dragoman.text.alphabet import Alphabet
from dragoman.text.protected import ProtectedSpan, blank_out, merge_spans
from dragoman.text.t5_prompts import find_task_prefixes
from dragoman.text.unknown_tokens import UnknownTokenRepairer
from dragoman_model.alignment.heads import AligningHeads, find_aligning_heads
from dragoman_model.alignment.thresholds import Thresholds, find_thresholds
from dragoman_model.backends.cpu.screen import Screen
from dragoman_model.backends.cpu.screen_cache import find_screen
from dragoman_model.backends.cpu.weights import PackedModel
from dragoman_model.backends.device import Device
from dragoman_model.backends.runtime import Blueprint, prepare
from dragoman_model.checkpoint import Checkpoint, Direction
from dragoman_model.checkpoint.hub import Location
from dragoman_model.checkpoint.loader import Summary

if TYPE_CHECKING:
    from dragoman_model.transformer import Transformer

Calibration = tuple[AligningHeads, Thresholds]  # measuring it needs the weights


@dataclass(frozen=True, eq=False)
class OpenModel:
    """A model's open checkpoint: all that requests need of it outside the engine."""

    name: str
    checkpoint: Checkpoint
    device: Device

    @cached_property
    def readable(self) -> "Transformer":
        """The plain fp32 Transformer, which can return attention maps. It takes no memory until it is first used."""
        return self.checkpoint.build_model(self.device)

    def find_matching_tokens(self, letters: str) -> list[int]:
        """Return the tokens that the model may write which begin with these letters, or with which they begin."""
        pieces, ids = self._writable_pieces, self.checkpoint.tokenizer.target.ids
        longer = pieces[bisect_left(pieces, letters) : bisect_left(pieces, letters + chr(sys.maxunicode))]
        shorter = (letters[:length] for length in range(1, len(letters)))
        return [ids[piece] for piece in (*(piece for piece in shorter if piece in ids), *longer)]

    @cached_property
    def _writable_pieces(self) -> list[str]:
        tokenizer = self.checkpoint.tokenizer
        special = {*tokenizer.special.banned, tokenizer.special.end, tokenizer.target.unknown_id}
        return sorted(piece for piece, token in tokenizer.target.ids.items() if token not in special)


class PairModel:
    """A model for one pair of languages, with what it can read and write. Making one may take seconds."""

    def __init__(
        self, model: OpenModel, source: str, target: str, direction: Direction, calibration: Calibration | None = None
    ) -> None:
        self.model, self.source, self.target, self.direction = model, source, target, direction
        self.tokenizer, self.max_length = model.checkpoint.tokenizer, model.checkpoint.config.max_length
        source_round_trip, target_round_trip = self.tokenizer.source.reading, self.tokenizer.target.reading
        self.aligning, self.thresholds = calibration or self._calibrate()
        self._has_prompt = self.tokenizer.has_prompt(direction)
        is_t5 = model.checkpoint.family.name == "t5"
        self.alphabet = Alphabet(source_round_trip, target_round_trip, source, knows_words_with_gaps=is_t5)
        self.repairer = UnknownTokenRepairer(
            target, lambda letter: target_round_trip(letter) is not None, load_or_index
        )

    @cached_property
    def source_tokens_per_target_token(self) -> float:
        """How much more finely the source is cut than its translation: T5 spells Spanish almost letter by letter."""
        source = self.tokenizer.source.encode(" ".join(find_sentences(self.source)))
        target = self.tokenizer.target.encode(" ".join(find_sentences(self.target)))
        return len(source) / len(target) if source and target else 1.0

    def add_protected_spans(self, text: str, protected: list[ProtectedSpan]) -> list[ProtectedSpan]:
        """Return `protected`, plus what must bypass this model: task prefixes, and characters that it would lose."""
        if self._has_prompt:
            protected = merge_spans(protected, find_task_prefixes(blank_out(text, protected)))
        return merge_spans(protected, self.alphabet.find_unsupported(blank_out(text, protected)))

    def _calibrate(self) -> Calibration:
        checkpoint = self.model.checkpoint
        aligning, list_words = find_aligning_heads(checkpoint), partial(list_test_words, checkpoint, self.source)
        return aligning, find_thresholds(checkpoint, self.direction, aligning, list_words)


class ModelFiles:
    """A model whose files have been checked. It can be closed to free its memory, and is reopened on demand."""

    def __init__(self, name: str, summary: Summary, device: Device) -> None:
        self.name, self.summary, self.config, self._device = name, summary, summary.config, device
        self.calibrations: dict[LanguagePair, Calibration] = {}  # those that another process has measured
        self._open: OpenModel | None = None
        self._pair_models: dict[LanguagePair, PairModel] = {}
        self._lock, self._readable_lock = threading.RLock(), threading.Lock()

    def open(self) -> OpenModel:
        """Return the open model. Reads its files if it was closed."""
        with self._lock:
            self._open = self._open or OpenModel(self.name, self.summary.reopen(), self._device)
            return self._open

    def open_readable(self) -> OpenModel:
        """Return the open model, once its readable model has been built."""
        with self._readable_lock:
            (model := self.open()).readable  # noqa: B018 - the first use builds it
        return model

    @property
    def checkpoint(self) -> Checkpoint:
        return self.open().checkpoint

    def close(self) -> None:
        """Release the model's memory. Requests in flight keep the parts that they hold."""
        with self._lock:
            self._open, self._pair_models = None, {}

    def list_open_pairs(self) -> list[LanguagePair]:
        return list(self._pair_models)

    def cached_pair_model(self, pair: LanguagePair) -> PairModel | None:
        return self._pair_models.get(pair)

    def pair_model(self, pair: LanguagePair) -> PairModel:
        """Return the model for a pair. The first call blocks, so an event loop tries `cached_pair_model` first."""
        with self._lock:
            if pair not in self._pair_models:
                model = self.open()
                direction = find_direction(model.checkpoint, pair, self.name)
                self._pair_models[pair] = PairModel(model, *pair, direction, self.calibrations.get(pair))
            return self._pair_models[pair]


class ServedModel(ModelFiles):
    """A model's files, and the `runtime` from which the engine gets its backends."""

    def __init__(self, place: Location, checkpoint: Checkpoint, device: Device, settings: Settings) -> None:
        super().__init__(place.name, checkpoint.summarise(), device)
        self.location, self.revision, self.digest = place, place.revision, checkpoint.digest
        self.family, self.card = checkpoint.family.name, checkpoint.card
        blueprint = replace(  # these reopen the model, so that the runtime keeps no closed model's checkpoint alive
            Blueprint.of(checkpoint, self.name),
            find_heads=lambda: find_aligning_heads(self.checkpoint),
            find_screen=self._find_screen,
        )
        self.runtime = prepare(blueprint, device, settings.precision, settings.gpu_backend, exact=settings.exact)
        self._open = OpenModel(self.name, checkpoint, device)

    def close(self) -> None:
        with self._lock:
            super().close()
            self.runtime.release()

    def _find_screen(self, packed: PackedModel) -> Screen | None:
        checkpoint = self.checkpoint
        return find_screen(self.name, checkpoint, packed, choose_screened_directions(checkpoint, self.name))
