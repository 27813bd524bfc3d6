"""Word documents. A DOCX file is a ZIP of XML parts: those with text are translated, and the others are copied."""

import posixpath
import re
from functools import partial

from dragoman.formats.office.package import OfficeDocument
from dragoman.formats.office.word_styles import Settings, Styles, StyleSheet
from dragoman.formats.office.wordml import WordPart

OTHER_TEXT_TYPE = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes|comments|document\.glossary)\+xml$")
STYLES_TYPE = re.compile(r"wordprocessingml\.styles\+xml$")
SETTINGS_TYPE = re.compile(r"wordprocessingml\.settings\+xml$")


class Docx(OfficeDocument):
    """A Word document. Its passages are those of the body, then of the headers, footers, notes and comments."""

    NAME, PROGRAM = "DOCX", "Word"

    def _find_text_parts(self) -> None:
        # Building blocks, such as the placeholders of controls, have their own styles and settings.
        sheets = {name: self._add_part(name, "styles", Styles).sheet for name, _ in self._find_by_type(STYLES_TYPE)}
        for name, _ in self._find_by_type(SETTINGS_TYPE):
            self._add_part(name, "settings", Settings)
        usual_sheet = next((sheets[name] for name in self._related(self._main_part, "styles") if name in sheets), None)
        parse = partial(WordPart, sheet=usual_sheet or next(iter(sheets.values()), StyleSheet()))
        others = {name: match[1] for name, match in self._find_by_type(OTHER_TEXT_TYPE)}
        for name, kind in ({self._main_part: "body"} | others).items():
            label = "building blocks" if kind == "document.glossary" else kind
            self._add_part(name, label, parse)
            self._add_charts_with_data(name, label)
            for chunk in self._related(name, "aFChunk"):  # a file in another format, which Word imports on opening
                self._report_skipped(f"{label}, inserted file", posixpath.basename(chunk))
        self._add_properties()
