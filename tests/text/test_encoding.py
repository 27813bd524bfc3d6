"""Decoding files: by the library function, as uploaded documents, and as the commands read them."""

import random

import pytest

from dragoman.errors import DragomanError
from dragoman.files import decode_file, read_text
from dragoman.formats.markup.xml_tree import DECLARED_ENCODING
from dragoman.text.encoding import DecodeError, decode
from dragoman.translation.glossary_files import read_glossary
from tests.support.documents import docx, open_document, passage_texts, run, unzipped, zipped


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["Yes.\r\n", "A café.", "你好，世界。\n"])
def test_unicode_is_saved_in_the_same_encoding_with_the_same_mark(encoding, mark, text):
    decoded = decode((mark + text).encode(encoding))
    assert (decoded.text, decoded.guessed_encoding) == (text, None)
    assert decoded.encode("Tür") == (mark + "Tür").encode(encoding)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "é",
        "\x1b[1mcafé\x1b[0m",
        "An old DOS file. " * 9 + "\x1a",
        "Page one\x0cpage two\x7f",
        "a +AOk- b ~{<:Ky~}",
        "<meta charset=shift_jis>C:\\Users ~",
        "<meta charset=windows-1251>café",
        "No accent for a long time. " * 20_000 + "café",
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_valid_utf_8_is_read_as_utf_8(text):
    decoded = decode(text.encode())
    assert (decoded.text, decoded.encode(text), decoded.guessed_encoding) == (text, text.encode(), None)


def test_random_utf_8_with_an_accent_is_read_as_utf_8():
    scraps = [*"ab \n\\~+-{}éß你Я😀’\x85\x1a\x0c\x7f", "\x1b[0m", "\x1b$B", "<meta charset=big5>", "# coding: cp1251\n"]
    for seed in range(300):
        rng = random.Random(seed)
        text = "".join(rng.choices(scraps, k=rng.randint(0, 8))) + "é"
        decoded = decode(text.encode())
        assert (decoded.text, decoded.guessed_encoding) == (text, None)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("naïve £5", "Windows-1252"),
        ("It’s “nice” – really… It’s 20°C, and a café costs 5 €.", "Windows-1252"),
        ("It’s £10, or ½ of £20. " * 9, "Windows-1252"),
        ("No accent for a long time. " * 20_000 + "A café.", "Windows-1252"),
        ("Zażółć gęślą jaźń, proszę pana.", "Windows-1250"),
        ("Zażółć gęślą jaźń, proszę pana.", "ISO-8859-2"),
        ("Это очень большой дом, и мы в нём живём.", "Windows-1251"),
        ("Это очень большой дом, и мы в нём живём.", "KOI8-R"),
        ("这是一个很大的房子，我们住在里面。", "GB18030"),
        ("這是一個很大的房子，我們住在裡面。", "Big5"),
        ("これは大きな家です。", "CP932"),
        ("이것은 큰 집입니다.", "CP949"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_another_encoding_is_guessed_and_named_and_saved_as_utf_8(text, encoding):
    decoded = decode(text.encode(encoding))
    assert (decoded.text, decoded.encode(text), decoded.guessed_encoding) == (text, text.encode(), encoding)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_utf_8_with_a_damaged_byte_is_never_read_silently(mark):
    assert decode(f"{mark}Größe ändern ".encode() + b"\xff now").guessed_encoding


@pytest.mark.parametrize(
    ("declared", "saved_as", "text", "guessed"),
    [
        ("iso-8859-15", "iso-8859-15", "5 €", None),  # chardet is not offered this one
        ("iso-8859-1", "cp1252", "It’s", None),
        ("koi8-r", "utf-8", "дом", None),
        ("cp037", "ascii", "plain", None),
        ("utf-8", "cp1252", "a café au lait", "Windows-1252"),
        ("zlib", "cp1252", "a café au lait", "Windows-1252"),
        ("unicode_escape", "cp1252", "a café au lait", "Windows-1252"),
    ],
)
def test_a_declaration_counts_if_it_is_usable_and_the_bytes_are_not_unicode(declared, saved_as, text, guessed):
    xml = f"<?xml version='1.0' encoding='{declared}'?><p>{text}</p>"
    decoded = decode(xml.encode(saved_as), DECLARED_ENCODING)
    assert (decoded.text, decoded.guessed_encoding) == (xml, guessed)


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        ("Größe\r\nä".encode()[:-1], "damaged_document", "Line 2 is not UTF-8 text"),
        ("a\nb".encode("utf-16") + b"\x00\xd8", "damaged_document", "Line 2 is not UTF-16 text"),
        ("Hello\nworld".encode("utf-16") + b"\x00\xd8a\x00", "damaged_document", "damaged UTF-16"),
        (b"<?xml version='1.0' encoding='latin1'?>\n<p>\x81</p>", "damaged_document", "Line 2 is not CP1252 text"),
        (b"%PDF-1.7", "unsupported_format", "a PDF"),
        (zipped({"a.txt": "Yes."}), "unsupported_format", "a ZIP file"),
        (b"{\\rtf1 Yes.}", "unsupported_format", "an RTF file"),
        (bytes(range(256)), "damaged_document", "not UTF-8 text"),
        (bytes(range(128)), "unsupported_format", "control character U.0000"),
        ("A café.\n\x01".encode(), "unsupported_format", "Line 2 has the control character U.0001"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_text_is_refused(content, code, message):
    with pytest.raises(DecodeError, match=message) as refusal:
        decode(content, DECLARED_ENCODING)
    assert refusal.value.code == code


def test_a_catalogue_declares_its_encoding():
    catalogue = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=ISO-8859-15\\n"\n\nmsgid "Pay 5 €"\nmsgstr ""\n'
    content = catalogue.encode("iso-8859-15")
    assert (passage_texts(content, "po"), open_document(content, "po")[0].guessed_encoding) == (["Pay 5 €"], None)


def test_a_guess_in_a_word_document_is_reported():
    parts = unzipped(docx(f"<w:p>{run('A café au lait.')}</w:p>"))
    parts["word/document.xml"] = parts["word/document.xml"].decode().encode("cp1252")
    assert open_document(zipped(parts), "docx")[0].guessed_encoding == "Windows-1252"


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (read_text, "door\tTür\n"),
        (read_glossary, {"door": "Tür"}),
        (lambda path: decode_file(path.read_bytes(), path).text, "door\tTür\n"),
    ],
)
def test_the_commands_log_a_guess(tmp_path, caplog, read, expected):
    path = tmp_path / "a.tsv"
    path.write_bytes("door\tTür\n".encode("utf-16"))
    assert (read(path), caplog.messages) == (expected, [])
    path.write_bytes("door\tTür\n".encode("cp1252"))
    assert read(path) == expected
    [message] = caplog.messages
    assert all(phrase in message for phrase in (str(path), "Windows-1252", "encoding_guessed"))


def test_a_corpus_may_hold_stray_control_characters_but_no_nul(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_bytes("door\x02\tTür\n".encode())
    assert read_text(path) == "door\x02\tTür\n"
    path.write_bytes("door\tTür\nyes\0\tja\n".encode())
    with pytest.raises(DragomanError, match=r"a\.tsv: Line 2 has the control character U.0000") as refusal:
        read_text(path)
    assert refusal.value.code == "bad_file"


@pytest.mark.parametrize("text", ["\x1b[1mYes\x1b[0m", "Yes.\r\n\x1a", "GIF89a is a format."])
def test_text_that_chardet_takes_for_binary_is_still_read(text):
    decoded = decode(text.encode())
    assert (decoded.text, decoded.guessed_encoding) == (text, None)
