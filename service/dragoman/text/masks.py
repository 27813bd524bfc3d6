"""Stand-ins that a model reads in place of kept spans, and copies to the right place in its translation."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from dragoman.text.edits import Edit, Edited, Span
from dragoman.text.protected import COUNT, ONES, Kind, ProtectedSpan
from dragoman.text.scripts import IS_SPACED, IS_UNSPACED

# In the order in which they are tried. Large models copy anything; small ones only what they have often seen.
NAMES = ("Tom", "Mary", "John", "Jack", "Alice", "Bob", "Tony", "Jim", "Mike")
NUMBERS = ("17", "23", "41", "35", "52", "64", "28", "73", "86")
LABEL = r"X\d+"
CLOSING = ".,;:!?)]。，；：！？）"


class Placed(NamedTuple):
    kept: ProtectedSpan
    span: Span  # in the translation


@dataclass(frozen=True)
class Mask:
    kept: ProtectedSpan
    label: str  # empty if the model is not shown that the span is there
    written: tuple[str, ...] = ()  # other ways for the model to write the label, as in another script


def labels(spans: Sequence[ProtectedSpan], text: str) -> list[str]:
    """For all but the breaks. A count gets a number, or "%d files" would be read as files that are called X1."""
    names: list[str] = []
    for span in spans:
        if len(names) < len(NUMBERS) and COUNT.fullmatch(span.text):
            choices = ("1", *NUMBERS) if ord(span.text[0]) in ONES else NUMBERS
            names.append(next((each for each in unused(choices, text) if each not in names), f"X{len(names) + 1}"))
        elif span.kind is not Kind.BREAK:
            names.append(f"X{len(names) + 1}")
    return names


def unused(choices: Iterable[str], text: str) -> list[str]:
    return [choice for choice in choices if choice.lower() not in text.lower()]


def joined(text: str, kept: Iterable[ProtectedSpan]) -> list[ProtectedSpan]:
    """Spans that touch become one, and so do the words of a foreign name. Fewer masks are lost less often."""
    groups: list[tuple[list[ProtectedSpan], Kind]] = []
    for span in kept:
        if groups and _belong_together(text[groups[-1][0][-1].end : span.start], {groups[-1][1], span.kind}):
            group, kind = groups.pop()
            group.append(span)
            groups.append((group, kind if span.kind is Kind.ORNAMENT else span.kind))
        else:
            groups.append(([span], span.kind))
    return [
        ProtectedSpan(
            group[0].start,
            group[-1].end,
            group[0].text + "".join(text[a.end : b.start] + b.text for a, b in pairwise(group)),
            kind,
        )
        for group, kind in groups
    ]


def masking(text: str, masks: Iterable[Mask]) -> Iterator[Edit]:
    """A label is set apart from a word or label that its span touched, or the model would read them as one."""
    previous = -1
    for mask in masks:
        start, end = mask.kept[:2]
        before = " " * (start == previous or _is_word(text, start - 1))
        yield Edit(start, end, before + mask.label + " " * _is_word(text, end) if mask.label else " ")
        previous = end


class Sightings:
    """Where the labels are in what a model wrote."""

    def __init__(self, written: str, masks: Sequence[Mask]) -> None:
        self.masks = masks
        self.found: dict[int, Span] = {}  # by the mask's place in `masks`
        self.strays: list[Span] = []  # second copies, and labels that the model made up
        numbers = {
            form.lower(): at for at, mask in enumerate(masks) if mask.label for form in (mask.label, *mask.written)
        }
        if numbers:
            forms = "|".join([LABEL, *map(_as_pattern, sorted(numbers, key=len, reverse=True))])
            for each in re.finditer(rf"(?<![A-Za-z0-9])(?:{forms})(?![A-Za-z0-9])", written, re.IGNORECASE):
                number = numbers.get(each[0].lower())
                if number is None or number in self.found:
                    self.strays.append(each.span())
                else:
                    self.found[number] = each.span()
        self.errors = len(self.strays) + sum(bool(mask.label) for mask in masks) - len(self.found)

    def blanked(self, written: str) -> str:
        spans = sorted([*self.found.values(), *self.strays])
        return Edited(written, (Edit(start, end, " " * (end - start)) for start, end in spans)).text


def restored(source: str, written: Edited, seen: Sightings) -> tuple[Edited, list[Placed]]:
    """With each kept span once: where its label is, or else as far along as it was in the source."""
    if not seen.masks:
        return written, []
    text = written.text
    homes = [(span, seen.masks[number].kept) for number, span in seen.found.items()]
    taken = [*seen.found.values(), *seen.strays]
    places = [at for at in _places(text) if not any(start < at < end for start, end in taken)]
    source_end = len(source.rstrip(CLOSING))
    for number, mask in enumerate(seen.masks):
        if number not in seen.found:
            at = _guess(mask.kept, source_end, places)
            homes.append(((at, at), mask.kept))
    edits: list[Edit] = []
    margins: list[tuple[ProtectedSpan, int] | None] = []  # for each edit, its span and the spaces before that
    done, last = 0, ""
    for (start, end), kept in sorted([*homes, *((span, None) for span in seen.strays)], key=_in_order):
        start, end = max(start, done), max(end, done)
        glued = (False, False) if kept is None else (_is_word(source, kept.start - 1), _is_word(source, kept.end))
        is_break = kept is not None and kept.kind is Kind.BREAK
        if (kept is None or is_break or (glued[0] and kept.kind is not Kind.TERM)) and text[done:start].endswith(" "):
            start -= 1
        if (is_break or glued[1] or (kept is None and not start)) and text[end : end + 1] == " ":
            end += 1
        last = text[done:start][-1:] or last
        new = ""
        if kept:
            is_guess = start == end
            before = " " * (not glued[0] and _needs_space(kept, last, kept.text[0], is_guess))
            after = " " * (not glued[1] and _needs_space(kept, kept.text[-1], text[end : end + 1], is_guess))
            new = before + kept.text + after
        edits.append(Edit(start, end, new))
        margins.append(kept and (kept, len(before)))
        done, last = end, new[-1:] or last
    result = written.then(edits)
    return result, [
        Placed(margin[0], (start + margin[1], start + margin[1] + len(margin[0].text)))
        for (start, _), margin in zip(result.written, margins, strict=True)
        if margin
    ]


def _belong_together(gap: str, kinds: set[Kind]) -> bool:
    if not kinds.isdisjoint((Kind.TERM, Kind.BREAK, Kind.COMMAND)):
        return False
    return gap in ("", *"-/:.@=") or (gap == " " and kinds != {Kind.VALUE})


def _as_pattern(label: str) -> str:
    return rf"(?<!\d[.,]){label}(?![.,]\d)" if label.isdecimal() else re.escape(label)


def _in_order(home: tuple[Span, ProtectedSpan | None]) -> tuple[Span, int]:
    return home[0], home[1].start if home[1] else 0


def _places(text: str) -> list[int]:
    """Where a span may be put in: between words, and before the final stop."""
    last = len(text.rstrip(CLOSING))
    between = (at for at in range(1, last) if text[at] == " " or IS_UNSPACED.match(text, at))
    return [0, *between, last]


def _guess(kept: ProtectedSpan, source_end: int, places: list[int]) -> int:
    before, after = kept.start, max(0, source_end - kept.end)
    if before and after and len(places) > 2:
        places, goal = places[1:-1], places[-1] * before / (before + after)
    else:
        goal = places[-1] * bool(before)
    at = bisect_left(places, goal)
    return min(places[max(0, at - 1) : at + 1], key=lambda place: abs(place - goal))


def _is_word(text: str, at: int) -> bool:
    return at >= 0 and IS_SPACED.match(text, at) is not None


def _needs_space(kept: ProtectedSpan, left: str, right: str, is_guess: bool) -> bool:
    if kept.kind is Kind.BREAK or not (left.strip() and right.strip()):
        return False
    if IS_UNSPACED.search(left + right):  # only an address or the like must not run into Chinese
        return kept.kind is Kind.VALUE and "/" in kept.text and right not in CLOSING and left not in CLOSING
    outer = right if left == kept.text[-1] else left
    return outer.isalnum() or (is_guess and right not in CLOSING)
