"""HTML pages and fragments. A standard tokenizer finds the tags, and they are written back exactly as they were."""

import re
from html import unescape
from typing import ClassVar, NamedTuple

from turbohtml import Token, TokenType

from dragoman.formats.base import Writer, check_markup
from dragoman.formats.markup import entities
from dragoman.formats.markup import html_names as names
from dragoman.formats.markup.html_attributes import USED_ATTRIBUTES, HtmlAttributes
from dragoman.formats.markup.html_names import BLOCKS, FIGURES, HEADINGS
from dragoman.formats.markup.html_tokens import find_tokens, tag_name
from dragoman.formats.markup.items import separate_items
from dragoman.formats.markup.kept_prose import find_prose_attributes, reads_as_sentence
from dragoman.formats.ordinals import ENDING
from dragoman.formats.passage import WORD, MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Spelling
from dragoman.text.edits import Span
from dragoman.text.languages import canonical_language

SKIPPED_CLASS = re.compile(r"(?<!\S)(?:notranslate|material-(?:icons|symbols)\S*)(?!\S)")  # an icon's text is its name
DECLARED_ENCODING = re.compile(
    r"""(?:<meta\s[^>]{0,200}?charset|<\?xml[^>]{0,200}?encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)
SUB_OR_SUP_CONTENT = re.compile(r"(?:[^<]|<(?!/su[bp]\b)){0,400}+", re.IGNORECASE)
ORDINAL_ENDING = re.compile(rf"(?:<\w{{1,9}}+>){{0,3}}+{ENDING} ?</")  # as the whole content of an element
# MathJax's $$...$$, and WordPress's shortcodes. One with no settings is told from [laughs] by its name.
FORMULA_OR_SHORTCODE = re.compile(
    r"(?<![$\w])\$\$(?![\s,.]++[a-z]{2})[^$]++\$\$(?!\$)"
    r"|\[(?:gallery|playlist|toc|[a-z]++(?:[-_][a-z0-9]++)++)(?: ?/)?\](?![^\[]*+\[/)"
    r"|\[[\w-]++ (?P<settings>[\w-]++=[^\[\]]*+)\]"
)
TEMPLATE_TYPE = re.compile("template|html|handlebars")  # of a <script> that holds markup
BOOK_MARKS = {"pagebreak", "noteref", "backlink", "page-list"}  # the values of epub:type for numbers of pages and notes


class Element(NamedTuple):
    name: str
    skips_text: bool = False  # its text is not translated
    skips_attributes: bool = False
    is_mark: bool = False  # it is skipped, and is no part of its sentence
    warns_from: int | None = None  # where its content starts, if prose in that calls for a warning
    direction: tuple[entities.Attribute, int] | None = None  # its `dir`, and how much text had been read before it


class Html(HtmlAttributes):
    """An HTML document. It tracks the open elements as a browser does, and ends a passage at each block."""

    NAME, MARKUP_CHARACTERS = "HTML", "<&\n"
    ENCODING_DECLARATION: ClassVar[re.Pattern[str] | None] = DECLARED_ENCODING

    def _find_passages(self) -> None:
        self._pieces: list[Piece] = []  # of the current passage
        self._ignored = {name.lower() for name in self.options.ignore_tags}
        self._writer: Writer = self._write_html
        self._stack: list[Element] = []  # the open elements
        self._depths: dict[str, list[int]] = {}  # their indexes in the stack, by name
        self._skipped_inline: tuple[int, Role] | None = None  # the start and role of the one that is being skipped
        self._page_language: str | None = None
        self._prepare_for_attributes()
        self._read_source()
        self._end_passage()

    def _read_source(self) -> None:
        self._read_html(0, self.source)
        self._close_to(0, len(self.source))

    def _read_html(self, offset: int, text: str) -> None:
        """Tokenize `text`, which stands for the source from `offset` on, and collect its pieces."""
        done = 0
        for token, column, done in find_tokens(text):
            start, end = offset + column, offset + done
            if token.type is TokenType.START_TAG:
                self._read_start_tag(token, start, end)
            elif token.type is TokenType.END_TAG:
                self._end_tag(tag_name(token), start, end)
            elif token.type is TokenType.CHARACTER_REFERENCE:
                self._add(entities.reference_piece(start, end, token.data or ""))
            elif token.type is TokenType.TEXT and token.source is None:
                if not self._is_skipping:
                    self._add_text(start, text[column:done])
            elif token.type is TokenType.DOCTYPE:
                self._end_passage()
            else:
                self._add(Piece(Role.MARK, start, end))
                self._note_xml_declaration(start, end)
        if done < len(text):  # a tag that never ends
            self._end_passage()

    @property
    def _is_skipping(self) -> bool:
        return bool(self._stack) and self._stack[-1].skips_text

    def _add(self, *pieces: Piece) -> None:
        if not self._is_skipping:
            for piece in pieces:
                self._count_early(piece)
                self._pieces.append(piece)

    def _add_text(self, offset: int, text: str) -> None:
        """Add text, with an object for each formula or shortcode that would be taken for words in plain text."""
        done = 0
        for match in FORMULA_OR_SHORTCODE.finditer(text) if "[" in text or "$$" in text else ():
            start, end = offset + match.start(), offset + match.end()
            self._count_markup()
            if match["settings"]:  # which show that it is a tag, in plain text too
                for _, span in find_prose_attributes(self.source, (start, end)):
                    self._report_skipped(*span)
                continue
            self._add(*self._flowing_text(offset + done, start, text[done : match.start()]))
            self._add(Piece(Role.OBJECT, start, end))
            done = match.end()
        self._add(*self._flowing_text(offset + done, offset + len(text), text[done:]))

    def _count_markup(self, count: int = 1) -> None:
        self.markup_count += count
        check_markup(self.markup_count, self.options)

    def _end_passage(self) -> Passage | None:
        pieces, self._pieces, self._skipped_inline = self._pieces, [], None
        if pieces and (pieces := self._cut_at_spaces(pieces)):
            return self._add_passage(list(separate_items(pieces, names.WHOLE_WORDS.__contains__)), self._writer)
        return None

    def _read_start_tag(self, token: Token, start: int, end: int) -> None:
        name = tag_name(token)
        if name in names.ENDS_A_PARAGRAPH:
            self._close_implied(["p"], ["table", "button", "template", "select"], start)
        if name in names.IMPLIED_ENDS:
            self._close_implied(*names.IMPLIED_ENDS[name], start)
        # <name/> is empty, as in XHTML and SVG, although an HTML parser would leave it open.
        is_empty = name in names.VOID or (token.self_closing and token.tag not in names.RAW_TEXT)
        self._start_tag(name, (start, end), self._find_attributes(name, (start, end)), is_empty=is_empty)

    def _find_attributes(self, name: str, tag: Span) -> list[entities.Attribute]:
        used_names = () if name == "meta" else USED_ATTRIBUTES  # any attribute of a <meta> may declare the charset
        return list(entities.find_attributes(self.source, tag, used_names))

    def _start_tag(self, name: str, tag: Span, attributes: list[entities.Attribute], *, is_empty: bool) -> None:
        start, end = tag
        # Of two attributes with one name, the first counts.
        values = {attribute.name.lower(): attribute.value.strip().lower() for attribute in reversed(attributes)}
        element = self._make_element(name, tag, values)
        if "dir" in values and name != "bdo":
            direction = next(attribute for attribute in attributes if attribute.name.lower() == "dir")
            element = element._replace(direction=(direction, self._early_count))
        self._note_declarations(name, tag, attributes, skips_text=element.skips_text)
        if not element.skips_attributes:
            self._read_attributes(name, tag, attributes, values)
        if name in BLOCKS or (self._is_skipping and not element.skips_text):
            self._end_passage()
        elif is_empty:
            self._add(Piece(self._role_of_empty(name), start, end))
        elif not element.skips_text:
            self._add(Piece(Role.OPEN, start, end, name, is_plain_formatting=self._is_plain_formatting(name, tag)))
        elif not self._is_skipping:
            role = Role.FIGURE if name in FIGURES else Role.MARK if element.is_mark else Role.OBJECT
            self._skipped_inline = (start, role)
        if not is_empty:
            self._depths.setdefault(name, []).append(len(self._stack))
            self._stack.append(element)
            self._check_depth(len(self._stack), start)

    def _role_of_empty(self, name: str) -> Role:
        return Role.BREAK if name == "br" else Role.FIGURE if name in FIGURES else Role.MARK

    def _is_plain_formatting(self, name: str, tag: Span) -> bool:
        if name not in names.FORMATTING and name != "sup":
            return False
        if (name == "sup" or self.source[tag[0] - 1].isdigit()) and ORDINAL_ENDING.match(self.source, tag[1]):
            return "id" not in entities.find_names(self.source, tag)
        return name != "sup" and names.APPEARANCE.issuperset(entities.find_names(self.source, tag))

    def _make_element(self, name: str, tag: Span, values: dict[str, str]) -> Element:
        """Decide whether an element is translated."""
        language = canonical_language(values.get("lang") or values.get("xml:lang", ""))
        if name == "html" or (name == "body" and language):
            self._page_language = language
        is_foreign = bool(language and self._page_language) and language != self._page_language
        if values.get("translate") == "no" or SKIPPED_CLASS.search(values.get("class", "")) or is_foreign:
            return Element(name, skips_text=True, skips_attributes=True, is_mark=name in names.MARKS)
        if "epub:type" in values and not BOOK_MARKS.isdisjoint(values["epub:type"].split()):
            return Element(name, skips_text=True, skips_attributes=True, is_mark=True)
        parent = self._stack[-1] if self._stack and values.get("translate") != "yes" else Element("")
        if parent.skips_text or name in self._ignored:
            return Element(name, True, parent.skips_attributes, name in names.MARKS)
        is_template = name == "script" and TEMPLATE_TYPE.search(values.get("type", ""))
        is_highlighted = name == "pre" and "class" in values
        warns = is_template or (name in names.WARNS_OF_PROSE and not is_highlighted)
        if warns or (name == "option" and not self._note_option(tag)):
            return Element(name, True, parent.skips_attributes, name in names.MARKS, warns_from=tag[1])
        skips_text = name in names.NOT_PROSE or (name in ("sub", "sup") and self._is_index(name, tag[1]))
        return Element(name, skips_text, parent.skips_attributes, name in names.MARKS)

    def _is_index(self, name: str, start: int) -> bool:
        """Say whether the content of a <sub> or <sup> is only a footnote's number or the like."""
        content = SUB_OR_SUP_CONTENT.match(self.source, start)
        if content is None or not self.source.startswith("</", content.end()):
            return False
        is_ending = name == "sup" and ORDINAL_ENDING.match(self.source, start)
        return not (is_ending or WORD.search(re.sub(r"<[^<>]*>|&#?\w+;", " ", content[0])))

    def _end_tag(self, name: str, start: int, end: int) -> None:
        depth = max(map(self._depth_of, HEADINGS if name in HEADINGS else [name]))
        if depth >= 0 and (name in BLOCKS or not any(element.name in BLOCKS for element in self._stack[depth:])):
            self._close_to(depth + 1, start)
            was_skipping = self._is_skipping
            self._close_to(depth, end)
            if was_skipping:
                return
        if name in BLOCKS:
            self._end_passage()
        else:
            self._add(Piece(Role.CLOSE, start, end, name))

    def _close_implied(self, closed: list[str], barriers: list[str], offset: int) -> None:
        barrier = max(map(self._depth_of, barriers), default=-1)
        if depths := [depth for depth in map(self._depth_of, closed) if depth > barrier]:
            self._close_to(min(depths), offset)

    def _close_to(self, depth: int, offset: int) -> None:
        """Close elements at `offset` until only `depth` are open. A skipped inline element becomes one piece."""
        while len(self._stack) > depth:
            element = self._stack.pop()
            self._depths[element.name].pop()
            if element.warns_from is not None:
                self._report_content(element.name, element.warns_from, offset)
            if element.direction and self._early_count > element.direction[1]:
                self._directions.append(element.direction[0])
            if element.skips_text and not self._is_skipping and self._skipped_inline:
                (start, role), self._skipped_inline = self._skipped_inline, None
                self._add(Piece(role, start, offset))
            elif element.name in BLOCKS or element.skips_text != self._is_skipping:
                self._end_passage()

    def _report_content(self, name: str, start: int, end: int) -> None:
        """Warn of prose in a skipped element. In those that often hold code, it must have no tags or signs of code."""
        content = self.source[start:end]
        is_plain = content.count("<") <= 1 and reads_as_sentence(unescape(content.partition("<")[0]))
        if is_plain or name not in ("pre", "textarea"):
            self._report_markup(start, end, content)

    def _depth_of(self, name: str) -> int:
        depths = self._depths.get(name)
        return depths[-1] if depths else -1

    def _write_html(self, passage: Passage, translation: MarkedText) -> Spelling:
        spellings = self._spellings(passage)
        if '"' in spellings and any('="' in piece.text for piece in passage.pieces):
            spellings['"'] = '"'  # a shortcode needs its quotes as they are, however the prose writes its own
        return self._spell_parts(translation, entities.make_escaper(spellings))
