"""Put a sentence inside a carrier, such as `He said: "…"`, and cut its translation out again.

A model invents text when a sentence looks like one of a kind that it has learnt by heart, such as a hotel's review. As
reported speech, the same sentence no longer does.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dragoman.catalog.model import PairModel
from dragoman.text.edits import Span
from dragoman.text.punctuation import has_final_mark
from dragoman_model.alignment.links import unpack_attention
from dragoman_model.checkpoint.tokenizer import WORD_START
from dragoman_model.decoding.interface import Hypothesis

QUOTES = '"«»„“”「」『』'
ENGLISH_LEAD, ANY_LANGUAGE_LEAD = "He said: ", "Tom: "
# What the model writes for a lead ends with a colon, or just before a quotation mark.
TRANSLATED_LEAD = re.compile(rf"[^:：{QUOTES}]{{0,40}}+(?:[:：]|(?=[{QUOTES}]))\s*")
OPENING_QUOTE = re.compile(rf"[{QUOTES}]\s*")
CLOSING_QUOTE = re.compile(rf"\s?[{QUOTES}]\s?(?=([.,!?。]?)\Z)")
STOP = re.compile(r"\s?[.。]\Z")


class Carrier(NamedTuple):
    """What the model reads in place of a sentence: a `lead`, and then the sentence, in quotation marks or not."""

    sentence: str
    lead: str
    quote: str  # the opening mark, with any space after it

    @property
    def before(self) -> str:
        return self.lead + self.quote

    @property
    def text(self) -> str:
        closing_quote = self.quote[::-1]
        return self.before + self.sentence + closing_quote

    def cut_out(self, hypothesis: Hypothesis, pair_model: PairModel) -> Hypothesis | None:
        """Return a hypothesis for `text` as if it were one for the bare sentence, or None if that cannot be found."""
        vocabulary, first = pair_model.tokenizer.target, len(pair_model.direction.target_prefix)
        written = hypothesis.tokens[first:-1]
        output = vocabulary.decode(written)
        if hypothesis.capped or (cuts := self._find_cuts(output)) is None:
            return None
        cut_offsets = {offset for cut in cuts for offset in range(*cut)}
        kept = dict(enumerate(hypothesis.tokens[:first]))  # the tokens, by their old index
        for index, (start, end) in enumerate(vocabulary.decoded_offsets(written), first):
            rest = "".join(output[at] for at in range(start, end) if at not in cut_offsets).replace(" ", WORD_START)
            if rest and not any(at in cut_offsets and output[at] != " " for at in range(start, end)):
                kept[index] = hypothesis.tokens[index]
            elif rest:  # a token such as `."` belongs to both the sentence and the carrier
                if rest not in vocabulary.ids:
                    return None
                kept[index] = vocabulary.ids[rest]
        kept[len(hypothesis.tokens) - 1] = hypothesis.tokens[-1]
        scores = [hypothesis.token_log_probabilities[index] for index in kept]
        attention = self._move_attention(hypothesis, list(kept), pair_model)
        tokens, total = list(kept.values()), sum(scores)
        return replace(
            hypothesis, tokens=tokens, log_probability=total, token_log_probabilities=scores, attention=attention
        )

    def _find_cuts(self, output: str) -> list[Span] | None:
        """Return the spans of the output that translate the carrier. A model often leaves out a quotation mark."""
        start = 0
        if self.lead:
            if not (lead := TRANSLATED_LEAD.match(output)):
                return None
            start = lead.end()
        if self.quote and (opening := OPENING_QUOTE.match(output, start)):
            start = opening.end()
        cuts, adds_stop = [(0, start)], not has_final_mark(self.sentence)
        if self.quote and (closing := CLOSING_QUOTE.search(output, start)):
            cuts.append(closing.span())
            adds_stop = adds_stop or has_final_mark(output[: closing.start()])
        if adds_stop and (stop := STOP.search(output, start)):
            cuts.append(stop.span())
        return cuts

    def _move_attention(self, hypothesis: Hypothesis, rows: list[int], pair_model: PairModel) -> bytes:
        """Give each source token's attention to the token of the bare sentence that has its last character."""
        offsets, first = pair_model.tokenizer.source.offsets, len(pair_model.direction.prefix)
        carried, bare_ends = offsets(self.text), [end for _, end in offsets(self.sentence)]
        weights = unpack_attention(hypothesis.attention, first + len(carried) + 1)[rows]
        moved = np.zeros((len(rows), first + len(bare_ends) + 1), np.float32)
        for column, (start, end) in enumerate(carried, first):
            start, end = start - len(self.before), end - len(self.before)
            if end > 0 and start < len(self.sentence):
                moved[:, first + min(bisect_left(bare_ends, end), len(bare_ends) - 1)] += weights[:, column]
        return bytes(np.round(255 * np.sqrt(moved.clip(max=1))).astype(np.uint8))


def list_carriers(sentence: str, pair_model: PairModel) -> Iterator[Carrier]:
    """Yield the carriers to try, the one that most often works first."""
    # A word is split into other tokens if a quotation mark touches it, which matters where it stands alone.
    quote = '"' if has_final_mark(sentence) else '" '
    if any(mark in sentence for mark in QUOTES) or not pair_model.alphabet.can_read('"'):
        quote = ""
    for lead in (ENGLISH_LEAD if pair_model.source == "en" else None, "", ANY_LANGUAGE_LEAD):
        if lead is not None and (lead or quote) and pair_model.alphabet.can_read(lead):
            yield Carrier(sentence, lead, quote)
