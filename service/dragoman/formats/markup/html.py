"""HTML pages and fragments. A standard tokenizer finds the tags, and they are written back exactly as they were."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from turbohtml import Token, TokenType, tokenize

from dragoman.formats.base import Languages, TextDocument, Writer, is_language
from dragoman.formats.markup import entities
from dragoman.formats.markup.items import separate_items
from dragoman.formats.passage import WORD, MarkedText, Passage, Piece, Role
from dragoman.formats.writing import Spelling
from dragoman.text.edits import Edit, Span
from dragoman.text.languages import canonical_language


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


BLOCKS = _names(
    """address article aside blockquote body caption center col colgroup datalist dd details dialog dir div dl dt
    fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li listing
    main menu nav noframes noscript ol optgroup option p plaintext pre search section select summary table tbody td
    template textarea tfoot th thead title tr ul xmp"""
)
VOID = _names("area base br col embed frame hr img input keygen link meta param source track wbr")
RAW_TEXT = _names("iframe noembed noframes script style textarea title xmp")
NOT_PROSE = _names("code kbd listing math plaintext pre rp rt samp svg tt var") | (RAW_TEXT - {"title"})
FIGURES = _names("embed iframe img input svg")
MARKS = _names("noembed rp rt script style sub sup")  # when skipped, these are no part of their sentence
WHOLE_WORDS = _names("a button del ins label s strike")  # these never hold just a part of a word
FORMATTING = _names("b big em font i mark s small span strike strong u")
APPEARANCE = _names("color face size style")  # any other attribute, even a class, may be one that a script looks for
DISGUISED_NAMES = {f"{name[:-1]}_": name for name in (*RAW_TEXT, "noscript")}  # see `_prepare_for_tokenizer`
TRANSLATED_ATTRIBUTES = _names("alt placeholder title")
USED_ATTRIBUTES = ("class", "lang", "translate", "xml:lang", *sorted(TRANSLATED_ATTRIBUTES))
CELLS, HEADINGS = _names("td th"), _names("h1 h2 h3 h4 h5 h6")
# For each start tag: the elements that it closes if they were left open, and those at which the search for them stops.
IMPLIED_ENDS = {
    "li": (["li"], ["ul", "ol", "menu"]),
    "tr": (["tr", *CELLS], ["table"]),
    "option": (["option"], ["select"]),
    "optgroup": (["option", "optgroup"], ["select"]),
    "body": (["head"], []),
    "a": (["a"], ["table"]),
    **dict.fromkeys(["dt", "dd"], (["dt", "dd"], ["dl"])),
    **dict.fromkeys(["rt", "rp"], (["rt", "rp"], ["ruby"])),
    **dict.fromkeys(CELLS, ([*CELLS], ["table"])),
    **dict.fromkeys(["tbody", "thead", "tfoot"], (["tbody", "thead", "tfoot", "caption", "tr", *CELLS], ["table"])),
}
ENDS_A_PARAGRAPH = BLOCKS - _names("datalist noscript optgroup option select template textarea title")
NEEDS_DISGUISE = re.compile(
    rf"<(?i:/>|noscript|(?P<empty>{'|'.join(RAW_TEXT)})(?:\s[^<>]{{0,2000}}?)?/>"
    r"|\?(?:php|=)(?:[^?]++|\?(?!>))*+(?P<php>\?>)?)|/(?i:noscript)"
)
SKIPPED_CLASS = re.compile(r"(?<!\S)(?:notranslate|material-(?:icons|symbols)\S*)(?!\S)")  # an icon's text is its name
DECLARED_ENCODING = re.compile(
    r"""(?:<meta\s[^>]{0,200}?charset|<\?xml[^>]{0,200}?encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)
CHARSET = re.compile(r"""(?i:charset)\s*=\s*["']?([\w.:-]+)""")
SUB_OR_SUP_CONTENT = re.compile(r"(?:[^<]|<(?!/su[bp]\b)){0,400}+", re.IGNORECASE)


class Element(NamedTuple):
    name: str
    skips_text: bool = False  # its text is not translated
    skips_attributes: bool = False


