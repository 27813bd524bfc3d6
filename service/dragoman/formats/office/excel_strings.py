"""Excel's strings, plain or in runs, as the list of shared strings, cells and comments hold them."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter

from dragoman.formats.markup.entities import ILLEGAL_IN_XML, find_attributes
from dragoman.formats.markup.xml_tree import Node, local_name
from dragoman.formats.office.part import ATTRIBUTE_ESCAPERS, escape
from dragoman.formats.office.styled_runs import Style, StyledPiece
from dragoman.formats.passage import MarkedText, Passage, Piece, Role, join_strings
from dragoman.formats.spreadsheet.part import CellText, SheetPart, parse_count, scan
from dragoman.formats.writing import Escaper
from dragoman.text.edits import Span

ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")  # how Excel writes a character that XML cannot hold
SPECIAL = re.compile(
    rf"(?P<line>(?:_x000[Dd]_|\r)*+(?:\n|_x000[Aa]_)|(?:_x000[Dd]_|\r)++)|(?P<tab>\t|_x0009_)|(?:{ESCAPE.pattern})++"
)
NEEDS_ESCAPE = re.compile(rf"_(?=x[0-9A-Fa-f]{{4}}_)|\r|{ILLEGAL_IN_XML.pattern}")
PLAIN_STRING = re.compile(r'<t(?: xml:space="preserve")?>([^<&\r]*+)</t>')
RAISED = re.compile("vertAlign[^>]{0,20}script")
NO_STYLE = Style("", "", (0, 0))


class StringPart(SheetPart):
    """A part with Excel's strings."""

    NAME = "SpreadsheetML"

    def _parse_root(self) -> Node:
        root = super()._parse_root()
        self._prefix = root.name.removesuffix(local_name(root))
        return root

    def _add_cell_string(self, string: Node) -> CellText:
        span = string.inner_start, string.inner_end
        return self._add_cell_text(span, partial(self._add_string, string, ""), read_string)

    def _add_string(self, string: Node, place: str, heading: str = "") -> None:
        """Add a passage for a string. If its first run is `heading`, such as the author of a comment, that stays."""
        nodes = [node for node in self._children(string) if local_name(node) in ("t", "r", "rPh")]
        if heading and len(nodes) > 1 and read_string(self.source[nodes[0].start : nodes[0].end]).strip() == heading:
            del nodes[0]
        if len(nodes) == 1 and local_name(nodes[0]) == "t":
            self._add_plain(list(self._read_escaped(nodes[0])), (nodes[0].inner_start, nodes[0].inner_end), place)
        elif nodes:
            self._max_opening_length, has_runs = 0, any(local_name(node) == "r" for node in nodes)
            readings = [node for node in nodes if local_name(node) == "rPh"]
            items = [item for node in nodes if local_name(node) != "rPh" for item in self._read_run(node, has_runs)]
            self._add_runs(items, (nodes[0].start, nodes[-1].end), place, partial(self._write_string, readings))

    def _add_plain(
        self, pieces: list[Piece], span: Span, place: str, max_length: int | None = None, quote: str = ""
    ) -> None:
        """Add a passage for a text with no runs. Excel takes one that is longer than `max_length` for damage."""
        escaper = ATTRIBUTE_ESCAPERS[quote] if quote else escape
        if passage := self._add_passage(pieces, partial(self._write_escaped, escaper, max_length)):
            passage.span, self._places[passage] = span, place

    def _add_limited_attributes(self, node: Node, place: str, max_lengths: dict[str, int]) -> None:
        for name, _, span, quote in find_attributes(self.source, (node.start, node.inner_start), tuple(max_lengths)):
            if name in max_lengths:
                pieces = list(self._cut_at_escapes(self._read_characters(*span)))
                self._add_plain(pieces, span, place, max_lengths[name], quote)

    def _read_run(self, run: Node, has_runs: bool) -> list[StyledPiece]:
        if local_name(run) == "t":
            return [(NO_STYLE if has_runs else None, piece) for piece in self._read_escaped(run)]
        if not (text := self._child(run, "t")):
            return []
        appearance = self.source[run.inner_start : text.start].strip()
        style = Style(appearance, "", self._note_opening(run.start, text.start), bool(RAISED.search(appearance)))
        if style.is_sub_or_sup and self._is_index(text):
            return [(None, Piece(Role.MARK, run.start, run.end))]
        return [(style, piece) for piece in self._read_escaped(text)]

    def _read_escaped(self, node: Node) -> Iterator[Piece]:
        return self._cut_at_escapes(self._read_text(node))

    def _cut_at_escapes(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        """Make a piece of each line end, tab and escape in some text. The first two hold their own characters."""
        for piece in pieces:
            done, text = 0, piece.text
            for match in SPECIAL.finditer(text):
                yield from self._literal_text(piece.start + done, piece.start + match.start())
                span = (piece.start + match.start(), piece.start + match.end())
                role = Role.BREAK if match["line"] else Role.BOUNDARY if match["tab"] else Role.TEXT
                if piece.is_literal:
                    yield Piece(role, *span, unescape_excel(match[0].replace("\r\n", "\n").replace("\r", "\n")))
                else:
                    yield Piece(role, piece.start, piece.end, text)
                done = match.end()
            if done < len(text):
                yield Piece(Role.TEXT, piece.start + done, piece.end, text[done:]) if done else piece

    def _write_escaped(self, escaper: Escaper, max_length: int | None, passage: Passage, marked: MarkedText) -> str:
        parts = (
            escaper(escape_excel(p)).text if isinstance(p, str) else self._markup_of(p) for p in join_strings(marked)
        )
        return self._keep_if_too_long(passage, join_text(marked), max_length) or "".join(parts)

    def _keep_if_too_long(self, passage: Passage, text: str, max_length: int | None) -> str:
        """Warn and return the passage's source if its translation is too long. Return nothing otherwise."""
        if max_length is None or count_units(text) <= max_length:
            return ""
        self.warnings.append(("text_skipped", passage))
        return self.source[slice(*passage.span)]

    def _write_string(self, readings: list[Node], passage: Passage, translation: MarkedText) -> str:
        """Write runs, and then those phonetic readings whose characters the translation is long enough to have."""
        styles, parts = [self._styles[passage]], list[tuple[Style | Piece | None, str]]()
        for part in translation:
            if isinstance(part, str) or part.role in (Role.BREAK, Role.BOUNDARY):
                parts.append((styles[-1], part if isinstance(part, str) else part.text))
            elif part.role is Role.MARK:
                parts.append((part, ""))
            else:
                self._track_style(part, styles)
        runs = [
            self._markup_of(key) if isinstance(key, Piece) else self._write_run(key, "".join(map(itemgetter(1), group)))
            for key, group in groupby(parts, key=itemgetter(0))
        ]
        length = sum(len(text) for _, text in parts)
        fitting = (node for node in readings if parse_count(self._attributes(node, "eb").get("eb")) <= length)
        return "".join([*runs, *(self.source[node.start : node.end] for node in fitting)])

    def _write_run(self, style: Style | None, text: str) -> str:
        prefix = self._prefix
        content = f'<{prefix}t xml:space="preserve">{spell_string(text)}</{prefix}t>'
        return f"{self.source[slice(*style.opening)] or f'<{prefix}r>'}{content}</{prefix}r>" if style else content


class SharedStrings(StringPart):
    """The texts of a workbook's cells, each stored once. A cell has only the index of its text."""

    def _find_passages(self) -> None:
        entries = self._children(self._parse_root())
        self.strings = [self._add_cell_string(entry) for entry in entries if local_name(entry) == "si"]


def read_string(markup: str) -> str:
    """Return the text of a string's XML, without its phonetic readings."""
    if plain := PLAIN_STRING.fullmatch(markup):
        return unescape_excel(plain[1])
    texts, is_text, is_reading = [], False, False
    for name, text in scan(markup):
        if name:
            is_text, is_reading = name == "t", name == "rPh" or (is_reading and name != "/rPh")
        elif is_text and not is_reading:
            texts.append(text)
    return unescape_excel("".join(texts))


def unescape_excel(text: str) -> str:
    if "_x" not in text:
        return text
    units = ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escape_excel(text: str) -> str:
    return NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def spell_string(text: str) -> str:
    return escape(escape_excel(text)).text


def join_text(marked: MarkedText) -> str:
    """Return the characters of a translation whose markup is characters too, such as line ends."""
    return "".join(part if isinstance(part, str) else part.text for part in marked)


def count_units(text: str) -> int:
    """Count characters as Excel does, in units of UTF-16."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
