"""Find where each token of a translation is in the final text, and how sure the model was of it."""

import math
from collections.abc import Iterator

from dragoman.catalog.model import PairModel
from dragoman.schemas import TokenDetails
from dragoman.text.edits import Span, shift_span
from dragoman.translation.postprocess import SentenceTranslation


def describe_tokens(translation: SentenceTranslation, pair_model: PairModel, offset: int) -> list[TokenDetails]:
    """List the tokens without their spaces. Those that became one thing, such as a restored address, count as one."""
    merged: list[tuple[Span, float]] = []
    pending = 0.0  # of tokens that wrote only a space, which belong to the token after them
    for (start, end), score in _locate_tokens(translation, pair_model):
        written = translation.text[start:end]
        trimmed = end - len(written.lstrip()), start + len(written.rstrip())
        if not written.strip():
            pending += score
            continue
        if merged and trimmed[0] < merged[-1][0][1]:
            (start, end), earlier_score = merged.pop()
            trimmed, score = (start, max(end, trimmed[1])), score + earlier_score
        merged.append((trimmed, score + pending))
        pending = 0.0
    return [
        TokenDetails(target=shift_span(span, offset), probability=round(math.exp(score), 4)) for span, score in merged
    ]


def _locate_tokens(translation: SentenceTranslation, pair_model: PairModel) -> Iterator[tuple[Span, float]]:
    for call in () if translation.is_withheld else translation.calls:
        scores = call.hypothesis.token_log_probabilities[len(pair_model.direction.target_prefix) :]
        # The end token has a score, but no place.
        for span, score in zip(call.locate_target_tokens(pair_model), scores, strict=False):
            yield shift_span(span, call.target_start), score
