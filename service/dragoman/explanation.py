"""What an attention request asks for, whether it is within the limits, and its maps."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from dragoman.catalog import Route
from dragoman.draft import Draft, warning
from dragoman.errors import DragomanError
from dragoman.schemas import Attention, AttentionKind, AttentionRequest, TranslationWarning
from dragoman.text.sentences import BLANKS
from dragoman_model.maps import attention_maps

DECIMALS = 5


@dataclass(frozen=True)
class Explanation:
    """The maps stay arrays, because a front door can write those out far faster than lists."""

    summary: Attention
    maps: dict[str, NDArray[np.float32]]  # by the reply's field: (layers, heads, queries, keys)

    def to_reply(self) -> Attention:
        lists = {name: weights.astype(float).round(DECIMALS).tolist() for name, weights in self.maps.items()}
        return self.summary.model_copy(update=lists)


class Inquiry:
    """A checked attention request. Its translation is the one supplied, or is set by `adopt`."""

    def __init__(self, request: AttentionRequest, route: Route, max_numbers: int) -> None:
        self._route, self._max_numbers = route, max_numbers
        self._config, self._tokenizer = route.model.checkpoint.config, route.model.checkpoint.tokenizer
        self._kinds: tuple[AttentionKind, ...] = (request.kind,) if request.kind else get_args(AttentionKind)
        depths = [self._depth(kind) for kind in self._kinds]
        self._layers = list(range(max(depths))) if request.layer is None else _only(request.layer, min(depths), "layer")
        heads = self._config.heads
        self._heads = list(range(heads)) if request.head is None else _only(request.head, heads, "head")
        if not request.text.strip(BLANKS):
            raise DragomanError("invalid_field", "The field 'text' is empty, so there is no attention to show.", "text")
        self._text = request.text
        self._source = self._within_length(
            self._tokenizer.encode_source(request.text.strip(BLANKS), route.direction), "text"
        )
        self._translation = request.translation or ""
        self._output = self._within_length(
            self._tokenizer.encode_target(self._translation.strip(BLANKS)), "translation"
        )
        self._warnings = self._warnings_for_supplied()
        self._check_size()  # with the shortest translation, if there is none yet: no work is spent on a sure refusal

    def adopt(self, draft: Draft) -> None:
        """Explain the model's own translation, in the very tokens that it wrote."""
        translation = draft.translation()
        self._translation, self._warnings = translation.text, translation.warnings
        if draft.hypotheses:
            self._output = draft.hypotheses[0].tokens
        else:  # there was nothing to translate, so the text came back as it is
            self._output = self._within_length(self._tokenizer.encode_target(translation.text.strip(BLANKS)), "text")
        self._check_size()

    def explain(self) -> Explanation:
        """Runs the readable model, so it belongs on one of the engine's workers."""
        model, tokenizer = self._route.model, self._tokenizer
        decoder_input = [tokenizer.special.start, *self._output[:-1]]
        maps = attention_maps(
            model.readable, self._source, decoder_input, kinds=self._kinds, layers=self._layers, heads=self._heads
        )
        summary = Attention(
            translation=self._translation,
            model=model.name,
            source=self._route.source,
            target=self._route.target,
            warnings=self._warnings,
            encoder_tokens=tokenizer.source.spell(self._source),
            decoder_tokens=tokenizer.target.spell(decoder_input),
            output_tokens=tokenizer.target.spell(self._output),
            layers=self._layers,
            heads=self._heads,
        )
        return Explanation(summary, {f"{kind}_attention": weights.round(DECIMALS) for kind, weights in maps.items()})

    def _depth(self, kind: AttentionKind) -> int:
        return self._config.encoder_layers if kind == "encoder" else self._config.decoder_layers

    def _within_length(self, tokens: list[int], field: str) -> list[int]:
        if len(tokens) > self._config.max_length:
            raise DragomanError(
                "text_too_long",
                f"The field {field!r} makes {len(tokens)} tokens, and the model reads {self._config.max_length}. "
                "Attention is shown for one segment, so send a shorter one.",
                field,
            )
        return tokens

    def _warnings_for_supplied(self) -> list[TranslationWarning]:
        faults = {
            "source_guessed": self._route.source_is_guess,
            "unreadable_source": self._tokenizer.source.unknown_id in self._source,
        }
        return [warning(code, (0, len(self._text))) for code, found in faults.items() if found]

    def _check_size(self) -> None:
        source, target = len(self._source), len(self._output)
        sizes = {"encoder": source * source, "decoder": target * target, "cross": target * source}
        numbers = len(self._heads) * sum(
            sizes[kind] * min(len(self._layers), self._depth(kind)) for kind in self._kinds
        )
        if numbers > self._max_numbers:
            raise DragomanError(
                "attention_too_large",
                f"The maps would hold at least {numbers:,} numbers, and the limit is {self._max_numbers:,}. "
                "Narrow them with 'kind', 'layer' or 'head', or send a shorter text.",
            )


def _only(index: int, count: int, field: str) -> list[int]:
    if index >= count:
        raise DragomanError(
            "invalid_field", f"The field {field!r} must be from 0 to {count - 1} for these maps.", field
        )
    return [index]
