"""Encodings, and the names of files."""

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.encoding import decode
from dragoman.formats.names import format_of, translated_name


@pytest.mark.parametrize(
    ("text", "encoding", "is_guess"),
    [
        ("naïve £5", "cp1252", False),
        ("It’s “nice” – really… It’s 20°C, and a café costs 5 €.", "cp1252", False),
        ("这是一个很大的房子，我们住在里面。", "gbk", True),
        ("Это очень большой дом, и мы в нём живём.", "cp1251", True),
        ("It’s £10, or ½ of £20. " * 9, "cp1252", False),
        ("", "utf-8", False),
    ],
)
def test_an_undeclared_encoding(text, encoding, is_guess):
    decoded = decode(text.encode(encoding))
    assert (decoded.text, decoded.encode(text), decoded.is_guess) == (text, text.encode(), is_guess)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("Größe\r\nändern ".encode() + b"\xff", "Line 2 is not UTF-8"),
        ("a\nb".encode("utf-16") + b"\x00\xd8", "Line 2 is not UTF-16"),
        (b"%PDF-1.7", "a PDF"),
        (b"A long enough first line\n\x00\x01", "Line 2 has the control character U.0000"),
    ],
)
def test_what_is_not_text_is_refused(data, message):
    with pytest.raises(DragomanError, match=message):
        decode(data)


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
