"""Parsing Markdown into events whose offsets are in the source, although the parser is shown a rewritten text."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

from dragoman.formats.markup.markdown_dialects import Hidden, Kind, Rewriter
from dragoman.formats.markup.offsets import make_offset_converter
from dragoman.formats.passage import Role
from dragoman.text.edits import START, Edited, Span

EXTENSIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_HEADING_ATTRIBUTES
    | pyromark.Options.ENABLE_MATH
    | pyromark.Options.ENABLE_GFM
    | pyromark.Options.ENABLE_DEFINITION_LIST
)
# The parser's names for inline markup.
EMPHASES = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
LEAVES = {"Code": Role.OBJECT, "InlineMath": Role.OBJECT, "DisplayMath": Role.OBJECT, "FootnoteReference": Role.MARK}
BREAKS = {"SoftBreak": Role.SPACE, "HardBreak": Role.BREAK}


class Event(NamedTuple):
    """One of the parser's events. "Hidden" is added to their kinds, and "Title" to the names of elements."""

    kind: str
    value: Any
    start: int
    end: int


def read_events(source: str, rewriter: Rewriter) -> Iterator[Event]:
    """Yield the events of a document, but none for the text of its code."""
    shown = Edited(source, rewriter.edits)
    hidden = [(*span, part) for span, part in zip(shown.new_spans, rewriter.hidden, strict=True) if part]
    to_characters, is_code = make_offset_converter(shown.text.encode()), False

    def find_hidden(start: int, end: int) -> list[tuple[int, int, Hidden]]:
        return hidden[bisect_left(hidden, start, key=START) : bisect_left(hidden, end, key=START)] if hidden else []

    def locate(span: Span) -> Span:
        return shown.to_original(span) if rewriter.edits else span

    for event, byte_range in pyromark.events_with_range(shown.text, options=EXTENSIONS):
        kind, value = unpack(event)
        if is_code and kind == "Text":
            continue
        start, end = to_characters(byte_range["start"]), to_characters(byte_range["end"])
        if kind in ("Start", "End"):
            value = unpack(value)
            is_code = kind == "Start" and value[0] == "CodeBlock"
            if value[0] == "Heading" and any(part.kind is Kind.TITLE for *_, part in find_hidden(start, end)):
                value = "Title", None
        elif kind in ("Text", "Rule") and (parts := find_hidden(start, end)):
            for first, last, part in parts:
                if kind == "Text" and start < first:
                    yield Event(kind, shown.text[start:first], *locate((start, first)))
                yield Event("Hidden", part, part.start, part.end)
                start = min(last, end)
            if kind == "Rule" or start == end:
                continue
            value = shown.text[start:end]
        yield Event(kind, value, *locate((start, end)))


def unpack(event: Any) -> tuple[str, Any]:
    """Return the name and details of one of the parser's events or tags, which is a name or {name: details}."""
    return (event, None) if isinstance(event, str) else next(iter(event.items()))
