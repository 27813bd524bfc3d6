"""What all subtitles share. A sentence is joined across its cues, translated whole, and shared among them again.

A format yields the lines of its cues. `turns` splits them by speaker, `joining` groups the turns into passages, and
`wrapping` lays out their translations.
"""

import re
from abc import abstractmethod
from collections.abc import Iterator
from itertools import accumulate, chain, groupby, pairwise
from operator import attrgetter
from typing import ClassVar

from dragoman.formats.base import Languages, TextDocument, Translations, check_characters
from dragoman.formats.passage import MarkedText, Passage, Piece, Role, depth_change, has_letter, join_strings
from dragoman.formats.subtitles import overrides
from dragoman.formats.subtitles.cues import Cue, CueLine, Turn, plain_text
from dragoman.formats.subtitles.effects import SPELLED_OUT, find_fragments
from dragoman.formats.subtitles.joining import join_turns
from dragoman.formats.subtitles.overrides import HARD_SPACE, OVERRIDE
from dragoman.formats.subtitles.turns import SPEAKER_DASH, Row, find_turns, split_rows
from dragoman.formats.subtitles.wrapping import split_into_cues, spread_gradient, wrap_cue
from dragoman.formats.writing import Escaper, Splicer
from dragoman.text.edits import Edit

WORD_JOINER = "\u2060"
MAX_EXCERPT_SOURCE = 2000  # characters of a line that are read for a warning
LINE_ENDS_TO_SPACES = str.maketrans("\r\n", "  ")


