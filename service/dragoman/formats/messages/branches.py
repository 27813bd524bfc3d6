"""Rewriting an ICU message so that each branch is a whole sentence, with the plural forms of the target language.

    You have {n, plural, one {a file} other {# files}} left.
    {n, plural, one {You have a file left.} other {You have # files left.}}

A translation may put the words in any order, so only the second of these can be translated a branch at a time.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from dragoman.formats.messages.icu import MAX_DEPTH, Branch, Count, Item, Selector, UnreadableError
from dragoman.formats.messages.plurals import BEST_SAMPLES, list_plural_forms
from dragoman.formats.passage import Piece, Role, depth_change
from dragoman.text.protected import count_stand_ins

MAX_VARIANTS = 200  # of one sentence. Each selector in it multiplies their number
SENTENCE_GAP = re.compile(r"(?:(?<=[.!?。！？])\s++|(?<!\s)[^\S\n]*+\n\s*+)(?![a-z])")
LEADING_SPACE = re.compile(r"\s++(?![a-z])")
ARGUMENT_NAME = re.compile(r"\{\s*+([\w.$-]++)\s*+(?:\}|,\s*+number\b)")
EXACT_COUNTS = {"zero": 0, "one": 1, "two": 2}


class Variant(NamedTuple):
    """A stretch of a message with no selector in it."""

    pieces: list[Piece]
    is_in_plural: bool = False  # where a # is syntax


class Ordinal(Piece):
    """The number of an ordinal. The model reads it as text, since in "17th" the number and its ending are one word."""

    __slots__ = ()


class _Choice(NamedTuple):
    selector: Selector
    sample: int | None  # a number that chooses this branch


class Expansion:
    """A message as `parts`: syntax that is copied, and variants that are translated. Raises `UnreadableError`."""

    def __init__(self, items: list[Item], target: str) -> None:
        self._target = target
        self.has_new_forms = False  # whether a plural form was added, renamed or dropped
        self.parts: list[str | Variant] = []
        for has_selector, sentences in groupby(_split_sentences(items), key=_has_selector):
            for sentence in sentences if has_selector else [[item for group in sentences for item in group]]:
                self._variant_count = 0
                self.parts += self._expand(sentence, [])

    def _expand(self, items: list[Item], choices: list[_Choice]) -> Iterator[str | Variant]:
        """Move all that stands around the first selector into each of its branches, until none is left."""
        for index, selector in enumerate(items):
            if isinstance(selector, Selector):
                if len(choices) == MAX_DEPTH:
                    raise UnreadableError
                before, after = items[:index], items[index + 1 :]
                branches = [branch._replace(items=before + branch.items + after) for branch in selector.branches]
                yield selector.opening
                for branch, sample in self._choose_branches(selector, branches):
                    yield branch.before + branch.key + branch.after
                    yield from self._expand(branch.items, [*choices, _Choice(selector, sample)])
                    yield "}"
                yield selector.closing
                return
        self._variant_count += 1
        if self._variant_count > MAX_VARIANTS:
            raise UnreadableError
        pieces = [_make_piece(item, choices) for item in items if not isinstance(item, Selector)]
        yield Variant(pieces, any(choice.selector.kind != "select" for choice in choices))

    def _choose_branches(self, selector: Selector, branches: list[Branch]) -> list[tuple[Branch, int | None]]:
        """Return the branches to write, each with a number that it stands for."""
        if len(branches) > MAX_VARIANTS:
            raise UnreadableError
        by_key = {branch.key: branch for branch in branches}
        if selector.kind == "select" or "other" not in by_key:
            return [(branch, None) for branch in branches]
        chosen = _fit_plural_forms(selector, by_key, self._target)
        if chosen.keys() == by_key.keys():
            return [chosen[key] for key in by_key]
        self.has_new_forms = True
        return list(chosen.values())


def _fit_plural_forms(
    selector: Selector, by_key: dict[str, Branch], target: str
) -> dict[str, tuple[Branch, int | None]]:
    """Return a branch for each exact number of a plural, and for each form of the target language."""
    forms = list_plural_forms(target, is_ordinal=selector.kind == "selectordinal")
    exact = {key: branch for key, branch in by_key.items() if key.startswith("=")}
    for category, count in EXACT_COUNTS.items() if selector.kind == "plural" else ():
        # "One file" is wrong for a form that also holds 21, as in Russian. So it is kept for exactly one.
        is_own_form = any(form == (category, (count,)) for form in forms)
        if category in by_key and not is_own_form and _leaves_out_count(by_key[category], by_key["other"], selector):
            exact.setdefault(f"={count + selector.offset}", by_key[category])
    counts = {key: int(key[1:]) - selector.offset for key in exact if key[1:].isdigit()}
    chosen = {key: (branch._replace(key=key), counts.get(key)) for key, branch in exact.items()}
    for form in forms:
        rest = form.without(counts.values())
        if rest.counts or not form.counts:
            # A model may spell out "1st", which is right only for a form that holds no other number.
            sample = rest.without([1]).sample if selector.kind == "selectordinal" and rest.counts[1:] else rest.sample
            chosen[form.category] = by_key[rest.choose_source(by_key)]._replace(key=form.category), sample
        elif form.category in by_key:
            chosen[form.category] = by_key[form.category], form.sample
    return chosen


def _leaves_out_count(branch: Branch, other: Branch, plural: Selector) -> bool:
    return _shows_count(other.items, plural) and not _shows_count(branch.items, plural)


def _shows_count(items: Sequence[Item], plural: Selector) -> bool:
    return any(
        any(_shows_count(branch.items, plural) for branch in item.branches)
        if isinstance(item, Selector)
        else _is_count_of(item, plural)
        for item in items
    )


def _is_count_of(item: Piece | Count, plural: Selector) -> bool:
    if isinstance(item, Count):
        return item.plural is plural
    argument = ARGUMENT_NAME.match(item.text) if item.role is Role.OBJECT else None
    return argument is not None and argument[1] == plural.name


def _make_piece(item: Piece | Count, choices: list[_Choice]) -> Piece:
    """Return an item as a piece of one variant. The model is shown a count as a number that suits the variant."""
    piece = item.piece if isinstance(item, Count) else item
    if isinstance(item, Count) and choices[-1].selector is not item.parent:  # a # would now show another number
        if item.plural.offset:
            raise UnreadableError
        piece = replace(piece, markup=(f"{{{item.plural.name}, number}}",))
    for selector, sample in choices:
        if selector.kind == "plural" and _is_count_of(item, selector):
            return replace(piece, stand_ins=count_stand_ins(sample))
        if selector.kind == "selectordinal" and _is_count_of(item, selector):
            return Ordinal(Role.TEXT, piece.start, piece.end, str(sample or BEST_SAMPLES[0]), piece.markup)
    return piece


def _has_selector(items: list[Item]) -> bool:
    return any(isinstance(item, Selector) for item in items)


def _split_sentences(items: list[Item]) -> list[list[Item]]:
    """Split the top of a message into sentences and the gaps between them, but never inside a pair of tags."""
    groups: list[list[Item]] = [[]]
    depth = 0
    for item in items:
        if not isinstance(item, Piece) or not item.is_literal or depth > 0:
            depth += depth_change(item) if isinstance(item, Piece) else 0
            groups[-1].append(item)
            continue
        leading = LEADING_SPACE.match(item.text) if _ends_sentence(groups[-1]) else None
        gaps = [*filter(None, [leading]), *SENTENCE_GAP.finditer(item.text, leading.end() if leading else 0)]
        done = 0
        for gap in gaps:
            groups[-1] += _slice_text(item, done, gap.start())
            groups += [_slice_text(item, *gap.span()), []]
            done = gap.end()
        groups[-1] += _slice_text(item, done, len(item.text))
    return groups


def _ends_sentence(items: list[Item]) -> bool:
    last = items[-1] if items else None
    if isinstance(last, Selector):
        return all(_ends_sentence(branch.items) for branch in last.branches)
    return isinstance(last, Piece) and last.text.rstrip().endswith(tuple(".!?。！？"))


def _slice_text(piece: Piece, start: int, end: int) -> list[Item]:
    return [Piece(Role.TEXT, piece.start + start, piece.start + end, piece.text[start:end])] if start < end else []
