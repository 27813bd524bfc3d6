"""Clean, split and tokenise sentence pairs. Every pair that is dropped is counted, by reason."""

import random
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dragoman_model.checkpoint.tokenizer import Direction, Tokenizer
from dragoman_model.compiled import Ints

Pair = tuple[str, str]

MOST_TOKENS = 256
MOST_RATIO, RATIO_SLACK = 3, 10  # one side may have three times the other's tokens, and ten more
MOST_HELD_OUT = 1000


class Example(NamedTuple):
    """A pair as token ids. Both sides end with the end token."""

    source: Ints
    target: Ints


def clean(pairs: Iterable[Pair], dropped: Counter[str]) -> list[Pair]:
    kept: dict[Pair, None] = {}
    for pair in pairs:
        source, target = (" ".join(unicodedata.normalize("NFC", side).split()) for side in pair)
        if not (source and target):
            dropped["an empty side"] += 1
        elif source == target:
            dropped["the same on both sides"] += 1
        elif (source, target) in kept:
            dropped["a repeat"] += 1
        else:
            kept[source, target] = None
    return list(kept)


def hold_out(pairs: Sequence[Pair], seed: int) -> list[Pair]:
    """Choose a twentieth of the pairs, up to `MOST_HELD_OUT`, for validation."""
    return random.Random(seed).sample(pairs, min(MOST_HELD_OUT, -(-len(pairs) // 20)))


def apart_from(pairs: Iterable[Pair], validation: Sequence[Pair], dropped: Counter[str]) -> list[Pair]:
    """Drop the pairs whose source is in the validation set. Even a different translation would leak its answer."""
    sources, kept = {source.casefold() for source, _ in validation}, []
    for pair in pairs:
        if pair[0].casefold() in sources:
            dropped["its source is in the validation text"] += 1
        else:
            kept.append(pair)
    return kept


def encode(
    pairs: Iterable[Pair],
    tokenizer: Tokenizer,
    direction: Direction,
    max_length: int,
    dropped: Counter[str],
    *,
    learning: bool = True,
) -> list[Example]:
    examples = []
    for source_text, target_text in pairs:
        source, target = tokenizer.encode_source(source_text, direction), tokenizer.encode_target(target_text)
        shorter, longer = sorted(map(len, (source, target)))
        if longer > min(MOST_TOKENS, max_length):
            dropped["too long"] += 1
        elif longer > MOST_RATIO * shorter + RATIO_SLACK:
            dropped["sides of very different lengths"] += 1
        elif learning and tokenizer.target.unknown_id in target:  # or the model would learn to write it
            dropped["a character that the vocabulary lacks"] += 1
        else:
            examples.append(Example(np.array(source, np.int32), np.array(target, np.int32)))
    return examples
