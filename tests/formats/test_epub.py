"""EPUB: what is translated, the language, the packing, and books that are refused."""

import random
from xml.etree import ElementTree

import pytest

from dragoman.errors import DragomanError
from tests.support.books import book_parts, chapter, epub
from tests.support.documents import always, at_random, open_document, passage_texts, same, through, unzipped, zipped
from tests.test_fuzz import mangled

CHAPTER, PACKAGE = "OPS/text/z.xhtml", "OPS/book.opf"


def encryption(algorithm):
    method = f'<e:EncryptedData xmlns:e="urn:e"><e:EncryptionMethod Algorithm="{algorithm}"/></e:EncryptedData>'
    return {"META-INF/encryption.xml": f"<encryption>{method}</encryption>"}


def test_passages_are_the_metadata_then_the_spine_then_the_contents():
    assert passage_texts(epub(), "epub") == [
        *("The small house", "It is a long story.", "Start"),
        *("The door is open.", "We went home."),
        *("The door", "The small house", "The door"),
    ]


def test_an_unchanged_book_differs_only_in_its_language():
    expected = {
        name: content.replace(b"en-GB", b"de").replace(b'lang="en"', b'lang="de"')
        for name, content in unzipped(epub()).items()
    }
    assert unzipped(through(epub(), "epub", same)) == expected


@pytest.mark.parametrize("has_mimetype", [True, False])
def test_the_media_type_comes_first_and_is_stored(has_mimetype):
    parts = dict(reversed(book_parts().items()))
    if not has_mimetype:
        del parts["mimetype"]
    assert through(zipped(parts), "epub")[30:58] == b"mimetypeapplication/epub+zip"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            '<p>a<a id="b"/> c<br/>D</p><script src="e"/><p>f</p>',
            '<p>A<a id="b"/> C<br/>D</p><script src="e"/><p>F</p>',
        ),
        ("<p>a&nbsp;b &own; c &#169;</p>", "<p>A&nbsp;B &own; C &#169;</p>"),
        ("<p>a <![CDATA[b > c <d> & e]]></p>", "<p>A <![CDATA[B > C <D> & E]]></p>"),
        ("<style><![CDATA[ a > b {} ]]></style><p>c</p>", "<style><![CDATA[ a > b {} ]]></style><p>C</p>"),
        (
            '<p>a <m:math xmlns:m="u"><m:mi>x</m:mi></m:math></p>',
            '<p>A <m:math xmlns:m="u"><m:mi>x</m:mi></m:math></p>',
        ),
        (
            '<p>a <b epub:type="pagebreak" title="iv">iv</b>b</p>',
            '<p>A <b epub:type="pagebreak" title="iv">iv</b>B</p>',
        ),
        ('<p title="a &own; &lt;b"/>', '<p title="A &own; &lt;B"/>'),
        ("<p>a<p>b & c", "<p>A<p>B & C"),
    ],
)
def test_a_chapter_keeps_its_spelling(body, expected):
    result = unzipped(through(zipped(book_parts(body)), "epub"))[CHAPTER].decode()
    assert result == chapter(expected).replace('"en"', '"de"')


@pytest.mark.parametrize("translate", [always("<i> & ]]> \"' \x01"), *map(at_random, range(8))])
def test_every_part_stays_well_formed(translate):
    body = '<p title="a">One <img alt="b" src="c"></img> two <![CDATA[three & <four>]]> <b>five <a id="d"/>six</b></p>'
    for name, content in unzipped(through(zipped(book_parts(body)), "epub", translate)).items():
        if name.endswith(("xhtml", "opf", "ncx")):
            assert not any(image.text for image in ElementTree.fromstring(content).iterfind(".//{*}img"))


@pytest.mark.parametrize(("version", "progression"), [("3.0", "rtl"), ("2.0", None)])
def test_a_book_in_arabic_runs_from_right_to_left(version, progression):
    parts = unzipped(through(zipped(book_parts(version=version)), "epub", target="ar"))
    assert ElementTree.fromstring(parts[PACKAGE]).find("{*}spine").get("page-progression-direction") == progression
    assert ElementTree.fromstring(parts[CHAPTER]).get("dir") == "rtl"


def test_a_missing_language_is_added():
    parts = book_parts()
    parts[PACKAGE] = parts[PACKAGE].replace("<dc:language>en-GB</dc:language>", "")
    package = ElementTree.fromstring(unzipped(through(zipped(parts), "epub"))[PACKAGE])
    assert package.findtext("{*}metadata/{http://purl.org/dc/elements/1.1/}language") == "de"


def test_the_text_of_a_drawing_gets_a_warning_with_its_place():
    document, _ = open_document(zipped(book_parts("<svg><text>The way to the sea</text></svg>")), "epub")
    [skipped] = document.skipped
    assert (skipped.text, document.location(skipped, (0, 3))) == ("The way to the sea", f"{CHAPTER}, line 3")


@pytest.mark.parametrize("algorithm", ["http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC"])
def test_an_obfuscated_font_is_copied_with_the_identifier_that_unlocks_it(algorithm):
    parts = unzipped(through(zipped(book_parts() | encryption(algorithm)), "epub"))
    assert parts["OPS/a.otf"] == bytes(range(256))
    assert b">urn:book:1<" in parts[PACKAGE]


@pytest.mark.parametrize(
    ("changes", "code", "cause"),
    [
        (encryption("http://www.w3.org/2001/04/xmlenc#aes128-cbc"), "encrypted_document", "DRM"),
        ({"META-INF/container.xml": None}, "unsupported_format", "not an EPUB"),
        ({"META-INF/container.xml": "<container/>"}, "damaged_document", "no package"),
        ({CHAPTER: None}, "damaged_document", "z.xhtml"),
        ({PACKAGE: "<package>\n<metadata></package>"}, "damaged_document", "book.opf.*Line 2"),
        ({PACKAGE: "<package/>"}, "damaged_document", "no <metadata>"),
    ],
)
def test_a_book_that_cannot_be_read_is_refused_with_the_cause(changes, code, cause):
    parts = {name: content for name, content in (book_parts() | changes).items() if content}
    with pytest.raises(DragomanError, match=cause) as refusal:
        open_document(zipped(parts), "epub")
    assert refusal.value.code == code


def test_a_book_with_a_mangled_part_is_translated_or_refused_with_a_4xx():
    statuses = set()
    for seed in range(200):
        parts = unzipped(epub())
        name = random.Random(seed).choice(list(parts))
        try:
            through(zipped(parts | {name: mangled(parts[name], seed)}), "epub", at_random(seed))
            statuses.add(200)
        except DragomanError as error:
            statuses.add(error.status)
    assert {200, 422} <= statuses <= {200, 413, 415, 422}
