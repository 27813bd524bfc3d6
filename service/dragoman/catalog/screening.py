"""Choose the directions for which a model's vocabulary screen is calibrated."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

from dragoman.catalog.calibration_words import list_words
from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.directions import find_direction, list_pairs
from dragoman.catalog.pairs import LanguagePair
from dragoman.catalog.stand_ins import STAND_INS
from dragoman_model.backends.cpu.screen_cache import ListWords
from dragoman_model.checkpoint import Checkpoint, CheckpointError, Direction

MAX_DIRECTIONS = 6  # one screen serves them all, and each adds to the time of its calibration
MAX_PAIRS_READ = 64  # a model that is not told its source has many pairs for one direction


def choose_screened_directions(checkpoint: Checkpoint, name: str) -> dict[Direction, ListWords]:
    """Return the directions for which a model is the catalogue's choice or a stand-in, or else all that it has.

    If they are many, return none. They do not depend on the settings, so neither do the translations.
    """
    catalogue = load_catalogue()
    chosen = [(pair, entry.model) for pair, entry in catalogue.entries_for(catalogue.languages).items()]
    pairs: Iterable[LanguagePair] = [pair for pair, model in (*chosen, *STAND_INS.items()) if model == name]
    with suppress(CheckpointError):  # its files name no pair of languages
        pairs = pairs or list_pairs(checkpoint, name)
    directions = _find_directions(checkpoint, name, pairs)
    return directions if len(directions) <= MAX_DIRECTIONS else {}


def _find_directions(checkpoint: Checkpoint, name: str, pairs: Iterable[LanguagePair]) -> dict[Direction, ListWords]:
    """Return the pairs' directions, but stop at one more than `MAX_DIRECTIONS`."""
    directions: dict[Direction, ListWords] = {}
    for pair in islice(pairs, MAX_PAIRS_READ):
        with suppress(CheckpointError):  # it has no tag for that language
            directions.setdefault(find_direction(checkpoint, pair, name), partial(list_words, checkpoint, pair[0]))
        if len(directions) > MAX_DIRECTIONS:
            break
    return directions
