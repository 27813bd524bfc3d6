"""Find the cross-attention heads that align words, with a test that needs no data.

The model first translates common words of its own vocabulary, one at a time. It then reads lists of those words, and is
fed their translations in another order. Neither position nor grammar reveals the links, so a head that attends from a
translation to its source word does so by meaning.
"""

import random
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import torch
from torch import Tensor

from dragoman_model.checkpoint.tokenizer import WORD_START, Direction, Tokenizer
from dragoman_model.maps import Head, watch
from dragoman_model.transformer import AttentionKind, Transformer

T = TypeVar("T")
Step = Literal["input", "output"]
"""The step at which a head attends to a token's source: when the decoder reads the token, or when it writes it."""

WORDS_TRIED, WORDS_KEPT = 96, 48
LISTS, WORDS_IN_A_LIST = 32, 8
GOOD_SCORE, MOST_HEADS = 0.1, 12
SHARE_OF_THE_BEST = 0.4  # of the best score: the threshold in a model with few good scores or none
ROWS_AT_ONCE = 8
# A model with many languages is tested on ones that it is sure to know well. These are in the checkpoints' own codes.
ENGLISH = ("en", "eng", "eng_Latn")
PREFERRED_TARGETS = ("de", "deu", "deu_Latn", "fr", "fra", "fra_Latn", "es", "spa", "spa_Latn", *ENGLISH)


@dataclass(frozen=True)
class AligningHeads:
    heads: tuple[Head, ...]
    step: Step


class HeadSearch:
    """The search for aligning heads. It takes seconds, so it runs one small batch for each call of `advance`."""

    def __init__(self, model: Callable[[], Transformer], tokenizer: Tokenizer) -> None:
        self.found: AligningHeads | None = None
        self._model, self._tokenizer = model, tokenizer
        self._steps: Generator[None, None, AligningHeads] | None = None

    def advance(self) -> None:
        """Run the next batch, and set `found` after the last. Not thread-safe. After an error, the search restarts."""
        if self.found:
            return
        steps = self._steps or _search(self._model(), self._tokenizer, choose_direction(self._tokenizer))
        self._steps = None
        try:
            next(steps)
            self._steps = steps
        except StopIteration as end:
            self.found = end.value


def choose_direction(tokenizer: Tokenizer) -> Direction:
    """Return the direction to test. Where there is a choice, it is from English to another language with much data."""
    directions = tokenizer.direction_sets[0]
    source = next((code for code in ENGLISH if code in directions.sources), directions.sources[0])
    targets = [code for code in directions.targets if code != source] or directions.targets
    return directions.make(source, next((code for code in PREFERRED_TARGETS if code in targets), targets[0]))


def _search(model: Transformer, tokenizer: Tokenizer, direction: Direction) -> Generator[None, None, AligningHeads]:
    trials: list[tuple[float, int, int]] = []
    for words in _batches(_common_words(tokenizer, direction)):
        trials += _translate_alone(model, tokenizer, direction, words)
        yield
    # Keep the most confident translations: in a multilingual vocabulary, those are words of the right language.
    lexicon = [(word, written) for _, word, written in sorted(trials, reverse=True)[:WORDS_KEPT]]
    chance = random.Random(0)
    room = model.config.max_length - max(len(direction.prefix), len(direction.target_prefix)) - 1
    size = min(WORDS_IN_A_LIST, len(lexicon), room)
    lists = [chance.sample(lexicon, size) for _ in range(LISTS)]
    scores = torch.zeros(2, model.config.decoder_layers, model.config.heads)
    for batch in _batches(lists):
        scores += _score(model, tokenizer, direction, batch, chance)
        yield
    return _best(scores / (LISTS * size))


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
def _translate_alone(
    model: Transformer, tokenizer: Tokenizer, direction: Direction, words: Sequence[int]
) -> list[tuple[float, int, int]]:
    """Translate each word alone. Returns the probability of the translation's first piece, the word, and that piece."""
    device = model.output.weight.device
    source = torch.tensor([[*direction.prefix, word, tokenizer.source_end] for word in words], device=device)
    # A word's start may be a token of its own, so the step after that token is read too.
    space = tokenizer.target.ids.get(WORD_START, tokenizer.special.end)
    target = torch.tensor([[tokenizer.special.start, *direction.target_prefix, space]] * len(words), device=device)
    chances = model(source, target)[:, -2:].softmax(-1)
    first = chances[:, 0] + chances[:, 0, space, None] * chances[:, 1]
    first[:, [space, tokenizer.special.end]] = 0
    best, pieces = first.max(-1)
    return list(zip(best.tolist(), words, pieces.tolist(), strict=True))


def _score(
    model: Transformer,
    tokenizer: Tokenizer,
    direction: Direction,
    lists: Sequence[Sequence[tuple[int, int]]],
    chance: random.Random,
) -> Tensor:
    """Score each head by its extra weight on the right word over the average: (output or input step, layers, heads)."""
    size, first = len(lists[0]), len(direction.prefix)
    orders = [chance.sample(range(size), size) for _ in lists]
    sources = [[*direction.prefix, *(word for word, _ in pairs), tokenizer.source_end] for pairs in lists]
    targets = [
        [tokenizer.special.start, *direction.target_prefix, *(pairs[index][1] for index in order)]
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


def _best(scores: Tensor) -> AligningHeads:
    """Choose the best step and its best heads, from scores (output or input step, layers, heads)."""
    is_input = bool(scores[1].max() >= scores[0].max())
    ranked, order = scores[int(is_input)].flatten().sort(descending=True, stable=True)
    enough = min(GOOD_SCORE, SHARE_OF_THE_BEST * float(ranked[0]))
    count = max(1, int((ranked[:MOST_HEADS] >= enough).sum()))
    heads = sorted(divmod(index, scores.shape[2]) for index in order[:count].tolist())
    return AligningHeads(tuple(heads), "input" if is_input else "output")
