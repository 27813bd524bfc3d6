"""The codes of the warnings that a translation may carry. They are stable across releases."""

from typing import Literal, NamedTuple

from dragoman.text.edits import Span

WarningCode = Literal[
    "cap_reached", "cut_short", "empty_translation", "encoding_guessed", "invented", "likely_omission",
    "low_confidence", "markup_guessed", "number_changed", "other_language", "placeholders_reordered",
    "placement_guessed", "plural_forms_missing", "repetition", "source_guessed", "text_skipped", "unit_changed",
    "unreadable_source", "unsupported_source", "untranslated", "unwritable_character",
]  # fmt: skip


class SpanWarning(NamedTuple):
    """A warning, and the span of the source text that it is about."""

    code: WarningCode
    span: Span
