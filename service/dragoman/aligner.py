"""Links between the words of a text and of its translation, made on the engine's workers a little at a time."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from dragoman.catalog import Route, ServedModel
from dragoman.engine import Engine
from dragoman.schemas import Link
from dragoman.text.sentences import BLANKS, Span
from dragoman.text.words import word_spans
from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.alignment.links import choose_links, token_weights, word_weights
from dragoman_model.checkpoint.tokenizer import Vocabulary

TOKENS_AT_ONCE = 100  # so that decoding never waits long


@dataclass(frozen=True)
class Side:
    """A stretch of text and its tokens, with no prefix or end token."""

    start: int  # in the whole text
    text: str
    tokens: Sequence[int]
    spans: Sequence[Span]  # of the tokens, in `text`

    @staticmethod
    def read(vocabulary: Vocabulary, text: str, start: int = 0) -> "Side":
        bare = text.strip(BLANKS)
        start += len(text) - len(text.lstrip(BLANKS))
        return Side(start, bare, vocabulary.encode(bare), vocabulary.offsets(bare))

    @staticmethod
    def written(vocabulary: Vocabulary, tokens: Sequence[int], start: int) -> "Side":
        return Side(start, vocabulary.decode(tokens), tokens, vocabulary.decoded_offsets(tokens))

    def words(self) -> list[Span]:
        return word_spans(self.text, {start for start, _ in self.spans})

    def place(self, span: Span) -> Span:
        return self.start + span[0], self.start + span[1]


@dataclass(frozen=True)
class Passage:
    source: Side
    target: Side | int  # or where the source stands in the translation as it is, if no model read it


async def aligning_heads(model: ServedModel, engine: Engine) -> AligningHeads:
    while not model.head_search.found:
        await asyncio.wrap_future(engine.run(model.head_search.advance))
    return model.head_search.found


async def align(passages: Iterable[Passage], route: Route, engine: Engine) -> list[Link]:
    """Sorted by source. Each passage has a pass of its own, so that its links do not depend on its neighbours."""
    aligning, waiting = await aligning_heads(route.model, engine), iter(passages)
    links: list[Link] = []
    more = True
    while more:
        more = await asyncio.wrap_future(engine.run(partial(_align_some, waiting, route, aligning, links)))
    return links


def _align_some(waiting: Iterator[Passage], route: Route, aligning: AligningHeads, links: list[Link]) -> bool:
    """Adds to `links`, and says whether passages may be left."""
    room = TOKENS_AT_ONCE
    for passage in waiting:
        links += _links(passage, route, aligning)
        room -= len(passage.source.tokens) + 1
        if room <= 0:
            return True
    return False


def _links(passage: Passage, route: Route, aligning: AligningHeads) -> list[Link]:
    source, target = passage.source, passage.target
    if isinstance(target, int):
        return [Link(source=source.place(w), target=(target + w[0], target + w[1]), weight=1) for w in source.words()]
    tokenizer, prefix = route.model.checkpoint.tokenizer, route.direction.prefix
    read = [*prefix, *source.tokens, tokenizer.source_end]
    by_token = token_weights(route.model.readable, aligning, read, tokenizer.special.start, target.tokens)
    source_words, target_words = source.words(), target.words()
    weights = word_weights(by_token[:, len(prefix) : -1], (target.spans, source.spans), (target_words, source_words))
    return [
        Link(
            source=source.place(source_words[column]),
            target=target.place(target_words[row]),
            weight=max(round(float(weights[row, column]), 4), 0.0001),
        )
        for column, row in zip(*choose_links(weights).T.nonzero(), strict=True)
    ]
