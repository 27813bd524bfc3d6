"""The format that a file name stands for, and the name of its translation."""

from importlib.resources import files

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.names import format_of, list_extensions, media_type_of, require_format, translated_name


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("content", "format"),
    [
        ('<?xml version="1.0"?>\n<!-- <a> --><resources xmlns:a="b">\n<!-- c --><string name="a">', "android"),
        ('<!DOCTYPE resources [<!ENTITY a "b">]><resources><plurals>', "android"),
        ('<x:xliff version="2.0">', "xliff"),
        ("<resources><resource>", "xml"),
        ("<a><resources><string>", "xml"),
    ],
)
def test_the_root_of_xml_tells_its_dialect(content, format, encoding):
    assert format_of("a.XML", content.encode(encoding)) == format


def test_a_refusal_says_what_to_convert_to():
    with pytest.raises(DragomanError, match="Convert it to DOCX"):
        require_format("a.PDF")


def test_each_kind_of_opendocument_has_its_own_media_type():
    assert media_type_of("a.ods", "odf") == "application/vnd.oasis.opendocument.spreadsheet"


def test_the_page_offers_every_extension():
    accepted = ",".join(f".{extension}" for extension in list_extensions())
    assert f'accept="{accepted}"' in files("dragoman").joinpath("web/index.html").read_text()
