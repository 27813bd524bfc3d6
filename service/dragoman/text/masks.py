"""Replace protected spans with labels such as X1, which a model copies, and put the spans back in its output."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from dragoman.text.edits import START, Edit, Edited, Span
from dragoman.text.numbers import NUMBER
from dragoman.text.protected import COUNT_PLACEHOLDER, Kind, ProtectedSpan, find_sample_count
from dragoman.text.scripts import IS_SPACED, IS_UNSPACED

DEFAULT_LABEL = r"X\d+"
BARE_X = re.compile(r"(?<![A-Za-z])[Xx×](?![A-Za-z])|\b10|\b[Tt]en")  # a source that may rightly give an X
# Labels for a retry. Large models copy anything, but small ones copy only what they have often seen.
NAME_LABELS = ("Tom", "Mary", "John", "Jack", "Alice", "Bob", "Tony", "Jim", "Mike")
NUMBER_LABELS = ("17", "23", "41", "35", "52", "64", "28", "73", "86")
CLOSING_PUNCTUATION = ".,;:!?)]。，；：！？）"


class PlacedSpan(NamedTuple):
    protected: ProtectedSpan
    target_span: Span  # where it is in the translation


@dataclass(frozen=True)
class Mask:
    """A protected span, and the label that the model reads in its place."""

    protected: ProtectedSpan
    label: str  # empty if the model reads only a space
    other_spellings: tuple[str, ...] = ()  # of the label in the output, as in another script


def choose_labels(spans: Sequence[ProtectedSpan], text: str) -> list[str]:
    """Return a label for each span but the breaks. A count gets a number, or "%d files" would be files named X1."""
    labels: list[str] = []
    for span in spans:
        default = f"X{len(labels) + 1}"
        is_count = COUNT_PLACEHOLDER.fullmatch(span.text) or (span.kind is Kind.NUMBER and NUMBER.fullmatch(span.text))
        if is_count and len(labels) < len(NUMBER_LABELS):
            sample = find_sample_count(span.text[0])
            numbers = NUMBER_LABELS if sample is None else (str(sample), *NUMBER_LABELS)
            labels.append(next((number for number in unused_labels(numbers, text) if number not in labels), default))
        elif span.kind is not Kind.BREAK:
            labels.append(default)
    return labels


def unused_labels(labels: Iterable[str], text: str) -> list[str]:
    return [label for label in labels if label.lower() not in text.lower()]


def join_adjacent(text: str, spans: Iterable[ProtectedSpan]) -> list[ProtectedSpan]:
    """Join spans that touch, and the words of a foreign name. The fewer the labels, the less often one is lost."""
    groups: list[list[ProtectedSpan]] = []
    kinds: list[Kind] = []
    for span in spans:
        if groups and _belong_together(text[groups[-1][-1].end : span.start], {kinds[-1], span.kind}):
            groups[-1].append(span)
            if span.kind is not Kind.ORNAMENT:
                kinds[-1] = span.kind
        else:
            groups.append([span])
            kinds.append(span.kind)
    joined = []
    for group, kind in zip(groups, kinds, strict=True):
        rest = "".join(text[previous.end : span.start] + span.text for previous, span in pairwise(group))
        joined.append(group[0]._replace(end=group[-1].end, text=group[0].text + rest, kind=kind))
    return joined


def apply_masks(text: str, masks: Iterable[Mask]) -> Iterator[Edit]:
    """Replace each span with its label. A space keeps the label apart from any word or label that the span touched."""
    previous_end = -1
    for mask in masks:
        start, end = mask.protected.span
        before = " " if start == previous_end or _is_word_at(text, start - 1) else ""
        after = " " if _is_word_at(text, end) else ""
        yield Edit(start, end, before + mask.label + after if mask.label else " ")
        previous_end = end


class LabelMatches:
    """Where the masks' labels are in a text, and how many are lost, doubled or made up.

    If the text continues a prefix, `in_prefix` has the indices of the masks whose spans are already there.
    An X with no number counts as a made-up label, unless the `source` has one.
    """

    def __init__(
        self, text: str, masks: Sequence[Mask], in_prefix: Collection[int] | None = None, source: str = "X"
    ) -> None:
        self.text, self.masks, self.follows_prefix = text, masks, in_prefix is not None
        self.needed = [index for index in range(len(masks)) if index not in (in_prefix or ())]
        self.found: dict[int, Span] = {}  # by the mask's index
        self.strays: list[Span] = []  # second copies, and labels that the model made up
        labelled = [(index, mask) for index, mask in enumerate(masks) if mask.label]
        indices = {label.lower(): index for index, mask in labelled for label in (mask.label, *mask.other_spellings)}
        if indices:
            labels = "|".join(
                [
                    DEFAULT_LABEL if BARE_X.search(source) else f"{DEFAULT_LABEL}|(?-i:X)",
                    *map(_label_pattern, sorted(indices, key=len, reverse=True)),
                ]
            )
            for match in re.finditer(rf"(?<![A-Za-z0-9])(?:{labels})(?![A-Za-z0-9])", text, re.IGNORECASE):
                index = indices.get(match[0].lower())
                if index is None or index in self.found or index in (in_prefix or ()):
                    self.strays.append(match.span())
                else:
                    self.found[index] = match.span()
        self.lost = [index for index in self.needed if masks[index].label and index not in self.found]
        self.error_count = len(self.strays) + len(self.lost)

    def blank_out_labels(self) -> str:
        if not (spans := sorted([*self.found.values(), *self.strays])):
            return self.text
        return Edited(self.text, (Edit(start, end, " " * (end - start)) for start, end in spans)).text


def restore_spans(source: str, output: Edited, labels: LabelMatches) -> tuple[Edited, list[PlacedSpan]]:
    """Put each protected span into the model's output exactly once, and delete the stray labels."""
    if not labels.masks:
        return output, []
    text, edits, placed = output.text, [], []
    position, shift, last_character = 0, 0, ""
    for (start, end), protected in _find_slots(source, labels):
        start, end = _absorb_spaces(source, protected, text, position, (max(start, position), max(end, position)))
        last_character = text[position:start][-1:] or last_character
        replacement = ""
        if protected:
            replacement, target_start, is_guess = protected.text, start + shift, start == end
            touched_left, touched_right = _is_word_at(source, protected.start - 1), _is_word_at(source, protected.end)
            if not touched_left and _needs_space(protected, last_character, protected.text[0], is_guess):
                replacement, target_start = " " + replacement, target_start + 1
            if not touched_right and _needs_space(protected, protected.text[-1], text[end : end + 1], is_guess):
                replacement += " "
            placed.append(PlacedSpan(protected, (target_start, target_start + len(protected.text))))
        edits.append(Edit(start, end, replacement))
        position, shift = end, shift + len(replacement) - (end - start)
        last_character = replacement[-1:] or last_character
    return output.edit_again(edits), placed


