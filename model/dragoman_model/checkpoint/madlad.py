"""MADLAD-400's tokenizer. The network is T5 v1.1, and a tag such as `<2de>` before the source chooses the target."""

import codecs
import re
from collections.abc import Mapping, Sequence

from sentencepiece import SentencePieceProcessor

from dragoman_model.checkpoint.tokenizer import UNKNOWN_MARK, Direction, DirectionSet, Vocabulary

TAG = re.compile(r"<2\w*>")
# Other tags name a script (<2Latn>), a region (<2CA>) or a task of pre-training (<2translate>), and are no target.
LANGUAGE_TAG = re.compile(r"<2([a-z]{2,3}(?:_[A-Z][a-z]{3})?(?:_[A-Z]{2})?)>")
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
NOT_TEXT = re.compile("[\ufffd-\uffff\U000f0000-\U0010ffff]")  # broken UTF-8, noncharacters and the private planes


class MadladVocabulary(Vocabulary):
    """A vocabulary whose tags are pieces that SentencePiece finds in any text, and which may spell text in bytes."""

    def __init__(self, cutter: SentencePieceProcessor, ids: Mapping[str, int]) -> None:
        controls = {piece: token for piece, token in ids.items() if TAG.fullmatch(piece) or cutter.is_control(token)}
        ordinary = {piece: token for piece, token in ids.items() if piece not in controls}
        super().__init__(cutter, ordinary, cutter.unk_id(), controls)
        self._byte_tokens = {byte: ids[piece] for byte in range(256) if (piece := f"<0x{byte:02X}>") in ids}
        self._bytes = {token: bytes([byte]) for byte, token in self._byte_tokens.items()}

    def directions(self) -> DirectionSet:
        """Return every language to every other. The source is never named, so the sources are the targets."""
        codes = [tag[1] for piece in self.controls if (tag := LANGUAGE_TAG.fullmatch(piece))]

        def make_direction(source: str, target: str) -> Direction:
            # SentencePiece puts a lone word start before the tag, and the model was trained with it.
            return Direction(source, target, tuple(self._cutter.encode(f"<2{target}>")))

        return DirectionSet(codes, codes, make_direction)

    def encode(self, text: str) -> list[int]:
        return [part for token in self._cutter.encode(text) for part in self._as_text(token)]

    def offsets(self, text: str) -> list[tuple[int, int]]:
        tokens, spans = self._cutter.encode(text), super().offsets(text)
        for index in reversed(range(len(tokens) - 1)):
            start, end = spans[index]
            if tokens[index] in self._bytes and start == end:  # SentencePiece gives a character to its last byte alone
                spans[index] = spans[index + 1]
        return [span for token, span in zip(tokens, spans, strict=True) for _ in self._as_text(token)]

    def _as_text(self, token: int) -> list[int]:
        """Return the token itself, or for a tag that was found in a text, a token for each of its characters."""
        piece = self.pieces[token]
        if piece not in self.controls:
            return [token]
        return [self.ids.get(letter, self._byte_tokens.get(ord(letter), self.unknown_id)) for letter in piece]

    def _written(self, tokens: Sequence[int]) -> list[str]:
        """Return each token's text. A character that is spelled in bytes belongs to the last of them.

        A line feed or another control character becomes a space, since the layout of a translation is its source's.
        """
        parts, utf8 = super()._written(tokens), codecs.getincrementaldecoder("utf-8")(errors="replace")
        for index, token in enumerate(tokens):
            if token in self._bytes:
                is_last = index + 1 == len(tokens) or tokens[index + 1] not in self._bytes
                parts[index] = NOT_TEXT.sub(UNKNOWN_MARK, utf8.decode(self._bytes[token], final=is_last))
        return [CONTROL_CHARACTER.sub(" ", part) for part in parts]
