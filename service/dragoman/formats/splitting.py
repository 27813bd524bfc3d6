"""Writing plain formatting in two halves where its words part: `Ich <b>habe</b> den Brief <b>gelesen</b>`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dragoman.formats.passage import Inline, Passage, Role
from dragoman.formats.projection import Projection
from dragoman.text.edits import Span


class Splits:
    """Finds a passage's plain formatting whose words part in the translation, and makes an inline for each half."""

    def __init__(self, passage: Passage, projection: Projection) -> None:
        self.spans: dict[Inline, Span] = {}  # of each half, in the translation
        self._projection = projection
        self._halves: dict[Inline, tuple[Inline, Inline]] = {}
        # Marks and breaks must keep their order, which they might lose if they were shared between two halves.
        holds_marks: set[Inline] = set()
        for inline in reversed(passage.inlines):  # children before their parents
            if inline.role not in (Role.OPEN, Role.OBJECT) or not holds_marks.isdisjoint(inline.children):
                holds_marks.add(inline)
            elif inline.piece.is_plain_formatting and (spans := projection.project_in_two((inline.start, inline.end))):
                self._split(inline, *spans)

    def expand(self, siblings: Sequence[Inline], bounds: Span) -> Iterator[Inline]:
        """Yield the siblings, each as its two halves if it has them and both lie within their parent's `bounds`."""
        for inline in siblings:
            halves = self._halves.get(inline)
            if halves and bounds[0] <= self.spans[halves[0]][0] and self.spans[halves[1]][1] <= bounds[1]:
                yield from halves
            else:
                yield inline

    def _split(self, inline: Inline, left_span: Span, right_span: Span) -> None:
        """Make the two halves, and give each child to the one that its own words are nearer to."""
        left, right = self._halves[inline] = replace(inline, children=[]), replace(inline, children=[])
        self.spans[left], self.spans[right] = left_span, right_span

        def is_on_the_left(child: Inline) -> bool:
            start, end = self.spans.get(child) or self._projection.project_span((child.start, child.end))[0]
            return start + end < left_span[1] + right_span[0]

        for child in inline.children:
            halves = self._halves.get(child)
            if halves and is_on_the_left(halves[0]) and not is_on_the_left(halves[1]):
                left.children.append(halves[0])
                right.children.append(halves[1])
            else:
                (left if is_on_the_left(child) else right).children.append(child)
