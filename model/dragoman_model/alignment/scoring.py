"""Score how well each cross-attention head aligns words, with a test that needs no data.

The model first translates common words of its own vocabulary, one at a time. It then reads lists of those words, and is
fed their translations in another order. Neither position nor grammar reveals the links, so a head that attends from a
translation to its source word does so by meaning.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import torch
from torch import Tensor

from dragoman_model.checkpoint import Checkpoint
from dragoman_model.checkpoint.tokenizer import WORD_START, Direction, Tokenizer
from dragoman_model.compiled import Floats
from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.maps import watch
from dragoman_model.streaming import StreamedFp32
from dragoman_model.transformer import AttentionKind, Transformer

T = TypeVar("T")

WORDS_TRIED, WORDS_KEPT = 96, 48
LISTS, WORDS_IN_A_LIST = 32, 8
ROWS_AT_ONCE = 8
# A model with many languages is tested on ones that it is sure to know well. These are in the checkpoints' own codes.
ENGLISH = ("en", "eng", "eng_Latn")
PREFERRED_TARGETS = ("de", "deu", "deu_Latn", "fr", "fra", "fra_Latn", "es", "spa", "spa_Latn", *ENGLISH)


@dataclass(frozen=True)
class WordTest:
    """All that the test takes from a tokenizer. So two tokenizers that agree on this give a model the same scores."""

    direction: Direction
    words: list[int]  # common source words, of one token each
    source_end: int
    special: SpecialTokens
    space: int  # the target's token for a word's start alone, or the end token if it has none

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        direction, special = choose_direction(tokenizer), tokenizer.special
        space = tokenizer.target.ids.get(WORD_START, special.end)
        return cls(direction, _common_words(tokenizer, direction), tokenizer.source_end, special, space)


def choose_direction(tokenizer: Tokenizer) -> Direction:
    """Return the direction to test. Where there is a choice, it is from English to another language with much data."""
    directions = tokenizer.direction_sets[0]
    source = next((code for code in ENGLISH if code in directions.sources), directions.sources[0])
    targets = [code for code in directions.targets if code != source] or directions.targets
    return directions.make(source, next((code for code in PREFERRED_TARGETS if code in targets), targets[0]))


def score_checkpoint(checkpoint: Checkpoint) -> Floats:
    """Return what `score_heads` does, without ever holding the whole model in fp32."""
    model = checkpoint.map_model()
    with StreamedFp32():
        return score_heads(model, WordTest.of(checkpoint.tokenizer))


def score_heads(model: Transformer, test: WordTest) -> Floats:
    """Return each head's extra weight on the right word over the average one: (output or input step, layers, heads)."""
    direction = test.direction
    trials = [trial for words in _batches(test.words) for trial in _translate_alone(model, test, words)]
    # Keep the most confident translations: in a multilingual vocabulary, those are words of the right language.
    lexicon = [(word, written) for _, word, written in sorted(trials, reverse=True)[:WORDS_KEPT]]
    chance = random.Random(0)
    room = model.config.max_length - max(len(direction.prefix), len(direction.target_prefix)) - 1
    size = min(WORDS_IN_A_LIST, len(lexicon), room)
    lists = [chance.sample(lexicon, size) for _ in range(LISTS)]
    scores = torch.zeros(2, model.config.decoder_layers, model.config.heads)
    for batch in _batches(lists):
        scores += _score(model, test, batch, chance)
    return (scores / (LISTS * size)).numpy()


def _batches(rows: Sequence[T]) -> Iterator[Sequence[T]]:
    return (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))


def _common_words(tokenizer: Tokenizer, direction: Direction) -> list[int]:
    """Pick frequent pieces that are likely to be whole content words, unlike short function words."""

    def is_word(piece: str) -> bool:
        letters = piece.removeprefix(WORD_START)
        # Scripts from CJK on have dense characters, and most have no spaces to mark a word's start.
        dense = len(letters) > 1 and min(letters) >= "\u2e80"
        return letters.isalpha() and (dense or (piece != letters and len(letters) > 3))

    pieces = tokenizer.source.commonest_first()
    if direction.source in ENGLISH and len(tokenizer.direction_sets[0].sources) > 1:
        pieces = [piece for piece in pieces if piece.removeprefix(WORD_START).isascii()]  # the rest are not English
    words = list(filter(is_word, pieces))[: 4 * WORDS_TRIED]
    words = words[:: max(1, len(words) // WORDS_TRIED)] if len(words) >= WORDS_IN_A_LIST else pieces
    return [tokenizer.source.ids[piece] for piece in words[:WORDS_TRIED]]


@torch.inference_mode()
def _translate_alone(model: Transformer, test: WordTest, words: Sequence[int]) -> list[tuple[float, int, int]]:
    """Translate each word alone. Returns the probability of the translation's first piece, the word, and that piece."""
    device, direction, space = model.output.weight.device, test.direction, test.space
    source = torch.tensor([[*direction.prefix, word, test.source_end] for word in words], device=device)
    # A word's start may be a token of its own, so the step after that token is read too.
    target = torch.tensor([[test.special.start, *direction.target_prefix, space]] * len(words), device=device)
    chances = model(source, target)[:, -2:].softmax(-1)
    first = chances[:, 0] + chances[:, 0, space, None] * chances[:, 1]
    first[:, [space, test.special.end]] = 0
    best, pieces = first.max(-1)
    return list(zip(best.tolist(), words, pieces.tolist(), strict=True))


def _score(
    model: Transformer,
    test: WordTest,
    lists: Sequence[Sequence[tuple[int, int]]],
    chance: random.Random,
) -> Tensor:
    """Sum each head's scores over the words of some lists: (output or input step, layers, heads)."""
    direction = test.direction
    size, first = len(lists[0]), len(direction.prefix)
    orders = [chance.sample(range(size), size) for _ in lists]
    sources = [[*direction.prefix, *(word for word, _ in pairs), test.source_end] for pairs in lists]
    targets = [
        [test.special.start, *direction.target_prefix, *(pairs[index][1] for index in order)]
        for pairs, order in zip(lists, orders, strict=True)
    ]
    layers: list[Tensor] = []

    def keep(kind: AttentionKind, layer: int, weights: Tensor) -> None:
        if kind == "cross":
            layers.append(weights[..., len(direction.target_prefix) :, first : first + size].cpu())

    watch(model, sources, targets, keep)
    weights = torch.stack(layers, dim=1)  # (batch, layers, heads, 1 + target, source)
    excess = torch.eye(size)[torch.tensor(orders)] - 1 / size  # (batch, target, source)
    steps = torch.stack([weights[..., :-1, :], weights[..., 1:, :]])
    return torch.einsum("nblhts,bts->nlh", steps, excess)
