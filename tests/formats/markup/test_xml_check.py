"""Checking XML in chunks: the result must not depend on where a chunk ends."""

import pytest

from dragoman.formats.markup import xml_check
from dragoman.formats.markup.xml_check import find_error
from tests.support.documents import passage_texts

DATA = "é-" * 2000


@pytest.fixture(autouse=True, params=[600, 601, 1 << 20])
def chunk_size(request, monkeypatch):
    monkeypatch.setattr(xml_check, "CHUNK_CHARACTERS", request.param)


@pytest.mark.parametrize(
    "content", [f"<!--{DATA}a-->", f"<!--a{DATA}a-->", f'<b c="{DATA}"/>', f"<![CDATA[{DATA}]]>", "&product;" * 500]
)
def test_well_formed_xml_has_no_error(content):
    assert find_error(f"\n<a>{content}</a>", is_fragment=False) is None
    assert find_error(content, is_fragment=True) is None


@pytest.mark.parametrize(
    ("before", "wrong", "after"), [("<!--", "\x1b", "a-->"), ("<!--", "a--b", "a-->"), ('<b c="', "<", '"/>')]
)
@pytest.mark.parametrize("is_fragment", [False, True])
def test_an_error_in_the_middle_of_long_data_is_found_at_its_place(before, wrong, after, is_fragment):
    start = f"\n<a>{before}{DATA}"
    error = find_error(f"{start}{wrong}{DATA}{after}</a>", is_fragment=is_fragment)
    assert error.offset == len(start) + len(wrong) - 1


def test_what_only_looks_like_a_tag_is_not_read_as_one():
    prolog = """<!DOCTYPE r [<!ENTITY e "<p>it's"><!-- it's <p> -->]><?tool <p>?>"""
    source = f"""{prolog}<r><p a="/>">one<!-- </p> --></p><p a='>'/><p>two/><![CDATA[</x>]]></p></r>"""
    assert passage_texts(source, "xml") == ["one", "two/></x>"]