def _find_slots(source: str, labels: LabelMatches) -> list[tuple[Span, ProtectedSpan | None]]:
    """Return, in order, each part of the output to replace, with the span that goes there (None for a stray label)."""
    text, taken = labels.text, [*labels.found.values(), *labels.strays]
    # A span whose label is lost may go in between words, or before the final stop.
    text_end, source_end = len(text.rstrip(CLOSING_PUNCTUATION)), len(source.rstrip(CLOSING_PUNCTUATION))
    between_words = (index for index in range(1, text_end) if text[index] == " " or IS_UNSPACED.match(text, index))
    first = () if labels.follows_prefix else (0,)  # a prefix may end in the middle of a word
    gaps = [gap for gap in (*first, *between_words, text_end) if not any(start < gap < end for start, end in taken)]
    slots: list[tuple[Span, ProtectedSpan | None]] = [(span, None) for span in labels.strays]
    for index in labels.needed:
        protected = labels.masks[index].protected
        slots.append((labels.found.get(index) or _guess_slot(protected, source_end, gaps), protected))
    return sorted(slots, key=START)  # which is stable, so spans that share a gap stay in the source's order


def _guess_slot(protected: ProtectedSpan, source_end: int, gaps: list[int]) -> Span:
    """Return an empty span, at the gap that is as far along in the output as `protected` was in the source."""
    before, after = protected.start, max(0, source_end - protected.end)
    if before and after and len(gaps) > 2:  # it was inside the sentence, so it stays inside
        gaps, goal = gaps[1:-1], gaps[-1] * before / (before + after)
    else:
        goal = gaps[-1] if before else 0
    index = bisect_left(gaps, goal)
    nearest = min(gaps[max(0, index - 1) : index + 1], key=lambda gap: abs(gap - goal))
    return nearest, nearest


def _absorb_spaces(source: str, protected: ProtectedSpan | None, text: str, min_start: int, slot: Span) -> Span:
    """Widen a slot over the spaces that must go: one beside a stray, those round a break, and those masking added."""
    start, end = slot
    if protected is None:
        drop_before, drop_after = True, False
    elif protected.kind is Kind.BREAK:
        drop_before = drop_after = True
    else:
        drop_before = protected.kind is not Kind.TERM and _is_word_at(source, protected.start - 1)
        drop_after = _is_word_at(source, protected.end)
    if drop_before and text.endswith(" ", min_start, start):
        start -= 1
    if (drop_after or (protected is None and start == 0)) and text.startswith(" ", end):
        end += 1
    return start, end


def _needs_space(protected: ProtectedSpan, left: str, right: str, is_guess: bool) -> bool:
    """Return whether a space belongs between two characters, of which one is at the edge of a restored span."""
    if protected.kind is Kind.BREAK or not (left.strip() and right.strip()):
        return False
    if IS_UNSPACED.search(left + right):  # only an address or a path must not run into Chinese
        is_address = protected.kind is Kind.VALUE and "/" in protected.text
        return is_address and right not in CLOSING_PUNCTUATION and left not in CLOSING_PUNCTUATION
    neighbour = right if left == protected.text[-1] else left
    return neighbour.isalnum() or (is_guess and right not in CLOSING_PUNCTUATION)


def _belong_together(gap: str, kinds: set[Kind]) -> bool:
    if not kinds.isdisjoint((Kind.TERM, Kind.NUMBER, Kind.BREAK, Kind.TASK_PREFIX)):
        return False
    return gap in ("", *"-/:.@=") or (gap == " " and kinds != {Kind.VALUE})


def _label_pattern(label: str) -> str:
    return rf"(?<!\d[.,]){label}(?![.,]\d)" if label.isdecimal() else re.escape(label)


def _is_word_at(text: str, index: int) -> bool:
    return index >= 0 and IS_SPACED.match(text, index) is not None
