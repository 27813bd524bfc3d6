"""Android's string resources."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from dragoman.formats.base import Translations
from dragoman.formats.markup.xml_tree import Node, local_name
from dragoman.formats.messages import backslashes
from dragoman.formats.messages.dialects import LIKELY_PRINTF, Dialect, choose_mobile_dialect
from dragoman.formats.messages.inline_codes import InlineCodes
from dragoman.formats.messages.message_file import FileMessage
from dragoman.formats.messages.plurals import CATEGORIES, PluralForm, list_plural_forms
from dragoman.formats.messages.xml_messages import XmlMessageFile
from dragoman.formats.passage import Role, is_prose
from dragoman.text.edits import Edit, Span

SPACES = " \t\r\n"
# An escape, a quote, or white space. Outside quotes, a run of white space counts as one space.
SYNTAX = re.compile(rf'(?:\\u[0-9a-fA-F]{{4}})++|\\(?s:.)|"|[{SPACES}]{{2,}}+|[\t\r\n]')
QUOTED = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
COLLAPSING_SPACE = re.compile(r"<(?!!\[)[^<>]*+>|(\A |(?<= ) | \Z)")  # the first branch passes over a tag
# A start tag of HTML with attributes is copied as it is, since its quotes may or may not be escaped.
TAG_IN_CDATA = re.compile(r"<([A-Za-z]\w{0,20}+)\s[^<>=]{0,99}+=[^<>]{0,999}+>")
ESCAPED_TAG = re.compile(r"&lt;([A-Za-z]\w{0,20}+)\s[^>&=]{0,99}+=(?:(?!&[lg]t;)[^>]){0,999}+(?:&gt;|>)")
HAS_NO_PROSE = ("color", "dimen", "drawable", "style", "attr", "declare-styleable", "integer-array", "bool", "integer")


class _String(NamedTuple):
    """The content of a string or an item, with the span that a translation replaces."""

    span: Span
    text: str
    codes: InlineCodes
    is_quoted: bool


class _PluralItem(NamedTuple):
    category: str
    source: Node
    string: _String
    message: FileMessage | None  # None for a reference to another resource


class Android(XmlMessageFile):
    """A strings.xml. Its plurals get the quantities of the target language."""

    def _choose_dialect(self, text: str) -> Dialect:
        return choose_mobile_dialect(text)

    def _find_passages(self) -> None:
        self._plurals: list[tuple[dict[str, Node], list[_PluralItem]]] = []
        root = self._parse_root()
        if root.name != "resources":
            raise self._syntax_error(root.start, "Android's strings stand in <resources>. Use the format xml")
        for node in self._elements(root):
            attributes = self._attributes(node, "translatable", "translate", "type", "name")
            kind = attributes.get("type") if node.name == "item" else node.name
            if "false" in (attributes.get("translatable"), attributes.get("translate")) or self._is_ignored(node):
                continue
            if kind == "plurals":
                self._add_plurals(node)
            elif kind == "string":  # one with a name such as pref_theme_key holds an id
                self._add_string(node, "key" if "key" in attributes.get("name", "").split("_") else "")
            elif kind in ("string-array", "array"):  # one with a name such as theme_values holds ids
                for item in self._elements(node, "item"):
                    self._add_string(item, attributes.get("name", ""))
            elif kind not in HAS_NO_PROSE and is_prose(re.sub("<[^>]*+>", " ", self.source[node.start : node.end])):
                self._report_skipped(node.inner_start, node.inner_end)

    def _add_string(self, node: Node, key: str = "") -> None:
        string = self._read_string(node)
        if not self._is_reference(string) and self._attributes(node, "translatable").get("translatable") != "false":
            self._add_value(string.span, key, string.text, partial(self._write_string, string), string.codes)

    def _add_plurals(self, node: Node) -> None:
        nodes = {self._attributes(item, "quantity").get("quantity", ""): item for item in self._elements(node, "item")}
        if "other" not in nodes or not nodes.keys() <= set(CATEGORIES):
            for item in self._elements(node, "item"):
                self._add_string(item)
            return
        strings, items = {category: self._read_string(item) for category, item in nodes.items()}, []
        for form in list_plural_forms(self.options.target):
            # "One song" is wrong for a form that also holds 21, as in Russian, or 0, as in French.
            lacks_count = form.sample == 1 and len(form.counts) > 1 and _leaves_out_count(strings)
            if lacks_count and form.counts[-1] > 1:
                form, lacks_count = form.without([1]), False
            items.append(self._add_plural_item(form, nodes, strings))
            if lacks_count and (message := items[-1].message):
                self._warn_of_plural_forms(message)
        self._plurals.append((nodes, items))

    def _add_plural_item(self, form: PluralForm, nodes: dict[str, Node], strings: dict[str, _String]) -> _PluralItem:
        source = form.choose_source(nodes)
        (span, text, codes, _), message = strings[source], None
        if not self._is_reference(strings[source]):
            message = self._add_message(span[0], text, self._choose_dialect(text), codes, form.sample)
        return _PluralItem(form.category, nodes[source], strings[source], message)

    def _is_reference(self, string: _String) -> bool:
        return not string.is_quoted and self.source.startswith(("@", "?"), *string.span)

    def _describe_element(self, node: Node) -> tuple[Role, str] | None:
        content = self.source[node.inner_start : node.inner_end]
        if local_name(node) == "g":  # xliff:g, which marks what must not be translated
            return Role.OBJECT, placeholder[0] if (placeholder := re.search(LIKELY_PRINTF, content)) else ""
        return None if content else (Role.BREAK if node.name == "br" else Role.FIGURE, "")

    def _read_string(self, node: Node) -> _String:
        content = self.source[node.inner_start : node.inner_end]
        start = node.inner_end - len(content.lstrip(SPACES))
        end = max(start, node.inner_start + len(content.rstrip(SPACES)))
        if (end - start - len(self.source[start:end].rstrip("\\"))) % 2:  # its last space is escaped
            end = min(end + 1, node.inner_end)
        is_quoted = is_in_quotes = QUOTED.fullmatch(self.source, start, end) is not None
        span, codes = (start + 1, end - 1) if is_quoted else (start, end), InlineCodes()

        def read_syntax(match: re.Match[str]) -> str:
            nonlocal is_in_quotes
            if match[0] == '"':
                is_in_quotes = not is_in_quotes
                return ""
            if match[0].startswith("\\"):
                return codes.add_text(backslashes.unescape(match[0]))
            return match[0].replace("\r\n", "\n") if is_in_quotes else " "

        def read_text(span: Span, is_in_cdata: bool) -> str:
            parts, (done, end) = [], span
            for tag in (TAG_IN_CDATA if is_in_cdata else ESCAPED_TAG).finditer(self.source, done, end):
                parts.append(SYNTAX.sub(read_syntax, self._read_characters((done, tag.start()), is_in_cdata, codes)))
                parts.append(codes.add(Role.OPEN, tag[0], tag[1]))
                done = tag.end()
            return "".join([*parts, SYNTAX.sub(read_syntax, self._read_characters((done, end), is_in_cdata, codes))])

        text = "".join(self._read_content(Node("", span[0], *span, span[1]), codes, read_text))
        return _String(span, text, codes, is_quoted)

    def _write_string(self, string: _String, text: str) -> str:
        written = self._write_content(string.span, text, string.codes, partial(backslashes.escape, special="'\""))
        if string.is_quoted:
            return written
        written = COLLAPSING_SPACE.sub(lambda match: "\\u0020" if match[1] else match[0], written)
        return "\\" + written if written.startswith(("@", "?")) else written

    def _message_edits(self, translations: Translations) -> Iterator[Edit]:
        yield from super()._message_edits(translations)
        for nodes, items in self._plurals:
            written = {item.category: self._write_plural_item(item, translations) for item in items}
            for category, node in nodes.items():
                space = self._space_before(node)
                # A new quantity goes before the next that the source has. The last of all is always `other`.
                new = [name for name in written if name not in nodes and _find_next(name, nodes) == category]
                text = "".join(space + written[name] for name in [*new, category] if name in written)
                yield Edit(node.start - len(space), node.end, text)

    def _write_plural_item(self, item: _PluralItem, translations: Translations) -> str:
        edits = list(self._set_attributes(item.source, {"quantity": item.category}))
        if item.message and (text := self._write_message(item.message, translations)) != item.string.text:
            edits.append(Edit(*item.string.span, self._write_string(item.string, text)))
        return self._edit_element(item.source, edits)


def _find_next(category: str, categories: dict[str, Node]) -> str:
    return next(name for name in CATEGORIES[CATEGORIES.index(category) :] if name in categories)


def _leaves_out_count(strings: dict[str, _String]) -> bool:
    """Say whether the string for one lacks the placeholder that the string for other counts has."""

    def count_placeholders(string: _String) -> int:
        return len(re.findall(LIKELY_PRINTF, " ".join([string.text, *(code.name for code in string.codes.values())])))

    return "one" in strings and count_placeholders(strings["one"]) < count_placeholders(strings["other"])
