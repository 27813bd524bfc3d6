"""The base class of the XML parts of an OpenDocument file."""

import re

from dragoman.formats.markup.entities import find_attributes
from dragoman.formats.markup.xml_tree import Node
from dragoman.formats.office.part import escape_text
from dragoman.formats.spreadsheet.part import SheetPart, parse_count, scan

# A namespace, with the prefix by which the standard calls it.
NAMESPACE = re.compile(
    r"urn:(?:oasis:names:tc:opendocument|org:documentfoundation:names:experimental:\w++):xmlns:([\w-]++):1\.0"
)
PREFIXES = {"drawing": "draw", "xsl-fo-compatible": "fo", "svg-compatible": "svg", "datastyle": "number"}
OTHER_NAMESPACES = {"http://purl.org/dc/elements/1.1/": "dc", "http://www.w3.org/1999/xlink": "xlink"}
PLAIN_ATTRIBUTES = r'(?: (?:table:style-name|office:(?!value-type)[a-z-]++|calcext:[a-z-]++)="[^"<]*+")*+'
NUMBER_CELL = (
    rf'<table:table-cell{PLAIN_ATTRIBUTES} office:value-type="(?:float|percentage|currency|date|time)"'
    rf"{PLAIN_ATTRIBUTES}(?:/>|><text:p>[^<]*+</text:p></table:table-cell>)"
)
SPACE_COUNT = re.compile(r""":c\s*+=\s*+["']([0-9]++)""")
SPECIAL_SPACE = re.compile(r"\t|\n|(?:\A|(?<=[ \n])) ++")
MAX_SPACES = 100  # that one element is read as


class OdfSource(SheetPart):
    """One part. Its names are given with their usual prefixes, whichever ones the file uses."""

    NAME = "OpenDocument XML"
    NUMBER_RUN = f"{NUMBER_CELL}(?:{NUMBER_CELL})*+"

    def _parse_root(self) -> Node:
        root = super()._parse_root()
        self._usual_prefixes: dict[str, str] = {}
        for name, value, _, _ in find_attributes(self.source, (root.start, root.inner_start)):
            if name.partition(":")[0] == "xmlns":
                match = NAMESPACE.fullmatch(value)
                if usual := PREFIXES.get(match[1], match[1]) if match else OTHER_NAMESPACES.get(value):
                    self._usual_prefixes[name.partition(":")[2]] = usual
        self._own_prefixes = {usual: own for own, usual in self._usual_prefixes.items()}
        self._is_usual = all(own == usual for own, usual in self._usual_prefixes.items())
        if "office" not in self._own_prefixes:
            raise self._syntax_error(root.start, f"<{root.name[:60]}> is not in OpenDocument's namespace")
        return root

    def _name(self, node: Node) -> str:
        return node.name if self._is_usual else _rename(node.name, self._usual_prefixes)

    def _spell(self, name: str) -> str:
        """Return a name with the prefix that this file has for it."""
        return name if self._is_usual else _rename(name, self._own_prefixes)

    def _get_all(self, node: Node, *names: str) -> dict[str, str]:
        """Return those of these attributes that a node has, or all if none is named."""
        if self._is_usual:
            return self._attributes(node, *names)
        attributes = self._attributes(node, *map(self._spell, names))
        return {_rename(name, self._usual_prefixes): value for name, value in attributes.items()}

    def _get(self, node: Node, name: str) -> str:
        return self._get_all(node, name).get(name, "")

    def _spell_text(self, text: str) -> str:
        """Write text for a paragraph, in which tabs, line breaks and further spaces are elements."""

        def spell(space: re.Match[str]) -> str:
            if space[0] in "\t\n":
                return f"<{self._spell('text:tab' if space[0] == chr(9) else 'text:line-break')}/>"
            return f"<{self._spell('text:s')}/>" * len(space[0])

        return SPECIAL_SPACE.sub(spell, escape_text(text))


def read_paragraphs(markup: str) -> str:
    """Return the text of the XML of some paragraphs, with a line for each. As in Calc, all white space counts."""
    parts, depth = [], 0
    for name, text in scan(markup):
        if name in ("p", "h", "/p", "/h"):
            depth += -1 if name.startswith("/") else 1
            parts.append("\n" if name.startswith("/") else "")
        elif name == "s":
            parts.append(" " * min(MAX_SPACES, parse_count(count[1]) if (count := SPACE_COUNT.search(text)) else 1))
        elif name in ("tab", "line-break"):
            parts.append("\t" if name == "tab" else "\n")
        elif depth and not name:
            parts.append(text)
    return "".join(parts).removesuffix("\n")


def _rename(name: str, prefixes: dict[str, str]) -> str:
    prefix, _, local = name.rpartition(":")
    prefix = prefixes.get(prefix, prefix) if not name.startswith("#") else ""
    return f"{prefix}:{local}" if prefix else local
