"""The base class of the XML parts that hold cells or their texts."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from html import unescape
from itertools import islice
from typing import ClassVar

from dragoman.formats.base import MAX_SKIPPED, DocumentOptions, Languages, Translations
from dragoman.formats.identifiers import is_identifier
from dragoman.formats.markup.xml_tree import PAIRED_TAG, UP_TO_TAG_END, Node
from dragoman.formats.office.styled_runs import RunPart
from dragoman.formats.passage import Passage, has_letter, is_prose
from dragoman.formats.spreadsheet.references import Area
from dragoman.formats.spreadsheet.workbook import Workbook
from dragoman.text.edits import Edit, Span

NUMBERS = "#numbers"  # the name of a node that stands for a run of cells with plain numbers
TOKEN = re.compile(
    rf"(?P<text>[^<]++)|<!\[CDATA\[(?P<data>.*?)\]\]>|<!--.*?-->|<\?.*?\?>"
    rf"|<(?P<end>/?)(?:[\w.-]++:)?(?P<name>[^\s/>]++)(?P<rest>{UP_TO_TAG_END})>",
    re.DOTALL,
)


@dataclass(eq=False, slots=True)
class CellText:
    """The text of a cell, and of all the cells of its part that spell it in the same way."""

    text: str
    span: Span  # of its markup
    place: str
    add_passages: Callable[[], object]  # is called only if the text is to be translated
    read: Callable[[str], str]  # returns the text of such markup
    copies: list[Span] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    written: str = ""  # the markup of its translation


class SheetPart(RunPart):
    """A part that may hold cells. Their texts become passages only later, once all formulas are known.

    Most cells of a large sheet are numbers. One pattern passes over a whole run of them, and it counts as one tag.
    """

    NUMBER_RUN: ClassVar[str] = "<(?!)"  # that pattern, which begins with < and has no groups. This one finds nothing

    def __init__(self, source: str, options: DocumentOptions, workbook: Workbook) -> None:
        self.workbook = workbook
        self.cell_texts: dict[str, CellText] = {}  # by their markup
        self._echoes: list[tuple[Span, str, Callable[[str], str]]] = []
        self._number_run = re.compile(self.NUMBER_RUN)
        super().__init__(source, options)

    @classmethod
    def count_markup(cls, source: str) -> int:
        runs = re.finditer(cls.NUMBER_RUN, source)
        return super().count_markup(source) - sum(source.count("<", *run.span()) - 1 for run in runs)

    def add_cell_passages(self) -> None:
        """Make passages of the cells' texts, apart from those that the workbook keeps."""
        for cell in self.cell_texts.values():
            cell.place = cell.place or "a text that no cell shows"
            if not has_letter(cell.text) or is_code(cell.text):
                continue
            if self.workbook.is_kept(cell.text):
                self._skip(cell.text, cell.place)
            else:
                count = len(self._writers)
                cell.add_passages()
                added = islice(reversed(self._writers), len(self._writers) - count)
                cell.passages = sorted(added, key=lambda passage: passage.span)
                self._places |= dict.fromkeys(cell.passages, cell.place)

    def propose(self, translations: Translations) -> Iterator[tuple[str, str]]:
        """Yield the text of each cell that has passages, with its translation."""
        for cell in self.cell_texts.values():
            parts, done = list[str](), cell.span[0]
            for passage in cell.passages:
                if passage in translations and passage.span[0] >= done:  # or else it lies inside another
                    written = self._writers[passage](passage, translations[passage])
                    parts += self.source[done : passage.span[0]], str(written)
                    done = passage.span[1]
            if cell.passages:
                cell.written = "".join(parts) + self.source[done : cell.span[1]]
                yield cell.text, cell.read(cell.written)

    def _add_cell_text(self, span: Span, add_passages: Callable[[], object], read: Callable[[str], str]) -> CellText:
        markup = self.source[slice(*span)]
        if cell := self.cell_texts.get(markup):
            cell.copies.append(span)
        else:
            cell = self.cell_texts[markup] = CellText(read(markup), span, "", add_passages, read)
        return cell

    def _add_text_cell(self, area: Area, text: CellText) -> None:
        """Tell the workbook of a cell with a text. Warnings name the first cell that has it."""
        text.place = text.place or self.workbook.sheets.describe(area)
        self.workbook.add_cells(area, text.text)

    def _echo(self, span: Span, text: str, spell: Callable[[str], str]) -> None:
        """Note a copy of a cell's text, such as a formula's last result. It must change if that text does."""
        if has_letter(text):
            self._echoes.append((span, text, spell))

    def _skip_prose(self, text: str, place: str) -> None:
        if len(self.skipped) < MAX_SKIPPED and is_prose(text):
            self._skip(text, place)

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        yield from super()._metadata_edits(languages)
        translations = self.workbook.translations
        for cell in self.cell_texts.values():
            if cell.written and cell.text in translations:
                yield from (Edit(*span, cell.written) for span in cell.copies)
        for span, text, spell in self._echoes:
            if translations.get(text, text) != text:
                yield Edit(*span, spell(translations[text]))

    def _find_outside_leaves(self, pattern: re.Pattern[str], end: int) -> Iterator[re.Match[str]]:
        if pattern is PAIRED_TAG:
            pattern = _compile_either(self.NUMBER_RUN, pattern.pattern)
        return super()._find_outside_leaves(pattern, end)

    def _make_element(self, tag: re.Match[str]) -> Node:
        if run := self._number_run.match(self.source, tag.start()):
            return Node(NUMBERS, run.start(), run.end(), run.end(), run.end())
        return super()._make_element(tag)


def scan(markup: str) -> Iterator[tuple[str, str]]:
    """Yield each tag of some XML as its local name and the rest, and each text after an empty name.

    The name of an end tag begins with a slash. An empty element has both tags.
    """
    for token in TOKEN.finditer(markup):
        if token["name"]:
            yield token["end"] + token["name"], token["rest"]
            if token["rest"].endswith("/"):
                yield "/" + token["name"], ""
        elif token.lastgroup:
            text = token[token.lastgroup].replace("\r\n", "\n").replace("\r", "\n")
            yield "", unescape(text) if token["text"] else text


def is_code(text: str) -> bool:
    """Say whether a cell's text is an id, an address or two capitals such as US, which a model would misread."""
    return is_identifier(text, "") or (len(text) == 2 and text.isascii() and text.isupper())


def parse_count(text: str | None, default: int = 1) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 12 else default


@cache
def _compile_either(skipped: str, pattern: str) -> re.Pattern[str]:
    """Compile a pattern that also matches what is to be skipped. Both begin with <, which is quick to search for."""
    return re.compile(f"<(?:{skipped[1:]}|{pattern[1:]})")
