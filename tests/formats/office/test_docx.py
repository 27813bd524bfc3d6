"""Word documents: runs, styles, fields, parts, and the files that are refused."""

import re
from dataclasses import replace

import pytest

from dragoman.errors import DragomanError
from tests.support.documents import (
    OPTIONS,
    always,
    backwards,
    docx,
    open_document,
    passage_texts,
    run,
    through,
    unzipped,
    zipped,
)

BOLD = "<w:b/>"
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def paragraph(*parts):
    return f"<w:p>{''.join(parts)}</w:p>"


def field(instruction, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{result}{end}"


def body_of(content):
    return re.search("<w:body>(.*)</w:body>", unzipped(content)["word/document.xml"].decode())[1]


def test_runs_are_joined_and_a_style_follows_its_word():
    proofed = run("o", '<w:lang w:val="en-GB"/>') + '<w:proofErr w:type="spellEnd"/>'
    source = paragraph(run("one tw"), proofed, run(" "), run("th", BOLD), run("ree", BOLD))
    assert body_of(through(docx(source), "docx", backwards)) == paragraph(run("THREE", BOLD), run(" TWO ONE"))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (paragraph(run("Page "), field("PAGE", run("one")), run(" of many")), ["Page ¤ of many"]),
        (paragraph(run("See "), field('HYPERLINK "u"', run("our site"))), ["See our site"]),
        (
            paragraph("<w:r><w:t>Name</w:t><w:tab/><w:t>well</w:t><w:noBreakHyphen/><w:t>read</w:t></w:r>"),
            ["Name\nwell‑read"],
        ),
        (
            paragraph(
                run("I "), "<w:del><w:r><w:delText>hate</w:delText></w:r></w:del>", f"<w:ins>{run('like')}</w:ins>"
            ),
            ["I like"],
        ),
        (paragraph(run("CO"), run("2", '<w:vertAlign w:val="subscript"/>'), run("secret", "<w:vanish/>")), ["CO"]),
        (
            paragraph(run("Out"), f"<w:r><w:pict><w:txbxContent>{paragraph(run('In'))}</w:txbxContent></w:pict></w:r>"),
            ["Out", "In"],
        ),
        (paragraph(f"<w:sdt><w:sdtPr/><w:sdtContent>{run('A &amp; b')}</w:sdtContent></w:sdt>"), ["A & b"]),
        (paragraph(run("See "), f'<w:fldSimple w:instr="HYPERLINK a">{run("it")}</w:fldSimple>'), ["See it"]),
    ],
)
def test_what_is_translated_and_that_the_rest_is_kept(source, expected):
    assert passage_texts(docx(source), "docx") == expected
    result = through(docx(source), "docx")
    assert passage_texts(result, "docx") == [text.upper() for text in expected]
    others = r"<(?!/?w:(?:r|t|noBreakHyphen)\b)[^>]*>"
    assert re.findall(others, body_of(result)) == re.findall(others, source)


def test_a_comment_keeps_its_words():
    start, end = (f'<w:commentRange{edge} w:id="1"/>' for edge in ("Start", "End"))
    result = through(docx(paragraph(run("a "), start, run("b c"), end, run(" d"))), "docx", backwards)
    assert body_of(result) == paragraph(run("D "), start, run("C B"), end, run(" A"))


def test_headers_footers_and_notes_are_translated_and_other_parts_are_copied():
    parts = {name: paragraph(run(name)) for name in ("header1", "footer1", "footnotes", "endnotes", "comments")}
    source = docx(paragraph(run("body")), **parts)
    result = through(source, "docx")
    assert passage_texts(result, "docx") == ["BODY", "HEADER1", "FOOTER1", "FOOTNOTES", "ENDNOTES", "COMMENTS"]
    assert list(unzipped(result)) == list(unzipped(source))
    for name in ("word/media/a.png", "[Content_Types].xml"):
        assert unzipped(result)[name] == unzipped(source)[name]
    document = open_document(source, "docx")[0]
    assert document.location(document.passages[2], (0, 1)) == "footer, paragraph 1"


def test_any_prefix_will_do_and_a_translation_is_escaped():
    parts = unzipped(docx(paragraph(run("a"))))
    parts["word/document.xml"] = parts["word/document.xml"].replace(b"w:", b"x:").replace(b":w=", b":x=")
    assert passage_texts(through(zipped(parts), "docx", always("<x:r> & b")), "docx") == ["<x:r> & b"]


SMALL = docx(paragraph(run("a")))
DIRECTORY = SMALL.index(b"PK\x01\x02")


@pytest.mark.parametrize(
    ("content", "code", "phrase"),
    [
        (SMALL[:200], "damaged_document", "DOCX file is damaged"),
        (b"", "damaged_document", "DOCX file is damaged"),
        (SMALL[:60] + bytes(10) + SMALL[70:], "damaged_document", "DOCX file is damaged"),
        (docx("\n<w:p>"), "damaged_document", "'word/document.xml': .* Line 3"),
        (zipped({"[Content_Types].xml": unzipped(SMALL)["[Content_Types].xml"]}), "damaged_document", "lacks its text"),
        (OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted_document", "password"),
        (SMALL[: DIRECTORY + 8] + b"\x01" + SMALL[DIRECTORY + 9 :], "encrypted_document", "password"),
        (OLE, "unsupported_format", r"\.doc"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.text"}), "unsupported_format", "not a Word document"),
        (zipped({"[Content_Types].xml": "<Types/>"}), "unsupported_format", "not a Word document"),
        (zipped(unzipped(SMALL) | {"a.bin": bytes(100_000)}), "document_too_large", "limit is 100,000"),
        (docx(paragraph(run("a", BOLD * 1000)[:-6], "<w:tab/>" * 100, "</w:r>")), "document_too_large", "formatting"),
        (docx("<w:tbl>" * 300), "document_too_deep", "256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(content, code, phrase):
    with pytest.raises(DragomanError, match=phrase) as refusal:
        open_document(content, "docx", replace(OPTIONS, max_unpacked=100_000))
    assert refusal.value.code == code
