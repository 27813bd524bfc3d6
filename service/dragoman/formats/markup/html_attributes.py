"""The attributes of HTML: those that a reader sees, and those that declare the language, direction and encoding."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from html import unescape

from dragoman.formats.base import Languages, TextDocument, Translations, is_language
from dragoman.formats.markup import entities
from dragoman.formats.markup.direction import direction_of
from dragoman.formats.markup.entities import Attribute
from dragoman.formats.markup.kept_prose import find_prose_attributes
from dragoman.formats.passage import MarkedText, Passage, Piece, Role, has_letter, is_prose
from dragoman.formats.writing import Spelling
from dragoman.text.edits import Edit, Span

ARIA_TEXTS = "label description placeholder roledescription valuetext braillelabel brailleroledescription"
SHOWN = frozenset(["alt", "placeholder", "title", *(f"aria-{name}" for name in ARIA_TEXTS.split())])
SHOWN_BY_ELEMENT = {
    **dict.fromkeys(["option", "optgroup", "track"], SHOWN | {"label"}),
    **dict.fromkeys(["th", "td"], SHOWN | {"abbr"}),
    "table": SHOWN | {"summary"},
    **dict.fromkeys(["link", "style"], frozenset[str]()),  # their title is a name that other tags refer to
}
SHOWN_META = re.compile(r"(?:(?:og|twitter):|dc(?:terms)?\.)?(?:title|description|image:alt)")
SETTINGS = ("class", "dir", "epub:type", "lang", "name", "srcdoc", "translate", "type", "value", "xml:lang")
USED_ATTRIBUTES = (*SETTINGS, *sorted(SHOWN.union(*SHOWN_BY_ELEMENT.values())))
CHARSET = re.compile(r"""(?i:charset)\s*=\s*["']?([\w.:-]+)""")
TAG_OR_CODE = re.compile(r"<(script|style)\b(?:[^<]++|<(?!/\1))*+|<[^<>]*+>", re.IGNORECASE)
OPTION_TEXT = re.compile(r"[^<]*+(?=</?(?:option|optgroup|select|datalist|hr)\b|\Z)", re.IGNORECASE)
HTML_SPACE = re.compile(r"[ \t\r\n\f]++")


