"""Calibrate a screen on a model's own translations of random common words, and test it on other such translations.

It needs no text, and its seed is fixed. One screen serves all the directions that pass the test.
"""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from dragoman_model.alignment.heads import FIRST_HEAD
from dragoman_model.backends.cpu.backend import Int8Backend
from dragoman_model.backends.cpu.screen import Fit, Screen, new_screen, pack_screen, unpack_table
from dragoman_model.backends.cpu.screen_fit import fit_screen
from dragoman_model.backends.cpu.simd import LANES
from dragoman_model.backends.cpu.tiles import RUNNABLE
from dragoman_model.backends.cpu.weights import PackedModel
from dragoman_model.checkpoint import Direction
from dragoman_model.checkpoint.tokenizer import Tokenizer
from dragoman_model.compiled import Floats, Ints
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import BLOCK_SIZE, Capacity, Hypothesis, Sentence

MIN_VOCABULARY, MIN_SHARE_OF_A_STEP = 16_000, 0.15  # a smaller output projection has too little to save
# The sizes to try in turn: the rank as a share of d_model, and the candidates per square root of the vocabulary.
SIZES = ((3 / 16, 2.5), (5 / 16, 5.0))
STEPS_TO_FIT, TEST_SENTENCES = 7200, 48  # the steps are for all directions together, and the sentences for each
MAX_MISS_RATE, MAX_CONFIDENCE_ERROR = 0.004, 0.01

