"""OpenDocument's styles: which mark code or hidden text, which look alike, and the proofing language in them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from langcodes import Language

from dragoman.formats.base import DocumentOptions, Languages
from dragoman.formats.markup.entities import find_attributes
from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.proofing import office_code, spoken_language, word_attribute
from dragoman.formats.office.word_styles import CODE_STYLE
from dragoman.formats.opendocument.source import OdfSource
from dragoman.formats.spreadsheet.workbook import Workbook
from dragoman.text.edits import Edit

NOT_APPEARANCE = re.compile(r"rsid|language|country|:script")
MAX_ANCESTORS = 32
# The attributes for the language, country, script and whole tag of Western, East Asian and complex scripts.
WESTERN = ("fo:language", "fo:country", "fo:script", "style:rfc-language-tag")
ASIAN, COMPLEX = (
    tuple(f"style:{name.partition(':')[2]}-{suffix}" for name in WESTERN) for suffix in ("asian", "complex")
)
NO_PROOFING = ("zxx", "none")


class TextStyle(NamedTuple):
    parent: str = ""
    appearance: str = ""  # equal for styles that look alike, and empty for one that changes nothing
    is_code: bool = False
    is_hidden: bool = False
    is_sub_or_sup: bool = False


Styles = dict[tuple[str, str], TextStyle]  # by family and name


class StyledSource(OdfSource):
    """A part with styles. `common` has those of the whole file, and gains any that this part defines."""

    def __init__(self, source: str, options: DocumentOptions, workbook: Workbook, common: Styles) -> None:
        self._common, self._automatic = common, Styles()
        self._resolved = Styles()
        self._appearances: dict[str, str] = {}
        self._text_properties: list[tuple[Node, bool]] = []  # each with whether it is a default
        self._conditions: list[Node] = []  # of conditional formats
        super().__init__(source, options, workbook)

    def _read_styles(self, styles: Node) -> None:
        is_automatic = self._name(styles) == "office:automatic-styles"
        for style in self._children(styles):
            if (kind := self._name(style)) not in ("style:style", "style:default-style"):
                continue
            settings: dict[str, str] = {}
            for child in self._children(style):
                if self._name(child) == "style:text-properties":
                    self._text_properties.append((child, kind == "style:default-style"))
                    settings = self._get_all(child)
                elif self._name(child) == "style:map":
                    self._conditions.append(child)
            names = self._get_all(style, "style:name", "style:family", "style:parent-style-name")
            name, parent = names.get("style:name", ""), names.get("style:parent-style-name", "")
            visible = sorted(f"{key}={value}" for key, value in settings.items() if not NOT_APPEARANCE.search(key))
            visible += [label] if (label := parent if is_automatic else name) else []
            visible += ["no proofing"] if settings.get("fo:language") in NO_PROOFING else []
            (self._automatic if is_automatic else self._common)[names.get("style:family", ""), name] = TextStyle(
                parent,
                self._abbreviate(visible),
                _is_code(name),
                settings.get("text:display") == "none",
                not settings.get("style:text-position", "0").startswith("0"),
            )

    def _abbreviate(self, settings: list[str]) -> str:
        """Return a short name for some settings. It is longer for more of them, so that plainer text is the base."""
        name = f"{len(self._appearances)};".ljust(min(200, 20 * len(settings)), ".")
        return self._appearances.setdefault("\0".join(settings), name) if settings else ""

    def _find_style(self, family: str, node: Node) -> TextStyle:
        """Return the style of a paragraph or a span, with what it inherits."""
        key = family, self._get(node, "text:style-name")
        if key not in self._resolved:
            unknown = TextStyle("", self._abbreviate([key[1]] if key[1] else []), _is_code(key[1]))
            chain = [self._automatic.get(key) or self._common.get(key) or unknown]
            while (parent := chain[-1].parent) and len(chain) < MAX_ANCESTORS:
                chain.append(self._common.get((family, parent)) or TextStyle(is_code=_is_code(parent[:100])))
            self._resolved[key] = chain[0]._replace(
                is_code=any(style.is_code for style in chain),
                is_hidden=any(style.is_hidden for style in chain),
                is_sub_or_sup=any(style.is_sub_or_sup for style in chain),
            )
        return self._resolved[key]

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        """Make the target the language of the default styles, and of each style whose text is in the source's."""
        yield from super()._metadata_edits(languages)
        source_names, names = map(_language_attributes, languages)
        code = office_code(languages.target)
        tag, source = Language.get(code, normalize=False), spoken_language(languages.source)
        values = tag.language, tag.territory or "none", tag.script, code if tag.script else None
        added = "".join(f' {self._spell(name)}="{value}"' for name, value in zip(names, values, strict=True) if value)
        declared = all(name.partition(":")[0] in self._own_prefixes for name in names)
        for node, is_default in self._text_properties if declared else ():
            settings = self._get_all(node, source_names[0], *names)
            if (marked := settings.get(source_names[0])) is None:
                applies = names[0] in settings
            else:
                applies = spoken_language(marked) == source
            is_set = settings.get(names[0]) == tag.language and (
                names is not ASIAN or settings.get(names[1]) == values[1]
            )
            if (applies or is_default) and not is_set:
                yield Edit(node.start, node.inner_start, self._replace_attributes(node, names, added))

    def _replace_attributes(self, node: Node, names: tuple[str, ...], added: str) -> str:
        """Return a start tag in which `added` takes the place of some attributes."""
        parts, done = list[str](), node.start
        for attribute in find_attributes(self.source, (node.start, node.inner_start), tuple(map(self._spell, names))):
            start = self.source.rindex(attribute.name, done, attribute.span[0])
            parts += self.source[done:start].rstrip(), added
            done, added = attribute.span[1] + 1, ""
        end = node.inner_start - (2 if node.inner_start == node.end else 1)
        return "".join([*parts, self.source[done:end], added, self.source[end : node.inner_start]])


def _is_code(name: str) -> bool:
    return CODE_STYLE.fullmatch(re.sub("_20_|[ _-]", "", name).lower()) is not None


def _language_attributes(language: str) -> tuple[str, ...]:
    """Return the attributes for a language's script. OpenDocument groups the scripts as Word does."""
    return {"val": WESTERN, "eastAsia": ASIAN, "bidi": COMPLEX}[word_attribute(language)]
