"""Build the registry from the settings. Only what the operator named is downloaded here; the rest waits for need.

A pair goes to the first of these that has it:

1. the model that --pair adds for it;
2. `t5-small`, if an earlier release left it on disk and nobody has asked for better;
3. the operator's models, from --model or the folder of checkpoints, in order;
4. the catalogue's model, or while that cannot be had, its stand-in.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from dragoman.catalog import opus_mt
from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.directions import list_pairs
from dragoman.catalog.offer import Offer, Role
from dragoman.catalog.pairs import PIVOT, LanguagePair, name_pair
from dragoman.catalog.records import read_record, record_download
from dragoman.catalog.registry import Choices, Registry
from dragoman.catalog.selection import LanguageChoice, list_operators_models
from dragoman.catalog.stand_ins import BUNDLED, PINNED_T5_SMALL, STAND_INS, T5_SMALL, reference_of
from dragoman.settings import Settings
from dragoman.text.languages import canonical_language, language_name
from dragoman_model.backends.device import Device
from dragoman_model.checkpoint import CheckpointError, locate
from dragoman_model.checkpoint.hub import Location, find_downloaded

logger = logging.getLogger(__name__)

MAX_MODELS_AT_START = 4  # the rest wait for their first request


def build_registry(settings: Settings, languages: LanguageChoice, device: Device) -> Registry:
    builder = _Builder(settings, device)
    for reference in list_operators_models(settings):
        was_on_disk = find_downloaded(reference)
        builder.add_operators_model(location := locate(reference, download=not settings.no_download))
        if location.revision and not was_on_disk:
            record_download(location.name)
    builder.add_languages(languages)
    for pair in settings.pair:
        builder.add_pair(pair)
    if not (offers := [offer for offer in builder.offers.values() if offer.pairs]):
        raise CheckpointError("No model for these languages is on disk. Run `dragoman pull`, or drop --no-download.")
    if not settings.model:
        offers.sort(key=lambda offer: offer.role is Role.OPERATORS)  # so that the first pair is English to German
    return Registry(offers, builder.choices, partial(advise_on_pairs, settings, languages.offered))


def parse_pair(pair: str) -> LanguagePair:
    """Return a valid FROM:TO in the codes under which it is served."""
    source, target = (canonical_language(code) or code for code in pair.split(":"))
    return load_catalogue().spell((source, target))


class _Builder:
    def __init__(self, settings: Settings, device: Device) -> None:
        self._settings, self._device = settings, device
        self.offers: dict[str, Offer] = {}
        self.choices: dict[LanguagePair, Choices] = {}
        self._locations: dict[str, Location] = {}

    def add_operators_model(self, location: Location) -> None:
        other = self._locations.setdefault(location.name, location)
        if not other.folder.samefile(location.folder):
            raise CheckpointError(
                f"{other.folder} and {location.folder} are both named {location.name}. Rename or drop one."
            )
        self._add_every_pair(self._open(location, Role.OPERATORS))

    def add_languages(self, languages: LanguageChoice) -> None:
        """Offer the catalogue's model and its stand-in for each direction that no model of the operator's has."""
        operators, kept = list(self.offers.values()), []
        for pair, entry in load_catalogue().entries_for(languages.offered).items():
            if languages.is_default and _keeps_t5_small(pair, entry.model):
                self._choose(pair, self._find_stand_ins(pair))
                kept.append(pair[1])
            elif owner := next((offer for offer in operators if pair in offer.pairs), None):
                self._choose(pair, [owner, *self._find_stand_ins(pair)])  # so that a request can name the stand-in
            else:
                self._choose(pair, [self._offer(entry.model, Role.CATALOGUES), *self._find_stand_ins(pair)])
        if kept:
            logger.info(
                "%s goes on translating English to %s, but there are better models. To switch, run "
                "`dragoman pull --languages %s`.",
                T5_SMALL,
                ", ".join(map(language_name, kept)),
                ",".join(kept),
            )

    def add_pair(self, spelled: str) -> None:
        """Offer the catalogue's model for a pair, or if that cannot be had, the OPUS-MT model of the likeliest name."""
        pair = parse_pair(spelled)
        entry, download = load_catalogue().find(pair), not self._settings.no_download
        best = self._offer(entry.model, Role.CATALOGUES) if entry else None
        if best is None:
            choices = [self._open(opus_mt.find(spelled, download=download), Role.OPERATORS)]
        else:
            choices = [best]
            try:
                best.open()
            except CheckpointError:  # it is tried again, and reported, before the server is ready
                with suppress(CheckpointError):
                    choices.append(self._open(opus_mt.find(spelled, download=download), Role.CATALOGUES))
        for offer in choices:
            if offer.served and opus_mt.is_for_one_pair(offer.name, spelled):
                with suppress(CheckpointError):  # its files name no pair
                    self._add_every_pair(offer)  # such as English to Traditional Chinese, for en:zh
        for source in self._list_source_scripts(pair):
            self._choose((source, pair[1]), [*choices, *self._find_stand_ins((source, pair[1]))])

    def _choose(self, pair: LanguagePair, choices: Sequence[Offer]) -> None:
        """Give a pair its models. With --no-download, one that is not on disk is not listed and is never tried."""
        for offer in choices:
            if offer.is_downloaded or not self._settings.no_download:
                offer.pairs.add(pair)
                self.choices[pair] = list(dict.fromkeys(choices))
            else:
                offer.failure = f"{offer.name} is not on disk, and --no-download is set."

    def _offer(self, name: str, role: Role) -> Offer:
        if name not in self.offers:
            self.offers[name] = Offer(name, reference_of(name), role, self._settings, self._device)
            if name in BUNDLED:
                self.offers[name].open()
        return self.offers[name]

    def _open(self, location: Location, role: Role) -> Offer:
        offer = Offer(location.name, str(location.folder), role, self._settings, self._device)
        offer = self.offers.setdefault(location.name, offer)
        offer.open(location)
        return offer

    def _add_every_pair(self, offer: Offer) -> None:
        model = offer.open()
        offer.pairs.update(list_pairs(model.checkpoint, offer.name))
        if len(self.offers) > MAX_MODELS_AT_START:
            model.close()

    def _find_stand_ins(self, pair: LanguagePair) -> list[Offer]:
        """Return the pair's stand-in, unless there is none, or a model of the operator's has taken its name."""
        offers = [self._offer(STAND_INS[pair], Role.STAND_IN)] if pair in STAND_INS else []
        return [offer for offer in offers if offer.role is Role.STAND_IN or pair in offer.pairs]

    def _list_source_scripts(self, pair: LanguagePair) -> list[str]:
        """Return the source, and its other scripts that the pair's models read, so that --pair replaces those too."""
        source, target = pair
        read = [
            code for offer in self.offers.values() if pair in offer.pairs for code in offer.pairs.sources_for(target)
        ]
        return list(dict.fromkeys([source, *(code for code in read if code.startswith(f"{source}-"))]))


