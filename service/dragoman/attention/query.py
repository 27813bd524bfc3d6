"""What an attention request asks for, whether it is within the limits, and its maps."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from dragoman.attention.heatmap import Axis, HeatMap
from dragoman.catalog.model import PairModel
from dragoman.catalog.routing import Route
from dragoman.errors import DragomanError
from dragoman.schemas import Attention, AttentionKind, AttentionRequest, Link, TranslationWarning
from dragoman.text import checks
from dragoman.text.edits import Edited
from dragoman.text.warnings import SpanWarning
from dragoman.text.whitespace import WHITESPACE
from dragoman.translation.alignment import AlignmentUnit
from dragoman.translation.postprocess import ModelCall, SentenceTranslation
from dragoman.translation.text_task import TextTask
from dragoman.translation.warning_codes import warning
from dragoman_model.alignment.heads import AligningHeads
from dragoman_model.decoding.interface import Hypothesis
from dragoman_model.maps import attention_maps, mean_map

DECIMALS = 5
TITLES = {"encoder": "Encoder self-attention", "decoder": "Masked decoder self-attention", "cross": "Cross-attention"}


@dataclass(frozen=True)
class AttentionResult:
    """The maps stay arrays, because a front door can write those out far faster than lists."""

    summary: Attention
    maps: dict[str, NDArray[np.float32]]  # by the reply's field: (layers, heads, queries, keys)

    def to_reply(self) -> Attention:
        lists = {name: weights.astype(float).round(DECIMALS).tolist() for name, weights in self.maps.items()}
        return self.summary.model_copy(update=lists)


def check_single_model(route: Route) -> None:
    if len(route.models) > 1:
        (_, first), (_, second) = route.hops
        message = (
            f"{route.source} to {route.target} takes two models, and attention is shown for one. "
            f"Ask for {' to '.join(first)}, or {' to '.join(second)}."
        )
        raise DragomanError("unsupported_pair", message, "target")
    if not route.models:
        why = "already" if route.source == route.target else f"and no model translates that to {route.target}"
        message = f"The text is in {route.source} {why}, so there is no attention to show. Check 'source'."
        raise DragomanError("unsupported_pair", message, "source")


class AttentionQuery:
    """A checked attention request. Its translation is the one supplied, or is set by `adopt`."""

    def __init__(self, request: AttentionRequest, route: Route, leg: PairModel, max_numbers: int) -> None:
        self.pair_model, self._route, self._max_numbers = leg, route, max_numbers
        self._config, self._tokenizer = leg.model.checkpoint.config, leg.tokenizer
        self.is_narrowed = (request.kind, request.layer, request.head) != (None, None, None)
        self._is_picture = request.format == "svg"
        kind = request.kind or ("cross" if self._is_picture else None)
        self._kinds: tuple[AttentionKind, ...] = (kind,) if kind else get_args(AttentionKind)
        depths = [self._depth(kind) for kind in self._kinds]
        self._layers = list(range(max(depths))) if request.layer is None else _only(request.layer, min(depths), "layer")
        heads = self._config.heads
        self._heads = list(range(heads)) if request.head is None else _only(request.head, heads, "head")
        if not request.text.strip(WHITESPACE):
            raise DragomanError("invalid_field", "The field 'text' is empty, so there is no attention to show.", "text")
        self._text = request.text
        self._source = self._within_length(
            self._tokenizer.encode_source(request.text.strip(WHITESPACE), leg.direction), "text"
        )
        self._translation = request.translation or ""
        self._output = self._within_length(
            self._tokenizer.encode_target(self._translation.strip(WHITESPACE)), "translation"
        )
        self._warnings = [] if request.translation is None else self._warnings_for_supplied()
        self._draft: TextTask | None = None
        self._check_size()  # with the shortest translation, if there is none yet: no work is spent on a sure refusal

    def use_translation(self, draft: TextTask) -> None:
        """Explain the model's own translation, in the very tokens that it wrote."""
        self._draft, translation = draft, draft.translation()
        self._translation, self._warnings = translation.text, translation.warnings
        passes = [each for segment in draft.segments for each in (segment.renderings or [])[0].passes]
        if len(passes) > 1:  # its masks have made it longer
            raise DragomanError("text_too_long", "The text is past the model's length. Send a shorter one.", "text")
        if passes:
            self._source, self._output = passes[0].read, passes[0].hypothesis.tokens
        else:  # there was nothing to translate, so the text came back as it is
            self._output = self._within_length(
                self._tokenizer.encode_target(translation.text.strip(WHITESPACE)), "text"
            )
        self._check_size()

    def alignment_units(self) -> Iterator[AlignmentUnit]:
        if self._draft:
            yield from self._draft.alignment_units()
            return
        texts = self._text, self._translation
        source, target = (text.strip(WHITESPACE) for text in texts)
        supplied, offsets = Hypothesis(self._output, 0, capped=False), self._tokenizer.target.offsets(target)
        forced = ModelCall(Edited(source), self._source, supplied, Edited(target), written_offsets=offsets)
        source_start, target_start = (len(text) - len(text.lstrip(WHITESPACE)) for text in texts)
        yield AlignmentUnit([SentenceTranslation(source, target, [], [forced])], source_start, target_start)

    def compute_maps(self, aligning: AligningHeads, links: list[Link]) -> AttentionResult:
        """Runs the readable model, so it belongs on one of the engine's workers."""
        model, tokenizer, decoder_input = self.pair_model.model, self._tokenizer, self._decoder_input()
        maps = attention_maps(
            model.readable, self._source, decoder_input, kinds=self._kinds, layers=self._layers, heads=self._heads
        )
        summary = Attention(
            translation=self._translation,
            model=model.name,
            source=self.pair_model.source,
            target=self.pair_model.target,
            warnings=self._warnings,
            encoder_tokens=tokenizer.source.spell(self._source),
            prefix_length=len(self.pair_model.direction.prefix),
            decoder_tokens=tokenizer.target.spell(decoder_input),
            output_tokens=tokenizer.target.spell(self._output),
            layers=self._layers,
            heads=self._heads,
            alignment=links,
            alignment_heads=list(aligning.heads),
            alignment_step=aligning.step,
        )
        return AttentionResult(
            summary, {f"{kind}_attention": weights.round(DECIMALS) for kind, weights in maps.items()}
        )

    def heat_map(self, aligning: AligningHeads | None) -> HeatMap:
        """The mean of the aligning heads, or else of those asked for. It too belongs on a worker."""
        model, tokenizer, (kind,) = self.pair_model.model, self._tokenizer, self._kinds
        heads = aligning.heads if aligning else list(product(self._layers, self._heads))
        source = Axis("Source token looked at", tokenizer.source.spell(self._source))
        read = tokenizer.target.spell(self._decoder_input())
        written = Axis("Token being written", tokenizer.target.spell(self._output))
        rows, columns = {
            "encoder": (Axis("Token that looks", source.tokens), source),
            "decoder": (Axis("Token that looks", read), Axis("Token looked at", read)),
            "cross": (Axis("Token just written", read) if aligning and aligning.step == "input" else written, source),
        }[kind]
        if aligning:
            title = f"Cross-attention behind the word alignment: {_listed(len(heads), 'aligning head')}"
            which = ". Read from [layer,head] " + " ".join(f"[{layer},{head}]" for layer, head in heads)
        else:
            title, which = f"{TITLES[kind]}: {_chosen(self._layers, 'layer')}, {_chosen(self._heads, 'head')}", ""
        notes = [
            self._text,
            self._translation,
            f"{model.name}, {self.pair_model.source} to {self.pair_model.target}{which}",
            *(f"Warning: {each.message}" for each in self._warnings),
        ]
        weights = mean_map(model.readable, self._source, self._decoder_input(), kind, heads)
        return HeatMap(title, notes, rows, columns, weights, causal=kind == "decoder")

    def _decoder_input(self) -> list[int]:
        return [self._tokenizer.special.start, *self._output[:-1]]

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
        whole = (0, len(self._text))
        faults = list(self._route.warnings)
        if self._tokenizer.source.unknown_id in self._source:
            faults.append(SpanWarning("unreadable_source", whole))
        faults += checks.check_translation(
            self._text, self._translation, (self.pair_model.source, self.pair_model.target)
        )
        return [warning(*fault) for fault in faults]

    def _check_size(self) -> None:
        source, target = len(self._source), len(self._output)
        sizes = {"encoder": source * source, "decoder": target * target, "cross": target * source}
        numbers = len(self._heads) * sum(
            sizes[kind] * min(len(self._layers), self._depth(kind)) for kind in self._kinds
        )
        if self._is_picture:
            numbers = sizes[self._kinds[0]]
        if numbers > self._max_numbers:
            raise DragomanError(
                "attention_too_large",
                f"The maps would hold at least {numbers:,} numbers, and the limit is {self._max_numbers:,}. "
                "Narrow them with 'kind', 'layer' or 'head', or send a shorter text.",
            )


def _listed(count: int, noun: str) -> str:
    return f"the mean of {count} {noun}s" if count > 1 else f"one {noun}"


def _chosen(indices: list[int], noun: str) -> str:
    return _listed(len(indices), noun) if len(indices) > 1 else f"{noun} {indices[0]}"


def _only(index: int, count: int, field: str) -> list[int]:
    if index >= count:
        raise DragomanError(
            "invalid_field", f"The field {field!r} must be from 0 to {count - 1} for these maps.", field
        )
    return [index]
