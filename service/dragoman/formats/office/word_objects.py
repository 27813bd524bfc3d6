"""The text of a Word document that is not in runs: alt text, tooltips, WordArt and the data of form controls."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.word_part import WordXml
from dragoman.formats.passage import has_letter, is_prose
from dragoman.text.edits import START, Span

# The elements with attributes to translate. Each has the name of its place, and those attributes.
ATTRIBUTES = {
    "docPr": ("alt text", "title", "descr"),
    "cNvPr": ("alt text", "title", "descr"),
    "shape": ("alt text", "alt"),
    "tblCaption": ("alt text", "w:val"),
    "tblDescription": ("alt text", "w:val"),
    "hyperlink": ("tooltip", "w:tooltip"),
}
LISTS = ("dropDownList", "comboBox", "ddList")  # macros and other programs may rely on the words of their items
TRANSLATED_PROPERTY = re.compile(r"/(?:\w+:)?coreProperties(?:\[1])?/(?:\w+:)?(?:title|subject|description)\b")


class WordObjects(WordXml):
    """Reads the pictures, shapes and controls of a part. A subclass finds the paragraphs."""

    def _add_objects(self) -> None:
        """Add the text that is in attributes, and warn of what cannot be translated."""
        for name, node in self._find_local(*ATTRIBUTES, *LISTS, "OLEObject", "textpath", "txSp"):
            if name in ATTRIBUTES:
                place, *attributes = ATTRIBUTES[name]
                self._add_attributes(node, place, *(key.replace("w:", self._prefix) for key in attributes))
            elif name == "OLEObject":
                self._skip_embedded(node)
            elif name in LISTS:
                self._skip_words(", ".join(filter(None, map(self._item_text, self._children(node)))), "drop-down list")
            elif name == "textpath":
                self._skip_words(self._attributes(node, "string").get("string", ""), "WordArt")
            else:  # a shape in a picture that was pasted from another program
                self._skip_words(self._preview(node), "drawing")

    def _item_text(self, item: Node) -> str | None:
        if self._word_name(item) == "listEntry":
            return self._attribute(item, "val")
        return self._attribute(item, "displayText") or self._attribute(item, "value")

    def _skip_words(self, text: str, place: str) -> None:
        if has_letter(text):
            self._skip(text, place)

    def _skip_bound_controls(self) -> None:
        """Find the controls that Word fills in on opening from untranslated data, and warn of their prose."""
        self._bound_controls: list[Span] = []
        for content in self._find_bound_contents():
            if not self._is_bound(content):
                self._bound_controls.append((content.start, content.end))
                if is_prose(text := self._preview(content)):
                    self._skip(text, "form control")

    def _find_bound_contents(self) -> Iterator[Node]:
        for _, control in self._find_local("sdt") if "dataBinding" in self.source else ():
            properties, content = self._child(control, "sdtPr"), self._child(control, "sdtContent")
            path = self._attribute(self._child(properties, "dataBinding"), "xpath")
            shows_data = not (self._child(properties, "showingPlcHdr") or self._child(properties, "repeatingSection"))
            if content and path and shows_data and not TRANSLATED_PROPERTY.match(path):
                yield content

    def _is_bound(self, node: Node) -> bool:
        index = bisect_right(self._bound_controls, node.start, key=START)
        return index > 0 and node.start < self._bound_controls[index - 1][1]
