"""The format that a file name stands for, and the name of its translation."""

import pytest

from dragoman.formats.names import format_of, translated_name


@pytest.mark.parametrize(
    ("name", "format", "expected"),
    [
        ("Letter.DOCX", "docx", "Letter.de.DOCX"),
        ("a.b.pot", "po", "a.b.de.po"),
        ("../..\\x/a\r\n\u202eb.htm", "html", "a___b.de.htm"),
        ("é" * 300 + ".md", "markdown", "é" * 100 + ".de.md"),
        ("README", None, "README.de.txt"),
        ("", None, "document.de.txt"),
    ],
)
def test_names(name, format, expected):
    assert (format_of(name), translated_name(name, format or "text", "de")) == (format, expected)