class Subtitles(TextDocument):
    """A file of subtitles. Each passage is a group of turns, which need not be neighbours in the file."""

    MARKUP: ClassVar[re.Pattern[str]]  # finds tags and escapes. `_read_markup` knows them by the names of its groups
    WRAPS_LINES: ClassVar = True  # if False, players wrap them

    @classmethod
    def count_markup(cls, source: str) -> int:
        return super().count_markup(source) + sum(map(source.count, (r"\N", r"\n", r"\h", r"\}")))

    @property
    def passages(self) -> list[Passage]:
        return list(self._groups)

    def write_in_chunks(self, translations: Translations, languages: Languages) -> Iterator[str]:
        """Replace each turn by itself, since the cues of other passages may lie between those of one."""
        self.splicer = Splicer(self.source)
        changed = (passage for passage in self._groups if passage in translations)
        edits = [edit for passage in changed for edit in self._write_group(passage, translations[passage])]
        self.splicer = Splicer(self.source, chain(self._metadata_edits(languages), edits))
        return self.splicer.splice_in_chunks((0, len(self.source)))

    @abstractmethod
    def _find_cue_lines(self) -> Iterator[CueLine]:
        """Yield the lines of the cues' text, in the order of the file."""

    @abstractmethod
    def _make_escaper(self, passage: Passage) -> Escaper:
        """Return a function that writes text so that none of it is read as markup."""

    def _find_passages(self) -> None:
        self._groups: dict[Passage, list[Turn]] = {}
        self._reported: set[str] = set()
        turns: list[Turn] = []
        for cue, lines in groupby(self._find_cue_lines(), key=attrgetter("cue")):
            turns += find_turns(self.source, cue, [row for line in lines for row in self._read_rows(line)])
        for turn in turns:
            self._check_depth(max(accumulate(map(depth_change, turn.pieces))), turn.pieces[0].start)
        kept: set[Turn] = set()
        for fragments in find_fragments(turns):
            kept.update(fragments)
            text = " ".join(text for text, _ in groupby(turn.text for turn in fragments))
            self._report_skipped(fragments[0].pieces[0].start, fragments[0].pieces[-1].end, text)
        groups = join_turns([turn for turn in turns if turn not in kept])
        for group in sorted(groups, key=lambda group: group[0].pieces[0].start):
            self._add_group(group)

    def _read_rows(self, line: CueLine) -> Iterator[Row]:
        """Yield the rows of a line. One that must stay as it is gives a row with no text, and a warning."""
        cue, start, end, speaker = line
        if overrides.is_karaoke(self.source, start, end):  # a translation has other syllables than those that are sung
            excerpt = self._read_line(start, min(end, start + MAX_EXCERPT_SOURCE))
            self._report_once(line, plain_text(list(excerpt)))
            return split_rows([], speaker)
        pieces = []
        for piece in self._read_line(start, end):
            self._count_early(piece)
            pieces.append(piece)
        self._read_place(cue, pieces)
        if cue.is_sign and SPELLED_OUT.fullmatch(text := plain_text(pieces)):
            self._report_once(line, text)
            return split_rows([], speaker)
        overrides.pair_overrides(self.source, pieces)
        return split_rows(pieces, speaker)

    def _report_once(self, line: CueLine, text: str) -> None:
        """Warn of a text that stays, unless it has a warning already. Effects repeat theirs very often."""
        if has_letter(text) and text not in self._reported:
            self._reported.add(text)
            self._report_skipped(line.start, line.end, text)

    def _read_place(self, cue: Cue, pieces: list[Piece]) -> None:
        for block in filter(overrides.is_override, pieces):
            if overrides.POSITION.search(self.source, block.start, block.end):
                cue.is_sign = True
            if (alignment := overrides.ALIGNMENT.search(self.source, block.start, block.end)) and alignment[1] != "2":
                cue.place = alignment[0]

    def _read_line(self, start: int, end: int) -> Iterator[Piece]:
        """Yield the pieces of a line. A speaker's dash is a piece of its own."""
        is_before_text = True
        found = map(self._read_markup, self._find_markup(start, end))
        for markup in chain(overrides.merge_drawings(self.source, found, end), [None]):
            text_end = markup.start if markup else end
            if is_before_text and (dash := SPEAKER_DASH.match(self.source, start, text_end)):
                text = "".join(piece.text for piece in self._read_text(start, dash.end()))
                yield Piece(Role.TEXT, start, dash.end(), text)
                start, is_before_text = dash.end(), False
            is_before_text = is_before_text and not self.source[start:text_end].strip()
            yield from self._read_text(start, text_end)
            if markup:
                if markup.text == HARD_SPACE:  # it stays before its word, and the model reads a space
                    yield Piece(Role.SPACE, markup.start, markup.start)
                yield markup
                start, is_before_text = markup.end, is_before_text or markup.role is Role.BREAK

    def _find_markup(self, start: int, end: int) -> Iterator[re.Match[str]]:
        return (match for match in self.MARKUP.finditer(self.source, start, end) if match.lastgroup != "path")

    def _read_markup(self, match: re.Match[str]) -> Piece:
        match match.lastgroup:
            case "tag":
                return Piece(Role.CLOSE if match[0][1] == "/" else Role.OPEN, *match.span(), match["tag"].lower())
            case "block":
                return Piece(
                    Role.MARK, *match.span(), OVERRIDE if overrides.TAG.search(match[0]) else ""
                )  # or a comment
            case "break":
                return Piece(Role.BREAK, *match.span())
            case "space":
                return Piece(Role.MARK, *match.span(), HARD_SPACE)
            case "brace":
                return Piece(Role.TEXT, *match.span(), match["brace"])
        return Piece(Role.MARK, *match.span())

    def _read_text(self, start: int, end: int) -> Iterator[Piece]:
        yield from self._literal_text(start, end)

    def _add_group(self, turns: list[Turn]) -> None:
        pieces: list[Piece] = []
        for index, turn in enumerate(turns):
            if pieces:
                pieces.append(Piece(Role.CUT, pieces[-1].end, pieces[-1].end))
            for piece in turn.pieces:
                if piece.role in (Role.OPEN, Role.CLOSE):
                    piece.text += f" {index}"  # so that no tag pairs up with one in another cue
            pieces += turn.pieces
        self.character_count += sum(len(piece.text) for piece in pieces if piece.role is Role.TEXT)
        check_characters(self.character_count, self.options)
        self._groups[Passage(pieces)] = turns

    def _write_group(self, passage: Passage, translation: MarkedText) -> Iterator[Edit]:
        escape = self._make_escaper(passage)
        translation = [part.translate(LINE_ENDS_TO_SPACES) if isinstance(part, str) else part for part in translation]
        for turn, share in zip(self._groups[passage], split_into_cues(translation), strict=True):
            if _is_unchanged(turn, share):  # as a line in another language is
                continue
            yield self._write_turn(turn, share, escape)
            for copy in turn.copies:
                twins: dict[Piece | str, Piece] = dict(zip(turn.pieces, copy.pieces, strict=True))
                yield self._write_turn(copy, [twins.get(part, part) for part in share], escape)

    def _write_turn(self, turn: Turn, share: MarkedText, escape: Escaper) -> Edit:
        breaks = turn.line_breaks
        may_rewrap = self.WRAPS_LINES and turn.fills_cue and all(map(str.isspace, breaks))
        share = spread_gradient(_drop_stand_in_spaces(share), turn.gradient)
        wrapped = wrap_cue(share, None if may_rewrap else len(breaks) + 1, max_lines=max(2, len(breaks) + 1))
        lines = [self._escape_line(str(self._spell_parts(join_strings(line), escape))) for line in wrapped]
        if may_rewrap:
            breaks = [self._line_end] * (len(lines) - 1)
        text = "".join(chain(*zip(["", *breaks], lines, strict=False)))
        # With too few words for its lines, the spare written breaks go first, where they do not lift it on the screen.
        text = "".join(spare for spare in breaks[len(lines) - 1 :] if not {"\r", "\n"} & {*spare}) + text
        first = turn.pieces[0]
        if first.role is Role.OPEN and first.markup:  # it is the end of a block, which must be closed if it moves away
            text = text[1:] if text.startswith(self._markup_of(first)) else "}" + text
        return Edit(first.start, turn.pieces[-1].end, text)

    def _escape_line(self, line: str) -> str:
        return line


def _is_unchanged(turn: Turn, share: MarkedText) -> bool:
    words = "".join(part for part in share if isinstance(part, str)).split()
    tags = {piece for piece in turn.pieces if piece.role not in (Role.TEXT, Role.SPACE)}
    return words == turn.text.split() and tags == {part for part in share if isinstance(part, Piece)}


def _drop_stand_in_spaces(share: MarkedText) -> MarkedText:
    """Drop the space before each hard space, which the model read in its place."""
    parts = join_strings(share)
    return [
        part.removesuffix(" ") if isinstance(part, str) and getattr(after, "text", "") == HARD_SPACE else part
        for part, after in pairwise([*parts, ""])
    ]
