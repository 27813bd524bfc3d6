"""One part of a Word document. Word cuts text into runs at will, so runs are joined, and only changes of style kept."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from dragoman.formats.base import Languages, Translations
from dragoman.formats.markup.entities import escaper, fit_for_xml
from dragoman.formats.markup.xml_tree import CDATA, Node, XmlSource
from dragoman.formats.passage import Passage, Piece, Role, Written
from dragoman.text.edits import Edit, Span

NAMESPACES = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
)
CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
RANGES = {"bookmarkStart": "bookmarkEnd", "commentRangeStart": "commentRangeEnd"}
SHOWS_PROSE = re.compile(r"\b(?:HYPERLINK|TOC)\b")  # of a field's instruction
IN_A_RUN = {"tab": Role.EDGE, "ptab": Role.EDGE, "br": Role.BREAK, "cr": Role.BREAK, "sym": Role.OBJECT}
IN_A_RUN |= dict.fromkeys(("drawing", "pict", "object"), Role.FIGURE)
CHARACTERS = {"noBreakHyphen": "\u2011", "softHyphen": "\xad"}
STALE = {"proofErr", "lastRenderedPageBreak"}  # Word makes them anew
NOT_STYLE = {"lang", "noProof", "webHidden"}
FONT_HINT = re.compile(r"""\s[\w:]*hint=["']\w+["']""")
WORD = re.compile(r"[^\W\d]{4}")
ESCAPE = escaper({})


@dataclass(frozen=True)
class Style:
    look: str  # equal for runs that look alike
    opening: Span = field(compare=False)  # a run's start tag and properties


Item = tuple[Style | None, Piece]


class WordPart(XmlSource):
    NAME = "WordprocessingML"

    def _read(self) -> None:
        self.paragraphs: dict[Passage, int] = {}  # counted from 1
        self._styles: dict[Piece | Passage, Style | None] = {}  # of the text inside each
        self._paragraph_count = self._longest_opening = 0
        self.growth = 0  # the most that its translation can add by repeating the properties of runs
        root = next(node for node in self._parse().children if not node.name.startswith("#"))
        prefixes = [name.partition(":")[2] for name, value in root.attributes.items() if value in NAMESPACES]
        if not prefixes:
            raise self._damaged(root.start, f"<{root.name[:60]}> is not in Word's namespace")
        self._prefix = prefixes[0] and f"{prefixes[0]}:"
        self._find_paragraphs(root)

    def _local(self, node: Node) -> str:
        return node.name.removeprefix(self._prefix) if node.name.startswith(self._prefix) else ""

    def _find_paragraphs(self, root: Node) -> None:
        """Also those of text boxes, which lie inside a run of another."""
        waiting = [root]
        while waiting:
            node = waiting.pop()
            waiting += reversed(node.children)
            if self._local(node) == "p":
                self._paragraph_count += 1
                content = [child for child in node.children if self._local(child) != "pPr"]
                self._longest_opening = 0
                self._add_content(content)

    def _add_content(self, nodes: list[Node]) -> None:
        style, pieces = self._content(nodes)
        self.growth += self._longest_opening * len(pieces)
        if passage := self._add_passage(pieces, self._write):
            passage.span = (nodes[0].start, nodes[-1].end)
            self._styles[passage], self.paragraphs[passage] = style, self._paragraph_count

    def _content(self, nodes: list[Node]) -> tuple[Style | None, list[Piece]]:
        """The style of most of the text, and the pieces, in which each other style is a span."""
        items: list[Item] = []
        for node in nodes:
            name = self._local(node)
            is_container = name in CONTAINERS or SHOWS_PROSE.search(node.attributes.get(f"{self._prefix}instr", ""))
            if name == "r":
                items += self._run(node)
            elif name == "sdt":  # a form's control, which none of its words may leave
                self._add_content(self._inside(node))
                items.append((None, Piece(Role.OBJECT, node.start, node.end)))
            elif is_container and (inner := self._inside(node)):
                style, pieces = self._content(inner)
                opening = Piece(Role.OPEN, node.start, inner[0].start, name)
                self._styles[opening] = style
                items += [(None, each) for each in (opening, *pieces, Piece(Role.CLOSE, inner[-1].end, node.end, name))]
            elif name not in STALE:
                is_object = name == "fldSimple" or node.name.endswith(":oMath")
                label = f"{name} {node.attributes.get(f'{self._prefix}id')}"
                items.append((None, Piece(Role.OBJECT if is_object else Role.MARK, node.start, node.end, label)))
        items = self._with_fields(items)
        _pair_ranges([piece for _, piece in items])
        return self._with_styles(items)

    def _inside(self, node: Node) -> list[Node]:
        if self._local(node) == "sdt":
            return next((each.children for each in node.children if self._local(each) == "sdtContent"), [])
        return [each for each in node.children if not each.name.endswith("Pr")]

    def _run(self, run: Node) -> Iterator[Item]:
        properties = next((each for each in run.children[:1] if self._local(each) == "rPr"), None)
        opening = (run.start, properties.end if properties else run.inner_start)
        self._longest_opening = max(self._longest_opening, opening[1] - opening[0])
        settings = {self._local(each): each for each in properties.children} if properties else {}
        looks = (self.source[each.start : each.end] for name, each in settings.items() if name not in NOT_STYLE)
        look = FONT_HINT.sub("", "".join(looks)).replace(f"<{self._prefix}rFonts/>", "")
        style = Style(look, opening)
        # Hidden text is no part of the sentence, and nor is a raised or lowered sign that is not a word.
        is_hidden, is_index = (self._is_on(settings.get(name)) for name in ("vanish", "vertAlign"))
        for child in run.children[bool(properties) :]:
            name = self._local(child)
            if name == "t" and not (
                is_hidden or (is_index and not WORD.search(self.source, child.inner_start, child.inner_end))
            ):
                for start, end, inner in child.gaps():
                    texts = [*self._character_data(start, end, flows=False)]
                    texts += self._text(inner.inner_start, inner.inner_end) if inner and inner.name == CDATA else []
                    yield from ((style, self._as_text(each)) for each in texts)
            elif name in CHARACTERS:
                yield style, Piece(Role.TEXT, child.start, child.end, CHARACTERS[name])
            elif name not in STALE:
                kind = child.attributes.get(f"{self._prefix}fldCharType", name)
                markup = (opening, (child.start, child.end), (run.inner_end, run.end))
                yield None, Piece(IN_A_RUN.get(name, Role.MARK), child.start, child.end, kind, markup)

    def _as_text(self, piece: Piece) -> Piece:
        if piece.role is not Role.TEXT:
            raise self._damaged(piece.start, "it uses an entity, which Word never does")
        return piece

    def _is_on(self, setting: Node | None) -> bool:
        return setting is not None and setting.attributes.get(f"{self._prefix}val") not in ("0", "false", "baseline")

    def _with_fields(self, items: list[Item]) -> list[Item]:
        """A field is one object, but a link's text is translated. One that outlasts its paragraph is a mark."""
        result: list[Item] = []
        begun: list[int] = []
        for style, piece in items:
            result.append((style, piece))
            if piece.role is Role.MARK and piece.text == "begin":
                begun.append(len(result) - 1)
                self._check_depth(len(begun), piece.start)
            elif piece.role is Role.MARK and piece.text == "end" and begun:
                first = begun.pop()
                result[first:] = self._field(result[first:])
        for first in reversed(begun):
            last = first + _instruction_length(result[first:])
            result[first:last] = [(None, self._merged(Role.MARK, result[first:last]))]
        return result

    def _field(self, items: list[Item]) -> list[Item]:
        length = _instruction_length(items)
        instruction = "".join(self.source[each.start : each.end] for _, each in items[:length])
        if length == len(items):  # it shows nothing, as an index entry, or shows only once Word has filled it in
            return [(None, self._merged(Role.MARK, items))]
        if not SHOWS_PROSE.search(re.sub("<[^>]*>", "", instruction)):
            return [(None, self._merged(Role.OBJECT, items))]
        opening, closing = self._merged(Role.OPEN, items[:length]), self._merged(Role.CLOSE, items[-1:])
        self._styles[opening], pieces = self._with_styles(items[length:-1])
        return [(None, each) for each in (opening, *pieces, closing)]

    def _merged(self, role: Role, items: list[Item]) -> Piece:
        markup: list[Span | str] = []
        styles: list[Style | None] = [None]
        for style, piece in items:
            if piece.role is Role.TEXT:
                own = style or styles[-1]
                markup += (own.opening if own else f"<{self._prefix}r>", self._as_run_content(piece.text))
            else:
                self._follow(piece, styles)
                markup += ((piece.start, piece.end),) if piece.markup is None else piece.markup
        self.growth += self._longest_opening * len(items)
        return Piece(role, items[0][1].start, items[-1][1].end, "field", tuple(markup))

    def _with_styles(self, items: list[Item]) -> tuple[Style | None, list[Piece]]:
        lengths: Counter[Style] = Counter()
        for style, piece in items:
            if style:
                lengths[style] += len(piece.text)
        # Of a plain style and a richer one, the plain is the ground even if it has fewer letters.
        ground = max(lengths, key=lambda style: lengths[style] / (1 + len(style.look)) ** 0.5, default=None)
        pieces: list[Piece] = []
        for style, group in groupby(items, key=lambda item: item[0]):
            run = [piece for _, piece in group]
            if style is None or style == ground or "".join(piece.text for piece in run) == " ":
                pieces += run
                continue
            opening = Piece(Role.OPEN, run[0].start, run[0].start, "style", ())
            self._styles[opening] = style
            pieces += [opening, *run, Piece(Role.CLOSE, run[-1].end, run[-1].end, "style", ())]
        return ground, pieces

    def _other_edits(self, translations: Translations, languages: Languages) -> Iterator[Edit]:
        return self._declaration_edits()

    def _write(self, passage: Passage, written: Written) -> str:
        styles, parts = [self._styles[passage]], []
        for is_text, group in groupby(written, key=lambda each: isinstance(each, str)):
            if is_text:
                parts.append(self._as_run("".join(map(str, group)), styles[-1]))
                continue
            for piece in group:
                if isinstance(piece, Piece):
                    self._follow(piece, styles)
                    parts.append(self.markup(piece))
        return "".join(parts)

    def _follow(self, piece: Piece, styles: list[Style | None]) -> None:
        if piece.role is Role.OPEN:
            styles.append(self._styles.get(piece) or styles[-1])
        elif piece.role is Role.CLOSE and len(styles) > 1:
            styles.pop()

    def _as_run(self, text: str, style: Style | None) -> str:
        return (self.source[slice(*style.opening)] if style else f"<{self._prefix}r>") + self._as_run_content(text)

    def _as_run_content(self, text: str) -> str:
        prefix = self._prefix
        return f'<{prefix}t xml:space="preserve">{fit_for_xml(ESCAPE(text))}</{prefix}t></{prefix}r>'


def _pair_ranges(pieces: list[Piece]) -> None:
    """A bookmark or a comment is a span, unless it leaves its paragraph or crosses other markup."""
    depth, begun = 0, list[Piece]()
    for piece in pieces:
        depth += (piece.role is Role.OPEN) - (piece.role is Role.CLOSE)
        if depth or piece.role is not Role.MARK:
            continue
        name, _, number = piece.text.partition(" ")
        if name in RANGES:
            piece.text = f"{RANGES[name]} {number}"
            begun.append(piece)
        elif begun and piece.text == begun[-1].text:
            begun.pop().role, piece.role = Role.OPEN, Role.CLOSE


def _instruction_length(items: list[Item]) -> int:
    """Of a field, up to where its result begins."""
    ends = (
        number + 1 for number, (_, piece) in enumerate(items) if piece.role is Role.MARK and piece.text == "separate"
    )
    return next(ends, len(items))
