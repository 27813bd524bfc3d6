"""HTML, a page or a fragment. A standard tokenizer finds the tags, and they are written back as they were."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from turbohtml import Token, TokenType, tokenize

from dragoman.formats.base import Languages, TextDocument, Translations, Writer
from dragoman.formats.markup.entities import Attribute, attributes, escaper, is_language, reference, with_references
from dragoman.formats.markup.items import parted
from dragoman.formats.passage import Passage, Piece, Role, Written, has_words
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
CODE = _names(
    "code kbd listing math noembed noframes plaintext pre samp script style svg textarea tt var xmp iframe rt rp"
)
FIGURES = _names("embed iframe img input svg")
UNSEEN = _names("noembed rp rt script style")
WHOLE_WORDS = _names("a button del ins label s strike")
RAW_TEXT = _names("iframe noembed noframes script style textarea title xmp")
HIDDEN_NAMES = {f"{name[:-1]}_": name for name in (*RAW_TEXT, "noscript")}
TRANSLATED_ATTRIBUTES = _names("alt placeholder title")
CELLS, HEADINGS = _names("td th"), _names("h1 h2 h3 h4 h5 h6")
# The elements that a start tag closes if they were left open, and those that it does not look beyond.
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
PARAGRAPH_END = (["p"], ["table", "button", "template", "select"])
WITHIN_A_PARAGRAPH = _names("datalist noscript optgroup option select template textarea title")
# The tokenizer counts in lines, skips </> without a word, ends PHP at any >, and reads as a browser with scripts does.
UNTOKENIZED = re.compile(
    rf"</>|(?<=[</])noscript|<(?P<empty>{'|'.join(RAW_TEXT)})(?:\s[^<>]{{0,2000}}?)?/>"
    r"|<\?(?:php|=)(?:[^?]|\?(?!>))*+(?P<php>\?>)?",
    re.IGNORECASE,
)
KEPT_CLASS = re.compile(r"(?<!\S)(?:notranslate|material-(?:icons|symbols)\S*)(?!\S)")  # an icon's text is its name
CHARSET = re.compile(r"""(?i:charset)\s*=\s*["']?([\w.:-]+)""")
SHORT_INDEX = re.compile(r"(?:[^<]|<(?!/su[bp]\b)){0,400}+", re.IGNORECASE)
WORD = re.compile(r"[^\W\d]{4}")


@dataclass(slots=True)
class Element:
    name: str
    is_kept: bool  # its text is not translated
    refuses: bool  # nor are its attributes


