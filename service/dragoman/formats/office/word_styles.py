"""A Word document's styles and settings: which styles mean code, and the document's default proofing language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.formats.base import Languages
from dragoman.formats.markup.xml_tree import Node, local_name
from dragoman.formats.office.proofing import retarget_word_tag, spoken_language
from dragoman.formats.office.styled_runs import DEFAULT_LANGUAGE
from dragoman.formats.office.word_part import WordXml
from dragoman.text.edits import Edit

# The styles for code in Word, LibreOffice and Pandoc, and the names that authors give their own. No spaces or signs.
CODE_STYLE = re.compile(
    r"(?:html(?:preformatted|code|keyboard|sample|typewriter|variable)|macro(?:text)?|preformatted(?:text)?|sourcetext"
    r"|teletype|verbatim|(?:source|inline|program)?code(?:block|listing|snippet|sample|inline)?)(?:char)?\d*+"
)
# A name with one of these, such as "Shell Command" or "Postal Code", means code only in a monospaced font.
CODE_WORD = re.compile(r"code|listing|source|console|terminal|shell|command|syntax|literal|program|mono|computer")
MONOSPACED_FONT = re.compile(r"courier|consol|mono(?!type)|menlo|monaco|code\b|typewriter|cascadia", re.IGNORECASE)
AFTER_LANGUAGE = {"eastAsianLayout", "specVanish", "oMath", "rPrChange", ""}  # the schema's order of run properties
DEFAULT_LANGUAGE_PATH: tuple[str, ...] = ("docDefaults", "rPrDefault", "rPr", "lang")


class _Definition(NamedTuple):
    name: str  # in lower case, with no spaces or signs
    parent: str | None
    font: str | None


@dataclass(frozen=True)
class StyleSheet:
    """What the reader of the text needs to know of the styles."""

    code_styles: frozenset[str] = frozenset()  # their ids
    language: str = DEFAULT_LANGUAGE  # of a run that names none


class Styles(WordXml):
    """The list of styles. It has no passages, and only gives the `sheet` and changes the default language."""

    def _find_passages(self) -> None:
        self._root = self._parse_root()
        self._default_marks = list(filter(None, [self._child(self._root, *DEFAULT_LANGUAGE_PATH)]))
        definitions: dict[str, _Definition] = {}
        for _, style in self._find_elements(f"{self._prefix}style"):
            settings = {local_name(node): node for node in self._children(style)}
            key, properties = self._attribute(style, "styleId") or "", settings.get("rPr")
            name, parent, link = (self._attribute(settings.get(name), "val") for name in ("name", "basedOn", "link"))
            fonts = self._child(properties, "rFonts")
            if self._attribute(style, "type") == "character":
                parent = link or parent  # it is a paragraph style, applied to a few words
            font = self._attribute(fonts, "asciiTheme") or self._attribute(fonts, "ascii")
            definitions[key] = _Definition(re.sub(r"[\W_]", "", name or key).lower(), parent, font)
            if self._attribute(style, "default") in ("1", "true") and (mark := self._child(properties, "lang")):
                self._default_marks.append(mark)
        languages = (spoken_language(self._attribute(mark, "val") or "") for mark in reversed(self._default_marks))
        self.sheet = StyleSheet(_find_code_styles(definitions), next(filter(None, languages), DEFAULT_LANGUAGE))

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        """Make the target the default. The old default may be only the language of the author's keyboard."""
        yield from super()._metadata_edits(languages)
        for mark in self._default_marks:
            tag = self.source[mark.start : mark.inner_start]
            yield Edit(mark.start, mark.inner_start, retarget_word_tag(tag, languages, self._prefix, is_default=True))
        parent, path = self._root, DEFAULT_LANGUAGE_PATH
        while path and (child := self._child(parent, path[0])):
            parent, path = child, path[1:]
        if path:
            xml = retarget_word_tag(f"<{self._prefix}lang/>", languages, self._prefix, is_default=True)
            for name in reversed(path[:-1]):
                xml = f"<{self._prefix}{name}>{xml}</{self._prefix}{name}>"
            yield self._insert(parent, xml)

    def _insert(self, parent: Node, xml: str) -> Edit:
        """Return the edit that puts a missing step of `DEFAULT_LANGUAGE_PATH` where the schema wants it."""
        if parent.inner_start == parent.end:
            return Edit(parent.end - 2, parent.end, f">{xml}</{parent.name}>")
        offset = parent.inner_start
        if local_name(parent) == "rPr":
            later = (child.start for child in self._children(parent) if self._word_name(child) in AFTER_LANGUAGE)
            offset = next(later, parent.inner_end)
        return Edit(offset, offset, xml)


class Settings(WordXml):
    """The document's settings. Their language decides which of the theme's fonts a script gets."""

    def _find_passages(self) -> None:
        self._mark = self._child(self._parse_root(), "themeFontLang")

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        yield from super()._metadata_edits(languages)
        if mark := self._mark:
            tag = self.source[mark.start : mark.inner_start]
            yield Edit(mark.start, mark.inner_start, retarget_word_tag(tag, languages, self._prefix, is_default=True))


def _find_code_styles(definitions: dict[str, _Definition]) -> frozenset[str]:
    """Return the ids of the styles for code. Their heirs count too, unless they set a font for prose."""
    resolved: dict[str | None, tuple[bool, bool]] = {}  # whether each style is for code, and whether it is monospaced
    for first in definitions:
        chain: dict[str, _Definition] = {}
        key: str | None = first
        while key in definitions and key not in resolved and key not in chain:
            chain[key] = definitions[key]
            key = chain[key].parent
        is_code, is_monospaced = resolved.get(key, (False, False))
        for key, (name, _, font) in reversed(chain.items()):
            if font:
                is_monospaced = bool(MONOSPACED_FONT.search(font))
                is_code = is_code and is_monospaced
            is_code = is_code or bool(CODE_STYLE.fullmatch(name) or (is_monospaced and CODE_WORD.search(name)))
            resolved[key] = is_code, is_monospaced
    return frozenset(key for key in definitions if resolved[key][0])
