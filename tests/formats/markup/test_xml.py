"""XML: what is translated, escaping, entities and fragments."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

from dragoman.errors import DragomanError
from dragoman.formats.registry import open_texts
from tests.support.documents import OPTIONS, always, backwards, open_document, passage_texts, through
from tests.support.markup import skipped_texts


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ("<r><a>One</a><a>Two <b><i>three</i></b> <x/> four</a></r>", ["One", "Two three ¤ four"]),
        ("<r>One <sku>A b</sku> two<n:sku xmlns:n='u'>c</n:sku></r>", ["One ¤ two¤"]),
        ("<r><s translatable='false'>One</s><s a='Two'>Three</s><!-- Four --><?five?></r>", ["Three"]),
        ("<r>Choose: <o>one</o><o>two</o></r>", ["Choose: one\ntwo"]),
        ("<r><![CDATA[<p>One <a href='x'>two</a></p>]]></r>", ["One two"]),
        ("<r><a>One &lt;b&gt;two&lt;/b&gt;</a><a>The &lt;b&gt; tag</a></r>", ["One two", "The <b> tag"]),
        ("<r>One<para>Two</para><l>\n<i>Three</i>\n</l></r>", ["One", "Two", "Three"]),
        ("<r><a>One\ntwo\n\nThree</a><a xml:space='preserve'>Four\nfive</a></r>", ["One two\nThree", "Four\nfive"]),
        ("\n<?xml version='1.0'?><r>é &#233; <![CDATA[a & b]]></r>", ["é é a & b"]),
    ],
)
def test_what_is_translated_in_xml(xml, expected):
    assert passage_texts(xml, "xml", replace(OPTIONS, ignore_tags={"sku"})) == expected


def test_a_translation_is_escaped_for_text_and_for_cdata():
    hostile = "<i> & ]]> \uffff"
    root = ElementTree.fromstring(through("<r><p>a</p><p><![CDATA[b]]></p></r>", "xml", always(hostile)))
    assert [element.text for element in root] == ["<i> & ]]> \ufffd"] * 2


def test_entities_are_kept_and_never_expanded_or_fetched(tmp_path):
    (tmp_path / "secret").write_text("secret words")
    laughs = "".join(f'<!ENTITY l{n + 1} "{f"&l{n};" * 10}">' for n in range(12))
    prolog = (
        f'<!DOCTYPE r SYSTEM "{tmp_path}/no.dtd" [<!ENTITY s SYSTEM "{tmp_path}/secret"><!ENTITY l0 "ha">{laughs}]>'
    )
    assert through(f'{prolog}<r a="&l12;">a &s; b &l12;</r>', "xml") == f'{prolog}<r a="&l12;">A &s; B &l12;</r>'


def test_an_xml_text_needs_no_root_and_a_file_does():
    [document] = open_texts(["One <b>two</b> three"], "xml", OPTIONS)
    assert [passage.text for passage in document.passages] == ["One two three"]
    for text in ("a</r><r>b", "a <b>c", "a <![CDATA[b", "a & b", "a</r>", "a</r><!--"):
        with pytest.raises(DragomanError, match="Text 1: This is not valid XML. Line 1"):  # noqa: RUF043
            open_texts(["", text], "xml", OPTIONS)
    with pytest.raises(DragomanError, match="Line 3: <b> of line 2 is not closed"):
        open_document("<a>\n<b>é\n</a>", "xml")


@pytest.mark.parametrize(
    "index", ["<superscript>3</superscript>", "<d:sub xmlns:d='u'><i>n</i></d:sub>", "&lt;sup&gt;3&lt;/sup&gt;"]
)
def test_an_index_stays_beside_its_word_and_takes_no_part_of_it(index):
    xml = f"<p>forty m{index} of water</p>"
    assert passage_texts(xml, "xml") == ["forty m of water"]
    assert through(xml, "xml", backwards) == f"<p>WATER OF M{index} FORTY</p>"


def test_prose_in_an_attribute_gets_a_warning():
    xml = '<r a="Open the door" b="big red box">c <d e="Shut the door"/><f translate="no" g="Lock the door"/></r>'
    assert skipped_texts(xml, "xml") == ["Open the door", "Shut the door"]