MIN_WORDS, MAX_WORDS, MAX_SOURCE_TOKENS, MAX_TARGET_TOKENS = 6, 14, 40, 24
ZIPF_EXPONENT, ZIPF_OFFSET = 0.9, 5  # words are drawn about as often as text has them, so function words come up too
NUMBER_SHARE, CAPITALISED_SHARE, COMMA_SHARE = 0.03, 0.1, 0.06  # of the words
ROWS = 48
CAPACITY = Capacity(ROWS, ROWS * (MAX_SOURCE_TOKENS + MAX_TARGET_TOKENS) // BLOCK_SIZE)


class Score(NamedTuple):
    """How a screen does in one direction, on sentences that it was not fitted to."""

    miss_rate: float  # the share of steps in which the best token is not a candidate
    confidence_error: float  # the mean over sentences, of its absolute value

    @property
    def is_good(self) -> bool:
        return self.miss_rate <= MAX_MISS_RATE and self.confidence_error <= MAX_CONFIDENCE_ERROR


@dataclass(frozen=True)
class Calibrated:
    fit: Fit
    scores: Mapping[str, Score]  # by `Sentence.direction`

    @property
    def directions(self) -> frozenset[str]:
        """The directions to screen."""
        return frozenset(direction for direction, score in self.scores.items() if score.is_good)


def is_worth_screening(config: TransformerConfig) -> bool:
    layers = config.decoder_layers * (6 * config.attention_width + (2 + config.gated) * config.decoder_d_ff)
    vocabulary = config.target_vocab_size
    return vocabulary >= MIN_VOCABULARY and vocabulary / (vocabulary + layers) >= MIN_SHARE_OF_A_STEP


def screen_bytes(config: TransformerConfig) -> int:
    """Estimate the bytes of a model's screen, if it gets one of the first size."""
    rank, _ = next(list_sizes(config))
    return config.target_vocab_size * (config.d_model + rank + 28)  # each token also has seven 32-bit numbers


def list_sizes(config: TransformerConfig) -> Iterator[tuple[int, int]]:
    """Yield the rank and the number of candidates of each screen to try."""
    for rank_share, per_root in SIZES:
        rank = LANES * math.ceil(rank_share * config.d_model / LANES)
        yield rank, round(per_root * math.sqrt(config.target_vocab_size))


def find_same_tokens(tokenizer: Tokenizer, config: TransformerConfig) -> Ints:
    """Return the target's token for the piece of each source token, or -1 if it has none: (source vocabulary)."""
    same = np.full(config.source_vocab_size, -1, np.int32)
    for piece, token in tokenizer.source.ids.items():
        same[token] = tokenizer.target.ids.get(piece, -1)
    return same


def calibrate(
    model: PackedModel, config: TransformerConfig, tokenizer: Tokenizer, words: Mapping[Direction, Sequence[str]]
) -> Calibrated:
    """Return the smallest screen that is good in the most directions. Each has its source's words, commonest first."""

    def new_backend(screen: Screen | None = None) -> Int8Backend:
        return Int8Backend(model, config, tokenizer.special, CAPACITY, FIRST_HEAD, screen)

    streams = [_make_sentences(tokenizer, direction, own, config.max_length) for direction, own in words.items()]
    tests = [list(islice(stream, TEST_SENTENCES)) for stream in streams]
    states = np.concatenate([_collect_states(new_backend(), each, STEPS_TO_FIT // len(streams)) for each in streams])
    expected = [decode_all(new_backend(), sentences) for sentences in tests]

    table, same_tokens = unpack_table(model.projection), find_same_tokens(tokenizer, config)
    names, tried = [sentences[0].direction for sentences in tests], []
    for rank, candidates in list_sizes(config):
        fit = fit_screen(table, states, rank, candidates)
        packed = pack_screen(table, fit, RUNNABLE[model.decoder.switches.product])
        screen = new_screen(packed, frozenset(names), same_tokens, tokenizer.special.end)
        found = (decode_all(new_backend(screen), sentences) for sentences in tests)
        tried.append(Calibrated(fit, dict(zip(names, map(compare_results, found, expected), strict=True))))
        if tried[-1].directions == screen.directions:
            break
    return max(tried, key=lambda calibrated: len(calibrated.directions))


def compare_results(screened: Sequence[list[Hypothesis]], exact: Sequence[list[Hypothesis]]) -> Score:
    """Score greedy translations against exact ones. Each counts up to its first miss, since they then part ways."""
    steps, misses, errors = 0, 0, []
    for (ours, *_), (theirs, *_) in zip(screened, exact, strict=True):
        pairs = enumerate(zip(ours.tokens, theirs.tokens, strict=False))
        same = next((index for index, (one, other) in pairs if one != other), len(theirs.tokens))
        has_missed = same < len(theirs.tokens)
        steps, misses = steps + same - theirs.forced + has_missed, misses + has_missed
        if not has_missed:
            errors.append(abs(_confidence(ours) - _confidence(theirs)))
    return Score(misses / steps, float(np.mean(errors)) if errors else 1.0)


def _confidence(hypothesis: Hypothesis) -> float:
    return math.exp(hypothesis.log_probability / (len(hypothesis.tokens) - hypothesis.forced))


def _make_sentences(
    tokenizer: Tokenizer, direction: Direction, words: Sequence[str], max_length: int
) -> Iterator[Sentence]:
    """Yield lists of random words without end, with capitals, numbers and commas as a text has them."""
    chance = random.Random(f"{direction.source}:{direction.target}")
    weights = list(accumulate((rank + ZIPF_OFFSET) ** -ZIPF_EXPONENT for rank in range(len(words))))

    def draw_word() -> str:
        if chance.random() < NUMBER_SHARE:
            return str(round(10 ** chance.uniform(0, 3.5)))
        (word,) = chance.choices(words, cum_weights=weights)
        word = word.capitalize() if chance.random() < CAPITALISED_SHARE else word
        return f"{word}," if chance.random() < COMMA_SHARE else word

    while True:
        text = " ".join(draw_word() for _ in range(chance.randint(MIN_WORDS, MAX_WORDS))).removesuffix(",")
        *source, end = tokenizer.encode_source(f"{text[0].upper()}{text[1:]}.", direction)
        sentence = direction.make_sentence([*source[: min(MAX_SOURCE_TOKENS, max_length) - 1], end], 1, max_length)
        yield replace(sentence, cap=min(sentence.cap, MAX_TARGET_TOKENS))


def _collect_states(backend: Int8Backend, sentences: Iterator[Sentence], count: int) -> Floats:
    """Translate sentences until the decoder has had `count` final states or a few more, and return those."""
    states: list[Floats] = []
    tickets = enumerate(sentences)
    while count > 0:
        backend.admit(dict(islice(tickets, backend.free.rows)))
        backend.step()
        states.append(backend.final_states(ROWS))
        count -= ROWS
    return np.concatenate(states)
