"""What all Office files share: content types, relationships, and the files that are refused."""

import pytest

from dragoman.errors import DragomanError
from tests.support.documents import at_random, open_document, passage_texts, through, unzipped, zipped
from tests.support.office import SAMPLES, Part, chart, drawing_paragraph, part_of, pptx, sample_docx, sample_pptx
from tests.test_fuzz import mangled

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
RELATIONSHIPS = "parts/_rels/presentation1.xml.rels"


@pytest.mark.parametrize(
    ("content", "format", "code", "phrase"),
    [
        (sample_pptx(), "docx", "unsupported_format", r"a PowerPoint presentation, not a Word document.* \.pptx"),
        (sample_docx(), "pptx", "unsupported_format", r"a Word document, not a PowerPoint presentation.* \.docx"),
        (OLE, "pptx", "unsupported_format", r"old PowerPoint file \(\.ppt\)"),
        (OLE + "EncryptedPackage".encode("utf-16-le"), "pptx", "encrypted_document", "password"),
        (sample_pptx()[:300], "pptx", "damaged_document", "PPTX file is damaged"),
        (pptx("", order=[0, 1]), "pptx", "damaged_document", "lacks its slide 2"),
        (pptx("\n<a:p>"), "pptx", "damaged_document", "'parts/slide1.xml': .* Line 2"),
        (pptx(drawing_paragraph("a &b;")), "pptx", "damaged_document", "entity"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(content, format, code, phrase):
    with pytest.raises(DragomanError, match=phrase) as refusal:
        open_document(content, format)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    "target", ["/parts/My%20slide.xml", "MY SLIDE.XML", "./../parts/My slide.xml", r"..\parts\My slide.xml"]
)
def test_a_target_may_be_written_in_many_ways(target):
    parts = unzipped(pptx(drawing_paragraph("Hello")))
    parts["parts/My slide.xml"] = parts.pop("parts/slide1.xml")
    parts[RELATIONSHIPS] = parts[RELATIONSHIPS].replace(b"../parts/slide1.xml", target.encode())
    assert passage_texts(zipped(parts), "pptx") == ["Hello"]


def test_a_part_is_read_once_even_if_relationships_lead_back_to_it():
    parts = unzipped(pptx(Part("slide", "", Part("chart", chart("Sales"))), order=[0, 0]))
    parts["parts/_rels/chart1.xml.rels"] = parts["parts/_rels/slide1.xml.rels"]
    assert passage_texts(zipped(parts), "pptx") == ["Sales"]


def test_the_title_is_translated_and_the_author_is_not():
    properties = Part("core-properties", "<c:title>A &amp; b</c:title><c:creator>Ann Rose</c:creator>")
    result = through(pptx(Part("slide", "", properties)), "pptx")
    assert part_of(result, "core-properties1") == "<c:title>A &amp; B</c:title><c:creator>Ann Rose</c:creator>"


@pytest.mark.parametrize("format", SAMPLES)
def test_a_file_with_a_mangled_part_is_translated_or_refused_with_a_4xx(format):
    parts, statuses = unzipped(SAMPLES[format]()), set()
    for seed in range(200):
        name = list(parts)[seed % len(parts)]
        try:
            through(zipped(parts | {name: mangled(parts[name], seed)}), format, at_random(seed))
            statuses.add(200)
        except DragomanError as error:
            statuses.add(error.status)
    assert {200, 422} <= statuses <= {200, 413, 415, 422}