class HtmlAttributes(TextDocument):
    """The base class of `Html`, which calls it for each start tag."""

    def _prepare_for_attributes(self) -> None:
        self._languages: list[tuple[Attribute, bool]] = []  # each `lang`, and whether it is the page's
        self._directions: list[Attribute] = []  # the `dir` of the page, and of each element with words to translate
        self._root: Span | None = None  # the start tag of <html>, or else of <body>
        self._preformatted: list[Span] = []  # that of each <pre>
        self._charset_spans: list[Span] = []
        self._options: dict[int, tuple[int, str]] = {}  # by the start of its text, an option's tag and what it sends
        self._translations: Translations = {}

    def write_in_chunks(self, translations: Translations, languages: Languages) -> Iterator[str]:
        self._translations = translations
        return super().write_in_chunks(translations, languages)

    def _is_changed(self, passage: Passage) -> bool:
        """Say whether the words of a passage that is being written differ from those of the source."""
        if passage not in self._translations:
            return False
        words = "".join(part for part in self._translations[passage] if isinstance(part, str))
        return "".join(words.split()) != "".join(self._words_of(passage).split())

    @staticmethod
    def _words_of(passage: Passage) -> str:
        return "".join(piece.text for piece in passage.pieces if piece.role is Role.TEXT)

    def _note_declarations(self, element: str, tag: Span, attributes: list[Attribute], *, skips_text: bool) -> None:
        """Note where a tag declares a charset or a language, and the tags that may need a direction."""
        is_content_type = element == "meta" and any(other.value.lower() == "content-type" for other in attributes)
        for attribute in attributes:
            name = attribute.name.lower()
            if element == "meta" and name == "charset":
                self._charset_spans.append(attribute.span)
            elif is_content_type and (charset := CHARSET.search(self.source, *attribute.span)):
                self._charset_spans.append(charset.span(1))
            elif name in ("lang", "xml:lang") and not skips_text:
                self._languages.append((attribute, element in ("html", "body")))
        if element == "pre":
            self._preformatted.append(tag)
        elif element in ("html", "body") and not skips_text:
            self._root = self._root or tag

    def _note_xml_declaration(self, start: int, end: int) -> None:
        if self.source.startswith("<?xml", start):
            attributes = entities.find_attributes(self.source, (start, end), ("encoding",))
            self._charset_spans += [attribute.span for attribute in attributes if attribute.name == "encoding"]

    def _note_option(self, tag: Span) -> bool:
        """Note the text that an option with no value sends. Returns False if that is not plain, and so must stay."""
        if "value" in entities.find_names(self.source, tag):
            return True
        if text := OPTION_TEXT.match(self.source, tag[1]):
            self._options[tag[1]] = tag[0], HTML_SPACE.sub(" ", text[0]).strip(" ")
        return text is not None

    def _read_attributes(self, element: str, tag: Span, attributes: list[Attribute], values: Mapping[str, str]) -> None:
        """Add a passage for each attribute that is translated, and warn of prose in the others."""
        shown = self._find_shown(element, values) if attributes else SHOWN
        for attribute in attributes:
            name = attribute.name.lower()
            if name in shown:
                pieces = list(self._parse_value(attribute.span))
                self._add_passage(self._cut_at_spaces(pieces), partial(self._write_attribute, attribute.quote))
            elif name == "srcdoc":
                self._report_markup(*attribute.span, unescape(attribute.value))
            elif element == "input" and name == "value" and _is_shown_and_sent(values.get("type", ""), attribute.value):
                self._report_skipped(*attribute.span, unescape(attribute.value))
        if self.source.find("data-", *tag) >= 0:  # scripts show some of these, as tooltips and questions
            for name, span in find_prose_attributes(self.source, tag):
                if name.startswith("data-"):
                    self._report_skipped(*span)

    def _parse_value(self, span: Span) -> Iterator[Piece]:
        return entities.parse_references(self.source, span, self._flowing_text)

    def _find_shown(self, element: str, values: Mapping[str, str]) -> frozenset[str]:
        """Return the names of an element's attributes that are translated."""
        if element == "meta":
            is_shown = any(SHOWN_META.fullmatch(values.get(key, "")) for key in ("name", "property", "itemprop"))
            return frozenset(["content"] if is_shown else [])
        if element == "input":  # a form sends the value of the button that submits it, if that has a name
            kind = values.get("type")
            if kind in ("button", "reset") or (kind == "submit" and not values.get("name")):
                return SHOWN | {"value"}
        return SHOWN_BY_ELEMENT.get(element, SHOWN)

    def _report_markup(self, start: int, end: int, html: str) -> None:
        """Warn of some HTML that stays as it is, if it holds prose."""
        if is_prose(text := " ".join(unescape(TAG_OR_CODE.sub(" ", html)).split())):
            self._report_skipped(start, end, text)

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        for attribute, is_page_language in self._languages:
            if is_page_language or is_language(attribute.value, languages.source):
                yield Edit(*attribute.span, languages.target)
        yield from (Edit(*span, self.charset) for span in self._charset_spans if self.charset)
        yield from self._direction_edits(direction_of(languages.target), direction_of(languages.source))
        for passage in self._translations if self._options else ():
            if passage in self._writers and passage.span[0] in self._options and self._is_changed(passage):
                start, value = self._options[passage.span[0]]
                yield self._add_attribute(start, "value", value.replace('"', "&quot;"))

    def _direction_edits(self, new: str, old: str) -> Iterator[Edit]:
        """Turn the page round if the translation runs the other way. Preformatted text goes on running as it did."""
        if new == old:
            return
        yield from (Edit(*attribute.span, new) for attribute in self._directions if attribute.value.lower() == old)
        if new == "rtl" and self._root:
            for tag, direction in [(self._root, new), *((tag, old) for tag in self._preformatted)]:
                if "dir" not in entities.find_names(self.source, tag):
                    yield self._add_attribute(tag[0], "dir", direction)

    def _add_attribute(self, tag_start: int, name: str, value: str) -> Edit:
        opening = entities.TAG_NAME.match(self.source, tag_start)
        end = opening.end() if opening else tag_start
        return Edit(tag_start, end, f'{self.source[tag_start:end]} {name}="{value}"')

    def _write_attribute(self, quote: str, passage: Passage, translation: MarkedText) -> Spelling:
        escape = entities.make_escaper(self._spellings(passage), quote or '"')
        return self._spell_parts(translation, escape, quote="" if quote else '"')


def _is_shown_and_sent(input_type: str, value: str) -> bool:
    """Say whether the value of an <input> is words that a reader sees, although the form sends them."""
    return has_letter(value) if input_type == "submit" else input_type in ("", "text", "search") and is_prose(value)
