"""Convert between text and token ids. No text, however it is spelled, yields a special token or a language tag."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import accumulate, pairwise, product

from sentencepiece import SentencePieceProcessor

from dragoman_model.decoding.interface import Sentence, SpecialTokens, length_cap

WORD_START = "▁"
UNKNOWN_MARK = "⁇"


@dataclass(frozen=True)
class Direction:
    """A language pair in the checkpoint's own codes, and the tokens that select it."""

    source: str
    target: str
    prefix: tuple[int, ...] = ()  # begins the source: T5's task prefix, or a language tag
    target_prefix: tuple[int, ...] = ()  # is forced to begin the target, and is no part of its text: a language tag

    def make_sentence(self, source_ids: Sequence[int], beam_size: int, max_length: int) -> Sentence:
        """Return what a backend needs to translate `source_ids`, the encoder's whole input, in this direction."""
        cap = length_cap(len(source_ids), max_length, len(self.target_prefix))
        return Sentence(source_ids, beam_size, cap, f"{self.source}:{self.target}", self.target_prefix)


@dataclass(frozen=True)
class DirectionSet:
    """Every one of `sources` to every one of `targets`. A direction is made on demand, since NLLB has 40,000."""

    sources: Sequence[str]
    targets: Sequence[str]
    make: Callable[[str, str], Direction]

    @classmethod
    def of(cls, direction: Direction) -> "DirectionSet":
        return cls([direction.source], [direction.target], lambda source, target: direction)


class Vocabulary:
    """One side of a tokenizer. SentencePiece cuts text into pieces, and a table gives each piece its id.

    `controls` are tokens outside that table, such as language tags. No text is read as one, and each writes no text.
    """

    def __init__(
        self,
        cutter: SentencePieceProcessor,
        ids: Mapping[str, int],
        unknown_id: int,
        controls: Mapping[str, int] | None = None,
    ) -> None:
        self.unknown_id = unknown_id
        self.ids = ids
        self.controls = controls or {}
        self.pieces = {token: piece for table in (ids, self.controls) for piece, token in table.items()}
        self._cutter = cutter
        self._write = cache(partial(_write_token, self.pieces, self.controls, unknown_id))  # bounded by the vocabulary

    def encode(self, text: str) -> list[int]:
        return [self.ids.get(piece, self.unknown_id) for piece in self._cutter.encode(text, out_type=str)]

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """For each token of `encode(text)`, where it starts and ends in `text`, in code points."""
        return list(self._cutter.encode_as_offset_mapping(text)["offsets"])

    def reading(self, text: str) -> str | None:
        """Return the text after the tokenizer's normalisation, or None if any of it is not in the vocabulary."""
        tokens = self.encode(text)
        return None if self.unknown_id in tokens else self.decode(tokens)

    def cost(self, word: str) -> tuple[int, float]:
        """Return how many pieces a word is split into, and how rare they are (minus the sum of their scores)."""
        pieces = self._cutter.encode(word)
        return len(pieces), -sum(map(self._cutter.get_score, pieces))

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self._written(tokens)).strip()

    def decoded_offsets(self, tokens: Sequence[int]) -> list[tuple[int, int]]:
        """For each token, where it starts and ends in `decode(tokens)`. What was stripped has no length."""
        parts = self._written(tokens)
        whole = "".join(parts)
        stripped, length = len(whole) - len(whole.lstrip()), len(whole.strip())
        edges = accumulate(map(len, parts), initial=-stripped)
        return list(pairwise(min(max(edge, 0), length) for edge in edges))

    def commonest_first(self) -> list[str]:
        """Return the ordinary pieces of this vocabulary, the most frequent first."""
        cutter = self._cutter
        ordinary = [index for index in range(len(cutter)) if not (cutter.is_control(index) or cutter.is_unknown(index))]
        pieces = cutter.id_to_piece(sorted(ordinary, key=cutter.get_score, reverse=True))
        return [piece for piece in pieces if piece in self.ids]

    def share_of_pieces_with_ids(self) -> float:
        """Return the share of SentencePiece's pieces that the table has. It is low if they are of different models."""
        pieces = self._cutter.id_to_piece(list(range(len(self._cutter))))
        return sum(piece in self.ids or piece in self.controls for piece in pieces) / len(pieces)

    def spell(self, tokens: Sequence[int]) -> list[str]:
        return [self.pieces.get(token) or f"<{token}>" for token in tokens]

    def _written(self, tokens: Sequence[int]) -> list[str]:
        return list(map(self._write, tokens))


def _write_token(pieces: Mapping[int, str], controls: Mapping[str, int], unknown_id: int, token: int) -> str:
    """Return a token's text. SentencePiece cannot, since the table may hold pieces that it has never seen."""
    piece = UNKNOWN_MARK if token == unknown_id else pieces[token]
    return "" if piece in controls else piece.replace(WORD_START, " ")


@dataclass(frozen=True)
class Tokenizer:
    """A model's source and target vocabularies, its special tokens, and the directions that it translates."""

    source: Vocabulary
    target: Vocabulary
    source_end: int
    special: SpecialTokens
    direction_sets: tuple[DirectionSet, ...]

    @cached_property
    def directions(self) -> tuple[Direction, ...]:
        """Every direction. For a model with many languages that is a long list, so prefer `direction_sets`."""
        return tuple(each.make(*pair) for each in self.direction_sets for pair in product(each.sources, each.targets))

    def has_prompt(self, direction: Direction) -> bool:
        """Return whether the source's prefix is in ordinary words, which a text could imitate, and not a tag."""
        pieces = self.source.spell(direction.prefix)
        return len(pieces) > 1 and not any(piece in self.source.controls for piece in pieces)

    def encode_source(self, text: str, direction: Direction) -> list[int]:
        """Return the encoder's whole input: the direction's prefix, the text and the end token."""
        return [*direction.prefix, *self.source.encode(text), self.source_end]

    def encode_target(self, text: str) -> list[int]:
        """The tokens that the decoder would write for this text, after any target prefix."""
        return [*self.target.encode(text), self.special.end]

    def decode_target(self, tokens: Sequence[int]) -> str:
        """Return the text of a hypothesis, without its end token or a forced language tag."""
        end = self.special.end
        return self.target.decode([token for token in tokens if token != end])