class Html(TextDocument):
    """An HTML document. It tracks the open elements as a browser does, and ends a passage at each block."""

    NAME, MARKUP_CHARACTERS = "HTML", "<&\n"

    def _find_passages(self) -> None:
        self._pieces: list[Piece] = []  # of the current passage
        self._ignored = {name.lower() for name in self.options.ignore_tags}
        self._writer: Writer = self._write_html
        self._stack: list[Element] = []  # the open elements
        self._depths: dict[str, list[int]] = {}  # their indexes in the stack, by name
        self._skipped_inline: tuple[int, Role] | None = None  # the start and role of the one that is being skipped
        self._page_language: str | None = None
        self._languages: list[tuple[entities.Attribute, bool]] = []  # each `lang`, and whether it is the page's
        self._charset_spans: list[Span] = []
        self._read_source()
        self._end_passage()

    def _read_source(self) -> None:
        self._read_html(0, self.source)
        self._close_to(0, len(self.source))

    def _read_html(self, offset: int, text: str) -> None:
        """Tokenize `text`, which stands for the source from `offset` on, and collect its pieces."""
        prepared, done = _prepare_for_tokenizer(text), 0
        for token in tokenize(prepared, resolve_references=False, capture_source=True, capture_attributes=False):
            done = token.col + len(token.source or token.data or "")
            start, end = offset + token.col, offset + done
            if token.type is TokenType.START_TAG:
                self._start_tag(token, start, end)
            elif token.type is TokenType.END_TAG:
                self._end_tag(_tag_name(token), start, end)
            elif token.type is TokenType.CHARACTER_REFERENCE:
                self._add(entities.reference_piece(start, end, token.data or ""))
            elif token.type is TokenType.TEXT and token.source is None:
                if not self._is_skipping:
                    self._add(*self._flowing_text(start, end, text[token.col : done]))
            elif token.type is TokenType.DOCTYPE:
                self._end_passage()
            else:
                self._add(Piece(Role.MARK, start, end))
                if self.source.startswith("<?xml", start):
                    attributes = entities.find_attributes(self.source, (start, end), ("encoding",))
                    self._charset_spans += [attribute.span for attribute in attributes if attribute.name == "encoding"]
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

    def _end_passage(self) -> None:
        pieces, self._pieces, self._skipped_inline = self._pieces, [], None
        if pieces and (pieces := self._cut_at_spaces(pieces)):
            self._add_passage(list(separate_items(pieces, WHOLE_WORDS.__contains__)), self._writer)

    def _start_tag(self, token: Token, start: int, end: int) -> None:
        name = _tag_name(token)
        used_names = () if name == "meta" else USED_ATTRIBUTES  # any attribute of a <meta> may declare the charset
        attributes = list(entities.find_attributes(self.source, (start, end), used_names))
        if name in ENDS_A_PARAGRAPH:
            self._close_implied(["p"], ["table", "button", "template", "select"], start)
        if name in IMPLIED_ENDS:
            self._close_implied(*IMPLIED_ENDS[name], start)
        element = self._make_element(name, attributes, end)
        self._read_attributes(element, attributes)
        # <name/> is empty, as in XHTML and SVG, although an HTML parser would leave it open.
        is_empty = name in VOID or (token.self_closing and token.tag not in RAW_TEXT)
        if name in BLOCKS or (self._is_skipping and not element.skips_text):
            self._end_passage()
        elif is_empty:
            self._add(Piece(Role.BREAK if name == "br" else Role.FIGURE if name in FIGURES else Role.MARK, start, end))
        elif not element.skips_text:
            is_plain = name in FORMATTING and APPEARANCE.issuperset(entities.find_names(self.source, (start, end)))
            self._add(Piece(Role.OPEN, start, end, name, is_plain_formatting=is_plain))
        elif not self._is_skipping:
            role = Role.FIGURE if name in FIGURES else Role.MARK if name in MARKS else Role.OBJECT
            self._skipped_inline = (start, role)
        if not is_empty:
            self._depths.setdefault(name, []).append(len(self._stack))
            self._stack.append(element)
            self._check_depth(len(self._stack), start)

    def _make_element(self, name: str, attributes: list[entities.Attribute], content_start: int) -> Element:
        """Decide whether an element is translated. Of two attributes with one name, the first counts."""
        values = {attribute.name.lower(): attribute.value.strip().lower() for attribute in reversed(attributes)}
        language = canonical_language(values.get("lang") or values.get("xml:lang", ""))
        if name == "html" or (name == "body" and language):
            self._page_language = language
        is_foreign = bool(language and self._page_language) and language != self._page_language
        if values.get("translate") == "no" or SKIPPED_CLASS.search(values.get("class", "")) or is_foreign:
            return Element(name, skips_text=True, skips_attributes=True)
        parent = self._stack[-1] if self._stack and values.get("translate") != "yes" else Element("")
        skips_text = parent.skips_text or name in NOT_PROSE or name in self._ignored
        skips_text = skips_text or (name in ("sub", "sup") and self._is_wordless(content_start))
        return Element(name, skips_text, parent.skips_attributes)

    def _is_wordless(self, start: int) -> bool:
        """Say whether the content of a <sub> or <sup> is only a footnote's number or the like."""
        content = SUB_OR_SUP_CONTENT.match(self.source, start)
        if content is None or not self.source.startswith("</", content.end()):
            return False
        return not WORD.search(re.sub(r"<[^<>]*>|&#?\w+;", " ", content[0]))

    def _read_attributes(self, element: Element, attributes: list[entities.Attribute]) -> None:
        """Note the declared charsets and languages, and add a passage for each attribute that is translated."""
        is_content_type = element.name == "meta" and any(other.value.lower() == "content-type" for other in attributes)
        for attribute in attributes:
            name, span = attribute.name.lower(), attribute.span
            if element.name == "meta" and name == "charset":
                self._charset_spans.append(span)
            elif is_content_type and (charset := CHARSET.search(self.source, *span)):
                self._charset_spans.append(charset.span(1))
            elif name in ("lang", "xml:lang") and not element.skips_text:
                self._languages.append((attribute, element.name in ("html", "body")))
            # The title of a <link> or a <style> is a name that other tags refer to.
            elif name in TRANSLATED_ATTRIBUTES and not (element.skips_attributes or element.name in ("link", "style")):
                pieces = list(entities.parse_references(self.source, span, self._flowing_text))
                self._add_passage(self._cut_at_spaces(pieces), partial(self._write_attribute, attribute.quote))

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

    def _close_implied(self, names: list[str], barriers: list[str], offset: int) -> None:
        barrier = max(map(self._depth_of, barriers), default=-1)
        if depths := [depth for depth in map(self._depth_of, names) if depth > barrier]:
            self._close_to(min(depths), offset)

    def _close_to(self, depth: int, offset: int) -> None:
        """Close elements at `offset` until only `depth` are open. A skipped inline element becomes one piece."""
        while len(self._stack) > depth:
            element = self._stack.pop()
            self._depths[element.name].pop()
            if element.skips_text and not self._is_skipping and self._skipped_inline:
                (start, role), self._skipped_inline = self._skipped_inline, None
                self._add(Piece(role, start, offset))
            elif element.name in BLOCKS or element.skips_text != self._is_skipping:
                self._end_passage()

    def _depth_of(self, name: str) -> int:
        depths = self._depths.get(name)
        return depths[-1] if depths else -1

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        for attribute, is_page_language in self._languages:
            if is_page_language or is_language(attribute.value, languages.source):
                yield Edit(*attribute.span, languages.target)
        yield from (Edit(*span, self.charset) for span in self._charset_spans if self.charset)

    def _write_html(self, passage: Passage, translation: MarkedText) -> Spelling:
        return self._spell_parts(translation, entities.make_escaper(self._spellings(passage)))

    def _write_attribute(self, quote: str, passage: Passage, translation: MarkedText) -> Spelling:
        escape = entities.make_escaper(self._spellings(passage), quote or '"')
        return self._spell_parts(translation, escape, quote="" if quote else '"')


def _prepare_for_tokenizer(text: str) -> str:
    """Disguise what the tokenizer would read wrongly for our purpose, without changing any offset.

    It gives columns and not offsets, so the text becomes one line. It skips </> silently, and ends PHP at any >. It
    takes all that follows <noscript> or <script/> as raw text, so the last letter of such a name becomes _.
    """

    def disguise(match: re.Match[str]) -> str:
        if match["php"]:
            return f"{match[0][:-1].replace('>', '_')}>"
        if name := match["empty"]:  # empty as in XHTML, unless an end tag follows
            next_tag = re.compile(rf"<(/?){name}\b", re.IGNORECASE).search(text, match.end())
            return match[0] if next_tag and next_tag[1] else f"<{name[:-1]}_{match[0][len(name) + 1 :]}"
        return {"</>": "<!>", "<noscript": "<noscrip_", "/noscript": "/noscrip_"}.get(match[0].lower(), match[0])

    return NEEDS_DISGUISE.sub(disguise, text.replace("\r", " ").replace("\n", " "))


def _tag_name(token: Token) -> str:
    return DISGUISED_NAMES.get(token.tag or "", token.tag or "")
