"""gettext catalogues and templates. Empty entries are filled and marked fuzzy, so a program shows none unreviewed."""

import gettext
import re
from collections.abc import Iterator
from itertools import groupby

from babel import Locale, UnknownLocaleError
from babel.messages.plurals import get_plural

from dragoman.formats.base import Languages, Translations
from dragoman.formats.markup.entities import is_language
from dragoman.formats.messages.message import Message
from dragoman.formats.messages.po_syntax import Entry, Field, PoSource
from dragoman.formats.passage import Passage, Role, Written
from dragoman.text.edits import Edit, Edited, Span

PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;\n]{1,500})")
DECLARED_CHARSET = re.compile(r'"Content-Type:[^"\n]{0,100}?charset=([\w.:-]+)')
LOCALES = {"zh": "zh_CN", "zh-Hant": "zh_TW", "sr-Latn": "sr@latin"}


class Po(PoSource):
    def _read(self) -> None:
        self._all = list(self._entries())
        self._header = next((entry for entry in self._all if entry.is_header), None)
        self._empty = [entry for entry in self._all if entry.is_empty and entry.fields["msgid"].text]
        self._messages: dict[int, tuple[Message, Passage | None]] = {}  # by where the field starts
        self._homes: dict[Passage, int] = {}
        for entry in self._empty:
            for each in filter(None, map(entry.fields.get, ("msgid", "msgid_plural"))):
                message = Message(
                    each.text, entry.flags, is_singular=entry.fields.get("msgid_plural", each) is not each
                )
                self._check_depth(sum(piece.role is Role.OPEN for piece in message.pieces), each.start)
                passage = self._add_passage(message.pieces, lambda passage, written: "")
                self._messages[each.start] = message, passage
                self._homes |= {passage: each.start} if passage else {}

    @property
    def passages(self) -> list[Passage]:
        return list(self._homes)

    def location(self, passage: Passage, span: Span) -> str:
        return f"line {self.line(self._homes[passage])}"

    def write(self, translations: Translations, languages: Languages) -> str:
        """A translation goes beside its passage, and not in its place."""
        fields = self._header_fields(languages[1])
        singular = _singular_form(fields["Plural-Forms"])
        count = int(fields["Plural-Forms"].partition("=")[2].strip()[0])
        edits = list(self._header_edits(fields))
        for entry in self._empty:
            one = self._translation(entry.fields["msgid"], translations)
            lines = [f"msgstr {one}"]
            if "msgid_plural" in entry.fields:
                many = self._translation(entry.fields["msgid_plural"], translations)
                lines = [f"msgstr[{form}] {one if form == singular else many}" for form in range(count)]
            edits += self._fuzzy_edit(entry)
            edits.append(Edit(entry.translations[0].start, entry.translations[-1].end, self.line_end.join(lines)))
        return Edited(self.source, sorted(edits, key=lambda edit: edit[:2])).text

    def _translation(self, field: Field, translations: Translations) -> str:
        message, passage = self._messages[field.start]
        written: Written | None = translations.get(passage) if passage else None
        text = message.write(written) if written else message.text
        if message.is_reordered:
            self.warnings.append(("placeholders_reordered", passage))
        return self._strings(text)

    def _fuzzy_edit(self, entry: Entry) -> list[Edit]:
        if "fuzzy" in entry.flags:
            return []
        if entry.flag_lines:  # gettext reads only the last such line
            at = entry.flag_lines[-1][0] + len("#,")
            return [Edit(at, at, " fuzzy,")]
        at = entry.comments_end or 0
        return [Edit(at, at, f"#, fuzzy{self.line_end}")]

    def _header_fields(self, language: str) -> dict[str, str]:
        """What the header must say. The translations that are there were made for the plural forms that it has."""
        text = self._header.translations[0].text if self._header else ""
        said = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in text.split("\n"))}
        translated = [entry for entry in self._all if not (entry.is_empty or entry.is_header)]
        fields = {
            "Language": LOCALES.get(language, language.replace("-", "_")),
            "Plural-Forms": _plural_forms(language),
        }
        is_same = is_language(said.get("Language", "").replace("@latin", "-Latn").partition("@")[0], language)
        if is_same:
            fields["Language"] = said["Language"]
        elif translated and said.get("Language"):
            self.warnings.append(("other_language", None))
        forms = max((len(entry.translations) for entry in translated if "msgid_plural" in entry.fields), default=0)
        is_bound = 0 < forms < 10 and not fields["Plural-Forms"].startswith(f"nplurals={forms}")
        if (own := PLURAL_FORMS.match(said.get("Plural-Forms", ""))) and _is_formula(own[2]) and (is_same or is_bound):
            fields["Plural-Forms"] = said["Plural-Forms"]
        elif is_bound:
            fields["Plural-Forms"] = f"nplurals={forms}; plural={'(n != 1)' if forms > 1 else 0};"
        if self.charset or "Content-Type" not in said:
            fields["Content-Type"] = f"text/plain; charset={self.charset or 'UTF-8'}"
        for name, value in {"MIME-Version": "1.0", "Content-Transfer-Encoding": "8bit"}.items():
            fields |= {} if self._header else {name: value}
        return fields

    def _header_edits(self, fields: dict[str, str]) -> Iterator[Edit]:
        lines, end = {name: f"{name}: {value}\n" for name, value in fields.items()}, self.line_end
        if self._header is None:
            yield Edit(0, 0, f'msgid ""{end}msgstr {self._strings("".join(lines.values()))}{end}{end}')
            return
        header, text = self._header.translations[0], ""
        strings = [each for each in header.strings if each[1]]
        # A field may be wrapped over several strings, and a string may hold several fields.
        numbers = iter(_line_numbers([said for _, said in strings]))
        for _, group in groupby(strings, key=lambda _: next(numbers)):
            spans, texts = zip(*group, strict=True)
            old = "".join(texts)
            text = "".join(lines.pop(line.partition(":")[0].strip(), line) for line in re.findall(r".*\n|.+", old))
            if text != old:
                yield Edit(spans[0][0], spans[-1][1], self._strings(text).removeprefix(f'""{end}'))
        if lines:
            added = "\n" * (not text.endswith("\n") and bool(text)) + "".join(lines.values())
            yield Edit(header.end, header.end, end + self._strings(added).removeprefix(f'""{end}'))


def _line_numbers(strings: list[str]) -> Iterator[int]:
    number = 0
    for string in strings:
        yield number
        number += string.endswith("\n")


def _plural_forms(language: str) -> str:
    try:
        return get_plural(Locale.parse(language.partition("-")[0])).plural_forms
    except (UnknownLocaleError, ValueError):
        return get_plural("en").plural_forms


def _is_formula(formula: str) -> bool:
    try:
        gettext.c2py(formula)(1)
    except (ValueError, ArithmeticError):
        return False
    return True


def _singular_form(plural_forms: str) -> int | None:
    """The form for one thing, unless it is the only form."""
    forms = PLURAL_FORMS.match(plural_forms)
    return gettext.c2py(forms[2])(1) if forms and forms[1] != "1" else None