def _keeps_t5_small(pair: LanguagePair, better: str) -> bool:
    """Tell whether an earlier release served this pair with t5-small, and nobody has asked for better since.

    Whoever asks for the better model has it tested, so any verdict on it shows that someone has.
    """
    if STAND_INS.get(pair) != T5_SMALL or not find_downloaded(PINNED_T5_SMALL):
        return False
    return not (read_record(T5_SMALL).is_new_download or read_record(better).verdicts_for(pair))


def advise_on_pairs(settings: Settings, offered: list[str], missing: Sequence[LanguagePair]) -> str:
    """Return a sentence with the exact option that would add some directions with English."""
    catalogue = load_catalogue()
    if unknown := [pair for pair in missing if not catalogue.find(pair)]:
        options = " ".join(f"--pair {':'.join(pair)}" for pair in missing)
        return f"The catalogue has no model for {name_pair(unknown[0])}. Try {options}, or name a model with --model."
    codes = [code for pair in missing for code in catalogue.spell(pair) if code != PIVOT]
    steps = [f"run `dragoman pull --languages {','.join(codes)}`"] if settings.no_download else []
    if all(code in offered for code in codes):
        steps.append("start Dragoman again")
    else:
        listed = ",".join(dict.fromkeys([*offered, *codes]))
        steps.append(f"start Dragoman with --languages {listed} (or with --languages all, which downloads on demand)")
    return f"To add {' and '.join(map(language_name, codes))}, {', and then '.join(steps)}."