class Html(TextDocument):
    NAME, SIGNS = "HTML", "<&\n"

    def _read(self) -> None:
        self._begin()
        self._read_markup(0, self.source)
        self._close_to(0, len(self.source))
        self._flush()

    def _begin(self) -> None:
        self._pieces: list[Piece] = []
        self._ignored = {name.lower() for name in self.options.ignore_tags}
        self._writer: Writer = self._write_html
        self._open: list[Element] = []
        self._depths: dict[str, list[int]] = {}  # of the open elements of each name
        self._kept_from: tuple[int, Role] | None = None  # of the inline element that is being passed over
        self._page_language: str | None = None
        self._languages: list[tuple[Attribute, bool]] = []  # each with whether it is the page's
        self._charsets: list[Span] = []

    def _read_markup(self, offset: int, text: str) -> None:
        """`text` stands for the source from `offset` on."""
        flat = _for_the_tokenizer(text)
        done = 0
        for token in tokenize(flat, resolve_references=False, capture_source=True, capture_attributes=False):
            done = token.col + len(token.source or token.data or "")
            start, end = offset + token.col, offset + done
            if token.type is TokenType.START_TAG:
                self._start_tag(token, start, end)
            elif token.type is TokenType.END_TAG:
                self._end_tag(_name(token), start, end)
            elif token.type is TokenType.CHARACTER_REFERENCE:
                self._add(reference(start, end, token.data or ""))
            elif token.type is TokenType.TEXT and token.source is None:
                self._add(*self._flowing_text(start, end, text[token.col : done]))
            elif token.type is TokenType.DOCTYPE:
                self._flush()
            else:
                self._add(Piece(Role.MARK, start, end))
                if self.source.startswith("<?xml", start):
                    self._charsets += [
                        each.span for each in attributes(self.source, (start, end)) if each.name == "encoding"
                    ]
        if done < len(text):  # a tag that never ends
            self._flush()

    @property
    def _is_kept(self) -> bool:
        return bool(self._open) and self._open[-1].is_kept

    def _add(self, *pieces: Piece) -> None:
        if not self._is_kept:
            self._pieces += pieces

    def _flush(self) -> None:
        pieces, self._pieces, self._kept_from = self._pieces, [], None
        if has_words(pieces):
            self._add_passage(list(parted(pieces, WHOLE_WORDS.__contains__)), self._writer)

    def _start_tag(self, token: Token, start: int, end: int) -> None:
        name, found = _name(token), list(attributes(self.source, (start, end)))
        if name in BLOCKS and name not in WITHIN_A_PARAGRAPH:
            self._close_implied(*PARAGRAPH_END, start)
        if name in IMPLIED_ENDS:
            self._close_implied(*IMPLIED_ENDS[name], start)
        element = self._element(name, {each.name.lower(): each.value.strip().lower() for each in reversed(found)}, end)
        self._read_attributes(element, found)
        # As in XHTML and SVG. An HTML parser would leave such an element open.
        is_empty = name in VOID or (token.self_closing and token.tag not in RAW_TEXT)
        kept_role = Role.FIGURE if name in FIGURES else Role.MARK if name in {*UNSEEN, "sub", "sup"} else Role.OBJECT
        if name in BLOCKS or (self._is_kept and not element.is_kept):
            self._flush()
        elif is_empty:
            self._add(Piece(Role.BREAK if name == "br" else Role.FIGURE if name in FIGURES else Role.MARK, start, end))
        elif not element.is_kept:
            self._add(Piece(Role.OPEN, start, end, name))
        elif not self._is_kept:
            self._kept_from = (start, kept_role)
        if not is_empty:
            self._depths.setdefault(name, []).append(len(self._open))
            self._open.append(element)
            self._check_depth(len(self._open), start)

    def _element(self, name: str, values: dict[str, str], content_start: int) -> Element:
        language = canonical_language(values.get("lang") or values.get("xml:lang", ""))
        if name == "html" or (name == "body" and language):
            self._page_language = language
        is_foreign = bool(language and self._page_language) and language != self._page_language
        if values.get("translate") == "no" or KEPT_CLASS.search(values.get("class", "")) or is_foreign:
            return Element(name, is_kept=True, refuses=True)
        parent = self._open[-1] if self._open and values.get("translate") != "yes" else Element("", False, False)
        is_kept = parent.is_kept or name in CODE or name in self._ignored
        return Element(name, is_kept or (name in ("sub", "sup") and self._is_index(content_start)), parent.refuses)

    def _is_index(self, start: int) -> bool:
        """Whether raised or lowered text is a footnote's number or the like, and not words."""
        content = SHORT_INDEX.match(self.source, start)
        is_closed = content is not None and self.source.startswith("</", content.end())
        return is_closed and content is not None and not WORD.search(re.sub("<[^<>]*>|&#?\\w+;", " ", content[0]))

    def _read_attributes(self, element: Element, found: list[Attribute]) -> None:
        is_content_type = any(each.value.lower() == "content-type" for each in found)
        for attribute in found:
            name, (start, end) = attribute.name.lower(), attribute.span
            if element.name == "meta" and name == "charset":
                self._charsets.append(attribute.span)
            elif element.name == "meta" and is_content_type and (charset := CHARSET.search(self.source, start, end)):
                self._charsets.append(charset.span(1))
            elif name in ("lang", "xml:lang") and not element.is_kept:
                self._languages.append((attribute, element.name in ("html", "body")))
            # The title of a link or a style is a name that other tags refer to.
            elif name in TRANSLATED_ATTRIBUTES and not element.refuses and element.name not in ("link", "style"):
                value = with_references(self.source, attribute.span, self._flowing_text)
                self._add_passage(list(value), partial(self._write_attribute, attribute.quote))

    def _end_tag(self, name: str, start: int, end: int) -> None:
        depth = max(map(self._depth_of, HEADINGS if name in HEADINGS else [name]))
        if depth >= 0 and (name in BLOCKS or not any(each.name in BLOCKS for each in self._open[depth:])):
            self._close_to(depth + 1, start)
            was_kept = self._is_kept
            self._close_to(depth, end)
            if was_kept:
                return
        if name in BLOCKS:
            self._flush()
        else:
            self._add(Piece(Role.CLOSE, start, end, name))

    def _close_implied(self, names: list[str], barriers: list[str], at: int) -> None:
        barrier = max(map(self._depth_of, barriers), default=-1)
        if depths := [depth for depth in map(self._depth_of, names) if depth > barrier]:
            self._close_to(min(depths), at)

    def _close_to(self, depth: int, at: int) -> None:
        while len(self._open) > depth:
            element = self._open.pop()
            self._depths[element.name].pop()
            if element.is_kept and not self._is_kept and self._kept_from:
                (start, role), self._kept_from = self._kept_from, None
                self._add(Piece(role, start, at))
            elif element.name in BLOCKS or element.is_kept != self._is_kept:
                self._flush()

    def _depth_of(self, name: str) -> int:
        depths = self._depths.get(name)
        return depths[-1] if depths else -1

    def _other_edits(self, translations: Translations, languages: Languages) -> Iterator[Edit]:
        for attribute, is_the_pages in self._languages:
            if is_the_pages or is_language(attribute.value, languages[0]):
                yield Edit(*attribute.span, languages[1])
        yield from (Edit(*span, self.charset) for span in self._charsets if self.charset)

    def _write_html(self, passage: Passage, written: Written) -> str:
        return self.joined(written, escaper(self.spellings(passage)))

    def _write_attribute(self, quote: str, passage: Passage, written: Written) -> str:
        value = self.joined(written, escaper(self.spellings(passage), quote or '"'))
        return value if quote else f'"{value}"'


def _for_the_tokenizer(text: str) -> str:
    """As long as the text. A name that ends in _ hides an element whose content would be taken as raw text."""

    def stand_in(found: re.Match[str]) -> str:
        if found["php"]:
            return f"{found[0][:-1].replace('>', '_')}>"
        if name := found["empty"]:  # as in XHTML, unless an end tag shows otherwise
            following = re.compile(rf"<(/?){name}\b", re.IGNORECASE).search(text, found.end())
            return found[0] if following and following[1] else f"<{name[:-1]}_{found[0][len(name) + 1 :]}"
        return {"</>": "<!>", "noscript": "noscrip_"}.get(found[0].lower(), found[0])

    return UNTOKENIZED.sub(stand_in, re.sub("[\r\n]", " ", text))


def _name(token: Token) -> str:
    return HIDDEN_NAMES.get(token.tag or "", token.tag or "")
