"""EPUB 2 and 3. A book is a ZIP of chapters in XHTML, with a package document that lists them and describes it."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from dragoman.errors import DragomanError, quoted
from dragoman.formats.base import DocumentOptions, Languages, TextDocument, is_language
from dragoman.formats.markup import entities
from dragoman.formats.markup.direction import direction_of
from dragoman.formats.markup.xhtml import Xhtml
from dragoman.formats.markup.xml import Xml, write_xml
from dragoman.formats.markup.xml_tree import Node, XmlSource, local_name
from dragoman.formats.passage import MarkedText, Passage, is_prose
from dragoman.formats.writing import Spelling
from dragoman.formats.zipped_document import ZippedDocument
from dragoman.text.edits import Edit

MEDIA_TYPE = b"application/epub+zip"
CONTAINER, ENCRYPTION = "META-INF/container.xml", "META-INF/encryption.xml"
FONT_OBFUSCATIONS = {"http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC"}
CHAPTER_TYPES = {"application/xhtml+xml", "text/html", "text/x-oeb1-document"}
NCX_TYPE, DTBOOK_TYPE, SVG_TYPE = "application/x-dtbncx+xml", "application/x-dtbook+xml", "image/svg+xml"
NOT_PROSE_IN_NCX = ("head", "docAuthor", "pageTarget")
KEPT_PROSE = re.compile("rights|subject|coverage|se:long-description|schema:accessibilitySummary")  # of the metadata
PROGRESSION = "page-progression-direction"
DUBLIN_CORE = "http://purl.org/dc/elements/1.1/"

Parser = Callable[[str, DocumentOptions], TextDocument]


class Item(NamedTuple):
    href: str
    media_type: str
    is_in_spine: bool


class Epub(ZippedDocument):
    """A book. Its passages are the title and description, the chapters in reading order, and the table of contents."""

    NAME, PROGRAM = "EPUB", "Calibre"

    def _find_parts(self) -> None:
        self._names = set(self._package.names)
        self._loose_names = {_loosen(name): name for name in self._names}
        if not (container := self._find_name(CONTAINER)):
            raise DragomanError("unsupported_format", f"This is a ZIP file, but not an EPUB: it has no {CONTAINER}.")
        if encryption := self._find_name(ENCRYPTION):
            methods = self._read_part(encryption, _Listing).find_values("EncryptionMethod", "Algorithm")
            if not FONT_OBFUSCATIONS.issuperset(methods):
                raise DragomanError("encrypted_document", "The book is protected by DRM. Send a copy that is not.")
        paths = self._read_part(container, _Listing).find_values("rootfile", "full-path")
        if not paths:
            raise DragomanError("damaged_document", f"The book's {CONTAINER} names no package document.")
        for path in [paths[0], *(path for path in paths[1:] if path.lower().endswith(".opf"))]:
            if (name := self._require_name(path)) not in self._parts:
                self._add_rendition(name)
        self._package.store_first("mimetype", MEDIA_TYPE)

    def _add_rendition(self, package_name: str) -> None:
        """Add a package document and the parts that it lists. A book may have several, such as one for each layout."""
        for item in self._add_part(package_name, package_name, _Package).items:
            if parse := _choose_parser(item):
                path = posixpath.join(posixpath.dirname(package_name), item.href.partition("#")[0])
                name = self._require_name(path) if item.is_in_spine else self._find_name(path)
                if name and name not in self._parts:
                    self._add_part(name, name, parse)

    def _find_name(self, path: str) -> str | None:
        """Return the name in the ZIP for a path. Like readers, this forgives the wrong case and a missing escape."""
        paths = [posixpath.normpath(spelling).lstrip("/") for spelling in (unquote(path), path)]
        return next((path for path in paths if path in self._names), self._loose_names.get(_loosen(paths[0])))

    def _require_name(self, path: str) -> str:
        if (name := self._find_name(path)) in (None, "mimetype"):
            raise DragomanError("damaged_document", f"The book lacks its part {quoted(path)}. Save it again.")
        return str(name)


class _Listing(XmlSource):
    """A part that is only consulted, for the values of some attributes."""

    def _find_passages(self) -> None:
        self._root = self._parse_root()

    def find_values(self, element: str, attribute: str) -> list[str]:
        values, stack = [], [self._root]
        while stack:
            node = stack.pop()
            if _local_name(node) == element.lower():
                values.append(self._attributes(node, attribute).get(attribute, "").strip())
            stack += reversed(list(self._children(node)))
        return values


class _Package(Xml):
    """The package document. It sets `items` to the book's parts, those of the spine first and in its order."""

    def _find_passages(self) -> None:
        self._pieces, self._language_spans = [], []
        self._languages: list[Node] = []
        root = self._parse_root()
        sections = {_local_name(node): node for node in self._children(root)}
        if missing := next((name for name in ("metadata", "manifest", "spine") if name not in sections), None):
            raise self._syntax_error(root.start, f"the package has no <{missing}>")
        self._metadata, self._spine = sections["metadata"], sections["spine"]
        self._is_version_3 = self._attributes(root, "version").get("version", "") >= "3"
        self._note_language(root)
        self._read_metadata(self._metadata)
        for reference in self._children(sections["guide"]) if "guide" in sections else ():
            for title in entities.find_attributes(self.source, (reference.start, reference.inner_start), ("title",)):
                pieces = self._cut_at_spaces(list(self._character_data(*title.span, is_flowing=True)))
                self._add_passage(pieces, partial(self._write_attribute, title.quote))
        self.items = self._list_items(sections["manifest"])

    def _read_metadata(self, metadata: Node) -> None:
        for node in self._children(metadata):
            name = _local_name(node)
            if name in ("title", "description"):
                self._read_element(node, is_flowing=True)
                self._end_passage()
            elif name == "language" and node.inner_start < node.inner_end:
                self._languages.append(node)
            elif name == "dc-metadata":  # an older wrapper
                self._read_metadata(node)
            elif KEPT_PROSE.fullmatch(self._attributes(node, "property").get("property", name)):
                text = " ".join(self.source[node.inner_start : node.inner_end].split())
                if is_prose(text):
                    self._report_skipped(node.inner_start, node.inner_end, text)

    def _list_items(self, manifest: Node) -> list[Item]:
        entries = [self._attributes(node, "id", "href", "media-type") for node in self._children(manifest)]
        by_id = {entry.get("id", ""): entry for entry in entries if "href" in entry}
        spine = [self._attributes(node, "idref").get("idref") for node in self._children(self._spine)]
        ordered = [(by_id[key], True) for key in spine if key in by_id] + [(entry, False) for entry in entries]
        return [Item(entry.get("href", ""), entry.get("media-type", "").lower(), is_in) for entry, is_in in ordered]

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        yield from super()._metadata_edits(languages)
        for node in self._languages:  # the first is the book's main language
            if node is self._languages[0] or is_language(self.source[node.inner_start : node.inner_end], languages[0]):
                yield Edit(node.inner_start, node.inner_end, languages.target)
        if not self._languages and self._metadata.inner_end < self._metadata.end:
            element = f'<dc:language xmlns:dc="{DUBLIN_CORE}">{languages.target}</dc:language>'
            yield Edit(self._metadata.inner_end, self._metadata.inner_end + 1, f"{element}<")
        if (direction := direction_of(languages.target)) != direction_of(languages.source):
            start, name_end = self._spine.start, self._spine.start + len(f"<{self._spine.name}")
            if old := next(
                entities.find_attributes(self.source, (start, self._spine.inner_start), (PROGRESSION,)), None
            ):
                yield Edit(*old.span, direction)
            elif self._is_version_3 and direction == "rtl":
                yield Edit(start, name_end, f'<{self._spine.name} {PROGRESSION}="rtl"')

    def _write_attribute(self, quote: str, passage: Passage, translation: MarkedText) -> Spelling:
        return write_xml(translation, self._spellings(passage), self._markup_of, quote)


def _choose_parser(item: Item) -> Parser | None:
    if item.media_type in CHAPTER_TYPES or (item.media_type == SVG_TYPE and item.is_in_spine):
        return Xhtml  # which warns of the text of a drawing
    if item.media_type == NCX_TYPE:
        return lambda source, options: Xml(source, replace(options, ignore_tags=NOT_PROSE_IN_NCX))
    return Xml if item.media_type == DTBOOK_TYPE else None


def _local_name(node: Node) -> str:
    return local_name(node).lower()


def _loosen(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
