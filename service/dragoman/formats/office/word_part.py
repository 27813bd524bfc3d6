"""The base class of the parts in WordprocessingML, the XML of a Word document."""

import re
from collections.abc import Iterator
from functools import partial

from dragoman.formats.base import Languages, Translations
from dragoman.formats.markup.entities import find_attributes
from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.part import OfficePart
from dragoman.formats.office.proofing import REST_OF_SHORT_TAG, replace_tags, retarget_word_tag

NAMESPACES = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
)


class WordXml(OfficePart):
    """A part in Word's namespace. As it is written, each mark of the source language becomes one of the target."""

    NAME = "WordprocessingML"

    def write_in_chunks(self, translations: Translations, languages: Languages) -> Iterator[str]:
        tags = re.compile(f"<{re.escape(self._prefix)}lang{REST_OF_SHORT_TAG}")
        retarget = partial(retarget_word_tag, languages=languages, prefix=self._prefix)
        return replace_tags(super().write_in_chunks(translations, languages), tags, retarget)

    def _parse_root(self) -> Node:
        """Check the source, note the prefix of Word's namespace, and return the root element."""
        root = super()._parse_root()
        attributes = find_attributes(self.source, (root.start, root.inner_start))
        namespace = next((attribute for attribute in attributes if attribute.value in NAMESPACES), None)
        if namespace is None:
            raise self._syntax_error(root.start, f"<{root.name[:60]}> is not in Word's namespace")
        prefix = namespace.name.partition(":")[2]
        self._prefix = prefix and f"{prefix}:"
        return root

    def _attribute(self, node: Node | None, local_name: str) -> str | None:
        name = self._prefix + local_name
        return self._attributes(node, name).get(name) if node else None

    def _word_name(self, node: Node) -> str:
        """Return an element's local name, or "" if it is in another namespace."""
        return node.name.removeprefix(self._prefix) if node.name.startswith(self._prefix) else ""

    def _is_on(self, setting: Node | None) -> bool:
        return setting is not None and self._attribute(setting, "val") not in ("0", "false", "off", "baseline")
