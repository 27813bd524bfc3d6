"""Paragraphs made of runs, as in Word and DrawingML. Runs that look alike are joined, and other styles become spans."""

import re
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from dragoman.formats.base import DocumentOptions, Writer
from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.part import OfficePart
from dragoman.formats.ordinals import is_ordinal_ending
from dragoman.formats.passage import WORD, MarkedText, Passage, Piece, Role, has_letter, join_strings
from dragoman.text.edits import Span

HAS_ID = re.compile(r"[\s:]id\s*=")  # as a tracked change of formatting has, or a link in DrawingML
DEFAULT_LANGUAGE = "en"  # of a run, if neither it nor its document names one


@dataclass(frozen=True, slots=True)
class Style:
    appearance: str  # the run's visible properties, so runs that look alike have equal styles
    language: str  # its proofing language, without the region
    opening: Span = field(compare=False)  # the run's start tag and properties in the source
    is_sub_or_sup: bool = False


StyledPiece = tuple[Style | None, Piece]  # only text has a style


class RunPart(OfficePart):
    """A part with paragraphs of runs. A subclass reads the runs, and says how to write one."""

    def __init__(self, source: str, options: DocumentOptions) -> None:
        self.max_growth = 0  # the most characters that the translation can add by repeating the properties of runs
        self._max_opening_length = 0  # in the paragraph that is being read
        self._styles: dict[Piece | Passage, Style | None] = {}  # of the text inside each OPEN piece or passage
        super().__init__(source, options)

    @abstractmethod
    def _write_run(self, style: Style | None, text: str) -> str:
        """Return the XML of a run with this style and text."""

    def _add_runs(self, items: list[StyledPiece], span: Span, place: str, writer: Writer | None = None) -> None:
        """Add a passage whose translation replaces the runs in `span`."""
        style, pieces = self._styles_to_spans(items)
        self.max_growth += self._max_opening_length * len(pieces)
        if passage := self._add_passage(pieces, writer or self._write):
            passage.span, self._styles[passage], self._places[passage] = span, style, place

    def _note_opening(self, start: int, end: int) -> Span:
        """Return the span of a run's start tag and properties, and count its length toward `max_growth`."""
        self._max_opening_length = max(self._max_opening_length, end - start)
        return start, end

    def _is_index(self, text: Node) -> bool:
        """Say whether raised or lowered text is no part of its sentence, as a footnote's number is not."""
        written = self.source[text.inner_start : text.inner_end]
        return not (WORD.search(written) or is_ordinal_ending(written))

    def _styles_to_spans(self, items: list[StyledPiece]) -> tuple[Style | None, list[Piece]]:
        """Choose the style of most of the text as the base, and put a span round the text of each other style."""
        lengths: Counter[Style] = Counter()
        for style, piece in items:
            if style:
                lengths[style] += len(piece.text)
        base_style = max(lengths, key=lambda style: _rank_as_base(style, lengths[style]), default=None)
        pieces: list[Piece] = []
        for style, group in groupby(items, key=lambda item: item[0]):
            run = [piece for _, piece in group]
            if style is None or base_style is None or _blends_in(run, style, base_style):
                pieces += run
                continue
            is_plain = not HAS_ID.search(style.appearance)
            opening = Piece(Role.OPEN, run[0].start, run[0].start, "style", (), is_plain_formatting=is_plain)
            self._styles[opening] = style
            pieces += [opening, *run, Piece(Role.CLOSE, run[-1].end, run[-1].end, "style", ())]
        return base_style, pieces

    def _write(self, passage: Passage, translation: MarkedText) -> str:
        styles, parts = [self._styles[passage]], []
        for part in join_strings(translation):
            if isinstance(part, str):
                parts.append(self._write_run(styles[-1], part))
            else:
                self._track_style(part, styles)
                parts.append(self._markup_of(part))
        return "".join(parts)

    def _track_style(self, piece: Piece, styles: list[Style | None]) -> None:
        """Update the stack of styles as a span opens or closes."""
        if piece.role is Role.OPEN:
            styles.append(self._styles.get(piece) or styles[-1])
        elif piece.role is Role.CLOSE and len(styles) > 1:
            styles.pop()


def _rank_as_base(style: Style, length: int) -> tuple[bool, float]:
    """Rank a style. A plain one is preferred even with somewhat fewer letters. Links and raised text come last."""
    return not (style.is_sub_or_sup or HAS_ID.search(style.appearance)), length / (1 + len(style.appearance)) ** 0.5


def _blends_in(run: list[Piece], style: Style, base_style: Style) -> bool:
    """Say whether text can take the base style. A space has no look, and a text with no letter has no language."""
    if style == base_style:
        return True
    text = "".join(piece.text for piece in run)
    return text == " " or (style.appearance == base_style.appearance and not has_letter(text))
